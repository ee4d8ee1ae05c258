//! Holds samples back, so that those of neighbouring keys are added together.
//!
//! The sums of many keys do not fit in the cache, and each sample would wait for memory several times.

use gputime_trace::{KeyId, Nanos, Sample};

/// The sums of fewer keys stay in the cache.
const LEAST_KEYS: usize = 2000;
const KEYS_IN_BATCH: usize = 256;
const SAMPLES_IN_BATCH: usize = 16 * KEYS_IN_BATCH;

/// A certain sample of one command, in the window, on a queue that keeps its order.
#[derive(Clone, Copy)]
pub struct Held {
    pub key: KeyId,
    reading_ns: u32,
}

impl Held {
    /// Absent if it is not worth holding, or cannot be held.
    #[inline]
    pub fn of(sample: &Sample, keys: usize) -> Option<Self> {
        let reading_ns = sample.duration.0.try_into().ok()?;
        (keys >= LEAST_KEYS && sample.probability >= 1.0)
            .then_some(Self { key: sample.key, reading_ns })
    }

    pub fn reading(self) -> Nanos {
        Nanos(self.reading_ns.into())
    }
}

#[derive(Default)]
pub struct Backlog(Vec<Vec<Held>>);

impl Backlog {
    /// Gives back the sample's batch once that is full.
    #[inline]
    pub fn hold(&mut self, sample: Held) -> Option<impl Iterator<Item = Held>> {
        let index = sample.key.0 as usize / KEYS_IN_BATCH;
        if self.0.len() <= index {
            self.0.resize_with(index + 1, Vec::new);
        }
        let batch = &mut self.0[index];
        batch.push(sample);
        (batch.len() == SAMPLES_IN_BATCH).then(|| batch.drain(..))
    }

    pub fn take_all(&mut self) -> impl Iterator<Item = Held> + use<> {
        std::mem::take(&mut self.0).into_iter().flatten()
    }
}
