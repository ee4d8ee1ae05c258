//! Lists the parts of rows as a batch is recorded. Markers are numbered from its first.

use std::mem;
use std::sync::Arc;

use super::{Event, Grain, Rules, Splitter, Start};
use crate::os;
use crate::work::Work;

pub struct Part {
    pub event: Event,
    /// It belongs to the row before it.
    pub continues: bool,
    pub events: u32,
    pub markers: [Option<u32>; 2],
    /// On the host's monotonic clock, if rows have that time.
    pub recorded_ns: Option<u64>,
}

pub enum Entry {
    BeginBatch,
    Part(Part),
    BeginPass {
        framebuffer: u64,
        marker: Option<u32>,
    },
    EndPass {
        marker: Option<u32>,
    },
    /// A secondary command buffer, whose markers start at this one.
    Secondary(u32, Arc<Work>),
    /// A marker of ours between two batches of one submission.
    Seam,
}

pub struct RowLog {
    pub grain: Grain,
    splitter: Splitter,
    entries: Vec<Entry>,
    has_begun: bool,
    /// The part that further events can join.
    open: Option<usize>,
}

impl RowLog {
    pub fn new(rules: Rules, grain: Grain) -> Self {
        Self {
            grain,
            splitter: Splitter::new(rules),
            entries: Vec::new(),
            has_begun: false,
            open: None,
        }
    }

    fn push(&mut self, entry: Entry) {
        if !mem::replace(&mut self.has_begun, true) {
            self.entries.push(Entry::BeginBatch);
        }
        self.entries.push(entry);
    }

    fn open_part(&mut self) -> Option<&mut Part> {
        match self.entries.get_mut(self.open?)? {
            Entry::Part(part) => Some(part),
            _ => None,
        }
    }

    pub fn is_open(&self) -> bool {
        self.open.is_some()
    }

    /// Whether the commands that follow may be counted unseen.
    pub fn is_settled(&self, in_pass: bool) -> bool {
        self.splitter.is_settled(in_pass)
    }

    /// Adds the event to the open part, if it belongs there and `fits`. Otherwise it needs a part
    /// of its own, and the result is for [`Self::open`].
    pub fn join(&mut self, event: &Event, fits: bool) -> Option<Start> {
        let start = self.splitter.next(event);
        match self.open_part().filter(|_| fits && start != Start::Row) {
            Some(part) => part.events += u32::from(start == Start::Merged),
            None => return Some(start),
        }
        None
    }

    /// Adds events that the open part's markers cannot tell from its own.
    pub fn absorb(&mut self, events: impl Iterator<Item = Event>) {
        let starts = events.filter(|event| self.splitter.next(event) != Start::Within).count();
        self.open_part().into_iter().for_each(|part| part.events += starts as u32);
    }

    pub fn open(&mut self, event: Event, start: Start, marker: Option<u32>) {
        self.push(Entry::Part(Part {
            event,
            continues: start != Start::Row,
            events: (start != Start::Within).into(),
            markers: [marker, None],
            recorded_ns: (self.grain == Grain::Nothing).then(os::monotonic_ns),
        }));
        self.open = Some(self.entries.len() - 1);
    }

    pub fn close(&mut self, marker: Option<u32>) {
        self.open_part().into_iter().for_each(|part| part.markers[1] = marker);
        self.open = None;
    }

    /// For a part that was opened before its markers were known.
    pub fn close_with(&mut self, markers: Option<[u32; 2]>) {
        self.open_part()
            .into_iter()
            .for_each(|part| part.markers[0] = markers.map(|[start, _]| start));
        self.close(markers.map(|[_, end]| end));
    }

    pub fn begin_pass(&mut self) {
        self.splitter.begin_pass();
    }

    /// No part may be open, unless parts have no markers.
    pub fn add(&mut self, entry: Entry) {
        if matches!(entry, Entry::Secondary(..)) && self.grain != Grain::Batch {
            self.splitter.close_row();
        }
        self.push(entry);
    }

    pub fn end_batch(&mut self) {
        self.splitter.close_row();
        self.has_begun = false;
    }

    /// The batch may go on.
    pub fn take(&mut self) -> Vec<Entry> {
        self.open = None;
        mem::take(&mut self.entries)
    }
}
