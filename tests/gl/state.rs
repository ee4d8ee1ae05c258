//! The program finds its errors, bindings and queries as in a bare run.

use super::*;

fn state(name: &str) -> Scenario {
    Scenario::new(include_str!("c/state.c"), name)
}

fn queries(name: &str) -> Scenario {
    Scenario::new(include_str!("c/queries.c"), name)
}

#[test]
fn errors_stay_and_failed_draws_are_counted() {
    state("errors").using_es().draws_are("name", &[("plain", 3 * 204)]);
}

#[test]
fn the_debug_callback_hears_nothing_new() {
    state("messages").using_es().check(|run| {
        assert!(run.profile.output.stdout.contains("message "), "{}", run.profile.output);
        run.expect_draws("name,label", &[("plain|work", 3 * 60), ("plain|", 3)]);
        run.expect_times();
    });
}

#[test]
fn bindings_stay() {
    state("bindings").on(&[Stack::usual()]).draws_are("name", &[("plain", 120)]);
}

#[test]
fn a_bound_query_buffer_is_not_written() {
    state("query_buffer").on(&[Stack::usual()]).draws_are("name", &[("plain", 122)]);
}

#[test]
fn queries_can_be_open_round_draws() {
    queries("open_round_draws").on(Stack::ALL).check(|run| {
        run.expect_draws("name", &[("plain", 55)]);
        // On llvmpipe, the flush that a sample needs would change the program's times.
        let device = run.rows.json["devices"][0]["name"].as_str().unwrap();
        if device.contains("llvmpipe") {
            run.expect_times_or_notices(0)
        } else {
            run.expect_times()
        }
    });
}

#[test]
fn conditional_rendering_is_counted_either_way() {
    queries("conditional").on(Stack::ALL).draws_are("name", &[("tested", 3), ("depending", 30)]);
}

/// A sample may be lost with the query that the program takes.
fn takes_names(name: &str, draws: u64) {
    queries(name).on(&[Stack::usual()]).check(|run| {
        run.expect_draws("name", &[("plain", draws)]);
        run.expect_times_or_notices(0);
    });
}

#[test]
fn query_names_that_were_never_generated_are_free() {
    takes_names("never_generated", 130);
}

#[test]
fn a_query_name_can_be_taken_with_no_warning() {
    takes_names("taken_at_once", 120);
}
