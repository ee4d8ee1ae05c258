//! Judges the whole, and then names the rows that explain it.

use std::cmp::Reverse;

use super::basis::{Amounts, Shared, have_frames};
use super::gate::Gate;
use super::matching::{Match, matches};
use super::order::Order;
use super::row::RowJudge;
use super::series::{Series, Values};
use super::{
    Basis, Both, Comparison, Error, Figure, Risk, RowChange, Side, TotalChange, Verdict, notes,
};
use crate::Filter;

/// The part of the risk of a false alarm that the total has. Rows share the rest by their time.
const TOTALS_RISK: f64 = 0.25;
/// Where the total has grown, a row that surely adds this part of the growth is at fault.
const LEAST_OF_GROWTH: f64 = 0.1;

#[derive(Clone, Debug)]
pub struct Options {
    /// The smallest slowdown that matters.
    pub threshold_pct: f64,
    /// Chooses rows by their names and labels.
    pub only: Option<Filter>,
    /// By default, the one that suits the runs.
    pub per: Option<Basis>,
}

impl Default for Options {
    fn default() -> Self {
        Self { threshold_pct: 3.0, only: None, per: None }
    }
}

impl Options {
    fn chooses(&self, found: &Match) -> bool {
        let rows = found.rows.iter().flatten();
        let mut texts = rows.flat_map(|row| row.labels.iter().chain([&row.name]));
        self.only.as_ref().is_none_or(|only| texts.any(|text| only.matches(text)))
    }
}

pub fn compare(sides: Both<&Side>, options: &Options, risk: Risk) -> Result<Comparison, Error> {
    sides[0].check_alike(sides[1])?;
    let (order, runs) = (Order::of(sides), sides.map(|side| side.runs.len()));
    let found: Vec<_> = matches(sides).into_iter().map(|one| (one.cells(runs), one)).collect();
    let shared = Shared::of(found.iter().flat_map(|(cells, _)| cells), runs);
    let per = options.per.unwrap_or_else(|| Basis::suited_to(sides, &shared));
    if per == Basis::Frame && !have_frames(sides) {
        return Err(Error::NoFrames);
    }
    let amounts = Amounts::new(per, sides, &shared);
    let chosen = found.iter().filter(|(_, one)| options.chooses(one));
    let chosen: Vec<_> =
        chosen.map(|(cells, one)| (one, Series::of(cells, &amounts, runs))).collect();
    if chosen.is_empty() {
        return Err(Error::NothingChosen);
    }

    let mut whole = Series::empty(runs);
    chosen.iter().for_each(|(_, series)| whole.add(series));
    let larger_ns = |series: &Series| series.usual_ns().into_iter().fold(0.0, f64::max);
    let all_ns: f64 = chosen.iter().map(|(_, series)| larger_ns(series)).sum();
    let judge = RowJudge {
        order: &order,
        threshold_pct: options.threshold_pct,
        total_ns: chosen.iter().map(|(_, series)| series.usual_ns()[0]).sum(),
    };
    let total = judge_total(whole, sides, options, &order, risk.part(TOTALS_RISK))?;
    let rows = chosen.iter().filter(|(_, series)| series.count.iter().flatten().any(|&n| n > 0.0));
    let rows = rows.map(|(one, series)| {
        judge.row(one, series, risk.part((1.0 - TOTALS_RISK) * larger_ns(series) / all_ns.max(1.0)))
    });
    let rows = ranked(rows.collect(), &total);

    let is_at_fault = |row: &&RowChange| row.verdict == Verdict::Regression;
    let mut comparison = Comparison {
        verdict: rows.iter().map(|row| row.verdict).fold(total.verdict, Verdict::max),
        threshold_pct: options.threshold_pct,
        per,
        interleaved: order.is_interleaved,
        only_chosen: options.only.is_some(),
        sides: sides.map(notes::summary).into(),
        total,
        notes: Vec::new(),
        regressions: rows.iter().filter(is_at_fault).cloned().collect(),
        rows,
    };
    comparison.notes = notes::notes(&comparison, sides);
    Ok(comparison)
}

fn judge_total(
    mut whole: Series,
    sides: Both<&Side>,
    options: &Options,
    order: &Order,
    risk: Risk,
) -> Result<TotalChange, Error> {
    let (is_even, part_per_sample) = (whole.is_even(), whole.part_per_sample());
    if options.only.is_none() {
        let factors: Values =
            sides.map(|side| side.runs.iter().map(|run| run.busy_factor).collect());
        whole.scale_means(&factors);
    }
    let gate = Gate::new(&whole.time, &whole, is_even, order).ok_or(Error::NothingTimed)?;
    let gate = gate.of_total(part_per_sample);
    Ok(TotalChange {
        verdict: gate.verdict((options.threshold_pct / 100.0).ln_1p(), risk),
        mean: gate.change_by(Figure::Mean),
        p10: gate.change_by(Figure::P10),
        runs_ns: whole.runs_ns(),
    })
}

/// Those at fault first, then those that changed, those in doubt and the rest.
fn ranked(mut rows: Vec<RowChange>, total: &TotalChange) -> Vec<RowChange> {
    if total.verdict == Verdict::Regression {
        let growth_ns = rows.iter().map(|row| row.added_ns).sum::<f64>();
        let growth_ns = growth_ns.max(total.mean.base_ns * total.mean.change_pct_low / 100.0);
        for row in rows.iter_mut().filter(|row| row.added_ns_low > 0.0) {
            if row.added_ns >= LEAST_OF_GROWTH * growth_ns {
                row.verdict = Verdict::Regression;
            }
        }
    }
    rows.sort_by_key(|row| {
        let is_at_fault = row.verdict == Verdict::Regression;
        let has_changed = is_at_fault || !row.causes.is_empty();
        let size = if has_changed { row.added_ns.abs() } else { row.share };
        Reverse((is_at_fault, has_changed, row.verdict, size.to_bits()))
    });
    rows
}
