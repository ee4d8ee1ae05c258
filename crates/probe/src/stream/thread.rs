//! What the hooks keep for each of the program's threads, so that they share nothing.

use std::cell::Cell;
use std::ffi::c_void;
use std::ops::{Deref, DerefMut};
use std::ptr::{self, NonNull};

use gputime_trace::{HostCall, LossCause};

use super::log::{Entry, Writer};
use super::quick;
use super::ranges::Ranges;
use super::recorder::Recorder;
use crate::gl::Current;
use crate::os;
use crate::session::Session;

/// Stands for the state while the thread is inside a hook.
const BUSY: *mut State = ptr::dangling_mut();

thread_local! {
    /// It has no destructor, so it is quick to reach and still works in exit handlers.
    static LOCAL: Local = const { Local { state: Cell::new(ptr::null_mut()), quick: quick::Local::new() } };
}

static OFFSET: os::ThreadOffset<Local> = os::ThreadOffset::new();

static FREE_STATE: os::AtThreadExit = os::AtThreadExit::new(free_state);

#[repr(align(32))]
struct Local {
    state: Cell<*mut State>,
    quick: quick::Local,
}

#[inline(always)]
fn local() -> &'static Local {
    // SAFETY: it lasts as long as the thread, which a reference to it cannot leave.
    LOCAL.with(|local| unsafe { &*ptr::from_ref(local) })
}

pub fn set_label(hash: u64) {
    local().quick.set_label(hash);
}

extern "C" fn free_state(_: *mut c_void) {
    if let Some(state) = NonNull::new(local().state.get()).filter(|state| state.as_ptr() != BUSY) {
        local().state.set(ptr::null_mut());
        local().quick.close();
        set_label(0);
        // SAFETY: it was boxed by `first`, and is not in use.
        drop(unsafe { Box::from_raw(state.as_ptr()) });
    }
}

/// For the collector's thread. Hooks will pass all of its calls straight on.
pub fn ignore_this_thread() {
    OFFSET.witness(local());
    local().state.set(BUSY);
}

/// Runs a callback of the program's. Its calls are its own, even if a hooked call is running it.
pub fn as_program(callback: impl FnOnce()) {
    if local().state.get() != BUSY {
        return callback();
    }
    let label = local().quick.label();
    local().state.set(ptr::null_mut());
    local().quick.close();
    set_label(0);
    callback();
    free_state(ptr::null_mut());
    local().state.set(BUSY);
    set_label(label);
}

#[derive(Default)]
pub struct State {
    pub ranges: Ranges,
    /// The OpenGL context that is current.
    pub context: Option<Current>,
    recorder: Option<Recorder>,
}

/// The thread's state, which only the outermost hook has. So what a hooked call itself calls, as
/// where HIP runs on CUDA, is not counted again.
pub struct Inside(NonNull<State>, &'static Local);

impl Inside {
    pub fn enter() -> Option<Self> {
        OFFSET.confirm(local());
        let state = local().state.replace(BUSY);
        (state != BUSY).then(|| Self(NonNull::new(state).unwrap_or_else(first), local()))
    }

    /// As [`Self::enter`], if the thread has its state already and that is quick to reach.
    #[inline(always)]
    pub fn enter_if_known() -> Option<Self> {
        let local = OFFSET.get()?;
        let state = NonNull::new(local.state.get()).filter(|state| state.as_ptr() != BUSY)?;
        local.state.set(BUSY);
        Some(Self(state, local))
    }

    #[inline(always)]
    pub fn quick(&self) -> &'static quick::Local {
        &self.1.quick
    }
}

#[cold]
fn first() -> NonNull<State> {
    FREE_STATE.ask();
    NonNull::from(Box::leak(Box::default()))
}

impl Drop for Inside {
    #[inline]
    fn drop(&mut self) {
        self.1.state.set(self.0.as_ptr());
    }
}

impl Deref for Inside {
    type Target = State;

    #[inline]
    fn deref(&self) -> &State {
        // SAFETY: it is out of the thread's slot until we are dropped.
        unsafe { self.0.as_ref() }
    }
}

impl DerefMut for Inside {
    #[inline]
    fn deref_mut(&mut self) -> &mut State {
        // SAFETY: as above.
        unsafe { self.0.as_mut() }
    }
}

impl State {
    /// With room in its log for one call, and its frame and ranges up to date.
    #[inline]
    pub fn recorder(&mut self, session: &'static Session) -> Option<(&mut Recorder, &mut Ranges)> {
        if self.recorder.as_ref().is_none_or(|known| !ptr::eq(known.session, session)) {
            self.start_recorder(session);
        }
        let recorder = self.recorder.as_mut()?;
        if !recorder.log.reserve() {
            session.lose(LossCause::Backlog, 1);
            return None;
        }
        recorder.keep_current();
        self.ranges.drop_ended();
        Some((recorder, &mut self.ranges))
    }

    /// Makes a call in which the thread may be held up. `then` may give an entry to follow its time.
    #[inline]
    pub fn time_call<R: Copy>(
        &mut self,
        session: &'static Session,
        kind: HostCall,
        call: impl FnOnce() -> R,
        then: impl FnOnce(R, &mut Recorder) -> Option<Entry>,
    ) -> R {
        let (start, result) = (session.now(), call());
        session.guard(|| {
            let (recorder, _) = self.recorder(session)?;
            let entry = then(result, recorder);
            recorder.note_host_time(kind, start);
            entry.map(|entry| recorder.log.push(entry))
        });
        result
    }

    /// As it is, for a command that has a counter.
    pub fn log(&mut self) -> Option<(&'static Session, &mut Writer)> {
        self.recorder.as_mut().map(|recorder| (recorder.session, &mut recorder.log))
    }

    #[cold]
    fn start_recorder(&mut self, session: &'static Session) {
        self.ranges.mark_changed();
        // One from before a fork holds what is the parent's to free.
        std::mem::forget(self.recorder.replace(Recorder::new(session)));
    }
}
