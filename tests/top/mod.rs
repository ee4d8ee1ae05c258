//! `gputime top`: in a real terminal, with none, and through Prometheus's own parser.

mod keys;
mod metrics;
mod plain;
mod program;
mod tmux;

use std::path::Path;
use std::process::Command;

use gputime_tests::{Program, locate};

/// `gputime top TRACE OPTIONS`.
fn top_of(trace: &Path, options: &[&str]) -> Option<Command> {
    let mut command = Command::new(locate::built("gputime")?);
    command.arg("top").arg(trace).args(options);
    Some(command)
}

/// A shell script, in which `gpu WORDS` runs a Vulkan [script](crate::script).
fn shell(script: &str) -> Option<Program> {
    let script = format!("gpu() {{ \"$0\" scenario script \"$@\" >/dev/null; }}; {script}");
    let workload = locate::built("gputime-workload")?;
    Some(Program::new("sh").args(["-c".into(), script.into(), workload.into_os_string()]))
}

/// The words of the line that ends with `name`, or none.
fn cells<'a>(table: &'a str, name: &str) -> Vec<&'a str> {
    let line = table.lines().find(|line| line.trim_end().ends_with(&format!("  {name}")));
    line.unwrap_or_default().split("  ").map(str::trim).filter(|cell| !cell.is_empty()).collect()
}
