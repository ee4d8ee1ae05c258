//! `record --keep-last`.

use std::os::unix::process::ExitStatusExt;

use gputime_tests::{Program, TestLayer};

use super::*;

/// Frames of nothing but `b`, every 20 ms between these ages of the program.
fn quiet_frames(from_ms: u32, to_ms: u32) -> String {
    (from_ms..to_ms).step_by(20).map(|ms| format!("until:{ms} b submit ")).collect()
}

/// The reports of the traces that were saved for this reason.
fn saved(subject: &Subject, reason: &str) -> Vec<Report> {
    let entries = subject.path("trace").read_dir().unwrap().map(Result::unwrap);
    let folders = entries.filter(|entry| entry.file_name().to_str().unwrap().starts_with(reason));
    folders.map(|folder| Report::of(&folder.path(), &[])).collect()
}

/// Copies, quiet frames for over twice as long as is kept, `a` five times, more frames, and `end`.
fn old_work_is_forgotten(api: Api, end: &str) -> Option<Output> {
    let subject = Subject::script(api, "copy copy submit")?;
    let output = on_time(|seconds| {
        let at = |tenths: u32| 100 * tenths * seconds;
        let (before, after) = (quiet_frames(0, at(27)), quiet_frames(at(27), at(34)));
        let script = format!("by:{} {before} a a a a a submit {after} by:{} {end}", at(6), at(36));
        let words = format!("record -o @/trace --force --keep-last {seconds}s");
        subject.start(&words, &script).finish()
    });
    let report = subject.report("");
    assert_eq!((report.count("copy"), count(&report, "a")), (0, 5), "{:#}", report.json);
    Some(output)
}

#[test]
fn only_the_last_moments_are_kept() {
    let Some(output) = old_work_is_forgotten(Api::Cuda, "") else { return };
    output.expect_success();
}

#[test]
fn the_last_moments_survive_a_kill() {
    let Some(output) = old_work_is_forgotten(Api::Vulkan, "kill") else { return };
    assert_eq!(output.status.signal(), Some(libc::SIGKILL), "{output}");
}

#[test]
fn a_slow_frame_is_saved_for_good() {
    let Some(subject) = Subject::script(Api::Vulkan, &"b submit ".repeat(5)) else { return };
    let script = format!("a submit sleep:400 b submit {}", "b submit sleep:20 ".repeat(130));
    let words = "record -o @/trace --frame-marker b --keep-last 1s --slower-than 300ms";
    subject.start(words, &script).finish().expect_success();
    // A busy machine can make other frames slow too.
    assert!(saved(&subject, "slow-frame").iter().any(|report| count(report, "a") == 1));
    assert_eq!(count(&subject.report(""), "a"), 0);
}

#[test]
fn each_request_is_saved() {
    let Some(subject) = Subject::script(Api::Cuda, "b submit") else { return };
    let pause = "b submit sleep:20 ".repeat(60);
    let script = format!("a tell:now {pause} copy tell:0 {pause}");
    let words = "record -o @/trace --frame-marker b --keep-last 1s --control @/fifo";
    subject.start(words, &script).finish().expect_success();
    let requests = saved(&subject, "request");
    assert_eq!(requests.len(), 2);
    assert!(requests.iter().any(|report| count(report, "a") == 1));
    assert!(requests.iter().any(|report| report.count("copy") == 1));
}

#[test]
fn a_lost_device_is_saved() {
    let Some(driver) = TestLayer::below(&[]) else { return };
    let script = "a a a submit queue-mark:lose-device b submit";
    let losing = |program: Program| program.with(&driver).without_validation().may_fail();
    let Some(subject) = Subject::script_with(Api::Vulkan, script, losing) else { return };
    assert_eq!(subject.under("record -o @/trace --keep-last 10s").status.code(), Some(1));
    let counts = Vec::from_iter(saved(&subject, "lost-device").iter().map(|it| count(it, "a")));
    assert_eq!(counts, [3]);
}

#[test]
fn a_stall_longer_than_what_is_kept_keeps_what_led_to_it() {
    let Some(subject) = Subject::script(Api::Cuda, "b submit") else { return };
    let (frames, stall) =
        ("b submit sleep:20 ".repeat(15), "copy submit sleep:150 copy submit sleep:1500 ");
    let script = format!("a {frames} {stall} copy submit sleep:200 b submit");
    subject
        .start("record -o @/trace --frame-marker b --keep-last 1s --slower-than 1s", &script)
        .finish()
        .expect_success();
    assert!(saved(&subject, "slow-frame").iter().any(|report| count(report, "a") == 1));
}
