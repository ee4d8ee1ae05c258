//! The side list of a command buffer: what it holds, in order, and where the markers lie.
//!
//! Markers are not numbered. Each step says how many it wrote, and their readings come back in
//! the same order.

use std::sync::Arc;
use std::{mem, ptr};

use crate::catalog::{PassSite, Site};
use crate::sampler::Draw;

/// Longer labels are cut.
pub const MAX_LABEL_BYTES: usize = 256;

/// Deeper labels are left out, so labels that are never closed cannot pile up.
pub const MAX_LABEL_DEPTH: usize = 32;

/// A marker at the start of something timed.
#[derive(Clone, Copy, Debug)]
pub struct Opening {
    /// `None` if it is timed whenever its submission is.
    pub draw: Option<Draw>,
    /// One more marker stands just before it, to measure what a marker costs.
    pub calibrates: bool,
}

pub enum Step {
    /// Untimed commands in a row.
    Run {
        site: &'static Site,
        count: u64,
    },
    /// One command between an opening and a closing marker. `unfenced_sides` counts the
    /// neighbours, before and after, that it might have overlapped.
    Timed {
        site: &'static Site,
        opening: Opening,
        unfenced_sides: u8,
    },
    BeginPass {
        site: &'static PassSite,
        opening: Option<Opening>,
    },
    EndPass {
        marked: bool,
    },
    PushLabel {
        start: usize,
        len: u16,
    },
    PopLabel,
    Nested(Arc<Work>),
}

#[derive(Default)]
pub struct Work {
    pub steps: Vec<Step>,
    label_text: Vec<u8>,
    pub commands: u64,
    /// The union of its sites' bits.
    pub signature: u64,
}

impl Work {
    pub fn label(&self, start: usize, len: u16) -> &[u8] {
        &self.label_text[start..][..usize::from(len)]
    }
}

/// Builds [`Work`] while a command buffer is recorded.
#[derive(Default)]
pub struct Tally {
    run_site: Option<&'static Site>,
    work: Work,
    /// Each of these is a number of commands so far.
    run_start: u64,
    last_fence: u64,
    /// The newest timed command's step, and the commands up to and with it.
    last_timed: Option<(usize, u64)>,
}

impl Tally {
    pub fn commands(&self) -> u64 {
        self.work.commands
    }

    #[inline]
    fn continues(&self, site: &'static Site) -> bool {
        self.run_site.is_some_and(|run_site| ptr::eq(run_site, site))
    }

    /// Counts a command, if that allocates nothing and `allowed` then agrees.
    #[inline(always)]
    pub fn try_count(&mut self, site: &'static Site, allowed: impl FnOnce() -> bool) -> bool {
        let continues = self.continues(site);
        let len = self.work.steps.len();
        if !(continues || len < self.work.steps.capacity()) || !allowed() {
            return false;
        }
        if !continues && let Some(run) = self.switch_run(Some(site)) {
            // SAFETY: there is room. `push` would bring a call to grow the list into every hook.
            unsafe {
                self.work.steps.as_mut_ptr().add(len).write(run);
                self.work.steps.set_len(len + 1);
            }
        }
        self.work.commands += 1;
        true
    }

    #[inline]
    pub fn count(&mut self, site: &'static Site) {
        if !self.continues(site) {
            self.close_run();
            self.run_site = Some(site);
        }
        self.work.commands += 1;
    }

    /// Starts a run, and returns the step for the one that ends.
    #[inline(always)]
    fn switch_run(&mut self, next: Option<&'static Site>) -> Option<Step> {
        let count = self.work.commands - mem::replace(&mut self.run_start, self.work.commands);
        let site = mem::replace(&mut self.run_site, next)?;
        self.work.signature |= site.signature;
        Some(Step::Run { site, count })
    }

    fn close_run(&mut self) {
        let run = self.switch_run(None);
        self.work.steps.extend(run);
    }

    fn push(&mut self, step: Step) {
        self.close_run();
        self.work.steps.push(step);
    }

    /// Counts a command that has markers. `may_overlap` is false where markers break no overlap.
    pub fn count_timed(&mut self, site: &'static Site, opening: Opening, may_overlap: bool) {
        let unfenced_before = self.last_fence != self.work.commands;
        let unfenced_sides = if may_overlap { 1 + u8::from(unfenced_before) } else { 0 };
        self.push(Step::Timed { site, opening, unfenced_sides });
        self.work.signature |= site.signature;
        self.work.commands += 1;
        self.last_fence = self.work.commands;
        self.last_timed = may_overlap.then_some((self.work.steps.len() - 1, self.work.commands));
    }

    /// Notes a barrier: later commands wait for earlier ones.
    #[inline]
    pub fn fence(&mut self) {
        self.last_fence = self.work.commands;
        if let Some((index, position)) = self.last_timed.take()
            && position == self.work.commands
            && let Some(Step::Timed { unfenced_sides, .. }) = self.work.steps.get_mut(index)
        {
            *unfenced_sides -= 1;
        }
    }

    pub fn begin_pass(&mut self, site: &'static PassSite, opening: Option<Opening>) {
        self.fence();
        self.work.signature |= site.signature;
        self.push(Step::BeginPass { site, opening });
    }

    pub fn end_pass(&mut self, marked: bool) {
        self.fence();
        self.push(Step::EndPass { marked });
    }

    pub fn push_label(&mut self, text: &[u8]) {
        let (start, len) = (self.work.label_text.len(), text.len().min(MAX_LABEL_BYTES));
        self.work.label_text.extend_from_slice(&text[..len]);
        self.push(Step::PushLabel { start, len: len as u16 });
    }

    pub fn pop_label(&mut self) {
        self.push(Step::PopLabel);
    }

    pub fn nest(&mut self, work: Arc<Work>) {
        self.close_run();
        self.work.commands += work.commands;
        self.work.signature |= work.signature;
        self.push(Step::Nested(work));
    }

    /// Starts afresh, with room for as much as `previous` held.
    pub fn restart(&mut self, previous: Option<&Work>) {
        *self = Self::default();
        if let Some(previous) = previous {
            self.work.steps.reserve(previous.steps.len());
            self.work.label_text.reserve(previous.label_text.len());
        }
    }

    pub fn finish(&mut self) -> Work {
        self.fence();
        self.close_run();
        mem::take(self).work
    }
}
