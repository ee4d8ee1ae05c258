//! The rows of a report, as aligned text.

use gputime_analysis::{Dimension, Query, Row};
use unicode_width::UnicodeWidthStr;

use super::text::{duration, inert, number, shorten};

pub const ABSENT: &str = "-";
const GAP: &str = "  ";
const LEAST_NAME_WIDTH: usize = 20;

struct Column {
    title: &'static str,
    is_text: bool,
    cell: fn(&Row) -> Option<String>,
}

fn figure(title: &'static str, cell: fn(&Row) -> Option<String>) -> Column {
    Column { title, is_text: false, cell }
}

fn text(title: &'static str, cell: fn(&Row) -> Option<String>) -> Column {
    Column { title, is_text: true, cell }
}

/// The measured figures come first, so that long names cannot push them apart.
fn columns(query: &Query, rows: &[Row]) -> Vec<Column> {
    let mut columns = Vec::new();
    if query.has(Dimension::Frame) {
        columns.push(figure("frame", |row| Some(row.group.frame?.to_string())));
        columns.push(figure("frame time", |row| row.frame_ns.map(duration)));
    }
    if query.rows_hold_submissions() {
        columns.push(figure("GPU busy", |row| row.busy_ns.map(duration)));
    }
    if query.rows_hold_passes() {
        columns.push(figure("passes", |row| row.passes.map(number)));
        columns.push(figure("pass time", |row| row.pass_ns.map(duration)));
        columns.push(figure("per pass", |row| row.pass_median_ns.map(duration)));
    }
    columns.extend([
        figure("share", |row| Some(format!("{:.1}%", row.share? * 100.0))),
        figure("total", total),
        figure("95% interval", interval),
        figure("count", |row| Some(number(row.count))),
        figure("timed", |row| Some(number(row.timed))),
        figure("median", median),
        figure("p99", |row| row.p99_ns.map(duration)),
    ]);
    let kind = || text("kind", |row| row.group.kind.map(str::to_owned));
    for dimension in &query.by {
        match dimension {
            Dimension::Name => {
                columns.extend((!query.has(Dimension::Kind)).then(kind));
                columns.push(text("name", |row| row.group.name.clone()));
            }
            Dimension::Kind => columns.push(kind()),
            Dimension::Size => columns.push(text("size", |row| row.group.size.clone())),
            Dimension::Label => columns.push(text("label", |row| row.group.label.clone())),
            Dimension::Pass => columns.push(text("pass", |row| row.group.pass.clone())),
            Dimension::Frame => {}
            Dimension::Queue => {
                if rows.iter().any(|row| row.group.device != rows[0].group.device) {
                    columns.push(text("device", |row| row.group.device.clone()));
                }
                columns.push(text("queue", |row| row.group.queue.clone()));
            }
            Dimension::Process => {
                if rows.iter().any(|row| row.group.host != rows[0].group.host) {
                    columns.push(text("host", |row| row.group.host.clone()));
                }
                columns.push(text("process", |row| Some(row.group.process?.to_string())));
            }
        }
    }
    columns
}

pub fn is_timed_as_pass(row: &Row) -> bool {
    row.total_ns.is_none() && row.timed_as_pass == Some(row.count)
}

fn total(row: &Row) -> Option<String> {
    if is_timed_as_pass(row) {
        return Some("in pass".into());
    }
    Some(format!("{}{}", if row.provisional { "~" } else { "" }, duration(row.total_ns?)))
}

fn median(row: &Row) -> Option<String> {
    Some(format!("{}{}", if row.below_resolution { "*" } else { "" }, duration(row.median_ns?)))
}

/// Each side as a part of the total, rounded outwards.
fn interval(row: &Row) -> Option<String> {
    let (total, low, high) = (row.total_ns?, row.total_ns_low?, row.total_ns_high?);
    if low == high {
        return Some("all timed".into()).filter(|_| row.left_out.is_none());
    }
    if high / total.max(1) >= 100 {
        return Some(format!("to {}", duration(high)));
    }
    let percent = |ns: u64| match 100.0 * ns as f64 / total.max(1) as f64 {
        0.0 => "0%".to_owned(),
        small @ ..=9.9 => format!("{:.1}%", (small * 10.0).ceil() / 10.0),
        large => format!("{:.0}%", large.ceil()),
    };
    let (below, above) = (percent(total.saturating_sub(low)), percent(high.saturating_sub(total)));
    Some(if below == above { format!("±{above}") } else { format!("-{below} +{above}") })
}

/// With a `width`, the last column is shortened to fit it.
pub fn table(query: &Query, rows: &[Row], width: Option<usize>) -> String {
    let columns = columns(query, rows);
    let cell = |column: &Column, row| (column.cell)(row).map_or(ABSENT.into(), |text| inert(&text));
    let mut lines = vec![columns.iter().map(|column| column.title.to_owned()).collect::<Vec<_>>()];
    lines.extend(rows.iter().map(|row| columns.iter().map(|column| cell(column, row)).collect()));
    let widest = |index: usize| lines.iter().map(|line| line[index].width()).max().unwrap_or(0);
    let widths: Vec<_> = (0..columns.len()).map(widest).collect();
    let last = columns.len() - 1;
    let used: usize = widths[..last].iter().map(|width| width + GAP.len()).sum();
    let room = width.map(|width| width.saturating_sub(used).max(LEAST_NAME_WIDTH));

    let mut text = String::new();
    for line in &lines {
        for (index, cell) in line.iter().enumerate() {
            let padding = " ".repeat(widths[index] - cell.width());
            match (columns[index].is_text, room) {
                (false, _) => text.extend([&padding, cell.as_str()]),
                (true, _) if index < last => text.extend([cell.as_str(), &padding]),
                (true, Some(room)) => text += &shorten(cell, room),
                (true, None) => text += cell,
            }
            text += if index < last { GAP } else { "\n" };
        }
    }
    text
}
