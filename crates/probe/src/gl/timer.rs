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

/// Our calls take longer only when they wait for room in the queue, as the program's would have.
const MAX_HOST_COST: Nanos = Nanos(100_000);

pub struct Timer {
    session: &'static Session,
    pub driver: Driver,
    pub timing: Timing,
    markers: Markers,
    /// The last moment that is known on both clocks.
    anchor: Arc<Mutex<Option<(Ticks, Nanos)>>>,
    samples: u64,
    next_reading: Nanos,
    /// The program has timer queries of its own, which a flush of ours could lengthen.
    pub program_times_itself: bool,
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
            next_reading: Nanos(0),
            program_times_itself: false,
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

    /// Runs calls of ours, and charges the budget for them.
    pub fn charged<R>(&mut self, calls: impl FnOnce(&mut Self) -> R) -> (R, Nanos) {
        let (start, result) = (self.session.now(), calls(self));
        let cost = self.session.now().since(start).min(MAX_HOST_COST);
        self.session.sampler.charge_host(cost);
        (result, cost)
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

    /// Whether the next sample is to have an empty pair before it.
    pub fn calibrates_next(&mut self) -> bool {
        self.samples += 1;
        self.samples <= CALIBRATION_PERIOD || self.samples.is_multiple_of(CALIBRATION_PERIOD)
    }

    /// For after a closing marker, so that the GPU does not wait long for it.
    pub fn hand_over(&mut self) {
        if !self.program_times_itself || self.markers.unflushed() > MAX_UNFLUSHED {
            self.flush();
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

    pub fn give_up_names(&mut self) {
        self.read();
        self.markers.clear(&self.driver);
    }
}
