//! Chooses a bounded number of slices from a stream in any order: all of those in some stretches
//! of time, and the longest of the rest.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

/// It starts at a set time, and lasts for as long as its room does.
struct Stretch<T> {
    span: Range<u64>,
    room: usize,
    /// With their starts and lengths. The latest is on top.
    slices: BinaryHeap<(u64, u64, T)>,
}

pub struct Selection<T> {
    /// In order of time.
    stretches: Vec<Stretch<T>>,
    room_for_longest: usize,
    /// With their lengths and starts. The shortest is on top.
    longest: BinaryHeap<Reverse<(u64, u64, T)>>,
}

impl<T: Ord> Selection<T> {
    /// Each stretch is given as its start and its room.
    pub fn new(mut stretches: Vec<(u64, usize)>, room_for_longest: usize) -> Self {
        stretches.sort_unstable();
        let ends = stretches.iter().skip(1).map(|next| next.0).chain([u64::MAX]);
        let stretch = |(&(start, room), end)| Stretch { span: start..end, room, slices: [].into() };
        let stretches = stretches.iter().zip(ends).map(stretch).collect();
        Self { stretches, room_for_longest, longest: BinaryHeap::new() }
    }

    /// `make` is not called for most of those that are left out.
    pub fn offer(&mut self, start: u64, ns: u64, make: impl FnOnce() -> T) {
        // It goes to the last stretch that it touches, which would otherwise open with a gap.
        let end = start.saturating_add(ns);
        let begun = self.stretches.partition_point(|stretch| stretch.span.start <= end);
        let stretch = self.stretches[..begun].last_mut().filter(|it| start < it.span.end);
        let Some(stretch) = stretch else { return self.offer_as_long(start, ns, make) };
        stretch.slices.push((start, ns, make()));
        if stretch.slices.len() > stretch.room
            && let Some((start, ns, latest)) = stretch.slices.pop()
        {
            self.stretches[..begun].iter_mut().for_each(|it| it.span.end = it.span.end.min(start));
            self.offer_as_long(start, ns, || latest);
        }
    }

    fn offer_as_long(&mut self, start: u64, ns: u64, make: impl FnOnce() -> T) {
        let is_full = self.longest.len() >= self.room_for_longest;
        if is_full && self.longest.peek().is_none_or(|Reverse(shortest)| ns <= shortest.0) {
            return;
        }
        if is_full {
            self.longest.pop();
        }
        self.longest.push(Reverse((ns, start, make())));
    }

    /// The spans of which every slice was kept. None touches the next.
    pub fn whole_spans(&self) -> Vec<Range<u64>> {
        let mut spans: Vec<Range<u64>> = Vec::new();
        for Stretch { span, .. } in self.stretches.iter().filter(|it| !it.span.is_empty()) {
            match spans.last_mut() {
                Some(last) if last.end == span.start => last.end = span.end,
                _ => spans.push(span.clone()),
            }
        }
        spans
    }

    /// With their starts and lengths, in no order.
    pub fn into_slices(self) -> impl Iterator<Item = (u64, u64, T)> {
        let longest = self.longest.into_iter().map(|Reverse((ns, start, it))| (start, ns, it));
        self.stretches.into_iter().flat_map(|stretch| stretch.slices).chain(longest)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whole_spans_lack_nothing_and_the_longest_are_kept_whatever_the_order() {
        for seed in 1..50_u64 {
            let noise = |n: u64| (n + seed).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(17);
            let slice = |id| (noise(noise(id)) % 3000, 20_000 / (noise(id) % 4000 + 200), id);
            let mut all = Vec::from_iter((0..2000).map(slice));
            let mut selection = Selection::new(vec![(2000, 50), (500, 100), (520, 40)], 20);
            all.iter().for_each(|&(start, ns, id)| selection.offer(start, ns, || id));
            let spans = selection.whole_spans();
            let kept = Vec::from_iter(selection.into_slices());

            assert!(spans.len() == 2 && spans[0].start == 500 && spans[0].end > 520, "{spans:?}");
            assert!(kept.len() <= 210);
            all.sort_by_key(|slice| Reverse(slice.1));
            for slice in &all {
                let touches =
                    |span: &Range<u64>| slice.0 < span.end && slice.0 + slice.1 > span.start;
                let is_wanted = slice.1 > all[20].1 || spans.iter().any(touches);
                assert!(!is_wanted || kept.contains(slice), "{slice:?} with seed {seed}");
            }
        }
    }
}
