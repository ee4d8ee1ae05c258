//! Frame times, in a bounded number of points that lose no spike.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::Result;
use gputime_analysis::{Histogram, SLOW_FACTOR};
use serde::Serialize;

use super::blocks::{Blocks, Steps};
use super::survey::Survey;

/// The processes share these.
const MOST_POINTS: usize = 80_000;

/// The slowest of some frames that follow each other.
#[derive(Clone, Copy, Debug)]
pub struct Point {
    pub frame: u64,
    pub start: u64,
    pub ns: u64,
    frames: u64,
    sum_ns: u64,
}

/// Those of one process.
pub struct FrameTimes {
    pub count: u64,
    /// From the first that has a time to the last.
    pub numbers: Range<u64>,
    times: Histogram,
    frames_per_point: u64,
    /// By frame, divided by `frames_per_point`.
    points: BTreeMap<u64, Point>,
    most_points: usize,
}

impl FrameTimes {
    pub fn new(processes: usize) -> Self {
        Self {
            count: 0,
            numbers: 0..0,
            times: Histogram::default(),
            frames_per_point: 1,
            points: BTreeMap::new(),
            most_points: (MOST_POINTS / processes.max(1)).max(2),
        }
    }

    pub fn add(&mut self, frame: u64, start: u64, ns: u64) {
        let first = if self.count == 0 { frame } else { self.numbers.start.min(frame) };
        self.numbers = first..self.numbers.end.max(frame + 1);
        self.count += 1;
        self.times.add(ns as f64, 1.0);
        self.insert(Point { frame, start, ns, frames: 1, sum_ns: ns });
        while self.points.len() > self.most_points {
            self.frames_per_point *= 2;
            std::mem::take(&mut self.points).into_values().for_each(|point| self.insert(point));
        }
    }

    fn insert(&mut self, point: Point) {
        let merge = |known: &mut Point| {
            let slowest = if point.ns > known.ns { point } else { *known };
            let sum_ns = known.sum_ns.saturating_add(point.sum_ns);
            *known = Point { frames: known.frames + point.frames, sum_ns, ..slowest };
        };
        self.points.entry(point.frame / self.frames_per_point).and_modify(merge).or_insert(point);
    }

    /// The median.
    pub fn usual_ns(&self) -> f64 {
        self.times.quantile(0.5).unwrap_or(0.0)
    }

    /// The slowest first.
    pub fn spikes(&self) -> Vec<Point> {
        let least_ns = SLOW_FACTOR * self.usual_ns();
        slowest_first(self.points.values().filter(|point| point.ns as f64 > least_ns))
    }

    /// Up to `count` that a reader may click on, the slowest first: half are the slowest of all,
    /// and half are the slowest of their part of the run.
    pub fn notable(&self, count: usize) -> Vec<Point> {
        let mut all = slowest_first(self.points.values());
        if all.len() > count {
            let in_order = Vec::from_iter(self.points.values());
            let parts = in_order.chunks(all.len().div_ceil((count / 2).max(1)));
            let peaks = parts.filter_map(|part| part.iter().copied().max_by_key(|point| point.ns));
            all = slowest_first(all[..count / 2].iter().chain(peaks));
            all.dedup_by_key(|point| point.frame);
        }
        all
    }
}

fn slowest_first<'a>(points: impl Iterator<Item = &'a Point>) -> Vec<Point> {
    let mut points = Vec::from_iter(points.copied());
    points.sort_by_key(|point| (Reverse(point.ns), point.frame));
    points
}

pub fn add_to(blocks: &mut Blocks, survey: &Survey) -> Result<()> {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Series<Points> {
        process: usize,
        frames_per_point: u64,
        usual_ns: u64,
        points: Points,
    }
    let all = survey.with_frames().map(|(index, process)| {
        let (times, mut frames, mut starts) = (&process.frames, Steps::default(), Steps::default());
        Series {
            process: index,
            frames_per_point: times.frames_per_point,
            usual_ns: times.usual_ns().round() as u64,
            points: columns!(times.points.values(), |point|
                frame: frames.to(point.frame),
                start: starts.to(point.start),
                ns: point.ns,
                mean_percent: (100.0 * point.sum_ns as f64 / point.frames as f64
                    / point.ns.max(1) as f64).round() as u8,
            ),
        }
    });
    blocks.add("frames", &Vec::from_iter(all))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thinning_loses_no_spike() {
        let mut times = FrameTimes::new(MOST_POINTS / 100);
        let spikes = [(7_777, 90), (12, 50), (49_999, 16)];
        for frame in 1..50_000 {
            let spike = spikes.iter().find(|spike| spike.0 == frame);
            times.add(frame, 10 * frame, spike.map_or(10, |spike| spike.1));
        }
        assert!((50..=100).contains(&times.points.len()));
        assert_eq!(times.points.values().map(|point| point.frames).sum::<u64>(), 49_999);
        let pairs = |points: &[Point]| Vec::from_iter(points.iter().map(|it| (it.frame, it.ns)));
        assert_eq!(pairs(&times.spikes()), spikes);
        assert_eq!(pairs(&times.notable(10)[..3]), spikes);
    }
}
