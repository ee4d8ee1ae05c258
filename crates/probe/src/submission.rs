//! Devices, queues and submissions as the collector sees them, whatever their API.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

use gputime_measure::MarkerModel;
use gputime_measure::sync::Mutex;
use gputime_trace as trace;
use gputime_trace::{Nanos, SHORTEST_SPIKE, Ticks};
use smallvec::SmallVec;

use crate::catalog::Class;
use crate::frames::Phase;
use crate::work::Work;

/// Reads a device's clock from the host.
pub type ReadClock = Box<dyn Fn() -> Option<Ticks> + Send + Sync>;

pub struct Device {
    pub record: trace::Device,
    pub tick_ns: f64,
    pub markers: MarkerModel,
    pub style: Style,
    /// Not called once the session has been told that the device is going.
    pub read_clock: Option<ReadClock>,
}

/// How an API's work and markers come about.
#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    /// The program makes the submissions and passes, and we see them finish.
    Explicit,
    /// We cut a flow of commands into submissions, and read markers only when the program calls.
    /// With `pipelined`, every marker behaves as in a pass; without, none does.
    Batched { pipelined: bool },
}

/// A shorter wait may not have blocked at all.
pub const BLOCKED: Nanos = Nanos(100_000);

/// A long wait of the program's for some submissions, and for nothing else.
pub struct LongWait {
    /// They are those after the first serial, up to and with the second.
    pub serials: (u64, u64),
    /// From when the work before them was seen done, to when they were.
    pub time: Range<Nanos>,
}

pub struct Queue {
    pub device: Arc<Device>,
    pub record: Mutex<trace::Queue>,
    pub timestamp_bits: u32,
    finished: AtomicU64,
    /// The last batch that waited on a semaphore, and so may have been held up by anything.
    last_dependent: AtomicU64,
    /// When a wait for this queue alone last stopped blocking, or zero.
    unblocked_ns: AtomicU64,
    pub long_waits: Mutex<Vec<LongWait>>,
}

impl Queue {
    pub fn new(device: Arc<Device>, record: trace::Queue, timestamp_bits: u32) -> Self {
        Self {
            device,
            record: Mutex::new(record),
            timestamp_bits,
            finished: AtomicU64::new(0),
            last_dependent: AtomicU64::new(0),
            unblocked_ns: AtomicU64::new(0),
            long_waits: Mutex::default(),
        }
    }

    pub fn note_semaphore_wait(&self, serial: u64) {
        self.last_dependent.store(serial, Relaxed);
    }

    /// Notes that the program, or we, saw every submission up to `serial` finish.
    pub fn finish_through(&self, serial: u64) {
        self.finished.fetch_max(serial, AcqRel);
    }

    /// As [`Self::finish_through`], after a wait for this queue alone.
    pub fn finish_after_wait(&self, serial: u64, waited: Range<Nanos>) {
        let (before, length) = (self.finished.load(Acquire), waited.end.since(waited.start));
        if length >= BLOCKED && serial > before {
            let since = Nanos(self.unblocked_ns.swap(waited.end.0, Relaxed));
            if length >= SHORTEST_SPIKE && self.last_dependent.load(Relaxed) <= before {
                self.long_waits
                    .lock()
                    .push(LongWait { serials: (before, serial), time: since..waited.end });
            }
        }
        self.finish_through(serial);
    }

    /// As [`Self::finish_after_wait`], where the wait says nothing of single submissions.
    pub fn finish_after_any_wait(&self, serial: u64, waited: Range<Nanos>) {
        if waited.end.since(waited.start) >= BLOCKED {
            self.unblocked_ns.store(waited.end.0, Relaxed);
        }
        self.finish_through(serial);
    }

    pub fn last_unblocked(&self) -> Option<Nanos> {
        Some(Nanos(self.unblocked_ns.load(Relaxed))).filter(|at| at.0 > 0)
    }

    pub fn last_finished(&self) -> u64 {
        self.finished.load(Acquire)
    }

    pub fn has_finished(&self, serial: u64) -> bool {
        self.last_finished() >= serial
    }
}

pub enum Readings {
    Pending,
    /// Every marker of the submission, in the order in which they were recorded.
    Ready(Vec<Ticks>),
    DeviceLost,
    /// They were deleted unread.
    Abandoned,
}

/// The markers of one submission.
pub trait Readback: Send + Sync {
    /// Never waits for the GPU.
    fn poll(&self) -> Readings;

    /// When a marker had been handed to the GPU, if earlier ones may have been so before it.
    fn flushed(&self, _index: usize) -> Option<Ticks> {
        None
    }
}

/// From the times between calibrating markers, readings of what markers add to an isolated
/// command and to one that shares a marker.
pub type CostsFromGaps = fn(&[f64]) -> [Vec<f64>; 2];

/// Markers round a whole submission. Its work can have markers only inside these.
pub struct Bracket {
    pub readback: Arc<dyn Readback>,
    /// The probability with which the submission itself was drawn. `None` if the bracket is
    /// there only for the markers inside it.
    pub probability: Option<f32>,
    /// This many more markers stand first, to measure what a marker costs.
    pub calibrations: u8,
    /// Present if commands ran between those markers. Otherwise they are empty pairs.
    pub costs_from_gaps: Option<CostsFromGaps>,
    /// What adding it cost the submitting thread. `None` if it has no markers of its own, and only
    /// repeats the first and last of those inside.
    pub host_cost: Option<Nanos>,
    /// What it costs the GPU, in markers.
    pub gpu_cost_in_markers: f32,
}

/// Labels opened on a queue itself, outermost first.
pub type QueueLabels = Arc<Vec<Box<[u8]>>>;

pub struct Submission {
    pub queue: Arc<Queue>,
    /// Rises with each submission to the queue.
    pub serial: u64,
    /// When it was passed on to the driver.
    pub submitted: Nanos,
    pub frame: u64,
    pub phase: Phase,
    /// See [`Frames::row_frame`](crate::frames::Frames::row_frame).
    pub row_frame: u64,
    pub class: &'static Class,
    pub labels: Option<QueueLabels>,
    pub work: SmallVec<[Arc<Work>; 2]>,
    /// How many submissions it counts as. Only an untimed one can stand for several.
    pub count: u64,
    /// What counting it cost the program's threads.
    pub counting_cost: Nanos,
    pub waits_on_semaphore: bool,
    pub bracket: Option<Bracket>,
}
