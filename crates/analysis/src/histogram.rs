//! Weighted percentiles in little memory.

use std::ops::Range;

/// Seven bits of the mantissa make buckets under 0.8% wide, so a midpoint errs by under 0.4%.
const DROPPED_BITS: u32 = f32::MANTISSA_DIGITS - 1 - 7;

#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C, packed(2))]
struct Bucket {
    bucket: u16,
    weight: f64,
}

/// A histogram of durations with logarithmic buckets, of which only those in use are stored.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Histogram {
    /// In ascending order.
    buckets: Vec<Bucket>,
    /// The last bucket that was searched for, less its index. Its neighbours mostly share that.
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
        self.add_to(((ns as f32).to_bits() >> DROPPED_BITS) as u16, weight);
    }

    /// Adds the values of `other`, scaled to weigh `weight` together.
    pub fn merge(&mut self, other: &Histogram, weight: f64) {
        if other.buckets.is_empty() {
            return;
        }
        self.cover(other.least, other.most);
        let scale = weight / other.weight();
        self.buckets.reserve_exact(other.buckets.len().saturating_sub(self.buckets.len()));
        for &Bucket { bucket, weight } in &other.buckets {
            self.add_to(bucket, weight * scale);
        }
    }

    pub fn weight(&self) -> f64 {
        self.buckets.iter().map(|bucket| bucket.weight).sum()
    }

    /// The least value at or under which `part` of the weight lies.
    pub fn quantile(&self, part: f64) -> Option<f64> {
        // Rounding in the weights must not push an exact tie into the next bucket.
        let mut wanted = part * self.weight() * (1.0 - 1e-12);
        let &Bucket { bucket, .. } = self.buckets.iter().find(|bucket| {
            wanted -= bucket.weight;
            wanted <= 0.0
        })?;
        let middle = f32::from_bits(u32::from(bucket) << DROPPED_BITS | 1 << (DROPPED_BITS - 1));
        Some(f64::from(middle).clamp(self.least, self.most))
    }

    /// The largest value, exactly.
    pub fn max(&self) -> Option<f64> {
        (!self.buckets.is_empty()).then_some(self.most)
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
        for &Bucket { bucket, weight } in &self.buckets {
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

    /// Brings a small one into the cache.
    #[inline]
    pub(crate) fn warm(&self) {
        let places = [0, self.buckets.len() / 2, self.buckets.len().wrapping_sub(1)];
        std::hint::black_box(places.map(|at| self.buckets.get(at).map(|it| it.bucket)));
    }

    fn cover(&mut self, least: f64, most: f64) {
        self.least = if self.buckets.is_empty() { least } else { self.least.min(least) };
        self.most = self.most.max(most);
    }

    #[inline]
    fn add_to(&mut self, bucket: u16, weight: f64) {
        match self.buckets.get_mut(usize::from(bucket.wrapping_sub(self.skipped))) {
            Some(found) if found.bucket == bucket => found.weight += weight,
            _ => self.search_and_add(bucket, weight),
        }
    }

    fn search_and_add(&mut self, bucket: u16, weight: f64) {
        let index = self.buckets.partition_point(|other| other.bucket < bucket);
        match self.buckets.get_mut(index) {
            Some(found) if found.bucket == bucket => found.weight += weight,
            _ => {
                // Most stay small, and there can be very many.
                if self.buckets.len() == self.buckets.capacity() {
                    self.buckets.reserve_exact(6 + self.buckets.len() / 8);
                }
                self.buckets.insert(index, Bucket { bucket, weight });
            }
        }
        self.skipped = bucket - index as u16;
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
