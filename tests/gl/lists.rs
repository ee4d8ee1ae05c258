//! Display lists: only what is executed is counted, and no marker gets into one.

use super::*;

fn scenario(name: &str) -> Scenario {
    Scenario::new(include_str!("c/lists.c"), name)
}

#[test]
fn what_is_only_compiled_is_not_counted() {
    scenario("compiled").check(|run| {
        let draws = [("compile and execute", 4), ("call", 15), ("after a failed start", 2)];
        run.expect_draws("label", &draws);
        assert_eq!(run.rows.count("clear"), 1);
        let called = run.rows.row_with("label", "call");
        assert!(!run.times_everything() || called.timed == 15, "{:#}", run.rows.json);
    });
}

#[test]
fn a_list_can_begin_or_end_a_primitive() {
    scenario("unbalanced").check(|run| {
        let parts = ["inside", "begun by a list", "ended by a list", "all by lists"];
        let draws = [&parts.map(|label| (label, 3))[..], &[("before", 2), ("after", 6)]].concat();
        run.expect_draws("label", &draws);
        let after = run.rows.row_with("label", "after");
        assert!(!run.times_everything() || after.timed == 6, "{:#}", run.rows.json);
    });
}

#[test]
fn a_list_can_change_the_program() {
    scenario("changing_program").on(&[Stack::usual()]).check(|run| {
        let names = ["compiled", "called", "executed", "nested"].map(|label| run.name_in(label));
        assert_eq!(names, ["first", "second", "third", "second"]);
        assert_eq!(run.rows.count("draw"), 12);
    });
}
