//! Adds timed samples to the sums.

use gputime_trace::{Nanos, Timings};

use super::backlog::Held;
use super::binding::Targets;
use super::catalog::require;
use super::{Binding, Inconsistent, Origins, QueueState, Scan, Tally, cover};
use crate::Dimension;
use crate::estimate::{Draw, Observation};

/// A sample as its sums take it.
#[derive(Clone, Copy)]
struct Corrected {
    observation: Observation,
    draw: Draw,
    /// The reading, where that is what the histogram shows.
    shown_ns: Option<f64>,
    /// What it adds to the queue's busy time.
    busy_ns: f64,
}

impl Corrected {
    #[inline]
    fn certain(binding: &Binding, queue: &QueueState, reading: Nanos) -> Self {
        let (duration_ns, uncertainty_ns) = queue.correct(binding, reading);
        Self {
            observation: Observation { duration_ns, probability: 1.0, uncertainty_ns, run: None },
            draw: Draw::INDEPENDENT,
            shown_ns: (queue.shows_readings && binding.is_command()).then_some(reading.0 as f64),
            busy_ns: duration_ns,
        }
    }

    /// `targets` is absent outside the window.
    #[inline(always)]
    fn add_to(self, tally: &mut Tally, lifetime: Option<usize>, targets: Option<Targets>) {
        let Self { observation, draw, shown_ns, busy_ns } = self;
        if let Some(series) = lifetime {
            tally.series.values[series].stratum.observe(observation, draw);
        }
        let Some(targets) = targets else { return };
        // Not a loop over the series, which takes longer than the sums.
        if let Some(row) = targets.rows[0] {
            tally.series.values[row].observe(observation, draw, shown_ns);
        }
        if let Some(whole) = targets.whole_alone() {
            tally.series.values[whole].observe(observation, draw, shown_ns);
        }
        if let Some(container) = targets.container {
            let busy = Observation { duration_ns: busy_ns, ..observation };
            tally.series.values[container].observe(busy, draw, shown_ns);
        }
        if let Some(cell) = targets.cell {
            tally.cells.values[cell].samples.add(observation);
        }
    }
}

#[inline(never)]
fn add_held(
    samples: impl Iterator<Item = Held>,
    bindings: &[Binding],
    queues: &[QueueState],
    tally: &mut Tally,
) {
    for sample in samples {
        let binding = &bindings[sample.key.0 as usize];
        let corrected = Corrected::certain(binding, &queues[binding.queue], sample.reading());
        corrected.add_to(tally, binding.lifetime, binding.known_targets());
    }
}

impl Scan<'_> {
    /// Must come before any change to the keys, or to how a queue's samples are read.
    pub(super) fn add_backlog(&mut self) {
        add_held(self.backlog.take_all(), &self.bindings, &self.queues.values, &mut self.tally);
    }

    /// `runs` is empty, or as in [`Record::Runs`](gputime_trace::Record::Runs).
    pub(super) fn time(&mut self, timings: &Timings, runs: &[u32]) -> Result<(), Inconsistent> {
        let is_probability = |p: f32| p > 0.0 && p <= 1.0;
        require(is_probability(timings.shared_probability))?;
        for sample in &timings.samples {
            self.binding(sample.key)?.warm();
            require(is_probability(sample.probability))?;
        }
        let stacks = self.origins.as_mut().map(Origins::take_pending).unwrap_or_default();
        self.draws += 1;
        self.latest_sample = None;
        // Their counts have gone.
        if timings.submitted < self.dropped_before {
            return Ok(());
        }
        let draw = Draw { id: self.draws, probability: timings.shared_probability.into() };
        let selected = self.selects(timings.submitted.slice(), timings.frame);
        if let Some(by_frame) = self.by_frame.as_mut().filter(|_| selected) {
            by_frame.last_draws.insert(timings.frame, self.draws);
        }
        let (mut start, keys) = (timings.origin.0, self.bindings.len());
        for (index, sample) in timings.samples.iter().enumerate() {
            start = start.saturating_add_signed(sample.start_delta_ns);
            let binding = &mut self.bindings[sample.key.0 as usize];
            let (lifetime, on_stream) = (binding.lifetime, binding.on_stream);
            let queue = &mut self.queues.values[binding.queue];
            let mut corrected =
                Corrected { draw, ..Corrected::certain(binding, queue, sample.duration) };
            corrected.observation.probability = sample.probability.into();
            corrected.observation.run = runs.get(index).copied();
            if !selected {
                corrected.add_to(&mut self.tally, lifetime, None);
                continue;
            }
            queue.approximate_starts |= timings.approximate_origin;
            cover(&mut queue.active, timings.submitted.0..start.saturating_add(sample.duration.0));
            let targets = binding.targets(&mut self.tally);
            if self.is_only_checking {
                continue;
            }
            let Corrected { observation, shown_ns, .. } = corrected;
            let duration_ns = observation.duration_ns;
            // What a certain sample adds to the busy time is known, whatever ran beside it.
            let span = || start..start.saturating_add(duration_ns as u64);
            let new_ns = queue.covered.as_mut().map(|covered| covered.add(span()) as f64);
            let busy_ns = new_ns.filter(|_| sample.probability >= 1.0).unwrap_or(duration_ns);
            match Held::of(sample, keys).filter(|_| new_ns.is_none() && runs.is_empty()) {
                Some(held) => {
                    if let Some(batch) = self.backlog.hold(held) {
                        add_held(batch, &self.bindings, &self.queues.values, &mut self.tally);
                    }
                }
                None => Corrected { busy_ns, ..corrected }.add_to(
                    &mut self.tally,
                    lifetime,
                    Some(targets),
                ),
            }
            self.latest_sample = targets.rows[0].map(|row| (row, 1.0 / observation.probability));
            if let (Some(origins), Some(row), Some(&Some(taken))) =
                (&mut self.origins, targets.rows[0], stacks.get(index))
            {
                let shown_ns =
                    shown_ns.or(Some(duration_ns)).filter(|_| !self.query.has(Dimension::Stack));
                origins.observe(row, taken, (observation, draw), shown_ns);
            }
            if let Some(frames) = &mut self.frame_samples {
                let parts = frames.entry(timings.frame).or_default();
                for series in targets.rows.into_iter().flatten() {
                    parts.entry(series).or_default().observe(observation, draw, shown_ns);
                }
            }
            if let Some(series) = targets.container {
                let is_launch = lifetime.is_some();
                self.frames.add_gpu_time(timings.frame, series, is_launch, duration_ns);
                if is_launch && on_stream {
                    self.frames.add_stream_time(timings.frame, series, span());
                }
                if is_launch && on_stream && sample.probability >= 1.0 {
                    self.timeline.add_certain(series, timings.frame, timings.submitted, busy_ns);
                }
            }
        }
        Ok(())
    }
}
