//! Processes that die, disks that fail, and users who make mistakes.

mod deaths;
mod disks;
mod mistakes;
mod setup;
mod users;
mod victim;

use gputime_tests::{Program, locate, without_bench_times};

/// A short workload, as a shell command, and the number of its dispatches.
const WORKLOAD: &str = "\"$WORKLOAD\" bench tiny-dispatch --commands 10 --submissions 20";
const DISPATCHES: u64 = 200;

/// A shell script that can run `$WORKLOAD` and `$GPUTIME`.
fn script(text: &str) -> Option<Program> {
    let shell = Program::new("sh").args(["-c", text]).comparing(without_bench_times);
    let shell = shell.env("WORKLOAD", locate::built("gputime-workload")?);
    Some(shell.env("GPUTIME", locate::built("gputime")?))
}
