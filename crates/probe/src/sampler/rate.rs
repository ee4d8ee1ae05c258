//! The probability with which one site is timed, and what is known of that site.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU32, AtomicU64};

/// The threshold of a draw that always succeeds.
pub const ONE: f64 = (1u64 << 32) as f64;

/// No probability is zero: about one in 16 million.
const LEAST_THRESHOLD: u64 = 1 << 8;

/// Samples that any site may take before its probability halves.
const LEAST_QUOTA: i32 = 4;

/// What a sample is taken to cost until one is measured. It errs high.
const PRIOR_COST_NS: f32 = 30_000.0;

/// Means follow about this many of the latest values.
const MEMORY: u32 = 64;

/// What a rate governs. Each purpose has its own part of the budget.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// Markers round a submission or a pass.
    Span,
    /// Building a timed copy of reusable work.
    Twin,
    /// Markers round one command.
    Command,
}

/// A running mean. Racing updates may lose a value, which only delays it.
#[derive(Default)]
pub struct Mean {
    bits: AtomicU32,
    count: AtomicU32,
}

impl Mean {
    pub fn get(&self) -> Option<f32> {
        (self.count() > 0).then(|| f32::from_bits(self.bits.load(Relaxed)))
    }

    pub fn count(&self) -> u32 {
        self.count.load(Relaxed)
    }

    pub fn add(&self, value: f32) {
        let (mean, count) = (self.get().unwrap_or(value), self.count().saturating_add(1));
        // The first value is often a cold outlier, so the second replaces it.
        let weight = count.saturating_sub(1).clamp(1, MEMORY) as f32;
        self.bits.store((mean + (value - mean) / weight).to_bits(), Relaxed);
        self.count.store(count, Relaxed);
    }

    /// For host times, in which a first allocation or a lost time slice says nothing of the next.
    pub fn add_resisting_spikes(&self, value: f32) {
        let limit = if self.count() < 3 { 1.0 } else { 3.0 };
        self.add(self.get().map_or(value, |mean| value.min(limit * mean.max(100.0))));
    }
}

pub struct Rate {
    threshold: AtomicU64,
    pub(super) purpose: Purpose,
    pub history: History,
}

/// On a cache line of its own, as the collector writes it while hooks read the threshold.
#[derive(Default)]
#[repr(align(64))]
pub struct History {
    pub duration_ns: Mean,
    /// What one sample costs on the GPU, and on the program's threads.
    pub cost_ns: Mean,
    pub host_cost_ns: Mean,
    pub stack_cost_ns: Mean,
    /// How often no barrier parts a command from its neighbours.
    pub unfenced: Mean,
    /// How much of an unfenced command's duration is hidden behind its neighbours.
    pub overlap: Mean,
    arrivals: AtomicU64,
    planned: AtomicBool,
    quota: AtomicI32,
    quota_after_halving: AtomicI32,
}

impl Rate {
    /// A new site is timed at once, and then half as often with each sample until it is planned.
    pub fn new(purpose: Purpose) -> Self {
        let history =
            History { quota: 2.into(), quota_after_halving: 1.into(), ..History::default() };
        Self { threshold: AtomicU64::new(ONE as u64), purpose, history }
    }

    pub(super) fn fixed(always: bool) -> Self {
        Self {
            threshold: AtomicU64::new(if always { ONE as u64 } else { 0 }),
            ..Self::new(Purpose::Command)
        }
    }

    /// A draw of 32 bits succeeds when it is below this.
    #[inline]
    pub(super) fn threshold(&self) -> u64 {
        self.threshold.load(Relaxed)
    }

    pub fn probability(&self) -> f64 {
        self.threshold() as f64 / ONE
    }

    pub(super) fn cost_ns(&self) -> f64 {
        let parts = [self.history.cost_ns.get(), self.history.host_cost_ns.get()];
        let known = parts.into_iter().flatten().reduce(|gpu, host| gpu + host);
        let with_stack = |ns| ns + self.history.stack_cost_ns.get().unwrap_or(0.0);
        f64::from(known.map_or(PRIOR_COST_NS, with_stack).max(1.0))
    }

    /// Sets the probability, which holds for `quota` samples and a few more.
    pub(super) fn set(&self, probability: f64, quota: f64) {
        let threshold = ((probability.min(1.0) * ONE) as u64).max(LEAST_THRESHOLD);
        // Few significant bits keep the stored probability exact, and compress well.
        let dropped_bits = threshold.ilog2().saturating_sub(4);
        self.threshold.store(threshold >> dropped_bits << dropped_bits, Relaxed);
        let quota = quota.min(1e6) as i32;
        self.history.quota.store(LEAST_QUOTA + quota, Relaxed);
        self.history.quota_after_halving.store(LEAST_QUOTA + quota / 8, Relaxed);
    }

    pub(super) fn use_quota(&self) {
        let history = &self.history;
        if history.quota.fetch_sub(1, Relaxed) <= 1 {
            history.quota.store(history.quota_after_halving.load(Relaxed), Relaxed);
            self.threshold.store((self.threshold() / 2).max(LEAST_THRESHOLD), Relaxed);
        }
    }

    /// Returns whether the planner must be told of this rate.
    pub(super) fn add_arrivals(&self, count: u64) -> bool {
        self.history.arrivals.fetch_add(count, Relaxed);
        !self.history.planned.load(Relaxed) && !self.history.planned.swap(true, Relaxed)
    }

    pub(super) fn take_arrivals(&self) -> u64 {
        self.history.arrivals.swap(0, Relaxed)
    }

    pub(super) fn leave_plan(&self) {
        self.history.planned.store(false, Relaxed);
    }
}
