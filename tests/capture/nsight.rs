//! The kernels between `cuProfilerStart` and `cuProfilerStop`.

use std::process::Command;

use gputime_tests::{Running, Streams, locate, skip_anywhere};

use super::*;

/// Each case has options and the profiled kernels, by their number of workgroups.
#[track_caller]
fn expect_kernels(script: &str, cases: &[(&str, &[u64])]) {
    if !Streams::are_simulated() {
        return skip_anywhere("it needs the simulated driver").unwrap_or(());
    }
    let Some(subject) = Subject::script(Api::Cuda, script) else { return };
    subject.streams().take_truth();
    for (options, expected) in cases {
        subject.under(&format!("capture --tool nsight {options}"));
        let ranges = subject.streams().take_truth().unwrap()["profiled"].take();
        let ranges: Vec<Vec<u64>> = serde_json::from_value(ranges).unwrap();
        assert_eq!(ranges.concat(), *expected, "with {options:?}");
    }
}

#[test]
fn cycles_are_chosen_by_number() {
    let cases: &[(_, &[_])] =
        &[("", &[1]), ("--start 1", &[2]), ("--start 2 --count 2", &[3, 4]), ("--start 9", &[])];
    expect_kernels(&cycles(4), cases);
}

#[test]
fn a_marked_frame_holds_its_marker() {
    let cases: &[(_, &[_])] = &[
        ("--frame-marker b --start 2", &[3, 1]),
        ("--frame-marker b --control @/fifo", &[4, 1, 5, 1]),
    ];
    expect_kernels(&marked_frames(6, &[(2, "tell:2")]), cases);
}

#[test]
fn the_frame_after_a_slow_one_is_profiled() {
    let options = format!("--frame-marker b {THRESHOLD}");
    expect_kernels(&marked_frames(5, &[(2, STALL)]), &[(&options, &[4, 1])]);
}

#[test]
fn nsight_compute_profiles_only_the_chosen_frame() {
    let is_there = Command::new("ncu").arg("--version").output().is_ok();
    if Streams::are_simulated() || !is_there {
        return skip_anywhere("it needs Nsight Compute and a real GPU").unwrap_or(());
    }
    let binaries = locate::built("gputime").zip(locate::built("gputime-workload"));
    let Some((gputime, workload)) = binaries else { return };
    let cycles = ["a", "b b", "a"].map(|kernels| format!("upload {kernels} readback submit"));
    let cases = [
        ("", cycles.join(" "), [0, 2]),
        ("--frame-marker a", "b a b b a b a submit".into(), [1, 2]),
    ];
    // It stands between the program and our hooks in the first way, and not in the second.
    for lookup in ["dlsym", "proc-address"] {
        for (options, script, expected) in &cases {
            let mut ncu = Command::new("ncu");
            ncu.args("--profile-from-start off --metrics launch__grid_size".split(' '));
            ncu.arg(&gputime)
                .args(format!("capture --tool nsight --start 1 {options} --").split_whitespace());
            ncu.arg(&workload).args(["cuda", "--lookup", lookup, "script"]).args(script.split(' '));
            let output = Running::start(&mut ncu).finish();
            if output.stdout.contains("ERR_NVGPUCTRPERM") {
                return skip_anywhere("this user may not read the GPU's counters").unwrap_or(());
            }
            let profiled = |name| output.stdout.matches(&format!("Profiling \"{name}\"")).count();
            assert_eq!(
                ["a", "b"].map(profiled),
                *expected,
                "by {lookup} with {options:?}: {output}"
            );
        }
    }
}
