//! The `gputime` command: arguments, launching and printing.

mod args;
mod capture;
mod child;
mod compare;
mod counter_names;
mod counters;
mod doctor;
mod drivers;
mod env;
mod export;
mod follow;
mod generate;
mod health;
mod inject;
mod join;
mod launch;
mod measure;
mod output;
mod print;
mod private;
mod record;
mod report;
mod rerun;
mod top;
mod trace_dir;
mod view;

use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use clap::Parser;

use args::{Cli, Command};

/// The exit status of a failure in a command that runs no program.
const FAILED: u8 = 2;

fn main() -> ExitCode {
    // Left to itself, glibc raises this limit, and then keeps the memory of large tables that are freed.
    // SAFETY: it only sets a number of the allocator's.
    unsafe { libc::mallopt(libc::M_MMAP_THRESHOLD, 1 << 20) };
    let runs_program = |command| {
        ["record", "measure", "capture"].iter().any(|name| command == *name)
            || command == "top" && std::env::args_os().any(|word| word == "--")
    };
    let failed = ExitCode::from(if std::env::args_os().nth(1).is_some_and(runs_program) {
        launch::FAILED
    } else {
        FAILED
    });
    let command = match Cli::try_parse() {
        Ok(cli) => cli.command,
        Err(error) => {
            let _ = error.print();
            return if error.use_stderr() { failed } else { ExitCode::SUCCESS };
        }
    };
    let result = match command {
        Command::Record(args) => record::run(&args),
        Command::Report(args) => to_stdout(|out| report::run(&args, out)),
        Command::Export(args) => to_stdout(|out| export::run(&args, out)),
        Command::Top(args) => top::run(&args),
        Command::Compare(args) => compare::compare(&args),
        Command::Diff(args) => compare::diff(&args),
        Command::Baseline(args) => compare::baseline(&args),
        Command::View(args) => to_stdout(|_| view::run(&args)),
        Command::Measure(args) => measure::run(&args),
        Command::Capture(args) => capture::run(&args),
        Command::Env(args) => to_stdout(|out| env::run(&args, out)),
        Command::Counters(args) => to_stdout(|out| counters::run(&args, out)),
        Command::Doctor => to_stdout(doctor::run),
        Command::Completions { shell } => to_stdout(|out| generate::completions(shell, out)),
        Command::ManPages { folder } => to_stdout(|_| generate::man_pages(&folder)),
    };
    result.unwrap_or_else(|error| {
        print::tell(&format!("{error:#}"));
        failed
    })
}

/// A reader that stops early, such as `head`, is no error.
fn to_stdout(run: impl FnOnce(&mut dyn Write) -> anyhow::Result<()>) -> anyhow::Result<ExitCode> {
    let mut out = BufWriter::new(io::stdout().lock());
    let result = run(&mut out).and(out.flush().map_err(Into::into));
    let is_closed_pipe = |error: &io::Error| error.kind() == io::ErrorKind::BrokenPipe;
    match result {
        Err(error) if !error.downcast_ref().is_some_and(is_closed_pipe) => Err(error),
        _ => Ok(ExitCode::SUCCESS),
    }
}
