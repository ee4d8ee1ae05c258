//! Estimates how long each origin waited, from a sample of the waits and the exact sums of all.

use std::collections::BTreeMap;

use gputime_trace::{HostCall, StackId, ThreadId, Wait};

use super::HostSum;

#[derive(Clone, Copy, Default)]
pub struct WaitSum {
    pub calls: f64,
    pub total_ns: f64,
    pub longest_ns: u64,
    pub sampled: u64,
}

impl WaitSum {
    pub fn merge(&mut self, other: WaitSum) {
        self.calls += other.calls;
        self.total_ns += other.total_ns;
        self.longest_ns = self.longest_ns.max(other.longest_ns);
        self.sampled += other.sampled;
    }
}

/// The waits that were sampled, and the others that their weights stand for.
#[derive(Default)]
struct Parts {
    seen: WaitSum,
    unseen: WaitSum,
}

/// By family, and then by origin.
#[derive(Default)]
pub struct SampledWaits(BTreeMap<HostCall, BTreeMap<usize, Parts>>);

impl SampledWaits {
    pub(super) fn add(&mut self, origin: usize, wait: &Wait<StackId>) {
        let parts = self.0.entry(wait.call).or_default().entry(origin).or_default();
        let (ns, others) = (wait.took.0 as f64, 1.0 / f64::from(wait.probability) - 1.0);
        parts.seen.merge(WaitSum { calls: 1.0, total_ns: ns, longest_ns: wait.took.0, sampled: 1 });
        parts.unseen.merge(WaitSum { calls: others, total_ns: others * ns, ..WaitSum::default() });
    }

    /// By origin, which can repeat. The unseen waits get no more than the exact sums leave for them.
    pub fn within(&self, host: &BTreeMap<(ThreadId, HostCall), HostSum>) -> Vec<(usize, WaitSum)> {
        let mut estimates = Vec::new();
        for (&call, origins) in &self.0 {
            let fit = |exact: fn(&HostSum) -> u64, figure: fn(&WaitSum) -> f64| {
                let threads = host.iter().filter(|((_, family), _)| *family == call);
                let all: f64 = threads.map(|(_, sum)| exact(sum) as f64).sum();
                let seen: f64 = origins.values().map(|parts| figure(&parts.seen)).sum();
                let unseen: f64 = origins.values().map(|parts| figure(&parts.unseen)).sum();
                let room = (all - seen).max(0.0);
                if unseen > room { room / unseen } else { 1.0 }
            };
            let of_calls = fit(|sum| sum.calls, |sum| sum.calls);
            let of_time = fit(|sum| sum.total_ns, |sum| sum.total_ns);
            estimates.extend(origins.iter().map(|(&origin, Parts { seen, unseen })| {
                let calls = seen.calls + of_calls * unseen.calls;
                let total_ns = seen.total_ns + of_time * unseen.total_ns;
                (origin, WaitSum { calls, total_ns, ..*seen })
            }));
        }
        estimates
    }
}
