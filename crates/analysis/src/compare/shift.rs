//! How far one side's values lie from the other's, and how sure that is, from their noise.
//!
//! It is Student's test on trimmed means: of the differences within pairs where the sides took
//! turns (Tukey and McLaughlin), and otherwise of the two sides (Yuen).

use std::f64::consts::FRAC_2_PI;

use super::Both;
use super::order::Order;
use crate::estimate::student_quantile;

/// One value in this many is trimmed from each end.
const TRIMMED_ONE_IN: usize = 5;
/// Trimming and pairing cost degrees of freedom, so they are done only where this many are left.
const LEAST_FREEDOM: usize = 4;
/// The drift is itself an estimate, so it and the error may be this many times what they seem.
const DRIFT_ALLOWANCE: f64 = 2.0;

#[derive(Clone, Copy, Debug)]
pub struct Shift {
    /// The middle of the base's values.
    pub base: f64,
    pub estimate: f64,
    error: f64,
    freedom: usize,
    /// How finely the values are known. This doubt does not average out.
    resolution: f64,
    /// How far the sides would lie apart if the trend within them went on from one to the other.
    /// Absent if they took turns.
    drift: Option<f64>,
    /// The least and the most that the shift can be, however few the runs.
    limits: Both<f64>,
    /// Those that have values are too few to tell by their limits, and not by choice.
    lacks_runs: bool,
}

/// A trimmed mean, and what its error is found from.
struct Middle {
    mean: f64,
    kept: usize,
    /// About the mean, with the trimmed values moved in to the ends of those kept.
    squares: f64,
}

impl Middle {
    fn of(values: &[f64], trims: bool) -> Self {
        let mut sorted = values.to_vec();
        sorted.sort_by(f64::total_cmp);
        let trimmed = if trims { values.len() / TRIMMED_ONE_IN } else { 0 };
        let kept = &sorted[trimmed..values.len() - trimmed];
        let moved = || sorted.iter().map(|value| value.clamp(kept[0], kept[kept.len() - 1]));
        let centre = moved().sum::<f64>() / values.len() as f64;
        let squares = moved().map(|value| (value - centre).powi(2)).sum();
        Self { mean: kept.iter().sum::<f64>() / kept.len() as f64, kept: kept.len(), squares }
    }

    fn freedom(&self) -> usize {
        self.kept - 1
    }

    fn variance(&self) -> f64 {
        self.squares / self.freedom().max(1) as f64
    }
}

pub fn median(mut values: Vec<f64>) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    Some((values.get(values.len() / 2)? + values[(values.len() - 1) / 2]) / 2.0)
}

/// From the earlier half of the values to the later.
fn trend(values: &[f64]) -> f64 {
    let half = values.len() / 2;
    let [early, late] = [0, values.len() - half].map(|at| median(values[at..at + half].to_vec()));
    late.zip(early).map_or(0.0, |(late, early)| late - early)
}

impl Shift {
    /// A value that is not finite stands for a run that has none. Absent if a side has no value.
    pub fn between(values: &Both<Vec<f64>>, order: &Order) -> Option<Self> {
        let in_order = |side: usize| order.runs[side].iter().map(move |&run| values[side][run]);
        let sides = [0, 1].map(|side| Vec::from_iter(in_order(side).filter(|it| it.is_finite())));
        if sides.iter().any(Vec::is_empty) {
            return None;
        }
        let differences = in_order(1).zip(in_order(0)).map(|(new, base)| new - base);
        let differences: Vec<_> = differences.filter(|it| it.is_finite()).collect();
        let lacks_runs = (0..2).any(|side| sides[side].len() < values[side].len());
        let mut shift = Self { lacks_runs, ..Self::of_sides(&sides, true) };
        if !order.is_interleaved {
            shift.drift = Some(trend(&sides[0]) + trend(&sides[1]));
        } else if differences.len() > LEAST_FREEDOM {
            let trims = Middle::of(&differences, true).freedom() >= LEAST_FREEDOM;
            let middle = Middle::of(&differences, trims);
            let error = (middle.variance() / middle.kept as f64).sqrt();
            shift = Self { estimate: middle.mean, error, freedom: middle.freedom(), ..shift };
        }
        Some(shift)
    }

    /// Of plain means, with no regard to the order of the runs.
    pub fn untrimmed(values: &Both<Vec<f64>>) -> Option<Self> {
        let mut sides = values.clone();
        sides.iter_mut().for_each(|side| side.retain(|value| value.is_finite()));
        sides.iter().all(|side| !side.is_empty()).then(|| Self::of_sides(&sides, false))
    }

    fn of_sides(sides: &Both<Vec<f64>>, may_trim: bool) -> Self {
        let middles = |trims| sides.each_ref().map(|values| Middle::of(values, trims));
        let freedom = |[base, new]: &Both<Middle>| base.freedom() + new.freedom();
        let middles = middles(may_trim && freedom(&middles(true)) >= LEAST_FREEDOM);
        let ([base, new], freedom) = (&middles, freedom(&middles));
        // A side with few runs can look steady by chance, and one with a single run always does.
        let pooled = (base.squares + new.squares) / freedom.max(1) as f64;
        let [parts, freedoms] = [
            [base, new].map(|side| side.variance().max(pooled) / side.kept as f64),
            [base, new]
                .map(|it| if it.variance() > pooled { it.freedom() } else { freedom } as f64),
        ];
        let variance = parts[0] + parts[1];
        // Satterthwaite's degrees of freedom, which are fewer if one side is much the noisier.
        let doubt = parts[0].powi(2) / freedoms[0] + parts[1].powi(2) / freedoms[1];
        let freedom = (variance.powi(2) / doubt).round().min(freedom as f64) as usize;
        let [least, most] = [f64::min, f64::max]
            .map(|pick| sides.each_ref().map(|side| side.iter().copied().fold(side[0], pick)));
        let ranges = most[0] - least[0] + most[1] - least[1];
        Self {
            base: base.mean,
            estimate: new.mean - base.mean,
            error: variance.sqrt(),
            freedom,
            resolution: 0.0,
            drift: None,
            limits: [least[1] - most[0] - ranges, most[1] - least[0] + ranges],
            lacks_runs: false,
        }
    }

    /// Noise is taken never to put all the runs of one side beyond all those of the other by `gap`
    /// and the ranges of both. Each value is known only to `resolution`.
    pub fn allowing(self, gap: f64, resolution: f64) -> Self {
        let limits = [self.limits[0] - gap, self.limits[1] + gap];
        Self { limits, resolution, ..self }
    }

    pub fn reversed(self) -> Self {
        let limits = [-self.limits[1], -self.limits[0]];
        Self { estimate: -self.estimate, drift: self.drift.map(|drift| -drift), limits, ..self }
    }

    /// Less what an upward drift may have added.
    pub fn without_drift(self) -> Self {
        let Some(drift) = self.drift else { return self };
        // With few runs, the margin is wide enough already to hold a drift that does not show.
        let widening =
            (self.freedom as f64 / LEAST_FREEDOM as f64).sqrt().clamp(1.0, DRIFT_ALLOWANCE);
        let estimate = self.estimate - DRIFT_ALLOWANCE * drift.max(0.0);
        Self { estimate, error: self.error * widening, ..self }
    }

    /// If the shift is no more than `level`, the chance of `true` is at most `risk`.
    pub fn is_above(&self, level: f64, risk: f64) -> bool {
        let excess = self.estimate - self.resolution - level;
        self.limits[0] > level && !self.lacks_runs
            || self.freedom > 0 && excess > 0.0 && tail(excess / self.error, self.freedom) <= risk
    }

    pub fn is_below(&self, level: f64, risk: f64) -> bool {
        self.reversed().is_above(-level, risk)
    }

    /// To two standard errors, where there are runs enough to have one.
    pub fn is_at_most(&self, level: f64) -> bool {
        self.estimate + 2.0 * self.error <= level
    }

    /// At 95%.
    pub fn interval(&self) -> Both<f64> {
        let margin = match self.freedom {
            0 => f64::INFINITY,
            freedom => student_quantile(freedom as f64) * self.error + self.resolution,
        };
        [(self.estimate - margin).max(self.limits[0]), (self.estimate + margin).min(self.limits[1])]
    }
}

/// The chance that Student's t exceeds `t`, by its finite series for whole degrees of freedom.
fn tail(t: f64, freedom: usize) -> f64 {
    let angle = (t / (freedom as f64).sqrt()).atan();
    let (sin, cos) = angle.sin_cos();
    let is_odd = freedom % 2 == 1;
    let (mut term, mut sum) = (if is_odd { cos } else { 1.0 }, 0.0);
    for power in (freedom % 2..freedom - 1).step_by(2) {
        sum += term;
        term *= cos * cos * (power + 1) as f64 / (power + 2) as f64;
    }
    let within = if is_odd { FRAC_2_PI * (angle + sin * sum) } else { sin * sum };
    (1.0 - within) / 2.0
}

#[cfg(test)]
mod tests {
    #[test]
    fn tails_match_the_tables() {
        let table = [(12.706, 1, 0.025), (22.327, 2, 1e-3), (5.893, 5, 1e-3), (3.646, 30, 5e-4)];
        for (t, freedom, chance) in table {
            assert!((super::tail(t, freedom) / chance - 1.0).abs() < 0.002, "{freedom}");
        }
    }
}
