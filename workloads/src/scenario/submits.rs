//! The forms that a submission can take.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::arguments::with_scratch;
use super::*;
use crate::shaders::SPIN_COMPUTE;

const ALL_COMMANDS: [vk::PipelineStageFlags; 1] = [vk::PipelineStageFlags::ALL_COMMANDS];

/// A timeline semaphore that holds work back until the host opens it.
pub struct Gate<'a> {
    gpu: &'a Gpu,
    semaphore: vk::Semaphore,
}

impl<'a> Gate<'a> {
    pub fn new(gpu: &'a Gpu) -> Result<Self> {
        Ok(Self { gpu, semaphore: gpu.semaphore(vk::SemaphoreType::TIMELINE)? })
    }

    pub fn submit_behind(&self, cmd: Cmd) -> Result<()> {
        let (semaphores, buffers) = ([self.semaphore], [cmd]);
        let mut values = vk::TimelineSemaphoreSubmitInfo::builder().wait_semaphore_values(&[1]);
        let batch = vk::SubmitInfo::builder()
            .wait_semaphores(&semaphores)
            .wait_dst_stage_mask(&ALL_COMMANDS)
            .command_buffers(&buffers)
            .push_next(&mut values);
        Ok(unsafe { self.gpu.queue_submit(self.gpu.queue.handle, &[batch], vk::Fence::null()) }?)
    }

    pub fn open(&self) -> Result<()> {
        let signal = vk::SemaphoreSignalInfo::builder().semaphore(self.semaphore).value(1);
        Ok(unsafe { self.gpu.signal_semaphore(&signal) }?)
    }

    pub fn wait_until_open(&self) -> Result<()> {
        wait_for_value(self.gpu, self.semaphore, 1)
    }
}

fn wait_for_value(gpu: &Gpu, semaphore: vk::Semaphore, value: u64) -> Result<()> {
    let (semaphores, values) = ([semaphore], [value]);
    let info = vk::SemaphoreWaitInfo::builder().semaphores(&semaphores).values(&values);
    unsafe { gpu.wait_semaphores(&info, u64::MAX) }?;
    Ok(())
}

/// Two batches and an empty one in a call, with the barriers and events of synchronization2.
pub fn submit2() -> Result<()> {
    let gpu = &Gpu::new(&[Feature::SYNCHRONIZATION_2])?;
    let tally = Tally::new(gpu)?;
    let (producer, consumer) = (tally.pipeline("producer")?, tally.pipeline("consumer")?);
    let event =
        gpu.own(unsafe { gpu.create_event(&Default::default(), None) }?, Device::destroy_event);
    let (compute, all) =
        (vk::PipelineStageFlags2::COMPUTE_SHADER, vk::PipelineStageFlags2::ALL_COMMANDS);
    let barrier = vk::MemoryBarrier2::builder()
        .src_stage_mask(compute)
        .src_access_mask(vk::AccessFlags2::SHADER_WRITE)
        .dst_stage_mask(compute)
        .dst_access_mask(vk::AccessFlags2::SHADER_READ | vk::AccessFlags2::SHADER_WRITE)
        .build();
    let with_dependency = |record: &dyn Fn(&vk::DependencyInfo)| {
        with_scratch([barrier], |it| record(&vk::DependencyInfo::builder().memory_barriers(it)));
    };
    let record = |usage| {
        let first = gpu.record(usage, |cmd| unsafe {
            tally.bind(cmd, producer, 1);
            gpu.cmd_dispatch(cmd, 1, 1, 1);
            with_dependency(&|dependency| gpu.cmd_pipeline_barrier2(cmd, dependency));
            gpu.cmd_dispatch(cmd, 2, 1, 1);
            with_dependency(&|dependency| gpu.cmd_set_event2(cmd, event, dependency));
            with_dependency(&|dependency| gpu.cmd_wait_events2(cmd, &[event], &[*dependency]));
            tally.dispatch(cmd);
            gpu.cmd_reset_event2(cmd, event, all);
        })?;
        Ok([first, gpu.record(usage, |cmd| tally.step(cmd, consumer, 3))?])
    };
    let semaphore = gpu.semaphore(vk::SemaphoreType::BINARY)?;
    let handover = [vk::SemaphoreSubmitInfo::builder().semaphore(semaphore).stage_mask(all)];
    let fence = gpu.fence()?;
    submit_both_ways(record, |buffers| {
        let [first, second] =
            buffers.map(|cmd| [vk::CommandBufferSubmitInfo::builder().command_buffer(cmd)]);
        let batch = vk::SubmitInfo2::builder();
        let batches = [
            batch.command_buffer_infos(&first).signal_semaphore_infos(&handover),
            batch,
            batch.wait_semaphore_infos(&handover).command_buffer_infos(&second),
        ];
        unsafe { gpu.queue_submit2(gpu.queue.handle, &batches, fence) }?;
        gpu.wait_and_reset(fence)
    })?;
    tally.check_runs(&[1, 2, 1, 3])
}

/// The chain has arrays that must stay as long as the batch's own.
pub fn submit_chain() -> Result<()> {
    let gpu = &Gpu::new(&[Feature::TIMELINE_SEMAPHORE])?;
    let tally = Tally::new(gpu)?;
    let pipeline = tally.pipeline("chained")?;
    let timeline = [gpu.semaphore(vk::SemaphoreType::TIMELINE)?];
    let fence = gpu.fence()?;
    let mut reached = 0;
    let record = |usage| {
        let step = |value| gpu.record(usage, |cmd| tally.step(cmd, pipeline, value));
        Ok([step(1)?, step(2)?])
    };
    submit_both_ways(record, |buffers| {
        let (before, after) = ([reached], [reached + 1]);
        let mut values = vk::TimelineSemaphoreSubmitInfo::builder()
            .wait_semaphore_values(&before)
            .signal_semaphore_values(&after);
        let mut group = vk::DeviceGroupSubmitInfo::builder()
            .wait_semaphore_device_indices(&[0])
            .command_buffer_device_masks(&[1, 1])
            .signal_semaphore_device_indices(&[0]);
        let mut unprotected = vk::ProtectedSubmitInfo::builder();
        let batch = vk::SubmitInfo::builder()
            .wait_semaphores(&timeline)
            .wait_dst_stage_mask(&ALL_COMMANDS)
            .command_buffers(buffers)
            .signal_semaphores(&timeline)
            .push_next(&mut values)
            .push_next(&mut group)
            .push_next(&mut unprotected);
        unsafe { gpu.queue_submit(gpu.queue.handle, &[batch], vk::Fence::null()) }?;
        reached += 1;
        wait_for_value(gpu, timeline[0], reached)?;
        // A submission of no batches still signals its fence.
        unsafe { gpu.queue_submit(gpu.queue.handle, &[] as &[vk::SubmitInfo], fence) }?;
        gpu.wait_and_reset(fence)
    })?;
    tally.check_runs(&[1, 2])
}

/// The thread that submits is the one that signals, so a submit that waited would never return.
pub fn late_signal() -> Result<()> {
    let gpu = &Gpu::new(&[Feature::TIMELINE_SEMAPHORE])?;
    let tally = Tally::new(gpu)?;
    let (held, behind) = (tally.pipeline("held")?, tally.pipeline("behind")?);
    for usage in [ONE_TIME, REUSABLE] {
        let gate = Gate::new(gpu)?;
        gate.submit_behind(gpu.record(usage, |cmd| tally.step(cmd, held, 1))?)?;
        // Long enough for a profiler's own thread to look at the unfinished work.
        thread::sleep(Duration::from_millis(250));
        let next = gpu.record(usage, |cmd| tally.step(cmd, behind, 2))?;
        gpu.submit(gpu.queue, &[next], vk::Fence::null())?;
        tally.check([])?;
        gate.open()?;
        gpu.finish()?;
        tally.check([1, 2])?;
    }
    Ok(())
}

/// Thousands of short submissions of one dispatch, and then one that is far longer. Prints how
/// long the host waited for that one, in nanoseconds, to standard error.
pub fn spike() -> Result<()> {
    let gpu = &Gpu::new(&[])?;
    let software = gpu.adapter.properties.device_type == vk::PhysicalDeviceType::CPU;
    let sums = gpu.host_buffer(&vec![0; 64 * 64])?;
    let set = gpu.descriptor_set(gpu.layout, &[Binding::Buffer(sums.handle)])?;
    let pipeline = gpu.compute_pipeline("varied", SPIN_COMPUTE, gpu.layout)?;
    let record = |size: u32| {
        gpu.record(REUSABLE, |cmd| unsafe {
            gpu.push(cmd, gpu.layout, &[size]);
            gpu.cmd_bind_pipeline(cmd, COMPUTE, pipeline);
            gpu.bind_set(cmd, COMPUTE, gpu.layout, set);
            gpu.cmd_dispatch(cmd, 64, 1, 1);
            gpu.barrier(cmd);
        })
    };
    let (short, long) = (record(1)?, record(if software { 60_000 } else { 30_000_000 })?);
    (0..3000).try_for_each(|_| gpu.run(&[short]))?;
    let start = Instant::now();
    gpu.run(&[long])?;
    eprintln!("waited {}", start.elapsed().as_nanos());
    Ok(())
}
