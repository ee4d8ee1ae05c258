use std::panic::catch_unwind;

use gputime_tests::{Driver, TestLayer};

use super::{COMMANDS, SUBMISSIONS, dispatches};

const DISPATCHES: u64 = COMMANDS * SUBMISSIONS;

fn between_two_layers(driver: Driver) -> Option<()> {
    let (above, below) = (TestLayer::above(&[])?, TestLayer::below(&[])?);
    let run = dispatches("resubmit").driver(driver).with(&above).with(&below).profile()?;
    let report = run.report();
    above.expect_same_counts(&report);
    assert_eq!(report.row("serial-dispatch").count, DISPATCHES);
    assert!(report.row("serial-dispatch").timed > 0);
    // Only the lower layer sees more than the workload's own two timestamps a submission.
    assert_eq!(above.count("timestamp"), 2 * SUBMISSIONS);
    assert!(below.count("timestamp") > 2 * SUBMISSIONS);
    Some(())
}

#[test]
fn the_probe_works_between_two_layers() {
    between_two_layers(Driver::chosen());
}

#[test]
fn the_probe_works_between_two_layers_with_an_old_loader() {
    between_two_layers(Driver::Old);
}

/// The upper layer also checks that a function which nobody has stays null.
fn unknown_command(recording: &str, mode: &str) -> Option<()> {
    let above = TestLayer::above(&["call-unknown"])?;
    let below = TestLayer::below(&["offer-unknown"])?;
    let run = dispatches(recording).mode(mode).with(&above).with(&below).profile()?;
    assert_eq!(below.count("unknown"), DISPATCHES, "{recording} in {mode} mode");
    let report = run.report_with(&[]);
    let row = report.row("serial-dispatch");
    assert_eq!(row.count, DISPATCHES);
    assert!(row.timed > 0 || report.dropped > 0, "untimed, and no word why: {:#}", report.json);
    Some(())
}

#[test]
fn an_unknown_command_reaches_the_driver_in_every_execution() {
    for recording in ["resubmit", "rerecord", "one-time"] {
        for mode in ["sample", "command"] {
            unknown_command(recording, mode);
        }
    }
}

/// Shows that the harness would catch a hazard made by the probe.
#[test]
fn a_hazard_in_the_profiled_run_alone_fails_a_test() {
    for driver in [Driver::chosen(), Driver::Old] {
        let Some(layer) = TestLayer::below(&["hazard-when-profiled"]) else { return };
        let program = dispatches("one-time").driver(driver).with(&layer);
        match catch_unwind(|| program.profile().is_some()) {
            Ok(ran) => assert!(!ran, "the hazard went unnoticed on the {driver:?} driver"),
            Err(panic) => {
                let message = panic.downcast::<String>().unwrap();
                assert!(message.contains("SYNC-HAZARD-WRITE-AFTER-WRITE"), "{message}");
            }
        }
    }
}
