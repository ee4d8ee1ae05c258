//! Puts a pair of events, and where it is safe a gate, round one call.

use std::sync::{Arc, OnceLock};

use gputime_measure::stream::{
    Command, Driver, End, Error, Gate, Memory, NodeReading, Pair, Route, Status, Stream, Transfer,
};
use gputime_trace::{Api, LossCause, Nanos};

use super::context::Context;
use super::graphs::TwinRun;
use super::marker::{Readable, Reader};
use super::runtime::Runtime;
use super::sites::{Backoff, StreamSite};
use super::{tracing, watchdog};

/// An empty pair goes with each of a thread's first samples, and then with one in this many.
const CALIBRATION_PERIOD: u64 = 16;

/// A copy from pageable memory is documented not to block up to this size.
const LARGEST_STAGED_COPY: u64 = 64 << 10;

/// From this size, the host's delays at both ends are a small part of a blocking copy.
const LEAST_TIMED_BLOCKING_COPY: u64 = 1 << 20;

/// What the host adds at both ends of a launch that waits for its kernel.
const BLOCKING_LAUNCH_DELAY: Nanos = Nanos(15_000);

/// Our calls take longer only when they wait for room in the queue, as the program's would have.
const MAX_HOST_COST: Nanos = Nanos(30_000);

/// The longest that a gate can hold up a call.
const MAX_STALL: Nanos = Nanos(2 * watchdog::LONG_PERIOD.as_nanos() as u64);

#[derive(Clone, Copy, PartialEq)]
pub enum Method {
    Gated {
        may_well_block: bool,
    },
    Ungated,
    /// The call waits for its work, with the host's delays adding up to this.
    Blocking(Nanos),
}

/// How a command is to be timed.
pub struct Approach {
    pub method: Method,
    /// See [`gputime_measure::stream::MarkerExtras`].
    pub extra_ns: f32,
    pub is_kernel: bool,
}

impl Approach {
    /// `None` where a reading could only be an upper bound. A kernel is loaded first.
    pub fn to(
        command: &Command,
        site: &StreamSite,
        synchronous: bool,
        context: &Context,
    ) -> Option<Self> {
        let (runtime, extras) = (context.runtime, context.device.extras);
        let (driver, is_kernel) = (&runtime.driver, matches!(command, Command::Kernel(..)));
        let queued = |extra_ns| {
            let method =
                Method::for_queued_work(runtime, site.operation.is_collective, &site.backoff);
            Some(Self { method, extra_ns, is_kernel })
        };
        match *command {
            Command::Kernel(kernel, _) => {
                driver.load(kernel);
                queued(extras.kernel_ns)
            }
            Command::Fill { .. } if site.is_inline_fill() => queued(extras.copy_engine_ns),
            Command::Fill { .. } => queued(extras.kernel_ns),
            Command::Copy(ref copy) => {
                let on_device = driver.route(copy) == Route::DeviceToDevice;
                let extra_ns = if on_device { extras.kernel_ns } else { extras.copy_engine_ns };
                let waits = synchronous && !(on_device && runtime.api == Api::Cuda);
                if copy.to == End::Various {
                    Some(Self { method: Method::Ungated, extra_ns, is_kernel })
                } else if waits || stages(driver, copy) {
                    let method = Method::Blocking(Nanos(0));
                    (copy.bytes >= LEAST_TIMED_BLOCKING_COPY).then_some(Self {
                        method,
                        extra_ns,
                        is_kernel,
                    })
                } else {
                    queued(extra_ns)
                }
            }
        }
    }
}

/// Whether an asynchronous copy may hold up its thread.
pub fn may_block(route: Route, bytes: u64) -> bool {
    match route {
        Route::DeviceToDevice | Route::BetweenDevices => false,
        Route::HostToDevice => bytes > LARGEST_STAGED_COPY,
        Route::DeviceToHost | Route::HostToHost | Route::Batch => true,
    }
}

/// Whether the host must take part in an asynchronous copy.
fn stages(driver: &Driver, copy: &Transfer) -> bool {
    match (driver.memory_at(copy.from), driver.memory_at(copy.to)) {
        (Memory::Pageable, Memory::Device) => copy.bytes > LARGEST_STAGED_COPY,
        (Memory::Device, to) => to == Memory::Pageable,
        (_, to) => to != Memory::Device,
    }
}

impl Method {
    pub fn for_queued_work(runtime: &Runtime, is_collective: bool, backoff: &Backoff) -> Self {
        if runtime.launches_block {
            Self::Blocking(BLOCKING_LAUNCH_DELAY)
        } else if is_collective || !backoff.allows_gate() {
            Self::Ungated
        } else {
            Self::Gated { may_well_block: !backoff.has_held() }
        }
    }
}

/// Markers that are on a stream.
pub struct Sample {
    pub context: &'static Context,
    pub pair: Pair,
    pub submitted: Nanos,
    /// Absent if it is only there for its twin.
    pub probability: Option<f32>,
    pub calibrated: bool,
    pub extra_ns: f32,
    /// For how long the GPU may have waited for the host between the markers.
    pub doubt: Nanos,
    pub host_cost: Nanos,
    pub twin: Option<Arc<TwinRun>>,
    pub readings: OnceLock<Result<Readings, Error>>,
}

pub struct Readings {
    pub pair_ns: f64,
    pub empty_pair_ns: Option<f64>,
    /// From the start of the context's first pair.
    pub start_ns: f64,
    /// Of a twin, with the probability that it was drawn with.
    pub nodes: Option<(Arc<[NodeReading]>, f32)>,
    pub host_cost: Nanos,
}

impl Sample {
    fn read(&self, anchor: &mut Option<(Pair, f64)>, reader: Reader) -> Result<Readings, Error> {
        let (driver, session) = (&self.context.runtime.driver, self.context.runtime.session);
        let (began, pair_ns) = (session.now(), self.pair.reading_ns(driver)?);
        let nodes = self.twin.as_ref().map(|run| run.read().map(|nodes| (nodes, run.probability)));
        let nodes = nodes.transpose()?;
        let empty_pair_ns =
            self.calibrated.then(|| self.pair.calibration_ns(driver)).transpose()?;
        let after = |(pair, ns): (Pair, f64)| Ok(ns + self.pair.start_after_ns(driver, &pair)?);
        let start_ns = anchor.map_or(Ok(0.0), after)?;
        anchor.replace((self.pair, start_ns)).inspect(|(pair, _)| self.context.give_back(*pair));
        Ok(Readings {
            pair_ns,
            empty_pair_ns,
            start_ns,
            nodes,
            host_cost: reader.cost(session, began),
        })
    }
}

impl Readable for Sample {
    fn try_read(&self, reader: Reader) -> bool {
        let read = || {
            let mut anchor = self.context.anchor.lock();
            let readings = (!self.is_read()).then(|| self.read(&mut anchor, reader));
            let readings = readings.filter(|it| !matches!(it, Err(Error::NOT_READY)));
            readings.map(|readings| self.readings.set(readings).is_ok())
        };
        if !self.is_read() {
            self.context.if_alive(|| self.context.runtime.reading_events(read));
        }
        self.is_read()
    }

    fn is_read(&self) -> bool {
        self.readings.get().is_some()
    }
}

/// A sample whose call is yet to be made.
pub struct Opened {
    stream: Stream,
    gate: Option<Gate<'static>>,
    method: Method,
    sample: Sample,
}

impl Opened {
    /// `began` is when the hook started on this sample, and `number` counts the thread's samples.
    pub fn new(
        context: &'static Context,
        stream: Stream,
        approach: Approach,
        began: Nanos,
        number: u64,
    ) -> Option<Self> {
        let (runtime, Approach { method, extra_ns, is_kernel }) = (context.runtime, approach);
        let Some(pair) = context.take_pair() else {
            runtime.session.lose(LossCause::NoMarkers, 1);
            return None;
        };
        let gate = match (method, context.gates.as_ref().zip(runtime.watchdog())) {
            (Method::Gated { may_well_block }, Some((gates, watchdog))) => {
                gates.shut(&runtime.driver, stream, || watchdog.alert(may_well_block))
            }
            _ => None,
        };
        // The program's own profiler would show it.
        let leads = is_kernel && gate.is_some() && !tracing::is_wanted_by_program();
        context.leader.filter(|_| leads).inspect(|leader| leader.run(&runtime.driver, stream));
        let calibrated = gate.is_some()
            && (number < CALIBRATION_PERIOD || number.is_multiple_of(CALIBRATION_PERIOD));
        // Before the first marker, as the thread can be held up at any point after it.
        let submitted = runtime.session.now();
        if pair.open(&runtime.driver, stream, calibrated).is_err() {
            context.give_back(pair);
            // The program's own call is about to fail, unless the fault is in our events.
            return None;
        }
        let sample = Sample {
            context,
            pair,
            submitted,
            probability: None,
            calibrated,
            extra_ns,
            doubt: Nanos(0),
            host_cost: runtime.session.now().since(began),
            twin: None,
            readings: OnceLock::new(),
        };
        Some(Self { stream, gate, method, sample })
    }

    /// For how long its gate has been shut.
    pub fn gated_for(&self) -> Nanos {
        let since_submitted =
            |_| self.sample.context.runtime.session.now().since(self.sample.submitted);
        self.gate.as_ref().map(since_submitted).unwrap_or_default()
    }

    /// After a call that failed it calls nothing, as that could change HIP's last error.
    pub fn close(self, status: Status, backoff: &Backoff) -> Option<Sample> {
        let Self { stream, gate, method, mut sample } = self;
        let context = sample.context;
        let (driver, session) = (&context.runtime.driver, context.runtime.session);
        let returned = session.now();
        let mut close = |gate: Option<Gate>| {
            sample.pair.close(driver, stream).ok()?;
            context.gates.as_ref().inspect(|gates| gates.fence(driver, stream));
            let held = gate.map(Gate::open);
            let is_true = held == Some(true) || sample.pair.is_queued(driver);
            // A gate that opened behind a full queue cost nothing.
            held.inspect(|_| backoff.note(!is_true));
            let closed = session.now();
            sample.calibrated &= is_true;
            sample.host_cost =
                Nanos(sample.host_cost.0 + closed.since(returned).0).min(MAX_HOST_COST);
            if held.is_some() && !is_true {
                sample.host_cost.0 += closed.since(sample.submitted).min(MAX_STALL).0;
            }
            sample.doubt = match method {
                _ if is_true => Nanos(0),
                Method::Blocking(delay) => delay,
                _ => closed.since(sample.submitted),
            };
            Some(())
        };
        if status != 0 || driver.unseen(|| close(gate)).is_none() {
            context.give_back(sample.pair);
            return None;
        }
        Some(sample)
    }
}
