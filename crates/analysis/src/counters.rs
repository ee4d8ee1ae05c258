//! A row's counters: means over variants, sites and processes, weighted by executions.

use gputime_trace::{Reading, Variant};
use serde::{Serialize, Serializer};

use crate::scan::add;
use crate::{Evidence, Row};

/// Means per execution, in the order of asking. In JSON it is an object from name to value.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Counters(pub Vec<Reading>);

impl Counters {
    /// Of one site, if any of its work had all its passes.
    pub(crate) fn of(variants: &[Variant]) -> Option<Self> {
        let (mut sums, mut row) = (CounterSums::default(), Row::default());
        sums.add(variants, 1);
        sums.describe_in(&mut row);
        row.counters
    }

    pub fn get(&self, name: &str) -> Option<f64> {
        self.0.iter().find(|reading| reading.name == name).map(|reading| reading.value)
    }
}

impl Serialize for Counters {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|reading| (&reading.name, reading.value)))
    }
}

#[derive(Default)]
pub struct CounterSums {
    /// Each with the executions that it is the mean of.
    means: Vec<(Reading, f64)>,
    /// The executions of variants that have all their passes.
    covered: f64,
    /// Those of sites that have a record.
    wanted: u64,
    passes_left: u64,
    varies: bool,
}

impl CounterSums {
    /// Adds `count` executions of a site. Its variants divide them as they do the whole run's.
    pub fn add(&mut self, variants: &[Variant], count: u64) {
        let weight = |variant: &Variant| variant.executions.max(1) as f64;
        let all: f64 = variants.iter().map(weight).sum();
        add(&mut self.wanted, count);
        for variant in variants {
            self.varies |= variant.varies;
            add(&mut self.passes_left, variant.passes_left.into());
            if variant.passes_left == 0 {
                let executions = count as f64 * weight(variant) / all;
                self.covered += executions;
                variant.readings.iter().for_each(|reading| self.add_mean(reading, executions));
            }
        }
    }

    /// A running mean, which stays exact while the values are equal.
    fn add_mean(&mut self, more: &Reading, executions: f64) {
        match self.means.iter_mut().find(|(mean, _)| mean.name == more.name) {
            Some((mean, weight)) => {
                *weight += executions;
                mean.value += (more.value - mean.value) * (executions / *weight);
            }
            None => self.means.push((more.clone(), executions)),
        }
    }

    pub fn merge(&mut self, other: CounterSums) {
        other.means.iter().for_each(|(mean, executions)| self.add_mean(mean, *executions));
        self.covered += other.covered;
        add(&mut self.wanted, other.wanted);
        add(&mut self.passes_left, other.passes_left);
        self.varies |= other.varies;
    }

    pub fn describe_in(self, row: &mut Row) {
        let means: Vec<_> = self.means.into_iter().map(|(mean, _)| mean).collect();
        if self.passes_left > 0 || self.wanted < row.count {
            row.counters_incomplete = Some(true);
            row.counters_passes_left = Some(self.passes_left);
            row.counters_covered = Some((self.covered / row.count.max(1) as f64).min(1.0));
        }
        row.counters = (!means.is_empty()).then_some(Counters(means));
        let occupancy = row.launches.iter().flatten().find_map(|it| it.shape.occupancy);
        let evidence = row.counters.as_ref().and_then(Evidence::of);
        row.verdict = evidence.map(|evidence| evidence.verdict(occupancy.unwrap_or(1.0)));
        row.counters_vary = self.varies.then_some(true);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn variant(executions: u64, passes_left: u32, value: f64) -> Variant {
        let readings = vec![Reading { name: "n".into(), unit: String::new(), value }];
        Variant { executions, passes_left, varies: false, readings }
    }

    #[test]
    fn means_are_weighted_by_executions_and_leave_out_partial_work() {
        let (mut first, mut second) = (CounterSums::default(), CounterSums::default());
        first.add(&[variant(3, 0, 10.0), variant(1, 0, 50.0)], 40);
        second.add(&[variant(1, 0, 80.0), variant(2, 2, 1e9)], 60);
        first.merge(second);
        let mut row = Row { count: 100, ..Row::default() };
        first.describe_in(&mut row);
        assert_eq!(row.counters.unwrap().get("n"), Some(40.0));
        assert_eq!((row.counters_passes_left, row.counters_covered), (Some(2), Some(0.6)));
    }
}
