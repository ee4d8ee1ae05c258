//! Draws are placed in their passes, and markers only where a pass allows them.

use gputime_tests::TestLayer;

use super::*;

const SPLIT_PASSES: u64 = 2000;

#[test]
fn subpasses_and_an_empty_pass() {
    in_every_way(scenario("subpasses"), |run| {
        run.expect_on_canvas(&["first", "middle", "last"].map(|name| (name, 2 * RUNS)), &[]);
        run.expect_by("pass", "draw", &[("three subpasses", 6 * RUNS)]);
        run.expect_pass("three subpasses", 2 * RUNS);
        let empty = run.rows.row("empty");
        assert_eq!((&*empty.kind, empty.count), ("pass", RUNS));
    });
}

#[test]
fn secondaries_in_passes() {
    in_every_way(scenario("secondaries-in-passes"), |run| {
        let draws = [
            ("pass static", RUNS),
            ("pass repeated", 2 * RUNS),
            ("pass fresh", RUNS),
            ("dynamic static", RUNS),
            ("dynamic repeated", 2 * RUNS),
            ("dynamic fresh", RUNS),
        ];
        run.expect_on_canvas(&draws, &[]);
        assert_eq!(draws_in_each_pass(run), [4 * RUNS; 2]);
        run.expect_pass("with secondaries", RUNS);
    });
}

#[test]
fn a_secondary_reused_with_two_framebuffers() {
    in_every_way(scenario("two-framebuffers"), |run| {
        run.expect_on_canvas(&[("either", 1000)], &[]);
        run.expect_by("pass", "draw", &[("even", 500), ("odd", 500)]);
    });
}

#[test]
fn a_suspended_pass_is_one_pass() {
    in_every_way(scenario("suspended"), |run| {
        let draws = [("opening", RUNS), ("middle", RUNS), ("closing", RUNS), ("within", 2 * RUNS)];
        run.expect_on_canvas(&draws, &[("dispatch", "around", 2 * RUNS)]);
        assert_eq!(draws_in_each_pass(run), [2 * RUNS, 3 * RUNS]);
        for pass in run.counts_by("pass", "draw").keys() {
            run.expect_pass(pass, RUNS);
        }
    });
}

fn expect_split_passes(run: &Run) {
    run.expect_on_canvas(&[("opening", SPLIT_PASSES), ("closing", SPLIT_PASSES)], &[]);
    assert_eq!(draws_in_each_pass(run), [2 * SPLIT_PASSES]);
    for pass in run.counts_by("pass", "draw").keys() {
        run.expect_pass(pass, SPLIT_PASSES);
    }
}

fn expect_split_pass_timed(run: &Run) {
    let by_pass = run.report_by("pass");
    let pass = &by_pass.row_with("passes", SPLIT_PASSES).json;
    assert!(pass["pass_ns"].is_number(), "{pass:#}");
}

#[test]
fn a_pass_split_over_one_time_buffers_is_counted_and_timed() {
    in_every_way(scenario("suspended-often"), expect_split_passes);
}

#[test]
fn a_small_budget_marks_few_split_passes() {
    let Some(driver) = TestLayer::below(&[]) else { return };
    let program = scenario("suspended-often").record_option("--budget", "0.2").with(&driver);
    let Some(run) = Run::of(&program) else { return };
    expect_split_passes(&run);
    expect_split_pass_timed(&run);
    let timestamps = driver.count("timestamp");
    // The allowance at the start can pay for many more of a real GPU's markers.
    let few = timestamps < SPLIT_PASSES / 2 || Driver::chosen() == Driver::Machine;
    assert!(few, "{timestamps} timestamps");
}

#[test]
fn a_split_pass_is_timed_once_on_the_least_budget() {
    let program = scenario("suspended-often").record_option("--budget", "0.01");
    let Some(run) = Run::of(&program) else { return };
    expect_split_pass_timed(&run);
}

#[test]
fn multiview() {
    in_every_way(scenario("multiview"), |run| {
        let names = ["pass", "dynamic", "pass secondary", "dynamic secondary"];
        run.expect_on_canvas(&names.map(|name| (name, 2 * RUNS)), &[]);
        assert_eq!(draws_in_each_pass(run), [2 * RUNS, 2 * RUNS, 4 * RUNS]);
        run.expect_pass("three views", 2 * RUNS);
    });
}

/// Smallest first. No draw may lie outside a pass.
fn draws_in_each_pass(run: &Run) -> Vec<u64> {
    let by_pass = run.counts_by("pass", "draw");
    assert!(!by_pass.contains_key(""), "{by_pass:?}");
    let mut counts: Vec<_> = by_pass.into_values().collect();
    counts.sort();
    counts
}
