//! The time in which at least one of a queue's timed commands ran, in bounded memory.

use std::collections::BTreeMap;
use std::ops::Range;

/// Commands are seldom read further out of order than this.
const MAX_SPANS: usize = 4096;

#[derive(Default)]
pub struct Covered {
    /// The latest spans, by their starts. They do not touch.
    spans: BTreeMap<u64, u64>,
    pub total_ns: u64,
}

impl Covered {
    /// Returns how much of it was not covered before.
    pub fn add(&mut self, Range { mut start, mut end }: Range<u64>) -> u64 {
        let mut known_ns = 0;
        while let Some((&from, &to)) =
            self.spans.range(..=end).next_back().filter(|(_, to)| **to >= start)
        {
            self.spans.remove(&from);
            (start, end, known_ns) = (start.min(from), end.max(to), known_ns + (to - from));
        }
        self.spans.insert(start, end);
        if self.spans.len() > MAX_SPANS {
            self.spans.pop_first();
        }
        let new_ns = end - start - known_ns;
        self.total_ns = self.total_ns.saturating_add(new_ns);
        new_ns
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn time_is_counted_once_in_any_order() {
        let mut covered = Covered::default();
        let new = [30..40, 0..10, 5..12, 32..35, 11..50, 50..51].map(|span| covered.add(span));
        assert_eq!((new, covered.total_ns), ([10, 10, 2, 0, 28, 1], 51));
    }
}
