//! Builds a command buffer's [`Work`] while it is recorded.

use std::sync::Arc;
use std::{mem, ptr};

use crate::catalog::{PassSite, Site};
use crate::work::{MAX_LABEL_BYTES, Opening, Step, Work};

const COUNTERS: usize = 64;

#[derive(Clone, Copy, Default)]
struct Counter {
    site: Option<&'static Site>,
    count: u64,
}

/// Sites made one after another, as the sizes of one pipeline are, do not collide.
#[inline(always)]
fn slot(site: &Site) -> usize {
    site.record.id.0 as usize % COUNTERS
}

pub struct Tally {
    work: Work,
    /// The number of commands at the last barrier.
    last_fence: u64,
    /// The newest timed command's step, and the number of commands up to and with it.
    last_timed: Option<(usize, u64)>,
    /// Untimed commands since the last step. Summing them by site keeps the list short when a
    /// few sites alternate.
    counters: [Counter; COUNTERS],
    /// The counters in use, in the order of their first command.
    used: Vec<u8>,
}

impl Default for Tally {
    fn default() -> Self {
        let counters = [Counter::default(); COUNTERS];
        Self { work: Work::default(), last_fence: 0, last_timed: None, counters, used: Vec::new() }
    }
}

impl Tally {
    pub fn commands(&self) -> u64 {
        self.work.commands
    }

    /// Counts a command, if its site has a counter and `allowed` then agrees.
    #[inline(always)]
    pub fn try_count(&mut self, site: &'static Site, allowed: impl FnOnce() -> bool) -> bool {
        let counter = &mut self.counters[slot(site)];
        let counted = counter.site.is_some_and(|counting| ptr::eq(counting, site)) && allowed();
        if counted {
            counter.count += 1;
            self.work.commands += 1;
        }
        counted
    }

    #[inline]
    pub fn count(&mut self, site: &'static Site) {
        if self.try_count(site, || true) {
            return;
        }
        // All go, so that steps stay in the order of their first command.
        if self.counters[slot(site)].site.is_some() {
            self.close_runs();
        }
        self.counters[slot(site)] = Counter { site: Some(site), count: 1 };
        self.used.push(slot(site) as u8);
        self.work.commands += 1;
    }

    fn close_runs(&mut self) {
        for slot in self.used.drain(..) {
            if let Counter { site: Some(site), count } =
                mem::take(&mut self.counters[usize::from(slot)])
            {
                self.work.signature |= site.signature();
                self.work.steps.push(Step::Run { site, count });
            }
        }
    }

    fn push(&mut self, step: Step) {
        self.close_runs();
        self.work.steps.push(step);
    }

    /// Counts a command that has markers. `may_overlap` is false where markers break no overlap.
    pub fn count_timed(&mut self, site: &'static Site, opening: Opening, may_overlap: bool) {
        let unfenced_before = self.last_fence != self.work.commands;
        let unfenced_sides = if may_overlap { 1 + u8::from(unfenced_before) } else { 0 };
        self.push(Step::Timed { site, opening, unfenced_sides });
        self.work.signature |= site.signature();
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
        self.work.commands += work.commands;
        self.work.signature |= work.signature;
        self.push(Step::Nested(work));
    }

    /// Starts afresh, with room for as much as `previous` held.
    pub fn restart(&mut self, previous: Option<&Work>) {
        drop(self.finish());
        if let Some(previous) = previous {
            self.work.steps.reserve(previous.steps.len());
            self.work.label_text.reserve(previous.label_text.len());
        }
    }

    pub fn finish(&mut self) -> Work {
        self.fence();
        self.close_runs();
        self.last_fence = 0;
        mem::take(&mut self.work)
    }
}
