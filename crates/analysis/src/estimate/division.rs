//! Divides a stratum among *origins*, such as lines, which are known only for its samples.
//!
//! An origin's total is estimated as the stratum's is, with every other origin's samples read as
//! zero. So the parts add up to the whole, and their intervals hold the doubt about the counts.

use std::collections::BTreeMap;

use super::{Draw, Observation, Pool, Stratum, Total};
use crate::Histogram;

#[derive(Default)]
struct Own {
    timed: u64,
    pool: Pool,
    histogram: Histogram,
    among_zeroes: Stratum,
}

#[derive(Default)]
pub struct Division {
    all: Stratum,
    /// What an origin that has yet to be seen would have.
    zeroes: Stratum,
    origins: BTreeMap<usize, Own>,
    /// The weight that stands for commands whose origin no further sample could show.
    unseen_weight: f64,
}

/// Samples by origin, for the strata that have no random sample of their own.
pub type Pools = BTreeMap<usize, Pool>;

pub struct Part {
    pub origin: usize,
    pub count: u64,
    pub total: Total,
    pub histogram: Histogram,
}

impl Division {
    /// `shown_ns` goes into the origin's histogram. Without it there are no intervals either, and
    /// the cost does not grow with the number of origins.
    pub fn observe(
        &mut self,
        origin: usize,
        sample: Observation,
        draw: Draw,
        shown_ns: Option<f64>,
    ) {
        let zero = Observation { duration_ns: 0.0, uncertainty_ns: 0.0, ..sample };
        let new = || Own { among_zeroes: self.zeroes.clone(), ..Own::default() };
        let own = self.origins.entry(origin).or_insert_with(new);
        own.timed += 1;
        own.pool.add(sample);
        own.among_zeroes.observe(sample, draw);
        self.zeroes.observe(zero, draw);
        self.all.observe(sample, draw);
        if let Some(ns) = shown_ns {
            own.histogram.add(ns, 1.0 / sample.probability);
            let others = self.origins.iter_mut().filter(|(other, _)| **other != origin);
            others.for_each(|(_, other)| other.among_zeroes.observe(zero, draw));
        }
    }

    /// For a sample of a recorded command, which had only this chance of ever showing its origin.
    pub fn doubt(&mut self, sample: Observation, chance: f64) {
        self.unseen_weight += (1.0 - chance) / sample.probability;
    }

    pub fn lend_to(&self, pools: &mut Pools) {
        self.origins
            .iter()
            .for_each(|(&origin, own)| pools.entry(origin).or_default().merge(&own.pool));
    }

    fn variance_of_share(&self, own: &Own, share: f64) -> f64 {
        let (ours, all) = (own.among_zeroes.variance_of_sum(), self.all.variance_of_sum());
        let residual = (1.0 - share).powi(2) * ours + share * share * (all - ours);
        residual / self.all.pool().weighted_ns.powi(2).max(1.0)
    }

    /// The parts of `count` commands. It gives none if no sample, own or lent, has an origin.
    pub fn parts(&self, count: u64, whole: &Total, lent: &Pools) -> Vec<Part> {
        let mut own = Pools::new();
        self.lend_to(&mut own);
        let sum = |of: fn(&Pool) -> f64| own.values().map(of).sum::<f64>();
        let (weight, rest) =
            (sum(|pool| pool.weight), count.saturating_sub(self.zeroes.pool().certain));
        let shares =
            shares_of_rest(if weight > 0.0 || rest == 0 || lent.is_empty() { &own } else { lent });
        // No origin's time can be negative, though a sample's can.
        let certain_ns = sum(|pool| pool.certain_ns.max(0.0));
        let fit = if certain_ns > whole.value_ns() { whole.value_ns() / certain_ns } else { 1.0 };
        let rest_ns = whole.value_ns() - certain_ns * fit;

        let total_of = |samples: &Stratum| {
            let mut stratum = samples.clone();
            stratum.add_count(count);
            stratum.total(None)
        };
        let all = total_of(&self.all);
        let (mut counted, nothing) = (0.0, Own::default());
        let part = |(origin, [of_count, of_time]): (usize, [f64; 2])| {
            let own = self.origins.get(&origin).unwrap_or(&nothing);
            let before: f64 = counted;
            counted = before + rest as f64 * of_count;
            let own_count =
                own.pool.certain.saturating_add((counted.round() - before.round()) as u64);
            let sampled = match weight > 0.0 {
                true => total_of(&own.among_zeroes)
                    .doubting(self.unseen_weight / weight)
                    .beside(&all, 1.0 - of_time),
                false if rest == 0 => total_of(&own.among_zeroes),
                false => own.among_zeroes.total(None).with_guess(rest_ns, of_time, whole),
            };
            // Where few samples have stacks, the whole is known apart from them, and the share is not.
            let sampled = match self.all.timed() < whole.timed && weight > 0.0 {
                true => {
                    sampled.with_variance(self.variance_of_share(own, of_time) * rest_ns * rest_ns)
                }
                false => sampled,
            };
            let ns = own.pool.certain_ns.max(0.0) * fit + rest_ns * of_time;
            let total = match whole.left_out {
                0 => sampled.as_part(ns, own.timed, whole),
                _ => Total::unknown(own_count),
            };
            Part { origin, count: own_count, total, histogram: own.histogram.clone() }
        };
        shares.into_iter().map(part).collect()
    }
}

/// Each origin's part of the count and of the time of the commands that were not certain samples.
fn shares_of_rest(pools: &Pools) -> Vec<(usize, [f64; 2])> {
    let has_random = pools.values().any(|pool| pool.weight > 0.0);
    let amounts = |pool: &Pool| match has_random {
        true => [pool.weight, pool.weighted_ns.max(0.0)],
        false => [pool.certain as f64, pool.certain_ns.max(0.0)],
    };
    let [count, ns] = [0, 1].map(|at| pools.values().map(|pool| amounts(pool)[at]).sum::<f64>());
    let shares = |[own_count, own_ns]: [f64; 2]| {
        [own_count / count, if ns > 0.0 { own_ns / ns } else { own_count / count }]
    };
    pools.iter().map(|(&origin, pool)| (origin, shares(amounts(pool)))).collect()
}

impl Total {
    /// Takes this part of its random samples' word as a guess, good to a factor of two.
    fn doubting(mut self, part: f64) -> Self {
        let guessed_ns = self.extrapolated_ns.max(0.0) * part;
        self.merge(&Total::guessed(1, super::Guess::about(guessed_ns)));
        self
    }

    fn with_variance(self, least: f64) -> Self {
        let growth = if self.variance > 0.0 { (least / self.variance).max(1.0) } else { 1.0 };
        Self {
            variance: self.variance * growth,
            variance_doubt: self.variance_doubt * growth * growth,
            ..self
        }
    }

    /// The samples of other origins stand for this part of `all`.
    fn beside(self, all: &Total, part: f64) -> Self {
        let (beside_ns, beside_exposure) = (all.sampled_ns * part, all.tail_exposure * part * part);
        Self { beside_ns, beside_exposure, ..self }
    }

    /// Adds a share of time that no sample places: it may be none of it, or all.
    fn with_guess(mut self, rest_ns: f64, share: f64, whole: &Total) -> Self {
        self.borrowed_ns = rest_ns * share;
        self.borrowed_below_ns = self.borrowed_ns;
        self.borrowed_above_ns = rest_ns - self.borrowed_ns + whole.borrowed_above_ns * share;
        self
    }

    /// Makes its value `ns`, which is its part of the whole's.
    fn as_part(mut self, ns: f64, timed: u64, whole: &Total) -> Self {
        let share = if whole.value_ns() > 0.0 { ns / whole.value_ns() } else { 0.0 };
        self.hidden_ns = whole.hidden_ns * share;
        self.suspected_ns = whole.suspected_ns * share;
        self.uncertainty_ns = self.uncertainty_ns.max(whole.uncertainty_ns * share);
        self.extrapolated_ns = ns - self.hidden_ns - self.observed_ns - self.borrowed_ns;
        self.independent_draws = self.independent_draws.min(timed);
        self.shared_draws = self.shared_draws.min(timed);
        Self { timed, left_out: 0, may_be_elsewhere: true, ..self }
    }
}
