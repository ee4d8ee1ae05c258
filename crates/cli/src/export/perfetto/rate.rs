//! Amounts that come in any order, summed over periods for a counter track, in bounded memory.

use std::collections::BTreeMap;
use std::io;
use std::ops::Range;

use gputime_trace::Slice;

use super::lanes::Place;
use super::proto::{CounterDescriptor, TrackDescriptor};
use super::writer::Writer;

/// Beyond this many, neighbours are merged.
const MAX_PERIODS: u64 = 1 << 14;

/// Times count from the start of the process, so that periods hold whole slices.
#[derive(Default)]
pub struct Rate {
    sums: BTreeMap<u64, f64>,
    /// A period is two to the power of this many slices.
    doublings: u32,
    /// The slices that have any of it. Long periods are cut to this, or their rates would be low.
    active: Option<Range<u64>>,
}

pub struct Unit {
    name: &'static str,
    /// What one for each nanosecond comes to.
    scale: f64,
}

pub const PER_SECOND: Unit = Unit { name: "/s", scale: 1e9 };
pub const PERCENT: Unit = Unit { name: "%", scale: 100.0 };

pub fn counter_track(out: &mut Writer, place: &Place, unit: &str) -> io::Result<u64> {
    let counter = Some(CounterDescriptor { unit_name: unit.into() });
    out.track(TrackDescriptor { counter, child_ordering: 0, ..place.descriptor() })
}

impl Rate {
    pub fn is_empty(&self) -> bool {
        self.sums.is_empty()
    }

    fn period_ns(&self) -> u64 {
        Slice::LENGTH.0 << self.doublings
    }

    /// Spreads `amount` evenly over `span`.
    pub fn add(&mut self, span: Range<u64>, amount: f64) {
        let length = span.end.saturating_sub(span.start).max(1);
        while self.sums.len() as u64 > MAX_PERIODS || length / MAX_PERIODS > self.period_ns() {
            self.merge_neighbours();
        }
        let [first, last] =
            [span.start, span.start.saturating_add(length - 1)].map(|ns| ns - ns % Slice::LENGTH.0);
        let active = self.active.get_or_insert(first..last);
        *active = active.start.min(first)..active.end.max(last.saturating_add(Slice::LENGTH.0));
        let (period_ns, mut at, mut left) = (self.period_ns(), span.start, length);
        while left > 0 {
            let part = left.min(period_ns - at % period_ns);
            *self.sums.entry(at / period_ns).or_default() += amount * part as f64 / length as f64;
            (at, left) = (at.saturating_add(part), left - part);
        }
    }

    fn merge_neighbours(&mut self) {
        self.doublings += 1;
        for (index, sum) in std::mem::take(&mut self.sums) {
            *self.sums.entry(index / 2).or_default() += sum;
        }
    }

    /// Makes the periods longer until there are no more than `most`, or two.
    pub fn smooth(&mut self, most: u64) {
        while self.sums.len() as u64 > most.max(2) {
            self.merge_neighbours();
        }
    }

    /// `zero` is when the process started.
    pub fn write(&self, out: &mut Writer, place: &Place, unit: Unit, zero: u64) -> io::Result<()> {
        let Some(active) = &self.active else { return Ok(()) };
        let (track, period_ns) = (counter_track(out, place, unit.name)?, self.period_ns());
        let time = |index: u64| index.saturating_mul(period_ns).clamp(active.start, active.end);
        for (&index, sum) in &self.sums {
            let (start, end) = (time(index), time(index + 1));
            let value = (unit.scale * sum / (end - start).max(1) as f64).max(0.0);
            out.counter_value(zero.saturating_add(start), track, value)?;
            if !self.sums.contains_key(&(index + 1)) {
                out.counter_value(zero.saturating_add(end), track, 0.0)?;
            }
        }
        Ok(())
    }
}
