//! `gputime record`.

use std::io::{self, ErrorKind, Write};
use std::process::{Command, ExitCode};

use anyhow::Result;
use gputime_analysis::{Error, Query, analyse};
use gputime_trace::Api;

use crate::args::{RecordArgs, Settings};
use crate::child::{self, Ending};
use crate::inject::Probe;
use crate::print::{self, shell_word};
use crate::trace_dir::TraceDir;

/// The statuses of our own failures, as `env` has them.
pub const FAILED: u8 = 125;
const CANNOT_RUN: u8 = 126;
const NOT_FOUND: u8 = 127;

pub fn run(args: &RecordArgs) -> Result<ExitCode> {
    let program = &args.command[0];
    let settings = &args.probe.settings;
    let probe = Probe::install()?;
    let trace = TraceDir::create(&args.probe, program)?;
    let mut command = Command::new(program);
    command.args(&args.command[1..]);
    for (name, value) in probe.recording(&trace.absolute, settings)?.changes() {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
    let replace =
        || trace.remove_old_files().unwrap_or_else(|error| print::tell(&format!("{error:#}")));
    match child::run(command, replace) {
        Ok(ending) => {
            summarise(&trace, settings, &ending);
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

fn summarise(trace: &TraceDir, settings: &Settings, ending: &Ending) {
    let (query, path) = (Query::default(), shell_word(&trace.shown));
    match analyse(&[&trace.shown], &query) {
        Ok(report) => {
            let summary = print::summary(&report, &query, None);
            let key = if print::uses_only_streams(&report) { "queue" } else { "pass" };
            let more =
                format!("More      gputime report {path} --by label,name  (or {key}, frame, ...)");
            let _ = writeln!(io::stderr(), "\n{summary}{more}");
            match (report.frames, &settings.frame_marker, settings.count) {
                (0, Some(marker), _) => {
                    print::tell(&format!("no frame ended: the program {}", unmet_marker(marker)));
                }
                (0, None, Some(_)) => {
                    print::tell("no frame ended, so --count had no effect; see --frame-marker");
                }
                _ => {}
            }
        }
        Err(Error::NoFiles(_) | Error::NoWork) if ending.left_processes => {
            print::tell("no GPU work has been recorded so far");
        }
        Err(Error::NoFiles(_) | Error::NoWork) => {
            trace.discard();
            let _ = io::stderr().write_all(why_no_work(settings).as_bytes());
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

fn unmet_marker(marker: &str) -> String {
    format!(
        "had no range, mark, debug group or kernel named {}. To see their names, record without --start and \
         report --by label,name; a last * stands for any text",
        shell_word(marker)
    )
}

fn why_no_work(settings: &Settings) -> String {
    let mut sheet = print::Sheet::default();
    sheet
        .entry("gputime:", "no GPU work was recorded, so no trace was kept. The program may have:");
    match (settings.start.unwrap_or(0), settings.count) {
        (0, None) => {}
        (0, Some(count)) => {
            sheet.more(&format!("- done no GPU work before frame {count} (--count)"))
        }
        (start, _) => {
            sheet
                .more(&format!("- ended before frame {start} (--start), or done no GPU work then"));
            sheet.more(&match &settings.frame_marker {
                Some(marker) => format!("- {}", unmet_marker(marker)),
                None => "- had no frames, as it presents nothing (see --frame-marker)".into(),
            });
        }
    }
    let apis: Vec<_> = settings.apis().iter().copied().map(Api::name).collect();
    let apis = apis.join(", ");
    sheet.more(&format!("- stopped early, or chosen the CPU or an API other than {apis}"));
    sheet.more("- cleared its environment, changed user, or run in a sandbox (see `gputime env`)");
    sheet.more("- found no driver (see `gputime doctor`), or had no room on disk for the trace");
    sheet.text
}
