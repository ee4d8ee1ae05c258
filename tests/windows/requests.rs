//! Windows in which a sampled run times every command.

use super::*;

on_apis!(all: the_fifo_opens_a_window);

fn the_fifo_opens_a_window(api: Api) {
    let script = marked_frames(8, &[(1, "tell:2"), (5, "tell:1")]);
    let Some(subject) = Subject::script(api, &script) else { return };
    // The budget is for the samples, and must not starve a window.
    for budget in ["100", "0.01"] {
        let rows = subject.until_timed(|| {
            let report =
                subject.record(&format!("--frame-marker b --budget {budget} --control @/fifo"));
            assert_eq!((&*report.mode, count(&report, "a"), count(&report, "b")), ("sample", 8, 8));
            subject.export("")
        });
        let expected = ["2,12,yes", "2,4,yes", "3,16,yes", "3,4,yes", "6,28,yes", "6,4,yes"];
        rows.expect("frame,count,timed", expected);
    }
}

#[test]
fn the_programs_own_profiler_calls_open_windows() {
    // The calls do not nest.
    let script = "a:1 profiler-stop profiler-start a:2 profiler-start b:3 submit profiler-stop \
        a:4 submit profiler-start a:5 profiler-stop a:6 submit";
    let Some(subject) = Subject::script(Api::Cuda, script) else { return };
    let rows = subject.until_timed(|| {
        subject.streams().take_truth();
        let report = subject.record("--budget 0.01 --cuda-profiler-api");
        assert_eq!((count(&report, "a"), count(&report, "b")), (5, 1));
        subject.export("")
    });
    rows.expect("count,timed", ["8,yes", "12,yes", "20,yes"]);
    if let Some(truth) = subject.streams().take_truth() {
        assert_eq!(truth["profiled"], serde_json::json!([[2, 3], [5]]), "the calls are passed on");
    }

    subject.record("");
    assert_eq!(subject.try_export("").status.code(), Some(2), "they count only when asked to");
}
