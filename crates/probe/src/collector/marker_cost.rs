//! What a marker adds to a reading, from pairs of markers with nothing between them.
//!
//! The pairs stand just before real samples, so they meet the same clocks and pipeline state.

use std::collections::VecDeque;

const REMEMBERED: usize = 64;

/// With fewer readings than this, most could be a cold start, so the least is taken.
const ENOUGH: usize = 8;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Estimate {
    pub cost_ns: f32,
    pub uncertainty_ns: f32,
}

pub struct MarkerCosts {
    /// What a pair round a command costs, in empty pairs, and the relative uncertainty of that.
    scale: f32,
    doubt: f32,
    readings: VecDeque<f32>,
    estimate: Option<Estimate>,
}

impl MarkerCosts {
    pub fn new(scale: f32, doubt: f32) -> Self {
        Self { scale, doubt, readings: VecDeque::new(), estimate: None }
    }

    pub fn add(&mut self, reading_ns: f32) {
        if self.readings.len() == REMEMBERED {
            self.readings.pop_front();
        }
        self.readings.push_back(reading_ns * self.scale);
        self.estimate = None;
    }

    pub fn estimate(&mut self) -> Estimate {
        let readings = || self.readings.iter().copied().collect();
        *self.estimate.get_or_insert_with(|| estimate(readings(), self.doubt))
    }
}

fn estimate(mut readings: Vec<f32>, doubt: f32) -> Estimate {
    readings.sort_unstable_by(f32::total_cmp);
    let Some(last) = readings.len().checked_sub(1) else {
        return Estimate::default();
    };
    let (cost_ns, random) = if readings.len() < ENOUGH {
        (readings[0], readings[0] / readings.len() as f32)
    } else {
        // The 95% interval of a median, from the interquartile range.
        let spread = readings[last - last / 4] - readings[last / 4];
        (readings[last / 2], 1.58 * spread / (readings.len() as f32).sqrt())
    };
    Estimate { cost_ns, uncertainty_ns: random.hypot(doubt * cost_ns) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(readings: &[f32]) -> Estimate {
        let mut costs = MarkerCosts::new(2.0, 0.25);
        readings.iter().for_each(|&reading| costs.add(reading));
        costs.estimate()
    }

    #[test]
    fn an_outlier_moves_neither_the_cost_nor_its_uncertainty() {
        let readings = [[90_000.0].as_slice(), &[500.0; 15]].concat();
        assert_eq!(after(&readings), Estimate { cost_ns: 1000.0, uncertainty_ns: 250.0 });
    }

    #[test]
    fn a_cold_start_is_not_taken_for_the_cost() {
        assert_eq!(after(&[7_600_000.0, 90_000.0, 500.0]).cost_ns, 1000.0);
    }

    #[test]
    fn one_reading_is_wholly_uncertain() {
        assert!(after(&[500.0]).uncertainty_ns >= 1000.0);
    }
}
