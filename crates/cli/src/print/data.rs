//! Reports for programs: JSON and CSV.

use std::io::{self, Write};

use gputime_analysis::{Dimension, Query, Report, Row};
use serde_json::Value;

use super::text::{inert, is_active};
use super::{readings, shaders};

const FIGURES: &[&str] = &[
    "count",
    "timed",
    "share",
    "elapsed_ns",
    "total_ns",
    "total_ns_low",
    "total_ns_high",
    "median_ns",
    "p99_ns",
    "provisional",
    "below_resolution",
    "borrowed_ns",
    "left_out",
    "timed_as_pass",
];

/// Of the launch shape that took the most time.
const SHAPE: &[&str] = &[
    "grid",
    "block",
    "registers",
    "static_shared_bytes",
    "dynamic_shared_bytes",
    "occupancy",
    "global_size",
    "local_size",
];

const OF_RANKS: &[&str] =
    &["host", "work_ns", "work_ns_low", "work_ns_high", "collective_ns", "straggler"];

type Text = fn(&Row) -> Option<String>;

/// In place of the lists that JSON has.
const OF_SHADERS: &[(&str, Text)] = &[
    ("names", shaders::names),
    ("shader_registers", shaders::registers),
    ("spills", shaders::spills),
    ("code_bytes", |row| shaders::by_stage(row, |one| one.code_bytes, |size| size.to_string())),
];

pub fn json(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let mut buffered = io::BufWriter::with_capacity(64 << 10, Disarming(out));
    serde_json::to_writer_pretty(&mut buffered, report)?;
    writeln!(buffered).and_then(|()| buffered.flush())
}

/// JSON escapes only the ASCII controls, and a terminal acts on others too.
struct Disarming<'a>(&'a mut dyn Write);

impl Write for Disarming<'_> {
    /// The serialiser writes whole characters, and a buffer never divides a write.
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let (text, mut written) = (std::str::from_utf8(bytes).map_err(io::Error::other)?, 0);
        if !text.is_ascii() || bytes.contains(&0x7f) {
            for (index, c) in text.char_indices().filter(|&(_, c)| c != '\n' && is_active(c)) {
                write!(self.0, "{}\\u{:04x}", &text[written..index], u32::from(c))?;
                written = index + c.len_utf8();
            }
        }
        self.0.write_all(&bytes[written..]).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// The rows, under the names of their JSON fields. The columns depend only on the query, and on
/// which counters were collected.
pub fn csv(report: &Report, query: &Query, out: &mut dyn Write) -> io::Result<()> {
    let mut columns = Vec::new();
    for column in query.by.iter().flat_map(|&dimension| fields(dimension)).chain(FIGURES) {
        if !columns.contains(column) {
            columns.push(*column);
        }
    }
    if query.rows_hold_passes() {
        columns.extend(["passes", "pass_ns", "pass_ns_low", "pass_ns_high", "pass_median_ns"]);
    }
    columns.extend(query.needs_stacks().then_some("count_is_estimate"));
    columns.extend(query.rows_hold_submissions().then_some("busy_ns"));
    columns.extend(query.has(Dimension::Frame).then_some("frame_ns"));
    columns.extend([
        "bytes",
        "gb_per_s",
        "queued_median_ns",
        "submitted_median_ns",
        "wait_median_ns",
    ]);
    columns.extend(query.has(Dimension::Queue).then_some("uuid"));
    if query.tells_programs_apart() {
        columns.extend(["symbol", "shapes"].iter().chain(SHAPE));
    }
    if readings::has_counters(report) {
        columns.extend([
            "counters_incomplete",
            "counters_passes_left",
            "counters_covered",
            "counters_vary",
            "verdict",
        ]);
    }
    let ranks = report.ranks.as_deref().filter(|_| query.by.len() == 1);
    let of_ranks = if ranks.is_some() { OF_RANKS } else { &[] };
    let counters = readings::columns(&report.rows);
    let of_shaders = if query.has(Dimension::Shader) { OF_SHADERS } else { &[] };

    let mut writer = csv::Writer::from_writer(out);
    let titles = columns.iter().chain(of_shaders.iter().map(|(title, _)| title));
    let titles = titles.chain(of_ranks);
    let of_counters = counters.iter().map(|it| format!("counters.{}", inert(&it.name)));
    writer
        .write_record(titles.map(|&title| title.to_owned()).chain(of_counters))
        .map_err(io_error)?;
    for row in &report.rows {
        let more = of_shaders.iter().map(|(_, text)| cell(&text(row).into()));
        let rank = ranks.into_iter().flatten().find(|rank| Some(rank.rank) == row.group.rank);
        let (row, rank) = (serde_json::to_value(row)?, serde_json::to_value(rank)?);
        let more = more.chain(of_ranks.iter().map(|&field| match field {
            "straggler" => cell(&rank[field]["cause"]),
            _ => cell(&rank[field]),
        }));
        let more = more.chain(counters.iter().map(|it| cell(&row["counters"][&it.name])));
        let source = |column| if SHAPE.contains(&column) { &row["launches"][0] } else { &row };
        writer
            .write_record(columns.iter().map(|&column| cell(&source(column)[column])).chain(more))
            .map_err(io_error)?;
    }
    writer.flush()
}

/// The library's own conversion would hide that a pipe was closed.
fn io_error(error: csv::Error) -> io::Error {
    match error.kind() {
        csv::ErrorKind::Io(cause) => io::Error::new(cause.kind(), error),
        _ => error.into(),
    }
}

fn fields(dimension: Dimension) -> &'static [&'static str] {
    match dimension {
        Dimension::Name => &["api", "kind", "name"],
        Dimension::Shader => &["api", "kind", "shader"],
        Dimension::Kind => &["api", "kind"],
        Dimension::Line => &["line"],
        Dimension::Function => &["function"],
        Dimension::Stack => &[],
        Dimension::Size => &["size"],
        Dimension::Label => &["label"],
        Dimension::Pass => &["pass"],
        Dimension::Frame => &["frame"],
        Dimension::Queue => &["device", "queue"],
        Dimension::Process => &["host", "process"],
        Dimension::Rank => &["rank"],
    }
}

fn cell(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        // A spreadsheet would run these as formulas.
        Value::String(text) if text.trim_start().starts_with(['=', '+', '-', '@']) => {
            format!("'{}", inert(text))
        }
        Value::String(text) => inert(text),
        Value::Array(sizes) => sizes.iter().map(cell).collect::<Vec<_>>().join("x"),
        other => other.to_string(),
    }
}
