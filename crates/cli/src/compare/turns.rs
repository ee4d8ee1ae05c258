//! Runs two commands by turns, until the answer is clear.

use std::ffi::OsString;
use std::fs;
use std::hash::{BuildHasher, RandomState};

use anyhow::{Result, ensure};
use gputime_analysis::compare::{self, Comparison, Look, Risk, Verdict, looks};

use super::runner::{Runner, Subject};
use crate::args::CompareArgs;
use crate::print::{self, counted};

pub fn until_clear(args: &CompareArgs) -> Result<Comparison> {
    if let Some(folder) = &args.keep {
        let is_empty = fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_none());
        let shown = folder.display();
        ensure!(is_empty || !folder.exists(), "{shown} already exists; give --keep a new folder");
    }
    let mut subjects = [(&args.base, "base"), (&args.new, "new")].map(|(command, name)| {
        let words = vec![OsString::from("/bin/sh"), "-c".into(), command.clone()];
        let keep = args.keep.as_ref().map(|folder| folder.join(name));
        Subject::new(words, command.to_string_lossy().into_owned(), keep)
    });
    let (runner, options) = (Runner::new(&args.running, args.runs, 2), args.verdict.options());
    for _ in 0..args.running.warmup {
        // A mistake in the options, or another device, shows here and not four runs later.
        let sides = [runner.warm_up(&subjects[0])?, runner.warm_up(&subjects[1])?];
        compare::compare(sides.each_ref(), &options, Risk::WHOLE)?;
    }
    let coin = RandomState::new();
    for Look { runs, risk } in looks(args.runs.into()) {
        for pair in subjects[0].side.runs.len()..runs {
            // Each goes first once in two pairs, in an order that no rhythm of the machine can follow.
            let first = (coin.hash_one(pair / 2) as usize ^ pair) % 2;
            runner.add_run(&mut subjects[first])?;
            runner.add_run(&mut subjects[1 - first])?;
        }
        let comparison = compare::compare(subjects.each_ref().map(|it| &it.side), &options, risk)?;
        if comparison.verdict != Verdict::Inconclusive || runs == usize::from(args.runs) {
            return Ok(comparison);
        }
        let so_far = format!("not yet clear after {} of each", counted(runs as u64, "run"));
        runner.progress.suspend(|| print::tell(&so_far));
    }
    unreachable!("the last look has all the runs")
}
