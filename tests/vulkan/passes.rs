//! Draws are placed in their passes, and markers only where a pass allows them.

use super::*;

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
