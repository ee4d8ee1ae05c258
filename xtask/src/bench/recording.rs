//! Running a program under `gputime record`, and reading the report.

use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use gputime_tests::Report;

use super::process;

const TRACE: &str = "run.gputime";

/// In place of a mode: every command is to be timed, in frames that never come. It leaves no trace.
pub const WAITING: &str = "command --start 1000000000";

pub fn leaves_trace(mode: Option<&str>) -> bool {
    mode.is_some_and(|mode| mode != WAITING)
}

/// What goes before a program's own words. The trace is left in its working folder.
pub fn words(gputime: &Path, mode: &str) -> Vec<OsString> {
    let options =
        ["record", "-o", TRACE, "--mode"].into_iter().chain(mode.split(' ')).chain(["--"]);
    [gputime.into()].into_iter().chain(options.map(Into::into)).collect()
}

/// Reports on the trace in `folder`, and leaves a copy there.
pub fn report(gputime: &Path, folder: &Path) -> Result<Report> {
    let mut command = Command::new(gputime);
    command.args(["report", "--format", "json", TRACE]).current_dir(folder);
    let text = process::read_quietly(&mut command)?;
    fs::write(folder.join("report.json"), &text)?;
    Ok(Report::from_json(serde_json::from_str(&text)?)?)
}

pub fn expect_complete(report: &Report) -> Result<()> {
    ensure!(report.complete, "the trace is incomplete, with losses {}", report.json["losses"]);
    Ok(())
}

/// The stated overhead as a time, which unlike its percentage suits a run that mostly sleeps.
pub fn stated_ns(report: &Report) -> Option<f64> {
    let (percent, run_ns) = (report.overhead_pct?, report.json["duration_ns"].as_f64()?);
    Some(run_ns * percent / (100.0 + percent))
}
