//! What changed in one row, and whether that is a regression by itself.

use std::cmp::Ordering;

use super::gate::{Gate, has_grown, shift_of_logarithms};
use super::matching::Match;
use super::order::Order;
use super::series::Series;
use super::shift::{Shift, median};
use super::{Cause, Change, Code, Risk, RowChange, Sides, Verdict};

/// A row with less of the time must add as much as one of this size would at the threshold.
const FULL_SHARE: f64 = 0.05;

pub struct RowJudge<'a> {
    pub order: &'a Order,
    pub threshold_pct: f64,
    /// Of the base's rows.
    pub total_ns: f64,
}

impl RowJudge<'_> {
    pub fn row(&self, found: &Match, series: &Series, risk: Risk) -> RowChange {
        let share = series.usual_ns()[0] / self.total_ns.max(1.0);
        let threshold_pct =
            (share > 0.0).then(|| self.threshold_pct * (FULL_SHARE / share).max(1.0));
        let gate = |times| Gate::new(times, series, series.is_even(), self.order);
        // Work that comes and goes, as with autotuning, counts only towards the total.
        let is_always_there = series.time.mean.iter().flatten().all(|&ns| ns > 0.0);
        let (each, time) = (gate(&series.each), gate(&series.time).filter(|_| is_always_there));
        // With the same counts of one size throughout, the two are one test.
        let has_one_count = series.count.iter().flatten().all(|&n| n == series.count[0][0]);
        let risk = risk.part(if has_one_count && found.has_one_size() { 1.0 } else { 0.5 });
        let verdict = threshold_pct.and_then(|pct| {
            let gates = each.iter().chain(&time);
            gates.map(|gate| gate.verdict((pct / 100.0).ln_1p(), risk)).max()
        });

        let threshold = (self.threshold_pct / 100.0).ln_1p();
        let change = |gate: &Gate| gate.change(threshold, risk.false_alarm);
        let causes = self.causes(found, series, [each.as_ref(), time.as_ref()], risk.false_alarm);
        let (each, time) = (each.as_ref().map(change), time.as_ref().map(change));
        let [added_ns, added_ns_low, added_ns_high] = self.added(series, time).map(f64::round);
        let (row, base) = (found.row(), found.rows[0].first());
        RowChange {
            name: row.name.clone(),
            is_demangled: row.is_demangled,
            base_name: base.map(|base| &base.name).filter(|name| **name != row.name).cloned(),
            api: row.api.clone(),
            kind: row.kind.clone(),
            verdict: verdict.unwrap_or(Verdict::Pass),
            causes,
            share,
            threshold_pct,
            count: series.count.clone().map(|runs| median(runs).unwrap_or(0.0)).into(),
            each,
            time,
            added_ns,
            added_ns_low,
            added_ns_high,
            registers: of_code(found, |code| code.registers),
            spills: of_code(found, |code| code.spills),
            runs_ns: series.runs_ns(),
        }
    }

    /// A change is named from the plain threshold on, though the row be too small to fail.
    fn causes(
        &self,
        found: &Match,
        series: &Series,
        [each, time]: [Option<&Gate>; 2],
        risk: f64,
    ) -> Vec<Cause> {
        match series.count.each_ref().map(|runs| runs.iter().any(|&count| count > 0.0)) {
            [false, _] => return vec![Cause::New],
            [_, false] => return vec![Cause::Gone],
            _ => {}
        }
        let threshold = (self.threshold_pct / 100.0).ln_1p();
        let direction = |gate: Option<&Gate>| {
            gate.map_or(Ordering::Equal, |gate| gate.direction(threshold, risk))
        };
        // Counts are exact, so runs that are all apart need no allowance for noise.
        let count = shift_of_logarithms(&series.count, self.order);
        let grew = |shift: Option<Shift>| shift.is_some_and(|it| has_grown(it, threshold, risk));
        let count = grew(count).cmp(&grew(count.map(Shift::reversed)));
        let (speed, whole) = (direction(each), direction(time));
        let is_unexplained = whole.is_ne() && whole != speed && whole != count;
        let [base, new] = found.rows.each_ref().map(|rows| (&rows[0].name, &rows[0].code.shaders));
        let causes = [
            (speed.is_gt(), Cause::Slower),
            (speed.is_lt(), Cause::Faster),
            (count.is_gt(), Cause::MoreOften),
            (count.is_lt(), Cause::LessOften),
            (
                !found.has_one_size() && (is_unexplained || each.is_none() && time.is_some()),
                Cause::OtherSizes,
            ),
            (base != new, Cause::Edited),
        ];
        causes.into_iter().filter_map(|(holds, cause)| holds.then_some(cause)).collect()
    }

    /// The estimate, and the ends of its interval.
    fn added(&self, series: &Series, time: Option<Change>) -> [f64; 3] {
        if let Some(Change { base_ns, change_pct, change_pct_low, change_pct_high, .. }) = time {
            return [change_pct, change_pct_low, change_pct_high].map(|pct| base_ns * pct / 100.0);
        }
        Shift::between(&series.time.mean, self.order).map_or([0.0; 3], |shift| {
            let [low, high] = shift.allowing(shift.estimate.abs() / 2.0, 0.0).interval();
            [shift.estimate, low, high]
        })
    }
}

fn of_code(found: &Match, figure: fn(&Code) -> Option<u64>) -> Option<Sides<u64>> {
    let most = |side: usize| found.rows[side].iter().filter_map(|row| figure(&row.code)).max();
    Some(Sides { base: most(0)?, new: most(1)? })
}
