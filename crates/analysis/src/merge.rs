//! Merges the parts of several processes into one report.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ops::Range;

use gputime_trace::{Api, LossCause, Mode, Topic};
use rustc_hash::FxHashMap;

use crate::bindings::describe_uncovered;
use crate::estimate::Total;
use crate::frames::SLOW_FRAMES_KEPT;
use crate::gpu::Gpu;
use crate::hints::{describe_loss, describe_notice, describe_short_commands};
use crate::lines::Lines;
use crate::ranks::Ranks;
use crate::report::whole_ns;
use crate::rows::Rows;
use crate::scan::{add, cover, length};
use crate::shares::Work;
use crate::{Dimension, FrameTime, Histogram, NoticeSummary, Query, Report};

/// Discarded samples hardly bias the rest if this many were kept for each.
const KEPT_PER_MINOR_DISCARD: u64 = 20;

/// If counters took a larger part of a GPU's active time, its idling is not the program's.
const MOST_FOR_COUNTERS: f64 = 0.05;

/// So that the sums and the finished rows are not both held whole.
const ROWS_FREED_TOGETHER: usize = 16_384;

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
    pub rows: Rows,
    pub ranks: Ranks,
    pub lines: Lines,
    pub modes: BTreeSet<Mode>,
    pub unended: bool,
    pub work: u64,
    pub run: Option<Range<u64>>,
    pub gpus: Vec<Gpu>,
    pub busy: Total,
    pub busy_work: Work,
    pub short_commands: u64,
    pub busy_limit_ns: f64,
    pub attributed_ns: f64,
    pub run_alone_ns: f64,
    pub overhead: Overhead,
    pub frame_times: Histogram,
    pub losses: FxHashMap<LossCause, u64>,
    pub draws: u64,
    pub notices: FxHashMap<Topic, u64>,
}

impl Partial {
    pub fn add_gpu(&mut self, gpu: Gpu) {
        match self.gpus.iter_mut().find(|known| known.summary == gpu.summary) {
            Some(known) => known.merge(gpu),
            None => self.gpus.push(gpu),
        }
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
        for (topic, count) in other.notices {
            add(self.notices.entry(topic).or_default(), count);
        }
        other.gpus.into_iter().for_each(|gpu| self.add_gpu(gpu));
        other.run.into_iter().for_each(|run| cover(&mut self.run, run));
        self.ranks.merge(other.ranks);
        self.lines.merge(other.lines);
        self.modes.extend(other.modes);
        self.unended |= other.unended;
        add(&mut self.work, other.work);
        add(&mut self.short_commands, other.short_commands);
        add(&mut self.draws, other.draws);
        self.busy.merge(&other.busy);
        self.busy_work.merge(other.busy_work);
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
        let Work { untimed_commands, untimed_small_transfers, .. } = self.busy_work;
        let has_untimed = self.busy.left_out > 0 || untimed_commands > untimed_small_transfers;
        let notice = |(topic, &count): (&Topic, &u64)| {
            let is_few = count <= self.draws / KEPT_PER_MINOR_DISCARD;
            let minor =
                matches!(topic, Topic::UpperBounds | Topic::Untimed(_)) && is_few && !has_untimed;
            NoticeSummary { minor, ..describe_notice(topic, count, report.mode == "sample") }
        };
        report.notices = self.notices.iter().map(notice).collect();
        report.notices.extend(
            (self.short_commands > 0).then(|| describe_short_commands(self.short_commands)),
        );
        report.complete = !self.unended && report.damaged.is_empty() && report.losses.is_empty();
        report.overhead_pct = self.overhead.percent();
        let run_start = self.run.as_ref().map_or(0, |run| run.start);
        report.duration_ns = length(self.run);
        report.devices = self.gpus.into_iter().map(|gpu| gpu.finish(run_start)).collect();
        let counters_ns = self.notices.get(&Topic::CountersTook).map_or(0.0, |&ns| ns as f64);
        for device in &mut report.devices {
            device.verdict.take_if(|_| counters_ns > MOST_FOR_COUNTERS * device.active_ns as f64);
        }
        if self.notices.contains_key(&Topic::Bindings) {
            let is_used = |api: &Api| report.devices.iter().any(|gpu| gpu.api == api.name());
            let used = Api::ALL.iter().copied().filter(is_used);
            report.notices.extend(used.filter_map(describe_uncovered));
        }
        let busy = self.busy.estimate();
        let busy_ns = busy.map_or(0.0, |busy| busy.total_ns);
        self.lines.describe_in(&mut report, busy_ns);
        report.notices.sort_by(|a, b| (a.topic, &a.text).cmp(&(b.topic, &b.text)));
        report.frames = report.processes.iter().map(|process| process.frames).sum();
        report.frame_time = frame_time(&self.frame_times);
        report.slow_frames.sort_by_key(|slow| Reverse(slow.frame_ns));
        report.slow_frames.truncate(SLOW_FRAMES_KEPT);
        report.host_calls.sort_by_key(|calls| Reverse(calls.total_ns));
        report.hints.sort_by_key(|hint| hint.engine);
        report.hints.dedup();
        report.ranks = self.ranks.finish();

        report.busy_ns = busy.map(|busy| whole_ns(busy.total_ns));
        report.busy_ns_low = busy.map(|busy| whole_ns(busy.low_ns));
        report.busy_ns_high =
            busy.map(|busy| whole_ns(busy.high_ns.min(self.busy_limit_ns).max(busy.total_ns)));
        report.untimed_submissions = self.busy.left_out;
        report.untimed_commands = self.busy_work.untimed_commands;
        report.untimed_short_commands = self.short_commands;
        report.untimed_small_transfers = self.busy_work.untimed_small_transfers;
        report.unattributed_ns = busy.map(|busy| whole_ns(busy.total_ns - self.attributed_ns));
        report.overlap = (self.attributed_ns > 0.0).then(|| self.run_alone_ns / self.attributed_ns);

        let mut rows = self.rows;
        report.rows.reserve_exact(rows.len());
        while let Some((group, row)) = rows.pop() {
            report.rows.push(row.finish(group, busy_ns));
            if rows.len().is_multiple_of(ROWS_FREED_TOGETHER) {
                rows.shrink_to_fit();
            }
        }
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
