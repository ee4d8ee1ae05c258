//! Labels, frames and passes.

use super::*;

fn scenario(name: &str) -> Scenario {
    Scenario::new(include_str!("c/structure.c"), name).on(&[Stack::usual()])
}

fn expect_six_frames(run: &Run) {
    run.expect_draws("frame", &[("0", 1), ("1", 2), ("2", 3), ("3", 4), ("4", 5), ("5", 6)]);
    assert_eq!(run.rows.frames, Some(6));
    run.expect_times();
}

#[test]
fn debug_groups_are_label_paths() {
    let paths = [("", 13), ("scene", 6), ("scene/sky", 3), ("first", 8)];
    scenario("groups").draws_are("label", &paths);
}

#[test]
fn group_markers_are_label_paths() {
    scenario("markers").draws_are("label", &[("outer", 2), ("outer/inner", 3), ("", 1)]);
}

#[test]
fn swaps_end_frames() {
    scenario("swaps").in_ways(Way::all(Stack::usual())).check(expect_six_frames);
}

#[test]
fn a_group_can_end_frames() {
    let marked = scenario("steps").with(|program| program.record_option("--frame-marker", "step"));
    marked.check(expect_six_frames);
}

#[test]
fn only_the_frames_asked_for_are_recorded() {
    scenario("swaps")
        .with(|program| program.record_option("--start", "2").record_option("--count", "3"))
        .draws_are("frame", &[("2", 3), ("3", 4), ("4", 5)]);
}

#[test]
fn framebuffers_are_passes() {
    scenario("passes").check(|run| run.expect_as_printed("kind,pass"));
}

#[test]
fn any_mix_is_counted_exactly() {
    for (seed, budget, ways) in [
        ("1", "2", &[Way::Sample, Way::Command, Way::ImmediateCommand][..]),
        // At the least budget nearly every command takes the path that only counts.
        ("2", "0.01", &[Way::Sample, Way::ImmediateSample, Way::Deferred]),
    ] {
        let mix = Scenario::new(include_str!("c/mix.c"), seed).on(&[Stack::usual()]).in_ways(ways);
        mix.with(|program| program.record_option("--budget", budget)).check(|run| {
            run.expect_as_printed("name,label,pass,frame");
            run.expect_times();
        });
    }
}
