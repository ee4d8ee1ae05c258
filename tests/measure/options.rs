//! Each option of INTEL_MEASURE.

use std::fs;
use std::os::unix::fs::FileTypeExt;

use gputime_tests::wait_until;

use super::*;

on_apis!(all:
    start_and_count_choose_frames,
    the_fifo_chooses_frames,
    cpu_gives_host_times,
    rows_are_written_while_the_program_runs,
    nogl_skips_only_opengl,
);

/// The frames of [`marked_frames`], in `batch` mode.
#[track_caller]
fn expect_frames(rows: Rows, frames: &[u32]) {
    let row = |(batch, frame)| format!("{frame},{batch},{}", 4 * (frame + 1));
    rows.expect("frame,batch,count", (1..).zip(frames).map(row));
}

fn start_and_count_choose_frames(api: Api) {
    let Some(subject) = Subject::script(api, &marked_frames(6, &[])) else { return };
    let cases: &[(_, &[_])] = &[
        ("start=2,count=3", &[2, 3, 4]),
        ("start=4", &[4, 5]),
        ("count=1", &[0]),
        ("start=5,count=9", &[5]),
    ];
    for (options, frames) in cases {
        expect_frames(subject.measure(&format!("--frame-marker b batch,{options}")), frames);
    }
}

fn the_fifo_chooses_frames(api: Api) {
    let told = ["2", "-1", "0", "9", "junk", "1"].map(|text| format!("tell:{text}"));
    let told = Vec::from_iter([1, 5, 8, 10, 12, 14].into_iter().zip(told.iter().map(|it| &**it)));
    let Some(subject) = Subject::script(api, &marked_frames(17, &told)) else { return };
    // The second run finds the FIFO already there.
    for options in ["batch", "batch,start=3,count=2"] {
        let rows = subject.measure(&format!("--frame-marker b {options},control=@/fifo"));
        expect_frames(rows, &[2, 3, 6, 7, 8, 11, 12, 15]);
        assert!(subject.path("fifo").metadata().is_ok_and(|it| it.file_type().is_fifo()));
    }
}

fn cpu_gives_host_times(api: Api) {
    let Some(subject) = Subject::script(api, "a:1 sleep:30 b:2 copy submit a:3 submit") else {
        return;
    };
    let rows = subject.measure("cpu");
    assert_eq!(rows.header, Rows::CPU);
    let expected = ["1,0,1,compute,4", "1,1,1,compute,8", "1,2,1,copy,0", "2,0,1,compute,12"];
    rows.expect("batch,event_index,event_count,type,count", expected);
    let starts = rows.numbers("draw_start");
    assert!(starts.is_sorted() && starts[1] - starts[0] >= 30e6, "{starts:?}");
}

fn rows_are_written_while_the_program_runs(api: Api) {
    let Some(subject) = Subject::script(api, "a submit") else { return };
    let running = subject.start("measure file=@/rows.csv", &"a submit sleep:50 ".repeat(1200));
    let lines = || fs::read_to_string(subject.path("rows.csv")).unwrap_or_default().lines().count();
    assert!(wait_until(|| lines() > 2 || running.has_ended()));
    assert!(running.lines().is_empty() && !running.has_ended(), "{}", running.finish());
    running.signal(libc::SIGTERM);
    running.finish();
    assert_eq!(subject.rows_in("rows.csv").column("batch")[..2], ["1", "2"]);
}

fn nogl_skips_only_opengl(api: Api) {
    let Some(subject) = Subject::script(api, "a submit") else { return };
    let rows = subject.under("measure nogl").stderr.matches(",compute,").count();
    assert_eq!(rows, usize::from(api != Api::Gl));
}

#[test]
fn by_default_every_event_goes_to_standard_error_with_a_header_and_no_summary() {
    let Some(subject) = Subject::script(Api::Vulkan, "a:1 a:2 submit") else { return };
    for options in ["", "draw"] {
        let stderr = subject.bare.under(&["measure", options]).stderr;
        let rows = Rows::parse(stderr.strip_prefix(&subject.bare.output.stderr).unwrap());
        assert_eq!(rows.header, Rows::CLASSIC);
        rows.expect("count", ["4", "8"]);
    }
}

#[test]
fn a_file_is_overwritten_and_takes_all_the_output() {
    let Some(subject) = Subject::script(Api::Vulkan, "a submit") else { return };
    fs::write(subject.path("rows.csv"), "older\n".repeat(1000)).unwrap();
    assert_eq!(subject.under("measure file=@/rows.csv").stderr, subject.bare.output.stderr);
    subject.rows_in("rows.csv").expect("type", ["compute"]);
}

#[test]
fn an_api_that_is_not_asked_for_gives_no_rows() {
    let Some(subject) = Subject::script(Api::Vulkan, "a submit") else { return };
    for (api, rows) in [("vulkan", 1), ("opencl", 0)] {
        let stderr = subject.under(&format!("measure --api {api} draw")).stderr;
        assert_eq!(stderr.matches(",compute,").count(), rows, "{stderr}");
    }
}
