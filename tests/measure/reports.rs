//! What `gputime report` says of a trace in each mode.

use gputime_tests::Driver;

use super::*;

on_apis!(all: counts_and_busy_times_are_in_every_mode, rows_have_only_the_times_of_their_mode);

const MODES: [&str; 4] = ["shader", "pass", "submit", "frame"];

fn three_cycles(api: Api) -> Option<Subject> {
    Subject::script(api, &"upload a a b b b submit readback submit ".repeat(3))
}

fn counts_and_busy_times_are_in_every_mode(api: Api) {
    let Some(subject) = three_cycles(api) else { return };
    for mode in MODES {
        let report = subject.record(&format!("--mode {mode} --frame-cycle"));
        assert_eq!((&*report.mode, report.frames), (mode, Some(3)));
        assert_eq!(["a", "b"].map(|name| report.row(name).count), [6, 9]);
        assert!(report.busy_ns.is_some_and(|busy| busy > 0.0), "{:#}", report.json);
        let by_frame = subject.report("--by frame");
        let frames = by_frame.rows.iter().filter(|row| row.json["busy_ns"].is_number());
        assert_eq!(frames.count(), 3, "{:#}", by_frame.json);
    }
}

fn rows_have_only_the_times_of_their_mode(api: Api) {
    let Some(subject) = three_cycles(api) else { return };
    let times = |mode| {
        let report = subject.record(&format!("--mode {mode}"));
        let times = [
            ("total", report.row("b").total_ns),
            ("median", report.row("b").median_ns),
            ("pass", report.rows_of_kind("pass").find_map(|row| row.total_ns)),
        ];
        Vec::from_iter(times.iter().filter_map(|(name, time)| time.and(Some(*name)))).join(" ")
    };
    // Streams and software OpenGL drivers have every command timed, whatever the mode.
    let is_coarse = api == Api::Vulkan || api == Api::Gl && Driver::chosen() == Driver::Machine;
    let expected = if is_coarse { ["total", "pass", "", ""] } else { ["total median"; 4] };
    assert_eq!(MODES.map(times), expected, "in {MODES:?}");
}

#[test]
fn a_render_pass_has_its_time_in_pass_mode() {
    let Some(subject) = Subject::script(Api::Vulkan, PASSES) else { return };
    let report = subject.record("--mode pass");
    assert_eq!(["c", "d", "a"].map(|name| report.row(name).count), [3, 2, 2]);
    let pass = report.row("pass");
    assert_eq!((&*pass.kind, pass.count, pass.timed), ("pass", 3, 3));
}

#[test]
fn runs_of_draws_shorter_than_a_marker_have_no_median() {
    let script = "pass c:3 c:3 d:3 c:3 end submit ".repeat(20);
    let Some(subject) = Subject::script(Api::Vulkan, &script) else { return };
    let report = subject.assuming("immediate-draws").record("--mode shader");
    let row = report.row("c");
    assert_eq!((row.count, row.timed, row.median_ns), (60, 60, None));
}
