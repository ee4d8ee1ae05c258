//! The running sums for commands that are expected to take about the same time.

use super::{Guess, Pool, Total};

/// The spread assumed, as a part of the mean, where a single sample shows none.
const LONE_SAMPLE_SPREAD: f64 = 0.5;

/// One timed command.
#[derive(Clone, Copy, Debug)]
pub struct Observation {
    /// With the markers' cost taken off, so it can be negative.
    pub duration_ns: f64,
    /// Of being timed, the shared draw included. In (0, 1].
    pub probability: f64,
    /// How far off the markers' cost may be.
    pub uncertainty_ns: f64,
    /// For a certain sample that is not of exactly one command: how many it covers.
    pub run: Option<u32>,
}

/// A random choice that several samples depended on. A stratum must see them one after another.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Draw {
    /// Differs from that of the draw before.
    pub id: u64,
    pub probability: f64,
}

impl Draw {
    pub const INDEPENDENT: Draw = Draw { id: 0, probability: 1.0 };
}

/// A sum of squares of `a - mean * b`, kept so that the mean can be supplied afterwards.
#[derive(Clone, Copy, Debug, Default)]
struct Squares([f64; 3]);

impl Squares {
    fn add(&mut self, scale: f64, a: f64, b: f64) {
        self.0[0] += scale * a * a;
        self.0[1] += scale * a * b;
        self.0[2] += scale * b * b;
    }

    fn about(&self, mean: f64) -> f64 {
        (self.0[0] - 2.0 * mean * self.0[1] + mean * mean * self.0[2]).max(0.0)
    }
}

/// The sums over draws, which differ from those over samples when draws are shared.
#[derive(Clone, Copy, Debug, Default)]
struct Draws {
    independent: u64,
    shared: u64,
    squared_weights: f64,
    /// Products of the errors of different samples in one draw.
    cross: Squares,
    open: Draw,
    open_weight: f64,
    open_weighted_ns: f64,
}

impl Draws {
    fn add(&mut self, draw: Draw, weighted_ns: f64, weight: f64) {
        if draw.probability >= 1.0 {
            self.independent += 1;
            self.squared_weights += weight * weight;
            return;
        }
        if draw != self.open {
            self.close();
            self.open = draw;
            self.shared += 1;
        }
        self.open_weight += weight;
        self.open_weighted_ns += weighted_ns;
        self.cross.add(draw.probability - 1.0, weighted_ns, weight);
    }

    fn close(&mut self) {
        self.cross.add(1.0 - self.open.probability, self.open_weighted_ns, self.open_weight);
        self.squared_weights += self.open_weight * self.open_weight;
        (self.open_weight, self.open_weighted_ns) = (0.0, 0.0);
    }
}

/// An exact count of commands and the samples drawn from them, in constant memory.
#[derive(Clone, Debug, Default)]
pub struct Stratum {
    count: u64,
    pool: Pool,
    certain_uncertainty_ns: f64,
    /// Exhaustive modes have none, and are quicker to read without it.
    random: Option<Box<Random>>,
}

/// The sums over the samples that were not certain.
#[derive(Clone, Debug, Default)]
struct Random {
    count: u64,
    ns: f64,
    weighted_uncertainty_ns: f64,
    squared_weights: f64,
    cubed_weights: f64,
    squares: Squares,
    /// The sums of (1-p)(1-2p) y^k / p^3, for the skew.
    cubes: [f64; 4],
    draws: Draws,
}

impl Stratum {
    pub fn add_count(&mut self, commands: u64) {
        self.count = self.count.saturating_add(commands);
    }

    pub fn count(&self) -> u64 {
        self.count
    }

    pub fn timed(&self) -> u64 {
        self.pool.certain + self.random.as_ref().map_or(0, |random| random.count)
    }

    pub fn pool(&self) -> &Pool {
        &self.pool
    }

    /// What makes the random samples' weights add up to the commands that they stand for.
    pub fn weight_scale(&self) -> f64 {
        let rest = self.count.max(self.timed()) - self.pool.certain;
        self.random.as_ref().map_or(1.0, |_| rest as f64 / self.pool.weight)
    }

    /// The variance of the weighted sum of its random samples.
    pub(super) fn variance_of_sum(&self) -> f64 {
        self.random.as_ref().map_or(0.0, |random| random.squares.about(0.0))
    }

    #[inline]
    pub fn observe(&mut self, sample: Observation, draw: Draw) {
        self.pool.add(sample);
        if sample.probability >= 1.0 {
            self.certain_uncertainty_ns += sample.uncertainty_ns;
        } else {
            self.random.get_or_insert_default().add(sample, draw);
        }
    }

    /// Commands that no random sample stands for take the time of `borrowed`, else that of this
    /// stratum's certain samples, else are left out.
    pub fn total(&self, borrowed: Option<Guess>) -> Total {
        let uncovered = self.count.saturating_sub(self.timed());
        let mut total = Total {
            timed: self.timed(),
            observed_ns: self.pool.certain_ns,
            uncertainty_ns: self.certain_uncertainty_ns,
            ..Total::default()
        };
        if let Some(random) = &self.random {
            total.observed_ns += random.ns;
            let rest = (uncovered + random.count) as f64;
            total.uncertainty_ns += rest * random.weighted_uncertainty_ns / self.pool.weight;
            if uncovered > 0 {
                random.extrapolate(&self.pool, rest, &mut total);
            }
        } else if uncovered > 0 {
            match borrowed.or_else(|| self.pool.guess()) {
                Some(guess) => total.merge(&Total::guessed(uncovered, guess)),
                None => total.left_out = uncovered,
            }
        }
        total
    }
}

impl Random {
    fn add(&mut self, sample: Observation, draw: Draw) {
        let Observation { duration_ns: y, probability: p, uncertainty_ns, .. } = sample;
        let weight = 1.0 / p;
        self.count += 1;
        self.ns += y;

        self.weighted_uncertainty_ns += uncertainty_ns * weight;
        self.squared_weights += weight * weight;
        self.cubed_weights += weight.powi(3);
        self.squares.add(1.0 - p, y * weight, weight);
        let mut term = (1.0 - p) * (1.0 - 2.0 * p) * weight.powi(3);
        for cube in &mut self.cubes {
            *cube += term;
            term *= y;
        }
        self.draws.add(draw, y * weight, weight);
    }

    /// Gives the `rest` commands that were not certain the weighted mean of the random samples.
    fn extrapolate(&self, pool: &Pool, rest: f64, total: &mut Total) {
        let mut draws = self.draws;
        draws.close();
        let weight = pool.weight;
        let mean = pool.weighted_ns / weight;
        let scale = rest / weight;
        let untimed_part = 1.0 - self.count as f64 / rest;
        let effective_samples = weight * weight / self.squared_weights;
        let effective_draws = weight * weight / draws.squared_weights;
        let rest_ns = (mean * rest).abs();
        // Deviations from a mean of the same few values are too small by this factor.
        let correction = |n: f64| n / (n - 1.0).max(0.5);

        let variance = if self.count == 1 {
            (LONE_SAMPLE_SPREAD * rest_ns * untimed_part).powi(2)
        } else {
            self.squares.about(mean) * scale * scale * correction(effective_samples)
        };
        let shared_variance = draws.cross.about(mean) * scale * scale * correction(effective_draws);
        let freedom = (effective_draws - 1.0).max(1.0);
        let [c0, c1, c2, c3] = self.cubes;

        total.extrapolated_ns = mean * rest - self.ns;
        total.variance = variance;
        total.variance_doubt = variance * variance / freedom;
        total.shared_error = shared_variance.sqrt();
        total.shared_freedom = total.shared_error * freedom;
        total.third_moment =
            (c3 - mean * (3.0 * c2 - mean * (3.0 * c1 - mean * c0))) * scale.powi(3);
        total.sampled_ns = rest_ns;
        // A tail hides best where the rate was lowest, so this leans to the heaviest samples.
        let part_per_sample = self.cubed_weights / self.squared_weights / weight;
        total.tail_exposure = rest_ns * rest_ns * untimed_part * part_per_sample;
        total.independent_draws = draws.independent;
        total.shared_draws = draws.shared;
    }
}
