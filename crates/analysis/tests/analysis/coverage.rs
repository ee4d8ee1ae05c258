//! Seeded simulations of how often an interval holds the true total.

use fastrand::Rng;
use gputime_analysis::estimate::{Draw, Estimate, Observation, Stratum, Total};

const COMMANDS: usize = 50_000;
const PER_SUBMISSION: usize = 20;
/// Each set of durations is sampled many times, as making one costs more than sampling it.
const RUNS: usize = 10;
const TRIALS_PER_RUN: usize = 100;

fn normal(random: &mut Rng) -> f64 {
    (-2.0 * (1.0 - random.f64()).ln()).sqrt() * (std::f64::consts::TAU * random.f64()).cos()
}

/// 10 µs, with a spread of 10%.
fn steady(random: &mut Rng) -> f64 {
    10_000.0 * (1.0 + 0.1 * normal(random))
}

/// What multiplies the steady duration of each command.
type Shape = fn(usize, &mut Rng) -> f64;

const SHAPES: [(&str, Shape); 7] = [
    ("steady", |_, _| 1.0),
    ("periodic", |index, _| [1.0, 1.0, 2.0, 1.0, 8.0, 1.0, 1.0, 3.0][index % 8]),
    ("lognormal, sigma 1", |_, random| normal(random).exp()),
    ("1 in 100 ten times longer", |_, random| if random.usize(..100) == 0 { 10.0 } else { 1.0 }),
    ("cold first launch", |index, _| if index == 0 { 5000.0 } else { 1.0 }),
    ("doubling mid-run", |index, _| if index < COMMANDS / 2 { 1.0 } else { 2.0 }),
    ("whole submissions vary", |index, _| {
        (0.5 * normal(&mut Rng::with_seed((index / PER_SUBMISSION) as u64))).exp()
    }),
];

#[derive(Clone, Copy, Debug)]
enum Sampler {
    Even,
    /// The rate falls tenfold in mid-run.
    FallingRate,
    /// Whole submissions are drawn, and feed two strata.
    SharedDraws,
}

/// The first command is certain, as a new site's is. About `draws` random draws follow.
fn estimate(durations: &[f64], sampler: Sampler, draws: usize, random: &mut Rng) -> Estimate {
    let shared = matches!(sampler, Sampler::SharedDraws);
    let (unit, sites) = if shared { (PER_SUBMISSION, 2) } else { (1, 1) };
    let mut strata = vec![Stratum::default(); sites];
    strata.iter_mut().for_each(|stratum| stratum.add_count((COMMANDS / sites) as u64));
    let mut time = |drawn: usize, probability: f64| {
        let draw = if shared { Draw { id: drawn as u64, probability } } else { Draw::INDEPENDENT };
        for index in drawn * unit..(drawn + 1) * unit {
            let duration_ns = durations[index];
            let sample = Observation { duration_ns, probability, uncertainty_ns: 0.0, run: None };
            strata[index % sites].observe(sample, draw);
        }
    };
    time(0, 1.0);
    let units = COMMANDS / unit;
    let rates = match sampler {
        Sampler::FallingRate => [20.0 / 11.0, 2.0 / 11.0],
        _ => [1.0, 1.0],
    };
    for (half, rate) in [1..units / 2, units / 2..units].into_iter().zip(rates) {
        let probability = rate * draws as f64 / units as f64;
        let mut gap = || ((1.0 - random.f64()).ln() / (1.0 - probability).ln()) as usize;
        let mut next = half.start + gap();
        while next < half.end {
            time(next, probability);
            next += 1 + gap();
        }
    }
    let mut total = Total::default();
    strata.iter().for_each(|stratum| total.merge(&stratum.total(None)));
    total.estimate().unwrap()
}

#[derive(Default)]
struct Outcome {
    coverage: f64,
    /// Means over the trials, as parts of the true total.
    longer_side: f64,
    bias: f64,
}

fn simulate(shape: Shape, sampler: Sampler, draws: usize) -> Outcome {
    let mut random = Rng::with_seed(7);
    let mut outcome = Outcome::default();
    let trials = (RUNS * TRIALS_PER_RUN) as f64;
    for _ in 0..RUNS {
        let duration = |index| steady(&mut random) * shape(index, &mut random);
        let durations: Vec<_> = (0..COMMANDS).map(duration).collect();
        let truth: f64 = durations.iter().sum();
        for _ in 0..TRIALS_PER_RUN {
            let Estimate { total_ns, low_ns, high_ns, .. } =
                estimate(&durations, sampler, draws, &mut random);
            outcome.coverage += f64::from((low_ns..=high_ns).contains(&truth)) / trials;
            outcome.longer_side += (high_ns - total_ns).max(total_ns - low_ns) / truth / trials;
            outcome.bias += (total_ns / truth - 1.0) / trials;
        }
    }
    outcome
}

fn check_coverage(sampler: Sampler) {
    let mut table = format!("\n{sampler:?}: coverage (longer side) at 30, 100 and 1,000 draws\n");
    let mut failed = false;
    for (name, shape) in SHAPES {
        let outcomes = [30, 100, 1000].map(|draws| simulate(shape, sampler, draws));
        table += &format!("| {name}");
        for Outcome { coverage, longer_side, .. } in &outcomes {
            table += &format!(" | {:.1}% ({:.1}%)", coverage * 100.0, longer_side * 100.0);
        }
        table += " |\n";
        failed |= outcomes[1..].iter().any(|outcome| outcome.coverage < 0.9);
        failed |= outcomes[2].bias.abs() > 0.01;
    }
    println!("{table}");
    assert!(!failed, "an interval covers under 90%, or a total is biased");
}

#[test]
fn intervals_cover_at_an_even_rate() {
    check_coverage(Sampler::Even);
}

#[test]
fn intervals_cover_when_the_rate_falls() {
    check_coverage(Sampler::FallingRate);
}

#[test]
fn intervals_cover_when_draws_are_shared() {
    check_coverage(Sampler::SharedDraws);
}

#[test]
fn a_steady_row_is_known_to_three_percent_from_a_thousand_samples() {
    assert!(simulate(|_, _| 1.0, Sampler::Even, 1000).longer_side < 0.03);
}
