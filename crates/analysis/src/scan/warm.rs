//! Brings the sums of a record's keys into the cache before they are needed.
//!
//! With many keys, each sample would wait for memory several times in turn. These short loops let
//! the processor wait for many at once.

use std::hint::black_box;

use gputime_trace::KeyId;

use super::Scan;

/// The sums of fewer keys stay in the cache.
const LEAST_KEYS: usize = 2000;

impl Scan<'_> {
    pub(super) fn warm(&self, keys: impl Iterator<Item = KeyId> + Clone, with_histograms: bool) {
        if self.bindings.len() < LEAST_KEYS {
            return;
        }
        let bindings = keys.filter_map(|key| self.bindings.get(key.0 as usize));
        bindings.clone().for_each(|binding| {
            black_box((binding.key.subject, binding.lifetime, binding.own_series()));
        });
        let targets = bindings.filter_map(|binding| binding.known_targets());
        let (series, cells) = (&self.tally.series.values, &self.tally.cells.values);
        for targets in targets.clone() {
            let row = targets.rows[0].map(|row| &series[row]);
            black_box(
                row.map(|row| (row.stratum.count(), row.stratum.timed(), row.histogram.max())),
            );
            black_box(targets.cell.map(|cell| (cells[cell].count, cells[cell].samples.certain())));
        }
        if with_histograms {
            targets
                .flat_map(|targets| targets.rows[0])
                .for_each(|row| series[row].histogram.warm());
        }
    }
}
