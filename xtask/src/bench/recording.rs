//! Running a program under `gputime record`, and reading the report.

use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use gputime_tests::Report;

use crate::shell;

const TRACE: &str = "run.gputime";

/// What goes before a program's own words. The trace is left in its working folder.
pub fn words(gputime: &Path, mode: &str) -> Vec<OsString> {
    let options = ["record", "--mode", mode, "-o", TRACE, "--"].map(Into::into);
    [gputime.into()].into_iter().chain(options).collect()
}

/// Reports on the trace in `folder`, and leaves a copy there.
pub fn report(gputime: &Path, folder: &Path) -> Result<Report> {
    let mut command = Command::new(gputime);
    let text =
        shell::read(command.args(["report", "--format", "json", TRACE]).current_dir(folder))?;
    fs::write(folder.join("report.json"), &text)?;
    Ok(Report::from_json(serde_json::from_str(&text)?)?)
}

pub fn expect_complete(report: &Report) -> Result<()> {
    ensure!(report.complete, "the trace is incomplete, with losses {}", report.json["losses"]);
    Ok(())
}

/// The stated overhead of a run that mostly sleeps, as a part of the time in which it worked.
pub fn stated_percent_of_work(report: &Report, worked_ns: f64) -> Option<f64> {
    let (percent, run_ns) = (report.overhead_pct?, report.json["duration_ns"].as_f64()?);
    let spent_ns = run_ns * percent / (100.0 + percent);
    Some(100.0 * spent_ns / worked_ns)
}
