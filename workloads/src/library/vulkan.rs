//! The rig for Vulkan.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::ffi::{CStr, c_char};
use std::hint::black_box;
use std::rc::Rc;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use anyhow::{Result, ensure};
use gputime_measure::{Error, Event, Flags, Resource, Tiling, VulkanQueue, scope_in};

use super::cost::{MOST_EVENTS, events_of, wait_and_read};
use super::foreign::{Functions, c};
use super::rig::*;
use crate::bench::workload::{Name, Workload};
use crate::vulkan::*;

const BOTTOM: vk::PipelineStageFlags = vk::PipelineStageFlags::BOTTOM_OF_PIPE;
const FEATURES: [Feature; 3] =
    [Feature::TIMELINE_SEMAPHORE, Feature::HOST_QUERY_RESET, Feature::CALIBRATED_TIMESTAMPS];

/// No driver here can be made to lose its device, so the call that tells of that is replaced.
static IS_LOST: AtomicBool = AtomicBool::new(false);
static LOADER: OnceLock<Functions> = OnceLock::new();

extern "system" fn instance_lookup(instance: vk::Instance, name: *const c_char) -> usize {
    match unsafe { CStr::from_ptr(name) } == c"vkGetDeviceProcAddr" {
        true => device_lookup as *const () as usize,
        false => c!(LOADER.wait(), vkGetInstanceProcAddr(instance, name) -> usize),
    }
}

extern "system" fn device_lookup(device: vk::Device, name: *const c_char) -> usize {
    match unsafe { CStr::from_ptr(name) } == c"vkGetSemaphoreCounterValue" {
        true => counter_value as *const () as usize,
        false => c!(LOADER.wait(), vkGetDeviceProcAddr(device, name) -> usize),
    }
}

extern "system" fn counter_value(
    device: vk::Device,
    of: vk::Semaphore,
    out: *mut u64,
) -> vk::Result {
    // In this order, as the loss also lets the work finish.
    let result = c!(LOADER.wait(), vkGetSemaphoreCounterValue(device, of, out) -> vk::Result);
    if IS_LOST.load(SeqCst) { vk::Result::ERROR_DEVICE_LOST } else { result }
}

struct VkQueue {
    /// Before the device, so that it is dropped first.
    wrapped: gputime_measure::Queue,
    queue: Queue,
    gate: vk::Semaphore,
    stalls: Cell<u64>,
    buffers: RefCell<BTreeMap<u32, Cmd>>,
    workload: Workload,
    gpu: Rc<Gpu>,
}

fn device(features: &[Feature]) -> Result<Rc<Gpu>> {
    let adapter = Adapter::new(Version::V1_2_0)?;
    let mut structs = Feature::enabling_structs(features);
    let counts = [adapter.families[0].queue_count.min(2)];
    Ok(Rc::new(Gpu::custom(adapter, features, Feature::chain(&mut structs), &counts)?))
}

impl VkQueue {
    fn new(gpu: &Rc<Gpu>, index: u32, host_query_reset: bool) -> Result<Self> {
        let family = gpu.queue.family;
        let queue = Queue { handle: unsafe { gpu.get_device_queue(family, index) }, family };
        let handles = VulkanQueue {
            get_instance_proc_addr: instance_lookup as *const _,
            instance: gpu.adapter.instance.handle().as_raw() as _,
            physical_device: gpu.adapter.physical.as_raw() as _,
            device: gpu.handle().as_raw() as _,
            queue: queue.handle.as_raw() as _,
            family,
            host_query_reset,
            pipeline_statistics_query: false,
            mesh_shader_queries: false,
            performance_counter_query_pools: false,
        };
        Ok(Self {
            wrapped: unsafe { gputime_measure::Queue::vulkan(&handles) }?,
            queue,
            gate: gpu.semaphore(vk::SemaphoreType::TIMELINE)?,
            stalls: Cell::new(0),
            buffers: RefCell::default(),
            workload: Workload::new(gpu, Name::SerialDispatch)?,
            gpu: gpu.clone(),
        })
    }

    fn submit(&self, cmd: Cmd) -> Result<()> {
        self.gpu.submit(self.queue, &[cmd], vk::Fence::null())
    }

    fn idle(&self) -> Result<()> {
        Ok(unsafe { self.gpu.queue_wait_idle(self.queue.handle) }?)
    }

    fn read(&self, pool: vk::QueryPool, first: usize) -> Result<u64> {
        let (mut ticks, flags) = (0_u64, vk::QueryResultFlags::_64 | vk::QueryResultFlags::WAIT);
        let bytes = unsafe { std::slice::from_raw_parts_mut((&raw mut ticks).cast(), 8) };
        unsafe { self.gpu.get_query_pool_results(pool, first as u32, 1, bytes, 8, flags) }?;
        Ok(ticks)
    }
}

impl Lane for VkQueue {
    fn queue(&self) -> &gputime_measure::Queue {
        &self.wrapped
    }

    fn work(&self, size: u32) -> Result<()> {
        let mut buffers = self.buffers.borrow_mut();
        let record = || {
            self.gpu.record(Usage::SIMULTANEOUS_USE, |cmd| {
                self.workload.record(&self.gpu, cmd, 1, size)
            })
        };
        let cmd = buffers.get(&size).copied().map_or_else(record, Ok)?;
        buffers.insert(size, cmd);
        self.submit(cmd)
    }

    /// One-time buffers take turns with reusable ones, and none outlasts its submission.
    fn burst(&self, commands: u32, round: u64) -> Result<()> {
        let (gpu, usage) = (&self.gpu, [ONE_TIME, REUSABLE][round as usize % 2]);
        let cmd = gpu.record(usage, |cmd| {
            self.workload.record(gpu, cmd, 0, 0);
            (0..commands).for_each(|_| unsafe { gpu.cmd_dispatch(cmd, 0, 0, 0) });
        })?;
        self.submit(cmd).and_then(|()| self.idle())?;
        unsafe { gpu.free_command_buffers(gpu.pool, &[cmd]) };
        Ok(())
    }

    fn drain(&self) -> Result<()> {
        self.idle()
    }

    fn own_reading_ns(&self, size: u32) -> Result<f64> {
        let (gpu, pool) = (&self.gpu, self.gpu.query_pool(vk::QueryType::TIMESTAMP, 2)?);
        self.submit(gpu.record(ONE_TIME, |cmd| unsafe {
            gpu.cmd_reset_query_pool(cmd, pool, 0, 2);
            self.workload.record(gpu, cmd, 1, 1);
            gpu.cmd_write_timestamp(cmd, BOTTOM, pool, 0);
            self.workload.record(gpu, cmd, 1, size);
            gpu.cmd_write_timestamp(cmd, BOTTOM, pool, 1);
        })?)?;
        self.idle()?;
        let tick_ns = f64::from(gpu.adapter.properties.limits.timestamp_period);
        Ok((self.read(pool, 1)? - self.read(pool, 0)?) as f64 * tick_ns)
    }

    fn witness(&self) -> Result<Witness<'_>> {
        let fence = self.gpu.fence()?;
        self.gpu.submit(self.queue, &[], fence)?;
        Ok(Box::new(
            move || unsafe { self.gpu.get_fence_status(fence) } == Ok(vk::SuccessCode::SUCCESS),
        ))
    }

    fn stall(&self) -> Result<Release> {
        self.stalls.set(self.stalls.get() + 1);
        let (gate, value, stage) =
            ([self.gate], [self.stalls.get()], [vk::PipelineStageFlags::ALL_COMMANDS]);
        let mut values = vk::TimelineSemaphoreSubmitInfo::builder().wait_semaphore_values(&value);
        let batch = vk::SubmitInfo::builder()
            .wait_semaphores(&gate)
            .wait_dst_stage_mask(&stage)
            .push_next(&mut values);
        unsafe { self.gpu.queue_submit(self.queue.handle, &[batch], vk::Fence::null()) }?;
        let device = Device::clone(&self.gpu);
        Ok(Box::new(move || {
            let signal = vk::SemaphoreSignalInfo::builder().semaphore(gate[0]).value(value[0]);
            unsafe { device.signal_semaphore(&signal) }.expect("the device is alive");
        }))
    }

    fn doom(&self) -> Result<Release> {
        let release = self.stall()?;
        Ok(Box::new(|| {
            IS_LOST.store(true, SeqCst);
            release();
        }))
    }
}

/// The library takes a lost device's work for ended.
impl Drop for VkQueue {
    fn drop(&mut self) {
        if IS_LOST.load(SeqCst) {
            let _ = self.idle();
        }
    }
}

pub struct Vulkan {
    main: VkQueue,
    sibling: Option<VkQueue>,
    /// It has only the feature that it must.
    foreign: VkQueue,
}

impl Vulkan {
    pub fn new() -> Result<Self> {
        let (gpu, loader) = (device(&FEATURES)?, Functions::open("libvulkan.so.1")?);
        LOADER.get_or_init(|| loader);
        let has_two = gpu.adapter.families[0].queue_count > 1;
        Ok(Self {
            main: VkQueue::new(&gpu, 0, true)?,
            sibling: has_two.then(|| VkQueue::new(&gpu, 1, true)).transpose()?,
            foreign: VkQueue::new(&device(&[Feature::TIMELINE_SEMAPHORE])?, 0, false)?,
        })
    }

    fn is_software(&self) -> bool {
        self.main.gpu.adapter.properties.device_type == vk::PhysicalDeviceType::CPU
    }

    fn check_command_buffers(&self, lane: &VkQueue, waiter: &dyn Lane) -> Result<()> {
        let (gpu, queue, mut events) = (&lane.gpu, lane.queue(), events_of(lane.queue())?);
        // Those of a buffer that is never submitted must not hold up the others.
        gpu.record(ONE_TIME, |cmd| {
            unsafe { events[2].record_in(queue, cmd.as_raw() as _) }.expect("a record")
        })?;
        events.truncate(2);
        for _ in 0..4 {
            let cmd = gpu.record(ONE_TIME, |cmd| {
                unsafe { events[0].record_in(queue, cmd.as_raw() as _) }.expect("a record");
                lane.workload.record(gpu, cmd, 1, self.long());
                unsafe { events[1].record_in(queue, cmd.as_raw() as _) }.expect("a record");
            })?;
            same!(
                (events[1].query(), events[0].elapsed_ns(&events[1])),
                (Ok(false), Err(Error::NotReady))
            );
            waiter.queue().wait_for(&events[1])?;
            let has_run = waiter.witness()?;
            std::thread::sleep(MOMENT);
            ensure!(!has_run(), "a queue did not wait for an event in a command buffer");
            let before = queue.record()?;
            lane.submit(cmd)?;
            let after = queue.record()?;
            events[1].wait_timeout(AMPLE)?;
            after.wait_timeout(AMPLE)?;
            let (inner, outer) = (events[0].elapsed_ns(&events[1])?, before.elapsed_ns(&after)?);
            ensure!(500_000 < inner && inner <= outer, "{inner} ns inside a buffer of {outer}");
            eventually(has_run)?;
        }
        Ok(())
    }

    fn check_passes(&self) -> Result<()> {
        let (gpu, queue) = (&self.main.gpu, self.main.queue());
        let image = gpu.canvas("canvas", [16, 16, 1])?;
        let pass = gpu.pass("pass", PassPlan { color: Some(&image), ..Default::default() })?;
        let (mut event, mut outcome) = (Event::new(queue, Flags::empty())?, Ok(()));
        gpu.run_once(|cmd| {
            gpu.in_pass(cmd, &pass, || {
                outcome = unsafe { event.record_in_pass(queue, cmd.as_raw() as _, 1) }
            });
        })?;
        match self.is_software() {
            true => {
                ensure!(matches!(outcome, Err(Error::Unsupported(_))), "in a pass: {outcome:?}")
            }
            false => same!((outcome, event.elapsed_ns(&event)), (Ok(()), Ok(0))),
        }
        Ok(())
    }

    fn check_surfaces() -> Result<()> {
        let lane = VkQueue::new(
            &device(&[Feature::TIMELINE_SEMAPHORE, Feature::DEVICE_ADDRESS])?,
            0,
            false,
        )?;
        let (gpu, queue) = (&lane.gpu, lane.queue());
        let (buffer, usage) =
            (gpu.device_buffer(4000)?, vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS);
        let info = vk::BufferCreateInfo { size: 4000, usage, ..Default::default() };
        let found =
            unsafe { queue.surface(Resource::Buffer, buffer.as_raw(), (&raw const info).cast()) }?;
        same!((found.bytes, found.address), (Some(4000), Some(gpu.address(buffer))));
        let info = vk::ImageCreateInfo::builder()
            .image_type(vk::ImageType::_2D)
            .format(vk::Format::R8G8B8A8_UNORM)
            .extent(vk::Extent3D { width: 64, height: 32, depth: 1 })
            .mip_levels(1)
            .array_layers(1)
            .samples(vk::SampleCountFlags::_1)
            .tiling(vk::ImageTiling::LINEAR)
            .usage(vk::ImageUsageFlags::TRANSFER_DST)
            .build();
        let image = gpu.own(unsafe { gpu.create_image(&info, None) }?, Device::destroy_image);
        let found =
            unsafe { queue.surface(Resource::Image, image.as_raw(), (&raw const info).cast()) }?;
        same!((found.extent, found.format.as_deref()), (Some([64, 32, 0]), Some("R8G8B8A8_UNORM")));
        same!((found.row_pitch, found.tiling), (Some(256), Some(Tiling::Linear)));
        Ok(())
    }
}

impl Rig for Vulkan {
    fn main(&self) -> &dyn Lane {
        &self.main
    }

    fn sibling(&self) -> Option<&dyn Lane> {
        self.sibling.as_ref().map(|lane| lane as _)
    }

    fn foreign(&self) -> Option<&dyn Lane> {
        Some(&self.foreign)
    }

    fn long(&self) -> u32 {
        if self.is_software() { 50_000 } else { 300_000 }
    }

    fn check_peculiarities(&self) -> Result<()> {
        self.check_command_buffers(&self.main, self.waiter())?;
        self.check_command_buffers(&self.foreign, &self.main)?;
        self.check_passes()?;
        Self::check_surfaces()
    }

    /// Each signals a semaphore, as without one it could not be waited for.
    fn raw_events(&self) -> Result<RawEvents<'_>> {
        let (lane, gpu) = (&self.main, &self.main.gpu);
        let pool = gpu.query_pool(vk::QueryType::TIMESTAMP, MOST_EVENTS as u32)?;
        let stamp = |query| {
            gpu.record(REUSABLE, |cmd| unsafe { gpu.cmd_write_timestamp(cmd, BOTTOM, pool, query) })
        };
        let buffers = (0..MOST_EVENTS as u32).map(stamp).collect::<Result<Vec<_>>>()?;
        let (timeline, mut serial) = ([gpu.semaphore(vk::SemaphoreType::TIMELINE)?], [0]);
        Ok(Box::new(move |count| unsafe {
            for (query, cmd) in buffers[..count].chunks(1).enumerate() {
                serial[0] += 1;
                let mut values =
                    vk::TimelineSemaphoreSubmitInfo::builder().signal_semaphore_values(&serial);
                let batch =
                    vk::SubmitInfo::builder().command_buffers(cmd).signal_semaphores(&timeline);
                gpu.reset_query_pool(pool, query as u32, 1);
                gpu.queue_submit(
                    lane.queue.handle,
                    &[batch.push_next(&mut values)],
                    vk::Fence::null(),
                )?;
            }
            while gpu.get_semaphore_counter_value(timeline[0])? < serial[0] {}
            (0..count)
                .try_for_each(|query| lane.read(pool, query).map(|ticks| _ = black_box(ticks)))
        }))
    }

    fn buffered_events(&self) -> Result<Option<[RawEvents<'_>; 2]>> {
        let (lane, gpu) = (&self.main, &self.main.gpu);
        let (pool, fence) =
            (gpu.query_pool(vk::QueryType::TIMESTAMP, MOST_EVENTS as u32)?, gpu.fence()?);
        let (cmd, mut events) = (gpu.primary(gpu.pool)?, events_of(lane.queue())?);
        let run = move |commands: &mut dyn FnMut(Cmd)| {
            gpu.submit(lane.queue, &[gpu.record_into(cmd, ONE_TIME, commands)?], fence)?;
            gpu.wait_and_reset(fence)
        };
        let raw = Box::new(move |count: usize| {
            run(&mut |cmd| {
                (0..count as u32).for_each(|query| unsafe {
                    gpu.reset_query_pool(pool, query, 1);
                    gpu.cmd_write_timestamp(cmd, BOTTOM, pool, query);
                })
            })?;
            (0..count)
                .try_for_each(|query| lane.read(pool, query).map(|ticks| _ = black_box(ticks)))
        });
        let ours = Box::new(move |count: usize| {
            run(&mut |cmd| {
                for event in &mut events[..count] {
                    unsafe { event.record_in(lane.queue(), cmd.as_raw() as _) }.expect("a record");
                }
            })?;
            wait_and_read(&events[..count])
        });
        Ok(Some([raw, ours]))
    }

    fn work_in_buffer_scope(&self, name: &str) -> Result<()> {
        let (lane, gpu) = (&self.main, &self.main.gpu);
        let cmd = gpu.record(REUSABLE, |cmd| {
            let _scope = unsafe { scope_in(cmd.as_raw() as _, name) };
            lane.workload.record(gpu, cmd, 1, 1);
        })?;
        (0..2).try_for_each(|_| gpu.run(&[cmd]))
    }
}
