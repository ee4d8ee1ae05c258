//! Submitting: swaps in twins, brackets batches that have markers, and tells the session.

use std::sync::Arc;

use gputime_measure::vulkan::{self as measure, Marker, Markers, Placement, Readout};
use gputime_trace::{LossCause, Nanos};
use vulkanalia::vk::{self, Handle};

use super::array;
use super::batch::Batch;
use super::device::Device;
use super::family::{Family, OwnBuffer};
use super::queue::Queue;
use super::recorder::Passes;
use super::recording::{Recording, TwinContext, TwinDraw};
use super::waits::Signal;
use crate::submission::{Bracket, QueueLabels, Readback, Readings, Submission};

/// What a bracket costs the GPU, counted in markers: its own two, two more command buffers, and
/// for a copied readout the reset, the copy and their barrier.
const fn bracket_cost_in_markers(readout: Readout) -> f32 {
    match readout {
        Readout::Host => 4.0,
        Readout::Copied => 8.0,
    }
}

impl Readback for measure::Readback {
    fn poll(&self) -> Readings {
        match measure::Readback::poll(self) {
            measure::Readings::Pending => Readings::Pending,
            measure::Readings::Ready(readings) => Readings::Ready(readings.to_vec()),
            measure::Readings::Lost => Readings::DeviceLost,
        }
    }
}

/// Our command buffers before and after a batch's own, and what they read.
struct Around {
    buffers: [OwnBuffer; 2],
    readback: Arc<measure::Readback>,
    calibrates: bool,
}

impl Around {
    /// # Safety
    /// The recordings must be about to be submitted, in order, between the two buffers.
    unsafe fn record(
        family: &Arc<Family>,
        recordings: &[Arc<Recording>],
    ) -> Result<Self, vk::Result> {
        const OUTSIDE: Placement = Placement::OutsidePass;
        let pool = family.markers.as_ref().ok_or(vk::Result::ERROR_FEATURE_NOT_PRESENT)?;
        let calibrates = family.calibrates_next(OUTSIDE);
        let mut markers = Markers::default();
        markers.reserve(pool, OUTSIDE, 3)?;
        let opening: Vec<Marker> =
            (0..=u8::from(calibrates)).filter_map(|_| markers.next(OUTSIDE)).collect();
        recordings.iter().for_each(|recording| markers.append(&recording.markers));
        let closing = markers.next(OUTSIDE);

        let flags = vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT;
        let info = vk::CommandBufferBeginInfo { flags, ..Default::default() };
        // SAFETY: none of the markers is pending, and the buffers enclose them all.
        unsafe {
            let mut before = family.begin_buffer(vk::CommandBufferLevel::PRIMARY, &info)?;
            let mut after = family.begin_buffer(vk::CommandBufferLevel::PRIMARY, &info)?;
            let readback = measure::Readback::new(markers);
            readback.record_before(before.handle());
            opening.into_iter().for_each(|marker| marker.record(before.handle()));
            closing.into_iter().for_each(|marker| marker.record(after.handle()));
            readback.record_after(after.handle());
            before.end().and(after.end())?;
            Ok(Self { buffers: [before, after], readback, calibrates })
        }
    }
}

/// How one of the program's batches changes.
struct Change<B: Batch> {
    /// Between our two buffers, if there are any.
    entries: Vec<B::Entry>,
    around: Option<Around>,
    recordings: Vec<Arc<Recording>>,
}

impl<B: Batch> Change<B> {
    /// # Safety
    /// `batch` must be valid.
    unsafe fn apply(&self, batch: B, batches: &mut Vec<B>) {
        match &self.entries[..] {
            // SAFETY: the caller's contract is the same.
            [before, own @ .., after] if self.around.is_some() && unsafe { batch.is_rigid() } => {
                let alone = |entry| B::default().with_entries(std::slice::from_ref(entry));
                batches.extend([alone(before), batch.with_entries(own), alone(after)]);
            }
            entries => batches.push(batch.with_entries(entries)),
        }
    }
}

struct Submit<'a> {
    device: &'a Arc<Device>,
    queue: &'a Queue,
    labels: Option<QueueLabels>,
    frame: u64,
    started: Nanos,
}

impl Submit<'_> {
    /// # Safety
    /// `batch` must be valid.
    unsafe fn prepare<B: Batch>(
        &self,
        batch: &B,
        serial: u64,
    ) -> Option<(Submission, Option<Change<B>>)> {
        let Self { device, queue, .. } = *self;
        let session = device.session;
        // SAFETY: the batch is valid, so its buffers are executable.
        let entries = unsafe { batch.entries() };
        // SAFETY: as above.
        let originals = entries.iter().map(|entry| unsafe { Recording::of(B::buffer_of(entry)) });
        let originals = originals.collect::<Option<Vec<_>>>().filter(|all| !all.is_empty())?;
        let (signature, commands) = originals.iter().fold((0, 0), |(bits, count), one| {
            (bits | one.work.signature, count + one.work.commands)
        });
        let class = session.catalog.class(signature, commands);

        // A marker in a batch of its own would count the next batch's semaphore waits as work.
        // SAFETY: the batch is valid.
        let timeable = originals.iter().all(|one| one.markable)
            && !(batch.waits() && unsafe { batch.is_rigid() });
        let probability = timeable.then(|| session.sampler.draw(&class.span)).flatten();
        let passes = if probability.is_some() { Passes::WithSubmission } else { Passes::Untimed };

        let context = TwinContext { device, family: &queue.family, subpass: None };
        let (mut twins, mut fresh_commands) = (TwinDraw::new(&class.twin), 0);
        let choose = |original: &&Arc<Recording>| {
            let first_use = original.add_use();
            fresh_commands += if first_use { original.work.commands } else { 0 };
            // SAFETY: the buffer is executable.
            unsafe { original.choose(&context, first_use, &mut twins, passes) }
        };
        let chosen: Vec<_> = originals.iter().map(choose).collect();
        let twins_cost = Nanos(twins.settle());

        let mut submission = Submission {
            queue: queue.traced.clone(),
            serial,
            submitted: self.started,
            frame: self.frame,
            class,
            labels: self.labels.clone(),
            work: chosen.iter().map(|one| one.work.clone()).collect(),
            fresh_commands,
            waits_on_semaphore: batch.waits(),
            bracket: None,
        };
        let marked = probability.is_some() || chosen.iter().any(|one| !one.markers.is_empty());
        if !marked
            && chosen.iter().zip(&originals).all(|(one, original)| Arc::ptr_eq(one, original))
        {
            return Some((submission, None));
        }

        // SAFETY: the buffers are placed round the recordings just below.
        let around = marked.then(|| unsafe { Around::record(&queue.family, &chosen) });
        let around = around
            .and_then(|around| around.map_err(|_| session.lose(LossCause::NoMarkers, 1)).ok());
        let mut entries: Vec<_> = entries
            .iter()
            .zip(&chosen)
            .map(|(&entry, one)| B::replace(Some(entry), one.handle))
            .collect();
        if let Some((Around { buffers, readback, calibrates }, pool)) =
            around.as_ref().zip(queue.family.markers.as_ref())
        {
            entries.insert(0, B::replace(None, buffers[0].handle()));
            entries.push(B::replace(None, buffers[1].handle()));
            submission.bracket = Some(Bracket {
                readback: readback.clone(),
                probability,
                calibrates: *calibrates,
                host_cost: session.now().since(self.started).since(twins_cost),
                gpu_cost_in_markers: bracket_cost_in_markers(pool.readout()),
            });
        }
        // The program's own recordings are its to keep alive.
        let twins = chosen
            .into_iter()
            .zip(&originals)
            .filter(|(one, original)| !Arc::ptr_eq(one, original));
        Some((
            submission,
            Some(Change { entries, around, recordings: twins.map(|(twin, _)| twin).collect() }),
        ))
    }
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
    let labels = queue.prepare_submit();
    let mut submit =
        Submit { device, queue: &queue, labels, frame: session.frame(), started: session.now() };

    let first_serial = device.signals.next_serial();
    let (mut serial, mut submissions, mut changes) = (first_serial, Vec::new(), Vec::new());
    for (index, batch) in batches.iter().enumerate() {
        serial = device.signals.next_serial();
        // Our last buffer follows the signals of a rigid batch, so they do not cover it.
        // SAFETY: the batch is valid.
        let (signals, covered) = unsafe { (batch.signals(), serial - u64::from(batch.is_rigid())) };
        signals.for_each(|signal| device.signals.expect(signal, &queue.traced, covered));
        // SAFETY: as above.
        let prepared = session.guard(|| unsafe { submit.prepare(batch, serial) });
        if let Some((submission, change)) = prepared.flatten() {
            submissions.push(submission);
            if let Some(change) = change {
                changes.push((index, change));
                let now = session.now();
                session.sampler.charge_host(now.since(std::mem::replace(&mut submit.started, now)));
            }
        }
    }
    if !fence.is_null() {
        device.signals.expect(Signal::Fence(fence), &queue.traced, serial);
    }

    let result = if changes.is_empty() {
        forward(batches)
    } else {
        let (mut changed, mut changes) = (Vec::new(), changes.iter().peekable());
        for (index, &batch) in batches.iter().enumerate() {
            match changes.next_if(|(changed_index, _)| *changed_index == index) {
                // SAFETY: the batch is valid.
                Some((_, change)) => unsafe { change.apply(batch, &mut changed) },
                None => changed.push(batch),
            }
        }
        forward(&changed)
    };
    // After any other failure, nothing was submitted.
    if !matches!(result, vk::Result::SUCCESS | vk::Result::ERROR_DEVICE_LOST) {
        device.signals.cancel(&queue.traced, first_serial);
        return result;
    }
    session.submitted(submissions);
    if !changes.is_empty() {
        let in_use: Vec<_> =
            changes.into_iter().map(|(_, change)| (change.around, change.recordings)).collect();
        queue.hold(serial, Box::new(in_use));
        // SAFETY: the program gave us the use of the queue. On failure we try again next time.
        let _ = unsafe { queue.fence_if_needed(&device.gpu, serial) };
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
