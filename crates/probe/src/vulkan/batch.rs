//! One view of the two forms of a batch: `VkSubmitInfo` and `VkSubmitInfo2`.

use vulkanalia::vk;

use super::waits::Signal;
use super::{array, in_chain};

/// Its unsafe methods need the batch to be valid.
pub trait Batch: Copy + Default {
    /// What the batch lists for each command buffer.
    type Entry: Copy;

    unsafe fn entries(&self) -> &[Self::Entry];
    fn with_entries(self, entries: &[Self::Entry]) -> Self;
    fn buffer_of(entry: &Self::Entry) -> vk::CommandBuffer;
    fn replace(entry: Option<Self::Entry>, buffer: vk::CommandBuffer) -> Self::Entry;
    fn waits(&self) -> bool;

    /// Whether a struct in its chain has one item per command buffer, so that none can be added.
    unsafe fn is_rigid(&self) -> bool;

    /// Timeline values that are signalled only once all of its work is done.
    unsafe fn signals(&self) -> impl Iterator<Item = Signal>;
}

impl Batch for vk::SubmitInfo {
    type Entry = vk::CommandBuffer;

    unsafe fn entries(&self) -> &[Self::Entry] {
        // SAFETY: the batch is valid.
        unsafe { array(self.command_buffers, self.command_buffer_count) }
    }

    fn with_entries(self, entries: &[Self::Entry]) -> Self {
        Self {
            command_buffers: entries.as_ptr(),
            command_buffer_count: entries.len() as u32,
            ..self
        }
    }

    fn buffer_of(entry: &Self::Entry) -> vk::CommandBuffer {
        *entry
    }

    fn replace(_: Option<Self::Entry>, buffer: vk::CommandBuffer) -> Self::Entry {
        buffer
    }

    fn waits(&self) -> bool {
        self.wait_semaphore_count > 0
    }

    unsafe fn is_rigid(&self) -> bool {
        // SAFETY: the batch is valid.
        unsafe { in_chain::<vk::DeviceGroupSubmitInfo>(self.next) }.is_some()
    }

    unsafe fn signals(&self) -> impl Iterator<Item = Signal> {
        // SAFETY: the batch is valid.
        let (semaphores, values) = unsafe {
            let timeline = in_chain::<vk::TimelineSemaphoreSubmitInfo>(self.next);
            let values = timeline
                .map(|all| array(all.signal_semaphore_values, all.signal_semaphore_value_count));
            (array(self.signal_semaphores, self.signal_semaphore_count), values.unwrap_or_default())
        };
        semaphores.iter().zip(values).map(|(&semaphore, &value)| Signal::Timeline(semaphore, value))
    }
}

impl Batch for vk::SubmitInfo2 {
    type Entry = vk::CommandBufferSubmitInfo;

    unsafe fn entries(&self) -> &[Self::Entry] {
        // SAFETY: the batch is valid.
        unsafe { array(self.command_buffer_infos, self.command_buffer_info_count) }
    }

    fn with_entries(self, entries: &[Self::Entry]) -> Self {
        Self {
            command_buffer_infos: entries.as_ptr(),
            command_buffer_info_count: entries.len() as u32,
            ..self
        }
    }

    fn buffer_of(entry: &Self::Entry) -> vk::CommandBuffer {
        entry.command_buffer
    }

    fn replace(entry: Option<Self::Entry>, command_buffer: vk::CommandBuffer) -> Self::Entry {
        Self::Entry { command_buffer, ..entry.unwrap_or_default() }
    }

    fn waits(&self) -> bool {
        self.wait_semaphore_info_count > 0
    }

    unsafe fn is_rigid(&self) -> bool {
        false
    }

    unsafe fn signals(&self) -> impl Iterator<Item = Signal> {
        let all_work =
            vk::PipelineStageFlags2::ALL_COMMANDS | vk::PipelineStageFlags2::BOTTOM_OF_PIPE;
        // SAFETY: the batch is valid.
        let signals =
            unsafe { array(self.signal_semaphore_infos, self.signal_semaphore_info_count) };
        let signals =
            signals.iter().filter(move |one| one.value > 0 && one.stage_mask.intersects(all_work));
        signals.map(|one| Signal::Timeline(one.semaphore, one.value))
    }
}
