//! One live workload, under one variant.

use std::path::PathBuf;
use std::process::Command;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use gputime_tests::{Report, Row};
use serde::{Deserialize, Serialize};

use super::Bench;
use crate::bench::worker::Worker;
use crate::bench::{name, recording};

/// The probe writes at least every 100 ms.
const TRACE_DELAY: Duration = Duration::from_millis(150);

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Variant {
    #[value(hide = true)]
    Bare,
    /// gputime's default mode
    Sample,
    /// gputime, timing every command
    Command,
    /// gputime, outside the frames that it is to time
    Waiting,
    /// The program times every command itself, with an event or a pair of timestamps
    OwnEach,
    /// The same for a random one command in 32
    OwnFew,
    /// The profiler that --peer-env switches on
    Peer,
}

impl Variant {
    fn mode(self) -> Option<&'static str> {
        match self {
            Self::Sample => Some("sample"),
            Self::Command => Some("command"),
            Self::Waiting => Some(recording::WAITING),
            _ => None,
        }
    }

    fn time_one_in(self) -> u32 {
        match self {
            Self::OwnEach => 1,
            Self::OwnFew => 32,
            _ => 0,
        }
    }
}

/// What harness.c says at the end.
#[derive(Deserialize)]
pub struct Account {
    pub device: String,
    pub checksum: u64,
    pub steps: u64,
    pub rows: Vec<Issued>,
}

#[derive(Deserialize)]
pub struct Issued {
    pub name: String,
    pub count: u64,
    pub own: Option<OwnTime>,
}

#[derive(Clone, Copy, Deserialize, Serialize)]
pub struct OwnTime {
    pub median_ns: f64,
    pub timer_step_ns: f64,
}

/// What gputime says that it has done so far.
#[derive(Clone, Copy)]
pub struct Effort {
    pub spent_ns: f64,
    pub counted: f64,
    pub timed: f64,
}

impl Effort {
    fn of(report: &Report) -> Option<Self> {
        let sum = |figure: fn(&Row) -> u64| report.rows.iter().map(figure).sum::<u64>() as f64;
        let spent_ns = recording::stated_ns(report)?;
        Some(Self { spent_ns, counted: sum(|row| row.count), timed: sum(|row| row.timed) })
    }

    fn since(self, before: Self) -> Self {
        Self {
            spent_ns: self.spent_ns - before.spent_ns,
            counted: self.counted - before.counted,
            timed: self.timed - before.timed,
        }
    }
}

pub struct Outcome {
    pub account: Account,
    /// In all the steps but the first, or since the warm-up if there was one.
    pub worked_ns: f64,
    /// Since the warm-up.
    pub effort: Option<Effort>,
    /// It is complete, and its counts are the program's.
    pub report: Option<Report>,
}

impl Outcome {
    pub fn commands_per_step(&self) -> f64 {
        let Account { rows, steps, .. } = &self.account;
        rows.iter().map(|row| row.count).sum::<u64>() as f64 / *steps as f64
    }

    pub fn expect_output_of(&self, bare: &Self) -> Result<()> {
        ensure!(self.account.checksum == bare.account.checksum, "the output differs from bare");
        Ok(())
    }
}

pub struct Session<'a> {
    bench: &'a Bench<'a>,
    variant: Variant,
    folder: PathBuf,
    pub worker: Worker,
    warm_up: Option<Effort>,
}

impl<'a> Session<'a> {
    /// Returns when the program has a context and its shaders. It has run none of them yet.
    pub fn spawn(
        bench: &'a Bench,
        purpose: &str,
        workload: &str,
        variant: Variant,
    ) -> Result<Self> {
        let options = bench.options;
        let prefix = format!("{purpose}-{workload}-{}-", name(&variant));
        let folder = tempfile::Builder::new().prefix(&prefix).tempdir_in(&bench.runs)?.keep();
        let mut words =
            variant.mode().map_or(Vec::new(), |mode| recording::words(&bench.gputime, mode));
        words.extend([bench.program.clone().into(), workload.into()]);
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).arg(format!("--time-one-in={}", variant.time_one_in()));
        command.args(options.commands.map(|commands| format!("--commands={commands}")));
        if variant == Variant::Peer {
            command.envs(options.peer_env.clone());
        }
        let worker = Worker::spawn(&mut command, &folder, options.timeout)?;
        Ok(Self { bench, variant, folder, worker, warm_up: None })
    }

    /// Has the program take its first step.
    pub fn start(&mut self) -> Result<()> {
        self.worker.ask("start", self.bench.options.timeout).map(drop)
    }

    /// Leaves all that went before out of the outcome's time and effort.
    pub fn end_warm_up(&mut self) {
        self.worker.worked_ns = 0.0;
        if recording::leaves_trace(self.variant.mode()) {
            thread::sleep(TRACE_DELAY);
            // If there is no report, `finish` says why.
            let report = recording::report(&self.bench.gputime, &self.folder);
            self.warm_up = report.ok().as_ref().and_then(Effort::of);
        }
    }

    pub fn finish(mut self) -> Result<Outcome> {
        let worker = &mut self.worker;
        let account = serde_json::from_str(&worker.ask("finish", worker.patience)?)?;
        worker.process.expect_success(worker.patience).context("at exit")?;
        let report = recording::leaves_trace(self.variant.mode()).then(|| {
            let report = recording::report(&self.bench.gputime, &self.folder)?;
            expect_counts(&report, &account)?;
            Ok(report)
        });
        let report = report.transpose().map_err(|error| worker.process.explain(error))?;
        let effort = report.as_ref().and_then(Effort::of).zip(self.warm_up);
        let effort = effort.map(|(all, warm_up)| all.since(warm_up));
        Ok(Outcome { account, worked_ns: worker.worked_ns, effort, report })
    }
}

pub fn row_of<'a>(report: &'a Report, name: &str) -> Option<&'a Row> {
    report.rows.iter().find(|row| row.name == name && row.kind != "pass")
}

/// A profiler that lost its data would look cheap.
fn expect_counts(report: &Report, account: &Account) -> Result<()> {
    recording::expect_complete(report)?;
    for Issued { name, count, .. } in &account.rows {
        let counted = row_of(report, name).map_or(0, |row| row.count);
        ensure!(counted == *count, "{counted} of {name} were counted, of {count}");
    }
    Ok(())
}
