//! The Vulkan devices, and whether the layer works on them.

use std::path::Path;
use std::time::{Duration, Instant};
use std::{env, mem, ptr, thread};

use anyhow::{Result, ensure};
use gputime_measure::vulkan::Capabilities;
use gputime_trace::Api;
use vulkanalia::{Version, vk};

use super::Found;
use crate::args::Settings;
use crate::drivers::vulkan::Instance;
use crate::inject::Probe;
use crate::print::Sheet;

/// How long the probe gets to write its first file.
const PATIENCE: Duration = Duration::from_secs(3);

/// It changes the environment, so it must come before any other driver is loaded.
pub fn survey(probe: &Probe, sheet: &mut Sheet) -> Result<Found> {
    // The loader lists a layer even if it cannot use it, so only a trace proves that it works.
    let trace = crate::private::scratch_folder()?;
    let variables = probe.recording(trace.path(), &Settings::only(Api::Vulkan))?;
    for (name, value) in variables.changes() {
        // SAFETY: no other thread has been started.
        unsafe { value.map_or_else(|| env::remove_var(name), |value| env::set_var(name, value)) }
    }
    let (loader_version, devices) = match list_devices() {
        Ok(mut instance) => (instance.loader_version, mem::take(&mut instance.devices)),
        Err(error) => {
            sheet.entry("Vulkan", &format!("{error:#}"));
            return Ok(Found::Nothing(format!("{error:#}")));
        }
    };
    sheet.entry("Vulkan", &format!("loader {}", Version::from(loader_version)));
    let dir = probe.dir.display();
    let found = if gets_a_file(trace.path()) {
        sheet.entry("Layer", &format!("works, loaded from {dir}"));
        Found::Usable
    } else {
        Found::Fault(format!(
            "our layer in {dir} recorded nothing; to see why, run: VK_LOADER_DEBUG=layer gputime \
             doctor"
        ))
    };
    devices.iter().for_each(|(_, device)| describe(device, sheet));
    sheet.gap();
    Ok(found)
}

fn gets_a_file(dir: &Path) -> bool {
    let deadline = Instant::now() + PATIENCE;
    while !dir.read_dir().is_ok_and(|mut files| files.next().is_some()) {
        if Instant::now() > deadline {
            return false;
        }
        thread::sleep(Duration::from_millis(10));
    }
    true
}

fn list_devices() -> Result<Instance> {
    let instance = Instance::new()?;
    // SAFETY: the devices are this instance's.
    let works =
        |&(device, _): &(_, _)| unsafe { submit_nothing(&instance.commands, device) }.is_some();
    ensure!(
        instance.devices.iter().any(works),
        "no Vulkan device could be used; check your access to /dev/dri or /dev/nvidia*"
    );
    Ok(instance)
}

/// Submits an empty command buffer on a new logical device, as the probe writes nothing before a submit.
///
/// # Safety
/// `commands` must come from a live instance, to which `physical` belongs.
unsafe fn submit_nothing(
    commands: &vk::InstanceCommands,
    physical: vk::PhysicalDevice,
) -> Option<()> {
    let queue =
        vk::DeviceQueueCreateInfo { queue_count: 1, queue_priorities: &1.0, ..Default::default() };
    let info = vk::DeviceCreateInfo {
        queue_create_info_count: 1,
        queue_create_infos: &queue,
        ..Default::default()
    };
    let mut device = vk::Device::default();
    let succeeded = |result| (result == vk::Result::SUCCESS).then_some(());
    // SAFETY: the caller vouches for the handle, every device has family 0, and each object is
    // used only if it was made.
    unsafe {
        succeeded((commands.create_device)(physical, &info, ptr::null(), &mut device))?;
        let vk = vk::DeviceCommands::load(|name| (commands.get_device_proc_addr)(device, name));
        let (mut queue, mut pool, mut buffer) = Default::default();
        let mut submit = || {
            (vk.get_device_queue)(device, 0, 0, &mut queue);
            succeeded((vk.create_command_pool)(
                device,
                &Default::default(),
                ptr::null(),
                &mut pool,
            ))?;
            let one = vk::CommandBufferAllocateInfo {
                command_pool: pool,
                command_buffer_count: 1,
                ..Default::default()
            };
            succeeded((vk.allocate_command_buffers)(device, &one, &mut buffer))?;
            succeeded((vk.begin_command_buffer)(buffer, &Default::default()))?;
            succeeded((vk.end_command_buffer)(buffer))?;
            let batch = vk::SubmitInfo {
                command_buffer_count: 1,
                command_buffers: &buffer,
                ..Default::default()
            };
            succeeded((vk.queue_submit)(queue, 1, &batch, vk::Fence::default()))?;
            succeeded((vk.device_wait_idle)(device))
        };
        let submitted = submit();
        (vk.destroy_command_pool)(device, pool, ptr::null());
        (vk.destroy_device)(device, ptr::null());
        submitted
    }
}

fn describe(device: &Capabilities, sheet: &mut Sheet) {
    sheet.gap();
    sheet.entry("GPU", &device.name);
    sheet.entry(
        "Driver",
        &format!("{}, Vulkan {}", device.driver, Version::from(device.api_version)),
    );
    if device.software {
        sheet.more("this is a software driver: its times are those of the CPU, not of a GPU");
    }
    sheet.entry(
        "Draws",
        if device.times_draws {
            "timed one by one"
        } else {
            "counted, and timed by render pass, as this driver may run a pass's draws together. \
             To time a draw alone, give it its own pass, or use a desktop GPU"
        },
    );
    let alignment = match device.calibration_extension() {
        Some(_) => "calibrated against the host's clock",
        None => "start times are approximate, as the driver cannot calibrate; durations are true",
    };
    sheet.entry("Clock", &format!("{} ns a tick; {alignment}", device.tick_ns as f32));
    for (index, family) in device.families.iter().enumerate() {
        let abilities = [
            (vk::QueueFlags::GRAPHICS, "graphics"),
            (vk::QueueFlags::COMPUTE, "compute"),
            (vk::QueueFlags::VIDEO_DECODE_KHR, "video decode"),
            (vk::QueueFlags::VIDEO_ENCODE_KHR, "video encode"),
            (vk::QueueFlags::OPTICAL_FLOW_NV, "optical flow"),
            (vk::QueueFlags::TRANSFER, "transfer"),
        ];
        let able = abilities.iter().filter(|(flag, _)| family.queue_flags.contains(*flag));
        let able: Vec<_> = able.map(|&(_, name)| name).collect();
        let timing = match device.queue_timing(family) {
            Ok(timing) => format!("timed, with {}-bit timestamps", timing.valid_bits),
            Err(why) => format!("only counted, as {}; {}", why.reason(), why.remedy()),
        };
        let heading = if index == 0 { "Queues" } else { "" };
        let count = family.queue_count;
        sheet.entry(heading, &format!("family {index} ({count} x {}): {timing}", able.join(", ")));
    }
}
