//! The figures as Prometheus metrics, with a bounded number of series.

use std::collections::{BTreeMap, HashSet};
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex};

use gputime_analysis::live::Moment;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;

use crate::print::shorten;

/// Of rows, and of processes. Those that come later are summed under [`OTHER`].
const MAX_SERIES: usize = 1000;
const OTHER: &str = "(other)";
const LONGEST_VALUE: usize = 1000;

/// The lock keeps a scrape from seeing half an update.
pub type SharedRegistry = Arc<Mutex<Registry>>;

type Labels = [(&'static str, String); 3];
type Counters = Family<Labels, Counter<f64, AtomicU64>>;

const OF_ROWS: [(&str, &str); 3] = [
    ("commands", "Executions, counted exactly"),
    ("timed_commands", "Executions that were timed"),
    ("command_seconds", "The estimated sum of their times when each runs alone"),
];

const OF_PROCESSES: [(&str, &str); 4] = [
    ("busy_seconds", "The estimated busy time of a process's queues, summed"),
    ("frames", "Frames that have ended"),
    ("overhead_seconds", "What profiling has added to the run"),
    ("lost", "Samples, submissions and records that the trace lacks"),
];

/// Counters that have the same labels.
struct Table<const N: usize> {
    counters: [Counters; N],
    admitted: HashSet<Labels>,
}

impl<const N: usize> Table<N> {
    fn new(registry: &mut Registry, names: [(&str, &str); N]) -> Self {
        let counters = names.map(|(name, help)| {
            let counters = Counters::default();
            registry.register(name, help, counters.clone());
            counters
        });
        Self { counters, admitted: HashSet::new() }
    }

    /// `parts` add up to the totals so far. What was not measured has no series.
    fn update(&mut self, parts: impl Iterator<Item = (Labels, [Option<f64>; N])>) {
        let mut totals = BTreeMap::new();
        for (labels, values) in parts {
            let mut labels = labels.map(|(key, value)| (key, shorten(&value, LONGEST_VALUE)));
            if self.admitted.len() < MAX_SERIES {
                self.admitted.insert(labels.clone());
            } else if !self.admitted.contains(&labels) {
                labels = labels.map(|(key, _)| (key, OTHER.into()));
            }
            for (total, value) in totals.entry(labels).or_insert([None; N]).iter_mut().zip(values) {
                *total = value.map(|value| value + total.unwrap_or(0.0)).or(*total);
            }
        }
        for (labels, totals) in totals {
            for (counters, total) in self.counters.iter().zip(totals) {
                if let Some(total) = total {
                    // An estimate can fall, which Prometheus would take for a restart.
                    let counter = counters.get_or_create(&labels);
                    counter.inc_by((total - counter.get()).max(0.0));
                }
            }
        }
    }
}

pub struct Metrics {
    pub registry: SharedRegistry,
    rows: Table<3>,
    processes: Table<4>,
    running: Gauge,
}

fn seconds(ns: u64) -> f64 {
    ns as f64 / 1e9
}

impl Metrics {
    pub fn new() -> Self {
        let (mut registry, running) = (Registry::with_prefix("gputime"), Gauge::default());
        registry.register("processes", "Processes that have not been seen to end", running.clone());
        let rows = Table::new(&mut registry, OF_ROWS);
        let processes = Table::new(&mut registry, OF_PROCESSES);
        Self { registry: Arc::new(Mutex::new(registry)), rows, processes, running }
    }

    pub fn update(&mut self, processes: &[Moment]) {
        let _whole = self.registry.lock();
        self.rows.update(processes.iter().flat_map(|one| &one.report.rows).map(|row| {
            let group = &row.group;
            let labels =
                [("api", group.api), ("kind", group.kind), ("name", group.name.as_deref())];
            let values =
                [Some(row.count as f64), Some(row.timed as f64), row.total_ns.map(seconds)];
            (labels.map(|(key, value)| (key, value.unwrap_or_default().into())), values)
        }));
        self.processes.update(processes.iter().map(|one| {
            let (process, report) = (one.process(), &one.report);
            let rank = process.rank.map(|rank| rank.to_string()).unwrap_or_default();
            let labels =
                [("host", process.host.clone()), ("pid", process.pid.to_string()), ("rank", rank)];
            // The percentage is of the time that the run would have taken.
            let overhead =
                report.overhead_pct.map(|pct| seconds(report.duration_ns) * pct / (100.0 + pct));
            let (frames, lost) = (Some(report.frames as f64), Some(report.dropped as f64));
            (labels, [report.busy_ns.map(seconds), frames, overhead, lost])
        }));
        self.running.set(processes.iter().filter(|one| !one.process().ended).count() as i64);
    }
}
