//! Takes call stacks: of timed commands, of commands that are recorded for later, and of waits.

mod modules;
pub mod python;
mod ration;
mod table;
mod walker;

use std::ops::Range;
use std::{ptr, thread};

use gputime_measure::sync::Mutex;
use gputime_trace::{HostCall, Nanos, Topic};

use crate::frames::Moment;
use crate::os::{self, memory};
use crate::sampler::{IDLE_AFTER, Rate};
use crate::session::Session;
use ration::Ration;
pub use table::{Frame, Stack, UNKNOWN};
use walker::Walker;

pub type Taken = gputime_trace::Taken<&'static Stack>;
pub type Wait = gputime_trace::Wait<&'static Stack>;

/// For a command whose stack can no longer be had.
pub const LOST: Taken = Taken { stack: &UNKNOWN, halvings: 0, is_lasting: false };

/// A thread with less of its stack left is not walked.
const LEAST_ROOM: usize = 16 << 10;

/// The thread that has the walker may be this one, under a signal handler, and never give it up.
const PATIENCE: Nanos = Nanos(2_000_000);

/// A shorter wait is drawn in proportion to its length.
const LONG_WAIT: Nanos = Nanos(100_000);

/// However cheap their stacks, waits must not fill the trace.
const LEAST_COST_OF_A_WAIT: Nanos = Nanos(20_000);

/// Commands that are recorded to run many times, before it is known which will be timed.
#[derive(Clone, Copy)]
pub enum Recorded {
    CommandBuffer,
    Graph,
}

pub struct Stacks {
    pid: u32,
    walker: Mutex<Option<Box<Walker>>>,
    /// For the modes in which everything is timed.
    exhaustive: Ration,
    recorded: [Ration; 2],
    waits: Ration,
}

impl Stacks {
    pub fn new(pid: u32, budget_pct: f32) -> Self {
        let budget_pct = f64::from(budget_pct);
        let ration = |share_of_budget: f64, saved_ns_per_pct: f64, longest_rest| {
            let saved = Nanos((budget_pct * saved_ns_per_pct) as u64);
            Ration::new(budget_pct / 100.0 * share_of_budget, saved, longest_rest)
        };
        // Work is recorded seldom, so the time between must count.
        let of_recording = |share, saved| ration(share, saved, Nanos(u64::MAX));
        Self {
            pid,
            walker: Mutex::default(),
            exhaustive: ration(0.5, 5e6, IDLE_AFTER),
            recorded: [of_recording(0.05, 2e6), of_recording(0.1, 1e7)],
            waits: ration(0.03, 5e5, IDLE_AFTER),
        }
    }

    /// `None` if the walker was not to be had, which says nothing of where this thread is.
    fn walk(&self, session: &Session, began: Nanos) -> Option<&'static Stack> {
        let (own, here) = (memory::thread_stack(), ptr::from_ref(&began).addr());
        if own.contains(&here) && here - own.start < LEAST_ROOM {
            return Some(&UNKNOWN);
        }
        while session.now().since(began) < PATIENCE {
            if let Some(mut walker) = self.walker.try_lock() {
                return Some(walker.get_or_insert_with(|| self.new_walker(session)).walk());
            }
            thread::yield_now();
        }
        None
    }

    #[cold]
    #[inline(never)]
    fn new_walker(&self, session: &Session) -> Box<Walker> {
        let complain = |what| session.notice(Topic::StacksLack(what), 1);
        Box::new(Walker::new(memory::Peek::new(self.pid), complain))
    }
}

/// None of these may be called between a pair of markers that the GPU can already be in.
impl Session {
    /// The calling thread's stack, and what it cost, which has been charged to the budget.
    #[cold]
    fn take_stack(
        &self,
        stacks: &Stacks,
        ration: Option<&Ration>,
    ) -> (Option<&'static Stack>, Nanos) {
        let began = self.now();
        let stack = os::keeping_errno(|| self.guard(|| stacks.walk(self, began)));
        let cost = self.now().since(began);
        self.sampler.charge_host(cost);
        ration.inspect(|ration| ration.spend(cost));
        (stack.flatten(), cost)
    }

    /// For a command that was drawn against this rate.
    pub fn stack_of_sample(&self, rate: &Rate) -> Option<Taken> {
        let stacks = self.stacks.as_ref()?;
        let ration = self.sampler.is_fixed(rate).then_some(&stacks.exhaustive);
        let halvings = ration.map_or(Some(0), |ration| ration.draw(self.now()))?;
        let (stack, cost) = self.take_stack(stacks, ration);
        rate.history.stack_cost_ns.add_resisting_spikes(cost.0 as f32);
        Some(Taken { stack: stack?, halvings, is_lasting: false })
    }

    /// Draws whether the next commands get stacks. Returns the halvings of that chance if so.
    pub fn draw_recorded(&self, what: Recorded) -> Option<u8> {
        self.stacks.as_ref()?.recorded[what as usize].draw(self.now())
    }

    pub fn stack_of_recorded(&self, what: Recorded, halvings: u8) -> Option<Taken> {
        let stacks = self.stacks.as_ref()?;
        let (stack, _) = self.take_stack(stacks, Some(&stacks.recorded[what as usize]));
        Some(Taken { stack: stack?, halvings, is_lasting: true })
    }

    /// For a host call that has just returned.
    pub fn sample_wait(&self, call: HostCall, Range { start, end }: Range<Nanos>, moment: Moment) {
        let is_wanted = matches!(call, HostCall::Wait | HostCall::Copy) && moment.phase.records();
        let Some(stacks) = self.stacks.as_ref().filter(|_| is_wanted) else { return };
        let (took, certain_ns) = (end.since(start), LONG_WAIT.0 << stacks.waits.halvings(end));
        if fastrand::u64(..certain_ns) < took.0 {
            let (stack, cost) = self.take_stack(stacks, None);
            stacks.waits.spend(cost.max(LEAST_COST_OF_A_WAIT));
            let probability = (took.0 as f32 / certain_ns as f32).min(1.0);
            let stack = stack.unwrap_or(&UNKNOWN);
            let wait =
                Wait { stack, call, slice: end.slice(), frame: moment.frame, took, probability };
            self.post(|inbox| inbox.add_wait(wait));
        }
    }
}
