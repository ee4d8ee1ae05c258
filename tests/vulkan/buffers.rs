//! Executions are counted, however command buffers are reused and submitted.

use gputime_tests::Driver;

use super::*;

const MANY: [(&str, u64); 3] = [("one-time", 3000), ("re-recorded", 3000), ("resubmitted", 3000)];

#[test]
fn resubmitted() {
    dispatches_only(scenario("resubmit"), &[("first", 100), ("second", 200)]);
}

#[test]
fn rerecorded_and_then_resubmitted() {
    dispatches_only(scenario("rerecord-then-resubmit"), &[("changing", 20), ("settled", 200)]);
}

#[test]
fn reset_freed_and_reallocated() {
    let lives = ["new", "begun again", "buffer reset", "pool reset", "reallocated"];
    dispatches_only(scenario("recycled"), &lives.map(|name| (name, 6)));
}

#[test]
fn simultaneous_use() {
    let counts = [("twice in a batch", 2 * RUNS), ("between", RUNS), ("pending together", RUNS)];
    dispatches_only(scenario("simultaneous"), &counts);
}

#[test]
fn many_commands() {
    dispatches_only(scenario("many-commands"), &MANY);
}

#[test]
fn a_tiny_budget_times_few_commands_and_counts_all() {
    let program = scenario("many-commands").record_option("--budget", "0.01");
    let Some(run) = Run::of(&program) else { return };
    run.expect_dispatches(&MANY);
    let timed: u64 = run.commands().map(|row| row.timed).sum();
    // A real GPU's markers are so cheap that the allowance at the start can pay for them all.
    let most = if Driver::chosen() == Driver::Machine { 9000 } else { 4500 };
    assert!((1..=most).contains(&timed), "{:#}", run.rows.json);
}

#[test]
fn secondaries() {
    in_every_way(scenario("secondaries"), |run| {
        run.expect_dispatches(&[
            ("primary", 2 * RUNS),
            ("static", RUNS),
            ("one-time", RUNS),
            ("repeated", 3 * RUNS),
            ("resubmitted", RUNS),
        ]);
        run.expect_by(
            "label",
            "dispatch",
            &[("", 4 * RUNS), ("first", 3 * RUNS), ("second", RUNS)],
        );
    });
}

#[test]
fn inheritance_that_the_driver_ignores_is_not_read() {
    // The validation layer follows the pointer, and crashes.
    dispatches_only(scenario("ignored-inheritance").without_validation(), &[("step", RUNS)]);
}

#[test]
fn submit2_and_synchronization2() {
    dispatches_only(scenario("submit2"), &[("producer", 3 * RUNS), ("consumer", RUNS)]);
}

#[test]
fn device_group_and_timeline_values_in_the_chain() {
    dispatches_only(scenario("submit-chain"), &[("chained", 2 * RUNS)]);
}

#[test]
fn a_wait_that_is_signalled_after_submit_returns() {
    in_every_way(scenario("late-signal"), |run| {
        run.expect_dispatches(&[("held", 2), ("behind", 2)]);
        assert_eq!(run.rows.json["in_flight"].as_array().map_or(0, Vec::len), 0);
    });
}
