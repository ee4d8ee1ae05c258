use gputime_tests::{Profile, Program, TestLayer, without_bench_times};
use gputime_trace::{Record, Timings};
use serde_json::Value;

use super::{COMMANDS, SUBMISSIONS, dispatches};

/// Far less than the seconds by which a misread clock would be out.
const PLACEMENT_SLACK_NS: u64 = 100_000_000;

/// Checks that the work lies between its submit and the write that holds it, and returns it.
fn placed_timings(run: &Profile) -> Vec<Timings> {
    let (mut timings, mut checked) = (Vec::<Timings>::new(), 0);
    for record in run.records() {
        match record {
            Record::Timings(new) => timings.push(new),
            Record::Progress(progress) => {
                for timing in &timings[checked..] {
                    assert!(
                        timing.submitted.since(timing.origin).0 < PLACEMENT_SLACK_NS,
                        "{timing:?}"
                    );
                    assert!(timing.origin.since(progress.now).0 < PLACEMENT_SLACK_NS, "{timing:?}");
                }
                checked = timings.len();
            }
            _ => {}
        }
    }
    assert!(checked > 0, "nothing was timed");
    timings
}

/// The workload's own timestamps lie just inside ours, so the two differ by the markers alone.
fn expect_true_durations(run: &Profile) {
    let own: Value = serde_json::from_str(&run.output.stdout).unwrap();
    let report = run.report();
    let (busy, total) = (report.busy_ns.unwrap(), report.row("serial-dispatch").total_ns.unwrap());
    assert!(busy > 0.5 * own["gpu_ns"].as_f64().unwrap(), "{own}\n{:#}", report.json);
    assert!(busy.max(total) <= report.json["duration_ns"].as_f64().unwrap(), "{:#}", report.json);
}

#[test]
fn a_clock_that_wraps_mid_run_keeps_durations_and_the_timeline() {
    let Some(driver) = TestLayer::below(&["32-bit-clock"]) else { return };
    // The clock wraps every 4.3 s. The number of submissions, and so the output, varies.
    let program = Program::workload("bench serial-dispatch --commands 5 --size 20000 --seconds 5")
        .comparing(|text| without_bench_times(text).replace(|c: char| c.is_ascii_digit(), ""));
    let Some(run) = program.mode("command").with(&driver).profile() else { return };
    expect_true_durations(&run);
    let timings = placed_timings(&run);
    let span = timings.last().unwrap().origin.since(timings[0].origin);
    assert!(span.0 > 1 << 32, "the timeline spans only {span:?}");
}

#[test]
fn a_wrong_calibration_is_noticed_and_durations_are_kept() {
    let Some(driver) = TestLayer::below(&["skewed-calibration"]) else { return };
    let Some(run) = dispatches("one-time").mode("command").with(&driver).profile() else { return };
    expect_true_durations(&run);
    assert!(placed_timings(&run).iter().all(|timing| timing.approximate_origin));
    assert_eq!(run.report().row("serial-dispatch").timed, COMMANDS * SUBMISSIONS);
}

#[test]
fn a_right_calibration_is_trusted() {
    let Some(run) = dispatches("one-time").mode("command").profile() else { return };
    assert!(placed_timings(&run).iter().all(|timing| !timing.approximate_origin));
}

#[test]
fn a_queue_without_timestamps_is_counted_and_called_untimed() {
    let Some(driver) = TestLayer::below(&["no-clock"]) else { return };
    let program = Program::workload("record-cost --draws 10 --buffers 5")
        .comparing(|text| text.split(',').filter(|field| !field.contains("ns_")).collect());
    let Some(witness) = TestLayer::above(&[]) else { return };
    let Some(run) = program.mode("command").with(&witness).with(&driver).profile() else { return };
    let report = run.report();
    witness.expect_same_counts(&report);
    assert!(report.count("draw") >= 50);
    assert_eq!(driver.count("timestamp"), 0);
    assert!(report.rows.iter().all(|row| row.timed == 0 && row.total_ns.is_none()));
    assert_eq!(report.busy_ns, None);
    assert!(report.json["queues"][0]["untimed"].is_string(), "{:#}", report.json);
}
