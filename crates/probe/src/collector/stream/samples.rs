//! Turns the readings of pairs of events into samples.

use std::ops::Range;

use gputime_measure::stream::{Error, NodeReading};
use gputime_trace::{DeviceId, KeyId, LossCause, Nanos, Subject, Ticks, Timings, Topic};
use rustc_hash::FxHashMap;

use super::rows::StreamRows;
use super::{Given, What, place_inside};
use crate::collector::books::Books;
use crate::collector::clock::GpuClock;
use crate::collector::marker_cost::{Estimate, Readings};
use crate::collector::samples::{self, MAX_DOUBT, Timed};
use crate::collector::segment::{Place, Segment};
use crate::sampler::Rate;
use crate::session::Session;
use crate::stacks::Taken;
use crate::stream::context::Context;
use crate::stream::graphs::Plan;
use crate::stream::sample::{self, Sample};

/// An empty pair on a device where none could be gated.
const UNMEASURED_PAIR: Estimate = Estimate { cost_ns: 1250.0, uncertainty_ns: 1250.0 };

/// What a sample's gates, leader and events add to a stream, in empty pairs.
const GPU_COST_IN_PAIRS: f32 = 5.0;

/// A context's clock, and what its markers cost.
struct Instruments {
    clock: GpuClock,
    empty_pairs: Readings,
}

#[derive(Default)]
pub struct Samples(FxHashMap<DeviceId, Instruments>);

struct Read<'a> {
    given: &'a Given,
    sample: &'a Sample,
    host_cost: Nanos,
    /// Between its markers, as if they had been round a kernel.
    reading_ns: f64,
    origin: Nanos,
    empty_pair_ns: f32,
    cost_ns: f32,
}

impl Samples {
    pub fn forget(&mut self, context: &Context) {
        self.0.remove(&context.record.id);
    }

    /// It must have been read.
    pub fn add(
        &mut self,
        session: &Session,
        books: &mut Books,
        rows: &mut StreamRows,
        given: &Given,
        sample: &Sample,
    ) {
        match sample.readings.get() {
            Some(Ok(readings)) => self.write(session, books, rows, given, sample, readings),
            Some(Err(Error::SHUT_DOWN)) | None => {}
            Some(Err(_)) => {
                books.unwritten.add_loss(LossCause::DeviceLost, 1);
                session.note_lost_device();
            }
        }
    }

    fn write(
        &mut self,
        session: &Session,
        books: &mut Books,
        rows: &mut StreamRows,
        given: &Given,
        sample: &Sample,
        readings: &sample::Readings,
    ) {
        let (extras, reading_ns, start_ns) =
            (sample.context.device.extras, readings.pair_ns, readings.start_ns);
        let with = self.0.entry(sample.context.record.id).or_insert_with(|| Instruments {
            clock: GpuClock::new(1.0, u64::BITS),
            empty_pairs: Readings::default(),
        });
        readings.empty_pair_ns.into_iter().for_each(|ns| with.empty_pairs.add(ns));
        let longest_ns = samples::longest_possible_ns(sample.submitted, session.now());
        if !(0.0..longest_ns).contains(&reading_ns) {
            return books.unwritten.add_loss(LossCause::BadTimestamps, 1);
        }
        let latest = session.now().since(Nanos(reading_ns as u64));
        let (origin, _) = with.clock.place(Ticks(start_ns as i64 as u64), sample.submitted, latest);

        let empty = with.empty_pairs.estimate().unwrap_or(UNMEASURED_PAIR);
        let cost = Estimate {
            cost_ns: empty.cost_ns + extras.kernel_ns,
            uncertainty_ns: empty.uncertainty_ns.hypot(extras.uncertainty_ns),
        };
        let place = given.place(&mut books.segment);
        books.segment.marker_cost(place.queue, false, cost);
        let reading_ns = reading_ns + f64::from(extras.kernel_ns - sample.extra_ns);
        let read = Read {
            given,
            sample,
            host_cost: Nanos(sample.host_cost.0 + readings.host_cost.0),
            reading_ns,
            origin,
            empty_pair_ns: empty.cost_ns,
            cost_ns: cost.cost_ns,
        };
        match (&given.what, &readings.nodes) {
            (What::Graph(plan), Some(nodes)) => {
                read.write_twin(session, books, rows, plan, place, nodes)
            }
            _ => read.write_whole(session, books, rows, place),
        }
    }
}

impl Read<'_> {
    /// Without the markers' cost.
    fn span(&self, start_ns: f64, reading_ns: f64) -> Option<Range<Nanos>> {
        let start = (self.origin.0 as f64 + start_ns) as u64;
        Some(Nanos(start)..Nanos(start + (reading_ns - f64::from(self.cost_ns)) as u64))
    }

    fn write_whole(
        &self,
        session: &Session,
        books: &mut Books,
        rows: &mut StreamRows,
        place: Place,
    ) {
        let doubt_ns = self.sample.doubt.0 as f32;
        let mut least_ns = (self.reading_ns as f32 - doubt_ns).max(0.0);
        let rate = match &self.given.what {
            What::Graph(plan) => &plan.class.span,
            What::Command(site) => {
                // Judging a reading by its own length would keep only a site's long ones.
                if doubt_ns > 0.0 {
                    site.lower_bound_ns.add(least_ns);
                    least_ns = site.lower_bound_ns.get().unwrap_or(0.0);
                }
                &site.site.rate
            }
        };
        self.charge(session, rate, 0.0, self.reading_ns as f32 - doubt_ns - self.cost_ns);
        if doubt_ns > MAX_DOUBT as f32 * least_ns {
            return books.unwritten.add_notice(Topic::UpperBounds, 1);
        }
        self.write_call(&mut books.segment, place, self.reading_ns);
        rows.time(self.given, None, self.span(0.0, self.reading_ns));
    }

    /// The sample of the call itself, if it was drawn.
    fn write_call(&self, segment: &mut Segment, place: Place, reading_ns: f64) {
        let keys = match &self.given.what {
            What::Command(site) => [Some(segment.command_key(site.site, place)), None],
            What::Graph(plan) => {
                let inside = place_inside(segment, plan, place);
                let stand_in = inside.pass.map(|_| segment.key(Subject::Pass, inside));
                [Some(segment.key(Subject::Submission, place)), stand_in]
            }
        };
        if let Some(probability) = self.sample.probability {
            let timed =
                keys.into_iter().flatten().map(|key| (key, 0.0, reading_ns, self.given.stack));
            write(segment, self.given, (self.origin, true), [1.0, probability], timed.collect());
        }
    }

    fn write_twin(
        &self,
        session: &Session,
        books: &mut Books,
        rows: &mut StreamRows,
        plan: &Plan,
        place: Place,
        (readings, probability): &(impl AsRef<[NodeReading]>, f32),
    ) {
        let extras = self.sample.context.device.extras;
        let (segment, mut timed) = (&mut books.segment, Vec::new());
        let (mut marked_ns, mut longest_ns) = (0.0, 0.0f64);
        for (node, reading) in plan.nodes.iter().zip(readings.as_ref()) {
            let Some((site, origin)) = node else { continue };
            let extra_ns =
                if site.is_inline_fill() { extras.copy_engine_ns } else { extras.graph_node_ns };
            let reading_ns = reading.duration_ns + f64::from(extras.kernel_ns - extra_ns);
            let (key, stack) =
                (segment.command_key(site.site, place), origin.stack(self.given.stack));
            timed.push((key, reading.start_ns, reading_ns, stack));
            rows.time(self.given, Some(site), self.span(reading.start_ns, reading_ns));
            marked_ns += self.empty_pair_ns + extra_ns;
            longest_ns = longest_ns.max(reading_ns);
        }
        write(segment, self.given, (self.origin, true), [*probability; 2], timed);
        let unmarked_ns = (self.reading_ns - f64::from(marked_ns)).max(longest_ns);
        self.charge(session, &plan.class.twin, marked_ns, unmarked_ns as f32);
        self.write_call(segment, place, unmarked_ns);
    }

    fn charge(&self, session: &Session, rate: &Rate, nodes_ns: f32, duration_ns: f32) {
        let gpu_ns = GPU_COST_IN_PAIRS * self.empty_pair_ns + nodes_ns;
        rate.history.duration_ns.add(duration_ns.max(0.0));
        rate.history.cost_ns.add(gpu_ns);
        rate.history.host_cost_ns.add(self.host_cost.0 as f32);
        session.sampler.charge_gpu(Nanos(gpu_ns as u64));
        session.sampler.charge_host(self.host_cost);
    }
}

/// Each sample is a key, a start from `origin`, a reading and a stack. The probabilities are of the
/// draw that they share, and of each.
pub fn write(
    segment: &mut Segment,
    given: &Given,
    (origin, approximate_origin): (Nanos, bool),
    [shared_probability, probability]: [f32; 2],
    timed: Vec<(KeyId, f64, f64, Option<Taken>)>,
) {
    if !given.phase.records() {
        return;
    }
    let (submitted, frame, samples) = (given.time, given.frame, Vec::new());
    let heading =
        Timings { submitted, frame, shared_probability, origin, approximate_origin, samples };
    samples::write(segment, &heading, &timed, |&(key, start_ns, duration_ns, stack)| Timed {
        key,
        start_ns,
        duration_ns,
        probability,
        run: None,
        stack,
    });
}
