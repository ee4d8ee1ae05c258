//! The terminal's wording, in pieces that the page of `gputime view` lays out.

use gputime_analysis::{BindingSummary, Query, Report, Row};
use serde::Serialize;

pub use super::names::row_names;
pub use super::summary::{marks, why_slow};
pub use super::table::{interval, median, total};
use super::text::{counted, duration, number};
pub use super::text::{inert, shorten};
use super::{bindings, busy, readings, summary, table};

/// The page's table has these columns itself.
const IN_TABLE: [&str; 8] =
    ["share", "total", "95% interval", "count", "timed", "median", "p99", "name"];

pub fn entries(report: &Report, query: &Query) -> Vec<(String, String)> {
    summary::summary_sheet(report, query, None).entries
}

/// What limits the speed, in a few words.
pub fn verdict(report: &Report) -> Option<String> {
    let verdicts = report.devices.iter().filter_map(|device| device.verdict.as_ref());
    let mut headlines: Vec<_> = verdicts.map(busy::headline).collect();
    headlines.dedup();
    busy::hang(report).or_else(|| headlines.pop().filter(|_| headlines.is_empty()))
}

/// The main figures: each a title, a value and a note.
pub fn tiles(report: &Report) -> Vec<[String; 3]> {
    let mut tiles = Vec::new();
    let mut add = |title: &str, value, note| tiles.push([title.into(), value, note]);
    if let (Some(ns), Some(low), Some(high)) =
        (report.busy_ns, report.busy_ns_low, report.busy_ns_high)
    {
        let [low, high] = [low, high].map(duration);
        let leaves_out_work = report.untimed_submissions > 0
            || report.untimed_commands > report.untimed_small_transfers;
        let note = match report.queues.len() {
            _ if leaves_out_work => "without untimed work".into(),
            _ if low != high => format!("95%: {low} to {high}"),
            1 => format!("in a run of {}", duration(report.duration_ns)),
            queues => format!("over {}", counted(queues as u64, "queue")),
        };
        add("GPU time", duration(ns), note);
    }
    let sum = |of: fn(&Row) -> u64| report.rows.iter().map(of).fold(0, u64::saturating_add);
    let commands = report.processes.iter().map(|process| process.commands);
    let commands = commands.fold(0, u64::saturating_add);
    let note = match sum(|row| row.timed) {
        _ if sum(|row| row.timed_as_pass.unwrap_or(0)) > 0 => {
            format!("in {}", counted(report.rows.len() as u64, "row"))
        }
        timed if timed == commands => "all timed".into(),
        timed => format!("{} timed", number(timed)),
    };
    add("Commands", number(commands), note);
    if let Some(time) = &report.frame_time {
        add("Median frame", duration(time.p50_ns), format!("p99 {}", duration(time.p99_ns)));
    }
    if let Some(percent) = report.overhead_pct {
        add("Overhead", format!("{percent:.1}%"), format!("in {} mode", report.mode));
    }
    tiles
}

/// What is said of a row beyond its line in the table.
#[derive(Serialize)]
pub struct RowWording {
    facts: Vec<(&'static str, String)>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    counters: Vec<(String, String)>,
    #[serde(skip_serializing_if = "Option::is_none")]
    limit: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    bindings: Vec<BindingTable>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct BindingTable {
    caption: String,
    titles: Vec<&'static str>,
    is_text: Vec<bool>,
    lines: Vec<Vec<String>>,
}

impl RowWording {
    pub fn of(report: &Report, query: &Query, row: &Row) -> Self {
        let facts = table::cells(query, row).filter(|(title, _)| !IN_TABLE.contains(title));
        let counters = row.counters.iter().flat_map(|all| &all.0);
        let counters = counters.map(|it| (inert(&it.name), readings::amount(it.value, &it.unit)));
        let sets = row.bindings.as_deref().unwrap_or_default();
        let moves = sets.iter().flat_map(|set| &set.resources).any(|it| it.moves.is_some());
        let notes = [
            row.counters_incomplete.map(|_| {
                "The counters are incomplete: work that lacks a pass is left out of the means."
                    .into()
            }),
            row.counters_vary
                .map(|_| "Repeats did different work, so the counters are means of a few.".into()),
            (row.shapes > Some(1))
                .then(|| "+ has other shapes too; this took the most time".into()),
            moves.then(|| "+ had other offsets or addresses too; this is the first".into()),
            row.bindings_left_out.map(|count| counted(count, "command") + " had other sets"),
        ];
        let marks = marks(report, std::slice::from_ref(row)).map(String::from);
        Self {
            facts: facts.chain(row.group.api.map(|api| ("API", api.into()))).collect(),
            counters: counters.collect(),
            limit: readings::verdict(row),
            bindings: sets.iter().map(BindingTable::of).collect(),
            notes: notes.into_iter().flatten().chain(marks).collect(),
        }
    }
}

impl BindingTable {
    fn of(set: &BindingSummary) -> Self {
        let is_filled =
            |(.., cell): &&bindings::Column| set.resources.iter().any(|it| cell(it).is_some());
        let mut columns: Vec<_> = bindings::COLUMNS.iter().filter(is_filled).collect();
        // The panel is narrow, and this is the widest and says the least.
        columns.sort_by_key(|column| column.0 == "address");
        let line = |it| {
            let cells = columns.iter().map(|(.., cell)| cell(it));
            cells.map(|cell| inert(&cell.unwrap_or_default())).collect()
        };
        let caption = [counted(set.count, "command")].into_iter().chain(bindings::remarks(set));
        Self {
            caption: Vec::from_iter(caption).join("; "),
            titles: columns.iter().map(|column| column.0).collect(),
            is_text: columns.iter().map(|column| column.1).collect(),
            lines: set.resources.iter().map(line).collect(),
        }
    }
}
