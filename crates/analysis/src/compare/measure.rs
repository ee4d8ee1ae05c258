//! Reduces the trace of one run to a few figures for each row and size, without its warm-up.

use std::collections::BTreeMap;
use std::path::Path;

use gputime_trace::{ClassId, Kind};
use rustc_hash::FxHashMap;

use super::summary::Summary;
use super::sums::Sums;
use super::{Error, Reading, Row, Run, Side, Size};
use crate::events::{Counted, Event, Level, Timed, Work, replay};
use crate::names::size_name;
use crate::scan::add;
use crate::{Dimension, Query, analyse, find_files};

/// This part of a row's executions, and of a process's frames, is warm-up.
pub(super) const WARM_UP: f64 = 0.1;
/// Frames describe a run if those after the warm-up hold this part of its time.
const LEAST_IN_FRAMES: f64 = 0.5;
/// The row of a trace in which only whole submissions have times.
const SUBMISSIONS: &str = "whole submissions";

#[derive(Default)]
struct RowSums {
    row: Row,
    /// In all processes, and so far in this one.
    count: u64,
    seen: f64,
    sizes: BTreeMap<String, usize>,
}

#[derive(Default)]
struct Meter {
    names: BTreeMap<[String; 3], usize>,
    rows: Vec<RowSums>,
    sums: Vec<Sums>,
    /// For each work of the segment, its place in those two.
    places: FxHashMap<usize, (usize, usize)>,
    processes: f64,
    submissions: u64,
    /// Of the process that is being read.
    process_frames: u64,
    first_frame: Option<u64>,
    steady_frames: u64,
    started_unix_ns: Option<u64>,
}

pub fn measure(trace: &Path) -> Result<Side, Error> {
    let query = Query { by: vec![Dimension::Name, Dimension::Shader], ..Query::default() };
    let mut summary = Summary::of(&analyse(&[trace], &query)?);
    // Where pipelines share a name, the same one must describe the row in every run.
    summary.rows.sort_by(|a, b| a.shader.cmp(&b.shader));
    let mut side = summary.side()?;
    let processes = summary.processes.iter().filter(|process| process.commands > 0).count();
    let submissions = summary.queues.iter().map(|it| it.submissions).fold(0, u64::saturating_add);
    let mut meter = Meter { processes: processes.max(1) as f64, submissions, ..Meter::default() };
    for row in &summary.rows {
        let index = meter.row(row.key(), || row.row());
        add(&mut meter.rows[index].count, row.count);
    }
    for file in find_files(&[trace])? {
        replay(&file, 0, &Query::default(), |event| {
            meter.take(event, &summary);
            Ok::<_, Error>(())
        })?;
    }
    side.runs[0].started_unix_us = meter.started_unix_ns.map(|ns| ns / 1000);
    side.rows = meter.finish(summary.busy_ns.unwrap_or(0) as f64, &mut side.runs[0]);
    Ok(side)
}

impl Meter {
    fn row(&mut self, key: [String; 3], new: impl FnOnce() -> Row) -> usize {
        *self.names.entry(key).or_insert_with(|| {
            self.rows.push(RowSums { row: new(), ..RowSums::default() });
            self.rows.len() - 1
        })
    }

    fn place(&mut self, work: &Work) -> (usize, usize) {
        if let Some(&place) = self.places.get(&work.key) {
            return place;
        }
        let name = if work.level == Level::Submission { SUBMISSIONS } else { &work.name };
        let key =
            [work.api.name(), work.kind.unwrap_or(Kind::Other).name(), name].map(String::from);
        let [api, kind, name] = key.clone();
        let index = self.row(key, || Row { api, kind, name, ..Row::default() });
        let RowSums { row, sizes, .. } = &mut self.rows[index];
        row.add_label(|| work.labels.join("/"));
        let sums = *sizes.entry(size_of(work)).or_insert_with(|| {
            self.sums.push(Sums::default());
            self.sums.len() - 1
        });
        *self.places.entry(work.key).or_insert((index, sums))
    }

    fn take(&mut self, event: Event, summary: &Summary) {
        match event {
            Event::Process(process, _) => {
                let same = summary.processes.iter();
                let same = same.filter(|it| it.pid == process.pid && it.host == process.host);
                self.process_frames = same.map(|it| it.frames).max().unwrap_or(0);
                self.first_frame = None;
                let started = self.started_unix_ns.get_or_insert(u64::MAX);
                *started = process.started_unix_ns.min(*started);
                self.rows.iter_mut().for_each(|row| row.seen = 0.0);
                self.sums.iter_mut().for_each(|sums| sums.has_begun = false);
            }
            Event::Segment => self.places.clear(),
            Event::Frame { number, .. } => {
                self.steady_frames += self.steady_among(number..number.saturating_add(1));
            }
            Event::Counted(work, counted) if work.level != Level::Pass => self.count(work, counted),
            Event::Timed(work, sample) if work.level != Level::Pass => self.time(work, &sample),
            _ => {}
        }
    }

    /// How many of these frames ended, and came after the warm-up.
    fn steady_among(&mut self, frames: std::ops::Range<u64>) -> u64 {
        let first = *self.first_frame.get_or_insert(frames.start);
        let warm_up = (WARM_UP * self.process_frames as f64).ceil() as u64;
        let [start, end] = [warm_up, self.process_frames].map(|more| first.saturating_add(more));
        frames.end.min(end).saturating_sub(frames.start.max(start))
    }

    fn count(
        &mut self,
        work: &Work,
        Counted { frames, in_each_frame, correction_ns, .. }: Counted,
    ) {
        let count = in_each_frame.saturating_mul(frames.end - frames.start);
        let in_frames = in_each_frame.saturating_mul(self.steady_among(frames));
        let (_, sums) = self.place(work);
        let sums = &mut self.sums[sums];
        add(&mut sums.count, count);
        add(&mut sums.in_frames, in_frames);
        if work.level == Level::Submission || work.class == ClassId::DIRECT {
            add(&mut sums.outermost, count);
        }
        sums.correction_ns += correction_ns * count as f64;
    }

    fn time(&mut self, work: &Work, sample: &Timed) {
        let (row, sums) = self.place(work);
        let (row, sums) = (&mut self.rows[row], &mut self.sums[sums]);
        let count = if work.level == Level::Submission { self.submissions } else { row.count };
        let is_warm = row.seen >= WARM_UP * count as f64 / self.processes;
        sums.add(sample, is_warm);
        row.seen += sample.weight * f64::from(sample.executions);
    }

    /// Gives `run` its frames and its factor, and returns the rows. `busy_ns` is the report's.
    fn finish(self, busy_ns: f64, run: &mut Run) -> Vec<Row> {
        let readings: Vec<_> = self.sums.iter().map(Sums::reading).collect();
        let rows = self.rows.into_iter().map(|RowSums { row, sizes, .. }| {
            let size = |(size, index): (_, usize)| Size { size, runs: vec![readings[index]] };
            Row { sizes: sizes.into_iter().map(size).collect(), ..row }
        });
        let (submissions, mut rows): (Vec<_>, Vec<_>) =
            rows.partition(|row| row.name == SUBMISSIONS);
        if times_ns(readings_of(&rows))[0] == 0.0 {
            rows.extend(submissions.into_iter().map(as_one_size));
        }
        let rows_ns = times_ns(readings_of(&rows));
        let has_frames = self.steady_frames > 0 && rows_ns[1] >= LEAST_IN_FRAMES * rows_ns[0];
        run.frames = if has_frames { self.steady_frames } else { 0 };

        let (unit, mut whole_ns, mut steady_ns) = (usize::from(has_frames), 0.0, 0.0);
        for (sums, reading) in self.sums.iter().zip(&readings) {
            let part = sums.outermost as f64 / sums.count.max(1) as f64;
            whole_ns += part * sums.total_ns();
            steady_ns += part * times_ns([reading])[unit];
        }
        run.set_busy_factor(busy_ns * steady_ns / whole_ns, rows_ns[unit]);
        rows
    }
}

fn readings_of(rows: &[Row]) -> impl Iterator<Item = &Reading> {
    rows.iter().flat_map(|row| &row.sizes).flat_map(|size| &size.runs)
}

/// Of all their executions, and of those in the frames after the warm-up.
fn times_ns<'a>(readings: impl IntoIterator<Item = &'a Reading>) -> [f64; 2] {
    readings.into_iter().fold([0.0; 2], |[all, in_frames], reading| {
        let ns = reading.mean_ns as f64;
        [all + ns * reading.count as f64, in_frames + ns * reading.in_frames as f64]
    })
}

/// Classes of submissions have other numbers in other runs.
fn as_one_size(row: Row) -> Row {
    let all = row.sizes.iter().map(|size| size.runs[0]).fold(Reading::default(), Reading::merged);
    Row { sizes: vec![Size { size: String::new(), runs: vec![all] }], ..row }
}

/// A kernel's exact shape where that is known, and otherwise its size to a factor of two.
fn size_of(work: &Work) -> String {
    match work.launch.as_ref().filter(|launch| !launch.varies) {
        Some(launch) => {
            let ([x, y, z], [i, j, k]) = (launch.grid, launch.block);
            format!("{x}x{y}x{z}/{i}x{j}x{k}")
        }
        None if work.level == Level::Submission => work.class.0.to_string(),
        None => work.size.map(size_name).unwrap_or_default(),
    }
}
