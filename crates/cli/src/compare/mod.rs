//! `gputime compare`, `diff` and `baseline`.

mod markdown;
mod page;
mod runner;
mod table;
mod turns;
mod view;

use std::fs::Metadata;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, anyhow, bail, ensure};
use gputime_analysis::compare::{self, Comparison, Risk, Side, Verdict};

use crate::args::{BaselineArgs, CompareArgs, DiffArgs, VerdictArgs, VerdictFormat};
use crate::output::{create_file, refuse_to_replace};
use crate::print::shell_word;
use crate::to_stdout;
use runner::{Runner, Subject};

pub fn compare(args: &CompareArgs) -> Result<ExitCode> {
    check_verdict_output(&args.verdict)?;
    ensure!(
        !(Path::new(&args.base).is_dir() && Path::new(&args.new).is_dir()),
        "those are folders, and compare runs commands; `gputime diff` compares traces"
    );
    conclude(&turns::until_clear(args)?, &args.verdict)
}

pub fn diff(args: &DiffArgs) -> Result<ExitCode> {
    check_verdict_output(&args.verdict)?;
    let paths = match args.sides.len() {
        0 => [&args.base[..], &args.new[..]],
        2 => [&args.sides[..1], &args.sides[1..]],
        _ => bail!(
            "give BASE and NEW; for several traces a side, put each side's in a folder, or use \
             --base TRACE... --new TRACE..."
        ),
    };
    if let Some(output) = args.verdict.output.as_ref().and_then(|path| path.canonicalize().ok()) {
        let is_input = |path: &PathBuf| {
            let is_in_it = output.extension().is_some_and(|ending| ending == "json");
            path.canonicalize().is_ok_and(|it| it == output || is_in_it && output.starts_with(it))
        };
        ensure!(!paths.concat().iter().any(is_input), "-o names an input; choose another name");
    }
    let sides = compare::load_both(paths)?;
    let comparison = compare::compare(sides.each_ref(), &args.verdict.options(), Risk::WHOLE)?;
    conclude(&comparison, &args.verdict)
}

pub fn baseline(args: &BaselineArgs) -> Result<ExitCode> {
    check_output(&args.output, args.force)?;
    let side = if args.command.is_empty() { load(&args.traces)? } else { run(args)? };
    let write = |out: &mut dyn Write| Ok(side.write_baseline(out)?);
    match &args.output {
        Some(path) => create_file(path, args.force, write).map(|()| ExitCode::SUCCESS),
        None => to_stdout(write),
    }
}

/// Before the work, and not only after it.
fn check_output(output: &Option<PathBuf>, force: bool) -> Result<()> {
    output.iter().try_for_each(|path| refuse_to_replace(path, force))
}

fn check_verdict_output(args: &VerdictArgs) -> Result<()> {
    ensure!(
        !args.seems_to_want_csv(),
        "a comparison has no CSV; name the file .json, .md, .html or .txt"
    );
    check_output(&args.output, args.force)
}

fn load(traces: &[PathBuf]) -> Result<Side> {
    let is_program = |it: Metadata| it.is_file() && it.permissions().mode() & 0o111 != 0;
    compare::load(traces).map_err(|error| match traces[0].metadata().is_ok_and(is_program) {
        true => anyhow!("{error}. To run a program, put -- before it"),
        false => error.into(),
    })
}

fn run(args: &BaselineArgs) -> Result<Side> {
    let shown = Vec::from_iter(args.command.iter().map(shell_word)).join(" ");
    let mut subject = Subject::new(args.command.clone(), shown, None);
    let runner = Runner::new(&args.running, args.runs, 1);
    (0..args.running.warmup).try_for_each(|_| runner.warm_up(&subject).map(drop))?;
    (0..args.runs).try_for_each(|_| runner.add_run(&mut subject))?;
    Ok(subject.side)
}

fn conclude(comparison: &Comparison, args: &VerdictArgs) -> Result<ExitCode> {
    let write = |format, out: &mut dyn Write| {
        let text = match format {
            VerdictFormat::Table => table::table(comparison, args.top),
            VerdictFormat::Json => serde_json::to_string_pretty(comparison)? + "\n",
            VerdictFormat::Markdown => markdown::markdown(comparison, args.top),
            VerdictFormat::Html => page::page(comparison, args.top),
        };
        Ok(out.write_all(text.as_bytes())?)
    };
    let printed = if args.output.is_some() { VerdictFormat::Table } else { args.format() };
    to_stdout(|out| write(printed, out))?;
    if let Some(path) = &args.output {
        create_file(path, args.force, |out| write(args.format(), out))?;
    }
    Ok(ExitCode::from(match comparison.verdict {
        Verdict::Pass => 0,
        Verdict::Regression => 1,
        Verdict::Inconclusive => 3,
    }))
}
