//! An OpenCL layer that counts commands independently. Its counts are part of the program's
//! output, so the comparison with the bare run also shows that the probe adds no command.

use gputime_tests::{Driver, Program};

use super::platform::{Workshop, need};
use super::run::Run;

pub fn witnessed(workshop: &Workshop, program: Program) -> Option<Program> {
    need(Driver::chosen() != Driver::Machine, "the machine's loader may have no layers")?;
    let layer = workshop.build("witness.so", include_str!("c/witness.c"), &["-shared", "-fPIC"])?;
    Some(program.env("OPENCL_LAYERS", layer))
}

#[track_caller]
pub fn expect_same_counts(run: &Run) {
    let pairs = run.lines_after("witness ").into_iter().map(|line| line.split_once(' ').unwrap());
    let seen: Vec<_> = pairs.map(|(name, count)| (name, count.parse().unwrap())).collect();
    assert!(!seen.is_empty(), "the layer saw nothing: {}", run.profile.output);
    run.expect_counts(&seen);
    run.expect_times();
}
