//! Real traces in format version 1, which every later release must open. Never record them again.

use std::path::{Path, PathBuf};

use gputime_analysis::{Dimension, Query, Report, analyse};

fn fixture(file: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/version-1").join(file)
}

fn report(file: &str, by: Dimension) -> Report {
    let report = analyse(&[fixture(file)], &Query { by: vec![by], ..Query::default() }).unwrap();
    assert_eq!((report.dropped, report.damaged.len()), (0, 0));
    report
}

/// Each row's name or else its label, its count and how many were timed, in order of name.
fn counts(report: &Report) -> Vec<(&str, u64, u64)> {
    let mut counts: Vec<_> = (report.rows.iter())
        .map(|row| {
            let name = row.group.name.as_deref().or(row.group.label.as_deref());
            (name.unwrap_or_default(), row.count, row.timed)
        })
        .collect();
    counts.sort();
    counts
}

#[test]
fn frames_passes_and_host_calls() {
    let report = report("frames.gpt", Dimension::Name);
    assert_eq!((report.complete, report.mode, report.frames), (true, "sample", 30));
    let process = &report.processes[0];
    assert_eq!(
        (&*process.host, &*process.command),
        ("example", "./gputime-workload scenario frames")
    );
    assert_eq!(report.devices[0].name, "llvmpipe (LLVM 23.1.1, 256 bits)");
    let expected = [
        ("heavy", 1, 0),
        ("heavy pass", 1, 1),
        ("light", 60, 0),
        ("light pass", 30, 30),
        ("step", 30, 30),
        ("vkCmdClearColorImage", 1, 1),
        ("vkCmdCopyImage", 30, 30),
        ("vkCmdCopyImageToBuffer", 1, 1),
    ];
    assert_eq!(counts(&report), expected);

    // To the millisecond, which leaves room for a better correction of the markers' cost.
    assert_eq!(report.rows[0].total_ns.map(|ns| ns / 1_000_000), Some(656));
    assert_eq!(report.frame_time.unwrap().max_ns, 657_362_160);
    let compiles = report.host_calls.iter().find(|calls| calls.call == "compile").unwrap();
    assert_eq!((compiles.count, compiles.total_ns), (4959, 297_053_709));
}

#[test]
fn labels() {
    let report = report("labels.gpt", Dimension::Label);
    assert!(report.complete);
    let expected = [
        ("", 10),
        ("batch", 10),
        ("batch/shared", 10),
        ("never closed/shared", 10),
        ("outer", 20),
        ("outer/inner", 20),
        ("queue/shared", 10),
        ("submissions", 10),
        ("submissions/shared", 10),
    ];
    assert_eq!(counts(&report), expected.map(|(path, count)| (path, count, count)));
}

#[test]
fn work_in_flight_at_a_crash() {
    let report = report("stuck.gpt", Dimension::Name);
    assert!(!report.complete);
    assert_eq!(counts(&report), [("finished work", 10, 10), ("stuck work", 3, 0)]);
    let [stuck] = &report.in_flight[..] else { panic!("{:?}", report.in_flight) };
    assert!(stuck.waits_on_semaphore);
    assert_eq!((&*stuck.commands[0].name, stuck.command_count), ("stuck work", 3));
}

#[test]
fn streams_from_a_flight_recorder() {
    let report = report("streams.gpt", Dimension::Name);
    assert_eq!(counts(&report), [("a", 15, 15), ("b", 9, 9), ("copy host to device", 3, 3)]);
    assert_eq!((report.complete, report.frames), (true, 9));
    assert_eq!(report.rows.iter().find_map(|row| row.bytes), Some(12));
    assert_eq!(self::report("streams.gpt", Dimension::Rank).rows[0].group.rank, Some(3));
}

#[test]
fn opencl() {
    assert_eq!(counts(&report("opencl.gpt", Dimension::Name)), [("spin", 13, 10)]);
}

#[test]
fn an_exhaustive_mode_with_bindings() {
    let report = report("rows.gpt", Dimension::Name);
    let expected = [("a", 2, 2), ("b", 1, 1), ("c", 1, 0), ("d", 1, 0), ("pass", 1, 1)];
    assert_eq!((report.mode, &counts(&report)[..]), ("shader", &expected[..]));
}

#[test]
fn counters_and_executables() {
    let rows = report("counters.gpt", Dimension::Name).rows;
    assert_eq!(rows[0].counters.as_ref().unwrap().get("compute_invocations"), Some(1.0));
    let rows = report("executables.gpt", Dimension::Shader).rows;
    assert!(
        rows.iter()
            .flat_map(|row| row.executables.iter().flatten())
            .any(|it| it.registers == Some(24))
    );
}

#[test]
fn a_loss() {
    let report = analyse(&[fixture("loss.gpt")], &Query::default()).unwrap();
    assert_eq!((report.complete, report.dropped, report.damaged.len()), (false, 50, 0));
}

#[test]
fn stacks_with_their_names_beside_them() {
    let report = report("stacks.gpt", Dimension::Function);
    let function = report.rows[0].group.function.as_deref();
    assert_eq!(function, Some("gputime_workload::streams::gpu::Gpu::try_launch"));
    assert_eq!(report.rows[0].count, 3);
}
