//! Finds the steady work on a GPU's streams, between a program's start-up and its winding down.

use std::collections::BTreeMap;
use std::ops::Range;

use gputime_trace::{HostCall, Kind, QueueId, ThreadId};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::scan::{Role, Scan, cover};

/// Work with these parts of the kernels' time, at the start and the end, is left out.
const LEAD_IN: f64 = 0.05;
const LEAD_OUT: f64 = 0.01;
/// A kernel's or graph's first launch is start-up, if this part of the kernels' time follows it.
const LEAST_STEADY: f64 = 1.0 / 3.0;

/// What one stream was given in one period.
#[derive(Clone, Default)]
struct Burst {
    /// On the wall clock: from when the stream could start it, until it can have finished.
    span: Range<u64>,
    busy_ns: f64,
    /// Without copies and fills.
    kernel_ns: f64,
    launches: f64,
    has_first_launch: bool,
    /// It belongs to the first of several frames.
    in_first_frame: bool,
    /// The part of its busy time that cannot be commands running together.
    sure_part: f64,
}

#[derive(Clone)]
struct HostSpell {
    /// The process's start and the thread, which tell threads apart.
    thread: (u64, ThreadId),
    call: HostCall,
    returned: Range<u64>,
    ns: u64,
}

/// The streams of one GPU, and the threads of the processes that used them.
#[derive(Default)]
pub struct Activity {
    streams: Vec<Vec<Burst>>,
    host: Vec<HostSpell>,
    /// On the wall clock. Frames that the user chose are judged whole.
    chosen: Option<Range<u64>>,
}

pub struct Steady {
    /// On the wall clock.
    pub start: u64,
    pub span_ns: f64,
    /// Of each stream that had work.
    pub busy_ns: Vec<f64>,
    pub least_busy_ns: f64,
    pub launches: f64,
    /// The run was too short for its start-up to be cut off.
    pub holds_start_up: bool,
    /// For each family of calls, the time of the thread that spent most in it.
    pub host_ns: BTreeMap<HostCall, f64>,
}

impl Activity {
    /// One for each stream. `busy_ns` has the estimated time of each series.
    pub fn of_streams(scan: &Scan, started: u64, busy_ns: &[f64]) -> BTreeMap<QueueId, Self> {
        let mut streams = BTreeMap::<QueueId, Vec<Burst>>::new();
        let mut launched_before = FxHashSet::default();
        for (when, period) in &scan.timeline.periods {
            let mut bursts = BTreeMap::<QueueId, (Option<Range<u64>>, Burst)>::new();
            for (&index, launched) in &period.work {
                let (queue, kernel) = match scan.tally.series.key(index) {
                    Role::Direct { site, queue } => {
                        let site = &scan.catalog.sites[&site];
                        (queue, (site.kind == Kind::Dispatch).then_some((Some(site.program), None)))
                    }
                    Role::Container(graph) => (graph.queue, Some((None, Some(graph.class)))),
                    _ => continue,
                };
                let stratum = &scan.tally.series.values[index].stratum;
                let uncertain = |count: u64, certain| count.saturating_sub(certain) as f64;
                let each_ns = (busy_ns[index] - stratum.pool().certain_ns())
                    / uncertain(stratum.count(), stratum.pool().certain()).max(1.0);
                let ns =
                    launched.certain_ns + each_ns * uncertain(launched.count, launched.certain);

                let (submits, burst) = bursts.entry(queue).or_default();
                launched.submits.iter().for_each(|more| cover(submits, more.clone()));
                burst.busy_ns += ns.max(0.0);
                burst.launches += launched.count as f64;
                if let Some(kernel) = kernel {
                    burst.kernel_ns += ns.max(0.0);
                    burst.has_first_launch |= launched_before.insert(kernel);
                }
            }
            for (queue, (submits, mut burst)) in bursts {
                let Some(submits) = submits else { continue };
                let stream = streams.entry(queue).or_default();
                let free = stream.last().map_or(0, |before| before.span.end);
                let start = started.saturating_add(submits.start).max(free);
                let end = start.saturating_add((burst.busy_ns as u64).max(1));
                burst.span = start..end.max(started.saturating_add(submits.end));
                burst.in_first_frame = scan.frames.count > 1 && !when.after_first_frame;
                stream.push(burst);
            }
        }
        let chosen = scan.chosen_frames();
        let chosen =
            chosen.map(|span| started.saturating_add(span.start)..started.saturating_add(span.end));
        let alone = |(queue, bursts)| {
            (queue, Self { streams: vec![bursts], host: Vec::new(), chosen: chosen.clone() })
        };
        streams.into_iter().map(alone).collect()
    }

    pub fn with_sure_part(mut self, part: f64) -> Self {
        self.streams.iter_mut().flatten().for_each(|burst| burst.sure_part = part);
        self
    }

    pub fn add_host(&mut self, scan: &Scan, started: u64) {
        let periods = scan.timeline.periods.iter();
        for (&when, period) in
            periods.filter(|(when, _)| when.after_first_frame || scan.frames.count <= 1)
        {
            let span = scan.timeline.span(when);
            self.host.extend(period.host_ns.iter().map(|(&(thread, call), &ns)| HostSpell {
                thread: (started, thread),
                call,
                returned: started.saturating_add(span.start)..started.saturating_add(span.end),
                ns,
            }));
        }
    }

    pub fn merge(&mut self, other: Activity) {
        self.streams.extend(other.streams);
        self.host.extend(other.host);
        other.chosen.into_iter().for_each(|span| cover(&mut self.chosen, span));
    }

    /// Absent if no work has a time.
    pub fn steady(&self) -> Option<Steady> {
        let span = self.span_by(|burst| if burst.in_first_frame { 0.0 } else { burst.kernel_ns });
        let span = span.or_else(|| self.span_by(|burst| burst.busy_ns))?;
        let span = self.chosen.clone().unwrap_or(span);
        let span_ns = span.end.saturating_sub(span.start).max(1);
        let within = |burst: &Burst, value: f64| {
            let length = burst.span.end.saturating_sub(burst.span.start).max(1);
            value * overlap(&burst.span, &span) as f64 / length as f64
        };
        let busy = |stream: &Vec<Burst>| stream.iter().map(|one| within(one, one.busy_ns)).sum();
        let least = |stream: &Vec<Burst>| {
            stream.iter().map(|one| within(one, one.busy_ns * one.sure_part)).sum()
        };
        let bursts = || self.streams.iter().flatten();

        let mut threads = FxHashMap::<_, f64>::default();
        // Calls that outlast the span began before it.
        let inside =
            |spell: &&HostSpell| overlap(&spell.returned, &span) > 0 && spell.ns <= span_ns;
        for spell in self.host.iter().filter(inside) {
            *threads.entry((spell.call, spell.thread)).or_default() += spell.ns as f64;
        }
        let mut host_ns = BTreeMap::<HostCall, f64>::new();
        for ((call, _), ns) in threads {
            let most = host_ns.entry(call).or_default();
            *most = most.max(ns);
        }
        let first_launch =
            bursts().filter(|one| one.has_first_launch).map(|one| one.span.start).min();
        Some(Steady {
            start: span.start,
            span_ns: span_ns as f64,
            busy_ns: self.streams.iter().map(busy).filter(|&ns: &f64| ns > 0.0).collect(),
            least_busy_ns: self.streams.iter().map(least).fold(0.0, f64::max),
            launches: bursts().map(|burst| within(burst, burst.launches)).sum(),
            holds_start_up: self.chosen.is_none()
                && first_launch.is_some_and(|first| first >= span.start),
            host_ns,
        })
    }

    fn span_by(&self, weight: impl Fn(&Burst) -> f64) -> Option<Range<u64>> {
        let mut bursts: Vec<_> =
            self.streams.iter().flatten().filter(|burst| weight(burst) > 0.0).collect();
        bursts.sort_by_key(|burst| burst.span.start);
        let all: f64 = bursts.iter().map(|burst| weight(burst)).sum();
        let (mut span, mut done) = (None, 0.0);
        for burst in bursts {
            let before = done;
            done += weight(burst) / all;
            if done <= LEAD_IN || burst.has_first_launch && 1.0 - done >= LEAST_STEADY {
                span = None;
            } else if before < 1.0 - LEAD_OUT {
                cover(&mut span, burst.span.clone());
            }
        }
        span
    }
}

fn overlap(a: &Range<u64>, b: &Range<u64>) -> u64 {
    a.end.min(b.end).saturating_sub(a.start.max(b.start))
}
