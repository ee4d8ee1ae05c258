//! Recording and submitting.

use std::ffi::CString;

use anyhow::Result;
use vulkanalia::vk::ExtDebugUtilsExtensionInstanceCommands;

use super::*;

pub type Cmd = vk::CommandBuffer;
pub type Usage = vk::CommandBufferUsageFlags;

pub const REUSABLE: Usage = Usage::empty();
pub const ONE_TIME: Usage = Usage::ONE_TIME_SUBMIT;

impl Gpu {
    pub fn command_pool(&self, family: u32) -> Result<vk::CommandPool> {
        let info = vk::CommandPoolCreateInfo::builder()
            .flags(vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER)
            .queue_family_index(family);
        let pool = unsafe { self.create_command_pool(&info, None) }?;
        Ok(self.own(pool, Device::destroy_command_pool))
    }

    pub fn allocate(&self, pool: vk::CommandPool, level: vk::CommandBufferLevel) -> Result<Cmd> {
        let info = vk::CommandBufferAllocateInfo::builder()
            .command_pool(pool)
            .level(level)
            .command_buffer_count(1);
        Ok(unsafe { self.allocate_command_buffers(&info) }?[0])
    }

    pub fn primary(&self, pool: vk::CommandPool) -> Result<Cmd> {
        self.allocate(pool, vk::CommandBufferLevel::PRIMARY)
    }

    /// Records a new primary buffer for the main queue.
    pub fn record(&self, usage: Usage, commands: impl FnOnce(Cmd)) -> Result<Cmd> {
        self.record_into(self.primary(self.pool)?, usage, commands)
    }

    pub fn record_into(&self, cmd: Cmd, usage: Usage, commands: impl FnOnce(Cmd)) -> Result<Cmd> {
        self.record_with(cmd, &vk::CommandBufferBeginInfo::builder().flags(usage), commands)
    }

    pub fn record_secondary(
        &self,
        usage: Usage,
        inheritance: &vk::CommandBufferInheritanceInfo,
        commands: impl FnOnce(Cmd),
    ) -> Result<Cmd> {
        let cmd = self.allocate(self.pool, vk::CommandBufferLevel::SECONDARY)?;
        let begin =
            vk::CommandBufferBeginInfo::builder().flags(usage).inheritance_info(inheritance);
        self.record_with(cmd, &begin, commands)
    }

    pub fn record_with(
        &self,
        cmd: Cmd,
        begin: &vk::CommandBufferBeginInfo,
        commands: impl FnOnce(Cmd),
    ) -> Result<Cmd> {
        unsafe { self.begin_command_buffer(cmd, begin) }?;
        commands(cmd);
        unsafe { self.end_command_buffer(cmd) }?;
        Ok(cmd)
    }

    pub fn submit(&self, queue: Queue, buffers: &[Cmd], fence: vk::Fence) -> Result<()> {
        let batch = vk::SubmitInfo::builder().command_buffers(buffers);
        Ok(unsafe { self.queue_submit(queue.handle, &[batch], fence) }?)
    }

    /// Submits one batch to the main queue and waits for it.
    pub fn run(&self, buffers: &[Cmd]) -> Result<()> {
        self.submit(self.queue, buffers, vk::Fence::null())?;
        self.finish()
    }

    pub fn finish(&self) -> Result<()> {
        Ok(unsafe { self.queue_wait_idle(self.queue.handle) }?)
    }

    pub fn run_once(&self, commands: impl FnOnce(Cmd)) -> Result<()> {
        let buffers = [self.record(ONE_TIME, commands)?];
        self.run(&buffers)?;
        unsafe { self.free_command_buffers(self.pool, &buffers) };
        Ok(())
    }

    pub fn fence(&self) -> Result<vk::Fence> {
        let fence = unsafe { self.create_fence(&Default::default(), None) }?;
        Ok(self.own(fence, Device::destroy_fence))
    }

    pub fn wait_and_reset(&self, fence: vk::Fence) -> Result<()> {
        unsafe { self.wait_for_fences(&[fence], true, u64::MAX) }?;
        Ok(unsafe { self.reset_fences(&[fence]) }?)
    }

    pub fn semaphore(&self, kind: vk::SemaphoreType) -> Result<vk::Semaphore> {
        let mut typed = vk::SemaphoreTypeCreateInfo::builder().semaphore_type(kind);
        let mut info = vk::SemaphoreCreateInfo::builder();
        if kind != vk::SemaphoreType::BINARY {
            info = info.push_next(&mut typed);
        }
        Ok(self.own(unsafe { self.create_semaphore(&info, None) }?, Device::destroy_semaphore))
    }

    pub fn begin_label(&self, cmd: Cmd, text: &str) {
        if self.adapter.has_debug_utils() {
            let text = CString::new(text).expect("labels hold no zero byte");
            let label = vk::DebugUtilsLabelEXT::builder().label_name(text.as_bytes_with_nul());
            unsafe { self.adapter.instance.cmd_begin_debug_utils_label_ext(cmd, &label) };
        }
    }

    pub fn end_label(&self, cmd: Cmd) {
        if self.adapter.has_debug_utils() {
            unsafe { self.adapter.instance.cmd_end_debug_utils_label_ext(cmd) };
        }
    }

    pub fn labelled(&self, cmd: Cmd, text: &str, commands: impl FnOnce()) {
        self.begin_label(cmd, text);
        commands();
        self.end_label(cmd);
    }

    pub fn query_pool(&self, query_type: vk::QueryType, count: u32) -> Result<vk::QueryPool> {
        // The statistics are ignored for the other types of query.
        let info = vk::QueryPoolCreateInfo::builder()
            .query_type(query_type)
            .query_count(count)
            .pipeline_statistics(vk::QueryPipelineStatisticFlags::COMPUTE_SHADER_INVOCATIONS);
        Ok(self.own(unsafe { self.create_query_pool(&info, None) }?, Device::destroy_query_pool))
    }

    /// Orders everything after it, and the host, behind everything before it.
    pub fn barrier(&self, cmd: Cmd) {
        let all = vk::PipelineStageFlags::ALL_COMMANDS;
        let access = [vk::AccessFlags::MEMORY_WRITE, vk::AccessFlags::MEMORY_READ];
        self.memory_barrier(cmd, [all, all | vk::PipelineStageFlags::HOST], access);
    }

    /// Orders one dispatch behind another.
    pub fn compute_barrier(&self, cmd: Cmd) {
        let access = [vk::AccessFlags::SHADER_WRITE, vk::AccessFlags::SHADER_READ];
        self.memory_barrier(cmd, [vk::PipelineStageFlags::COMPUTE_SHADER; 2], access);
    }

    fn memory_barrier(
        &self,
        cmd: Cmd,
        [before, after]: [vk::PipelineStageFlags; 2],
        [write, read]: [vk::AccessFlags; 2],
    ) {
        let memory =
            [vk::MemoryBarrier::builder().src_access_mask(write).dst_access_mask(read | write)];
        let buffers: [vk::BufferMemoryBarrier; 0] = [];
        let images: [vk::ImageMemoryBarrier; 0] = [];
        let flags = vk::DependencyFlags::empty();
        unsafe { self.cmd_pipeline_barrier(cmd, before, after, flags, &memory, &buffers, &images) };
    }
}
