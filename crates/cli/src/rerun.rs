//! `record --rerun`: starts the program again until its counters have all their passes.

use std::ffi::OsString;
use std::path::Path;

use anyhow::{Context, Result};
use gputime_analysis::{Query, analyse};

use crate::args::Settings;
use crate::child::Ending;
use crate::launch::Launch;
use crate::print::{self, counted};
use crate::private::scratch_folder;
use crate::trace_dir::TraceDir;

const KEPT: &str = "so the trace is of the run before";

/// `ending` is that of the run which `trace` holds, and the result that of the last run.
pub fn until_complete(
    command: &[OsString],
    trace: &TraceDir,
    settings: &Settings,
    mut ending: Ending,
) -> Ending {
    let mut missing = passes_left(&trace.absolute).filter(|_| ending.is_clean()).unwrap_or(0);
    while missing > 0 {
        print::tell(&format!("counters lack {}; running again", counted(missing, "pass")));
        match run_again(command, trace, settings, missing, &mut ending) {
            Ok(left) if left < missing => missing = left,
            Ok(_) => {
                print::tell("that run added no pass, so there will be no more");
                break;
            }
            Err(error) => {
                print::tell(&format!("{error:#}, {KEPT}"));
                break;
            }
        }
    }
    ending
}

/// Returns the passes that are still missing. The trace is replaced only by one that is as good.
fn run_again(
    command: &[OsString],
    trace: &TraceDir,
    settings: &Settings,
    missing: u64,
    ending: &mut Ending,
) -> Result<u64> {
    let folder = scratch_folder()?;
    let launch = Launch::new(command, folder.path(), settings)?;
    *ending = launch.run(|| ()).ok().context("the program did not start again")?;
    anyhow::ensure!(ending.is_clean(), "that run failed, was interrupted or left processes");
    let left = passes_left(folder.path()).filter(|&left| left <= missing);
    let left = left.context("that run did other work")?;
    trace.replace_with(folder.path()).context("that run's trace could not be copied")?;
    Ok(left)
}

/// `None` if nothing in the trace was given counters.
fn passes_left(trace: &Path) -> Option<u64> {
    let rows = analyse(&[trace], &Query::default()).ok()?.rows;
    let left =
        rows.iter().filter_map(|row| row.counters_passes_left.or(row.counters.as_ref().map(|_| 0)));
    left.reduce(u64::saturating_add)
}
