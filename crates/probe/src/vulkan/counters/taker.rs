//! Takes one pass of counters in one batch, as a batch has only one index of a pass.

use std::cmp::Reverse;
use std::mem;
use std::sync::Arc;

use gputime_measure::sync::Mutex;
use rustc_hash::FxHashMap;
use vulkanalia::vk;

use super::pools::{Claim, Pools};
use super::{Counters, Counting};
use crate::catalog::Site;
use crate::counters::{Book, Key, OWN_QUERY_IS_OPEN, Turn};
use crate::session::Session;
use crate::vulkan::queue::Queue;
use crate::vulkan::recorder::Recorder;
use crate::vulkan::recording::Recording;

const NO_TWIN: &str =
    "some command buffers cannot be copied, so their commands have none; update gputime";

/// Dropping it gives back the turns that were not submitted.
pub struct Taker {
    session: &'static Session,
    family: Arc<Counting>,
    queue: vk::Queue,
    turn: Turn,
    claims: Mutex<Vec<Claim>>,
    /// For each variant that is due, its commands that the twin being built has yet to get.
    unrecorded: Mutex<FxHashMap<Key, u64>>,
}

impl Counters {
    /// Counts a batch's executions. If any is due for a pass, chooses the one that is needed most.
    pub fn taker_for(
        &self,
        session: &'static Session,
        queue: &Queue,
        batch: &[&Arc<Recording>],
    ) -> Option<Arc<Taker>> {
        let family = self.families.get(&queue.family.index)?;
        let (mut book, mut due) = (session.counter_book.lock(), Vec::new());
        for recording in batch {
            for &(site, size, count) in recording.executions.values() {
                let key = book.count(&family.scheme, site, size, count);
                match key.and_then(|key| book.next(key)) {
                    Some(_) if recording.log.is_none() => session.note_no_counters(NO_TWIN),
                    next => due.extend(next),
                }
            }
        }
        let (_, turn) = due.into_iter().min_by_key(|&(round, turn)| (round, Reverse(turn.pass)))?;
        Some(Arc::new(Taker {
            session,
            family: family.clone(),
            queue: queue.handle,
            turn,
            claims: Mutex::default(),
            unrecorded: Mutex::default(),
        }))
    }
}

impl Taker {
    fn due(&self, book: &Book, site: &Site, size: Option<u64>) -> Option<Key> {
        let key = book.find(&self.family.scheme, site, size)?;
        (book.next(key)?.1 == self.turn).then_some(key)
    }

    /// Builds a twin with `build` if the buffer has commands that are due, and keeps it if any of
    /// them got queries.
    pub fn twin(
        &self,
        original: &Recording,
        build: impl FnOnce() -> Option<Arc<Recording>>,
    ) -> Option<Arc<Recording>> {
        let book = self.session.counter_book.lock();
        let mut counts = FxHashMap::default();
        for &(site, size, count) in original.executions.values() {
            self.due(&book, site, size).inspect(|&key| *counts.entry(key).or_default() += count);
        }
        drop(book);
        let due = Vec::from_iter(counts.keys().copied());
        due.first()?;
        *self.unrecorded.lock() = counts;
        let (start, before) = (self.session.now(), self.claims.lock().len());
        let twin = build().filter(|_| self.claims.lock().len() > before);
        if twin.is_none() {
            self.give_back(before);
            due.into_iter().for_each(|key| self.session.counter_book.lock().defer(key));
        }
        self.session.note_counters_took(start);
        twin
    }

    fn give_back(&self, from: usize) {
        for claim in self.claims.lock().split_off(from) {
            self.session.counter_book.lock().abandon(claim.key, claim.turn);
        }
    }

    /// Begins queries if the command is due. They must be ended just after it.
    pub(super) fn begin(
        &self,
        recorder: &mut Recorder,
        site: &Site,
        size: Option<u64>,
        has_rival: bool,
    ) -> Option<Claim> {
        let mut book = self.session.counter_book.lock();
        let key = self.due(&book, site, size)?;
        let followers = self.unrecorded.lock().get_mut(&key).map_or(0, |left| {
            *left = left.saturating_sub(1);
            *left
        });
        book.falls_before(key, followers, self.turn).then_some(())?;
        if has_rival {
            self.session.note_no_counters(OWN_QUERY_IS_OPEN);
            return None;
        }
        book.take(key, self.turn, followers);
        drop(book);
        recorder.end_timed_command();
        let views = recorder.pass.views();
        let mut pools = self.family.pools.lock();
        let pools = pools.as_mut()?;
        let place = (site.record.kind, views.unwrap_or(1), self.queue);
        let give_up = |why: Option<&str>| {
            why.inspect(|&why| self.session.note_no_counters(why));
            self.session.counter_book.lock().abandon(key, self.turn);
        };
        let claim =
            pools.claim(&self.family.scheme, (key, self.turn), place).map_err(give_up).ok()?;
        // SAFETY: the twin is recording, is submitted once, and has no rival query open.
        unsafe {
            // The driver's counters would take in earlier work that is still running.
            if views.is_none() && pools.has_driver_counters() {
                recorder.device.gpu.isolate(recorder.handle);
            }
            pools.begin(recorder.handle, &claim);
        }
        Some(claim)
    }

    /// # Safety
    /// The claim must be the last that began in `buffer`.
    pub(super) unsafe fn end(&self, buffer: vk::CommandBuffer, claim: Claim) {
        // SAFETY: the caller's contract is the same.
        self.family.pools.lock().iter().for_each(|pools| unsafe { pools.end(buffer, &claim) });
        self.claims.lock().push(claim);
    }

    pub fn allows_markers(&self) -> bool {
        self.turn.allows_other_queries()
    }

    pub fn has_claims(&self) -> bool {
        !self.claims.lock().is_empty()
    }

    /// What to put at the head of the batch's chain, if the driver must be told the pass.
    pub fn pass_info(&self) -> Option<vk::PerformanceQuerySubmitInfoKHR> {
        let is_needed = self.family.pools.lock().as_ref().is_some_and(Pools::has_driver_counters);
        is_needed.then(|| vk::PerformanceQuerySubmitInfoKHR {
            counter_pass_index: self.turn.pass,
            ..Default::default()
        })
    }

    pub fn submitted(&self, queue: &Queue, serial: u64) {
        let claims = mem::take(&mut *self.claims.lock());
        self.family
            .unread
            .lock()
            .extend(claims.into_iter().map(|claim| (claim, queue.traced.clone(), serial)));
    }
}

impl Drop for Taker {
    fn drop(&mut self) {
        self.give_back(0);
    }
}
