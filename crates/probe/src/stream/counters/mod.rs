//! `record --counters` on CUDA: each repeat of a kernel gives it another of CUPTI's passes.
//!
//! While a pass runs, CUPTI numbers every kernel of the context. So launches take turns here, and
//! a window is closed before anything that it could not follow.

mod arguments;
mod schedule;
mod variants;
mod windows;

use std::mem;
use std::sync::MutexGuard;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};

use gputime_measure::counters::{Error, Result};
use gputime_measure::stream::{Context as Handle, Kernel};
use gputime_measure::sync::Mutex;

use super::context::Context;
use super::runtime::{Runtime, may_be_capturing};
use super::sites::StreamSite;
use super::tracing;
use crate::counters::Request;
pub use arguments::Arguments;
use schedule::Work;
use windows::Windows;

const USED_BY_PROGRAM: &str = "the program uses CUPTI itself; switch its profiler off";
const IN_GRAPHS: &str = "kernels in CUDA graphs have none; run them outside a graph";

enum State {
    /// No kernel that is wanted has been launched.
    Waiting,
    On(Box<Windows>),
    Off,
}

pub struct Counting {
    request: &'static Request,
    state: Mutex<State>,
    is_open: AtomicBool,
}

/// A launch that is being made, and keeps others waiting.
pub struct Turn {
    state: MutexGuard<'static, State>,
    work: Option<Work>,
}

impl Counting {
    pub fn new(request: &'static Request) -> Self {
        Self { request, state: Mutex::new(State::Waiting), is_open: AtomicBool::new(false) }
    }

    /// Times that are taken now would be false.
    pub fn is_open(&self) -> bool {
        self.is_open.load(Acquire)
    }

    /// Runs `work` if counting is on, and ends it for good if that fails.
    fn attempt<T>(
        &self,
        runtime: &Runtime,
        state: &mut State,
        work: impl FnOnce(&mut Windows) -> Result<T>,
    ) -> Option<T> {
        if !matches!(state, State::On(_)) {
            return None;
        }
        runtime.driver.unseen(|| {
            let State::On(windows) = state else { return None };
            let outcome = work(windows);
            self.is_open.store(outcome.is_ok() && windows.is_open(), Release);
            outcome.map_err(|error| give_up(runtime, state, &error)).ok()
        })
    }

    pub fn before_launch(
        &'static self,
        context: &Context,
        site: &'static StreamSite,
        (kernel, arguments): (Kernel, Arguments),
        is_recorded: bool,
    ) -> Option<Turn> {
        let (runtime, mut state) = (context.runtime, self.state.lock());
        // A collective waits for other ranks, which a profiled launch would hold up.
        let is_safe =
            !site.operation.is_collective && !may_be_capturing() && !runtime.session.is_exiting();
        let is_wanted = is_safe && is_recorded && site.operation.wants_counters;
        if is_wanted && matches!(*state, State::Waiting) {
            let began = runtime.session.now();
            let start = || match tracing::is_wanted_by_program() {
                true => Err(Error::Unavailable(USED_BY_PROGRAM.into())),
                false => Windows::new(context, self.request),
            };
            let started = runtime.driver.unseen(start);
            let windows = started.map_err(|error| give_up(runtime, &mut state, &error));
            *state = windows.ok().flatten().map_or(State::Off, |it| State::On(Box::new(it)));
            runtime.session.note_counters_took(began);
        }
        let work = self.attempt(runtime, &mut state, |windows| {
            if !is_safe && windows.is_open() {
                windows.close()?;
            }
            let prepare = is_wanted.then(|| windows.prepare(context, site, kernel, arguments));
            let work = prepare.transpose()?.flatten();
            Ok(windows.covers(context.handle).then_some(work))
        });
        Some(Turn { work: work??, state })
    }

    pub fn after_launch(&self, runtime: &Runtime, Turn { mut state, work }: Turn) {
        self.attempt(runtime, &mut state, |windows| windows.launched(work));
    }
}

fn give_up(runtime: &Runtime, state: &mut State, error: &Error) {
    runtime.session.note_no_counters(error.to_string());
    if let State::On(windows) = mem::replace(state, State::Off) {
        windows.give_up();
    }
}

impl Runtime {
    fn with_windows(&self, work: impl FnOnce(&mut Windows) -> Result<()>) {
        if let Some(counting) = &self.counting {
            self.session.guard(|| counting.attempt(self, &mut counting.state.lock(), work));
        }
    }

    pub fn pause_counters(&self) {
        self.with_windows(|windows| if windows.is_open() { windows.close() } else { Ok(()) });
    }

    pub fn pause_counters_for_graph(&self) {
        if self.counting.is_some() {
            self.session.note_no_counters(IN_GRAPHS);
            self.pause_counters();
        }
    }

    pub fn release_counters(&self, context: Handle) {
        self.with_windows(
            |windows| if windows.covers(context) { windows.release() } else { Ok(()) },
        );
    }

    pub fn leave_cupti_to_program(&self) {
        let taken = Err(Error::Unavailable(USED_BY_PROGRAM.into()));
        self.with_windows(|windows| windows.close().and(taken));
    }

    /// The thread that exits may be the one whose turn it is.
    pub fn finish_counters(&self) {
        let Some(counting) = &self.counting else { return };
        if let Some(mut state) = counting.state.try_lock() {
            counting.attempt(self, &mut state, Windows::release);
        }
    }
}
