//! Puts a context's markers in, flushes them and reads them, at a cost that it keeps track of.

use std::sync::Arc;

use gputime_measure::gl::{Driver, Marker, Markers, Timing};
use gputime_measure::sync::Mutex;
use gputime_trace::{LossCause, Nanos, Ticks};

use crate::session::Session;
use crate::submission::ReadClock;

/// An empty pair goes with each of a context's first samples, and then with one in this many.
const CALIBRATION_PERIOD: u64 = 16;

/// Asking for results can hold up a driver's own thread, so it is done no more often than this.
const READING_PERIOD: Nanos = Nanos(4_000_000);

/// With more markers than this unflushed, the driver has long since begun on them.
const MAX_UNFLUSHED: usize = 4096;

/// How long an H100 pauses at a flush.
const FLUSH_GPU_COST: Nanos = Nanos(4700);

/// Our calls take longer only when they wait for room in the queue, as the program's would have.
const MAX_HOST_COST: Nanos = Nanos(100_000);

/// The program's own timer queries, whose results a flush of ours could change.
#[derive(Default)]
pub struct OwnTimers {
    pub exist: bool,
    pub is_open: bool,
    /// A timestamp has had no flush after it.
    pub any_unflushed: bool,
}

pub struct Timer {
    session: &'static Session,
    pub driver: Driver,
    pub timing: Timing,
    markers: Markers,
    /// The last moment that is known on both clocks.
    anchor: Arc<Mutex<Option<(Ticks, Nanos)>>>,
    samples: u64,
    /// Those that the program would not have made.
    flushes: u64,
    next_reading: Nanos,
    pub own: OwnTimers,
}

impl Timer {
    pub fn new(session: &'static Session, driver: Driver, timing: Timing) -> Self {
        Self {
            session,
            driver,
            timing,
            markers: Markers::default(),
            anchor: Arc::default(),
            samples: 0,
            flushes: 0,
            next_reading: Nanos(0),
            own: OwnTimers::default(),
        }
    }

    /// It calls no driver, so the collector may use it.
    pub fn clock(&self) -> ReadClock {
        let (session, anchor) = (self.session, self.anchor.clone());
        Box::new(move || {
            let (ticks, then) = (*anchor.lock())?;
            Some(Ticks(ticks.0.wrapping_add(session.now().since(then).0)))
        })
    }

    /// Whether a sample would take a flush inside one of the program's own measurements.
    pub fn would_disturb(&self) -> bool {
        self.timing == Timing::Flushed && (self.own.is_open || self.own.any_unflushed)
    }

    /// Runs calls of ours, and charges the budget for them. Their cost includes that to the GPU.
    pub fn charged<R>(&mut self, calls: impl FnOnce(&mut Self) -> R) -> (R, Nanos) {
        let (flushes, start, result) = (self.flushes, self.session.now(), calls(self));
        let cost = self.session.now().since(start).min(MAX_HOST_COST);
        self.session.sampler.charge_host(cost);
        (result, Nanos(cost.0 + (self.flushes - flushes) * FLUSH_GPU_COST.0))
    }

    pub fn mark(&mut self) -> Option<Marker> {
        let marker = self.markers.place(&self.driver);
        if marker.is_none() {
            self.session.lose(LossCause::NoMarkers, 1);
        } else if self.timing == Timing::Flushed {
            self.flush();
        }
        marker
    }

    /// As [`Self::mark`], for the start of a pair.
    pub fn open(&mut self) -> Option<Marker> {
        let marker = self.mark()?;
        if self.timing == Timing::Flushed {
            self.markers.delay_last(&self.driver);
        }
        Some(marker)
    }

    /// Whether the next sample is to have an empty pair before it.
    pub fn calibrates_next(&mut self) -> bool {
        self.samples += 1;
        self.samples <= CALIBRATION_PERIOD || self.samples.is_multiple_of(CALIBRATION_PERIOD)
    }

    /// For after a closing marker, so that the GPU does not wait long for it.
    pub fn hand_over(&mut self) {
        let is_harmless = !self.own.exist && self.driver.info.may_flush;
        if self.has_unflushed() && (is_harmless || self.markers.unflushed() > MAX_UNFLUSHED) {
            self.flush();
            self.session.sampler.charge_gpu(FLUSH_GPU_COST);
            self.flushes += 1;
        }
        if self.is_due() {
            self.read();
        }
    }

    pub fn has_unflushed(&self) -> bool {
        self.markers.unflushed() > 0
    }

    pub fn has_unread(&self) -> bool {
        self.markers.any_unread()
    }

    pub fn flush(&mut self) {
        if self.has_unflushed() {
            let (before, ticks) = (self.session.now(), self.markers.flush(&self.driver));
            *self.anchor.lock() = ticks.map(|ticks| (ticks, before));
        }
    }

    pub fn is_due(&self) -> bool {
        self.session.now() >= self.next_reading
    }

    pub fn read(&mut self) {
        self.markers.read(&self.driver);
        self.next_reading = Nanos(self.session.now().0 + READING_PERIOD.0);
    }

    pub fn has_name(&self, query: u32) -> bool {
        self.markers.has_name(query)
    }

    pub fn give_up(&mut self, queries: &[u32]) {
        self.read();
        queries.iter().for_each(|&query| self.markers.give_up(&self.driver, query));
    }
}
