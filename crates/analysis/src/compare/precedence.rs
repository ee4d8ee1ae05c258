//! Compares the sides at one end of their runs, for a machine that slows many runs throughout.
//!
//! It is the precedence test: if both sides are alike and took turns, the quickest few runs are
//! seldom all of one side, and neither are the slowest.

use super::Both;
use super::order::Order;
use super::series::Values;

/// Of each bound of a 95% interval.
const RISK_OF_A_BOUND: f64 = 0.025;

#[derive(Clone)]
pub struct End {
    /// From the end inwards.
    sides: Values,
    is_slow_end: bool,
    /// How finely the values are known.
    resolution: f64,
}

impl End {
    /// Neither, unless the sides took turns and have runs enough for an interval.
    pub fn both(mut sides: Values, order: &Order, resolution: f64) -> Vec<Self> {
        for side in &mut sides {
            side.retain(|value| value.is_finite());
            side.sort_by(f64::total_cmp);
        }
        let quick = Self { sides: sides.clone(), is_slow_end: false, resolution };
        sides.iter_mut().for_each(|side| side.reverse());
        let ends = [quick, Self { sides, is_slow_end: true, resolution }];
        ends.into_iter().filter(|end| order.is_interleaved && end.interval().is_some()).collect()
    }

    pub fn reversed(&self) -> Self {
        Self { sides: [1, 0].map(|side| self.sides[side].clone()), ..*self }
    }

    /// The shift is less than this with a chance of at most `risk`.
    pub fn least(&self, risk: f64) -> Option<f64> {
        // The side that holds this end if the new one is the slower.
        let [holder, other] = [0, 1].map(|side| &self.sides[side ^ usize::from(self.is_slow_end)]);
        let mut chance = 1.0;
        let (_, last) = holder.iter().enumerate().find(|(before, _)| {
            chance *= (holder.len() - before) as f64 / (holder.len() + other.len() - before) as f64;
            chance <= risk
        })?;
        let gap = other.first()? - last;
        Some(if self.is_slow_end { -gap } else { gap } - self.resolution)
    }

    /// Of the second runs from the end, as the first can be a fluke.
    pub fn levels(&self) -> Both<f64> {
        self.sides.each_ref().map(|side| side[1.min(side.len() - 1)])
    }

    /// At 95%.
    pub fn interval(&self) -> Option<Both<f64>> {
        Some([self.least(RISK_OF_A_BOUND)?, -self.reversed().least(RISK_OF_A_BOUND)?])
    }
}
