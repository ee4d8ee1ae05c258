//! A comparison in words, for the table, Markdown and the page alike. Nothing here is escaped.

use std::collections::BTreeSet;

use gputime_analysis::compare::{
    Basis, Cause, Change, Comparison, Figure, RowChange, SideSummary, Sides, Verdict,
};
use gputime_analysis::{Group, Row};

use crate::print::names::row_names;
use crate::print::text::{counted, duration, number};

pub const COMMAND_WIDTH: usize = 300;
const USUAL_ROWS: usize = 10;
const ABSENT: &str = "-";

pub const COLUMNS: [&str; 8] =
    ["verdict", "change", "95% interval", "adds", "base each", "new each", "count", "finding"];

pub fn is_text(column: usize) -> bool {
    column == 0 || column >= COLUMNS.len() - 1
}

pub fn title(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Pass => "no regression",
        Verdict::Inconclusive => "inconclusive",
        Verdict::Regression => "regression",
    }
}

/// Why the verdict is what it is.
pub fn reason(comparison: &Comparison) -> String {
    let threshold = format!("the threshold of {}%", comparison.threshold_pct);
    let rows = comparison.rows.iter().filter(|row| row.verdict == comparison.verdict).count();
    let total = (comparison.total.verdict == comparison.verdict).then(|| "the total".to_owned());
    let parts = total.into_iter().chain((rows > 0).then(|| counted(rows as u64, "row")));
    let parts = Vec::from_iter(parts).join(" and ");
    match comparison.verdict {
        Verdict::Pass => format!("nothing that matters grew by {threshold}"),
        Verdict::Regression => format!("{parts} grew by more than {threshold}"),
        Verdict::Inconclusive => format!(
            "for {parts}, noise could hide a slowdown past {threshold}; try more runs or longer \
             ones, more samples (--budget, or --mode command), or a quieter machine"
        ),
    }
}

pub fn unit(comparison: &Comparison) -> &'static str {
    match comparison.per {
        Basis::Frame => "a frame",
        Basis::Run => "a run",
        Basis::Execution => "for the base's executions",
    }
}

pub fn total_name(comparison: &Comparison) -> &'static str {
    if comparison.only_chosen { "Chosen" } else { "GPU time" }
}

pub fn total(comparison: &Comparison) -> String {
    let (mean, p10) = (&comparison.total.mean, &comparison.total.p10);
    let [base, new] = [mean.base_ns, mean.new_ns].map(time);
    let [mean, p10] =
        [mean, p10].map(|it| format!("{} ({})", percent(it.change_pct), interval(it)));
    format!("{base} → {new} {}, {mean}; by p10 {p10}", unit(comparison))
}

pub fn runs(side: &SideSummary) -> String {
    counted(side.runs as u64, "run")
}

pub fn gpus(side: &SideSummary) -> String {
    let names = BTreeSet::from_iter(side.devices.iter().map(|device| device.name.as_str()));
    Vec::from_iter(names).join(", ")
}

pub fn time(ns: f64) -> String {
    duration(ns as u64)
}

fn signed_time(ns: f64) -> String {
    format!("{}{}", if ns < 0.0 { '-' } else { '+' }, time(ns.abs()))
}

pub fn percent(pct: f64) -> String {
    let pct = if pct.abs() < 0.05 { 0.0 } else { pct };
    format!("{pct:+.*}%", usize::from(pct.abs() < 99.95))
}

pub fn interval(change: &Change) -> String {
    format!("{} to {}", percent(change.change_pct_low), percent(change.change_pct_high))
}

/// The change that goes with a row's finding.
pub fn change_of(row: &RowChange) -> Option<Change> {
    let has = |cause| row.causes.contains(&cause);
    let is_in_amount = has(Cause::MoreOften)
        || has(Cause::OtherSizes)
        || has(Cause::LessOften) && !has(Cause::Slower);
    if is_in_amount { row.time } else { row.each.or(row.time) }
}

/// One for each of [`COLUMNS`].
pub fn cells(row: &RowChange) -> [String; 8] {
    let verdict = match row.verdict {
        Verdict::Pass => "ok",
        Verdict::Inconclusive => "unclear",
        Verdict::Regression => "FAIL",
    };
    let has_time = row.runs_ns.both().into_iter().flatten().any(|&ns| ns > 0.0);
    let added = |ns| Some(signed_time(ns)).filter(|_| has_time);
    let change = change_of(row);
    let alone = |cause, count: f64| {
        let is_known = has_time && count > 0.0 && row.causes.contains(&cause);
        is_known.then(|| time(row.added_ns.abs() / count))
    };
    let mark = |change: &Change| if change.by == Figure::P10 { "*" } else { "" };
    let in_time = || Some(format!("{} to {}", added(row.added_ns_low)?, added(row.added_ns_high)?));
    [
        Some(verdict.into()),
        change.map(|change| format!("{}{}", mark(&change), percent(change.change_pct))),
        change.as_ref().map(interval).or_else(in_time),
        added(row.added_ns),
        row.each.map(|each| time(each.base_ns)).or(alone(Cause::Gone, row.count.base)),
        row.each.map(|each| time(each.new_ns)).or(alone(Cause::New, row.count.new)),
        Some(from_to(row.count.both().map(|&count| amount(count)))),
        Some(Vec::from_iter(row.causes.iter().map(|&cause| cause_name(cause))).join(", ")),
    ]
    .map(|cell| cell.unwrap_or(ABSENT.into()))
}

fn from_to([base, new]: [String; 2]) -> String {
    if base == new { base } else { format!("{base} → {new}") }
}

fn amount(count: f64) -> String {
    if count >= 100.0 || count.fract() == 0.0 {
        number(count.round() as u64)
    } else {
        format!("{count:.2}")
    }
}

fn cause_name(cause: Cause) -> &'static str {
    match cause {
        Cause::Slower => "slower",
        Cause::Faster => "faster",
        Cause::MoreOften => "more often",
        Cause::LessOften => "less often",
        Cause::OtherSizes => "other sizes",
        Cause::New => "new",
        Cause::Gone => "gone",
        Cause::Edited => "edited",
    }
}

/// How its registers and spills changed, if they did.
pub fn compiled(row: &RowChange) -> Option<String> {
    let changed = |(name, figures): (&str, &Option<Sides<u64>>)| {
        let Sides { base, new } = figures.as_ref().filter(|it| it.base != it.new)?;
        Some(format!("{name} {base} → {new}"))
    };
    let parts = [("registers", &row.registers), ("spills", &row.spills)].map(changed);
    parts.into_iter().flatten().reduce(|all, more| format!("{all}, {more}"))
}

pub fn shown(comparison: &Comparison, top: Option<usize>) -> &[RowChange] {
    let most = top.unwrap_or(USUAL_ROWS.max(comparison.regressions.len()));
    &comparison.rows[..most.min(comparison.rows.len())]
}

/// As `report` has them, in at most `room` columns. Control codes are spelled out.
pub fn names(rows: &[RowChange], room: usize) -> Vec<String> {
    let named = |row: &RowChange| Row {
        group: Group { name: Some(row.name.clone()), ..Group::default() },
        symbol: row.is_demangled.then(String::new),
        ..Row::default()
    };
    row_names(&Vec::from_iter(rows.iter().map(named)), room, false)
}

/// The remarks that a table of these rows needs.
pub fn legend(comparison: &Comparison, rows: &[RowChange]) -> Vec<String> {
    let hidden = &comparison.rows[rows.len()..];
    let is_excused =
        |row: &RowChange| row.verdict == Verdict::Pass && row.causes.contains(&Cause::Slower);
    let changed = hidden.iter().filter(|row| !row.causes.is_empty()).count();
    let remarks = [
        (!hidden.is_empty()).then(|| {
            let more = counted(hidden.len() as u64, "more row");
            format!("{more}, {changed} with a finding; --top N shows more")
        }),
        (rows.iter().filter_map(change_of).any(|change| change.by == Figure::P10)).then(|| {
            "* is by p10, the time of the quick executions, as the means are noisier".into()
        }),
        rows.iter()
            .any(is_excused)
            .then(|| "a row that is slower and ok adds too little to matter".into()),
        (comparison.per == Basis::Frame).then(|| "adds and count are for one frame".into()),
    ];
    remarks.into_iter().flatten().collect()
}
