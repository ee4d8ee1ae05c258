//! A process whose file is still growing: its totals so far, and its rates of the last seconds.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use gputime_trace::Record;
use rustc_hash::FxHashMap;

use crate::scan::Scan;
use crate::settle::{Estimates, settle};
use crate::{ProcessSummary, Query, QueueSummary, Report, Row};

/// Rates are over about this long.
pub const RECENT: Duration = Duration::from_secs(5);

/// The file of a process that is at work lags the clock by less than this.
const LONGEST_LAG: Duration = Duration::from_millis(300);

pub struct LiveProcess<'a> {
    /// Absent once no more can come.
    scan: Option<Scan<'a>>,
    /// The segment is inconsistent.
    is_skipping: bool,
    is_damaged: bool,
    has_ended: bool,
    /// Absent if records have come since it was made.
    report: Option<Arc<Report>>,
    history: VecDeque<(Instant, Arc<Report>)>,
}

impl<'a> LiveProcess<'a> {
    /// `absent_at` is a time at which it had done nothing yet. The query must not be by frame or line.
    pub fn new(query: &'a Query, absent_at: Option<Instant>) -> Self {
        Self {
            scan: Some(Scan::new(query, 0)),
            is_skipping: false,
            is_damaged: false,
            has_ended: false,
            report: None,
            history: absent_at.map(|at| (at, Arc::default())).into_iter().collect(),
        }
    }

    pub fn take(&mut self, record: Record) {
        let Some(scan) = &mut self.scan else { return };
        (self.report, self.has_ended) = (None, matches!(record, Record::End));
        if !self.is_skipping || matches!(record, Record::Process(_)) {
            self.is_skipping = scan.take(record).is_err();
            self.is_damaged |= self.is_skipping;
        }
    }

    /// Frees all but its figures.
    pub fn close(&mut self) {
        self.report();
        self.scan = None;
    }

    fn report(&mut self) -> Option<Arc<Report>> {
        if let (None, Some(scan)) = (&self.report, &mut self.scan) {
            scan.catch_up();
            let estimates = Estimates::of(scan);
            let mut partial = settle(scan, &estimates, self.has_ended);
            if let Some(all) = estimates.grouping(scan) {
                partial.rows = all.rows(&scan.tally.series.values);
            }
            self.report = Some(Arc::new(partial.finish(scan.query)));
        }
        self.report.clone()
    }

    /// Absent while nothing is known of it. Each call adds a point from which rates can count.
    pub fn moment(&mut self, now: Instant) -> Option<Moment> {
        let report = self.report().filter(|report| !report.processes.is_empty())?;
        while self.history.get(1).is_some_and(|(at, _)| now - *at >= RECENT) {
            self.history.pop_front();
        }
        let earlier = self.history.front().map(|(at, earlier)| {
            let by_file =
                Duration::from_nanos(report.duration_ns.saturating_sub(earlier.duration_ns));
            let is_current = by_file.abs_diff(now - *at) < LONGEST_LAG && !by_file.is_zero();
            (earlier.clone(), if is_current { by_file } else { now - *at })
        });
        self.history.push_back((now, report.clone()));
        Some(Moment { report, is_damaged: self.is_damaged, earlier })
    }
}

/// One process's figures. It has no rates until it has been watched for a while.
#[derive(Clone)]
pub struct Moment {
    pub report: Arc<Report>,
    pub is_damaged: bool,
    /// With the time since.
    earlier: Option<(Arc<Report>, Duration)>,
}

/// For each second.
#[derive(Clone, Copy, Debug, Default)]
pub struct Rates {
    pub count: f64,
    /// Seconds, as in [`Row`].
    pub total: Option<f64>,
    pub elapsed: Option<f64>,
}

/// An estimate can fall as samples come, which is no negative rate.
fn rate(now: u64, before: Option<u64>, span: Duration) -> f64 {
    now.saturating_sub(before.unwrap_or(0)) as f64 / span.as_secs_f64().max(1e-9)
}

impl Moment {
    pub fn process(&self) -> &ProcessSummary {
        &self.report.processes[0]
    }

    pub fn rows(&self) -> Vec<(&Row, Option<Rates>)> {
        let earlier = self.earlier.iter().flat_map(|(earlier, _)| &earlier.rows);
        let earlier: FxHashMap<_, _> = earlier.map(|row| (&row.group, row)).collect();
        let rates = |row: &Row| {
            let &(_, span) = self.earlier.as_ref()?;
            let of = |figure: fn(&Row) -> Option<u64>| {
                let before = earlier.get(&row.group).and_then(|before| figure(before));
                Some(rate(figure(row)?, before, span))
            };
            Some(Rates {
                count: of(|row| Some(row.count))?,
                total: of(|row| row.total_ns).map(|ns| ns / 1e9),
                elapsed: of(|row| row.elapsed_ns.or(row.total_ns)).map(|ns| ns / 1e9),
            })
        };
        let mut rows: Vec<_> = self.report.rows.iter().map(|row| (row, rates(row))).collect();
        // New samples also revise the past, which can be more than fits in the time.
        let claimed: f64 = rows.iter().filter_map(|(_, rates)| rates.as_ref()?.elapsed).sum();
        let busy = self.queues().map(|(_, part)| part).reduce(|a, b| a + b);
        if let Some(busy) = busy.filter(|&busy| busy < claimed) {
            let parts = rows.iter_mut().filter_map(|(_, rates)| rates.as_mut()?.elapsed.as_mut());
            parts.for_each(|part| *part *= busy / claimed);
        }
        rows
    }

    pub fn per_second(&self, count: fn(&ProcessSummary) -> u64) -> Option<f64> {
        let (earlier, span) = self.earlier.as_ref()?;
        Some(rate(count(self.process()), earlier.processes.first().map(count), *span))
    }

    /// The part of the time that it kept a GPU busy: at least its busiest queue's, and at most
    /// that of all its queues.
    pub fn busy(&self) -> Option<[f64; 2]> {
        let bounds =
            self.queues().map(|(queue, part)| [if queue.out_of_order { 0.0 } else { part }, part]);
        bounds.reduce(|[least, most], [low, high]| [least.max(low), (most + high).min(1.0)])
    }

    /// Those that are timed, each with the part of the time that it was busy.
    fn queues(&self) -> impl Iterator<Item = (&QueueSummary, f64)> {
        let mut before = FxHashMap::<_, VecDeque<_>>::default();
        for queue in self.earlier.iter().flat_map(|(earlier, _)| &earlier.queues) {
            before.entry(identity(queue)).or_default().push_back(queue.busy_ns);
        }
        self.report.queues.iter().filter_map(move |queue| {
            let before = before.get_mut(&identity(queue)).and_then(VecDeque::pop_front).flatten();
            let part = rate(queue.busy_ns?, before, self.earlier.as_ref()?.1) / 1e9;
            Some((queue, part.min(1.0)))
        })
    }
}

/// Like GPUs have queues that share it. Those keep their order from one report to the next.
fn identity(queue: &QueueSummary) -> (&str, u32, u32) {
    (&queue.device, queue.family, queue.index)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Group;

    /// With a row for each queue.
    fn report(busy_ms: [u64; 2], count: u64) -> Arc<Report> {
        let mut report = Report::default();
        for (index, ms) in (0..).zip(busy_ms) {
            let ns = Some(ms * 1_000_000);
            report.queues.push(QueueSummary { index, busy_ns: ns, ..QueueSummary::default() });
            let group = Group { name: Some(index.to_string()), ..Group::default() };
            report.rows.push(Row { group, count, total_ns: ns, ..Row::default() });
        }
        Arc::new(report)
    }

    fn after_two_seconds(busy_ms: [u64; 2]) -> Moment {
        let earlier = Some((report([1000, 1000], 10), Duration::from_secs(2)));
        Moment { report: report(busy_ms, 70), is_damaged: false, earlier }
    }

    fn parts(moment: &Moment) -> Vec<f64> {
        moment.rows().iter().filter_map(|(_, rates)| rates.as_ref()?.elapsed).collect()
    }

    #[test]
    fn rates_are_of_what_was_added() {
        let moment = after_two_seconds([2000, 1500]);
        assert_eq!((parts(&moment), moment.busy()), (vec![0.5, 0.25], Some([0.5, 0.75])));
        assert_eq!(moment.rows()[0].1.unwrap().count, 30.0);
    }

    #[test]
    fn a_revised_estimate_gives_no_impossible_rate() {
        let moment = after_two_seconds([9000, 400]);
        assert_eq!((parts(&moment), moment.busy()), (vec![1.0, 0.0], Some([1.0, 1.0])));
    }
}
