//! A program that did not ask for profiling cannot tell that it is on. Each of these prints the
//! driver's answers, so most of the check is the comparison with the bare run.

use super::platform::Platform;
use super::run::{Case, RESULT};

fn scenario(name: &str) -> Case {
    Case::scenario(include_str!("c/disguise.c"), name)
}

#[test]
fn queues_keep_their_properties() {
    scenario("properties").counts_are(&[("fold", 10), RESULT]);
}

#[test]
fn a_queue_made_by_the_extension_is_timed_and_keeps_its_properties() {
    // The old PoCL lacks the extension, and no set-up can add it.
    let case = scenario("queue_from_extension").with(|program| program.may_lack_feature());
    case.on(Platform::first()).counts_are(&[("fold", 1), RESULT]);
}

#[test]
fn events_have_times_only_if_the_program_asked_for_them() {
    scenario("times").counts_are(&[("fold", 2), RESULT]);
}

#[test]
fn events_keep_their_reference_counts() {
    scenario("reference_counts").counts_are(&[("fold", 1), RESULT]);
}

#[test]
fn failed_calls_keep_their_errors_and_are_not_counted() {
    scenario("errors").counts_are(&[("fold", 2), RESULT]);
}
