//! The counters of a report's rows.

use gputime_analysis::{Evidence, Limit, Report, Row};
use gputime_trace::Reading;
use unicode_width::UnicodeWidthStr;

use super::names::row_names;
use super::table::{ABSENT, align};
use super::text::{Sheet, bytes, counted, duration, inert, number, width};

const NAME_WIDTH: usize = 40;
const GAP_WIDTH: usize = 2;

fn was_wanted(row: &Row) -> bool {
    row.counters.is_some() || row.counters_incomplete.is_some()
}

pub fn has_counters(report: &Report) -> bool {
    report.rows.iter().any(was_wanted)
}

/// The first reading of each counter that any of the rows has.
pub fn columns(rows: &[Row]) -> Vec<&Reading> {
    let mut columns: Vec<&Reading> = Vec::new();
    for reading in rows.iter().flat_map(|row| &row.counters).flat_map(|all| &all.0) {
        if columns.iter().all(|known| known.name != reading.name) {
            columns.push(reading);
        }
    }
    columns
}

/// Of the first `most` rows that have any. Counters that do not fit go in further tables.
pub fn table(report: &Report, most: usize, sheet: &mut Sheet) {
    let wanted = || report.rows.iter().filter(|row| was_wanted(row));
    let mut rows: Vec<_> = wanted().take(most).cloned().collect();
    if rows.is_empty() {
        return;
    }
    rows.iter_mut()
        .for_each(|row| row.group.name = row.group.name.take().or(row.group.shader.take()));
    let names = row_names(&rows, NAME_WIDTH, false).into_iter().zip(&rows);
    let names = names.map(|(name, row)| name + marks(row));
    let names = Vec::from_iter(["per execution".into()].into_iter().chain(names));
    let column_width = |cells: &[String]| cells.iter().map(|it| it.width()).max().unwrap_or(0);
    let (mut tables, mut used) = (vec![vec![names.clone()]], column_width(&names));
    for Reading { name, unit, .. } in columns(&rows) {
        let values = rows.iter().map(|row| row.counters.as_ref().and_then(|all| all.get(name)));
        let values = values.map(|value| value.map_or(ABSENT.into(), |it| amount(it, unit)));
        let cells = Vec::from_iter([inert(name)].into_iter().chain(values));
        let needed = column_width(&cells) + GAP_WIDTH;
        if used + needed > width() && used > column_width(&names) {
            tables.push(vec![names.clone()]);
            used = column_width(&names);
        }
        used += needed;
        tables.last_mut().into_iter().for_each(|table| table.push(cells.clone()));
    }
    for table in tables.into_iter().filter(|table| table.len() > 1) {
        let line = |index: usize| table.iter().map(|column| column[index].clone()).collect();
        sheet.gap();
        sheet.text += &align(&Vec::from_iter((0..names.len()).map(line)), |index| index == 0);
    }
    let line = |(name, row): (&String, &Row)| Some(vec![name.clone(), verdict(row)?]);
    let verdicts = Vec::from_iter(names[1..].iter().zip(&rows).filter_map(line));
    if !verdicts.is_empty() {
        sheet.gap();
        sheet.text += &align(&verdicts, |_| true);
    }
    if let hidden @ 1.. = wanted().count() - rows.len() {
        sheet.legend(&format!(
            "{} with counters; --top N shows more",
            counted(hidden as u64, "more row")
        ));
    }
    let incomplete = || wanted().filter(|row| row.counters_incomplete.is_some());
    if let count @ 1.. = incomplete().count() as u64 {
        let passes =
            incomplete().filter_map(|row| row.counters_passes_left).fold(0, u64::saturating_add);
        sheet.legend(&format!(
            "! is incomplete: work in {} lacks {}, and is left out of the means; unless a notice gives another cause, \
             run for longer, ask for fewer counters, or record with --rerun",
            counted(count, "row"),
            counted(passes, "pass"),
        ));
    }
    if rows.iter().any(|row| row.counters_vary.is_some()) {
        sheet.legend(
            "? varies: repeats did different work, so these are means of a few, and passes may not \
             agree; choose like work with --start and --count",
        );
    }
}

pub fn verdict(row: &Row) -> Option<String> {
    let Evidence { memory, arithmetic, activity, fill } = Evidence::of(row.counters.as_ref()?)?;
    Some(match row.verdict? {
        Limit::Memory => {
            format!("bound by memory: {memory:.0}% of peak, arithmetic {arithmetic:.0}%")
        }
        Limit::Arithmetic => {
            format!("bound by arithmetic: {arithmetic:.0}% of peak, memory {memory:.0}%")
        }
        Limit::TooSmall => {
            format!("too small: fills {fill:.0}% of the GPU, which is {activity:.0}% active")
        }
        Limit::Latency => {
            format!("waits on latency: memory {memory:.0}% of peak, arithmetic {arithmetic:.0}%")
        }
    })
}

fn marks(row: &Row) -> &'static str {
    match (row.counters_incomplete.is_some(), row.counters_vary.is_some()) {
        (true, true) => " !?",
        (true, false) => " !",
        (false, true) => " ?",
        (false, false) => "",
    }
}

pub fn amount(value: f64, unit: &str) -> String {
    let whole = (value >= 0.0).then_some(value.round() as u64);
    match (unit, whole) {
        ("percent" | "%", _) => format!("{value:.1}%"),
        ("ns", Some(ns)) => duration(ns),
        ("bytes", Some(count)) => bytes(count),
        ("bytes/s", Some(count)) => bytes(count) + "/s",
        (_, Some(count)) if value >= 100.0 || value.fract() == 0.0 => number(count),
        _ if value.abs() < 0.01 => format!("{value:.2e}"),
        _ => format!("{value:.2}"),
    }
}
