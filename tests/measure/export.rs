//! `gputime export` gives the rows that `measure` would have.

use super::*;

on_apis!(all: a_trace_gives_the_same_rows);

const MODES: [(&str, &str); 5] = [
    ("command", "draw"),
    ("shader", "shader"),
    ("pass", "rt"),
    ("submit", "batch"),
    ("frame", "frame"),
];

fn a_trace_gives_the_same_rows(api: Api) {
    let passes = if matches!(api, Api::Vulkan | Api::Gl) { PASSES } else { "" };
    let Some(subject) = Subject::script(api, &format!("{MIXED} {passes}")) else { return };
    let path = if api == Api::Vulkan { "immediate-draws" } else { "" };
    expect_same_rows(&subject.assuming(path));
}

#[test]
fn a_trace_gives_the_same_rows_where_draws_are_deferred() {
    let Some(subject) = Subject::script(Api::Vulkan, PASSES) else { return };
    expect_same_rows(&subject.assuming("deferred-draws"));
}

fn expect_same_rows(subject: &Subject) {
    for (mode, intel_mode) in MODES {
        let plain = subject.until_timed(|| {
            subject.record(&format!("--mode {mode}"));
            subject.export("")
        });
        let options = "interval=3,header=newest";
        let cases = [
            (plain, intel_mode.to_owned()),
            (subject.export(&format!("--options {options}")), format!("{intel_mode},{options}")),
        ];
        for (exported, options) in cases {
            let measured = subject.measure(&options);
            assert_eq!(exported.header, measured.header);
            assert_eq!(exported.without_times(), measured.without_times());
            assert_eq!(exported.cells("timed"), measured.cells("timed"));
            assert!(!exported.column("count").is_empty());
        }
    }
}

#[test]
fn a_merged_row_has_the_first_start_the_last_end_and_the_sum_of_the_times() {
    let Some(subject) = Subject::script(Api::Vulkan, &"a submit sleep:5 ".repeat(6)) else {
        return;
    };
    subject.record("--mode submit");
    let (parts, merged) = (subject.export(""), subject.export("--options interval=3"));
    for (column, part) in [("draw_start", 0), ("idle_us", 0), ("draw_end", 2)] {
        merged.expect(column, parts.column(column).chunks(3).map(|chunk| chunk[part]));
    }
    for (times, sum) in parts.numbers("time_us").chunks(3).zip(merged.numbers("time_us")) {
        assert!((times.iter().sum::<f64>() - sum).abs() < 0.003, "{times:?} make {sum}");
    }
}

#[test]
fn rows_can_go_to_a_file() {
    let Some(subject) = Subject::script(Api::Vulkan, "a:1 b:2 submit") else { return };
    subject.record("--mode command");
    assert_eq!(subject.try_export("-o @/out.csv").expect_success().stdout, "");
    subject.rows_in("out.csv").expect("count", ["4", "8"]);
}

#[test]
fn a_trace_of_samples_is_refused() {
    let Some(subject) = Subject::script(Api::Vulkan, MIXED) else { return };
    subject.record("--mode sample");
    let output = subject.try_export("");
    assert_eq!((output.status.code(), &*output.stdout), (Some(2), ""), "{output}");
    assert!(output.stderr.contains("--mode"), "{output}");
}
