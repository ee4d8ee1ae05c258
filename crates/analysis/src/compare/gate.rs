//! The verdict on one time, from its means and its tenth percentiles.

use super::order::Order;
use super::series::{Series, Times, Values};
use super::shift::Shift;
use super::{Change, Figure, Risk, Verdict};

/// Noise is taken never to put every run of one side this many times above every run of the
/// other. It is all that there is to go on with one run a side.
const GAP_OF_P10: f64 = 2.0;
const GAP_OF_MEANS: f64 = 10.0;
/// The width of a histogram's bucket.
const P10_RESOLUTION: f64 = 0.008;

/// Shifts are of logarithms, and so are the thresholds that they are set against.
pub struct Gate {
    mean: Shift,
    p10: Shift,
    is_even: bool,
}

pub fn shift_of_logarithms(values: &Values, order: &Order) -> Option<Shift> {
    let logarithms = values.each_ref().map(|runs| runs.iter().map(|value| value.ln()).collect());
    Shift::between(&logarithms, order)
}

/// It reaches the threshold, and is surely over half of it.
pub fn has_grown(shift: Shift, threshold: f64, risk: f64) -> bool {
    shift.estimate >= threshold && shift.without_drift().is_above(threshold / 2.0, risk)
}

impl Gate {
    /// `times` are among those of `series`. Absent if a side has no time.
    pub fn new(times: &Times, series: &Series, is_even: bool, order: &Order) -> Option<Self> {
        let gap = if series.is_thin() { GAP_OF_MEANS } else { GAP_OF_P10 };
        let mean = shift_of_logarithms(&times.mean, order)?.allowing(GAP_OF_MEANS.ln(), 0.0);
        let p10 = shift_of_logarithms(&times.p10, order);
        let p10 = p10.map_or(mean, |shift| shift.allowing(gap.ln(), P10_RESOLUTION));
        Some(Self { mean, p10, is_even })
    }

    /// The figure that shows it to have grown. Percentiles count unless the means say otherwise.
    fn growth(&self, threshold: f64, false_alarm: f64) -> Option<Figure> {
        let has_grown = |shift| has_grown(shift, threshold, false_alarm / 2.0);
        if has_grown(self.mean) {
            return Some(Figure::Mean);
        }
        let is_denied = self.mean.is_below(threshold, Risk::WHOLE.miss);
        (has_grown(self.p10) && !is_denied).then_some(Figure::P10)
    }

    fn fall(&self, threshold: f64, false_alarm: f64) -> Option<Figure> {
        let [mean, p10] = [self.mean, self.p10].map(Shift::reversed);
        Self { mean, p10, ..*self }.growth(threshold, false_alarm)
    }

    /// Whether it has surely risen or fallen.
    pub fn direction(&self, threshold: f64, false_alarm: f64) -> std::cmp::Ordering {
        let has_fallen = self.fall(threshold, false_alarm).is_some();
        self.growth(threshold, false_alarm).is_some().cmp(&has_fallen)
    }

    pub fn verdict(&self, threshold: f64, risk: Risk) -> Verdict {
        let is_clear = |shift: Shift| shift.is_below(threshold, risk.miss);
        let is_suspect = has_grown(self.mean, threshold, Risk::WHOLE.miss);
        if self.growth(threshold, risk.false_alarm).is_some() {
            Verdict::Regression
        } else if is_clear(self.mean) || self.is_even && is_clear(self.p10) && !is_suspect {
            Verdict::Pass
        } else {
            Verdict::Inconclusive
        }
    }

    /// By the figure that shows a change, else by the means unless the percentiles say more.
    pub fn change(&self, threshold: f64, false_alarm: f64) -> Change {
        let [mean, p10] = [self.mean, self.p10].map(|shift| shift.interval());
        let is_vague = mean[1] >= threshold && mean[1] - mean[0] > p10[1] - p10[0];
        let is_suspect = has_grown(self.mean, threshold, Risk::WHOLE.miss);
        let otherwise = if is_vague && !is_suspect { Figure::P10 } else { Figure::Mean };
        let found = self.growth(threshold, false_alarm).or(self.fall(threshold, false_alarm));
        self.change_by(found.unwrap_or(otherwise))
    }

    pub fn change_by(&self, by: Figure) -> Change {
        let shift = if by == Figure::Mean { self.mean } else { self.p10 };
        let [low, high] = shift.interval();
        let [change_pct, change_pct_low, change_pct_high] =
            [shift.estimate, low, high].map(|log| (1e4 * log.exp_m1()).round() / 100.0);
        let [base_ns, new_ns] = [0.0, shift.estimate].map(|log| (shift.base + log).exp().round());
        Change { by, base_ns, new_ns, change_pct, change_pct_low, change_pct_high }
    }
}
