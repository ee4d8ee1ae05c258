//! How busy one GPU was over all its queues, and what limits the program's speed.

use std::ops::Range;

use gputime_trace::HostCall;

use crate::estimate::{Estimate, Total};
use crate::report::whole_ns;
use crate::scan::{add, cover, length};
use crate::steady::{Activity, Steady};
use crate::{Bound, DeviceSummary, Verdict};

/// With more than this part of its work untimed, a GPU's busy time has no upper bound.
const NEGLIGIBLE_UNTIMED: f64 = 0.01;
const GPU_BOUND_PCT: f64 = 85.0;
const MOSTLY_IDLE_PCT: f64 = 60.0;
/// If the interval reaches down to this, the GPU is not even probably the bottleneck.
const BARELY_BUSY_PCT: f64 = 25.0;
/// A family of host calls is the cause if it accounts for this part of the idle time.
const LEAST_CAUSE: f64 = 0.5;
/// With longer gaps between launches, the host is doing something else than launching.
const LONGEST_LAUNCH_NS: f64 = 1e6;

pub struct Gpu {
    pub summary: DeviceSummary,
    /// On the wall clock.
    pub active: Option<Range<u64>>,
    pub queues: Vec<TimedQueue>,
    /// Of all queues together.
    pub busy: Total,
    /// Submissions and direct commands, and those that have no time and may have been long.
    pub launches: u64,
    pub untimed: u64,
    pub activity: Activity,
}

pub struct TimedQueue {
    /// The least that its estimate allows its busy time to be, and the least that its interval does.
    pub least_ns: f64,
    pub least_low_ns: f64,
    /// On the wall clock.
    pub active: Range<u64>,
}

/// The most that queues add up to of which no two were active at once.
fn one_after_another(queues: &[TimedQueue], busy_ns: fn(&TimedQueue) -> f64) -> Option<f64> {
    let mut queues: Vec<_> = queues.iter().collect();
    queues.sort_by_key(|queue| queue.active.end);
    let mut best = vec![0.0];
    for (index, queue) in queues.iter().enumerate() {
        let before =
            queues[..index].partition_point(|other| other.active.end <= queue.active.start);
        best.push(f64::max(best[index], best[before] + busy_ns(queue)));
    }
    best.pop().filter(|_| !queues.is_empty())
}

/// The GPU's busy percentage lies between these.
#[derive(Clone, Copy)]
struct Bounds {
    least: f64,
    most: Option<f64>,
}

impl Bounds {
    fn bound(self) -> Bound {
        match self.most {
            _ if self.least >= GPU_BOUND_PCT => Bound::Gpu,
            Some(..MOSTLY_IDLE_PCT) => Bound::Host,
            Some(..GPU_BOUND_PCT) => Bound::Both,
            _ => Bound::Unknown,
        }
    }

    fn verdict(self, widened: Bounds) -> Verdict {
        let bound = self.bound();
        Verdict { bound, sure: widened.bound() == bound, ..Verdict::default() }
    }
}

fn percent(ns: f64, of_ns: f64) -> f64 {
    (100.0 * ns / of_ns.max(1.0)).min(100.0)
}

impl Gpu {
    pub fn merge(&mut self, other: Gpu) {
        other.active.into_iter().for_each(|active| cover(&mut self.active, active));
        self.queues.extend(other.queues);
        self.busy.merge(&other.busy);
        add(&mut self.launches, other.launches);
        add(&mut self.untimed, other.untimed);
        self.activity.merge(other.activity);
    }

    /// `run_start` is when the first process started, on the wall clock.
    pub fn finish(self, run_start: u64) -> DeviceSummary {
        let active_ns = length(self.active.clone());
        let bounds = |least: fn(&TimedQueue) -> f64, most: fn(Estimate) -> f64| {
            let percent = |ns| percent(ns, active_ns as f64);
            let least = percent(one_after_another(&self.queues, least)?);
            Some(Bounds { least, most: self.bounded_sum().map(most).map(percent) })
        };
        let best = bounds(|queue| queue.least_ns, |all| all.total_ns);
        let widened = bounds(|queue| queue.least_low_ns, |all| all.high_ns);
        let verdict = best.zip(widened).map(|(best, widened)| match self.activity.steady() {
            Some(steady) => self.judge_streams(&steady, run_start),
            None => best.verdict(widened),
        });
        DeviceSummary {
            active_ns,
            busy_pct_min: best.map(|best| best.least),
            busy_pct_max: best.and_then(|best| best.most),
            busy_pct_low: widened.map(|widened| widened.least),
            busy_pct_high: widened.and_then(|widened| widened.most),
            verdict,
            ..self.summary
        }
    }

    fn bounded_sum(&self) -> Option<Estimate> {
        let bounded = self.untimed as f64 <= NEGLIGIBLE_UNTIMED * self.launches as f64;
        self.busy.estimate().filter(|_| bounded)
    }

    fn judge_streams(&self, steady: &Steady, run_start: u64) -> Verdict {
        let busy_ns: f64 = steady.busy_ns.iter().sum();
        let (cause, cause_ns) = cause_of_idling(steady, busy_ns);
        // A host that waits for longer than the GPU seems busy may be waiting for untimed work.
        let hides_work = self.untimed > 0 && matches!(cause, Bound::Wait | Bound::Copy);
        let sum = self.bounded_sum().filter(|_| !hides_work);
        let percent = |ns| percent(ns, steady.span_ns);
        let best =
            Bounds { least: percent(steady.least_busy_ns), most: sum.map(|_| percent(busy_ns)) };
        // The steady part is taken to be as uncertain as the whole.
        let busiest = self.queues.iter().max_by(|a, b| a.least_ns.total_cmp(&b.least_ns));
        let widened = Bounds {
            least: busiest.map_or(0.0, |all| best.least * all.least_low_ns / all.least_ns.max(1.0)),
            most: sum.map(|all| percent(busy_ns * all.high_ns / all.total_ns.max(1.0))),
        };
        let verdict = best.verdict(widened);
        let is_idle = verdict.bound == Bound::Host;
        Verdict {
            bound: match verdict.bound {
                Bound::Host => cause,
                Bound::Gpu if widened.least < BARELY_BUSY_PCT => Bound::Unknown,
                bound => bound,
            },
            sure: verdict.sure && (verdict.bound == Bound::Gpu || !steady.holds_start_up),
            steady_from_ns: Some(steady.start.saturating_sub(run_start)),
            steady_ns: Some(whole_ns(steady.span_ns)),
            streams: Some(steady.busy_ns.len() as u64),
            idle_pct_min: best.most.map(|most| 100.0 - most),
            idle_pct_max: Some(100.0 - best.least),
            cause_pct: cause_ns.filter(|_| is_idle).map(percent),
        }
    }
}

/// With the time of the host calls that are to blame, if any are.
fn cause_of_idling(steady: &Steady, busy_ns: f64) -> (Bound, Option<f64>) {
    let idle_ns = steady.span_ns - busy_ns;
    let spent = |call| steady.host_ns.get(&call).copied().unwrap_or(0.0);
    let (wait, copy) = (spent(HostCall::Wait), spent(HostCall::Copy));
    let (load, allocate) =
        (spent(HostCall::Load) + spent(HostCall::Compile), spent(HostCall::Allocate));
    let blocked = if wait > copy { (Bound::Wait, wait) } else { (Bound::Copy, copy) };
    // To block while the GPU works is no fault.
    let suspects = [
        (blocked, wait + copy - busy_ns),
        ((Bound::Load, load), load),
        ((Bound::Allocate, allocate), allocate),
    ];
    match suspects.into_iter().max_by(|a, b| a.1.total_cmp(&b.1)) {
        Some(((bound, ns), lost_ns)) if lost_ns >= LEAST_CAUSE * idle_ns => (bound, Some(ns)),
        _ if idle_ns <= LONGEST_LAUNCH_NS * steady.launches => (Bound::Launch, None),
        _ => (Bound::Host, None),
    }
}
