//! The program's events behave as in a bare run, and the probe's own leave nothing behind.

use super::platform::Platform;
use super::run::{Case, RESULT};

fn scenario(name: &str) -> Case {
    Case::scenario(include_str!("c/events.c"), name)
}

#[test]
fn an_event_may_be_kept_released_at_once_or_not_asked_for() {
    scenario("ownership").counts_are(&[("fold", 201), ("add", 400), RESULT]);
}

/// The program itself fails if its heap keeps growing, or if its context outlives its last release.
#[test]
fn a_hundred_thousand_commands_leak_nothing() {
    scenario("many").on(Platform::first()).counts_are(&[("fold", 33_600), ("add", 67_200), RESULT]);
}

#[test]
fn commands_held_by_a_user_event_block_nothing_else() {
    scenario("held").counts_are(&[("fold", 20), ("clEnqueueFillBuffer", 30), RESULT]);
}

#[test]
fn a_terminated_command_is_counted_and_has_no_time() {
    scenario("terminated").check(|run| {
        run.expect_counts(&[("fold", 5), ("spin", 1), ("add", 5), ("clEnqueueReadBuffer", 2)]);
        let doomed = run.report.row("spin");
        assert_eq!((doomed.timed, doomed.median_ns), (0, None));
        assert!(run.report.row("add").timed > 0);
        assert!(run.list("in_flight").is_empty(), "{:#}", run.report.json);
    });
}

#[test]
fn a_long_backlog_loses_nothing() {
    scenario("backlog").on(Platform::first()).counts_are(&[("fold", 1), ("add", 20_000), RESULT]);
}

#[test]
fn an_event_callback_may_enqueue() {
    scenario("callbacks").counts_are(&[("fold", 50), RESULT]);
}
