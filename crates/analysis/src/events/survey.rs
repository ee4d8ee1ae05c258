//! The first reading of a file, which makes its events add up to the report's totals.

use gputime_trace::{Nanos, Timings};

use crate::report::whole_ns;
use crate::scan::Scan;
use crate::settle::Estimates;

pub struct Reading {
    pub key: usize,
    pub series: usize,
    pub start: Nanos,
    pub duration: Nanos,
    pub probability: f64,
}

/// The samples of a record that the scan has just taken; none if it is outside the window.
pub fn readings<'a>(scan: &'a Scan, timings: &'a Timings) -> impl Iterator<Item = Reading> + 'a {
    let is_selected = timings.submitted >= scan.dropped_before
        && scan.selects(timings.submitted.slice(), timings.frame);
    let mut start = timings.origin.0;
    timings.samples.iter().take_while(move |_| is_selected).map_while(move |sample| {
        start = start.saturating_add_signed(sample.start_delta_ns);
        let (key, binding) = (sample.key.0 as usize, &scan.bindings[sample.key.0 as usize]);
        let (duration_ns, _) = scan.queues.values[binding.queue].correct(binding, sample.duration);
        let (start, duration) = (Nanos(start), Nanos(whole_ns(duration_ns)));
        let probability = sample.probability.into();
        Some(Reading { key, series: binding.own_series()?, start, duration, probability })
    })
}

/// For one series.
pub struct Scale {
    /// Absent if its samples are not to be believed.
    pub of_weights: Option<f64>,
    pub correction_ns: f64,
}

/// By series: the time of the certain samples, and that of the others over their probabilities.
#[derive(Default)]
pub struct Survey(Vec<[f64; 2]>);

impl Survey {
    pub fn add(&mut self, scan: &Scan, timings: &Timings) {
        self.0.resize(scan.tally.series.values.len(), [0.0; 2]);
        for Reading { series, duration, probability, .. } in readings(scan, timings) {
            self.0[series][usize::from(probability < 1.0)] += duration.0 as f64 / probability;
        }
    }

    pub fn finish(mut self, scan: &Scan) -> Vec<Scale> {
        let (series, Estimates { contexts, totals, .. }) =
            (&scan.tally.series.values, Estimates::of(scan));
        self.0.resize(series.len(), [0.0; 2]);
        let scale = |(index, [certain_ns, random_ns]): (usize, [f64; 2])| {
            let stratum = &series[index].stratum;
            let of_weights = (!contexts[index].is_unresolved).then(|| stratum.weight_scale());
            let told_ns = of_weights.map_or(0.0, |scale| certain_ns + scale * random_ns);
            let correction_ns = (totals[index].part_ns() - told_ns) / stratum.count().max(1) as f64;
            Scale { of_weights, correction_ns }
        };
        self.0.into_iter().enumerate().map(scale).collect()
    }
}
