//! Adds strata up, and puts a 95% interval round the sum.

use super::Guess;

/// With fewer draws than this, the interval itself is unreliable.
const ENOUGH_DRAWS: u64 = 30;
/// A doubtful part smaller than this does not make a total provisional.
const NEGLIGIBLE_PART: f64 = 0.01;
/// A total whose sampling error exceeds this part of it is provisional.
const MOST_SAMPLING_ERROR: f64 = 0.5;
/// One launch in 100 that is ten times longer goes unseen 37% of the time at 100 samples. The
/// upper side allows for this many unseen means, over the number of samples.
const UNSEEN_TAIL: f64 = 12.0;
/// An origin that would have had this many samples goes unseen 5% of the time.
const UNSEEN_ORIGIN: f64 = 3.0;

/// The total of any number of strata, with the parts of its error.
#[derive(Clone, Copy, Debug, Default)]
pub struct Total {
    pub timed: u64,
    /// Commands for which there was neither a sample nor anything to borrow.
    pub left_out: u64,
    /// The time given to commands from samples of other commands.
    pub borrowed_ns: f64,
    /// Time that the markers hid, known from the pass. It moves the total within its interval.
    pub hidden_ns: f64,
    /// Time of spikes that held untimed commands of this total, and that no sample explains.
    pub suspected_ns: f64,
    pub(super) borrowed_below_ns: f64,
    pub(super) borrowed_above_ns: f64,
    pub(super) observed_ns: f64,
    pub(super) extrapolated_ns: f64,
    /// From the cost of the markers.
    pub uncertainty_ns: f64,
    pub(super) variance: f64,
    /// The sum of each variance squared over its degrees of freedom.
    pub(super) variance_doubt: f64,
    /// Strata that share draws err together, so these standard errors add linearly.
    pub(super) shared_error: f64,
    /// Degrees of freedom, weighted by `shared_error`.
    pub(super) shared_freedom: f64,
    pub(super) third_moment: f64,
    /// The time that random samples stand for.
    pub(super) sampled_ns: f64,
    /// Over `sampled_ns`, this is the time that one sample stands for.
    pub(super) tail_exposure: f64,
    pub(super) independent_draws: u64,
    pub(super) shared_draws: u64,
    /// Its commands were not counted apart, so some of its time may be that of an unseen origin.
    pub(super) may_be_elsewhere: bool,
    /// As `sampled_ns` and `tail_exposure`, for the rest of its strata, some of which may be its own.
    pub(super) beside_ns: f64,
    pub(super) beside_exposure: f64,
}

/// A total time with its 95% interval.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    pub total_ns: f64,
    pub low_ns: f64,
    pub high_ns: f64,
    /// It rests on few draws or on borrowed times, or it leaves commands out.
    pub provisional: bool,
}

impl Total {
    /// The total of `commands` that have no sample.
    pub fn guessed(commands: u64, guess: Guess) -> Self {
        let borrowed_ns = commands as f64 * guess.mean_ns;
        Self {
            borrowed_ns,
            borrowed_below_ns: borrowed_ns * (1.0 - 1.0 / guess.factor),
            borrowed_above_ns: borrowed_ns * (guess.factor - 1.0),
            ..Self::default()
        }
    }

    pub fn unknown(commands: u64) -> Self {
        Self { left_out: commands, ..Self::default() }
    }

    pub fn merge(&mut self, other: &Total) {
        self.timed += other.timed;
        self.left_out = self.left_out.saturating_add(other.left_out);
        self.borrowed_ns += other.borrowed_ns;
        self.hidden_ns += other.hidden_ns;
        self.suspected_ns += other.suspected_ns;
        self.borrowed_below_ns += other.borrowed_below_ns;
        self.borrowed_above_ns += other.borrowed_above_ns;
        self.observed_ns += other.observed_ns;
        self.extrapolated_ns += other.extrapolated_ns;
        self.uncertainty_ns += other.uncertainty_ns;
        self.variance += other.variance;
        self.variance_doubt += other.variance_doubt;
        self.shared_error += other.shared_error;
        self.shared_freedom += other.shared_freedom;
        self.third_moment += other.third_moment;
        self.sampled_ns += other.sampled_ns;
        self.tail_exposure += other.tail_exposure;
        self.independent_draws += other.independent_draws;
        // Strata are likely to have shared the same draws.
        self.shared_draws = self.shared_draws.max(other.shared_draws);
        self.may_be_elsewhere |= other.may_be_elsewhere;
        self.beside_ns += other.beside_ns;
        self.beside_exposure += other.beside_exposure;
    }

    /// The best value, even if all of it is borrowed.
    pub fn value_ns(&self) -> f64 {
        self.unclamped_ns().max(0.0) + self.hidden_ns
    }

    /// Its part in the value of a sum of totals, where one below zero offsets the others.
    pub fn part_ns(&self) -> f64 {
        if self.hidden_ns > 0.0 { self.value_ns() } else { self.unclamped_ns() }
    }

    /// What to multiply the time of the untimed commands by, to bring the total within `limit_ns`.
    pub fn factor_to_fit(&self, limit_ns: f64) -> f64 {
        let room_ns = (limit_ns - self.observed_ns).max(0.0);
        let untimed_ns = self.extrapolated_ns + self.borrowed_ns;
        if untimed_ns > room_ns { room_ns / untimed_ns } else { 1.0 }
    }

    /// Multiplies the time of the untimed commands. The errors stay.
    pub fn scaled(self, factor: f64) -> Self {
        let [extrapolated_ns, borrowed_ns] =
            [self.extrapolated_ns, self.borrowed_ns].map(|ns| ns * factor);
        Self { extrapolated_ns, borrowed_ns, ..self }
    }

    /// Most of it was too short for markers to show, so its samples say little one by one.
    pub fn is_below_resolution(&self) -> bool {
        self.hidden_ns > self.unclamped_ns().max(0.0)
    }

    fn unclamped_ns(&self) -> f64 {
        self.observed_ns + self.extrapolated_ns + self.borrowed_ns
    }

    /// Absent if nothing was timed.
    pub fn estimate(&self) -> Option<Estimate> {
        if self.timed == 0 {
            return None;
        }
        let total = self.unclamped_ns();
        let (below, above) = self.sampling_margins();
        let tail = if self.sampled_ns > 0.0 { self.tail_exposure / self.sampled_ns } else { 0.0 };
        let elsewhere = if self.may_be_elsewhere { UNSEEN_ORIGIN * tail } else { 0.0 };
        let unseen = UNSEEN_ORIGIN * self.beside_exposure / self.beside_ns.max(f64::MIN_POSITIVE);
        // What was seen is a floor, however wide the interval.
        let low = (total - below.hypot(elsewhere) - self.borrowed_below_ns)
            .max(self.observed_ns.min(total));
        let high =
            total.max(0.0) + above.hypot(UNSEEN_TAIL * tail).hypot(unseen) + self.borrowed_above_ns;

        let few_draws = self.independent_draws + self.shared_draws < ENOUGH_DRAWS;
        let doubtful = self.borrowed_ns
            + self.suspected_ns
            + if few_draws { self.extrapolated_ns.abs() + unseen } else { 0.0 };
        // However many the draws, one or two long ones can make most of a total.
        let hangs_on_few = below > MOST_SAMPLING_ERROR * total.max(self.uncertainty_ns);
        let high_ns = high + self.uncertainty_ns + self.suspected_ns;
        Some(Estimate {
            total_ns: self.value_ns().min(high_ns),
            low_ns: (low - self.uncertainty_ns).max(0.0),
            high_ns,
            provisional: self.left_out > 0
                || hangs_on_few
                || doubtful > NEGLIGIBLE_PART * total.max(0.0),
        })
    }

    /// Student's interval with Satterthwaite's degrees of freedom. The side towards which the
    /// samples are skewed is lengthened by Johnson's correction.
    fn sampling_margins(&self) -> (f64, f64) {
        let variance = self.variance + self.shared_error.powi(2);
        if variance <= 0.0 {
            return (0.0, 0.0);
        }
        let mut doubt = self.variance_doubt;
        if self.shared_error > 0.0 {
            doubt += self.shared_error.powi(5) / self.shared_freedom;
        }
        let t = student_quantile((variance * variance / doubt).max(1.0));
        let error = variance.sqrt();
        let skew = self.third_moment / (variance * error);
        let shift = (skew * (2.0 * t * t + 1.0) / 6.0).clamp(-t, t);
        ((t - shift.min(0.0)) * error, (t + shift.max(0.0)) * error)
    }
}

/// The 97.5th percentile of Student's t, as a series in 1/freedom. The last term is fitted so
/// that it holds down to one degree.
pub fn student_quantile(freedom: f64) -> f64 {
    [1.4, 1.595, 2.556, 2.823, 2.372, 1.96].iter().fold(0.0, |sum, term| sum / freedom + term)
}

#[cfg(test)]
mod tests {
    #[test]
    fn student_quantiles_match_the_tables() {
        for (freedom, exact) in [(1.0, 12.706), (2.0, 4.303), (5.0, 2.571), (30.0, 2.042)] {
            assert!((super::student_quantile(freedom) / exact - 1.0).abs() < 0.005);
        }
    }
}
