//! Turns the readings of OpenCL's events into samples.

use std::ops::Range;

use gputime_measure::opencl::{Reading, Times};
use gputime_trace::{DeviceId, Enqueued, Kind, LossCause, Nanos, Record, Ticks};
use rustc_hash::FxHashMap;

use super::{Given, What, samples};
use crate::collector::books::Books;
use crate::collector::clock::GpuClock;
use crate::collector::marker_cost::Estimate;
use crate::collector::samples::longest_possible_ns;
use crate::session::Session;
use crate::stream::opencl::{QueueRow, TimedEvent};

#[derive(Default)]
pub struct Events {
    clocks: FxHashMap<DeviceId, GpuClock>,
}

impl Events {
    /// It must have been read. Returns when the command ran.
    pub fn add(
        &mut self,
        session: &Session,
        books: &mut Books,
        given: &Given,
        row: &QueueRow,
        event: &TimedEvent,
    ) -> Option<Range<Nanos>> {
        let (Some(&(reading, reading_cost)), What::Command(site)) =
            (event.reading.get(), &given.what)
        else {
            return None;
        };
        let (history, host_cost) =
            (&site.site.rate.history, Nanos(event.host_cost.0 + reading_cost.0));
        history.cost_ns.add(event.gpu_cost.0 as f32);
        history.host_cost_ns.add_resisting_spikes(host_cost.0 as f32);
        session.sampler.charge_gpu(event.gpu_cost);
        session.sampler.charge_host(host_cost);
        match reading {
            Reading::Ready(times) => return self.write(session, books, given, row, event, times),
            Reading::Placeholders if is_kernel(given) && row.device.doubt_clock() => {
                given.stream.define(&mut books.segment);
            }
            // So that it is seldom drawn again.
            Reading::Absent | Reading::Placeholders => history.duration_ns.add(0.0),
        }
        None
    }

    fn write(
        &mut self,
        session: &Session,
        books: &mut Books,
        given: &Given,
        row: &QueueRow,
        event: &TimedEvent,
        times: Times,
    ) -> Option<Range<Nanos>> {
        let What::Command(site) = given.what else { return None };
        let longest_ns = longest_possible_ns(given.time, session.now());
        let between = |from: u64, to: u64| {
            to.checked_sub(from).filter(|&ns| ns as f64 <= longest_ns).map(Nanos)
        };
        let Times { queued, submitted, started, ended } = times;
        let Some(duration) = between(started.0, ended.0) else {
            books.unwritten.add_loss(LossCause::BadTimestamps, 1);
            return None;
        };
        row.device.trust_clock();
        let waits = between(queued.0, submitted.0).zip(between(submitted.0, started.0));
        // The command was queued during the program's call, which ties the two clocks together.
        let clock = self
            .clocks
            .entry(row.device.record.id)
            .or_insert_with(|| GpuClock::new(1.0, u64::BITS));
        let waited = between(queued.0, started.0).unwrap_or_default();
        let latest = session.now().since(Nanos(waited.0 + duration.0));
        let origin =
            Nanos(clock.place(Ticks(started.0 - waited.0), given.time, latest).0.0 + waited.0);

        site.site.rate.history.duration_ns.add(duration.0 as f32);
        let (segment, marker_ns) =
            (&mut books.segment, if is_kernel(given) { row.device.info.marker_ns } else { 0.0 });
        let place = given.place(segment);
        // No reading can be less than the marker's part in it.
        segment.marker_cost(place.queue, false, Estimate::about(marker_ns.min(duration.0 as f32)));
        let timed =
            vec![(segment.command_key(site.site, place), 0.0, duration.0 as f64, given.stack)];
        samples::write(segment, given, (origin, true), [1.0, event.probability], timed);
        segment.push(Record::Enqueued(Enqueued {
            waits: waits.map(Into::into),
            global_size: event.sizes.global,
            local_size: event.sizes.local,
        }));
        Some(origin..Nanos(origin.0 + duration.0))
    }
}

fn is_kernel(given: &Given) -> bool {
    matches!(given.what, What::Command(site) if site.site.record.kind == Kind::Dispatch)
}
