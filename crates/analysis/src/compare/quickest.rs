//! Compares the quickest runs of each side, for a machine that slows many runs from end to end.
//!
//! It is the precedence test: if both sides are alike and took turns, the quickest few runs are
//! seldom all of one side.

use super::Both;
use super::order::Order;
use super::series::Values;

/// Each end of a 95% interval.
const RISK_OF_AN_END: f64 = 0.025;

#[derive(Clone)]
pub struct Quickest {
    /// In ascending order.
    sides: Values,
    /// How finely the values are known.
    resolution: f64,
}

impl Quickest {
    /// Absent unless the sides took turns, and have runs enough for an interval.
    pub fn of(mut sides: Values, order: &Order, resolution: f64) -> Option<Self> {
        for side in &mut sides {
            side.retain(|value| value.is_finite());
            side.sort_by(f64::total_cmp);
        }
        let quickest = Self { sides, resolution };
        let [forth, back] = [&quickest, &quickest.reversed()].map(|it| it.least(RISK_OF_AN_END));
        (order.is_interleaved && forth.is_some() && back.is_some()).then_some(quickest)
    }

    pub fn reversed(&self) -> Self {
        Self { sides: [1, 0].map(|side| self.sides[side].clone()), ..*self }
    }

    /// The shift is less than this with a chance of at most `risk`.
    pub fn least(&self, risk: f64) -> Option<f64> {
        let ([base, new], mut chance) = (&self.sides, 1.0);
        let (_, last) = base.iter().enumerate().find(|(before, _)| {
            chance *= (base.len() - before) as f64 / (base.len() + new.len() - before) as f64;
            chance <= risk
        })?;
        Some(new.first()? - last - self.resolution)
    }

    /// The second quickest, as the first can be a fluke.
    pub fn levels(&self) -> Both<f64> {
        self.sides.each_ref().map(|side| side[1.min(side.len() - 1)])
    }

    /// At 95%.
    pub fn interval(&self) -> Both<f64> {
        let least = |it: &Self| it.least(RISK_OF_AN_END).expect("it has runs enough");
        [least(self), -least(&self.reversed())]
    }
}
