//! Turns one submission's readings into samples, and tells the sampler what they cost.

use gputime_trace::{KeyId, Nanos, Record, Sample, Ticks, Timings};

use super::clock::GpuClock;
use super::marker_cost::MarkerCosts;
use super::segment::Segment;
use super::spikes;
use super::walk::{self, Item, Marks, OpenLabels, Role};
use crate::sampler::{Draw, Mean, Rate, Sampler};
use crate::submission::{Bracket, Queue, Submission};
use crate::work::{Follows, Opening};

/// Keeps one record well inside a chunk.
const MAX_SAMPLES_PER_RECORD: usize = 1 << 16;

/// Until a site is seen to run untimed, up to this much of its duration, and a small fraction of
/// the rest, is taken to overlap its neighbours. Longer commands tend to fill the GPU alone.
const PRIOR_OVERLAP_NS: f32 = 25_000.0;
const PRIOR_OVERLAP_FRACTION: f32 = 0.005;

/// Work that starts sooner than this after its submit was not queued behind any.
const LAUNCH_LATENCY: Nanos = Nanos(50_000);

/// A marker in a pass is charged at least this much of its cost, however well a draw hides it.
const LEAST_SHOWING: f32 = 0.25;

/// A queue's clock, and what its markers cost.
pub struct Instruments {
    pub clock: GpuClock,
    pub marker_costs: MarkerCosts,
    /// How often a submission finds the GPU idle, so that our time on the host delays it.
    pub starved: Mean,
}

impl Instruments {
    pub fn new(queue: &Queue) -> Self {
        Self {
            clock: GpuClock::new(queue.device.tick_ns, queue.timestamp_bits),
            marker_costs: MarkerCosts::new(queue.device.markers.in_program),
            starved: Mean::default(),
        }
    }
}

/// A submission whose markers have all been read.
pub struct Finished<'a> {
    pub submission: &'a Submission,
    pub bracket: &'a Bracket,
    pub labels: &'a OpenLabels,
    pub readings: &'a [Ticks],
    /// A time by which it had finished.
    pub seen: Nanos,
}

struct Measured {
    key: KeyId,
    rate: &'static Rate,
    /// `None` for the submission itself.
    role: Option<Role>,
    draw: Draw,
    with_submission: bool,
    borrowed_marker: bool,
    start_ns: f64,
    duration_ns: f64,
}

impl Measured {
    fn in_pass(&self) -> bool {
        matches!(self.role, Some(Role::Command { in_pass: true, .. }))
    }
}

impl Finished<'_> {
    /// Writes the samples, and returns how many were spoilt by impossible readings.
    pub fn write(&self, segment: &mut Segment, with: &mut Instruments, sampler: &Sampler) -> u64 {
        let (mut timed, mut untimed) = (Vec::new(), Vec::new());
        let walked = walk::walk(segment, self.submission, self.labels, |item| match item.marks {
            Some(marks) => timed.push((item.key, item.rate, Some(item.role), marks)),
            None => untimed.push(item),
        });
        let first = usize::from(self.bracket.calibrations);
        let probability = self.bracket.probability.unwrap_or(1.0);
        let calibrations =
            if self.bracket.costs_from_gaps.is_some() { 0 } else { self.bracket.calibrations };
        let opening = Opening {
            draw: Some(Draw::alone(probability)),
            calibrations,
            follows: Follows::UntimedWork,
        };
        let whole = Marks { opening, start: first, end: walked.readings };
        timed.insert(0, (walked.key, &self.submission.class.span, None, whole));
        if self.readings.len() != walked.readings + 1 {
            return timed.len() as u64;
        }

        // Nothing can outlast the time from submit until it was seen done. The slack is for
        // drivers that misstate their tick.
        let longest_ns = 2.0 * self.seen.since(self.submission.submitted).0 as f64 + 1e6;
        let between = |from: usize, to: usize| {
            let elapsed_ns = with.clock.elapsed_ns(self.readings[from], self.readings[to]);
            (elapsed_ns <= longest_ns).then_some(elapsed_ns)
        };
        if let Some(costs_from_gaps) = self.bracket.costs_from_gaps
            && let Some(gaps) =
                (0..first).map(|from| between(from, from + 1)).collect::<Option<Vec<_>>>()
        {
            with.marker_costs.calibrate(costs_from_gaps(&gaps));
        }
        let mut measured = Vec::with_capacity(timed.len());
        for &(key, rate, role, Marks { opening, start, end }) in &timed {
            let Some((start_ns, duration_ns)) = between(first, start).zip(between(start, end))
            else {
                continue;
            };
            let (draw, with_submission) =
                (opening.draw.unwrap_or(Draw::together(probability)), opening.draw.is_none());
            let mut one = Measured {
                key,
                rate,
                role,
                draw,
                with_submission,
                borrowed_marker: opening.follows == Follows::SharedMarker,
                start_ns,
                duration_ns,
            };
            if !one.in_pass() {
                one.duration_ns =
                    (duration_ns - with.marker_costs.beyond_usual_ns(opening.follows)).max(0.0);
            }
            let empty_pairs = start - usize::from(opening.calibrations)..start;
            for cost_ns in empty_pairs.filter_map(|from| between(from, from + 1)) {
                with.marker_costs.empty[usize::from(one.in_pass())].add(cost_ns);
            }
            measured.push(one);
        }
        let spoilt = (timed.len() - measured.len()) as u64;
        let Some(span_ns) = between(first, whole.end) else {
            return timed.len() as u64;
        };

        let certain = spikes::is_certain(self.submission, span_ns as f32);
        let costs = with.marker_costs.estimates();
        let marker_ns = costs.map(|estimate| estimate.cost_ns);
        sampler.charge_gpu(Nanos(between(0, first).unwrap_or(0.0) as u64));
        sampler.charge_gpu(self.learn(&measured[1..], &untimed, span_ns as f32, marker_ns));

        let queue = segment.queue(&self.submission.queue);
        segment.marker_cost(queue, false, costs[0]);
        if measured.iter().any(Measured::in_pass) {
            segment.marker_cost(queue, true, costs[1]);
        }
        if certain {
            measured[0].draw = Draw::alone(1.0);
        } else if self.bracket.probability.is_none() {
            measured.remove(0);
        }
        let latest = self.seen.since(Nanos(span_ns as u64));
        let origin = with.clock.place(self.readings[first], self.submission.submitted, latest);
        let starved = origin.0.since(self.submission.submitted) < LAUNCH_LATENCY;
        with.starved.add(f32::from(u8::from(starved)));
        self.write_samples(segment, measured, origin);
        spoilt
    }

    fn write_samples(&self, segment: &mut Segment, mut all: Vec<Measured>, origin: (Nanos, bool)) {
        all.sort_by(|a, b| a.draw.shared.total_cmp(&b.draw.shared));
        let groups = all.chunk_by(|a, b| a.draw.shared == b.draw.shared);
        for group in groups.flat_map(|group| group.chunks(MAX_SAMPLES_PER_RECORD)) {
            let mut previous_start = 0;
            let samples = group.iter().map(|one| Sample {
                key: one.key,
                start_delta_ns: one.start_ns as i64
                    - std::mem::replace(&mut previous_start, one.start_ns as i64),
                duration: Nanos(one.duration_ns.round() as u64),
                probability: one.draw.probability,
            });
            segment.push(Record::Timings(Timings {
                submitted: self.submission.submitted,
                frame: self.submission.frame,
                shared_probability: group[0].draw.shared,
                origin: origin.0,
                approximate_origin: origin.1,
                samples: samples.collect(),
            }));
        }
    }

    /// Updates what the sampler knows of each site. Returns the GPU time that the markers added.
    fn learn(
        &self,
        inner: &[Measured],
        untimed: &[Item],
        span_ns: f32,
        marker_ns: [f32; 2],
    ) -> Nanos {
        let class = self.submission.class;
        let per_command = self.submission.queue.device.markers.per_command;
        let bracket_gpu_ns = self.bracket.gpu_cost_in_markers * marker_ns[0];
        class.span.history.host_cost_ns.add_resisting_spikes(self.bracket.host_cost.0 as f32);
        let bracket_ns = bracket_gpu_ns + class.span.history.host_cost_ns.get().unwrap_or(0.0);
        // A bracket that was not drawn is the fault of the markers inside it.
        let drawn = self.bracket.probability;
        let bracket_part_ns = if drawn.is_some() { 0.0 } else { bracket_ns / inner.len() as f32 };

        let (mut added_ns, mut passes_ns, mut timed_ns) = (0.0, 0.0, 0.0);
        for one in inner {
            let (history, marker_ns) = (&one.rate.history, marker_ns[usize::from(one.in_pass())]);
            let duration_ns = (one.duration_ns as f32 - marker_ns).max(0.0);
            let mut cost_ns = if one.borrowed_marker { marker_ns } else { 2.0 * marker_ns };
            if let Some(Role::Command { unfenced_sides, in_pass }) = one.role {
                if in_pass {
                    cost_ns *=
                        (marker_ns / one.duration_ns.max(1.0) as f32).clamp(LEAST_SHOWING, 1.0);
                } else if !one.borrowed_marker {
                    cost_ns = per_command * marker_ns;
                }
                let hidden_ns = match history.overlap.get() {
                    Some(overlap) => overlap * duration_ns,
                    None => {
                        duration_ns.min(PRIOR_OVERLAP_NS + PRIOR_OVERLAP_FRACTION * duration_ns)
                    }
                };
                timed_ns += duration_ns + cost_ns;
                cost_ns += f32::from(unfenced_sides) * hidden_ns;
                history.unfenced.add(f32::from(unfenced_sides.min(1)));
            } else if one.with_submission {
                passes_ns += cost_ns;
            }
            history.duration_ns.add(duration_ns);
            history.cost_ns.add(cost_ns + bracket_part_ns);
            added_ns += cost_ns;
        }
        if drawn.is_some() {
            class.span.history.cost_ns.add(bracket_gpu_ns + passes_ns);
        }
        class.span.history.duration_ns.add(span_ns);
        class.twin.history.duration_ns.add(span_ns);
        learn_overlap(untimed, span_ns - timed_ns, timed_ns);
        Nanos((added_ns.min(span_ns) + bracket_gpu_ns) as u64)
    }
}

/// Untimed commands that took less time together than they do alone must have overlapped.
fn learn_overlap(untimed: &[Item], together_ns: f32, timed_ns: f32) {
    let commands = || untimed.iter().filter(|item| item.role != Role::Pass);
    let alone_ns =
        |item: &Item| item.count as f32 * item.rate.history.duration_ns.get().unwrap_or(0.0);
    let unfenced = |item: &Item| item.rate.history.unfenced.get().unwrap_or(0.0);
    let all_ns: f32 = commands().map(alone_ns).sum();
    let unfenced_ns: f32 = commands().map(|item| alone_ns(item) * unfenced(item)).sum();
    // Where they are a small part of the span, the difference is noise.
    if unfenced_ns <= f32::max(2.0 * timed_ns, 0.02 * together_ns) {
        return;
    }
    let overlap = ((all_ns - together_ns) / unfenced_ns).clamp(0.0, 1.0);
    for item in commands().filter(|item| unfenced(item) > 0.0) {
        item.rate.history.overlap.add(overlap);
    }
}
