//! What a hook can do with the call that it has caught.

use gputime_measure::stream::{Context, Driver, Status, Stream};
use gputime_trace::HostCall;

use super::context::StreamInfo;
use super::graphs::Lane;
use super::log::Entry;
use super::recorder::{self, Handles, Recorder};
use super::runtime::{Runtime, Slot, may_be_capturing};
use super::thread::Inside;

/// Defines a table of hooks. Each body has the `Call` under the name that is given first.
macro_rules! hooks {
    ($table:ident, $($entries:tt)*) => {
        $crate::os::hook::hook_table!($table, $crate::stream::call::calling, $($entries)*);
    };
}
pub(super) use hooks;

macro_rules! calling {
    ($name:ident, $call:ident, {($($argument:ident: $type:ty),*), $body:expr}) => {
        $crate::os::hook::hook!(one, $name($($argument: $type),*) -> gputime_measure::stream::Status, |original| {
            // SAFETY: it is the function that the program meant to call, with its arguments.
            let original = &move || unsafe { original($($argument),*) };
            let per_thread = const { $crate::stream::call::is_per_thread(stringify!($name)) };
            let $call = $crate::stream::call::Call { slot: &super::SLOT, per_thread, original };
            $body
        })
    };
}
pub(super) use calling;

/// Whether a function takes the null stream for the calling thread's own.
pub const fn is_per_thread(name: &str) -> bool {
    matches!(
        name.as_bytes(),
        [.., b'_', b'p', b't', b's', b'z']
            | [.., b'_', b'p', b't', b'd', b's']
            | [.., b'_', b's', b'p', b't']
    )
}

#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub slot: &'static Slot,
    pub per_thread: bool,
    pub original: &'a dyn Fn() -> Status,
}

impl Call<'_> {
    #[inline(always)]
    pub fn pass(self) -> Status {
        (self.original)()
    }

    #[inline]
    pub fn resolve(self, stream: Stream) -> Stream {
        if self.per_thread && stream == Stream::DEFAULT { Stream::PER_THREAD } else { stream }
    }

    /// Runs `hook`, unless the call is made by another hooked call or nothing is recorded.
    #[inline]
    pub fn recorded(self, hook: impl FnOnce(&'static Runtime, &mut Inside) -> Status) -> Status {
        let Some(mut inside) = Inside::enter() else { return self.pass() };
        let Some(runtime) = self.slot.runtime() else { return self.pass() };
        let status = hook(runtime, &mut inside);
        runtime.session.flush_if_exiting();
        status
    }

    /// Passes the call on, and then if it succeeded runs `note`.
    pub fn then(self, note: impl FnOnce(&'static Runtime)) -> Status {
        self.recorded(|runtime, _| {
            let status = self.pass();
            if status == 0 {
                runtime.session.guard(|| runtime.driver.unseen(|| note(runtime)));
            }
            status
        })
    }

    /// For a call in which the thread may be held up.
    #[inline(never)]
    pub fn timed(self, kind: HostCall) -> Status {
        self.recorded(|runtime, inside| self.time(runtime, inside, kind, |_| None))
    }

    /// For a wait until a stream, or with `None` the whole device, has finished.
    #[inline(never)]
    pub fn wait(self, stream: Option<Stream>) -> Status {
        self.recorded(|runtime, inside| {
            self.time(runtime, inside, HostCall::Wait, |recorder| {
                let selected = stream.map(|stream| recorder.select(runtime, self.resolve(stream)));
                (selected.is_none() || selected.flatten().is_some())
                    .then(|| recorder.finished(selected.is_none()))
            })
        })
    }

    pub fn time(
        self,
        runtime: &'static Runtime,
        inside: &mut Inside,
        kind: HostCall,
        on_success: impl FnOnce(&mut Recorder) -> Option<Entry>,
    ) -> Status {
        inside.time_call(
            runtime.session,
            kind,
            || self.pass(),
            |status, recorder| (status == 0).then(|| on_success(recorder)).flatten(),
        )
    }

    pub fn free_memory(self) -> Status {
        super::quick::note_free();
        self.timed(HostCall::Allocate)
    }

    /// For a call that frees the handle of a stream.
    pub fn free_stream(self, stream: Stream) -> Status {
        // First, as another thread may be given the handle before this one returns.
        self.recorded(|_, _| {
            Lane::end(stream);
            recorder::forget(Handles::Streams);
            self.pass()
        })
    }

    /// For a call that frees the handles of kernels.
    pub fn unload(self) -> Status {
        self.recorded(|runtime, inside| {
            runtime.sites.forget_handles();
            self.time(runtime, inside, HostCall::Load, |_| None)
        })
    }

    /// For a call that may destroy a context. `is_gone` is asked if it succeeds.
    pub fn destroy_context(
        self,
        context: impl FnOnce(&Runtime) -> Option<Context>,
        is_gone: impl FnOnce(&Driver) -> bool,
    ) -> Status {
        self.recorded(|runtime, _| match context(runtime) {
            Some(context) => runtime.destroying(
                context,
                || self.pass(),
                |&status| status == 0 && is_gone(&runtime.driver),
            ),
            None => self.pass(),
        })
    }

    pub fn begin_capture(self) -> Status {
        self.recorded(|runtime, _| {
            runtime.begin_capture();
            let status = self.pass();
            if status != 0 {
                runtime.end_capture();
            }
            status
        })
    }

    pub fn end_capture(self, stream: Stream) -> Status {
        self.recorded(|runtime, _| {
            let driver = &runtime.driver;
            let is_capturing = || driver.unseen(|| driver.is_capturing(self.resolve(stream)));
            let (was_capturing, status) = (is_capturing(), self.pass());
            // Some errors end the capture, and some do not.
            if status == 0 || was_capturing && !is_capturing() {
                runtime.end_capture();
            }
            status
        })
    }
}

/// What a capturing stream is given does not run, and is counted when its graph is launched.
#[inline]
pub fn select_unless_capturing(
    runtime: &'static Runtime,
    recorder: &mut Recorder,
    stream: Stream,
) -> Option<&'static StreamInfo> {
    let driver = &runtime.driver;
    let capturing = may_be_capturing() && driver.unseen(|| driver.is_capturing(stream));
    if capturing { None } else { recorder.select(runtime, stream) }
}

/// Whether markers may go on a stream now. A capture can begin where no hook sees it.
pub fn may_mark(runtime: &Runtime, stream: Stream) -> bool {
    !runtime.session.is_exiting() && !runtime.driver.is_capturing(stream)
}
