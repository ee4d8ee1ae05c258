//! The verdict on one time, from its means and its tenth percentiles.

use super::order::Order;
use super::precedence::End;
use super::series::{Series, Times, Values};
use super::shift::Shift;
use super::{Both, Change, Figure, Risk, Verdict};

/// Noise is taken never to put every run of one side this many times above every run of the
/// other, if both are steady. It is all that there is to go on with one run a side.
const GAP_OF_P10: f64 = 2.0;
const GAP_OF_MEANS: f64 = 10.0;
/// The width of a histogram's bucket.
const P10_RESOLUTION: f64 = 0.008;
/// A pass needs enough samples to have met executions this many times the usual length, if there
/// were enough of them to add the threshold.
const RARE_LENGTH: f64 = 5.0;

/// Shifts are of logarithms, and so are the thresholds that they are set against.
pub struct Gate {
    mean: Shift,
    p10: Shift,
    /// Of p10.
    ends: Vec<End>,
    /// Of the mean over p10, untrimmed: a few slow executions are met by only some of the runs.
    tail: Shift,
    is_even: bool,
    /// Whether percentiles can show a change at all.
    trusts_p10: bool,
    /// The part of the new side's time that one sample stands for.
    part_per_sample: f64,
}

#[derive(Clone, Copy)]
enum Evidence {
    Mean,
    P10,
    /// With its levels and its interval.
    End(Both<f64>, Both<f64>),
}

impl Evidence {
    fn reversed(self) -> Self {
        match self {
            Self::End([base, new], [low, high]) => Self::End([new, base], [-high, -low]),
            other => other,
        }
    }
}

fn logarithms(values: &Values) -> Values {
    values.each_ref().map(|runs| runs.iter().map(|value| value.ln()).collect())
}

pub fn shift_of_logarithms(values: &Values, order: &Order) -> Option<Shift> {
    Shift::between(&logarithms(values), order)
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
        let tails = [0, 1].map(|side| {
            let runs = times.mean[side].iter().zip(&times.p10[side]);
            runs.map(|(mean, p10)| mean / p10.max(1.0)).collect()
        });
        let tail = Shift::untrimmed(&logarithms(&tails))?;
        let ends = End::both(logarithms(&times.p10), order, P10_RESOLUTION);
        Some(Self { mean, p10, ends, tail, is_even, trusts_p10: true, part_per_sample: 0.0 })
    }

    /// For a sum of rows. Their percentiles miss work that moves out of one's long executions.
    pub fn of_total(self, part_per_sample: f64) -> Self {
        Self { trusts_p10: self.is_even, ends: Vec::new(), part_per_sample, ..self }
    }

    /// What shows it to have grown. Percentiles count unless the means say otherwise.
    fn growth(&self, threshold: f64, false_alarm: f64) -> Option<Evidence> {
        if has_grown(self.mean, threshold, false_alarm / 3.0) {
            return Some(Evidence::Mean);
        }
        let is_denied = self.mean.is_below(threshold, Risk::WHOLE.miss)
            || !self.is_even && self.mean.estimate < threshold / 2.0;
        if is_denied || !self.trusts_p10 {
            return None;
        }
        if has_grown(self.p10, threshold, false_alarm / 3.0) {
            return Some(Evidence::P10);
        }
        self.ends.iter().find_map(|end| {
            let (levels, least) = (end.levels(), end.least(false_alarm / 6.0)?);
            let has_grown = levels[1] - levels[0] >= threshold && least > threshold / 2.0;
            has_grown.then_some(Evidence::End(levels, end.interval()?))
        })
    }

    fn fall(&self, threshold: f64, false_alarm: f64) -> Option<Evidence> {
        let [mean, p10] = [self.mean, self.p10].map(Shift::reversed);
        let ends = self.ends.iter().map(End::reversed).collect();
        Self { mean, p10, ends, ..*self }.growth(threshold, false_alarm).map(Evidence::reversed)
    }

    /// Whether it has surely risen or fallen.
    pub fn direction(&self, threshold: f64, false_alarm: f64) -> std::cmp::Ordering {
        let has_fallen = self.fall(threshold, false_alarm).is_some();
        self.growth(threshold, false_alarm).is_some().cmp(&has_fallen)
    }

    /// Its means would show growth, if this were the only row and the only look.
    fn is_suspect(&self, threshold: f64) -> bool {
        self.mean.estimate >= threshold && self.mean.is_above(threshold / 2.0, Risk::WHOLE.miss)
    }

    fn is_clear(&self, threshold: f64, miss: f64) -> bool {
        let rare_part = threshold / (RARE_LENGTH - 1.0);
        let has_met_the_rare = (-rare_part / self.part_per_sample).exp() <= miss;
        // With no trimming to hide it, the tail may grow by what the percentiles leave.
        let has_no_new_tail = self.tail.is_at_most(threshold - self.p10.estimate);
        self.mean.is_below(threshold, miss) && has_met_the_rare && has_no_new_tail
    }

    pub fn verdict(&self, threshold: f64, risk: Risk) -> Verdict {
        if self.growth(threshold, risk.false_alarm).is_some() {
            Verdict::Regression
        } else if self.is_clear(threshold, risk.miss) {
            Verdict::Pass
        } else {
            Verdict::Inconclusive
        }
    }

    /// By the figure that shows a change, else by the means unless the percentiles say more.
    pub fn change(&self, threshold: f64, false_alarm: f64) -> Change {
        let [mean, p10] = [self.mean, self.p10].map(|shift| shift.interval());
        let is_vague = mean[1] >= threshold && mean[1] - mean[0] > p10[1] - p10[0];
        let otherwise = if is_vague && self.is_even && !self.is_suspect(threshold) {
            Figure::P10
        } else {
            Figure::Mean
        };
        let found = self.growth(threshold, false_alarm).or(self.fall(threshold, false_alarm));
        match found {
            Some(Evidence::Mean) => self.change_by(Figure::Mean),
            Some(Evidence::P10) => self.change_by(Figure::P10),
            Some(Evidence::End(levels, interval)) => change(Figure::P10, levels, interval),
            None => self.change_by(otherwise),
        }
    }

    pub fn change_by(&self, by: Figure) -> Change {
        let shift = if by == Figure::Mean { self.mean } else { self.p10 };
        change(by, [shift.base, shift.base + shift.estimate], shift.interval())
    }
}

fn change(by: Figure, levels: Both<f64>, [low, high]: Both<f64>) -> Change {
    let [change_pct, change_pct_low, change_pct_high] =
        [levels[1] - levels[0], low, high].map(|log| (1e4 * log.exp_m1()).round() / 100.0);
    let [base_ns, new_ns] = levels.map(|log| log.exp().round());
    Change { by, base_ns, new_ns, change_pct, change_pct_low, change_pct_high }
}
