//! How long OpenCL commands waited before they started.

use gputime_trace::Nanos;

use crate::Histogram;
use crate::report::whole_ns;

/// From queued to submitted, from submitted to started, and both together.
#[derive(Default)]
pub struct Waits([Histogram; 3]);

impl Waits {
    pub fn add(&mut self, waits: [Nanos; 2], weight: f64) {
        let [queued, submitted] = waits.map(|wait| wait.0 as f64);
        for (histogram, ns) in self.0.iter_mut().zip([queued, submitted, queued + submitted]) {
            histogram.add(ns, weight);
        }
    }

    pub fn weight(&self) -> f64 {
        self.0[0].weight()
    }

    /// Gives `other` this weight in all.
    pub fn merge(&mut self, other: &Waits, weight: f64) {
        self.0.iter_mut().zip(&other.0).for_each(|(ours, theirs)| ours.merge(theirs, weight));
    }

    pub fn medians_ns(&self) -> [Option<u64>; 3] {
        self.0.each_ref().map(|histogram| histogram.quantile(0.5).map(whole_ns))
    }
}
