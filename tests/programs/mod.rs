//! Programs that others wrote run unchanged, with exact counts.

mod ffmpeg;
pub mod llama;
mod vkcube;
mod wgpu;

use gputime_tests::locate::Tools;
use gputime_tests::{Profile, Program, TestLayer};

/// Profiles a program, and checks the counts against a layer that watched the same run.
#[track_caller]
fn witnessed(program: Program) -> Option<Profile> {
    let witness = TestLayer::above(&[])?;
    let run = program.with(&witness).profile()?;
    witness.expect_same_counts(&run.report());
    Some(run)
}

fn python(script: &str) -> Option<Program> {
    Some(Program::new(Tools::Python.program("python")?).args(["-c", script]))
}
