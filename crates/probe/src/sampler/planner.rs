//! Shares the budget among the sites in use.
//!
//! A rate follows its site's cost and share of the time, and never its variance: a site that has
//! not yet shown its tail would look precise, and stop being sampled.

use std::sync::atomic::Ordering::Relaxed;

use gputime_trace::Nanos;

use super::{Purpose, Rate, Sampler};

/// Arrival rates are averaged over about this long.
const MEMORY_S: f64 = 1.0;

/// A rise in them is followed, and what counting costs is averaged, over about this long.
const SHORT_MEMORY_S: f64 = 0.1;

/// What is left of the start allowance lapses this long after the first work.
const START_S: f64 = 1.0;

/// Samples are charged when they are read, so those of the allowance are still coming in.
const LATE_BILLS_S: f64 = 0.1;

/// A longer time without GPU work earns no samples, or a program that works in bursts would pay
/// for its rests during each burst.
pub const IDLE_AFTER: Nanos = Nanos(50_000_000);

/// Overspending is repaid over about this long, by slowing to no less than `SLOWEST`.
const REPAYMENT_S: f64 = 2.0;
const SLOWEST: f64 = 0.4;

/// A plan's probabilities hold for the samples expected in this long.
const QUOTA_S: f64 = 0.5;

/// What each purpose may take of what remains, in order, if the later ones want the rest.
const PARTS: [(Purpose, f64); 3] =
    [(Purpose::Span, 0.35), (Purpose::Twin, 0.55), (Purpose::Command, 1.0)];

/// This part is shared equally, so that small sites are not starved.
const EQUAL_PART: f64 = 0.2;

/// A command site's samples per second fall from `FASTEST` as they pile up, to bound the trace.
const FASTEST_PER_S: f64 = 4000.0;
const SAMPLES_TO_HALVE: f64 = 10_000.0;
const STEADY_PER_S: f64 = 100.0;

struct Active {
    rate: &'static Rate,
    /// Arrivals and time, both decaying.
    arrivals: f64,
    seconds: f64,
    lately_per_second: f64,
    per_second: f64,
}

impl Active {
    fn advance(&mut self, seconds: f64) {
        let (fresh, decay) = (self.rate.take_arrivals() as f64, (-seconds / MEMORY_S).exp());
        self.arrivals = self.arrivals * decay + fresh;
        self.seconds = self.seconds * decay + seconds;
        let weight = (seconds / SHORT_MEMORY_S).min(1.0);
        self.lately_per_second += (fresh / seconds - self.lately_per_second) * weight;
        // A rise must not wait for the average to catch up, nor a surge for anything.
        self.per_second = f64::max(self.arrivals / self.seconds, self.lately_per_second);
        if fresh >= 16.0 {
            self.per_second = self.per_second.max(fresh / seconds / 2.0);
        }
    }

    /// The nanoseconds per second beyond which more samples are of no use.
    fn most_useful_spend(&self) -> f64 {
        let samples = f64::from(self.rate.history.duration_ns.count());
        let limit = match self.rate.purpose {
            Purpose::Command => {
                (FASTEST_PER_S / (1.0 + samples / SAMPLES_TO_HALVE)).max(STEADY_PER_S)
            }
            Purpose::Span | Purpose::Twin => f64::INFINITY,
        };
        self.per_second.min(limit) * self.rate.cost_ns()
    }

    /// Spending in proportion to this minimises the error of the summed time.
    fn merit(&self) -> f64 {
        let cost = self.rate.cost_ns();
        let duration = self.rate.history.duration_ns.get().map_or(cost, f64::from);
        self.per_second * duration.max(1.0) * cost.sqrt()
    }

    fn grant(&self, spend: f64) {
        let samples_per_second = spend / self.rate.cost_ns();
        // The nudge keeps a site that can afford every sample at exactly 1.
        let probability = samples_per_second / self.per_second * (1.0 + 1e-9);
        self.rate.set(probability, samples_per_second * QUOTA_S);
    }
}

#[derive(Default)]
pub struct Planner {
    active: Vec<Active>,
    seconds_active: f64,
    seconds_planned: f64,
    idle_ns: u64,
    spent_ns: u64,
    counting_ns: u64,
    counting_per_second: f64,
    debt_ns: f64,
}

impl Planner {
    /// Sets every active rate. `elapsed` is the time since the last call, and `busy` says whether
    /// the GPU had work in it.
    pub fn plan(&mut self, sampler: &Sampler, elapsed: Nanos, busy: bool) {
        if !busy {
            self.idle_ns += elapsed.0;
            return;
        }
        let pause_ns = Some(std::mem::take(&mut self.idle_ns)).filter(|&ns| ns <= IDLE_AFTER.0);
        let seconds = (elapsed.0 + pause_ns.unwrap_or(0)).max(1) as f64 / 1e9;
        let fresh = |rate| Active {
            rate,
            arrivals: 0.0,
            seconds: 0.0,
            lately_per_second: 0.0,
            per_second: 0.0,
        };
        self.active.extend(sampler.woken.lock().drain(..).map(fresh));
        self.active.retain_mut(|active| {
            active.advance(seconds);
            let idle = active.arrivals < 0.01;
            if idle {
                active.rate.leave_plan();
            }
            !idle
        });

        let mut remaining = self.settle(sampler, seconds);
        if !self.active.is_empty() {
            self.seconds_active += seconds;
        }
        if self.seconds_active > START_S || self.spent_ns >= sampler.whole_allowance_ns {
            sampler.end_start_allowance();
        }
        if sampler.start_allowance_ns.load(Relaxed) > 0 {
            (self.debt_ns, self.seconds_planned) = (0.0, 0.0);
            return;
        }
        self.seconds_planned += seconds;
        if self.seconds_planned < LATE_BILLS_S {
            self.debt_ns = 0.0;
        }
        let mut wanted_later: f64 = self.active.iter().map(Active::most_useful_spend).sum();
        for (purpose, part) in PARTS {
            let sites: Vec<_> =
                self.active.iter().filter(|active| active.rate.purpose == purpose).collect();
            wanted_later -= sites.iter().map(|site| site.most_useful_spend()).sum::<f64>();
            remaining -=
                share(sites, f64::max(remaining * part, remaining - wanted_later.max(0.0)));
        }
    }

    /// Books what was spent, and returns the nanoseconds per second that samples may cost next.
    fn settle(&mut self, sampler: &Sampler, seconds: f64) -> f64 {
        let (gpu, host) = sampler.spent();
        let counting_ns = sampler.counting_ns.load(Relaxed);
        let counted = (counting_ns - std::mem::replace(&mut self.counting_ns, counting_ns)) as f64;
        let weight = (seconds / SHORT_MEMORY_S).min(1.0);
        self.counting_per_second += (counted / seconds - self.counting_per_second) * weight;
        let spent = gpu.0 + host.0 + counting_ns - self.spent_ns;
        self.spent_ns += spent;
        let income = sampler.target * 1e9;
        let limit = income * REPAYMENT_S;
        // Savings are capped, or a quiet hour would pay for a slow minute.
        self.debt_ns =
            (self.debt_ns + spent as f64 - income * seconds).clamp(-0.1 * limit, 4.0 * limit);

        let owed = f64::max(self.debt_ns / limit, self.counting_per_second / income);
        income * (1.0 - owed).clamp(SLOWEST, 1.0)
    }
}

/// Shares `budget` by merit, passing on what a site cannot use. Returns the amount granted.
fn share(sites: Vec<&Active>, budget: f64) -> f64 {
    let total_merit: f64 = sites.iter().map(|site| site.merit()).sum();
    let equal = EQUAL_PART / sites.len() as f64;
    let weigh = |site: &Active| equal + (1.0 - EQUAL_PART) * site.merit() / total_merit;
    let mut claims: Vec<_> =
        sites.into_iter().map(|site| (site, weigh(site), site.most_useful_spend())).collect();
    claims.sort_unstable_by(|a, b| (a.2 / a.1).total_cmp(&(b.2 / b.1)));

    let (mut left, mut weight_left) = (budget, 1.0);
    for (site, weight, most) in claims {
        let spend = most.min(left * (weight / weight_left).clamp(0.0, 1.0));
        site.grant(spend);
        left -= spend;
        weight_left = f64::max(weight_left - weight, f64::MIN_POSITIVE);
    }
    budget - left
}
