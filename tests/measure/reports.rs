//! What `gputime report` says of a trace in each mode.

use gputime_tests::Report;

use super::*;

on_apis!(all: counts_are_exact_and_times_are_where_the_mode_has_them, shader_mode_gives_no_median);

fn counts_are_exact_and_times_are_where_the_mode_has_them(api: Api) {
    let script = "upload a a b b b submit readback submit ".repeat(3);
    let Some(subject) = Subject::script(api, &script) else { return };
    for mode in ["shader", "pass", "submit", "frame"] {
        let report = subject.record(&format!("--mode {mode} --frame-cycle"));
        let Report { json, busy_ns, .. } = &report;
        assert_eq!((&*report.mode, report.frames), (mode, Some(3)));
        assert!(busy_ns.is_some_and(|busy| busy > 0.0), "{json:#}");
        for (name, count) in [("a", 6), ("b", 9)] {
            let row = report.row(name);
            let found = (row.count, row.total_ns.is_some());
            assert_eq!(found, (count, mode == "shader"), "{:#}", row.json);
        }
        let times_passes = report.rows_of_kind("pass").any(|row| row.total_ns.is_some());
        assert_eq!(times_passes, mode == "pass", "{json:#}");
        let by_frame = subject.report("--by frame");
        let frames = by_frame.rows.iter().filter(|row| row.json["busy_ns"].is_number());
        assert_eq!(frames.count(), 3, "{:#}", by_frame.json);
    }
}

fn shader_mode_gives_no_median(api: Api) {
    let Some(subject) = Subject::script(api, "a a a b b submit") else { return };
    let report = subject.record("--mode shader");
    assert_eq!(["a", "b"].map(|name| report.row(name).median_ns), [None; 2]);
}

#[test]
fn a_render_pass_has_its_time_in_pass_mode() {
    let Some(subject) = Subject::script(Api::Vulkan, PASSES) else { return };
    let report = subject.record("--mode pass");
    assert_eq!(["c", "d", "a"].map(|name| report.row(name).count), [3, 2, 2]);
    let pass = report.row("pass");
    assert_eq!((&*pass.kind, pass.count, pass.timed), ("pass", 3, 3));
}
