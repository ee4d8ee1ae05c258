//! `record --counters`.

use serde_json::json;

use super::{Scenario, Way};

#[test]
fn invocations_are_exact_and_the_programs_query_is_undisturbed() {
    let scenario = Scenario::new(include_str!("c/counters.c"), "")
        .in_ways(&[Way::Sample, Way::ImmediateSample])
        .with(|program| program.record_option("--counters", "input_vertices,compute_invocations"));
    scenario.check(|run| {
        run.expect_draws("name", &[("cover", 200), ("queried", 20)]);
        let row = |name| &run.rows.row(name).json;
        assert_eq!(
            row("cover")["counters"],
            json!({"input_vertices": 3.0, "compute_invocations": 0.0})
        );
        assert_eq!(row("kernel")["counters"]["compute_invocations"], 40.0);
        assert!(row("queried")["counters_incomplete"] == true && run.noticed("no_counters") == 1);
    });
}

#[test]
fn work_that_alternates_or_changes_late_is_marked_and_has_a_fair_mean() {
    let scenario = Scenario::new(include_str!("c/changes.c"), "")
        .in_ways(&[Way::Sample])
        .with(|program| program.record_option("--counters", "compute_invocations"));
    scenario.check(|run| {
        for (name, mean, varies) in
            [("alternates", 5.5, true), ("grows", 14.6, true), ("stays", 4.0, false)]
        {
            let row = &run.rows.row(name).json;
            let error = row["counters"]["compute_invocations"].as_f64().unwrap() / mean - 1.0;
            assert!(error.abs() < if varies { 0.4 } else { 1e-9 }, "{row:#}");
            assert_eq!(row["counters_vary"] == true, varies, "{row:#}");
        }
    });
}
