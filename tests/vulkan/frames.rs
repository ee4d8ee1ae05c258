//! Frames, host calls, and the programs that the demo and the benchmarks run.

use gputime_tests::{Driver, TestLayer, without_bench_times};
use serde_json::Value;

use super::*;

const FRAMES: u64 = 30;
const COMPILING_FRAME: u64 = 10;
const HEAVY_FRAME: u64 = 20;

/// Real drivers may have no headless surfaces.
pub fn frames() -> Program {
    let program = scenario("frames");
    if Driver::chosen() == Driver::Machine { program.may_lack_feature() } else { program }
}

fn list<'a>(json: &'a Value, field: &str) -> &'a [Value] {
    json[field].as_array().map_or(&[], Vec::as_slice)
}

fn host_calls(run: &Run, thread: Option<&str>, call: &str) -> u64 {
    let matches = |entry: &&Value| {
        entry["call"] == call && thread.is_none_or(|thread| entry["thread"] == thread)
    };
    let entries = list(&run.rows.json, "host_calls").iter().filter(matches);
    entries.map(|entry| entry["count"].as_u64().unwrap()).sum()
}

#[test]
fn commands_are_counted_in_their_frames() {
    in_every_way(frames(), |run| {
        assert_eq!(run.rows.frames, Some(FRAMES));
        let others = [("dispatch", "step", FRAMES), ("copy", "vkCmdCopyImage", FRAMES)];
        run.expect_on_canvas(&[("light", 2 * FRAMES), ("heavy", 1)], &others);
        let draws = |frame| (format!("{frame}"), 2 + u64::from(frame == HEAVY_FRAME));
        assert_eq!(run.counts_by("frame", "draw"), (0..FRAMES).map(draws).collect());
        run.expect_pass("light pass", FRAMES);
        run.expect_pass("heavy pass", 1);
        assert_eq!(["acquire", "present"].map(|call| host_calls(run, None, call)), [FRAMES; 2]);
    });
}

#[test]
fn slow_frames_are_explained() {
    let Some(run) = Run::of(&frames()) else { return };
    let slow_frames = list(&run.rows.json, "slow_frames");
    // The frame that is slow for a pass can be a later one, which waits for it.
    let blamed = |kind: &str, name: &str, frame: u64| {
        let mut causes = slow_frames.iter().flat_map(|slow| list(slow, "causes"));
        causes
            .any(|cause| cause["kind"] == kind && cause["name"] == name && cause["frame"] == frame)
    };
    assert!(blamed("host", "compile", COMPILING_FRAME), "{slow_frames:#?}");
    assert!(blamed("pass", "heavy pass", HEAVY_FRAME), "{slow_frames:#?}");
}

#[test]
fn host_calls_are_counted_by_thread() {
    in_every_way(scenario("host-calls"), |run| {
        let calls = ["compile", "allocate", "wait"];
        let of = |thread| calls.map(|call| host_calls(run, Some(thread), call));
        assert_eq!(["compiler", "allocator", "waiter"].map(of), [[3, 0, 0], [0, 5, 0], [0, 0, 1]]);
    });
}

#[test]
fn the_demo() {
    let without_frame_count = |text: &str| text.replace(|c: char| c.is_ascii_digit(), "");
    let Some(run) = Run::of(&Program::workload("demo").comparing(without_frame_count)) else {
        return;
    };
    let frames: u64 = run.output.stdout.split(' ').nth(1).unwrap().parse().unwrap();
    run.expect_by("label", "dispatch", &[("post", frames), ("post/bloom", 3 * frames)]);
    // Water is drawn from frame 10 on.
    run.expect_by("pass", "draw", &[("shadow pass", 16 * frames), ("main pass", 18 * frames - 10)]);
    run.expect_times();
}

#[test]
fn the_benchmarks() {
    let dispatches = ["tiny", "serial", "grouped", "overlapping"].map(|name| (name, "dispatch"));
    for (size, kind) in dispatches.into_iter().chain([("tiny", "draw"), ("long", "draw")]) {
        for recording in ["resubmit", "rerecord", "one-time"] {
            let name = format!("{size}-{kind}");
            let args = format!("{name} --recording {recording} --commands 40 --submissions 25");
            let program = Program::workload(&format!("bench {args} --size 2"));
            let Some(run) = Run::of(&program.comparing(without_bench_times)) else { return };
            run.expect_by("name", kind, &[(&name, 1000)]);
            run.expect_times();
        }
    }
}

fn one_long_submission() -> Program {
    let program = scenario("spike").without_validation().record_option("--budget", "0.1");
    program.comparing(|text| text.lines().filter(|line| !line.starts_with("waited")).collect())
}

#[test]
fn one_long_submission_among_thousands_is_not_missed() {
    let Some(run) = Run::of(&one_long_submission()) else { return };
    let waited = run.output.stderr.lines().find_map(|line| line.strip_prefix("waited "));
    let waited_ns: f64 = waited.unwrap().parse().unwrap();
    let (report, row) = (&run.rows, run.rows.row("varied"));
    assert!(row.timed < row.count / 10, "{:#}", report.json);
    assert!(report.busy_ns.unwrap() > 0.8 * waited_ns, "{waited_ns} {:#}", report.json);
    assert!(row.total_ns_high.unwrap() > 0.8 * waited_ns, "{waited_ns} {:#}", report.json);
}

/// With no usual length to set it against, that one wait would stand for every submission.
#[test]
fn a_long_wait_gives_no_time_to_a_queue_without_timestamps() {
    let Some(driver) = TestLayer::below(&["no-clock"]) else { return };
    let Some(run) = Run::of(&one_long_submission().with(&driver)) else { return };
    assert_eq!(run.rows.busy_ns, None, "{:#}", run.rows.json);
}
