//! The tracks of one process.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::io;

use gputime_analysis::events::{Counted, Timed, Work};
use gputime_trace::{HostCall, HostTime, Nanos, QueueId, Slice, ThreadId};

use super::arguments;
use super::lanes::{Lanes, Place};
use super::proto::{ProcessDescriptor, TrackDescriptor, TrackEvent};
use super::queue::QueueTracks;
use super::rate::{PERCENT, Rate, counter_track};
use super::writer::Writer;

pub struct ProcessTracks {
    /// It holds all the others, as a process's own tracks cannot be put in order.
    group: u64,
    /// When it started.
    zero: u64,
    is_sampled: bool,
    queues: BTreeMap<QueueId, QueueTracks>,
    /// By key: the fields that its slices share.
    shared: Vec<Option<Vec<u8>>>,
    frames: Lanes,
    frame_times: Option<u64>,
    /// With the track's name.
    host_calls: BTreeMap<(ThreadId, HostCall), (String, Rate)>,
}

fn place(parent: u64, rank: i32, name: &str) -> Place {
    Place { parent, rank, name: name.into() }
}

impl ProcessTracks {
    pub fn new(
        out: &mut Writer,
        process: ProcessDescriptor,
        zero: u64,
        is_sampled: bool,
    ) -> io::Result<Self> {
        let process =
            out.track(TrackDescriptor { process: Some(process), ..Default::default() })?;
        let group = out.track(place(process, 0, "GPU").descriptor())?;
        Ok(Self {
            group,
            zero,
            is_sampled,
            queues: BTreeMap::new(),
            shared: Vec::new(),
            frames: Lanes::new(place(group, -2, "frames")),
            frame_times: None,
            host_calls: BTreeMap::new(),
        })
    }

    pub fn start_segment(&mut self, out: &mut Writer) -> io::Result<()> {
        self.shared.clear();
        out.forget_strings()
    }

    fn queue(&mut self, out: &mut Writer, work: &Work) -> io::Result<&mut QueueTracks> {
        let rank = self.queues.len() as i32;
        Ok(match self.queues.entry(work.queue) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let name = format!("{} {} on {}", work.api.name(), work.queue_name, work.device);
                let (place, is_stream) = (place(self.group, rank, &name), work.api.has_streams());
                new.insert(QueueTracks::new(out, &place, self.zero, self.is_sampled, is_stream)?)
            }
        })
    }

    pub fn time(&mut self, out: &mut Writer, work: &Work, timed: Timed) -> io::Result<()> {
        self.shared.resize(self.shared.len().max(work.key + 1), None);
        let shared = self.shared[work.key].take().unwrap_or_else(|| arguments::of_work(out, work));
        self.queue(out, work)?.time(out, work, &shared, timed)?;
        self.shared[work.key] = Some(shared);
        Ok(())
    }

    pub fn count(&mut self, out: &mut Writer, work: &Work, counted: &Counted) -> io::Result<()> {
        self.queue(out, work).map(|queue| queue.count(work, counted))
    }

    pub fn frame(
        &mut self,
        out: &mut Writer,
        number: u64,
        start: Nanos,
        end: Nanos,
    ) -> io::Result<()> {
        let (start, length) = (self.zero.saturating_add(start.0), end.since(start).0);
        let name = format!("frame {number}");
        let event = TrackEvent { name, name_iid: 0, ..out.named("frame", "frame") };
        self.frames.add(out, start..start.saturating_add(length), event, &[])?;
        let track = match self.frame_times {
            Some(track) => track,
            None => counter_track(out, &place(self.group, -1, "frame time"), "ms")?,
        };
        out.counter_value(start, *self.frame_times.insert(track), length as f64 / 1e6)
    }

    /// A call is noted in the slice in which it returned, and may have begun in an earlier one.
    pub fn host_call(&mut self, time: &HostTime, thread: &str) {
        let name = || format!("{} on {thread} ({})", time.call.name(), time.thread.0);
        let entry = self.host_calls.entry((time.thread, time.call));
        let (_, rate) = entry.or_insert_with(|| (name(), Rate::default()));
        let end = time.slice.start().0 + Slice::LENGTH.0;
        rate.add(end.saturating_sub(time.total.max(Slice::LENGTH).0)..end, time.total.0 as f64);
    }

    pub fn finish(self, out: &mut Writer) -> io::Result<()> {
        self.queues.into_values().try_for_each(|queue| queue.finish(out))?;
        if self.host_calls.is_empty() {
            return Ok(());
        }
        let group =
            out.track(place(self.group, i32::MAX, "host time in the driver").descriptor())?;
        let mut calls = self.host_calls.values();
        calls.try_for_each(|(name, rate)| {
            rate.write(out, &place(group, 0, name), PERCENT, self.zero)
        })
    }
}
