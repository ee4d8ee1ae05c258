//! Turns a queue's ticks into durations, and places them on the host's clock.

use gputime_trace::{Nanos, Ticks};

/// How far outside its bounds calibrated work may land before the calibration is doubted.
const TOLERANCE_NS: f64 = 1e6;

/// One moment on both clocks.
#[derive(Clone, Copy)]
struct Anchor {
    ticks: Ticks,
    host_ns: f64,
}

pub struct GpuClock {
    tick_ns: f64,
    mask: u64,
    calibrated: Option<Anchor>,
    /// The last placement made from bounds alone.
    bounded: Option<Anchor>,
}

impl GpuClock {
    pub fn new(tick_ns: f64, valid_bits: u32) -> Self {
        let mask = u64::MAX >> (64 - valid_bits.clamp(1, 64));
        Self { tick_ns, mask, calibrated: None, bounded: None }
    }

    /// A reversed pair reads as nearly the clock's whole range.
    pub fn elapsed_ns(&self, from: Ticks, to: Ticks) -> f64 {
        (to.0.wrapping_sub(from.0) & self.mask) as f64 * self.tick_ns
    }

    pub fn calibrate(&mut self, ticks: Ticks, host: Nanos) {
        self.calibrated = Some(Anchor { ticks, host_ns: host.0 as f64 });
    }

    /// The host time of `ticks`, known to lie between `earliest` and `latest`, and whether it is
    /// only approximate.
    pub fn place(&mut self, ticks: Ticks, earliest: Nanos, latest: Nanos) -> (Nanos, bool) {
        let (earliest, latest) = (earliest.0 as f64, latest.0.max(earliest.0) as f64);
        let project = |anchor| self.project(anchor, ticks, (earliest + latest) / 2.0);
        let plausible = |ns: &f64| (earliest - TOLERANCE_NS..=latest + TOLERANCE_NS).contains(ns);
        if let Some(host_ns) = self.calibrated.map(project).filter(plausible) {
            return (Nanos(host_ns as u64), false);
        }
        let host_ns = self.bounded.map_or(earliest, project).clamp(earliest, latest);
        self.bounded = Some(Anchor { ticks, host_ns });
        (Nanos(host_ns as u64), true)
    }

    /// Of the times that `ticks` can mean on a clock that wraps, the one nearest `near_ns`.
    fn project(&self, anchor: Anchor, ticks: Ticks, near_ns: f64) -> f64 {
        let (after, before) =
            (self.elapsed_ns(anchor.ticks, ticks), self.elapsed_ns(ticks, anchor.ticks));
        let host_ns = anchor.host_ns + if after <= before { after } else { -before };
        let wrap_ns = (self.mask as f64 + 1.0) * self.tick_ns;
        host_ns + ((near_ns - host_ns) / wrap_ns).round() * wrap_ns
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: u64 = 1_000_000_000;

    /// A 36-bit clock of 2 ns ticks, which first wraps 1 s into the run.
    fn ticks_at(host_ns: u64) -> Ticks {
        Ticks(((1 << 36) - SECOND / 2 + host_ns / 2) & ((1 << 36) - 1))
    }

    fn place(clock: &mut GpuClock, start: u64, queued_for: u64) -> (Nanos, bool) {
        clock.place(ticks_at(start), Nanos(start - queued_for), Nanos(start + 20_000_000))
    }

    #[test]
    fn a_duration_across_a_wrap_is_true() {
        let clock = GpuClock::new(2.0, 36);
        assert_eq!(clock.elapsed_ns(ticks_at(SECOND - 400), ticks_at(SECOND + 600)), 1000.0);
    }

    #[test]
    fn the_timeline_is_continuous_over_many_wraps() {
        let mut clock = GpuClock::new(2.0, 36);
        clock.calibrate(ticks_at(0), Nanos(0));
        for start in [SECOND / 2, 2 * SECOND, 100 * SECOND, 1000 * SECOND] {
            assert_eq!(place(&mut clock, start, 5000), (Nanos(start), false));
        }
    }

    #[test]
    fn a_calibration_seconds_away_gives_way_to_the_bounds() {
        let mut clock = GpuClock::new(2.0, 36);
        clock.calibrate(ticks_at(3 * SECOND), Nanos(0));
        assert_eq!(place(&mut clock, 4 * SECOND, 9000), (Nanos(4 * SECOND - 9000), true));
        // The least delay seen so far is the best bound, and it is kept.
        assert_eq!(place(&mut clock, 5 * SECOND, 2000), (Nanos(5 * SECOND - 2000), true));
        assert_eq!(place(&mut clock, 6 * SECOND, 800_000), (Nanos(6 * SECOND - 2000), true));
    }
}
