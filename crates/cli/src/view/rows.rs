//! The table of commands, and each row's details.

use anyhow::Result;
use gputime_analysis::{Histogram, Query, Report, Row};
use serde::Serialize;

use super::blocks::Blocks;
use super::names::{SHORT_WIDTH, WHOLE_WIDTH};
use crate::print::page::{self, RowWording};

const HISTOGRAM_BINS: usize = 36;
/// However many rows there are, this is left for the details of the largest.
const ROOM_FOR_DETAILS: usize = 400_000;

#[derive(Serialize)]
struct Detail {
    #[serde(skip_serializing_if = "Option::is_none")]
    histogram: Option<Bins>,
    #[serde(flatten)]
    wording: RowWording,
}

#[derive(Serialize)]
struct Bins {
    range: [f32; 2],
    bins: Vec<u16>,
}

impl Bins {
    fn of(histogram: &Histogram) -> Self {
        let ((range, bins), all) = (histogram.log_bins(HISTOGRAM_BINS), histogram.weight());
        let bins = bins.iter().map(|weight| (1000.0 * weight / all).ceil() as u16).collect();
        Self { range: [range.start as f32, range.end as f32], bins }
    }
}

/// They take whatever room the other blocks have left.
pub fn add_to(blocks: &mut Blocks, report: &Report, query: &Query) -> Result<()> {
    let (rows, short_names) = (&report.rows, page::row_names(&report.rows, SHORT_WIDTH, true));
    let table = |count| {
        let names = rows.iter().map(whole_name);
        columns!(rows[..count].iter().zip(names).zip(&short_names), |((row, name), short)|
            short: (*short != name).then_some(short),
            name: name,
            kind: row.group.kind,
            count: row.count,
            timed: row.timed,
            share: row.share.map(rounded),
            low: of_total(row, row.total_ns_low),
            high: of_total(row, row.total_ns_high),
            total: page::total(row),
            interval: page::interval(row),
            median: page::median(row),
            median_ns: row.median_ns,
            p99_ns: row.p99_ns,
        )
    };
    let room = blocks.bytes_left().saturating_sub(ROOM_FOR_DETAILS);
    let listed = blocks.add_fitting("rows", room, rows.len(), table)?;

    let detail = |row: &Row| Detail {
        histogram: row.histogram.as_ref().map(Bins::of),
        wording: RowWording::of(report, query, row),
    };
    let details: Vec<_> = rows[..listed].iter().map(detail).collect();
    blocks.add_fitting("row-details", blocks.bytes_left(), listed, |count| &details[..count])?;
    Ok(())
}

fn whole_name(row: &Row) -> String {
    page::shorten(row.group.name.as_deref().unwrap_or_default(), WHOLE_WIDTH)
}

fn of_total(row: &Row, ns: Option<u64>) -> f32 {
    ns.zip(row.total_ns).map_or(1.0, |(ns, total)| rounded(ns as f64 / total.max(1) as f64))
}

/// To five figures, as further digits would fill the page and never show.
fn rounded(value: f64) -> f32 {
    format!("{value:.4e}").parse().expect("it was just printed")
}
