//! Exhaustive timing through CUPTI: finding it, and giving it up if the program wants it.

use std::ffi::CString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};

use gputime_measure::cuda::cupti::{self, Tracer};
use gputime_measure::stream::Status;
use gputime_trace::{Api, LossCause, Topic};

use super::call::Call;
use super::cuda;
use super::log::Entry;
use super::quick::Hit;
use super::recorder::Recorder;
use super::runtime::Runtime;
use super::thread::Inside;
use crate::frames::Phase;
use crate::os::hook::{Hook, notifying_hooks};
use crate::os::interpose::Library;
use crate::session::Session;

const CLAIMS: &[Hook] = notifying_hooks!(hand_over:
    "cuptiSubscribe", "cuptiSubscribe_v2", "cuptiActivityRegisterCallbacks",
    "cuptiActivityRegisterTimestampCallback");

pub static CUPTI: Library = Library::new(&["libcupti"], &[CLAIMS]);

/// With the session that it serves, as a forked child must leave it alone.
static TRACER: OnceLock<(Tracer, &'static Session)> = OnceLock::new();
static ACTIVE: AtomicBool = AtomicBool::new(false);
static WANTED_BY_PROGRAM: AtomicBool = AtomicBool::new(false);

const USED_BY_PROGRAM: &str = "the program uses CUPTI itself";

/// It can be drained even after it was handed over.
pub fn tracer() -> Option<&'static Tracer> {
    TRACER.get().filter(|(_, session)| session.is_ours()).map(|(tracer, _)| tracer)
}

#[inline]
pub fn is_active() -> bool {
    ACTIVE.load(Acquire) && tracer().is_some()
}

/// What CUPTI's clock read when the session started. Its next client may give it another clock.
pub fn clock_at_start_ns() -> u64 {
    static KNOWN: AtomicU64 = AtomicU64::new(0);
    if let Some((tracer, session)) = TRACER.get().filter(|_| is_active()) {
        KNOWN.store(tracer.now_ns().saturating_sub(session.now().0), Release);
    }
    KNOWN.load(Acquire)
}

pub fn is_wanted_by_program() -> bool {
    WANTED_BY_PROGRAM.load(Acquire)
}

fn start(session: &'static Session) {
    let topic = match find_and_start() {
        Ok((tracer, path)) => {
            ACTIVE.store(TRACER.set((tracer, session)).is_ok(), Release);
            clock_at_start_ns();
            Topic::Cupti(path.display().to_string())
        }
        Err(reason) => Topic::NoCupti(reason),
    };
    session.notice(topic, 1);
}

fn find_and_start() -> Result<(Tracer, PathBuf), String> {
    if is_wanted_by_program() {
        return Err(USED_BY_PROGRAM.into());
    }
    let mut reason = "no CUPTI 12 or 13 was found".into();
    for path in cupti::candidates() {
        let name = CString::new(path.clone().into_os_string().into_vec());
        let Some(library) = name.ok().and_then(|name| CUPTI.load(&name)) else { continue };
        // SAFETY: it has the name of a version that we know, and is loaded for good.
        match unsafe { Tracer::start(&|name| library.original(name)) } {
            Ok(tracer) => return Ok((tracer, path)),
            Err(cupti::TAKEN) => return Err("another tool holds CUPTI".into()),
            Err(error) => reason = format!("{} failed with error {}", path.display(), error.0),
        }
    }
    Err(reason)
}

/// CUPTI serves one client, and the program's own profiler must work as it does without us.
fn hand_over() {
    WANTED_BY_PROGRAM.store(true, Release);
    // CUPTI's profiler may make such a call itself, from inside one of our hooks.
    if let Some((runtime, _inside)) = cuda::SLOT.runtime_if_started().zip(Inside::enter()) {
        runtime.leave_cupti_to_program();
    }
    if let Some((tracer, session)) = TRACER.get().filter(|(_, session)| session.is_ours())
        && ACTIVE.swap(false, AcqRel)
    {
        session.guard(|| session.without_collector(|| tracer.stop()));
        session.notice(Topic::NoCupti(USED_BY_PROGRAM.into()), 1);
    }
}

/// For the collector, when nothing more will be recorded.
pub fn retire() {
    tracer().filter(|_| ACTIVE.swap(false, AcqRel)).inspect(|tracer| tracer.stop());
}

#[inline]
pub fn traces(runtime: &Runtime) -> bool {
    runtime.api == Api::Cuda && is_active()
}

pub fn start_if_due(runtime: &Runtime, phase: Phase) {
    let session = runtime.session;
    // It slows launches even once it is stopped, so a sampled run does without.
    if runtime.api == Api::Cuda
        && session.sampler.is_exhaustive()
        && session.times_everything_in(phase)
    {
        runtime.tracing.call_once(|| start(session));
    }
}

/// Returns whether CUPTI will time the call that is about to be made.
pub fn begin_call(runtime: &Runtime, phase: Phase) -> bool {
    start_if_due(runtime, phase);
    traces(runtime) && {
        Tracer::take_correlation();
        true
    }
}

/// Makes a call whose command has a counter, and links it to what CUPTI will say of it.
#[inline(never)]
pub fn repeat(call: Call, mut hit: Hit) -> Status {
    let Some((session, log)) = hit.inside.log() else { return call.pass() };
    let (time, status) = (session.now(), call.pass());
    // CUPTI's numbers start at 1.
    let correlation = Tracer::take_correlation().unwrap_or(0);
    if status == 0 && log.reserve() {
        log.push_stack(session, session.sampler.fixed_rate(true));
        log.push(Entry::Repeated { counter: hit.index as u16, correlation, time });
    } else if status == 0 {
        session.lose(LossCause::Backlog, 1);
    }
    status
}

/// Links the command that was just logged to what CUPTI will say of it.
#[inline]
pub fn end_call(runtime: &Runtime, recorder: &mut Recorder) {
    if traces(runtime)
        && let Some(correlation) = Tracer::take_correlation()
    {
        recorder.log.push_stack(runtime.session, runtime.session.sampler.fixed_rate(true));
        recorder.log.push(Entry::Traced(correlation));
    }
}
