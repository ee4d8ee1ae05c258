//! Devices, queues and submissions as the collector sees them, whatever their API.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Acquire};

use gputime_measure::MarkerModel;
use gputime_measure::sync::Mutex;
use gputime_trace as trace;
use gputime_trace::{Nanos, Ticks};
use smallvec::SmallVec;

use crate::catalog::Class;
use crate::work::Work;

/// Reads a device's clock from the host.
pub type ReadClock = Box<dyn Fn() -> Option<Ticks> + Send + Sync>;

pub struct Device {
    pub record: trace::Device,
    pub tick_ns: f64,
    pub markers: MarkerModel,
    /// Not called once the session has been told that the device is going.
    pub read_clock: Option<ReadClock>,
}

pub struct Queue {
    pub device: Arc<Device>,
    pub record: Mutex<trace::Queue>,
    pub timestamp_bits: u32,
    finished: AtomicU64,
}

impl Queue {
    pub fn new(device: Arc<Device>, record: trace::Queue, timestamp_bits: u32) -> Self {
        Self { device, record: Mutex::new(record), timestamp_bits, finished: AtomicU64::new(0) }
    }

    /// Notes that the program, or we, saw every submission up to `serial` finish.
    pub fn finish_through(&self, serial: u64) {
        self.finished.fetch_max(serial, AcqRel);
    }

    pub fn has_finished(&self, serial: u64) -> bool {
        self.finished.load(Acquire) >= serial
    }
}

pub enum Readings {
    Pending,
    /// Every marker of the submission, in the order in which they were recorded.
    Ready(Vec<Ticks>),
    DeviceLost,
}

/// The markers of one submission.
pub trait Readback: Send + Sync {
    /// Never waits for the GPU.
    fn poll(&self) -> Readings;
}

/// Markers round a whole submission. Its work can have markers only inside these.
pub struct Bracket {
    pub readback: Arc<dyn Readback>,
    /// The probability with which the submission itself was drawn. `None` if the bracket is
    /// there only for the markers inside it.
    pub probability: Option<f32>,
    /// This many more markers stand first, to measure what a marker costs.
    pub calibrations: u8,
    /// What adding it cost the submitting thread.
    pub host_cost: Nanos,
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
    pub class: &'static Class,
    pub labels: Option<QueueLabels>,
    pub work: SmallVec<[Arc<Work>; 2]>,
    /// The commands that the program recorded for this submission, rather than reused.
    pub fresh_commands: u64,
    pub waits_on_semaphore: bool,
    pub bracket: Option<Bracket>,
}
