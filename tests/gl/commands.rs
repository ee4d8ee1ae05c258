//! Every function that is a command is counted once, under its kind and name.

use super::*;

fn scenario(name: &str) -> Scenario {
    Scenario::new(include_str!("c/commands.c"), name)
}

fn counted_and_timed(scenario: Scenario) {
    scenario.check(|run| {
        run.expect_as_printed("kind,name,label");
        run.expect_times();
    });
}

#[test]
fn draws() {
    counted_and_timed(scenario("draws").on(Stack::ALL).in_ways(Way::all(Stack::Llvmpipe)));
}

#[test]
fn draws_into_and_from_transform_feedback() {
    counted_and_timed(scenario("feedback"));
}

#[test]
fn draws_of_the_compatibility_profile() {
    scenario("legacy").check(|run| {
        run.expect_as_printed("kind,name,label");
        // A busy machine can hold the program up inside `glBegin`.
        run.expect_times_or_notices(0);
    });
}

#[test]
fn mesh_draws() {
    counted_and_timed(scenario("meshes").on(&[Stack::Recent, Stack::Machine]));
}

#[test]
fn dispatches() {
    counted_and_timed(scenario("dispatches"));
}

#[test]
fn clears() {
    counted_and_timed(scenario("clears"));
}

#[test]
fn copies_and_mipmaps() {
    counted_and_timed(scenario("copies"));
}

#[test]
fn a_million_tiny_draws() {
    scenario("million").in_ways(&[Way::Sample, Way::ImmediateSample]).check(|run| {
        run.expect_as_printed("kind,name,label");
        run.expect_times();
        assert!(run.rows.row("plain").timed < 100_000, "{:#}", run.rows.json);
    });
}
