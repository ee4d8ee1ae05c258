//! `gputime record`.

use std::io::{self, ErrorKind, Write};
use std::process::{Command, ExitCode};

use anyhow::Result;
use gputime_analysis::{Error, Query, analyse};

use crate::args::RecordArgs;
use crate::child::{self, Ending};
use crate::layer::{self, Layer};
use crate::print::{self, shell_word};
use crate::trace_dir::TraceDir;

/// The statuses of our own failures, as `env` has them.
pub const FAILED: u8 = 125;
const CANNOT_RUN: u8 = 126;
const NOT_FOUND: u8 = 127;

pub fn run(args: &RecordArgs) -> Result<ExitCode> {
    let program = &args.command[0];
    let layer = Layer::install()?;
    let trace = TraceDir::create(&args.probe, program)?;
    let mut command = Command::new(program);
    command.args(&args.command[1..]).env_remove(layer::DISABLE);
    command.envs(layer.recording(&trace.absolute, args.probe.mode, args.probe.budget)?);
    let replace =
        || trace.remove_old_files().unwrap_or_else(|error| print::tell(&format!("{error:#}")));
    match child::run(command, replace) {
        Ok(ending) => {
            summarise(&trace, &ending);
            Ok(child::end_like(ending.status))
        }
        Err(error) => {
            trace.remove_if_empty();
            let (status, remedy) = match error.kind() {
                ErrorKind::NotFound => (NOT_FOUND, "check its name, or give its path"),
                _ => (CANNOT_RUN, "check that it is an executable file"),
            };
            print::tell(&format!("cannot run {}: {error}; {remedy}", shell_word(program)));
            Ok(ExitCode::from(status))
        }
    }
}

fn summarise(trace: &TraceDir, ending: &Ending) {
    let (query, path) = (Query::default(), shell_word(&trace.shown));
    match analyse(&[&trace.shown], &query) {
        Ok(report) => {
            let summary = print::summary(&report, &query, None);
            let more =
                format!("More      gputime report {path} --by label,name  (or pass, frame, ...)");
            let _ = writeln!(io::stderr(), "\n{summary}{more}");
        }
        Err(Error::NoFiles(_) | Error::NoWork) if ending.left_processes => {
            print::tell("no GPU work has been recorded so far");
        }
        Err(Error::NoFiles(_) | Error::NoWork) => {
            trace.discard();
            let mut sheet = print::Sheet::default();
            sheet.entry(
                "gputime:",
                "no GPU work was recorded, so no trace was kept. The program may have:",
            );
            sheet.more("- stopped early, or chosen the CPU or an API other than Vulkan");
            sheet.more(
                "- cleared its environment, changed user, or run in a sandbox (see `gputime env`)",
            );
            sheet.more(
                "- found no driver (see `gputime doctor`), or had no room on disk for the trace",
            );
            let _ = io::stderr().write_all(sheet.text.as_bytes());
        }
        Err(error) => print::tell(&error.to_string()),
    }
    if ending.left_processes {
        print::tell(&format!(
            "processes that the program started are still running and may add to the trace; when \
             they end, run: gputime report {path}"
        ));
    }
}
