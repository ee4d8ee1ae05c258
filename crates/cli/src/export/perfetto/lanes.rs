//! Slices on one track must nest, so those that overlap go on further tracks of the same name,
//! which Perfetto shows as one.

use std::io;
use std::ops::Range;

use super::proto::{EXPLICIT_ORDER, SLICE_BEGIN, TrackDescriptor, TrackEvent};
use super::writer::Writer;

/// Beyond this many, one is given up for each that is added.
const MAX_LANES: usize = 256;

/// Where a track goes.
#[derive(Clone)]
pub struct Place {
    pub parent: u64,
    /// Among its siblings.
    pub rank: i32,
    pub name: String,
}

impl Place {
    pub fn descriptor(&self) -> TrackDescriptor {
        TrackDescriptor {
            name: self.name.clone(),
            parent_uuid: self.parent,
            sibling_order_rank: self.rank,
            child_ordering: EXPLICIT_ORDER,
            ..TrackDescriptor::default()
        }
    }
}

struct Lane {
    track: u64,
    /// Of all that is on it so far.
    end: u64,
    /// The labels that have begun and not ended, the outermost first.
    open: Vec<String>,
    /// When the innermost of them began.
    opened: u64,
}

impl Lane {
    fn close_to(&mut self, out: &mut Writer, depth: usize) -> io::Result<()> {
        self.open.drain(depth..).try_for_each(|_| out.end_slice(self.end, self.track))
    }
}

pub struct Lanes {
    place: Place,
    lanes: Vec<Lane>,
}

impl Lanes {
    /// Nothing shows until it is used.
    pub fn new(place: Place) -> Self {
        Self { place, lanes: Vec::new() }
    }

    fn find(&mut self, out: &mut Writer, fits: impl Fn(&Lane) -> bool) -> io::Result<&mut Lane> {
        if let Some(index) = self.lanes.iter().position(fits) {
            return Ok(&mut self.lanes[index]);
        }
        if self.lanes.len() == MAX_LANES {
            self.lanes.remove(0).close_to(out, 0)?;
        }
        let (track, index) = (out.track(self.place.descriptor())?, self.lanes.len());
        self.lanes.push(Lane { track, end: 0, open: Vec::new(), opened: 0 });
        Ok(&mut self.lanes[index])
    }

    /// `event` and `shared` are as for [`Writer::event`].
    pub fn add(
        &mut self,
        out: &mut Writer,
        span: Range<u64>,
        event: TrackEvent,
        shared: &[u8],
    ) -> io::Result<()> {
        let lane = self.find(out, |lane| lane.end <= span.start)?;
        lane.end = span.end;
        let event = TrackEvent { kind: SLICE_BEGIN, track_uuid: lane.track, ..event };
        out.event(span.start, &event, shared)?;
        out.end_slice(span.end, lane.track)
    }

    /// Stretches the labels that are open over a command, as far as they are its own.
    pub fn label(&mut self, out: &mut Writer, span: Range<u64>, path: &[String]) -> io::Result<()> {
        if path.is_empty() {
            let mut before = self.lanes.iter_mut().filter(|lane| lane.end <= span.start);
            return before.try_for_each(|lane| lane.close_to(out, 0));
        }
        let lane = self.find(out, |lane| {
            lane.end <= span.start || lane.opened <= span.start && lane.open == path
        })?;
        let shared = lane.open.iter().zip(path).take_while(|(open, step)| open == step).count();
        lane.close_to(out, shared)?;
        for step in &path[shared..] {
            let named = out.named("label", step);
            let event = TrackEvent { kind: SLICE_BEGIN, track_uuid: lane.track, ..named };
            out.event(span.start, &event, &[])?;
            lane.open.push(step.clone());
            lane.opened = span.start;
        }
        lane.end = lane.end.max(span.end);
        Ok(())
    }

    pub fn close_labels(&mut self, out: &mut Writer) -> io::Result<()> {
        self.lanes.iter_mut().try_for_each(|lane| lane.close_to(out, 0))
    }
}
