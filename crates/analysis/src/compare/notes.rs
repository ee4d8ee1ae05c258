//! What a reader must know before trusting a verdict.

use std::collections::BTreeSet;

use super::basis::have_frames;
use super::{Basis, Both, Comparison, Side, SideSummary, Verdict};
use crate::Health;

const NAMES: Both<&str> = ["base", "new"];
/// Clocks that differ by this part of the threshold are worth telling.
const NOTABLE_CLOCKS: f64 = 1.0 / 3.0;

pub fn summary(side: &Side) -> SideSummary {
    let is_throttled = |run: &&super::Run| run.health.iter().any(Health::is_throttled);
    let throttled = side.runs.iter().zip(1..).filter(|(run, _)| is_throttled(run));
    SideSummary {
        command: side.command.clone(),
        runs: side.runs.len(),
        devices: side.devices.iter().cloned().collect(),
        health: side.runs.iter().flat_map(|run| run.health.clone()).reduce(Health::merged),
        throttled_runs: throttled.map(|(_, number)| number).collect(),
    }
}

pub fn notes(comparison: &Comparison, sides: Both<&Side>) -> Vec<String> {
    let summaries = comparison.sides.both();
    let has_some_frames = sides.iter().flat_map(|side| &side.runs).any(|run| run.frames > 0);
    let is_unexplained =
        comparison.verdict == Verdict::Regression && comparison.regressions.is_empty();
    let fixed = [
        (
            is_unexplained,
            "no one row explains it: the growth is spread over many, or is in barriers, gaps or \
             lost overlap",
        ),
        (
            summaries.iter().all(|side| side.runs == 1),
            "one run a side shows no noise, so only a change of more than twice can be told; give \
             each side five runs or more",
        ),
        (
            comparison.per == Basis::Execution,
            "times are for the base's numbers of executions on both sides, as suits a program that \
             runs for a fixed time; --per run or --frame-marker makes launches count too",
        ),
        (
            has_some_frames && !have_frames(sides),
            "only some runs have frames, so frames are not used",
        ),
        (
            sides[0].is_from_reports,
            "reports hold warm-up, no sizes, and the median in place of p10; `gputime baseline` \
             keeps runs in a form that compares better",
        ),
    ];
    let mut notes = Vec::from_iter(summaries.iter().zip(NAMES).filter_map(throttling));
    notes.extend(clocks(comparison));
    notes.extend(drivers(sides));
    notes.extend(fixed.into_iter().filter(|(holds, _)| *holds).map(|(_, text)| text.into()));
    let losses = BTreeSet::from_iter(sides.iter().flat_map(|side| &side.losses));
    notes.extend(losses.into_iter().map(|cause| format!("some runs lack {cause}")));
    notes
}

fn throttling((side, name): (&&SideSummary, &str)) -> Option<String> {
    let reasons = side.health.as_ref().filter(|health| health.is_throttled())?.reasons();
    let runs = match side.throttled_runs.len() {
        all if all == side.runs => "every run".into(),
        1 => format!("run {}", side.throttled_runs[0]),
        _ => {
            let numbers = Vec::from_iter(side.throttled_runs.iter().map(usize::to_string));
            format!("runs {}", numbers.join(", "))
        }
    };
    Some(format!("the GPU was throttled ({reasons}) in {runs} of the {name} side"))
}

fn clocks(comparison: &Comparison) -> Option<String> {
    let [base, new] = comparison.sides.both().map(|side| side.health.as_ref()?.clock_mhz);
    let (base, new) = (base?.mean, new?.mean);
    (100.0 * (new / base - 1.0).abs() > NOTABLE_CLOCKS * comparison.threshold_pct).then(|| {
        format!(
            "the GPU's mean clock was {base:.0} MHz on the base side and {new:.0} MHz on the new"
        )
    })
}

fn drivers(sides: Both<&Side>) -> Option<String> {
    let [base, new] = sides.map(|side| {
        let drivers = BTreeSet::from_iter(side.devices.iter().map(|device| device.driver.as_str()));
        Vec::from_iter(drivers).join(" and ")
    });
    (base != new).then(|| format!("the drivers differ: {base} on the base side, {new} on the new"))
}
