//! Kinds of context, sharing, and threads.

use super::*;

fn scenario(name: &str) -> Scenario {
    Scenario::new(include_str!("c/contexts.c"), name)
}

/// The draws of each queue, the least first.
fn draws_by_queue(run: &Run) -> Vec<u64> {
    let counts = run.counts("queue", Some("draw"));
    let is_context = |name: &String| {
        name.strip_prefix("context ").is_some_and(|number| number.parse::<u32>().is_ok())
    };
    assert!(counts.keys().all(is_context), "{counts:?}");
    let mut counts: Vec<_> = counts.into_values().collect();
    counts.sort();
    counts
}

#[test]
fn each_profile_is_recorded() {
    scenario("profiles").using_es().check(|run| {
        run.expect_draws("name", &[("core", 10), ("compatibility", 11), ("es2", 13), ("es3", 14)]);
        assert_eq!(draws_by_queue(run), [10, 11, 13, 14]);
        run.expect_times();
    });
}

#[test]
fn a_true_es_2_context_is_timed() {
    // Mesa would give its newest version.
    let capped = scenario("es2").with(|program| program.env("MESA_GLES_VERSION_OVERRIDE", "2.0"));
    capped.on(&[Stack::Llvmpipe]).draws_are("name", &[("plain", 10)]);
}

#[test]
fn an_es_1_context_is_only_counted() {
    scenario("es1").on(&[Stack::usual()]).check(|run| {
        run.expect_draws("name", &[("fixed function", 10)]);
        run.expect_no_times();
    });
}

#[test]
fn a_context_without_timer_queries_is_only_counted() {
    let hidden = "-GL_ARB_timer_query -GL_EXT_timer_query -GL_EXT_disjoint_timer_query";
    for name in ["core_3_2", "es2"] {
        let scenario = scenario(name).on(&[Stack::Llvmpipe]).in_ways(&[Way::Command]);
        scenario.with(|program| program.env("MESA_EXTENSION_OVERRIDE", hidden)).check(|run| {
            run.expect_draws("name", &[("plain", 10)]);
            run.expect_no_times();
        });
    }
}

#[test]
fn threads_have_shared_and_unshared_contexts() {
    scenario("threads").on(Stack::ALL).check(|run| {
        run.expect_draws("name", &[("shared", 1 + 20 + 40), ("own 1", 30), ("own 3", 50)]);
        assert_eq!(draws_by_queue(run), [1, 20, 30, 40, 50]);
        run.expect_times();
    });
}

#[test]
fn shared_programs_outlive_the_context_that_made_them() {
    scenario("outliving_the_maker").on(&[Stack::usual()]).in_ways(&[Way::Command]).check(|run| {
        let nameless = run.rows.rows.iter().find(|row| row.name.starts_with("vs+fs "));
        run.expect_draws("name", &[("named", 2), (nameless.map_or("", |row| &row.name), 4)]);
        run.expect_times();
    });
}

#[test]
fn a_context_moves_between_threads() {
    scenario("moving").on(&[Stack::usual()]).check(|run| {
        run.expect_draws("name,label", &[("plain|moved", 40)]);
        assert_eq!(draws_by_queue(run), [40]);
        run.expect_times();
    });
}
