//! Submitting: swaps in twins, brackets batches that have markers, and tells the session.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use bumpalo::Bump;
use gputime_measure::sync::Lazy;
use gputime_trace::{LossCause, Mode, Nanos};
use smallvec::SmallVec;
use vulkanalia::vk::{self, Handle};

use super::batch::Batch;
use super::bracket::Around;
use super::counters::Taker;
use super::device::Device;
use super::queue::Queue;
use super::recorder::Passes;
use super::recording::{Recording, TwinContext, TwinDraw, Want};
use super::waits::Signal;
use super::{array, frames};
use crate::catalog::Class;
use crate::frames::{Moment, Phase};
use crate::rows::Entry;
use crate::stream::ranges;
use crate::submission::{QueueLabels, Submission};
use crate::work::{Step, Work};

/// What the hooks add to an untimed command and submission, from `cargo xtask bench`.
const COUNTING_NS_PER_COMMAND: u64 = 4;
const COUNTING_NS_PER_SUBMISSION: u64 = 1200;

static SEAM: Lazy<Arc<Work>> = Lazy::new(|| {
    Arc::new(Work {
        steps: vec![Step::Marker],
        rows: vec![Entry::Seam],
        markers: 1,
        ..Work::default()
    })
});

/// For each buffer of a batch in turn, its twin if it has one.
type Twins = std::vec::IntoIter<Option<Arc<Recording>>>;

type Few<T> = SmallVec<[T; 4]>;

/// One call of the program's to submit some batches.
struct Submit<'a, B> {
    device: &'a Arc<Device>,
    queue: &'a Queue,
    labels: Option<QueueLabels>,
    submissions: SmallVec<[Submission; 1]>,
    /// The batches that we changed, by index. They point into `arena`.
    changed: Vec<(usize, B)>,
    arena: Bump,
    /// What of ours they use.
    in_use: Vec<(Option<Around>, Vec<Arc<Recording>>)>,
    /// Of the batches that have counters.
    takers: Vec<Arc<Taker>>,
}

impl<B: Batch> Submit<'_, B> {
    /// # Safety
    /// `batch` must be valid.
    unsafe fn add(&mut self, index: usize, batch: &B, serial: u64) {
        // SAFETY: the batch is valid, so its buffers are executable, and we have the use of the queue.
        unsafe {
            let originals = batch.entries().iter().map(|entry| Recording::of(B::buffer_of(entry)));
            let originals = originals.collect::<Option<Few<_>>>().unwrap_or_default();
            let ends_frame = frames::before_batch(self.device, self.queue, &originals, serial);
            if !originals.is_empty() {
                self.add_work(index, batch, serial, &originals);
            }
            if ends_frame {
                self.device.session.end_frame();
            }
            frames::note_boundary(self.device, batch.chain());
        }
    }

    unsafe fn add_work(
        &mut self,
        index: usize,
        batch: &B,
        serial: u64,
        originals: &[&Arc<Recording>],
    ) {
        let (device, session) = (self.device, self.device.session);
        let Moment { frame, phase } = session.frames.now();
        let (signature, commands) = originals.iter().fold((0, 0), |(bits, count), one| {
            (bits | one.work.signature, count + one.work.commands)
        });
        let class = session.catalog.class(signature, commands);
        let markable = originals.iter().all(|one| one.markable);
        let rules = session.rows_in(phase);
        let context =
            TwinContext { device, family: &self.queue.family, subpass: None, counted: None };
        let (taker, mut with_counters) =
            match markable && phase == Phase::Sampled && device.counters.is_some() {
                // SAFETY: the buffers are executable.
                true => unsafe { self.take_counters(&context, originals) }.unzip(),
                false => (None, None),
            };
        let probability = match phase {
            // Counters would be part of its time.
            _ if !markable || taker.is_some() => None,
            Phase::Sampled if takes_first_chance_for_split_passes(class, originals) => Some(1.0),
            Phase::Sampled => session.sampler.draw(&class.span),
            _ => session.times_everything_in(phase).then_some(1.0),
        };
        let want = match phase {
            _ if taker.as_ref().is_some_and(|taker| !taker.allows_markers()) => Want::Nothing,
            Phase::Sampled if probability.is_some() => Want::Sample(Passes::WithSubmission),
            Phase::Sampled => Want::Sample(Passes::Untimed),
            _ if rules.is_some_and(|rules| rules.grain().is_inside_batches()) => Want::Whole,
            _ => Want::Nothing,
        };

        let started = session.now();
        let (mut draw, mut fresh_commands) = (TwinDraw::new(&class.twin), 0);
        let choose = |original: &&Arc<Recording>| {
            let first_use = original.add_use();
            if first_use {
                fresh_commands += original.work.commands;
                original.lag.store(
                    frame.saturating_sub(original.first_frame).try_into().unwrap_or(u32::MAX),
                    Relaxed,
                );
            }
            let with_counters = with_counters.as_mut().and_then(Iterator::next).flatten();
            // SAFETY: the buffer is executable.
            with_counters
                .or_else(|| unsafe { original.twin_for_use(&context, first_use, &mut draw, want) })
        };
        let twins: Few<_> = originals.iter().map(choose).collect();
        let chosen: Few<&Recording> = twins
            .iter()
            .zip(originals)
            .map(|(twin, &original)| &**twin.as_ref().unwrap_or(original))
            .collect();
        let twins_cost = draw.settle();

        let mut submission = Submission {
            queue: self.queue.traced.clone(),
            serial,
            submitted: started,
            frame,
            phase,
            row_frame: session.frames.row_frame(frame),
            class,
            labels: self.labels.clone(),
            work: chosen.iter().map(|one| one.work.clone()).collect(),
            count: 1,
            counting_cost: Nanos(
                COUNTING_NS_PER_SUBMISSION + COUNTING_NS_PER_COMMAND * fresh_commands,
            ),
            waits_on_semaphore: batch.waits(),
            bracket: None,
        };
        let marked = probability.is_some() || chosen.iter().any(|one| !one.markers.is_empty());
        if marked || twins.iter().any(Option::is_some) {
            let has_seams =
                probability.is_some() && rules.is_some_and(|rules| rules.mode == Mode::Submit);
            let is_parted = parted(&chosen, has_seams);
            // SAFETY: the batch is valid, and the recordings go into it just below.
            let (batch, around) =
                match marked.then(|| unsafe { self.enclose(*batch, &chosen, &is_parted) }) {
                    None => (*batch, None),
                    Some(Some((loosened, around))) => (loosened, Some(around)),
                    // Nothing would reset a twin's markers, so the program's own buffers run.
                    Some(None) => return self.submissions.push(submission),
                };
            let [before, after] = around.as_ref().map(Around::buffers).unwrap_or_default();
            let ours = |buffer| B::replace(None, buffer);
            let mut all: Few<_> = before.into_iter().map(ours).collect();
            let mut seams = around.iter().flat_map(Around::seams);
            submission.work.clear();
            // SAFETY: the batch is valid.
            let entries = unsafe { batch.entries() };
            for ((&entry, one), is_parted) in entries.iter().zip(&chosen).zip(is_parted) {
                all.push(B::replace(Some(entry), one.handle));
                all.extend(seams.by_ref().take(is_parted.into()).map(ours));
                submission.work.push(one.work.clone());
                submission.work.extend(is_parted.then(|| SEAM.clone()));
            }
            drop(seams);
            all.extend(after.into_iter().map(ours));
            let all = self.arena.alloc_slice_copy(&all);
            let pass = taker.as_ref().and_then(|taker| taker.pass_info());
            let chain = pass.map_or(batch.chain(), |pass| {
                let pass = vk::PerformanceQuerySubmitInfoKHR { next: batch.chain(), ..pass };
                std::ptr::from_ref(self.arena.alloc(pass)).cast()
            });
            self.changed.push((index, batch.with_entries(all).with_chain(chain)));
            self.takers.extend(taker);

            submission.submitted = session.now();
            let cost = submission.submitted.since(started);
            session.sampler.charge_host(cost);
            let per_copy = device.traced.markers.per_copy;
            submission.bracket = around
                .as_ref()
                .map(|one| one.describe(probability, cost.since(twins_cost), per_copy));
            drop(chosen);
            self.in_use.push((around, twins.into_iter().flatten().collect()));
        }
        self.submissions.push(submission);
    }

    /// If any command of the batch gets counters, each buffer's twin that has them.
    #[cold]
    unsafe fn take_counters(
        &self,
        context: &TwinContext,
        originals: &[&Arc<Recording>],
    ) -> Option<(Arc<Taker>, Twins)> {
        let taker =
            self.device.counters.as_ref()?.taker_for(self.device.session, self.queue, originals)?;
        // SAFETY: the caller vouches that the buffers are executable.
        let twin = |one: &&Arc<Recording>| unsafe { one.twin_with_counters(context, &taker) };
        let twins = Vec::from_iter(originals.iter().map(twin));
        taker.has_claims().then(|| (taker, twins.into_iter()))
    }

    unsafe fn enclose(
        &self,
        batch: B,
        recordings: &[&Recording],
        is_parted: &[bool],
    ) -> Option<(B, Around)> {
        // SAFETY: the caller vouches for the batch, and submits the recordings in it.
        let enclosed = unsafe {
            let around = || Around::new(&self.queue.family, recordings, is_parted).ok();
            batch.loosened(self.device, &self.arena).and_then(|batch| Some((batch, around()?)))
        };
        if enclosed.is_none() {
            self.device.session.lose(LossCause::NoMarkers, 1);
        }
        enclosed
    }
}

/// A new site is timed at once. But a pool's first split pass is recorded before we know that it
/// needs a twin, and may use up its class's early draws.
fn takes_first_chance_for_split_passes(class: &Class, originals: &[&Arc<Recording>]) -> bool {
    let mut parts = originals.iter().filter(|one| one.splits_passes).peekable();
    parts.peek().is_some()
        && parts.all(|one| !one.inline && one.log.is_some())
        && !class.split_passes_drawn.swap(true, Relaxed)
}

/// For each buffer, whether a marker is to part it from the next. None may enter a suspended pass.
fn parted(buffers: &[&Recording], has_seams: bool) -> Few<bool> {
    let has_events = |one: &&Recording| one.work.commands > 0 || one.has_passes;
    let last = buffers.iter().rposition(has_events).filter(|_| has_seams).unwrap_or(0);
    let is_parted =
        |(index, one): (usize, &&Recording)| index < last && has_events(one) && !one.ends_suspended;
    buffers.iter().enumerate().map(is_parted).collect()
}

/// # Safety
/// The arguments must be valid for `vkQueueSubmit`, and `forward` must submit what it is given.
unsafe fn submit<B: Batch>(
    device: &Arc<Device>,
    handle: vk::Queue,
    batches: &[B],
    fence: vk::Fence,
    forward: impl FnOnce(&[B]) -> vk::Result,
) -> vk::Result {
    let session = device.session;
    let Some(queue) = device.queues.get(handle) else { return forward(batches) };
    let mut submit = Submit {
        device,
        queue: &queue,
        labels: ranges::within_scopes(queue.prepare_submit()),
        submissions: SmallVec::new(),
        changed: Vec::new(),
        arena: Bump::new(),
        in_use: Vec::new(),
        takers: Vec::new(),
    };
    let counters = device.counters.as_ref().filter(|_| session.is_ours());
    counters.inspect(|counters| _ = session.guard(|| counters.read_finished(device)));

    let serials = device.signals.take_serials(batches.len().max(1) as u64);
    for ((index, batch), serial) in batches.iter().enumerate().zip(serials.clone()) {
        if batch.waits() {
            queue.traced.note_semaphore_wait(serial);
        }
        // SAFETY: the batch is valid.
        unsafe {
            batch.signals().for_each(|signal| device.signals.expect(signal, &queue.traced, serial));
            session.guard(|| submit.add(index, batch, serial));
        }
    }
    if !fence.is_null() {
        device.signals.expect(Signal::Fence(fence), &queue.traced, *serials.end());
    }

    let result = if submit.changed.is_empty() {
        forward(batches)
    } else {
        let mut batches = batches.to_vec();
        submit.changed.iter().for_each(|&(index, changed)| batches[index] = changed);
        forward(&batches)
    };
    // After any other failure, nothing was submitted.
    if !matches!(result, vk::Result::SUCCESS | vk::Result::ERROR_DEVICE_LOST) {
        device.signals.cancel(&queue.traced, *serials.start());
        return result;
    }
    if let Some(counters) = counters {
        counters.note_submitted(&queue, *serials.end());
        submit.takers.iter().for_each(|taker| taker.submitted(&queue, *serials.end()));
    }
    session.submitted(submit.submissions);
    session.stop_renderdoc(false);
    if !submit.in_use.is_empty() {
        queue.hold(*serials.end(), Box::new(submit.in_use));
        // SAFETY: the program gave us the use of the queue. On failure we try again next time.
        let _ = unsafe { queue.fence_if_needed(&device.gpu, *serials.end()) };
    }
    device.flush_if_lost(result)
}

device_hooks! {
    vkQueueSubmit(
        device,
        queue: vk::Queue,
        count: u32,
        batches: *const vk::SubmitInfo,
        fence: vk::Fence,
    ) -> vk::Result {
        submit(device, queue, array(batches, count), fence, |batches| {
            (device.commands().queue_submit)(queue, batches.len() as u32, batches.as_ptr(), fence)
        })
    }

    vkQueueSubmit2 | vkQueueSubmit2KHR(
        device,
        queue: vk::Queue,
        count: u32,
        batches: *const vk::SubmitInfo2,
        fence: vk::Fence,
    ) -> vk::Result {
        submit(device, queue, array(batches, count), fence, |batches| {
            (device.commands().queue_submit2)(queue, batches.len() as u32, batches.as_ptr(), fence)
        })
    }
}
