//! What markers add to a reading.
//!
//! It is measured just before real samples, so it meets the same clocks and pipeline state.

use std::collections::VecDeque;

use crate::work::Follows;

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

impl Estimate {
    /// For a cost that was not measured in this run.
    pub fn about(cost_ns: f32) -> Self {
        Self { cost_ns, uncertainty_ns: DOUBT * cost_ns }
    }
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

    pub fn estimate(&mut self) -> Option<Estimate> {
        self.estimate = self.estimate.or_else(|| estimate(self.latest.iter().copied().collect()));
        self.estimate
    }
}

pub struct MarkerCosts {
    /// Pairs with nothing between them, outside a pass and inside one.
    pub empty: [Readings; 2],
    /// Round a command that is isolated, and one that shares a marker with the command before.
    beside_command: [Readings; 2],
    /// See [`gputime_measure::MarkerModel::in_program`].
    scales: [f32; 2],
}

impl MarkerCosts {
    pub fn new(scales: [f32; 2]) -> Self {
        Self { empty: Default::default(), beside_command: Default::default(), scales }
    }

    pub fn calibrate(&mut self, costs_ns: [Vec<f64>; 2]) {
        for ((readings, costs_ns), scale) in
            self.beside_command.iter_mut().zip(costs_ns).zip(self.scales)
        {
            costs_ns.into_iter().for_each(|cost_ns| readings.add(cost_ns * f64::from(scale)));
        }
    }

    /// Outside a pass and inside one.
    pub fn estimates(&mut self) -> [Estimate; 2] {
        let outside = self.beside_command[0].estimate().or_else(|| self.empty[0].estimate());
        [outside, self.empty[1].estimate()].map(Option::unwrap_or_default)
    }

    /// How much longer than the estimate a command outside a pass reads.
    pub fn beyond_usual_ns(&mut self, follows: Follows) -> f64 {
        let [Some(usual), Some(shared)] = self.beside_command.each_mut().map(Readings::estimate)
        else {
            return 0.0;
        };
        let cost_ns = match follows {
            Follows::UntimedWork => usual.cost_ns,
            // That is how the calibration itself runs.
            Follows::TimedCommand => usual.cost_ns / self.scales[0],
            Follows::SharedMarker => shared.cost_ns,
        };
        f64::from(cost_ns - usual.cost_ns)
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
        let mut costs = MarkerCosts::new([1.25, 1.5]);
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
        costs.calibrate([vec![800.0], vec![1000.0]]);
        assert_eq!(costs.estimates()[0].cost_ns, 1000.0);
        let follows = [Follows::UntimedWork, Follows::TimedCommand, Follows::SharedMarker];
        assert_eq!(follows.map(|follows| costs.beyond_usual_ns(follows)), [0.0, -200.0, 500.0]);
    }
}
