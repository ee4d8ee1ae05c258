//! The real sampler and the real estimator, on simulated programs whose true totals are known.

use std::f64::consts::TAU;

use gputime_analysis::estimate::{self, Estimate, Observation, Stratum};
use gputime_probe::sampler::{Dice, Planner, Purpose, Rate, Sampler};
use gputime_trace::{Mode, Nanos};

const POLL_NS: f64 = 20e6;
const SECOND_NS: f64 = 1e9;

/// A command's duration, from its number, the part of the run gone by, and a random source.
type Shape = fn(u64, f64, &mut fastrand::Rng) -> f64;

fn normal(rng: &mut fastrand::Rng) -> f64 {
    (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (TAU * rng.f64()).cos()
}

fn steady(_: u64, _: f64, rng: &mut fastrand::Rng) -> f64 {
    0.9 + 0.2 * rng.f64()
}

const SHAPES: [(&str, Shape); 5] = [
    ("periodic", |index, _, _| [0.3, 0.5, 0.7, 2.5][index as usize % 4]),
    ("lognormal", |_, _, rng| (normal(rng) - 0.5).exp()),
    ("1 in 100 tenfold", |_, _, rng| if rng.u8(..100) == 0 { 10.0 } else { 1.0 }),
    ("cold first launch", |index, _, rng| if index == 0 { 500.0 } else { steady(0, 0.0, rng) }),
    ("doubling", |_, gone, rng| steady(0, 0.0, rng) * if gone < 0.5 { 0.7 } else { 1.4 }),
];

struct Site {
    rate: &'static Rate,
    scale_ns: f64,
    stratum: Stratum,
    true_ns: f64,
    random_samples: u64,
    /// What the collector has yet to hear of.
    arrivals: u64,
    unread_ns: Vec<f64>,
}

impl Site {
    fn estimate(&self) -> Estimate {
        self.stratum.total(None).estimate().unwrap()
    }

    fn is_covered(&self) -> bool {
        let Estimate { low_ns, high_ns, .. } = self.estimate();
        (low_ns * (1.0 - 1e-9)..=high_ns * (1.0 + 1e-9)).contains(&self.true_ns)
    }
}

struct Program {
    sampler: Sampler,
    planner: Planner,
    sites: Vec<Site>,
    dice: Dice,
    rng: fastrand::Rng,
    sample_cost_ns: f64,
    now_ns: f64,
    last_poll_ns: f64,
    spent_ns: f64,
}

impl Program {
    fn new(seed: u64, scales_ns: &[f64], sample_cost_ns: f64) -> Self {
        let mut rng = fastrand::Rng::with_seed(seed);
        let site = |&scale_ns| Site {
            rate: Box::leak(Box::new(Rate::new(Purpose::Command))),
            scale_ns,
            stratum: Stratum::default(),
            true_ns: 0.0,
            random_samples: 0,
            arrivals: 0,
            unread_ns: Vec::new(),
        };
        Self {
            sampler: Sampler::new(Mode::Sample, 2.0),
            planner: Planner::default(),
            sites: scales_ns.iter().map(site).collect(),
            dice: Dice::new(rng.u64(..), 1.0),
            rng,
            sample_cost_ns,
            now_ns: 0.0,
            last_poll_ns: 0.0,
            spent_ns: 0.0,
        }
    }

    /// Runs each site in turn.
    fn run(&mut self, seconds: f64, shape: Shape) {
        let (start_ns, length_ns) = (self.now_ns, seconds * SECOND_NS);
        while self.now_ns < start_ns + length_ns {
            for index in 0..self.sites.len() {
                self.execute(index, (self.now_ns - start_ns) / length_ns, shape);
            }
        }
    }

    fn execute(&mut self, index: usize, gone: f64, shape: Shape) {
        let site = &mut self.sites[index];
        let duration_ns = site.scale_ns * shape(site.stratum.count(), gone, &mut self.rng);
        site.stratum.add_count(1);
        site.true_ns += duration_ns;
        site.arrivals += 1;
        if let Some(draw) = self.dice.roll(site.rate) {
            self.sampler.took(site.rate);
            let probability = f64::from(draw.probability);
            let sample = Observation { duration_ns, probability, uncertainty_ns: 0.0, run: None };
            site.stratum.observe(sample, estimate::Draw::INDEPENDENT);
            site.random_samples += u64::from(probability < 1.0);
            site.unread_ns.push(duration_ns);
            self.spent_ns += self.sample_cost_ns;
        }
        self.pass(duration_ns);
    }

    fn pass(&mut self, ns: f64) {
        self.now_ns += ns;
        if self.now_ns - self.last_poll_ns < POLL_NS {
            return;
        }
        let busy = self.sites.iter().any(|site| site.arrivals > 0);
        for site in self.sites.iter_mut().filter(|site| site.arrivals > 0) {
            self.sampler.arrived(site.rate, std::mem::take(&mut site.arrivals));
            for duration_ns in site.unread_ns.drain(..) {
                site.rate.history.duration_ns.add(duration_ns as f32);
                site.rate.history.cost_ns.add(self.sample_cost_ns as f32);
                self.sampler.charge_gpu(Nanos(self.sample_cost_ns as u64));
            }
        }
        self.planner.plan(&self.sampler, Nanos((self.now_ns - self.last_poll_ns) as u64), busy);
        self.last_poll_ns = self.now_ns;
    }

    fn idle(&mut self, seconds: f64) {
        (0..(seconds * SECOND_NS / POLL_NS) as u32).for_each(|_| self.pass(POLL_NS));
    }

    /// In percent of the time that `run` then takes.
    fn overhead_of(&mut self, run: impl FnOnce(&mut Self)) -> f64 {
        let (now_ns, spent_ns) = (self.now_ns, self.spent_ns);
        run(self);
        100.0 * (self.spent_ns - spent_ns) / (self.now_ns - now_ns)
    }
}

/// The percentage of intervals that hold the truth, and the mean number of random samples.
fn coverage(shape: Shape, samples: f64) -> (f64, f64) {
    const TRIALS: u64 = 200;
    const SECONDS: f64 = 10.0;
    let (mut covered, mut taken) = (0.0, 0.0);
    for seed in 0..TRIALS {
        // Samples are priced so that the budget buys that many.
        let mut program = Program::new(seed, &[2e6], 0.008 * SECONDS * SECOND_NS / samples);
        // The allowance lapses first, or it would time most of so short a program.
        program.sampler.end_start_allowance();
        program.run(SECONDS, shape);
        covered += f64::from(u8::from(program.sites[0].is_covered()));
        taken += program.sites[0].random_samples as f64;
    }
    (100.0 * covered / TRIALS as f64, taken / TRIALS as f64)
}

#[test]
fn intervals_hold_the_true_total() {
    for (name, shape) in SHAPES {
        for samples in [30.0, 100.0, 1000.0] {
            let (rate, taken) = coverage(shape, samples);
            println!("{name}: {rate}% at {taken:.0} samples");
            assert!((0.7..1.3).contains(&(taken / samples)), "{name} took {taken} samples");
            assert!(rate >= 90.0 || samples < 100.0, "{name}: {rate}% at {samples} samples");
        }
    }
}

#[test]
fn after_ten_steady_seconds_the_top_rows_are_known_to_three_percent() {
    // Fifty kernels whose shares fall off as 1/n, and an H100's cost of a sample.
    let scales_ns: Vec<_> = (1..=50).map(|rank| 400e3 / f64::from(rank)).collect();
    for seed in 0..3 {
        let mut program = Program::new(seed, &scales_ns, 6e3);
        let overhead = program.overhead_of(|program| program.run(10.0, steady));
        assert!(overhead < 1.2, "{overhead}%");
        for site in &program.sites[..5] {
            let Estimate { total_ns, low_ns, high_ns, provisional } = site.estimate();
            let width = 100.0 * f64::max(high_ns - total_ns, total_ns - low_ns) / total_ns;
            println!("{width:.2}% from {} samples, for {overhead:.2}%", site.stratum.timed());
            assert!(width <= 3.0 && !provisional && site.is_covered(), "{width}%");
        }
        assert!(program.sites.iter().all(|site| site.stratum.timed() >= 30));
    }
}

#[test]
fn an_idle_minute_does_not_pay_for_a_burst() {
    let mut program = Program::new(1, &[5e3; 4], 18e3);
    program.run(0.5, steady);
    program.idle(60.0);
    let overhead = program.overhead_of(|program| program.run(1.0, steady));
    assert!(overhead < 1.5, "{overhead}%");
}

#[test]
fn each_burst_keeps_the_budget_however_long_the_rests_between() {
    for rest_s in [0.5, 3.0, 60.0] {
        let mut program = Program::new(1, &[5e3; 4], 18e3);
        program.run(2.0, steady);
        for burst in 0..20 {
            program.idle(rest_s);
            let overhead = program.overhead_of(|program| program.run(0.1, steady));
            assert!(overhead < 2.0, "{overhead}% in burst {burst}, after {rest_s} s");
        }
    }
}

#[test]
fn thousands_of_sites_keep_the_budget_and_are_all_timed() {
    let mut program = Program::new(1, &[20e3; 2000], 6e3);
    let overhead = program.overhead_of(|program| program.run(10.0, steady));
    assert!(overhead < 1.5, "{overhead}%");
    assert!(program.sites.iter().all(|site| site.stratum.timed() > 0));
}

#[test]
fn short_programs_and_long_commands_are_timed_whole() {
    for (scale_ns, seconds) in [(10e3, 0.005), (5e6, 20.0)] {
        let mut program = Program::new(1, &[scale_ns], 6e3);
        program.run(seconds, steady);
        let stratum = &program.sites[0].stratum;
        assert_eq!(stratum.timed(), stratum.count());
    }
}

#[test]
fn a_shared_draw_leaves_the_whole_probability_as_stated() {
    let (sampler, rate) = (Sampler::new(Mode::Sample, 2.0), Rate::new(Purpose::Command));
    sampler.end_start_allowance();
    (0..8).for_each(|_| sampler.took(&rate));
    let whole = rate.probability();
    assert_eq!(whole, 1.0 / 128.0);
    for shared in [1.0, 0.25, 1.0 / 1024.0] {
        let mut dice = Dice::new(7, shared as f32);
        let draws: Vec<_> = (0..200_000).filter_map(|_| dice.roll(&rate)).collect();
        let stated = f64::from(draws[0].probability);
        assert_eq!(stated, whole.min(shared));
        assert!((shared * draws.len() as f64 / 200_000.0 / stated - 1.0).abs() < 0.08);
    }
}
