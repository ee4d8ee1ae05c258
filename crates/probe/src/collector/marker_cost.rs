//! What a marker adds to a reading, from pairs of markers with nothing between them.
//!
//! The pairs stand just before real samples, so they meet the same clocks and pipeline state.

use std::collections::VecDeque;

const REMEMBERED: usize = 64;

/// Beside a command a marker costs a little more or less than beside another marker.
const SYSTEMATIC_UNCERTAINTY: f32 = 0.05;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Estimate {
    pub cost_ns: f32,
    pub uncertainty_ns: f32,
}

#[derive(Default)]
pub struct MarkerCosts {
    readings: VecDeque<f32>,
    estimate: Option<Estimate>,
}

impl MarkerCosts {
    pub fn add(&mut self, reading_ns: f32) {
        if self.readings.len() == REMEMBERED {
            self.readings.pop_front();
        }
        self.readings.push_back(reading_ns);
        self.estimate = None;
    }

    pub fn estimate(&mut self) -> Estimate {
        *self.estimate.get_or_insert_with(|| estimate(self.readings.iter().copied().collect()))
    }
}

fn estimate(mut readings: Vec<f32>) -> Estimate {
    readings.sort_unstable_by(f32::total_cmp);
    let Some(last) = readings.len().checked_sub(1) else {
        return Estimate::default();
    };
    let cost_ns = readings[last / 2];
    let random = if readings.len() < 4 {
        cost_ns
    } else {
        // The 95% interval of a median, from the interquartile range.
        1.58 * (readings[last - last / 4] - readings[last / 4]) / (readings.len() as f32).sqrt()
    };
    Estimate { cost_ns, uncertainty_ns: random.hypot(SYSTEMATIC_UNCERTAINTY * cost_ns) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_outlier_moves_neither_the_cost_nor_its_uncertainty() {
        let mut costs = MarkerCosts::default();
        [90_000.0].into_iter().chain([1000.0; 15]).for_each(|reading| costs.add(reading));
        assert_eq!(costs.estimate(), Estimate { cost_ns: 1000.0, uncertainty_ns: 50.0 });
    }

    #[test]
    fn one_reading_is_wholly_uncertain() {
        let mut costs = MarkerCosts::default();
        costs.add(1000.0);
        assert!(costs.estimate().uncertainty_ns >= 1000.0);
    }
}
