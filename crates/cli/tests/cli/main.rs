//! Tests of the binary that need no GPU.

mod bindings;
mod doctor;
#[path = "../../../analysis/tests/analysis/fixture.rs"]
#[allow(dead_code, reason = "the analysis tests use the rest")]
mod fixture;
mod fuzz;
mod inject;
mod launch;
mod output;
mod shaders;

use std::path::Path;
use std::process::{Command, Output};

const BINARY: &str = env!("CARGO_BIN_EXE_gputime");

/// The binary, with `dir` as its working folder, home and temporary folder.
fn gputime(dir: &Path) -> Command {
    let mut command = Command::new(BINARY);
    command.current_dir(dir).env("HOME", dir).env("TMPDIR", dir).env_remove("XDG_CACHE_HOME");
    command.env_remove("COLUMNS");
    command
}

struct Ran {
    code: Option<i32>,
    stdout: String,
    stderr: String,
}

fn run(command: &mut Command) -> Ran {
    let Output { status, stdout, stderr } = command.output().unwrap();
    let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Ran { code: status.code(), stdout, stderr }
}
