//! One API's state in one process.

use std::ffi::{c_int, c_void};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicPtr, AtomicU64};
use std::sync::{Arc, Once, OnceLock};
use std::{env, ptr};

use gputime_measure::stream::{Command, Context as Handle, Driver, Route, Stream};
use gputime_measure::sync::{Mutex, RwLock};
use gputime_trace::Api;
use rustc_hash::FxHashMap;

use super::context::Context;
use super::counters::Counting;
use super::graphs::{Captured, Graphs};
use super::recorder::{self, Handles};
use super::sites::Sites;
use super::watchdog::Watchdog;
use super::{cuda, hip, quick, tracing};
use crate::counters::Request;
use crate::per_session::PerSession;
use crate::session::Session;

/// Captures begun and not ended, in either API. While there is none, no stream need be asked.
static CAPTURES: AtomicU64 = AtomicU64::new(0);

pub fn may_be_capturing() -> bool {
    CAPTURES.load(Acquire) > 0
}

pub struct Runtime {
    pub api: Api,
    pub session: &'static Session,
    pub driver: Driver,
    pub sites: Sites,
    pub graphs: Graphs,
    pub captured: Captured,
    /// The primary context of each device, in CUDA.
    primaries: Mutex<FxHashMap<i32, Handle>>,
    /// Every launch waits for its kernel, so none can be gated.
    pub launches_block: bool,
    /// Looking for CUPTI, which waits until it is first needed.
    pub tracing: Once,
    pub counting: Option<Counting>,

    /// Held by the collector while it reads events, where a capture must not begin meanwhile.
    reading: RwLock<()>,
    contexts: Mutex<FxHashMap<Handle, Arc<Context>>>,
    watchdog: OnceLock<Option<Watchdog>>,
}

/// Where an API's hooks find their runtime.
pub struct Slot {
    pub api: Api,
    current: PerSession<Runtime>,
    /// `cuCtxGetCurrent` or `hipGetDevice`, for the quick path to call directly.
    get_current: AtomicPtr<c_void>,
}

impl Slot {
    pub const fn new(api: Api) -> Self {
        Self { api, current: PerSession::new(api), get_current: AtomicPtr::new(ptr::null_mut()) }
    }

    /// A number that tells the current context from others.
    #[inline(always)]
    pub fn current_context(&self) -> Option<u64> {
        type GetCurrent = Option<unsafe extern "C" fn(&mut u64) -> c_int>;
        let mut current = 0;
        // SAFETY: it is null, or a function that writes at most one word.
        unsafe {
            let get =
                std::mem::transmute::<*mut c_void, GetCurrent>(self.get_current.load(Relaxed))?;
            (get(&mut current) == 0).then_some(current)
        }
    }

    pub fn runtime_if_started(&self) -> Option<&'static Runtime> {
        self.current.get()
    }

    /// `None` if nothing is being recorded.
    #[inline]
    pub fn runtime(&self) -> Option<&'static Runtime> {
        // CUPTI is best started before graphs are made.
        let started = |session: &Session| {
            self.current
                .get()
                .into_iter()
                .for_each(|runtime| tracing::start_if_due(runtime, session.phase()))
        };
        let start = || self.current.start(|session| Runtime::new(self, session), started);
        self.current.get().or_else(start)
    }
}

impl Runtime {
    fn new(slot: &Slot, session: &'static Session) -> Option<Self> {
        let api = slot.api;
        let (library, get_current, blocking): (_, _, &[_]) = match api {
            Api::Cuda => (cuda::LIBRARY.pin()?, "cuCtxGetCurrent", &["CUDA_LAUNCH_BLOCKING"]),
            _ => (
                hip::LIBRARY.pin()?,
                "hipGetDevice",
                &["HIP_LAUNCH_BLOCKING", "AMD_SERIALIZE_KERNEL"],
            ),
        };
        let lookup = |name: &str| library.original(name);
        lookup(get_current).inspect(|get| slot.get_current.store(get.as_ptr(), Relaxed));
        // SAFETY: the library is pinned. Handles are the program's, passed on as it uses them, or
        // ours, which are dropped with their context.
        let driver =
            unsafe { if api == Api::Cuda { Driver::cuda(&lookup) } else { Driver::hip(&lookup) } };
        let is_set = |name: &&str| env::var(name).is_ok_and(|value| !["", "0"].contains(&&*value));
        Some(Self {
            api,
            session,
            driver,
            sites: Sites::new(session, api),
            graphs: Graphs::default(),
            captured: Captured::default(),
            primaries: Mutex::default(),
            launches_block: blocking.iter().any(is_set),
            tracing: Once::new(),
            counting: Request::get().filter(|_| api == Api::Cuda).map(Counting::new),

            reading: RwLock::default(),
            contexts: Mutex::default(),
            watchdog: OnceLock::new(),
        })
    }

    /// Tells frames and capture tools of a command. Returns whether they must see all like it.
    pub fn before_command(&self, stream: Stream, command: &Command) -> bool {
        let (session, driver) = (self.session, &self.driver);
        let route = match command {
            Command::Copy(copy) if session.frames.are_cycles() => driver.unseen(|| {
                (!(may_be_capturing() && driver.is_capturing(stream))).then(|| driver.route(copy))
            }),
            _ => None,
        };
        match route {
            Some(Route::HostToDevice) => session.note_upload(),
            Some(Route::DeviceToHost) => session.note_readback(),
            _ => {}
        }
        self.before_work();
        matches!(route, Some(Route::HostToDevice | Route::DeviceToHost))
    }

    pub fn before_work(&self) {
        if self.api == Api::Cuda {
            // SAFETY: the library is pinned.
            unsafe { self.session.follow_with_nsight(&|name| cuda::LIBRARY.pin()?.original(name)) };
        }
    }

    pub fn begin_capture(&self) {
        let _none_reading = (self.api == Api::Hip).then(|| self.reading.write());
        CAPTURES.fetch_add(1, AcqRel);
        quick::advance_epoch();
        self.pause_counters();
    }

    pub fn end_capture(&self) {
        // It may have begun where no hook saw it.
        let _ = CAPTURES.fetch_update(AcqRel, Acquire, |open| open.checked_sub(1));
    }

    /// Runs `read` unless that is unsafe now. In HIP, asking about an event spoils a capture that
    /// its stream has since joined.
    pub fn reading_events<R>(&self, read: impl FnOnce() -> R) -> Option<R> {
        let _reading = self.reading.try_read()?;
        (self.api != Api::Hip || !may_be_capturing()).then(|| self.driver.unseen(read))
    }

    pub fn watchdog(&self) -> Option<&Watchdog> {
        self.watchdog.get_or_init(Watchdog::start).as_ref()
    }

    pub fn context(&'static self, handle: Handle) -> Option<Arc<Context>> {
        // The driver may give out a handle again before the call that freed it has returned.
        if let Some(known) = self.known_context(handle).filter(|known| *known.alive.read()) {
            return Some(known);
        }
        let made = self.driver.within(handle, || Context::new(self, handle)).ok()??;
        // By now the runtime library has its own exit handler, and we must come before it.
        self.session.finish_before_current_exit_handlers();
        Some(self.contexts.lock().entry(handle).or_insert(Arc::new(made)).clone())
    }

    fn known_context(&self, handle: Handle) -> Option<Arc<Context>> {
        self.contexts.lock().get(&handle).cloned()
    }

    pub fn primary(&self, device: i32) -> Option<Handle> {
        self.primaries.lock().get(&device).copied()
    }

    /// Runs a call that may bring a primary context back, whose end another thread could then miss.
    pub fn retaining(&self, device: i32, call: impl FnOnce() -> Option<Handle>) {
        let known = self.primary(device).and_then(|handle| self.known_context(handle));
        let _not_ending = known.as_ref().map(|known| known.alive.read());
        let retained = call();
        self.primaries.lock().extend(retained.map(|handle| (device, handle)));
    }

    /// Runs a call that may destroy a context. `destroyed` says afterwards whether it did.
    pub fn destroying<R>(
        &self,
        handle: Handle,
        call: impl FnOnce() -> R,
        destroyed: impl FnOnce(&R) -> bool,
    ) -> R {
        let Some(context) = self.known_context(handle) else { return call() };
        self.release_counters(handle);
        self.session.collect();
        // A thread that is given the same handle meanwhile then waits for this lock.
        let mut alive = context.alive.write();
        recorder::forget(Handles::Streams);
        let result = call();
        if *alive && destroyed(&result) {
            *alive = false;
            self.contexts.lock().remove(&handle);
            self.graphs.forget(&context);
            self.sites.forget_handles();
            recorder::forget(Handles::Streams);
            if let Some((watchdog, gates)) = self.watchdog().zip(context.gates.as_ref()) {
                watchdog.forget(gates);
            }
        }
        result
    }
}
