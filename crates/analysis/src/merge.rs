//! Merges the parts of several processes into one report.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ops::Range;

use gputime_trace::{LossCause, Mode};
use rustc_hash::FxHashMap;

use crate::estimate::{Estimate, Total};
use crate::frames::SLOW_FRAMES_KEPT;
use crate::hints::describe_loss;
use crate::report::whole_ns;
use crate::rows::RowSums;
use crate::scan::{add, cover};
use crate::{DeviceSummary, Dimension, FrameTime, Group, Histogram, Query, Report};

/// With more than this part of its submissions untimed, a GPU's busy time has no upper bound.
const NEGLIGIBLE_UNTIMED: f64 = 0.01;

pub struct Gpu {
    pub summary: DeviceSummary,
    /// On the wall clock.
    pub active: Option<Range<u64>>,
    /// The busy time of each queue that was timed.
    pub queues: Vec<Estimate>,
    pub submissions: u64,
    pub untimed_submissions: u64,
}

impl Gpu {
    fn finish(self) -> DeviceSummary {
        let active_ns = length(self.active);
        let percent = |ns: f64| (100.0 * ns / active_ns.max(1) as f64).min(100.0);
        let each = |part: fn(&Estimate) -> f64| self.queues.iter().map(part);
        let busiest = |part| each(part).reduce(f64::max).map(percent);
        let bounded =
            self.untimed_submissions as f64 <= NEGLIGIBLE_UNTIMED * self.submissions as f64;
        let sum = |part| each(part).reduce(|a, b| a + b).filter(|_| bounded).map(percent);
        DeviceSummary {
            active_ns,
            busy_pct_min: busiest(|busy| busy.total_ns),
            busy_pct_max: sum(|busy| busy.total_ns),
            busy_pct_low: busiest(|busy| busy.low_ns),
            busy_pct_high: sum(|busy| busy.high_ns),
            ..self.summary
        }
    }
}

fn length(span: Option<Range<u64>>) -> u64 {
    span.map_or(0, |span| span.end.saturating_sub(span.start))
}

#[derive(Default)]
pub struct Overhead {
    pub spent_ns: f64,
    pub run_ns: f64,
}

impl Overhead {
    /// Of the time that the run would have taken without it.
    pub fn percent(&self) -> Option<f64> {
        (self.run_ns > self.spent_ns).then(|| 100.0 * self.spent_ns / (self.run_ns - self.spent_ns))
    }
}

/// The part of a report that some of the files give.
#[derive(Default)]
pub struct Partial {
    /// Only its lists are filled in.
    pub report: Report,
    pub rows: FxHashMap<Group, RowSums>,
    pub modes: BTreeSet<Mode>,
    pub unended: bool,
    pub work: u64,
    pub run: Option<Range<u64>>,
    pub gpus: Vec<Gpu>,
    pub busy: Total,
    pub busy_limit_ns: f64,
    pub attributed_ns: f64,
    pub run_alone_ns: f64,
    pub overhead: Overhead,
    pub frame_times: Histogram,
    pub losses: FxHashMap<LossCause, u64>,
}

impl Partial {
    pub fn add_gpu(&mut self, gpu: Gpu) {
        let Some(known) = self.gpus.iter_mut().find(|known| known.summary == gpu.summary) else {
            return self.gpus.push(gpu);
        };
        gpu.active.into_iter().for_each(|active| cover(&mut known.active, active));
        known.queues.extend(gpu.queues);
        add(&mut known.submissions, gpu.submissions);
        add(&mut known.untimed_submissions, gpu.untimed_submissions);
    }

    pub fn merge(mut self, mut other: Partial) -> Partial {
        if self.rows.len() < other.rows.len() {
            std::mem::swap(&mut self.rows, &mut other.rows);
        }
        for (group, sums) in other.rows {
            self.rows.entry(group).or_default().merge(sums);
        }
        for (cause, count) in other.losses {
            add(self.losses.entry(cause).or_default(), count);
        }
        other.gpus.into_iter().for_each(|gpu| self.add_gpu(gpu));
        other.run.into_iter().for_each(|run| cover(&mut self.run, run));
        self.modes.extend(other.modes);
        self.unended |= other.unended;
        add(&mut self.work, other.work);
        self.busy.merge(&other.busy);
        self.busy_limit_ns += other.busy_limit_ns;
        self.attributed_ns += other.attributed_ns;
        self.run_alone_ns += other.run_alone_ns;
        self.overhead.spent_ns += other.overhead.spent_ns;
        self.overhead.run_ns += other.overhead.run_ns;
        self.frame_times.merge(&other.frame_times, other.frame_times.weight());

        let (ours, theirs) = (&mut self.report, other.report);
        ours.processes.extend(theirs.processes);
        ours.queues.extend(theirs.queues);
        ours.slow_frames.extend(theirs.slow_frames);
        ours.host_calls.extend(theirs.host_calls);
        ours.damaged.extend(theirs.damaged);
        ours.in_flight.extend(theirs.in_flight);
        ours.hints.extend(theirs.hints);
        self
    }

    pub fn finish(self, query: &Query) -> Report {
        let mut report = self.report;
        report.mode = match self.modes.first() {
            Some(mode) if self.modes.len() == 1 => mode.name(),
            _ => "mixed",
        };
        report.losses = self.losses.iter().map(|(cause, &n)| describe_loss(cause, n)).collect();
        report.losses.sort_by(|a, b| (b.count, &a.cause).cmp(&(a.count, &b.cause)));
        report.losses.iter().for_each(|loss| add(&mut report.dropped, loss.count));
        report.complete = !self.unended && report.damaged.is_empty() && report.losses.is_empty();
        report.overhead_pct = self.overhead.percent();
        report.duration_ns = length(self.run);
        report.devices = self.gpus.into_iter().map(Gpu::finish).collect();
        report.frames = report.processes.iter().map(|process| process.frames).sum();
        report.frame_time = frame_time(&self.frame_times);
        report.slow_frames.sort_by_key(|slow| Reverse(slow.frame_ns));
        report.slow_frames.truncate(SLOW_FRAMES_KEPT);
        report.host_calls.sort_by_key(|calls| Reverse(calls.total_ns));
        report.hints.sort_by_key(|hint| hint.engine);
        report.hints.dedup();

        let busy = self.busy.estimate();
        report.busy_ns = busy.map(|busy| whole_ns(busy.total_ns));
        report.busy_ns_low = busy.map(|busy| whole_ns(busy.low_ns));
        report.busy_ns_high =
            busy.map(|busy| whole_ns(busy.high_ns.min(self.busy_limit_ns).max(busy.total_ns)));
        report.untimed_submissions = self.busy.left_out;
        report.unattributed_ns = busy.map(|busy| whole_ns(busy.total_ns - self.attributed_ns));
        report.overlap = (self.attributed_ns > 0.0).then(|| self.run_alone_ns / self.attributed_ns);

        let busy_ns = busy.map_or(0.0, |busy| busy.total_ns);
        report.rows =
            self.rows.into_iter().map(|(group, row)| row.finish(group, busy_ns)).collect();
        // However few its samples, a row cannot outlast all the work of which it is a part.
        let known = report.busy_ns_high.filter(|_| report.untimed_submissions == 0);
        let most_ns =
            known.map(|busy| whole_ns(busy as f64 * report.overlap.unwrap_or(1.0).max(1.0)));
        for row in report.rows.iter_mut().filter(|row| row.provisional) {
            if let Some(most_ns) = most_ns.filter(|&most_ns| Some(most_ns) >= row.total_ns) {
                row.total_ns_high = row.total_ns_high.map(|high| high.min(most_ns));
            }
        }
        let in_frame_order = query.by.first() == Some(&Dimension::Frame);
        report.rows.sort_unstable_by(|a, b| {
            let [first, second] = [a, b].map(|row| {
                let frame = row.group.frame.filter(|_| in_frame_order);
                (frame, Reverse((row.total_ns, row.pass_ns, row.count)), &row.group)
            });
            first.cmp(&second)
        });
        report
    }
}

fn frame_time(times: &Histogram) -> Option<FrameTime> {
    let at = |part| times.quantile(part).map(whole_ns);
    let max_ns = whole_ns(times.max()?);
    Some(FrameTime { p50_ns: at(0.5)?, p90_ns: at(0.9)?, p99_ns: at(0.99)?, max_ns })
}
