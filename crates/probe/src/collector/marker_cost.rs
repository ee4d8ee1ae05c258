//! What markers add to a reading.
//!
//! It is measured just before real samples, so it meets the same clocks and pipeline state.

use std::collections::VecDeque;

const REMEMBERED: usize = 64;

/// With fewer readings than this, most could be a cold start, so the least is taken.
const ENOUGH: usize = 8;

/// Beside a real command, markers cost this much more or less than they did when measured.
const DOUBT: f32 = 0.25;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Estimate {
    pub cost_ns: f32,
    pub uncertainty_ns: f32,
}

/// The latest readings of one kind of cost.
#[derive(Default)]
pub struct Readings {
    latest: VecDeque<f32>,
    estimate: Option<Estimate>,
}

impl Readings {
    pub fn add(&mut self, reading_ns: f64) {
        if self.latest.len() == REMEMBERED {
            self.latest.pop_front();
        }
        self.latest.push_back(reading_ns as f32);
        self.estimate = None;
    }

    fn estimate(&mut self) -> Option<Estimate> {
        self.estimate = self.estimate.or_else(|| estimate(self.latest.iter().copied().collect()));
        self.estimate
    }
}

#[derive(Default)]
pub struct MarkerCosts {
    /// Pairs with nothing between them, outside a pass and inside one.
    pub empty: [Readings; 2],
    /// Round a command that is isolated, and one that shares a marker with the command before.
    pub beside_command: [Readings; 2],
}

impl MarkerCosts {
    /// Outside a pass and inside one.
    pub fn estimates(&mut self) -> [Estimate; 2] {
        let outside = self.beside_command[0].estimate().or_else(|| self.empty[0].estimate());
        [outside, self.empty[1].estimate()].map(Option::unwrap_or_default)
    }

    /// How much longer a command outside a pass reads if it shares a marker.
    pub fn sharing_ns(&mut self) -> f64 {
        let [isolated, shared] = self.beside_command.each_mut().map(Readings::estimate);
        isolated
            .zip(shared)
            .map_or(0.0, |(isolated, shared)| f64::from(shared.cost_ns - isolated.cost_ns))
    }
}

fn estimate(mut readings: Vec<f32>) -> Option<Estimate> {
    readings.sort_unstable_by(f32::total_cmp);
    let last = readings.len().checked_sub(1)?;
    let (cost_ns, random) = if readings.len() < ENOUGH {
        (readings[0], readings[0] / readings.len() as f32)
    } else {
        // Readings come in steps, so the mean of the middle half is closer than their median.
        let middle = &readings[last / 4..=last - last / 4];
        let spread = middle[middle.len() - 1] - middle[0];
        (
            middle.iter().sum::<f32>() / middle.len() as f32,
            1.58 * spread / (readings.len() as f32).sqrt(),
        )
    };
    Some(Estimate { cost_ns, uncertainty_ns: random.hypot(DOUBT * cost_ns) })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(readings: &[f64]) -> MarkerCosts {
        let mut costs = MarkerCosts::default();
        readings.iter().for_each(|&reading| costs.empty[0].add(reading));
        costs
    }

    #[test]
    fn an_outlier_moves_neither_the_cost_nor_its_uncertainty() {
        let [outside, _] = after(&[[90_000.0].as_slice(), &[1000.0; 15]].concat()).estimates();
        assert_eq!(outside, Estimate { cost_ns: 1000.0, uncertainty_ns: 250.0 });
    }

    #[test]
    fn a_cold_start_is_not_taken_for_the_cost() {
        assert_eq!(after(&[7_600_000.0, 90_000.0, 500.0]).estimates()[0].cost_ns, 500.0);
    }

    #[test]
    fn one_reading_is_wholly_uncertain() {
        assert!(after(&[500.0]).estimates()[0].uncertainty_ns >= 500.0);
    }

    #[test]
    fn readings_beside_a_command_outrank_empty_pairs() {
        let mut costs = after(&[640.0; 16]);
        costs.beside_command[0].add(1000.0);
        costs.beside_command[1].add(1300.0);
        assert_eq!((costs.estimates()[0].cost_ns, costs.sharing_ns()), (1000.0, 300.0));
    }
}
