//! What ends a frame where nothing is presented.

use gputime_tests::{Program, TestLayer};

use super::*;

on_apis!(all: a_cycle_is_a_frame, only_an_upload_after_a_readback_starts_a_cycle);

/// The frame of each kernel, and its invocations.
#[track_caller]
fn expect_kernels(subject: &Subject, words: &str, expected: &[&str]) {
    subject.measure(words).only("type", |name| name == "compute").expect("frame,count", expected);
}

fn a_cycle_is_a_frame(api: Api) {
    let Some(subject) = Subject::script(api, &cycles(4)) else { return };
    expect_kernels(&subject, "draw", &["0,4", "1,8", "2,12", "3,16"]);
    expect_kernels(&subject, "start=1,count=2", &["1,8", "2,12"]);
    let cases = [
        ("", 0, 4),
        ("--frame-cycle", 4, 4),
        ("--mode frame", 4, 4),
        ("--start 1", 3, 3),
        ("--count 1", 1, 1),
    ];
    for (options, frames, kernels) in cases {
        let report = subject.record(options);
        assert_eq!((report.frames.unwrap_or(0), count(&report, "a")), (frames, kernels));
    }
}

fn only_an_upload_after_a_readback_starts_a_cycle(api: Api) {
    let script = "a:1 submit upload a:2 submit copy submit upload a:3 readback submit \
        a:4 submit copy a:5 submit upload a:6 submit upload a:7 submit";
    let Some(subject) = Subject::script(api, script) else { return };
    expect_kernels(&subject, "draw", &["0,4", "0,8", "0,12", "0,16", "0,20", "1,24", "1,28"]);
}

#[test]
fn textures_and_pixels_make_cycles_in_opengl() {
    let script = "upload-texels a:1 read-pixels upload-texels a:2 read-pixels submit";
    let Some(subject) = Subject::script(Api::Gl, script) else { return };
    expect_kernels(&subject, "draw", &["0,4", "1,8"]);
}

#[test]
fn a_vulkan_label_or_pipeline_ends_the_frame_after_its_submission() {
    let ends = [
        ("step", "mark:step a:2 submit"),
        ("step", "push:step pop a:2 submit"),
        ("step", "secondary mark:step execute a:2 submit"),
        ("step", "a:2 submit queue-mark:step"),
        ("step", "queue-push:step a:2 submit queue-pop"),
        ("st*", "mark:step a:2 submit"),
        ("b", "b:2 submit"),
    ];
    for (marker, end) in ends {
        let script = format!("mark:other a:1 submit {end} ").repeat(2);
        let Some(subject) = Subject::script(Api::Vulkan, &script) else { return };
        println!("{script}");
        let words = format!("--frame-marker {marker} draw");
        expect_kernels(&subject, &words, &["0,4", "0,8", "1,4", "1,8"]);
    }
}

#[test]
fn a_marker_turns_cycles_off() {
    let script = format!("{} b:3 submit a:4 submit", cycles(2));
    let Some(subject) = Subject::script(Api::Vulkan, &script) else { return };
    expect_kernels(&subject, "--frame-marker b draw", &["0,4", "0,8", "0,12", "1,16"]);
}

#[test]
fn frame_boundaries_always_end_frames_and_turn_cycles_off() {
    // No software driver has the extension.
    let Some(layer) = TestLayer::above(&["frame-boundary"]) else { return };
    let script = format!("{} a:3 submit-last a:4 submit a:5 submit-last", cycles(2));
    let offer = |program: Program| program.with(&layer).without_validation();
    let Some(subject) = Subject::script_with(Api::Vulkan, &script, offer) else { return };
    expect_kernels(&subject, "draw", &["0,4", "0,8", "0,12", "1,16", "1,20"]);
    assert_eq!(subject.record("").frames, Some(2));
}
