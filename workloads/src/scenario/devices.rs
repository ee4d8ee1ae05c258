//! Threads, queues, instances, and the ways of making a device.

use std::ffi::CStr;
use std::sync::Mutex;
use std::{io, mem, ptr, thread};

use anyhow::{Result, anyhow, ensure};
use vulkanalia::loader::{LIBRARY, LibloadingLoader, Loader};

use super::*;

/// Each thread makes its own pipeline and buffers, and all share one queue.
pub fn threads() -> Result<()> {
    const STEPS: u32 = 5;
    let gpu = &Gpu::new(&[])?;
    let queue = &Mutex::new(gpu.queue);
    let work = |index: u32| -> Result<Tally> {
        let tally = Tally::new(gpu)?;
        let pipeline = tally.pipeline(&format!("thread {index}"))?;
        let (pool, fence) = (gpu.command_pool(gpu.queue.family)?, gpu.fence()?);
        let steps = |cmd| (0..STEPS).for_each(|step| tally.step(cmd, pipeline, index + step));
        submit_both_ways(
            |usage| gpu.record_into(gpu.primary(pool)?, usage, steps),
            |&cmd| {
                gpu.submit(*queue.lock().unwrap(), &[cmd], fence)?;
                gpu.wait_and_reset(fence)
            },
        )?;
        Ok(tally)
    };
    thread::scope(|scope| {
        let threads: Vec<_> =
            (0..64).map(|index| (index, scope.spawn(move || work(index)))).collect();
        threads.into_iter().try_for_each(|(index, thread)| {
            thread.join().unwrap()?.check_runs(&Vec::from_iter(index..index + STEPS))
        })
    })
}

/// Every queue copies, and dispatches if it can. Each is named, and printed with what it does.
pub fn queues() -> Result<()> {
    let adapter = Adapter::new(Version::V1_3_0)?;
    let families = adapter.families.clone();
    let can_copy = vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE | vk::QueueFlags::TRANSFER;
    let counts: Vec<_> = (families.iter())
        .map(|family| if family.queue_flags.intersects(can_copy) { family.queue_count } else { 0 })
        .collect();
    let gpu = &Gpu::custom(adapter, &[], ptr::null(), &counts)?;
    let pipeline = Tally::new(gpu)?.pipeline("step")?;
    for (family, &count) in (0..).zip(&counts) {
        let computes = families[family as usize].queue_flags.contains(vk::QueueFlags::COMPUTE);
        for index in 0..count {
            let info =
                vk::DeviceQueueInfo2::builder().queue_family_index(family).queue_index(index);
            let queue = Queue { handle: unsafe { gpu.get_device_queue2(&info) }, family };
            let name = format!("queue {family}.{index}");
            gpu.name_raw(vk::ObjectType::QUEUE, queue.handle.as_raw() as u64, &name)?;
            println!("{name}: {}", if computes { "compute" } else { "transfer" });
            use_queue(gpu, queue, computes.then_some(pipeline))?;
        }
    }
    Ok(())
}

fn use_queue(gpu: &Gpu, queue: Queue, pipeline: Option<vk::Pipeline>) -> Result<()> {
    let tally = Tally::new(gpu)?;
    let (source, copy) = (gpu.host_buffer(&[42])?, gpu.host_buffer(&[0])?);
    let (pool, fence) = (gpu.command_pool(queue.family)?, gpu.fence()?);
    let commands = |cmd| {
        gpu.copy_words(cmd, source.handle, copy.handle, 1);
        pipeline.into_iter().for_each(|pipeline| tally.step(cmd, pipeline, 1));
    };
    submit_both_ways(
        |usage| gpu.record_into(gpu.primary(pool)?, usage, commands),
        |&cmd| {
            copy.write(0, &[0]);
            gpu.submit(queue, &[cmd], fence)?;
            gpu.wait_and_reset(fence)?;
            ensure!(copy.read() == source.read(), "a copy was lost");
            Ok(())
        },
    )?;
    tally.check_runs(pipeline.map(|_| 1).as_slice())
}

/// One of two is destroyed while the other goes on, and a third comes after both.
pub fn two_instances() -> Result<()> {
    let (destroyed, survivor) = (Gpu::new(&[])?, Gpu::new(&[])?);
    let tally = Tally::new(&survivor)?;
    let pipeline = tally.pipeline("survivor")?;
    tally.exercise_pipeline(pipeline)?;
    Tally::exercise(&destroyed, "destroyed")?;
    drop(destroyed);
    tally.exercise_pipeline(pipeline)?;
    drop(survivor);
    Tally::exercise(&Gpu::new(&[])?, "latecomer")
}

/// The chain cannot be written, and it switches off a feature that a profiler would like.
pub fn read_only_chain() -> Result<()> {
    let features = vk::PhysicalDeviceVulkan12Features::builder()
        .host_query_reset(false)
        .timeline_semaphore(true)
        .build();
    let size = size_of_val(&features);
    let (writable, private) =
        (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    let page = unsafe { libc::mmap(ptr::null_mut(), size, writable, private, -1, 0) };
    ensure!(page != libc::MAP_FAILED, io::Error::last_os_error());
    unsafe { page.cast::<vk::PhysicalDeviceVulkan12Features>().write(features) };
    ensure!(
        unsafe { libc::mprotect(page, size, libc::PROT_READ) } == 0,
        io::Error::last_os_error()
    );

    let gpu = &Gpu::custom(Adapter::new(Version::V1_2_0)?, &[], page, &[])?;
    // Validation objects to this if the struct was dropped from the chain.
    gpu.semaphore(vk::SemaphoreType::TIMELINE)?;
    Tally::exercise(gpu, "step")
}

pub fn first_version() -> Result<()> {
    Tally::exercise(&Gpu::on(Adapter::new(Version::V1_0_0)?, &[Feature::STORAGE_CLASS])?, "step")
}

/// Prints which functions exist, among them those of extensions that are not enabled.
pub fn unknown_functions() -> Result<()> {
    const MADE_UP: &CStr = c"vkCmdNoSuchCommand";
    let gpu = &Gpu::on(Adapter::new(Version::V1_1_0)?, &[])?;
    let instance = &gpu.adapter.instance;
    let loader = unsafe { LibloadingLoader::new(LIBRARY) }?;
    let symbol =
        unsafe { loader.load(b"vkGetInstanceProcAddr") }.map_err(|error| anyhow!("{error}"))?;
    let from_instance: vk::PFN_vkGetInstanceProcAddr = unsafe { mem::transmute(symbol) };
    let from_device = instance.commands().get_device_proc_addr;
    for name in [
        MADE_UP,
        c"vkCmdDraw",
        c"vkCmdDrawMeshTasksEXT",
        c"vkCmdTraceRaysKHR",
        c"vkCmdBeginRendering",
        c"vkCmdPushDescriptorSetKHR",
        c"vkQueueSubmit2",
        c"vkQueuePresentKHR",
        c"vkResetQueryPoolEXT",
        c"vkGetCalibratedTimestampsEXT",
    ] {
        let in_instance = unsafe { from_instance(instance.handle(), name.as_ptr()) }.is_some();
        let in_device = unsafe { from_device(gpu.handle(), name.as_ptr()) }.is_some();
        ensure!(name != MADE_UP || !(in_instance || in_device), "{name:?} was found");
        println!("{name:?}: instance {in_instance}, device {in_device}");
    }
    Tally::exercise(gpu, "step")
}
