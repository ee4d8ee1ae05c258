//! What was different in a frame: its counts and times, beside those of an ordinary frame.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use gputime_analysis::events::{Counted, Timed};
use gputime_analysis::{Report, SLOW_FACTOR, lead_up};
use gputime_trace::HostTime;
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::blocks::Blocks;
use super::frames::Point;
use super::names::{Name, Named, SHORT_WIDTH};
use super::survey::ProcessSurvey;
use crate::print::page;

/// The processes share these.
const MOST_FRAMES: usize = 3000;
/// Bounds the sums that are held for one process's frames.
const MOST_SUMS: u64 = 200_000;
const MOST_LINES: usize = 8;
const ROOM: usize = 400_000;
/// A time differs if it does so by this part of the frame's.
const NOTABLE: f64 = 0.04;
/// The same for work in the frames just before a spike.
const NOTABLE_BEFORE: f64 = 0.15;

#[derive(Clone, Copy, Default)]
struct Sums {
    count: f64,
    timed: f64,
    timed_ns: f64,
    /// The same two, with each sample standing for those like it.
    weight: f64,
    weighted_ns: f64,
    has_own_time: bool,
}

type SumsByName = FxHashMap<Name, Sums>;

/// The mean of an ordinary frame.
#[derive(Clone, Copy, Default)]
struct Usual {
    count: f64,
    each_ns: Option<f64>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct FrameDetail {
    frame: u64,
    cause: Option<String>,
    all_timed: bool,
    differences: Vec<Difference>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Difference {
    /// A row of the table, or else a kind and a name.
    row: Option<usize>,
    text: Option<(&'static str, String)>,
    frame: u64,
    count: u64,
    usual_count: u64,
    is_estimate: bool,
    ns: Option<u64>,
    usual_ns: Option<u64>,
    #[serde(skip)]
    excess_ns: f64,
}

/// Gathers them for one process.
pub struct Differences<'a> {
    process: &'a ProcessSurvey,
    chosen: Vec<Point>,
    /// The chosen frames, and those that lead up to them.
    frames: BTreeMap<u64, SumsByName>,
    /// The worst spikes and their lead-ups, which would distort what is usual.
    unusual: BTreeSet<u64>,
    ordinary: SumsByName,
}

impl<'a> Differences<'a> {
    pub fn new(process: &'a ProcessSurvey, processes: usize, rows: usize) -> Self {
        let times = &process.frames;
        let work = process.tracks.values().map(|track| track.count).fold(0, u64::saturating_add);
        let names_per_frame = (work / times.count.max(1)).min(rows as u64) + 4;
        let affordable = MOST_SUMS / names_per_frame / lead_up(u64::MAX).count() as u64;
        let chosen =
            times.notable((MOST_FRAMES / processes.max(1)).min(affordable as usize).max(10));
        let with_lead_ups = |points: &[Point]| {
            let frames = points.iter().flat_map(|point| lead_up(point.frame));
            BTreeSet::from_iter(frames.filter(|frame| times.numbers.contains(frame)))
        };
        // At least a third of the frames remain.
        let mut spikes = times.spikes();
        spikes.truncate(times.count as usize / 6);
        Self {
            process,
            frames: with_lead_ups(&chosen)
                .into_iter()
                .map(|at| (at, SumsByName::default()))
                .collect(),
            unusual: with_lead_ups(&spikes),
            chosen,
            ordinary: SumsByName::default(),
        }
    }

    /// `add` is given the number of frames for which to add.
    fn add(&mut self, name: &Name, first: u64, end: u64, add: impl Fn(&mut Sums, f64)) {
        let numbers = &self.process.frames.numbers;
        let frames = first.max(numbers.start)..end.min(numbers.end);
        if frames.is_empty() {
            return;
        }
        let ordinary =
            frames.end - frames.start - self.unusual.range(frames.clone()).count() as u64;
        add(self.ordinary.entry(name.clone()).or_default(), ordinary as f64);
        for (_, sums) in self.frames.range_mut(frames) {
            add(sums.entry(name.clone()).or_default(), 1.0);
        }
    }

    pub fn add_count(&mut self, named: &Named, counted: &Counted) {
        self.add(&named.name, counted.frames.start, counted.frames.end, |sums, frames| {
            sums.count += frames * counted.in_each_frame as f64;
            sums.has_own_time |= !named.is_timed_as_pass;
        });
    }

    pub fn add_time(&mut self, named: &Named, timed: &Timed) {
        self.add(&named.name, timed.frame, timed.frame.saturating_add(1), |sums, frames| {
            sums.add_time(frames, timed.executions.into(), timed.duration.0 as f64, timed.weight);
        });
    }

    pub fn add_host_time(&mut self, time: &HostTime, thread: &str) {
        let text = format!("{} on thread {}", time.call.name(), page::shorten(thread, SHORT_WIDTH));
        let name = Name::Text("host", text.into());
        self.add(&name, time.frame, time.frame.saturating_add(1), |sums, frames| {
            sums.count += frames * time.calls as f64;
            sums.add_time(frames, time.calls as f64, time.total.0 as f64, 1.0);
        });
    }

    /// The slowest frame first. Absent if the process has no frames.
    pub fn finish(self, report: &Report) -> Option<Vec<FrameDetail>> {
        let frames = self.process.frames.count.saturating_sub(self.unusual.len() as u64).max(1);
        let usual = self.ordinary.iter().map(|(name, sums)| {
            let each_ns = (sums.weight > 0.0).then(|| sums.weighted_ns / sums.weight);
            (name, Usual { count: sums.count / frames as f64, each_ns })
        });
        let usual: FxHashMap<_, _> = usual.collect();
        let regulars = Vec::from_iter(usual.keys().copied().filter(|name| usual[name].count > 0.5));
        let detail = |point: &Point| {
            let slow = report.slow_frames.iter().find(|slow| {
                (slow.pid, slow.frame, slow.frame_ns) == (self.process.pid, point.frame, point.ns)
            });
            let mut sums = self.frames[&point.frame].values();
            FrameDetail {
                frame: point.frame,
                cause: slow.map(page::why_slow),
                all_timed: sums.all(|sums| !sums.has_own_time || sums.timed >= sums.count),
                differences: self.differences(point, &usual, &regulars),
            }
        };
        (!self.chosen.is_empty()).then(|| self.chosen.iter().map(detail).collect())
    }

    fn differences(
        &self,
        point: &Point,
        usual: &FxHashMap<&Name, Usual>,
        regulars: &[&Name],
    ) -> Vec<Difference> {
        let (own, frame_ns) = (&self.frames[&point.frame], point.ns as f64);
        let compare = |frame, name: &Name, sums: &Sums| sums.beside(usual[name], name, frame);
        let missing = regulars.iter().filter(|name| !own.contains_key(name));
        let missing = missing.map(|name| compare(point.frame, name, &Sums::default()));
        let present = own.iter().map(|(name, sums)| compare(point.frame, name, sums));
        let mut found =
            Vec::from_iter(present.chain(missing).filter(|it| {
                it.count != it.usual_count || it.excess_ns.abs() > NOTABLE * frame_ns
            }));
        if frame_ns > SLOW_FACTOR * self.process.frames.usual_ns() {
            for (&frame, all) in self.frames.range(*lead_up(point.frame).start()..point.frame) {
                let on_gpu = all.iter().filter(|(name, _)| !matches!(name, Name::Text("host", _)));
                let compared = on_gpu.map(|(name, sums)| compare(frame, name, sums));
                found.extend(compared.filter(|it| {
                    let is_new_and_untimed = it.usual_count == 0 && it.ns.is_none();
                    is_new_and_untimed || it.excess_ns > NOTABLE_BEFORE * frame_ns
                }));
            }
        }
        found.sort_by(|a, b| {
            let by_name = || (a.row, &a.text).cmp(&(b.row, &b.text));
            b.excess_ns.abs().total_cmp(&a.excess_ns.abs()).then_with(by_name)
        });
        found.truncate(MOST_LINES);
        found.shrink_to_fit();
        found
    }
}

impl Sums {
    fn add_time(&mut self, frames: f64, executions: f64, ns: f64, weight: f64) {
        self.timed += frames * executions;
        self.timed_ns += frames * ns;
        self.weight += frames * weight * executions;
        self.weighted_ns += frames * weight * ns;
    }

    /// Executions that were not timed are taken to be as usual, or else like those that were.
    fn beside(&self, usual: Usual, name: &Name, frame: u64) -> Difference {
        let untimed = (self.count - self.timed).max(0.0);
        let each_ns = usual.each_ns.or((self.timed > 0.0).then(|| self.timed_ns / self.timed));
        let ns = each_ns.map(|each_ns| self.timed_ns + untimed * each_ns);
        let usual_ns = usual.each_ns.map(|each_ns| usual.count.round() * each_ns);
        let (row, text) = match name {
            Name::Row(row) => (Some(*row), None),
            Name::Text(kind, text) => (None, Some((*kind, text.to_string()))),
        };
        Difference {
            row,
            text,
            frame,
            count: self.count as u64,
            usual_count: usual.count.round() as u64,
            is_estimate: untimed > 0.0,
            ns: ns.map(|ns| ns.round() as u64),
            usual_ns: usual_ns.map(|ns| ns.round() as u64),
            excess_ns: ns.unwrap_or(0.0) - usual_ns.unwrap_or(0.0),
        }
    }
}

/// `details` has a list for each process that has frames.
pub fn add_to(blocks: &mut Blocks, details: &[Vec<FrameDetail>]) -> Result<()> {
    let slowest =
        |count: usize| Vec::from_iter(details.iter().map(|all| &all[..count.min(all.len())]));
    blocks.add_fitting("frame-details", ROOM, MOST_FRAMES, slowest).map(drop)
}
