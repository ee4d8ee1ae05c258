//! Reports for people: the one-screen summary, and tables of groups.

use std::collections::BTreeMap;

use gputime_analysis::{Cause, DeviceSummary, Query, Report, Row, SlowFrame};

use super::notes;
use super::table::{is_timed_as_pass, table};
use super::text::{Sheet, WIDTH, counted, duration, number, shorten};

const SUMMARY_ROWS: usize = 10;
/// Draws that are timed as their passes sort last. The summary keeps room for this many.
const SUMMARY_DRAWS: usize = 3;
const GPU_BOUND_PCT: f64 = 85.0;
const MOSTLY_IDLE_PCT: f64 = 60.0;
const UNDECIDED: &str = "the GPU may be the bottleneck";

pub fn summary(report: &Report, query: &Query, top: Option<usize>) -> String {
    let mut sheet = Sheet::default();
    what_ran(report, query, &mut sheet);
    if let [device] = &report.devices[..] {
        sheet.entry("GPU", &shorten(&format!("{}, {}", device.name, device.driver), 90));
        sheet.entry("Busy", &busy(device, report.busy_ns));
    } else {
        let line = |device: &DeviceSummary| format!("{}: busy {}", device.name, busy(device, None));
        sheet.list("GPUs", 4, report.devices.iter().map(line));
    }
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
    rows_and_legend(report, query, &rows, Some(WIDTH), &mut sheet);
    sheet.gap();
    sheet.list("Slow", 2, report.slow_frames.iter().take(2).map(slow_frame));
    host_calls(report, &mut sheet);
    notes::overhead(report, &mut sheet);
    notes::caveats(report, query, &mut sheet);
    notes::hints(report, &mut sheet);
    sheet.text
}

pub fn grouped(report: &Report, query: &Query, top: Option<usize>) -> String {
    let mut sheet = Sheet::default();
    let rows = &report.rows[..top.unwrap_or(usize::MAX).min(report.rows.len())];
    rows_and_legend(report, query, rows, None, &mut sheet);
    if report.mode != "sample" {
        notes::overhead(report, &mut sheet);
    }
    notes::caveats(report, query, &mut sheet);
    if query.has(gputime_analysis::Dimension::Label) {
        notes::hints(report, &mut sheet);
    }
    sheet.text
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
    sheet.text += &table(query, rows, width);
    let share = |rows: &[Row]| rows.iter().filter_map(|row| row.share).sum::<f64>();
    if let hidden @ 1.. = (report.rows.len() - rows.len()) as u64 {
        let percent = 100.0 * (share(&report.rows) - share(rows)).abs();
        let hidden = counted(hidden, "more row");
        sheet.text += &format!("({hidden}, with {percent:.1}% of the time; --top N shows more)\n");
    }
    if rows.iter().any(|row| row.provisional) {
        sheet.text += "(~ is provisional: part of it rests on few samples; run for longer, or raise --budget)\n";
    }
    if rows.iter().any(|row| row.below_resolution) {
        sheet.text += "(* is a mean, taken from the pass: these draws are shorter than a marker)\n";
    }
    if rows.iter().any(is_timed_as_pass) {
        sheet.text +=
            "(in pass: this driver runs a pass's draws together, so the pass has their time)\n";
    }
}

fn what_ran(report: &Report, query: &Query, sheet: &mut Sheet) {
    let busiest = report.processes.iter().rev().max_by_key(|process| process.commands);
    let Some(process) = busiest else { return };
    let others = match report.processes.len() as u64 - 1 {
        0 => String::new(),
        others => format!(" and {}", counted(others, "other process")),
    };
    let rest = format!(" (pid {}){others}, {}", process.pid, duration(report.duration_ns));
    sheet
        .entry("Program", &(shorten(&process.command, 88usize.saturating_sub(rest.len())) + &rest));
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

fn busy(device: &DeviceSummary, busy_ns: Option<u64>) -> String {
    let Some(least) = device.busy_pct_min else { return "unknown: no submission was timed".into() };
    let part = match device.busy_pct_max {
        Some(most) if most.round() == least.round() => match busy_ns.filter(|_| most == least) {
            Some(ns) => format!("{}, {least:.0}%", duration(ns)),
            None => format!("{least:.0}%"),
        },
        Some(most) => format!("{least:.0}% to {most:.0}% (queues can overlap)"),
        None => format!("at least {least:.0}%"),
    };
    let best = verdict(least, device.busy_pct_max);
    let is_sure = device.busy_pct_low.is_some_and(|low| verdict(low, device.busy_pct_high) == best);
    let verdict =
        if is_sure || best == UNDECIDED { best.to_owned() } else { format!("probably {best}") };
    format!("{part} of {} active: {verdict}", duration(device.active_ns))
}

fn verdict(least_pct: f64, most_pct: Option<f64>) -> &'static str {
    match most_pct {
        _ if least_pct >= GPU_BOUND_PCT => "the GPU is the bottleneck",
        Some(..MOSTLY_IDLE_PCT) => "the GPU is not the bottleneck, as it often idles",
        Some(..GPU_BOUND_PCT) => "the GPU and the host both limit the speed",
        _ => UNDECIDED,
    }
}

fn slow_frame(slow: &SlowFrame) -> String {
    let cause = |cause: &Cause| {
        let (took, usual) = (duration(cause.total_ns), duration(cause.typical_ns));
        let name = shorten(&cause.name, 30);
        let what = match (&cause.thread, cause.kind) {
            (Some(thread), _) => format!("{name} on thread {}", shorten(thread, 20)),
            (None, "pass") => format!("pass \"{name}\""),
            (None, _) => format!("the submission with \"{name}\""),
        };
        let when = if cause.frame == slow.frame {
            String::new()
        } else {
            format!(" in frame {}", cause.frame)
        };
        format!("{what} took {took}{when} (usually {usual})")
    };
    let why = match slow.causes.first() {
        Some(first) => cause(first),
        None if slow.gpu_timed => {
            "no GPU work or driver call was slow: the program's own CPU work".into()
        }
        None => "the program's own CPU work, or GPU work that was not timed".into(),
    };
    format!("frame {}, {}: {why}", slow.frame, duration(slow.frame_ns))
}

fn host_calls(report: &Report, sheet: &mut Sheet) {
    let mut families = BTreeMap::<&str, u64>::new();
    for calls in &report.host_calls {
        let total = families.entry(calls.call).or_default();
        *total = total.saturating_add(calls.total_ns);
    }
    let mut families: Vec<_> = families.into_iter().collect();
    families.sort_by_key(|&(_, ns)| std::cmp::Reverse(ns));
    let parts: Vec<_> =
        families.iter().map(|&(call, ns)| format!("{call} {}", duration(ns))).collect();
    if !parts.is_empty() {
        sheet.entry("Host", &parts.join(", "));
    }
}
