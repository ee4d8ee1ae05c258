//! Counts stay exact when a context, a thread or the process ends with draws not flushed.

use gputime_tests::Xvfb;

use super::*;

fn scenario(name: &str) -> Scenario {
    Scenario::new(include_str!("c/lifetimes.c"), name)
}

/// For what only the probe has to cope with, and not the driver.
fn on_one_stack(name: &str) -> Scenario {
    scenario(name).on(&[Stack::usual()])
}

fn ends_with(scenario: Scenario, draws: &[(&str, u64)]) {
    scenario.check(|run| {
        run.expect_draws("name", draws);
        let rows = &run.rows;
        assert_eq!(rows.json["processes"][0]["ended"], true, "{:#}", rows.json);
        // Each program's first draws were waited for.
        let has_times = rows.rows_of_kind("draw").all(|row| row.timed > 0);
        assert!(!run.times_everything() || has_times, "{:#}", rows.json);
    });
}

fn in_a_window(name: &str) {
    let Some(server) = Xvfb::start() else { return };
    ends_with(linking::glx(name, &server), &[("shared", 21)]);
}

#[test]
fn a_current_context_is_destroyed() {
    ends_with(scenario("destroyed_while_current"), &[("even", 60), ("odd", 60)]);
}

#[test]
fn the_display_is_terminated() {
    ends_with(
        scenario("terminated").on(Stack::ALL),
        &[("released", 25), ("unbound", 25), ("current", 25)],
    );
}

#[test]
fn a_current_glx_context_is_destroyed() {
    in_a_window("destroyed_while_current");
}

#[test]
fn the_x_display_is_closed_with_a_context_current() {
    in_a_window("closed_while_current");
}

#[test]
fn threads_exit_with_a_context_current() {
    ends_with(on_one_stack("thread_exit"), &[("worker", 75), ("main", 25)]);
}

#[test]
fn exit_while_another_thread_has_a_context() {
    ends_with(on_one_stack("plain_exit"), &[("worker", 25), ("main", 25)]);
}

#[test]
fn exit_without_handlers() {
    ends_with(on_one_stack("sudden_exit"), &[("worker", 25), ("main", 25)]);
}

#[test]
fn an_exit_handler_draws() {
    ends_with(on_one_stack("exit_handler"), &[("main", 32)]);
}

#[test]
fn a_forked_child_repeats_nothing() {
    ends_with(on_one_stack("forked"), &[("main", 30)]);
}
