//! The rows of a report, as aligned text.

use gputime_analysis::{Dimension, Query, Row, Shape};
use gputime_trace::Api;
use unicode_width::UnicodeWidthStr;

use super::lines::short_path;
use super::names::row_names;
use super::shaders;
use super::text::{bytes, duration, inert, number};

pub const ABSENT: &str = "-";
const GAP: &str = "  ";
const NAME: &str = "name";
const LAUNCH_OR_RATE: &str = "launch or rate";
const LEAST_NAME_WIDTH: usize = 20;
/// The names of libraries' kernels need this many columns to tell their tile sizes and variants.
const TELLING_NAME_WIDTH: usize = 45;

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
fn columns(query: &Query, rows: &[Row], is_narrow: bool) -> Vec<Column> {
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
    }
    // OpenGL's passes have no markers of their own.
    if query.rows_hold_passes() && rows.iter().any(|row| row.pass_ns.is_some()) {
        columns.push(figure("pass time", |row| row.pass_ns.map(duration)));
        columns.push(figure("per pass", |row| row.pass_median_ns.map(duration)));
    }
    columns.extend([
        figure("share", |row| Some(format!("{:.1}%", row.share? * 100.0))),
        figure("total", total),
        figure("95% interval", interval),
        figure("count", count),
        figure("timed", |row| Some(number(row.timed))),
        figure("median", median),
        figure("p99", |row| row.p99_ns.map(duration)),
    ]);
    let any = |has: fn(&Row) -> bool| rows.iter().any(has);
    if any(|row| row.wait_median_ns.is_some()) {
        columns.push(figure("waited", |row| row.wait_median_ns.map(duration)));
    }
    // Kernels have long names, which say what kind they are.
    let is_compact = is_narrow && rows.iter().all(is_on_stream);
    if is_compact {
        columns.retain(|column| !["timed", "p99"].contains(&column.title));
        if any(|row| launch_or_rate(row).is_some()) {
            columns.push(figure(LAUNCH_OR_RATE, launch_or_rate));
        }
    }
    if !is_narrow && any(|row| row.bytes.is_some()) {
        columns.extend([figure("bytes", |row| row.bytes.map(bytes)), figure("rate", rate)]);
    }
    if !is_narrow && any(has_work_sizes) {
        columns.extend([
            figure("global", |row| Some(dimensions(shape(row)?.global_size?) + other_shapes(row))),
            figure("local", |row| shape(row)?.local_size.map(dimensions)),
        ]);
    }
    if !is_narrow && any(has_grid) {
        columns.extend([
            figure("grid", |row| Some(dimensions(shape(row)?.grid?) + other_shapes(row))),
            figure("block", |row| shape(row)?.block.map(dimensions)),
            figure("regs", |row| Some(shape(row)?.registers?.to_string())),
            figure("shared", |row| shape(row)?.shared_bytes().map(bytes)),
            figure("occupancy", occupancy),
        ]);
    }
    let statistics = [
        figure("registers", shaders::registers),
        figure("spills", shaders::spills),
        figure("code", shaders::code_size),
    ];
    let is_filled = |column: &Column| rows.iter().any(|row| (column.cell)(row).is_some());
    columns.extend(statistics.into_iter().filter(is_filled));
    let kind = || text("kind", |row| row.group.kind.map(str::to_owned));
    for dimension in &query.by {
        match dimension {
            Dimension::Name => {
                columns.extend((!query.has(Dimension::Kind) && !is_compact).then(kind));
                columns.push(text(NAME, |row| row.group.name.clone()));
            }
            Dimension::Shader => {
                let has_name = query.has(Dimension::Name);
                columns.extend((!query.has(Dimension::Kind) && !has_name).then(kind));
                columns.push(text("shader", |row| row.group.shader.clone()));
                columns.extend((!has_name).then(|| text("names", shaders::names)));
            }
            Dimension::Kind => columns.push(kind()),
            Dimension::Size => columns.push(text("size", |row| row.group.size.clone())),
            Dimension::Label => columns.push(text("label", |row| row.group.label.clone())),
            Dimension::Pass => columns.push(text("pass", |row| row.group.pass.clone())),
            Dimension::Rank => {
                columns.push(figure("rank", |row| Some(row.group.rank?.to_string())))
            }
            Dimension::Line => {
                columns.push(text("line", |row| Some(short_path(row.group.line.as_ref()?).into())))
            }
            Dimension::Function => columns.push(text("function", |row| row.group.function.clone())),
            Dimension::Frame | Dimension::Stack => {}
            Dimension::Queue => {
                if rows.iter().any(|row| row.group.device != rows[0].group.device) {
                    columns.push(text("device", |row| row.group.device.clone()));
                }
                let mut names_and_ids: Vec<_> =
                    rows.iter().map(|row| (&row.group.device, &row.group.uuid)).collect();
                names_and_ids.sort();
                if names_and_ids.windows(2).any(|two| two[0].0 == two[1].0 && two[0] != two[1]) {
                    columns.push(text("uuid", |row| row.group.uuid.clone()));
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

/// The titles and cells of one row, in the widest table.
pub fn cells(query: &Query, row: &Row) -> impl Iterator<Item = (&'static str, String)> {
    let columns = columns(query, std::slice::from_ref(row), false).into_iter();
    columns.filter_map(|column| Some((column.title, (column.cell)(row)?)))
}

pub fn is_on_stream(row: &Row) -> bool {
    row.group.api.and_then(Api::from_name).is_some_and(Api::has_streams)
}

/// The one that took the most time.
pub fn shape(row: &Row) -> Option<&Shape> {
    Some(&row.launches.as_ref()?.first()?.shape)
}

pub fn has_grid(row: &Row) -> bool {
    shape(row).is_some_and(|shape| shape.grid.is_some())
}

pub fn has_work_sizes(row: &Row) -> bool {
    shape(row).is_some_and(|shape| shape.global_size.is_some())
}

fn other_shapes(row: &Row) -> &'static str {
    if row.shapes > Some(1) || shape(row).is_some_and(|shape| shape.varies) { "+" } else { "" }
}

fn dimensions(sizes: [u64; 3]) -> String {
    let used = sizes.iter().rposition(|&size| size != 1).unwrap_or(0);
    sizes.map(|size| size.to_string())[..=used].join("×")
}

fn occupancy(row: &Row) -> Option<String> {
    Some(format!("{:.0}%", shape(row)?.occupancy? * 100.0))
}

fn rate(row: &Row) -> Option<String> {
    Some(format!("{}/s", bytes((row.gb_per_s? * 1e9) as u64)))
}

fn launch_or_rate(row: &Row) -> Option<String> {
    let Some(shape) = shape(row) else { return rate(row) };
    let product = |sizes: [u64; 3]| sizes.map(u128::from).into_iter().fold(1, u128::saturating_mul);
    if let Some(items) = shape.global_size.map(product) {
        let group = shape.local_size.map(|local| format!("/{}", product(local)));
        return Some(format!("{items}{}{}", group.unwrap_or_default(), other_shapes(row)));
    }
    let [blocks, threads] = [shape.grid?, shape.block?].map(product);
    let occupancy = occupancy(row).unwrap_or(ABSENT.into());
    Some(format!("{blocks}×{threads}{} {occupancy:>4}", other_shapes(row)))
}

pub fn is_timed_as_pass(row: &Row) -> bool {
    row.total_ns.is_none() && row.timed_as_pass == Some(row.count)
}

/// Some of its count has its time in another row, which is a pass's or a graph's.
pub fn is_partly_timed_as_pass(row: &Row) -> bool {
    let excludes_passes = row.group.kind.is_some() || row.group.size.is_some();
    excludes_passes && row.total_ns.is_some() && row.timed_as_pass.is_some()
}

pub fn total(row: &Row) -> Option<String> {
    if is_timed_as_pass(row) {
        return Some(if is_on_stream(row) { "in graph" } else { "in pass" }.into());
    }
    let mark = match row.provisional {
        _ if is_partly_timed_as_pass(row) => ">",
        true => "~",
        false => "",
    };
    Some(format!("{mark}{}", duration(row.total_ns?)))
}

fn count(row: &Row) -> Option<String> {
    Some(format!("{}{}", if row.count_is_estimate.is_some() { "~" } else { "" }, number(row.count)))
}

pub fn median(row: &Row) -> Option<String> {
    Some(format!("{}{}", if row.below_resolution { "*" } else { "" }, duration(row.median_ns?)))
}

pub fn interval(row: &Row) -> Option<String> {
    let (total, low, high) = (row.total_ns?, row.total_ns_low?, row.total_ns_high?);
    (low < high || row.left_out.is_none()).then(|| margins(total, low, high))
}

/// Each side as a part of the total, rounded outwards.
pub fn margins(total: u64, low: u64, high: u64) -> String {
    if low == high {
        return "all timed".into();
    }
    if high / total.max(1) >= 100 {
        return format!("to {}", duration(high));
    }
    let percent = |ns: u64| match 100.0 * ns as f64 / total.max(1) as f64 {
        0.0 => "0%".to_owned(),
        small @ ..=9.9 => format!("{:.1}%", (small * 10.0).ceil() / 10.0),
        large => format!("{:.0}%", large.ceil()),
    };
    let (below, above) = (percent(total.saturating_sub(low)), percent(high.saturating_sub(total)));
    if below == above { format!("±{above}") } else { format!("-{below} +{above}") }
}

pub struct Table {
    pub text: String,
    /// It has the column that stands for a kernel's whole shape.
    pub abbreviates_launches: bool,
    pub marks_other_shapes: bool,
    cuts_telling_parts: bool,
}

/// With a `width`, the names, which come last, are shortened to fit it.
pub fn table(query: &Query, rows: &[Row], width: Option<usize>) -> Table {
    let mut columns = columns(query, rows, width.is_some());
    let full = lay_out(&columns, rows, width);
    if !full.cuts_telling_parts {
        return full;
    }
    columns.retain(|column| column.title != LAUNCH_OR_RATE);
    lay_out(&columns, rows, width)
}

fn lay_out(columns: &[Column], rows: &[Row], width: Option<usize>) -> Table {
    let has = |title| columns.iter().any(|column| column.title == title);
    let cell = |column: &Column, row| (column.cell)(row).map_or(ABSENT.into(), |text| inert(&text));
    let mut lines = vec![columns.iter().map(|column| column.title.to_owned()).collect::<Vec<_>>()];
    lines.extend(rows.iter().map(|row| columns.iter().map(|column| cell(column, row)).collect()));
    let mut cuts_telling_parts = false;
    if let Some(at) = columns.iter().position(|column| column.title == NAME) {
        let used: usize = widths(&lines)[..at].iter().map(|width| width + GAP.len()).sum();
        let room =
            width.map_or(usize::MAX, |width| width.saturating_sub(used).max(LEAST_NAME_WIDTH));
        let names = |room| row_names(rows, room, has("kind"));
        cuts_telling_parts = room < TELLING_NAME_WIDTH && names(room) != names(usize::MAX);
        let names = names(room);
        lines[1..].iter_mut().zip(names).for_each(|(line, name)| line[at] = name);
    }
    let text = align(&lines, |index| columns[index].is_text);
    let abbreviates_launches = has(LAUNCH_OR_RATE) && rows.iter().any(|row| row.launches.is_some());
    let marks_other_shapes = (abbreviates_launches || has("grid") || has("global"))
        && rows.iter().any(|row| !other_shapes(row).is_empty());
    Table { text, abbreviates_launches, marks_other_shapes, cuts_telling_parts }
}

fn widths(lines: &[Vec<String>]) -> Vec<usize> {
    let widest = |index: usize| lines.iter().map(|line| line[index].width()).max().unwrap_or(0);
    (0..lines.first().map_or(0, Vec::len)).map(widest).collect()
}

/// Text goes to the left of its column, and figures to the right.
pub fn align(lines: &[Vec<String>], is_text: impl Fn(usize) -> bool) -> String {
    let (widths, mut text) = (widths(lines), String::new());
    for line in lines {
        for (index, cell) in line.iter().enumerate() {
            let (padding, is_last) =
                (" ".repeat(widths[index] - cell.width()), index + 1 == line.len());
            match is_text(index) {
                false => text.extend([&padding, cell.as_str()]),
                true if !is_last => text.extend([cell.as_str(), &padding]),
                true => text += cell,
            }
            text += if is_last { "\n" } else { GAP };
        }
    }
    text
}
