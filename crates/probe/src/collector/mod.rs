//! The thread that turns submissions into records, and writes them.

mod books;
mod clock;
mod counts;
mod feedback;
mod file;
mod flight;
mod ledger;
mod marker_cost;
mod queue;
mod rows;
mod samples;
mod segment;
mod spikes;
mod stacks;
mod stream;
mod timings;
mod walk;

use std::io;
use std::path::Path;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Condvar, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use gputime_measure::sync::Mutex;
use gputime_trace::{LossCause, Origin, Process};

use crate::sampler::Planner;
use crate::session::Session;
use crate::submission::Device;
use file::TraceFile;
use flight::FlightRecorder;
pub use flight::LOST_DEVICE;
use ledger::Ledger;

const POLL_PERIOD: Duration = Duration::from_millis(20);
const WRITE_PERIOD: Duration = Duration::from_millis(75);

/// How long a stalled disk may hold up the program's exit.
const FLUSH_PATIENCE: Duration = Duration::from_secs(5);

const LEAVING_PATIENCE: Duration = Duration::from_secs(1);

const STAYING: u8 = 0;

#[derive(Clone, Copy)]
pub enum Leaving {
    ForGood = 1,
    /// By `exec`, which may fail.
    Perhaps,
    /// By `abort`, so the trace gets no end, and keeps its list of what was in flight.
    Abruptly,
}

#[derive(Default)]
struct Flushes {
    asked: u64,
    done: u64,
    /// The last one that we tired of waiting for. Nothing waits again until it is done.
    given_up: u64,
}

pub struct Collector {
    ledger: Mutex<Ledger>,
    /// Only our thread writes, since it alone has signals blocked.
    file: Mutex<(TraceFile, Option<FlightRecorder>)>,
    flushes: Mutex<Flushes>,
    flushes_changed: Condvar,
    /// How a thread is [`Leaving`], until all is written.
    leaving: AtomicU8,
}

impl Collector {
    pub fn new(directory: &Path, process: Process, origin: Origin) -> io::Result<Self> {
        Ok(Self {
            file: Mutex::new((
                TraceFile::new(directory, &process),
                FlightRecorder::if_wanted(&process),
            )),
            ledger: Mutex::new(Ledger::new(process, origin)?),
            flushes: Mutex::default(),
            flushes_changed: Condvar::new(),
            leaving: AtomicU8::new(STAYING),
        })
    }

    pub fn run(&self, session: &Session) {
        crate::stream::thread::ignore_this_thread();
        crate::gl::witness_offset();
        let mut planner = Planner::default();
        let (mut last_plan, mut next_write) = (session.now(), Instant::now());
        loop {
            let flush = self.sleep();
            session.guard(|| session.let_time_pass());
            if self.is_awaited() {
                if self.leaving.load(SeqCst) != Leaving::Abruptly as u8 {
                    session.begin_exit();
                }
                self.collect_all(session, None);
                session.guard(|| self.write(session));
                if self.leaving.load(SeqCst) == Leaving::Perhaps as u8 {
                    session.cancel_exit();
                }
                self.leaving.store(STAYING, SeqCst);
            }
            session.guard(|| {
                if flush.is_none() {
                    let mut ledger = self.ledger.lock();
                    // The drivers may be shutting down. The lock orders this after the last flush.
                    if session.is_exiting() {
                        return;
                    }

                    let (busy, now) = (ledger.collect(session, false), session.now());
                    drop(ledger);
                    planner.plan(&session.sampler, now.since(last_plan), busy);
                    last_plan = now;
                }
                if (flush.is_some() || Instant::now() >= next_write) && self.write(session) {
                    next_write = Instant::now() + WRITE_PERIOD;
                }
            });
            if let Some(flush) = flush {
                self.flushes.lock().done = flush;
                self.flushes_changed.notify_all();
            }
        }
    }

    /// Waits until the next poll is due, or returns the number of a flush that was asked for.
    fn sleep(&self) -> Option<u64> {
        let asked = |flushes: &Flushes| flushes.asked > flushes.done;
        let flushes = self
            .wait_until(self.flushes.lock(), POLL_PERIOD, |now| asked(now) || self.is_awaited());
        asked(&flushes).then_some(flushes.asked)
    }

    fn wait_until<'a>(
        &self,
        flushes: MutexGuard<'a, Flushes>,
        patience: Duration,
        ready: impl Fn(&Flushes) -> bool,
    ) -> MutexGuard<'a, Flushes> {
        let waited = self.flushes_changed.wait_timeout_while(flushes, patience, |now| !ready(now));
        waited.unwrap_or_else(PoisonError::into_inner).0
    }

    /// Returns whether there was anything to write.
    fn write(&self, session: &Session) -> bool {
        let (file, flight) = &mut *self.file.lock();
        let mut ledger = self.ledger.lock();
        let (batch, occasion, now) =
            (ledger.take_batch(session), ledger.take_occasion(), session.now());
        let ends_segment =
            batch.is_some() && flight.as_ref().is_some_and(|flight| flight.is_due(now));
        if ends_segment {
            ledger.end_segment();
        }
        drop(ledger);
        let (is_written, has_work) =
            (batch.is_some(), batch.as_ref().is_some_and(|batch| batch.has_work));
        if let Some(batch) = batch
            && let Err(error) = file.append(&batch.bytes)
        {
            self.ledger.lock().write_failed(batch, &error);
        }
        let written = flight::Written {
            now,
            has_work,
            ends_segment,
            is_last: session.is_exiting() || self.is_awaited(),
        };
        if let Some(Err(error)) =
            flight.as_mut().map(|flight| flight.after_write(file, written, occasion))
        {
            session.lose(LossCause::WriteFailed(error.to_string()), 1);
        }
        is_written
    }

    fn is_awaited(&self) -> bool {
        self.leaving.load(SeqCst) != STAYING
    }

    /// Has our thread end the trace. It takes no lock and allocates nothing, since the caller may
    /// be a signal handler. If that interrupted a thread that holds a lock, it gives up.
    pub fn finish_without_locks(&self, how: Leaving) {
        self.leaving.store(how as u8, SeqCst);
        self.flushes_changed.notify_all();
        let start = Instant::now();
        while self.is_awaited() && start.elapsed() < LEAVING_PATIENCE {
            std::thread::sleep(Duration::from_micros(200));
        }
    }

    /// Nothing is collected until the result is dropped.
    pub fn pause(&self) -> impl Sized {
        self.ledger.lock()
    }

    pub fn collect_all(&self, session: &Session, closing: Option<&Arc<Device>>) {
        // Where one API runs on another, our calls to the first must not count as the second's.
        let _inside = crate::stream::thread::Inside::enter();
        let mut ledger = self.ledger.lock();
        session.guard(|| ledger.collect(session, true));
        if let Some(device) = closing {
            ledger.forget(device, session.frames.now());
        }
        ledger.mark_changed();
    }

    /// Collects on the calling thread, then waits for ours to write.
    pub fn flush(&self, session: &Session, closing: Option<&Arc<Device>>) {
        self.collect_all(session, closing);

        let mut flushes = self.flushes.lock();
        let patience =
            if flushes.done < flushes.given_up { Duration::ZERO } else { FLUSH_PATIENCE };
        flushes.asked += 1;
        let ours = flushes.asked;
        self.flushes_changed.notify_all();
        let mut flushes = self.wait_until(flushes, patience, |flushes| flushes.done >= ours);
        if flushes.done < ours {
            flushes.given_up = ours;
        }
    }
}
