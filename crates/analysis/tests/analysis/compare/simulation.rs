//! Holds the error rates that docs/compare.md states. `GPUTIME_TEST_TRIALS` asks for more trials.

use gputime_analysis::compare::{Comparison, Verdict};

use super::world::{QUIET, Trial, World};

const FALSE_ALARMS: f64 = 0.01;
/// Any row is called slower or faster.
const FINDINGS: f64 = 0.02;
const MISSES: f64 = 0.05;

const DRIFT: World = World { drift: 0.01, ..QUIET };
const JUMPS: World = World { jumps: 0.05, ..QUIET };
const OUTLIERS: World = World { outliers: 0.05, ..QUIET };
const NOISY: World = World { noise: 0.04, ..QUIET };

type Design = fn(Trial) -> Comparison;
const BY_TURNS: Design = |trial| trial.by_turns(20);
const TEN_EACH: Design = |trial| trial.apart([10, 10]);

fn trials(usual: u64) -> u64 {
    std::env::var("GPUTIME_TEST_TRIALS").map_or(usual, |text| text.parse().unwrap())
}

/// What a true `rate` stays under in 99 of 100 such simulations.
fn allowing_for_chance(rate: f64, trials: u64) -> f64 {
    rate + 2.33 * (rate * (1.0 - rate) / trials as f64).sqrt()
}

/// Runs the program as it is, and with its largest row slower by 1.5%, 3% and 20%.
fn simulate(name: &str, world: World, design: Design, usual_trials: u64, least_caught: f64) {
    let trials = trials(usual_trials);
    let rates = |slowdown: f64| {
        let mut counts = [0; 5];
        for seed in 0..trials {
            let result = design(Trial::new(world, slowdown, seed));
            let row = result.rows.iter().find(|row| row.name == "kernel 1").unwrap();
            let found = [
                result.rows.iter().any(|row| !row.causes.is_empty()),
                result.verdict == Verdict::Regression,
                result.verdict == Verdict::Pass,
                row.verdict == Verdict::Regression,
                row.each.is_none_or(|it| {
                    (it.change_pct_low..=it.change_pct_high).contains(&(100.0 * slowdown))
                }),
            ];
            counts.iter_mut().zip(found).for_each(|(count, found)| *count += u32::from(found));
        }
        counts.map(|count| f64::from(count) / trials as f64)
    };
    let [findings, false_alarms, passes, _, covered] = rates(0.0);
    let (half, misses, caught) = (rates(0.015)[1], rates(0.03)[2], rates(0.2)[3]);
    let shown = [false_alarms, findings, passes, covered, half, misses, caught];
    println!("| {name} | {} |", shown.map(|rate| format!("{:.1}%", 100.0 * rate)).join(" | "));
    assert!(false_alarms.max(half) <= allowing_for_chance(FALSE_ALARMS, trials), "{name}");
    assert!(misses <= allowing_for_chance(MISSES, trials), "{name}");
    assert!(findings <= allowing_for_chance(FINDINGS, trials), "{name}");
    // Only runs that take turns keep drift out of the intervals.
    let has_drift_in_it = world.drift > 0.0 && name.starts_with("10 and 10");
    assert!(has_drift_in_it || 1.0 - covered <= allowing_for_chance(0.1, trials), "{name}");
    assert!(caught >= least_caught, "{name}");
}

#[test]
fn error_rates_hold_by_turns() {
    simulate("by turns, quiet", QUIET, BY_TURNS, 40, 0.99);
    simulate("by turns, noisy", NOISY, BY_TURNS, 40, 0.95);
}

#[test]
fn error_rates_hold_under_drift() {
    simulate("by turns, drift", DRIFT, BY_TURNS, 40, 0.99);
    simulate("by turns, jumps", JUMPS, BY_TURNS, 40, 0.95);
    simulate("10 and 10, drift", DRIFT, TEN_EACH, 40, 0.0);
    simulate("10 and 10, slow drift", World { drift: 0.003, ..QUIET }, TEN_EACH, 40, 0.8);
}

#[test]
fn error_rates_hold_with_outliers() {
    simulate("by turns, outliers", OUTLIERS, BY_TURNS, 40, 0.85);
    simulate("by turns, 30% of runs slow", World { shared: 0.3, ..QUIET }, BY_TURNS, 40, 0.9);
    simulate("by turns, 70% of runs slow", World { shared: 0.7, ..QUIET }, BY_TURNS, 40, 0.9);
    simulate("10 and 10, outliers", OUTLIERS, TEN_EACH, 40, 0.6);
}

#[test]
fn error_rates_hold_on_a_swamped_machine() {
    simulate("by turns, swamped", World { noise: 1.0, untimed: 0.4, ..QUIET }, BY_TURNS, 40, 0.0);
}

#[test]
fn error_rates_hold_over_1000_rows() {
    simulate("by turns, 1,000 rows", World { rows: 1000, ..QUIET }, BY_TURNS, 2, 0.99);
    simulate(
        "5 and 5, noisy, 1,000 rows",
        World { rows: 1000, ..NOISY },
        |it| it.apart([5, 5]),
        4,
        0.0,
    );
}

#[test]
fn error_rates_hold_with_few_runs() {
    simulate("10 and 10, quiet", QUIET, TEN_EACH, 40, 0.99);
    simulate("3 and 3, quiet", QUIET, |trial| trial.apart([3, 3]), 40, 0.5);
    simulate("10 and 1, quiet", QUIET, |trial| trial.apart([10, 1]), 40, 0.95);
    let uneven = World { new_noise: 4.0, ..QUIET };
    simulate("10 and 5, the 5 four times as noisy", uneven, |trial| trial.apart([10, 5]), 40, 0.0);
}
