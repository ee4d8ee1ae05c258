//! `gputime record`.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use gputime_analysis::{Error, Query, analyse, unprofiled};
use gputime_trace::Api;

use crate::args::{RecordArgs, Settings};
use crate::child::{self, Ending};
use crate::join::Joined;
use crate::launch::Launch;
use crate::print::{self, shell_word};
use crate::trace_dir::TraceDir;
use crate::{counter_names, rerun};

pub fn run(args: &RecordArgs) -> Result<ExitCode> {
    counter_names::check(&args.probe.settings)?;
    let state = args.rerun.then(crate::private::scratch_folder).transpose()?;
    let counters_state = state.as_ref().map(|folder| folder.path().to_owned());
    let settings = &Settings { counters_state, ..args.probe.settings.clone() };
    let trace = TraceDir::create(&args.probe, &args.command[0])?;
    let launch = Launch::new(&args.command, &trace.absolute, settings)
        .inspect_err(|_| trace.remove_if_empty())?;
    let joined = args.probe.join.then(|| Joined::new(&trace.shown));
    let replace =
        || trace.remove_old_files().unwrap_or_else(|error| print::tell(&format!("{error:#}")));
    Ok(match launch.run(replace) {
        Ok(mut ending) => {
            // The folder goes here, since ending by a signal would leave it.
            if let Some(_state) = state {
                ending = rerun::until_complete(&args.command, &trace, settings, ending);
            }
            match joined {
                None => summarise(&trace, settings, &ending),
                Some(joined) if joined.has_work() => joined.say_what_next(),
                Some(_) => drop(io::stderr().write_all(why_no_work(settings, "").as_bytes())),
            }
            child::end_like(ending.status)
        }
        Err(status) => {
            trace.remove_if_empty();
            status
        }
    })
}

pub fn summarise(trace: &TraceDir, settings: &Settings, ending: &Ending) {
    let (query, path) = (Query::default(), shell_word(&trace.shown));
    match analyse(&[&trace.shown], &query) {
        Ok(report) => {
            let summary = print::summary(&report, &query, None);
            let key = if print::uses_only_streams(&report) { "queue" } else { "pass" };
            let more =
                format!("More      gputime report {path} --by label,name  (or {key}, frame, ...)");
            let mut saved = print::Sheet::default();
            saved.list("Saved", 5, trace.moments().iter().map(shell_word));
            let _ = writeln!(io::stderr(), "\n{summary}{}{more}", saved.text);
            let is_explained = print::has_counters(&report)
                || report.notices.iter().any(|notice| notice.topic == "no_counters");
            if let Some(pattern) = settings.only.as_ref().filter(|_| !is_explained) {
                let pattern = shell_word(pattern);
                print::tell(&format!(
                    "nothing named {pattern} got counters; a last * stands for any text"
                ));
            }
            match (report.frames, &settings.program.frame_marker, settings.count) {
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
            unprofiled::notice(&[&trace.shown]).inspect(|notice| print::tell(&notice.text));
            trace.discard();
            let _ =
                io::stderr().write_all(why_no_work(settings, ", so no trace was kept").as_bytes());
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
        "had no label, range, mark, pipeline or kernel named {}. To see their names, record without --start and \
         report --by label,name; a last * stands for any text",
        shell_word(marker)
    )
}

fn why_no_work(settings: &Settings, outcome: &str) -> String {
    let mut sheet = print::Sheet::default();
    sheet.entry("gputime:", &format!("no GPU work was recorded{outcome}. The program may have:"));
    match (settings.start.unwrap_or(0), settings.count) {
        (0, None) => {}
        (0, Some(count)) => {
            sheet.more(&format!("- done no GPU work before frame {count} (--count)"))
        }
        (start, _) => {
            sheet
                .more(&format!("- ended before frame {start} (--start), or done no GPU work then"));
            sheet.more(&match &settings.program.frame_marker {
                Some(marker) => format!("- {}", unmet_marker(marker)),
                None => {
                    "- had no frames, as it neither presents nor reads back (see --frame-marker)"
                        .into()
                }
            });
        }
    }
    if settings.delay.or(settings.duration).is_some() {
        sheet.more("- done no GPU work in the chosen seconds (--delay, --duration)");
    }
    let apis: Vec<_> = settings.apis().iter().copied().map(Api::name).collect();
    let apis = apis.join(", ");
    sheet.more(&format!("- stopped early, or chosen the CPU or an API other than {apis}"));
    sheet.more("- cleared its environment, changed user, or run in a sandbox (see `gputime env`)");
    sheet.more("- found no driver (see `gputime doctor`), or had no room on disk for the trace");
    sheet.text
}
