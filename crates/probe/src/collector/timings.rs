//! Turns one submission's readings into samples.

use std::ptr;

use gputime_trace::{KeyId, Nanos, QueueTraits, Ticks, Timings, Topic};

use super::clock::GpuClock;
use super::feedback;
use super::marker_cost::MarkerCosts;
use super::samples::{self, MAX_DOUBT, Timed};
use super::segment::Segment;
use super::spikes;
use super::walk::{self, Marks, OpenLabels, Role};
use crate::inbox::Inbox;
use crate::sampler::{Draw, Mean, Rate, Sampler};
use crate::stacks::Taken;
use crate::submission::{Bracket, Queue, Style, Submission};
use crate::work::{Follows, Opening};

/// Work that starts sooner than this after its submit was not queued behind any.
const LAUNCH_LATENCY: Nanos = Nanos(50_000);

/// A shorter wait for the host cannot be told from a command's own spread.
const LEAST_WAIT_NS: f64 = 20_000.0;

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

pub struct Measured {
    key: KeyId,
    pub rate: &'static Rate,
    /// `None` for the submission itself.
    pub role: Option<Role>,
    /// How many executions it covers, unless that is exactly one.
    pub run: Option<u32>,
    draw: Draw,
    stack: Option<Taken>,
    pub with_submission: bool,
    pub borrowed_marker: bool,
    /// The GPU reached its start before it had been given its end.
    may_hold_wait: bool,
    start_ns: f64,
    pub duration_ns: f64,
}

impl Measured {
    pub fn in_pass(&self) -> bool {
        matches!(self.role, Some(Role::Command { in_pass: true, .. }))
    }
}

impl Finished<'_> {
    /// Writes the samples, and returns how many were spoilt by impossible readings.
    pub fn write(
        &self,
        segment: &mut Segment,
        with: &mut Instruments,
        sampler: &Sampler,
        remarks: &mut Inbox,
    ) -> u64 {
        let (mut timed, mut untimed) = (Vec::new(), Vec::new());
        let walked = walk::walk(segment, self.submission, self.labels, |item| match item.marks {
            Some(marks) => timed.push((
                item.key,
                item.rate,
                Some(item.role),
                marks,
                item.is_run.then_some(item.count as u32),
            )),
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
            stack: None,
        };
        let whole = Marks { opening, start: first, end: walked.readings };
        timed.insert(0, (walked.key, &self.submission.class.span, None, whole, None));
        if self.readings.len() != walked.readings + 1 {
            return timed.len() as u64;
        }

        let longest_ns = samples::longest_possible_ns(self.submission.submitted, self.seen);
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
        for &(key, rate, role, Marks { opening, start, end }, run) in &timed {
            let Some((start_ns, duration_ns)) = between(first, start).zip(between(start, end))
            else {
                continue;
            };
            let (draw, with_submission) =
                (opening.draw.unwrap_or(Draw::together(probability)), opening.draw.is_none());
            let flushed = self.bracket.readback.flushed(end);
            let before_flush_ns = flushed.map(|at| with.clock.elapsed_ns(self.readings[start], at));
            let mut one = Measured {
                may_hold_wait: before_flush_ns
                    .is_some_and(|ns| (MAX_DOUBT * duration_ns..longest_ns).contains(&ns)),
                key,
                rate,
                role,
                run,
                draw,
                stack: opening.stack,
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
        let held_wait = seem_to_hold_waits(&measured);
        let added = feedback::learn(
            self.submission,
            self.bracket,
            &measured[1..],
            &untimed,
            span_ns as f32,
            marker_ns,
        );
        sampler.charge_gpu(added);

        let queue = segment.queue(&self.submission.queue);
        let style = self.submission.queue.device.style;
        let is_pipelined = style == Style::Batched { pipelined: true };
        if !is_pipelined {
            segment.marker_cost(queue, false, costs[0]);
        }
        if is_pipelined || measured.iter().any(Measured::in_pass) {
            segment.marker_cost(queue, true, costs[1]);
        }
        if is_pipelined {
            segment.define_traits(QueueTraits { queue, out_of_order: false, shows_readings: true });
        }
        if certain {
            measured[0].draw = Draw::alone(1.0);
        }
        let is_drawn = certain || self.bracket.probability.is_some();
        remarks.add_notice(
            Topic::UpperBounds,
            held_wait[1..].iter().filter(|held| **held).count() as u64,
        );
        let mut held_wait = held_wait.into_iter();
        measured.retain(|one| held_wait.next() == Some(false) && (is_drawn || one.role.is_some()));
        let latest = self.seen.since(Nanos(span_ns as u64));
        let origin = with.clock.place(self.readings[first], self.submission.submitted, latest);
        let starved = origin.0.since(self.submission.submitted) < LAUNCH_LATENCY;
        with.starved.add(f32::from(u8::from(starved)));
        self.write_samples(segment, measured, origin);
        spoilt
    }

    fn write_samples(&self, segment: &mut Segment, mut all: Vec<Measured>, origin: (Nanos, bool)) {
        let group = |one: &Measured| (one.draw.shared.to_bits(), one.run.is_some());
        all.sort_by_key(group);
        for group in all.chunk_by(|a, b| group(a) == group(b)) {
            let heading = Timings {
                submitted: self.submission.submitted,
                frame: self.submission.frame,
                shared_probability: group[0].draw.shared,
                origin: origin.0,
                approximate_origin: origin.1,
                samples: Vec::new(),
            };
            samples::write(segment, &heading, group, |one| Timed {
                key: one.key,
                start_ns: one.start_ns,
                duration_ns: one.duration_ns,
                probability: one.draw.probability,
                run: one.run,
                stack: one.stack,
            });
        }
    }
}

/// A driver seldom hands over its work inside one command's pair, so such a reading is doubted
/// only if it is also far longer than its like, in this submission or before.
fn seem_to_hold_waits(all: &[Measured]) -> Vec<bool> {
    let is_outlier = |one: &Measured| {
        let is_long = |usual_ns: f64| one.duration_ns > 3.0 * usual_ns + LEAST_WAIT_NS;
        let alike =
            || all.iter().filter(|other| ptr::eq(other.rate, one.rate) && !ptr::eq(*other, one));
        is_long(one.rate.history.duration_ns.get().unwrap_or(0.0).into())
            && alike().filter(|other| !is_long(other.duration_ns)).take(2).count() < 2
    };
    // A run has no like.
    let is_suspect = |one: &Measured| one.role.is_none() || one.run.is_none() && is_outlier(one);
    all.iter().map(|one| one.may_hold_wait && is_suspect(one)).collect()
}
