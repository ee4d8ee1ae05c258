//! Runs a program bare and under `gputime`, and checks that only the trace tells them apart.
//!
//! ```ignore
//! let Some(run) = Program::workload("scenario labels").mode("command").profile() else { return };
//! assert_eq!(run.report().row("blur").count, 100);
//! assert_eq!(run.report_by("label").row_with("label", "frame/post").count, 100);
//! ```
//!
//! `None` means that the test was skipped, and the reason has been printed.

mod driver;
pub mod locate;
mod process;
mod program;
mod report;
mod streams;
mod test_layer;
mod validation;
mod xvfb;

use std::io::Write;

pub use driver::Driver;
pub use process::{Output, Running, wait_until};
pub use program::{Baseline, Profile, Program};
pub use report::{Process, Report, Row};
pub use streams::{Streams, cc};
pub use test_layer::TestLayer;
pub use xvfb::Xvfb;

/// Gives up a test for want of something that `cargo xtask test` provides. In CI that fails it.
pub fn skip<T>(reason: &str) -> Option<T> {
    let in_ci = std::env::var_os("CI").is_some_and(|value| !value.is_empty() && value != "false");
    assert!(!in_ci, "a test may not be skipped in CI: {reason}");
    skip_anywhere(reason)
}

/// Gives up a test that needs something which no set-up can provide, such as a second queue.
pub fn skip_anywhere<T>(reason: &str) -> Option<T> {
    let thread = std::thread::current();
    let line = format!("skipped {}: {reason}\n", thread.name().unwrap_or("a test"));
    // `eprintln!` would be captured, and hidden for a test that passes.
    let _ = std::io::stderr().write_all(line.as_bytes());
    None
}

/// Runs `gputime` with these arguments and no particular driver.
pub fn gputime<S: AsRef<std::ffi::OsStr>>(args: impl IntoIterator<Item = S>) -> Option<Output> {
    let mut command = std::process::Command::new(locate::built("gputime")?);
    Some(Running::start(command.args(args)).finish())
}

/// On a real GPU, a trace also has a file of its clocks.
pub fn files_of_processes(trace: &std::path::Path) -> Vec<std::path::PathBuf> {
    let files = trace.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let is_beside =
        |end: &std::ffi::OsStr| end == "gpt-health" || end == gputime_trace::SYMBOLS_EXTENSION;
    files.filter(|file| !file.extension().is_some_and(is_beside)).collect()
}

/// The file in the trace of a single process.
#[track_caller]
pub fn only_file(trace: &std::path::Path) -> std::path::PathBuf {
    let mut files = files_of_processes(trace);
    assert_eq!(files.len(), 1, "{files:?}");
    files.remove(0)
}

/// For [`Program::comparing`]: the output of `gputime-workload bench`, less the times in it.
pub fn without_bench_times(text: &str) -> String {
    text.split(',').filter(|field| !field.contains("_ns")).collect()
}
