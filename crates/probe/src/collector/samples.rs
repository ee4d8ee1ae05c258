//! What every API's readings share on their way into records.

use std::mem;

use gputime_trace::{KeyId, Nanos, Record, Sample, Timings};

use super::segment::Segment;
use crate::stacks::Taken;

/// Keeps one record well inside a chunk.
const MAX_SAMPLES_PER_RECORD: usize = 1 << 16;

/// A reading is used if the host's delay can be at most this part of it.
pub const MAX_DOUBT: f64 = 0.05;

pub struct Timed {
    pub key: KeyId,
    /// From the record's origin.
    pub start_ns: f64,
    pub duration_ns: f64,
    pub probability: f32,
    /// As in [`Record::Runs`]. All of a record's have it, or none.
    pub run: Option<u32>,
    pub stack: Option<Taken>,
}

/// Nothing can outlast the time from its submit until it was seen done. The slack is for drivers
/// that misstate their tick.
pub fn longest_possible_ns(submitted: Nanos, seen: Nanos) -> f64 {
    2.0 * seen.since(submitted).0 as f64 + 1e6
}

/// Writes as many records as `all` needs, each like `heading` but for its samples.
pub fn write<T>(segment: &mut Segment, heading: &Timings, all: &[T], timed: impl Fn(&T) -> Timed) {
    for some in all.chunks(MAX_SAMPLES_PER_RECORD) {
        segment.stacks_of_samples(some.iter().map(|one| timed(one).stack));
        let mut previous = 0;
        let samples = some.iter().map(&timed).map(|one| Sample {
            key: one.key,
            start_delta_ns: one.start_ns as i64 - mem::replace(&mut previous, one.start_ns as i64),
            duration: Nanos(one.duration_ns.round() as u64),
            probability: one.probability,
        });
        let timings = Timings { samples: samples.collect(), ..*heading };
        segment.push(match some.iter().map(|one| timed(one).run).collect() {
            Some(runs) => Record::Runs(timings, runs),
            None => Record::Timings(timings),
        });
    }
}
