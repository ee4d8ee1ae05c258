//! Finds the ends of frames in what a queue is given, and tells capture tools of them.

use std::collections::VecDeque;
use std::ffi::c_void;
use std::mem;
use std::sync::{Arc, Weak};

use gputime_measure::capture::{Cycle, RgpLabels, Tool};
use gputime_measure::sync::Mutex;
use gputime_trace::{Api, Nanos, Topic};
use vulkanalia::vk;

use super::device::Device;
use super::queue::Queue;
use super::recording::Recording;
use super::staging::Ends;
use super::{array, in_chain};
use crate::frames::Phase;
use crate::options::FrameMarker;
use crate::per_session::PerSession;
use crate::session::Session;
use crate::work::{MAX_LABEL_DEPTH, Step, Work};

/// Submissions whose copies we wait to see finish. A program that never waits reads nothing back.
const MAX_UNFINISHED: usize = 256;

/// Those that may have a frame open at the exit.
static DEVICES: PerSession<Mutex<Vec<Weak<Device>>>> = PerSession::new(Api::Vulkan);

/// One queue's.
#[derive(Default)]
pub struct Frames {
    cycle: Cycle,
    has_submitted: bool,
    /// Without uploads of its own, it follows the cycles of copies that the host makes.
    has_uploaded: bool,
    /// Each submission's serial and copies.
    unfinished: VecDeque<(u64, Vec<Ends>)>,
    last_submitted: Nanos,
    /// For each label that its command buffers have left open, whether its end ends a frame.
    labels: Vec<bool>,
    labels_too_deep: u64,
    /// The frame that our labels have begun for RGP.
    marked: Option<u64>,
}

impl Frames {
    fn note_finished(&mut self, queue: &Queue) {
        let finished = self
            .unfinished
            .iter()
            .take_while(|(serial, _)| queue.traced.has_finished(*serial))
            .count();
        if self.unfinished.drain(..finished).any(|(_, copies)| copies.iter().any(Ends::is_readback))
        {
            self.cycle.read_back();
        }
    }

    /// Returns whether a boundary comes before the batch.
    fn follow_cycle(&mut self, queue: &Queue, buffers: &[&Arc<Recording>], serial: u64) -> bool {
        self.note_finished(queue);
        let copies: Vec<_> = buffers.iter().flat_map(|one| one.copies.iter().cloned()).collect();
        if copies.iter().any(Ends::is_upload) {
            self.cycle.upload();
            self.has_uploaded = true;
        }
        self.unfinished.extend((!copies.is_empty()).then_some((serial, copies)));
        self.unfinished.drain(..self.unfinished.len().saturating_sub(MAX_UNFINISHED));
        self.cycle.submit()
    }

    /// Returns how many frames end in the work.
    fn follow_labels(&mut self, session: &Session, marker: &FrameMarker, work: &Work) -> u64 {
        let ends = |step: &Step| match *step {
            Step::PushLabel { start, len } => {
                session.note_label(work.label(start, len));
                match self.labels.len() < MAX_LABEL_DEPTH {
                    true => self.labels.push(marker.matches(work.label(start, len))),
                    false => self.labels_too_deep += 1,
                }
                0
            }
            Step::PopLabel if self.labels_too_deep > 0 => {
                self.labels_too_deep -= 1;
                0
            }
            Step::PopLabel => u64::from(self.labels.pop() == Some(true)),
            Step::Run { site, .. } | Step::Timed { site, .. } => {
                site.program.is_named(|name| marker.matches(name.as_bytes())).into()
            }
            Step::Nested(ref nested) => self.follow_labels(session, marker, nested),
            _ => 0,
        };
        work.steps.iter().map(ends).sum()
    }

    /// With `starts_frame` unknown, a frame starts where the number changes.
    ///
    /// # Safety
    /// The caller must have the use of the queue.
    unsafe fn mark_for_rgp(&mut self, device: &Device, queue: &Queue, starts_frame: Option<bool>) {
        let (now, labels) =
            (device.session.frames.now(), RgpLabels(device.debug_utils.insert_queue_label));
        let is_due = self.marked.is_none_or(|frame| {
            starts_frame.filter(|_| self.has_uploaded).unwrap_or(frame != now.frame)
        });
        // SAFETY: the caller's contract is the same, and we enabled the extension.
        unsafe {
            if now.phase == Phase::Captured && is_due {
                labels.boundary(queue.handle);
                self.marked = Some(now.frame);
                device.session.notice(Topic::Captures, 1);
            } else if now.phase != Phase::Captured && self.marked.take().is_some() {
                labels.end(queue.handle);
            }
        }
    }
}

/// Returns whether a frame ends with the batch, which cannot be divided among several.
///
/// # Safety
/// The caller must have the use of the queue, and be about to submit the buffers.
pub unsafe fn before_batch(
    device: &Device,
    queue: &Queue,
    buffers: &[&Arc<Recording>],
    serial: u64,
) -> bool {
    let (session, are_cycles) = (device.session, device.session.frames.are_cycles());
    if buffers.is_empty()
        || !are_cycles && session.frames.marker.is_none() && session.capture.is_none()
    {
        return false;
    }
    let frames = &mut *queue.frames.lock();
    let starts_frame = are_cycles.then(|| frames.follow_cycle(queue, buffers, serial));
    if mem::replace(&mut frames.has_submitted, true) && starts_frame == Some(true) {
        session.end_frame();
    }
    frames.last_submitted = session.now();
    let follow = |marker| {
        buffers.iter().map(|one| frames.follow_labels(session, marker, &one.work)).sum::<u64>()
    };
    let ends_frame = session.frames.marker.as_ref().map(follow) > Some(0);
    // SAFETY: the caller's contract is the same, and destroying the device ends the capture.
    unsafe {
        session.follow_with_renderdoc(session.frames.now(), device.renderdoc_key);
        if session.capture_for(Tool::Rgp).is_some() {
            frames.mark_for_rgp(device, queue, starts_frame);
        }
    }
    ends_frame
}

/// For a submit, a present or a sparse bind.
///
/// # Safety
/// The chain must be valid.
pub unsafe fn note_boundary(device: &Device, chain: *const c_void) {
    // SAFETY: the caller's contract is the same.
    if let Some(boundary) = unsafe { in_chain::<vk::FrameBoundaryEXT>(chain) } {
        device.session.note_boundary(boundary.flags.contains(vk::FrameBoundaryFlagsEXT::FRAME_END));
    }
}

pub fn watch(device: &Arc<Device>) {
    let session = device.session;
    if session.is_ours() && (session.frames.are_cycles() || session.capture.is_some()) {
        let all = DEVICES.get().or_else(|| DEVICES.start(|_| Some(Mutex::default()), drop));
        if let Some(mut all) = all.map(Mutex::lock) {
            all.retain(|known| known.strong_count() > 0);
            all.push(Arc::downgrade(device));
        }
    }
}

/// Ends the frames that no later submit will.
///
/// # Safety
/// The device must be alive, and the program done with its queues.
pub unsafe fn close(device: &Device) {
    let session = device.session;
    session.stop_renderdoc(true);
    for queue in device.queues.all().iter().filter(|_| session.is_ours()) {
        let mut frames = mem::take(&mut *queue.frames.lock());
        if frames.marked.is_some() {
            // SAFETY: the caller's contract is the same.
            unsafe { RgpLabels(device.debug_utils.insert_queue_label).end(queue.handle) };
        }
        frames.note_finished(queue);
        if frames.cycle == Cycle::Reset && session.frames.are_cycles() {
            session.end_frame_at(queue.traced.last_unblocked().max(Some(frames.last_submitted)));
        }
    }
}

pub fn before_exit() {
    let all = DEVICES.get().map(|all| mem::take(&mut *all.lock())).unwrap_or_default();
    // SAFETY: a device that was destroyed has no queues left.
    all.iter().filter_map(Weak::upgrade).for_each(|device| unsafe { close(&device) });
}

device_hooks! {
    vkQueueBindSparse(
        device, queue: vk::Queue, count: u32, infos: *const vk::BindSparseInfo, fence: vk::Fence,
    ) -> vk::Result {
        array(infos, count).iter().for_each(|info| note_boundary(device, info.next));
        (device.commands().queue_bind_sparse)(queue, count, infos, fence)
    }
}
