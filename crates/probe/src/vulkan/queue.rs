//! Queues: their labels, and the things of ours that must outlive their unfinished work.

use std::any::Any;
use std::collections::VecDeque;
use std::sync::Arc;
use std::{mem, ptr};

use gputime_measure::sync::{Mutex, RwLock};
use gputime_measure::vulkan::{Gpu, checked, created};
use gputime_trace::{self as trace, QueueId};
use rustc_hash::FxHashMap;
use vulkanalia::vk::{self, Handle};

use super::bytes_of;
use super::device::Device;
use super::family::Family;
use super::frames::Frames;
use crate::submission::{self, QueueLabels};
use crate::work::{MAX_LABEL_BYTES, MAX_LABEL_DEPTH};

/// If the program's waits have not freed this many submissions, we add a fence of our own.
const HELD_BEFORE_FENCE: usize = 64;

#[derive(Default)]
struct State {
    labels: Option<QueueLabels>,
    labels_too_deep: u64,
    /// Twins, our command buffers and their queries, each with the serial that uses it.
    held: VecDeque<(u64, Box<dyn Any + Send>)>,
    fence: vk::Fence,
    /// The serial that our fence follows, while it is pending.
    fenced: Option<u64>,
}

pub struct Queue {
    pub handle: vk::Queue,
    pub frames: Mutex<Frames>,
    pub family: Arc<Family>,
    pub traced: Arc<submission::Queue>,
    state: Mutex<State>,
}

impl Queue {
    /// Lets go of what finished work was using, and returns the labels now open.
    pub fn prepare_submit(&self) -> Option<QueueLabels> {
        let mut state = self.state.lock();
        let finished =
            state.held.iter().take_while(|(serial, _)| self.traced.has_finished(*serial)).count();
        let (_released, labels) =
            (state.held.drain(..finished).collect::<Vec<_>>(), state.labels.clone());
        drop(state);
        labels
    }

    pub fn hold(&self, serial: u64, in_use: Box<dyn Any + Send>) {
        self.state.lock().held.push_back((serial, in_use));
    }

    /// Keeps what we hold bounded in a program whose waits we cannot see.
    ///
    /// # Safety
    /// The caller must have the use of the queue, and `serial` be its last submission.
    pub unsafe fn fence_if_needed(&self, gpu: &Gpu, serial: u64) -> Result<(), vk::Result> {
        let state = self.state.lock();
        let (held, mut fence, fenced) = (state.held.len(), state.fence, state.fenced);
        drop(state);
        let Gpu { handle: device, ref commands, .. } = *gpu;
        // SAFETY: the fence is ours, and is submitted only when it is not pending.
        unsafe {
            if let Some(fenced) = fenced {
                if (commands.get_fence_status)(device, fence) == vk::Result::SUCCESS {
                    self.traced.finish_through(fenced);
                    checked((commands.reset_fences)(device, 1, &fence))?;
                    self.state.lock().fenced = None;
                }
            } else if held >= HELD_BEFORE_FENCE {
                if fence.is_null() {
                    fence = created(|out| {
                        (commands.create_fence)(device, &Default::default(), ptr::null(), out)
                    })?;
                    self.state.lock().fence = fence;
                }
                checked((commands.queue_submit)(self.handle, 0, ptr::null(), fence))?;
                self.state.lock().fenced = Some(serial);
            }
        }
        Ok(())
    }

    fn push_label(&self, text: &[u8]) {
        let state = &mut *self.state.lock();
        let labels = Arc::make_mut(state.labels.get_or_insert_default());
        if labels.len() < MAX_LABEL_DEPTH {
            labels.push(text[..text.len().min(MAX_LABEL_BYTES)].into());
        } else {
            state.labels_too_deep += 1;
        }
    }

    fn pop_label(&self) -> Option<Box<[u8]>> {
        let state = &mut *self.state.lock();
        if state.labels_too_deep > 0 {
            state.labels_too_deep -= 1;
            return None;
        }
        Arc::make_mut(state.labels.as_mut()?).pop()
    }
}

#[derive(Default)]
pub struct Queues(RwLock<FxHashMap<vk::Queue, Arc<Queue>>>);

impl Queues {
    pub fn get(&self, handle: vk::Queue) -> Option<Arc<Queue>> {
        self.0.read().get(&handle).cloned()
    }

    fn add(&self, device: &Device, handle: vk::Queue, family: u32, index: u32) {
        let Some(known) = device.families.get(family as usize).filter(|_| !handle.is_null()) else {
            return;
        };
        self.0.write().entry(handle).or_insert_with(|| {
            let record = trace::Queue {
                id: QueueId(device.session.new_id()),
                device: device.traced.record.id,
                family,
                index,
                name: None,
                untimed: known.timing.err().map(|untimed| untimed.reason().into()),
            };
            let bits = known.timing.map_or(0, |timing| timing.valid_bits);
            let traced = Arc::new(submission::Queue::new(device.traced.clone(), record, bits));
            Arc::new(Queue {
                handle,
                frames: Mutex::default(),
                family: known.clone(),
                traced,
                state: Mutex::default(),
            })
        });
    }

    pub fn all(&self) -> Vec<Arc<Queue>> {
        self.0.read().values().cloned().collect()
    }

    pub fn traced(&self) -> Vec<Arc<submission::Queue>> {
        self.0.read().values().map(|queue| queue.traced.clone()).collect()
    }

    pub fn hold_unfinished_work(&self) -> bool {
        self.0.read().values().any(|queue| {
            let state = queue.state.lock();
            state.fenced.is_some()
                || state.held.back().is_some_and(|(serial, _)| !queue.traced.has_finished(*serial))
        })
    }

    /// # Safety
    /// None of our work may be pending.
    pub unsafe fn destroy(&self, gpu: &Gpu) {
        let queues = mem::take(&mut *self.0.write());
        for queue in queues.values() {
            let state = mem::take(&mut *queue.state.lock());
            // SAFETY: the fence is ours, and idle or null.
            unsafe { (gpu.commands.destroy_fence)(gpu.handle, state.fence, ptr::null()) };
        }
    }
}

impl Device {
    fn note_label_ended(&self, name: &[u8]) {
        if self.session.frames.is_marker(name) {
            self.session.end_frame();
            self.session.stop_renderdoc(false);
        }
    }
}

device_hooks! {
    vkGetDeviceQueue(device, handle: vk::Device, family: u32, index: u32, queue: *mut vk::Queue) {
        (device.commands().get_device_queue)(handle, family, index, queue);
        device.queues.add(device, *queue, family, index);
    }

    vkGetDeviceQueue2(
        device,
        handle: vk::Device,
        info: *const vk::DeviceQueueInfo2,
        queue: *mut vk::Queue,
    ) {
        (device.commands().get_device_queue2)(handle, info, queue);
        device.queues.add(device, *queue, (*info).queue_family_index, (*info).queue_index);
    }

    vkQueueBeginDebugUtilsLabelEXT(device, handle: vk::Queue, label: *const vk::DebugUtilsLabelEXT) {
        if let Some(queue) = device.queues.get(handle) {
            queue.push_label(bytes_of((*label).label_name));
        }
        device.session.note_label(bytes_of((*label).label_name));
        (device.debug_utils.begin_queue_label)(handle, label);
    }

    vkQueueInsertDebugUtilsLabelEXT(device, handle: vk::Queue, label: *const vk::DebugUtilsLabelEXT) {
        device.session.note_label(bytes_of((*label).label_name));
        (device.debug_utils.insert_queue_label)(handle, label);
        device.note_label_ended(bytes_of((*label).label_name));
    }

    vkQueueEndDebugUtilsLabelEXT(device, handle: vk::Queue) {
        let label = device.queues.get(handle).and_then(|queue| queue.pop_label());
        (device.debug_utils.end_queue_label)(handle);
        label.iter().for_each(|label| device.note_label_ended(label));
    }
}
