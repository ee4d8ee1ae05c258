//! The labels that AMD's driver would see, as a layer below ours does.

use gputime_tests::TestLayer;

use super::*;

/// Each case has options and a journal, in which `]` is `AmdFrameEnd`, `[` is `AmdFrameBegin`, and
/// a number is a submission with that many workgroups.
#[track_caller]
fn expect_journals(script: &str, cases: &[(&str, &str)]) {
    let Some(driver) = TestLayer::below(&["journal"]) else { return };
    let below = |program: gputime_tests::Program| program.with(&driver);
    let Some(subject) = Subject::script_with(Api::Vulkan, script, below) else { return };
    driver.take_journal();
    for (options, expected) in cases {
        subject.under(&format!("capture --tool rgp {options}"));
        let journal = driver.take_journal().join(" ").replace("AmdFrameEnd", "]");
        assert_eq!(journal.replace("AmdFrameBegin", "["), *expected, "with {options:?}");
    }
}

#[test]
fn each_chosen_cycle_is_marked_and_the_last_is_closed() {
    let cases = [
        ("", "] [ 0 1 0 ] [ 0 2 0 ] [ 0 3 0 ]"),
        ("--start 0", "] [ 0 1 0 ] 0 2 0 0 3 0"),
        ("--start 1", "0 1 0 ] [ 0 2 0 ] 0 3 0"),
        ("--start 1 --count 2", "0 1 0 ] [ 0 2 0 ] [ 0 3 0 ]"),
        ("--start 9", "0 1 0 0 2 0 0 3 0"),
    ];
    expect_journals(&cycles(3), &cases);
}

#[test]
fn only_an_upload_after_a_readback_starts_a_cycle() {
    let script = "a:1 submit upload submit upload a:2 submit copy submit upload submit \
        readback submit a:3 submit readback submit copy submit upload a:4 submit upload submit";
    expect_journals(script, &[("", "] [ 1 0 2 0 0 0 3 0 0 ] [ 4 0 ]")]);
}

#[test]
fn a_cycle_may_be_one_submission_or_one_buffer_resubmitted() {
    let script = "upload a:1 readback submit reusable upload a:2 readback submit again";
    expect_journals(script, &[("", "] [ 1 ] [ 2 ] [ 2 ]"), ("--start 1", "1 ] [ 2 ] 2")]);
}

#[test]
fn the_last_frame_is_closed_when_the_process_exits() {
    expect_journals("a:1 submit exit", &[("", "] [ 1 ]")]);
}

#[test]
fn the_program_need_not_enable_debug_utils() {
    expect_journals(&(cycles(2) + "no-debug-utils"), &[("", "] [ 0 1 0 ] [ 0 2 0 ]")]);
}

#[test]
fn a_marker_ends_frames() {
    let cases = [
        ("--frame-marker b", "] [ 2 ] [ 3 ] [ 4 ]"),
        ("--frame-marker b --start 1", "2 ] [ 3 ] 4"),
    ];
    expect_journals(&marked_frames(3, &[]), &cases);
}

#[test]
fn a_label_is_captured_from_where_it_opens() {
    let script = "a:1 submit push:inner a:2 pop submit a:3 b submit a:5 submit \
        queue-push:outer a:6 submit a:7 submit queue-pop a:8 submit";
    let cases = [
        ("--label inner", "1 ] [ 2 ] 4 5 6 7 8"),
        ("--label outer", "1 2 4 5 ] [ 6 7 ] 8"),
        ("--label inner --frame-marker b", "1 ] [ 2 4 ] 5 6 7 8"),
        ("--label absent", "1 2 4 5 6 7 8"),
    ];
    expect_journals(script, &cases);
}

#[test]
fn the_fifo_chooses_frames() {
    let script = marked_frames(7, &[(0, "tell:2"), (4, "tell:1")]);
    expect_journals(
        &script,
        &[("--frame-marker b --control @/fifo", "2 ] [ 3 ] [ 4 ] 5 6 ] [ 7 ] 8")],
    );
}

#[test]
fn the_frames_after_a_slow_one_are_captured() {
    let options = format!("--frame-marker b --count 2 {THRESHOLD}");
    expect_journals(&marked_frames(6, &[(2, STALL)]), &[(&options, "2 3 4 ] [ 5 ] [ 6 ] 7")]);
}
