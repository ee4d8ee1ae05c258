//! Bounds the cost of stacks that no sample's probability bounds.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use gputime_trace::{MAX_HALVINGS, Nanos};

/// Each time that this much more is owed, the chance of a stack halves.
const OWED_PER_HALVING_NS: f64 = 1e6;

/// A part of the passing time. Overspending lowers the chance of a stack, and never to zero.
pub struct Ration {
    part: f64,
    /// How long it takes to save up the most. It starts with that.
    saving_ns: u64,
    /// When all that was spent will have been earned, counted from that long before the start.
    earned_by_ns: AtomicU64,
}

impl Ration {
    pub fn new(part: f64, most_saved: Nanos) -> Self {
        Self {
            part,
            saving_ns: (most_saved.0 as f64 / part) as u64,
            earned_by_ns: AtomicU64::new(0),
        }
    }

    pub fn halvings(&self, now: Nanos) -> u8 {
        let behind_ns = self.earned_by_ns.load(Relaxed).saturating_sub(now.0 + self.saving_ns);
        ((behind_ns as f64 * self.part / OWED_PER_HALVING_NS) as u8).min(MAX_HALVINGS)
    }

    /// The halvings of the draw's chance, if it succeeds.
    pub fn draw(&self, now: Nanos) -> Option<u8> {
        Some(self.halvings(now))
            .filter(|&halvings| fastrand::u32(..).trailing_zeros() >= halvings.into())
    }

    /// A cold stack or a lost time slice must not make the next ones a thousand times rarer.
    pub fn spend(&self, now: Nanos, cost: Nanos) {
        let earning_ns = ((cost.0 as f64).min(OWED_PER_HALVING_NS) / self.part) as u64;
        let _ =
            self.earned_by_ns.fetch_update(Relaxed, Relaxed, |ns| Some(ns.max(now.0) + earning_ns));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn draws_keep_to_the_ration_and_their_weights_add_up_to_the_chances() {
        fastrand::seed(1);
        let (ration, cost) = (Ration::new(0.01, Nanos(5_000_000)), Nanos(10_000));
        let (mut spent_ns, mut weight) = (0, 0);
        for now in (0..1_000_000).map(|step| Nanos(step * 5000)) {
            if let Some(halvings) = ration.draw(now) {
                ration.spend(now, cost);
                (spent_ns, weight) = (spent_ns + cost.0, weight + (1u64 << halvings));
            }
        }
        assert!((50_000_000..70_000_000).contains(&spent_ns), "5 s earn 50 ms, not {spent_ns} ns");
        assert!((950_000..1_050_000).contains(&weight), "{weight}");
    }
}
