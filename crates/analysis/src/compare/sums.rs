//! The samples of like commands in one run, with those of the warm-up kept apart.

use super::Reading;
use crate::Histogram;
use crate::events::Timed;
use crate::report::whole_ns;

/// Other work on the machine only ever adds time, so the quickest executions show the least of it.
const QUICK_PART: f64 = 0.1;
/// A size with fewer samples after the warm-up keeps those within it, but for its first.
const FEWEST_SAMPLES: u64 = 3;

#[derive(Clone, Default)]
struct Samples {
    timed: u64,
    executions: f64,
    total_ns: f64,
    histogram: Histogram,
    /// Some cover several commands, so there is no percentile.
    are_joint: bool,
}

impl Samples {
    fn add(&mut self, sample: &Timed) {
        self.timed += 1;
        self.executions += sample.weight * f64::from(sample.executions);
        self.total_ns += sample.weight * sample.duration.0 as f64;
        self.histogram.add(sample.duration.0 as f64, sample.weight);
        self.are_joint |= sample.executions != 1;
    }

    fn merge(&mut self, other: &Samples) {
        self.timed += other.timed;
        self.executions += other.executions;
        self.total_ns += other.total_ns;
        self.histogram.merge(&other.histogram, other.histogram.weight());
        self.are_joint |= other.are_joint;
    }
}

/// The commands of one row and size, or the submissions of one class.
#[derive(Default)]
pub struct Sums {
    pub count: u64,
    pub in_frames: u64,
    /// Submissions, and commands outside any: what the busy time is the sum of.
    pub outermost: u64,
    pub correction_ns: f64,
    /// One of them has been timed in this process.
    pub has_begun: bool,
    /// The first in each process, the rest of the warm-up, and all after it.
    stages: [Samples; 3],
}

impl Sums {
    pub fn add(&mut self, sample: &Timed, is_warm: bool) {
        let stage = if self.has_begun { 1 + usize::from(is_warm) } else { 0 };
        self.stages[stage].add(sample);
        self.has_begun = true;
    }

    /// As the report has it, with the warm-up.
    pub fn total_ns(&self) -> f64 {
        self.stages.iter().map(|stage| stage.total_ns).sum::<f64>() + self.correction_ns
    }

    pub fn reading(&self) -> Reading {
        let covered: f64 = self.stages.iter().map(|stage| stage.executions).sum();
        let [first, early, late] = &self.stages;
        let mut kept = late.clone();
        if kept.timed < FEWEST_SAMPLES {
            kept.merge(early);
        }
        if kept.timed == 0 {
            kept.merge(first);
        }
        // Where samples stand for all the commands, the correction is time that markers hid.
        // Otherwise it is borrowed, which is of use only if there is no sample.
        let applies = kept.timed == 0 || covered.round() >= self.count as f64;
        let correction_ns =
            if applies { self.correction_ns / self.count.max(1) as f64 } else { 0.0 };
        let mean_ns = kept.total_ns / kept.executions.max(1.0);
        let p10_ns = kept.histogram.quantile(QUICK_PART).filter(|_| !kept.are_joint);
        Reading {
            count: self.count,
            in_frames: self.in_frames,
            timed: kept.timed,
            mean_ns: whole_ns(mean_ns + correction_ns),
            p10_ns: whole_ns(p10_ns.unwrap_or(mean_ns) + correction_ns),
        }
    }
}
