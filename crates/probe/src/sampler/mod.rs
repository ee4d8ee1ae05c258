//! Decides what is timed, for every API.
//!
//! Hooks draw against a [`Rate`], which costs a multiplication and a comparison. The collector's
//! [`Planner`] moves the rates so that the samples fit the budget. Between plans a rate that is
//! hit more often than expected halves itself, so no burst of work can outrun the budget.

mod allowance;
mod planner;
mod rate;

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicI64, AtomicU64};

use gputime_measure::sync::Mutex;
use gputime_trace::{Mode, Nanos};

pub use allowance::{Allowance, Chances};
pub use planner::{IDLE_AFTER, Planner};
pub use rate::{Mean, Purpose, Rate};

/// The share of the budget that samples aim at. The rest covers counting, and error in costs.
const SAMPLE_SHARE_OF_BUDGET: f64 = 0.4;

/// At the start everything is timed until this much time per percent of budget is spent, so
/// that short programs are timed whole.
const START_ALLOWANCE_NS_PER_PCT: f64 = 1e7;

/// The shares of the budget for building twins of graphs, and for cloning graphs that turn out to
/// be short-lived. Samples give way to both.
const BUILDING_SHARE_OF_BUDGET: f64 = 0.15;
const WASTE_SHARE_OF_BUDGET: f64 = 0.1;

/// How a sample was drawn.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Draw {
    /// Its whole chance of being timed.
    pub probability: f32,
    /// The chance of a draw that it shared with others, or 1.
    pub shared: f32,
}

impl Draw {
    pub fn alone(probability: f32) -> Self {
        Self { probability, shared: 1.0 }
    }

    pub fn together(shared: f32) -> Self {
        Self { probability: shared, shared }
    }
}

/// A stream of draws, made after a shared draw of known probability has succeeded. Each is made
/// likelier by that much, so that its whole probability stays the rate's where it can.
pub struct Dice {
    state: u64,
    /// The shared probability, times 2^32.
    scale: u64,
}

impl Dice {
    pub fn new(seed: u64, shared: f32) -> Self {
        Self { state: seed, scale: (f64::from(shared) * rate::ONE) as u64 }
    }

    /// The next state, and its draw: the high half of Knuth's linear congruential generator.
    #[inline]
    fn peek(&self) -> (u64, u64) {
        let state = self.state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state, ((state >> 32) * self.scale) >> 32)
    }

    /// Uses up the next roll if it fails. One that would succeed is left for [`Self::roll`].
    /// Without `SHARED`, the shared probability must be 1.
    #[inline]
    pub fn skip_if_miss<const SHARED: bool>(&mut self, rate: &Rate) -> bool {
        let (state, value) = self.peek();
        let value = if SHARED { value } else { state >> 32 };
        let miss = value >= rate.threshold();
        if miss {
            self.state = state;
        }
        miss
    }

    #[inline]
    pub fn roll(&mut self, rate: &Rate) -> Option<Draw> {
        let ((state, value), threshold) = (self.peek(), rate.threshold());
        self.state = state;
        (value < threshold).then(|| self.draw(threshold))
    }

    /// Makes up to `most` rolls at once. Returns how many fail, and then the one that succeeds.
    pub fn roll_ahead(&mut self, rate: &Rate, most: u32) -> (u32, Option<Draw>) {
        let threshold = rate.threshold();
        (self.state, _) = self.peek();
        let uniform = ((self.state >> 11) + 1) as f64 / (1u64 << 53) as f64;
        let chance = (threshold as f64 / self.scale as f64).min(1.0);
        match (uniform.ln() / (-chance).ln_1p()) as u32 {
            misses if misses < most => (misses, Some(self.draw(threshold))),
            _ => (most, None),
        }
    }

    fn draw(&self, threshold: u64) -> Draw {
        Draw {
            probability: (threshold.min(self.scale) as f64 / rate::ONE) as f32,
            shared: (self.scale as f64 / rate::ONE) as f32,
        }
    }
}

pub struct Sampler {
    exhaustive: bool,
    /// The fraction of the run that samples may cost.
    target: f64,
    /// The allowance, and what is left of it by the estimated costs of the samples so far.
    whole_allowance_ns: u64,
    start_allowance_ns: AtomicI64,

    gpu_spent_ns: AtomicU64,
    host_spent_ns: AtomicU64,
    counting_ns: AtomicU64,
    /// Rates that were used since the planner last knew of them.
    woken: Mutex<Vec<&'static Rate>>,
    /// Never and always.
    fixed_rates: [Rate; 2],
    pub building_twins: Allowance,
    pub wasted_copies: Allowance,
}

impl Sampler {
    pub fn new(mode: Mode, budget_pct: f32) -> Self {
        let budget_pct = f64::from(budget_pct);
        let allowance_ns = budget_pct * START_ALLOWANCE_NS_PER_PCT;
        let allowance = |share: f64, saved_ns| match mode {
            Mode::Sample => Allowance::new(budget_pct / 100.0 * share, saved_ns),
            _ => Allowance::new(f64::INFINITY, 0.0),
        };
        Self {
            building_twins: allowance(BUILDING_SHARE_OF_BUDGET, allowance_ns),
            wasted_copies: allowance(WASTE_SHARE_OF_BUDGET, allowance_ns / 4.0),
            exhaustive: mode != Mode::Sample,
            target: budget_pct / 100.0 * SAMPLE_SHARE_OF_BUDGET,
            whole_allowance_ns: allowance_ns as u64,
            start_allowance_ns: AtomicI64::new(allowance_ns as i64),

            gpu_spent_ns: AtomicU64::new(0),
            host_spent_ns: AtomicU64::new(0),
            counting_ns: AtomicU64::new(0),
            woken: Mutex::default(),
            fixed_rates: [false, true].map(Rate::fixed),
        }
    }

    /// Nothing is ever sampled.
    pub fn is_exhaustive(&self) -> bool {
        self.exhaustive
    }

    /// A rate that no plan moves: always, or else never.
    pub fn fixed_rate(&self, always: bool) -> &Rate {
        &self.fixed_rates[usize::from(always)]
    }

    /// One independent draw. Returns the probability with which it succeeded.
    pub fn draw(&self, rate: &Rate) -> Option<f32> {
        let draw = Dice::new(fastrand::u64(..), 1.0).roll(rate)?;
        self.took(rate);
        Some(draw.probability)
    }

    /// Whether no budget bounds the samples that are drawn against it.
    pub fn is_fixed(&self, rate: &Rate) -> bool {
        self.exhaustive || self.fixed_rates.as_ptr_range().contains(&std::ptr::from_ref(rate))
    }

    /// Notes that a roll of [`Dice`] succeeded.
    pub fn took(&self, rate: &Rate) {
        if !self.is_fixed(rate) && !self.draw_on_start_allowance(rate) {
            rate.use_quota();
        }
    }

    pub fn end_start_allowance(&self) {
        self.start_allowance_ns.store(0, Relaxed);
    }

    fn draw_on_start_allowance(&self, rate: &Rate) -> bool {
        self.start_allowance_ns.load(Relaxed) > 0
            && self.start_allowance_ns.fetch_sub(rate.cost_ns() as i64, Relaxed) > 0
    }

    /// Notes executions that the rate governed, whether timed or not.
    pub fn arrived(&self, rate: &'static Rate, count: u64) {
        if !self.exhaustive && rate.add_arrivals(count) {
            self.woken.lock().push(rate);
        }
    }

    pub fn charge_gpu(&self, cost: Nanos) {
        self.gpu_spent_ns.fetch_add(cost.0, Relaxed);
    }

    pub fn charge_host(&self, cost: Nanos) {
        self.host_spent_ns.fetch_add(cost.0, Relaxed);
    }

    /// Counting cannot be rationed, but where it delays the run it leaves less for samples.
    pub fn charge_counting(&self, delay: Nanos) {
        self.counting_ns.fetch_add(delay.0, Relaxed);
    }

    /// What samples have cost so far, on the GPU and on the program's threads.
    pub fn spent(&self) -> (Nanos, Nanos) {
        (Nanos(self.gpu_spent_ns.load(Relaxed)), Nanos(self.host_spent_ns.load(Relaxed)))
    }
}
