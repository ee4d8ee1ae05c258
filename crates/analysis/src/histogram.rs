//! Weighted percentiles in little memory.

use std::ops::Range;

/// Seven bits of the mantissa make buckets under 0.8% wide, so a midpoint errs by under 0.4%.
const DROPPED_BITS: u32 = f32::MANTISSA_DIGITS - 1 - 7;

/// Durations cluster, so buckets are made this many at a time.
const BLOCK_LEN: u16 = 8;

#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C, packed(2))]
struct Block {
    number: u16,
    weights: [f64; BLOCK_LEN as usize],
}

/// A histogram of durations with logarithmic buckets, of which only the blocks in use are stored.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Histogram {
    /// In ascending order.
    blocks: Vec<Block>,
    /// The last block that was searched for, less its index. Its neighbours mostly share that.
    skipped: u16,
    least: f64,
    most: f64,
}

impl Histogram {
    /// Values under 1 ns count as zero.
    #[inline]
    pub fn add(&mut self, ns: f64, weight: f64) {
        let ns = if ns >= 1.0 { ns } else { 0.0 };
        self.cover(ns, ns);
        let bucket = ((ns as f32).to_bits() >> DROPPED_BITS) as u16;
        self.block(bucket / BLOCK_LEN).weights[usize::from(bucket % BLOCK_LEN)] += weight;
    }

    /// Adds the values of `other`, scaled to weigh `weight` together.
    pub fn merge(&mut self, other: &Histogram, weight: f64) {
        if other.blocks.is_empty() {
            return;
        }
        self.cover(other.least, other.most);
        let scale = weight / other.weight();
        self.blocks.reserve_exact(other.blocks.len().saturating_sub(self.blocks.len()));
        for &Block { number, weights } in &other.blocks {
            let ours = self.block(number);
            weights.iter().enumerate().for_each(|(at, weight)| ours.weights[at] += weight * scale);
        }
    }

    pub fn weight(&self) -> f64 {
        self.blocks.iter().flat_map(|block| block.weights).sum()
    }

    /// The least value at or under which `part` of the weight lies.
    pub fn quantile(&self, part: f64) -> Option<f64> {
        // Rounding in the weights must not push an exact tie into the next bucket.
        let mut wanted = part * self.weight() * (1.0 - 1e-12);
        let (bucket, _) = self.buckets().find(|(_, weight)| {
            wanted -= weight;
            wanted <= 0.0
        })?;
        let middle = f32::from_bits(u32::from(bucket) << DROPPED_BITS | 1 << (DROPPED_BITS - 1));
        Some(f64::from(middle).clamp(self.least, self.most))
    }

    /// The largest value, exactly.
    pub fn max(&self) -> Option<f64> {
        (!self.blocks.is_empty()).then_some(self.most)
    }

    /// A range of at least a factor of two that holds the values, and the weight in each of `count`
    /// parts of it, which are equal on a logarithmic scale.
    pub fn log_bins(&self, count: usize) -> (Range<f64>, Vec<f64>) {
        let [least, most] = [self.least, self.most].map(|ns| ns.max(1.0));
        let margin = (2.0 * least / most).sqrt().max(1.01);
        let range = least / margin..most * margin;
        let place = |bucket: u32| {
            let ns = f64::from(f32::from_bits(bucket << DROPPED_BITS)).clamp(least, most);
            count as f64 * (ns / range.start).log(range.end / range.start)
        };
        let mut bins = vec![0.0; count];
        for (bucket, weight) in self.buckets() {
            // Buckets are shared out, or bins would differ by how many they happen to hold.
            let from = place(bucket.into());
            let to = place(u32::from(bucket) + 1).max(from + 1e-6);
            for (bin, sum) in bins.iter_mut().enumerate().take(to as usize + 1).skip(from as usize)
            {
                *sum += weight * (to.min(bin as f64 + 1.0) - from.max(bin as f64)) / (to - from);
            }
        }
        (range, bins)
    }

    fn cover(&mut self, least: f64, most: f64) {
        self.least = if self.blocks.is_empty() { least } else { self.least.min(least) };
        self.most = self.most.max(most);
    }

    /// Those that have any weight.
    fn buckets(&self) -> impl Iterator<Item = (u16, f64)> {
        let all = self.blocks.iter().flat_map(|it| (it.number * BLOCK_LEN..).zip(it.weights));
        all.filter(|&(_, weight)| weight > 0.0)
    }

    #[inline]
    fn block(&mut self, number: u16) -> &mut Block {
        let guess = usize::from(number.wrapping_sub(self.skipped));
        let is_right = self.blocks.get(guess).is_some_and(|it| it.number == number);
        let index = if is_right { guess } else { self.find_or_make(number) };
        &mut self.blocks[index]
    }

    fn find_or_make(&mut self, number: u16) -> usize {
        let index = self.blocks.partition_point(|other| other.number < number);
        if self.blocks.get(index).is_none_or(|found| found.number != number) {
            // Most stay small, and there can be very many.
            if self.blocks.len() == self.blocks.capacity() {
                self.blocks.reserve_exact(1 + self.blocks.len() / 4);
            }
            self.blocks.insert(index, Block { number, weights: Default::default() });
        }
        self.skipped = number - index as u16;
        index
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn merged_quantiles_are_within_half_a_percent() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut values: Vec<f64> = (0..4000).map(|_| (random.f64() * 25.0).exp()).collect();
        let mut merged = Histogram::default();
        for chunk in values.chunks(700) {
            let mut part = Histogram::default();
            chunk.iter().for_each(|&value| part.add(value, 3.0));
            merged.merge(&part, chunk.len() as f64);
        }
        values.sort_by(f64::total_cmp);
        for percent in 1..=100 {
            let found = merged.quantile(percent as f64 / 100.0).unwrap();
            assert!((found / values[percent * 40 - 1] - 1.0).abs() < 0.005, "p{percent}");
        }
    }

    #[test]
    fn log_bins_keep_the_weight_and_are_level_for_a_level_spread() {
        let mut histogram = Histogram::default();
        (0..=30_000).for_each(|step| histogram.add(1e3 * 3_f64.powf(step as f64 / 3e4), 2.0));
        let (range, bins) = histogram.log_bins(30);
        assert!(range.start < 1e3 && range.end > 3e3, "{range:?}");
        assert!((bins.iter().sum::<f64>() / histogram.weight() - 1.0).abs() < 1e-6);
        assert!(bins[1..29].iter().all(|weight| (weight / bins[1] - 1.0).abs() < 0.01), "{bins:?}");
    }

    #[test]
    fn weights_move_the_median_and_nothing_has_none() {
        let mut histogram = Histogram::default();
        assert_eq!(histogram.quantile(0.5), None);
        for (ns, weight) in [(-5.0, 1.0), (10.0, 1.0), (1000.0, 5.0)] {
            histogram.add(ns, weight);
        }
        assert_eq!(histogram.quantile(0.5), Some(1000.0));
        assert_eq!(histogram.quantile(0.1).map(f64::round), Some(0.0));
    }
}
