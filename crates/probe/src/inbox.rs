//! What the program's threads leave for the collector.

use std::cell::Cell;

use gputime_trace::{
    HostCall, HostTime, LossCause, Nanos, ProgramId, SiteId, Slice, Thread, ThreadId, Topic,
    Variant,
};
use rustc_hash::FxHashMap;

use crate::catalog::{Program, Site};
use crate::collector::LOST_DEVICE;
use crate::os;
use crate::stacks::Wait;
use crate::stream::log::Reader;
use crate::submission::Submission;

/// Bounds memory when the collector is held up, as by a stalled disk.
const MAX_BACKLOG: usize = 200_000;

thread_local! {
    /// This thread's id, and the process and slice for which its name was last read.
    static THREAD: Cell<Option<(ThreadId, u32, Slice)>> = const { Cell::new(None) };
}

/// The calling thread. Its name comes too, once a slice, since threads rename themselves.
pub fn calling_thread(pid: u32, slice: Slice) -> (ThreadId, Option<String>) {
    match THREAD.get() {
        Some((id, known_pid, known_slice)) if (known_pid, known_slice) == (pid, slice) => {
            (id, None)
        }
        _ => {
            let (id, name) = os::current_thread();
            THREAD.set(Some((id, pid, slice)));
            (id, Some(name))
        }
    }
}

#[derive(Clone, Copy)]
pub struct FrameEnd {
    pub frame: u64,
    pub end: Nanos,
    pub is_recorded: bool,
}

pub type CountersBySite = FxHashMap<SiteId, (&'static Site, Vec<Variant>)>;

#[derive(Default)]
pub struct Inbox {
    pub submissions: Vec<Submission>,
    pub frame_ends: Vec<FrameEnd>,
    /// What a flight recorder is to save the moments round, and when that was.
    pub occasion: Option<(String, Nanos)>,
    pub host_time: FxHashMap<(u64, Slice, ThreadId, HostCall), HostTime>,
    pub waits: Vec<Wait>,
    pub threads: Vec<Thread>,
    pub renamed: FxHashMap<ProgramId, &'static Program>,
    pub counters: CountersBySite,
    pub losses: FxHashMap<LossCause, u64>,
    pub notices: FxHashMap<Topic, u64>,
    /// Of threads that have just begun to use CUDA or HIP.
    pub logs: Vec<Reader>,
}

impl Inbox {
    pub fn add_submission(&mut self, submission: Submission) {
        if self.submissions.len() < MAX_BACKLOG {
            self.submissions.push(submission);
        } else {
            self.add_loss(LossCause::Backlog, 1);
        }
    }

    /// One that follows closely is saved with the first.
    pub fn add_occasion(&mut self, name: String, at: Nanos) {
        if self.occasion.is_none() || name == LOST_DEVICE {
            self.occasion = Some((name, at));
        }
    }

    pub fn add_frame_end(&mut self, end: FrameEnd) {
        if self.frame_ends.len() < MAX_BACKLOG {
            self.frame_ends.push(end);
        } else {
            self.add_loss(LossCause::Backlog, 1);
        }
    }

    pub fn add_host_time(&mut self, time: HostTime) {
        if self.host_time.len() >= MAX_BACKLOG {
            return self.add_loss(LossCause::Backlog, 1);
        }
        let merge = |sum: &mut HostTime| {
            sum.calls += time.calls;
            sum.total.0 += time.total.0;
            sum.longest = sum.longest.max(time.longest);
        };
        let key = (time.frame, time.slice, time.thread, time.call);
        self.host_time.entry(key).and_modify(merge).or_insert(time);
    }

    pub fn add_wait(&mut self, wait: Wait) {
        if self.waits.len() < MAX_BACKLOG {
            self.waits.push(wait);
        }
    }

    pub fn add_remarks(
        &mut self,
        losses: FxHashMap<LossCause, u64>,
        notices: FxHashMap<Topic, u64>,
    ) {
        losses.into_iter().for_each(|(cause, count)| self.add_loss(cause, count));
        notices.into_iter().for_each(|(topic, count)| self.add_notice(topic, count));
    }

    pub fn add_notice(&mut self, topic: Topic, count: u64) {
        if count > 0 {
            *self.notices.entry(topic).or_default() += count;
        }
    }

    pub fn add_loss(&mut self, cause: LossCause, count: u64) {
        if count > 0 {
            *self.losses.entry(cause).or_default() += count;
        }
    }
}
