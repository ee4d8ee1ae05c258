//! Reports for people: the one-screen summary, and tables of groups.

use std::collections::{BTreeMap, BTreeSet};

use gputime_analysis::{Cause, Dimension, Query, Report, Row, SlowFrame};
use gputime_trace::Api;

use super::table::{
    has_grid, has_work_sizes, is_on_stream, is_partly_timed_as_pass, is_timed_as_pass, table,
};
use super::text::{Sheet, counted, duration, number, prose_width, shorten, width};
use super::{busy, health, lines, notes, ranks, readings, shaders};

const SUMMARY_ROWS: usize = 10;
/// Draws that are timed as their passes sort last. The summary keeps room for this many.
const SUMMARY_DRAWS: usize = 3;

pub fn summary(report: &Report, query: &Query, top: Option<usize>) -> String {
    summary_sheet(report, query, top).text
}

pub fn summary_sheet(report: &Report, query: &Query, top: Option<usize>) -> Sheet {
    let mut sheet = Sheet::default();
    what_ran(report, query, &mut sheet);
    busy::gpus(report, query, &mut sheet);
    health::of_devices(report, &mut sheet);
    report.ranks.iter().for_each(|all| ranks::stragglers(all, &mut sheet));
    if let Some(time) = &report.frame_time {
        let [p50, p90, p99, max] =
            [time.p50_ns, time.p90_ns, time.p99_ns, time.max_ns].map(duration);
        let frames = number(report.frames);
        sheet.entry(
            "Frames",
            &format!("{frames}; frame time p50 {p50}, p90 {p90}, p99 {p99}, max {max}"),
        );
    }
    sheet.gap();
    let rows = match top {
        Some(top) => report.rows.iter().take(top).cloned().collect(),
        None => summary_rows(&report.rows),
    };
    rows_and_legend(report, query, &rows, Some(width()), &mut sheet);
    readings::table(report, top.unwrap_or(SUMMARY_ROWS), &mut sheet);
    sheet.gap();
    lines::summary(report, &mut sheet);
    sheet.list("Slow", 2, report.slow_frames.iter().take(2).map(slow_frame));
    host_calls(report, &mut sheet);
    notes::overhead(report, &mut sheet);
    notes::caveats(report, query, &mut sheet);
    notes::hints(report, &mut sheet);
    sheet
}

pub fn grouped(report: &Report, query: &Query, top: Option<usize>) -> String {
    let mut sheet = Sheet::default();
    let rows = &report.rows[..top.unwrap_or(usize::MAX).min(report.rows.len())];
    match &report.ranks {
        Some(all) if query.by.len() == 1 => ranks::table(all, top, &mut sheet),
        _ => rows_and_legend(report, query, rows, None, &mut sheet),
    }
    shaders::legend(report, &mut sheet);
    lines::legend(report, query, &mut sheet);
    // With other keys, a name would stand for several rows.
    if query.by.len() == 1 {
        readings::table(report, top.unwrap_or(usize::MAX), &mut sheet);
    }
    report.ranks.iter().for_each(|all| ranks::stragglers(all, &mut sheet));
    if report.mode != "sample" {
        notes::overhead(report, &mut sheet);
    }
    notes::caveats(report, query, &mut sheet);
    if query.has(Dimension::Label) {
        notes::hints(report, &mut sheet);
    }
    if uses_only_streams(report) {
        notes::unmarked_streams(report, query, &mut sheet);
    }
    sheet.text
}

pub fn uses_only_streams(report: &Report) -> bool {
    report.devices.iter().all(|device| Api::from_name(device.api).is_some_and(Api::has_streams))
}

fn summary_rows(rows: &[Row]) -> Vec<Row> {
    let others = rows.iter().filter(|row| !is_timed_as_pass(row));
    let draws = rows.iter().filter(|row| is_timed_as_pass(row));
    let room = SUMMARY_ROWS - draws.clone().take(SUMMARY_DRAWS).count();
    others.take(room).chain(draws).take(SUMMARY_ROWS).cloned().collect()
}

fn rows_and_legend(
    report: &Report,
    query: &Query,
    rows: &[Row],
    width: Option<usize>,
    sheet: &mut Sheet,
) {
    if report.rows.is_empty() {
        let why = if query.filter.is_some() { "matches the filter" } else { "lies in this window" };
        return sheet.entry("Rows", &format!("none: no command {why}"));
    }
    let table = table(query, rows, width);
    sheet.text += &table.text;
    let share = |rows: &[Row]| rows.iter().filter_map(|row| row.share).sum::<f64>();
    if let hidden @ 1.. = (report.rows.len() - rows.len()) as u64 {
        let percent = 100.0 * (share(&report.rows) - share(rows)).abs();
        let hidden = counted(hidden, "more row");
        sheet.legend(&format!("{hidden}, with {percent:.1}% of the time; --top N shows more"));
    }
    marks(report, rows).for_each(|text| sheet.legend(text));
    let any = |has: fn(&Row) -> bool| rows.iter().any(has);
    let legends = [
        (
            table.marks_other_shapes,
            "+ has other shapes too, which --format json lists; this one took the most time",
        ),
        (
            any(|row| row.wait_median_ns.is_some()),
            "waited: the median time from the call until the command started",
        ),
        (
            any(median_is_mostly_marker),
            "medians are as the program's own events or queries would read; totals and shares leave out what those add",
        ),
        (table.abbreviates_launches && any(has_work_sizes), "launch: work-items/work-group size"),
        (
            table.abbreviates_launches && any(has_grid),
            "launch: blocks×threads and theoretical occupancy; --by name adds registers and \
             shared memory",
        ),
    ];
    legends.iter().filter(|(applies, _)| *applies).for_each(|(_, text)| sheet.legend(text));
}

/// What the marks on these rows' totals and medians mean.
pub fn marks(report: &Report, rows: &[Row]) -> impl Iterator<Item = &'static str> + use<> {
    let any = |has: fn(&Row) -> bool| rows.iter().any(has);
    let legends = [
        (
            any(|row| is_marked_provisional(row) && !leaves_out_transfers(row)),
            "~ is provisional: part of it rests on few samples; run for longer, or raise --budget",
        ),
        (
            any(|row| is_marked_provisional(row) && leaves_out_transfers(row)),
            "~ on copies and fills: the total leaves out those that have no time",
        ),
        (
            any(|row| row.below_resolution),
            "* is a mean, taken from the pass: these draws are shorter than a marker",
        ),
        (
            any(|row| is_timed_as_pass(row) && !is_on_stream(row)),
            if notes::is_by_submission(report) {
                "in pass: counted with its pass, which this mode does not time"
            } else if report.mode == "pass" {
                "in pass: a row of kind pass has their time"
            } else {
                "in pass: this driver runs a pass's draws together, so the pass has their time"
            },
        ),
        (
            any(|row| is_timed_as_pass(row) && is_on_stream(row)),
            "in graph: their graph is timed as a whole, and has their time",
        ),
        (
            any(is_partly_timed_as_pass),
            "> covers only part of the count: a graph or pass that is timed whole has the rest",
        ),
    ];
    legends.into_iter().filter_map(|(applies, text)| applies.then_some(text))
}

/// Where a reader who multiplies the median by the count would be surprised.
fn median_is_mostly_marker(row: &Row) -> bool {
    let exceeds_total =
        |(median, total): (u64, u64)| median as f64 * row.count as f64 > 1.1 * total as f64;
    row.median_is_reading.is_some() && row.median_ns.zip(row.total_ns).is_some_and(exceeds_total)
}

fn is_marked_provisional(row: &Row) -> bool {
    row.provisional && !is_partly_timed_as_pass(row)
}

fn leaves_out_transfers(row: &Row) -> bool {
    row.left_out.is_some() && row.bytes.is_some() && row.group.kind.is_some()
}

fn what_ran(report: &Report, query: &Query, sheet: &mut Sheet) {
    let busiest = report.processes.iter().rev().max_by_key(|process| process.commands);
    let Some(process) = busiest else { return };
    let others = match report.processes.len() as u64 - 1 {
        0 => String::new(),
        others => format!(" and {}", counted(others, "other process")),
    };
    let rest = format!(" (pid {}){others}, {}", process.pid, duration(report.duration_ns));
    let room = prose_width().saturating_sub(rest.len() + 12).max(20);
    sheet.entry("Program", &(shorten(&process.command, room) + &rest));
    let ranks: BTreeSet<_> = report.processes.iter().filter_map(|process| process.rank).collect();
    if let count @ 2.. = ranks.len() as u64 {
        let more = if report.ranks.is_some() { "" } else { "; --by rank finds the straggler" };
        sheet.entry("Ranks", &format!("{}, added together here{more}", number(count)));
    }
    let mut window = Vec::new();
    if let Some(seconds) = &query.seconds {
        let end =
            if seconds.end.is_finite() { format!("{} s", seconds.end) } else { "the end".into() };
        window.push(format!("{} s to {end}", seconds.start));
    }
    if let Some(frames) = &query.frames {
        let last =
            if frames.end < u64::MAX { (frames.end - 1).to_string() } else { "the end".into() };
        window.push(format!("frames {} to {last}", frames.start));
    }
    if !window.is_empty() {
        sheet.entry("Window", &window.join(", "));
    }
}

fn slow_frame(slow: &SlowFrame) -> String {
    format!("frame {}, {}: {}", slow.frame, duration(slow.frame_ns), why_slow(slow))
}

pub fn why_slow(slow: &SlowFrame) -> String {
    let cause = |cause: &Cause| {
        let (took, usual) = (duration(cause.total_ns), duration(cause.typical_ns));
        let name = shorten(&cause.name, 30);
        let what = match (&cause.thread, cause.kind) {
            (Some(thread), _) => format!("{name} on thread {}", shorten(thread, 20)),
            (None, "pass") => format!("pass \"{name}\""),
            (None, "graph") if cause.name.starts_with("graph of ") => name,
            (None, "graph") => format!("the graph with \"{name}\""),
            (None, "command") => format!("\"{name}\""),
            (None, _) if cause.name.starts_with("queue ") => format!("a submission to {name}"),
            (None, _) => format!("the submission with \"{name}\""),
        };
        let when = if cause.frame == slow.frame {
            String::new()
        } else {
            format!(" in frame {}", cause.frame)
        };
        format!("{what} took {took}{when} (usually {usual})")
    };
    match slow.causes.first() {
        Some(first) => cause(first),
        None if slow.gpu_timed => {
            "no GPU work or driver call was slow: the program's own CPU work".into()
        }
        None => "the program's own CPU work, or GPU work that was not timed".into(),
    }
}

fn host_calls(report: &Report, sheet: &mut Sheet) {
    let mut families = BTreeMap::<&str, u64>::new();
    for calls in &report.host_calls {
        let total = families.entry(calls.call).or_default();
        *total = total.saturating_add(calls.total_ns);
    }
    let mut families: Vec<_> = families.into_iter().collect();
    families.sort_by_key(|&(_, ns)| std::cmp::Reverse(ns));
    let doing = |call| match call {
        _ if !uses_only_streams(report) => call,
        "wait" => "synchronising",
        "load" => "loading kernels",
        "copy" => "blocking copies",
        "allocate" => "allocating",
        "compile" => "compiling",
        _ => call,
    };
    let parts: Vec<_> =
        families.iter().map(|&(call, ns)| format!("{} {}", doing(call), duration(ns))).collect();
    if !parts.is_empty() {
        sheet.entry("Host", &parts.join(", "));
    }
}
