//! Stand-in times for commands that have no random sample of their own.

use super::Observation;

/// A time per command that was not measured on the commands that it is used for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Guess {
    pub mean_ns: f64,
    /// The truth is taken to be within this factor, either way.
    pub factor: f64,
}

impl Guess {
    const FACTOR: f64 = 2.0;
    /// A lone certain sample is usually a cold first launch.
    const LONE_SAMPLE_FACTOR: f64 = 20.0;
    /// Behind a gate, a kernel's first launch is not cold, but its arguments may change later.
    const LONE_GATED_KERNEL_FACTOR: f64 = 3.0;

    /// A guess from like work, with the usual doubt.
    pub fn about(mean_ns: f64) -> Self {
        Self { mean_ns: mean_ns.max(0.0), factor: Self::FACTOR }
    }

    pub fn widened(self, factor: f64) -> Self {
        Self { factor: self.factor * factor, ..self }
    }
}

/// The samples of one or more strata, reduced to what a mean needs.
#[derive(Clone, Copy, Debug, Default)]
pub struct Pool {
    pub(super) certain: u64,
    pub(super) certain_ns: f64,
    pub(super) longest_certain_ns: f64,
    /// The sums of 1/p and of y/p over the random samples.
    pub(super) weight: f64,
    pub(super) weighted_ns: f64,
}

impl Pool {
    #[inline]
    pub fn add(&mut self, Observation { duration_ns, probability, run, .. }: Observation) {
        if probability >= 1.0 {
            self.certain += u64::from(run.unwrap_or(1));
            self.certain_ns += duration_ns;
            let each_ns = run.map_or(duration_ns, |run| duration_ns / f64::from(run.max(1)));
            self.longest_certain_ns = self.longest_certain_ns.max(each_ns);
        } else {
            self.weight += 1.0 / probability;
            self.weighted_ns += duration_ns / probability;
        }
    }

    /// The time of the certain samples beyond what the random ones would give them.
    pub fn certain_excess_ns(&self) -> f64 {
        let usual_ns = self.guess().map_or(0.0, |guess| guess.mean_ns);
        (self.certain_ns - self.certain as f64 * usual_ns).max(0.0)
    }

    /// Of `count` commands that these samples were drawn from. Absent if there are none.
    pub fn total_ns(&self, count: u64) -> Option<f64> {
        let rest = count.saturating_sub(self.certain) as f64;
        Some((self.certain_ns + rest * self.guess()?.mean_ns).max(0.0))
    }

    pub fn certain(&self) -> u64 {
        self.certain
    }

    pub fn certain_ns(&self) -> f64 {
        self.certain_ns
    }

    pub fn merge(&mut self, other: &Pool) {
        self.certain += other.certain;
        self.certain_ns += other.certain_ns;
        self.longest_certain_ns = self.longest_certain_ns.max(other.longest_certain_ns);
        self.weight += other.weight;
        self.weighted_ns += other.weighted_ns;
    }

    /// The mean of the random samples; else of the certain ones, less the longest, which may be
    /// a cold first launch.
    pub fn guess(&self) -> Option<Guess> {
        self.guess_with(Guess::LONE_SAMPLE_FACTOR)
    }

    pub fn guess_for_gated_kernel(&self) -> Option<Guess> {
        self.guess_with(Guess::LONE_GATED_KERNEL_FACTOR)
    }

    fn guess_with(&self, lone_factor: f64) -> Option<Guess> {
        if self.weight > 0.0 {
            return Some(Guess::about(self.weighted_ns / self.weight));
        }
        match self.certain {
            0 => None,
            1 => Some(Guess { factor: lone_factor, ..Guess::about(self.certain_ns) }),
            n => Some(Guess::about((self.certain_ns - self.longest_certain_ns) / (n - 1) as f64)),
        }
    }
}
