//! Bounds the cost of stacks that no sample's probability bounds.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicI64, AtomicU64};

use gputime_trace::{MAX_HALVINGS, Nanos};

/// Each time that this much more is owed, the chance of a stack halves.
const OWED_PER_HALVING_NS: i64 = 500_000;

/// Earnings are booked no oftener, so that threads seldom write what they share.
const BOOKING_PERIOD: Nanos = Nanos(1_000_000);

/// A part of the passing time. Overspending lowers the chance of a stack, and never to zero.
pub struct Ration {
    part: f64,
    /// It starts with that.
    most_saved_ns: i64,
    /// A longer time between two draws earns no more.
    longest_rest: Nanos,
    owed_ns: AtomicI64,
    booked_ns: AtomicU64,
}

impl Ration {
    pub fn new(part: f64, most_saved: Nanos, longest_rest: Nanos) -> Self {
        let (most_saved_ns, booked_ns) = (most_saved.0 as i64, AtomicU64::new(0));
        Self { part, most_saved_ns, longest_rest, owed_ns: (-most_saved_ns).into(), booked_ns }
    }

    pub fn halvings(&self, now: Nanos) -> u8 {
        let book = |booked| (now.since(Nanos(booked)) >= BOOKING_PERIOD).then_some(now.0);
        if let Ok(booked) = self.booked_ns.fetch_update(Relaxed, Relaxed, book) {
            let earned =
                (now.since(Nanos(booked)).min(self.longest_rest).0 as f64 * self.part) as i64;
            let repay = |owed: i64| Some((owed - earned).max(-self.most_saved_ns));
            let _ = self.owed_ns.fetch_update(Relaxed, Relaxed, repay);
        }
        (self.owed_ns.load(Relaxed) / OWED_PER_HALVING_NS).clamp(0, MAX_HALVINGS.into()) as u8
    }

    /// The halvings of the draw's chance, if it succeeds.
    pub fn draw(&self, now: Nanos) -> Option<u8> {
        Some(self.halvings(now))
            .filter(|&halvings| fastrand::u32(..).trailing_zeros() >= halvings.into())
    }

    /// A cold stack or a lost time slice must not make the next ones a thousand times rarer.
    pub fn spend(&self, cost: Nanos) {
        self.owed_ns.fetch_add((cost.0 as i64).min(OWED_PER_HALVING_NS), Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bursts_keep_to_the_ration_and_the_weights_of_draws_add_up_to_their_chances() {
        fastrand::seed(1);
        let (ration, cost) = (Ration::new(0.01, Nanos(5_000_000), Nanos(1_000_000)), Nanos(10_000));
        let (mut spent_ns, mut weight) = (0, 0);
        let rests_ns = |step: u64| step / 10_000 * 1_000_000_000;
        for now in (0..1_000_000).map(|step| Nanos(step * 5000 + rests_ns(step))) {
            if let Some(halvings) = ration.draw(now) {
                ration.spend(cost);
                (spent_ns, weight) = (spent_ns + cost.0, weight + (1u64 << halvings));
            }
        }
        assert!((50_000_000..65_000_000).contains(&spent_ns), "5 s earn 50 ms, not {spent_ns} ns");
        assert!((950_000..1_050_000).contains(&weight), "{weight}");
    }
}
