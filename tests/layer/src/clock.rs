//! Odd GPU clocks: none at all, a narrow one, and one whose calibration is wrong.
//!
//! The narrow clock has 32 bits, as some video queues do. That width wraps within seconds, and
//! the GPU can cut its own results down to it.

use std::ffi::c_void;
use std::ptr;

use vulkanalia_sys as vk;

use crate::has_trick;
use crate::hook::{Next, hooks, items};

const SKEW_TICKS: u64 = 5_000_000_000;

pub static FILL: Next<vk::PFN_vkCmdFillBuffer> = Next::new();
pub static BARRIER: Next<vk::PFN_vkCmdPipelineBarrier> = Next::new();

fn narrow(ticks: u64) -> u64 {
    if has_trick("32-bit-clock") { ticks & u64::from(u32::MAX) } else { ticks }
}

/// # Safety
/// `data` must hold `count` results, as `vkGetQueryPoolResults` left them.
pub unsafe fn narrow_results(
    data: *mut c_void,
    count: u32,
    stride: u64,
    flags: vk::QueryResultFlags,
) {
    for at in (0..u64::from(count)).filter(|_| flags.contains(vk::QueryResultFlags::_64)) {
        // SAFETY: the caller vouches for the results.
        let result = unsafe { &mut *data.byte_add((at * stride) as usize).cast::<u64>() };
        *result = narrow(*result);
    }
}

fn report_width(family: &mut vk::QueueFamilyProperties) {
    if has_trick("no-clock") {
        family.timestamp_valid_bits = 0;
    } else if has_trick("32-bit-clock") {
        family.timestamp_valid_bits = family.timestamp_valid_bits.min(32);
    }
}

/// # Safety
/// `cmd` must be recording outside a pass, and `results` be offsets of 64-bit words in `buffer`.
unsafe fn clear_high_halves(
    cmd: vk::CommandBuffer,
    buffer: vk::Buffer,
    results: impl Iterator<Item = u64>,
) {
    let (stage, access) = (vk::PipelineStageFlags::TRANSFER, vk::AccessFlags::TRANSFER_WRITE);
    let order = vk::MemoryBarrier {
        src_access_mask: access,
        dst_access_mask: access,
        ..Default::default()
    };
    let flags = vk::DependencyFlags::empty();
    // SAFETY: the caller vouches for the buffers.
    unsafe {
        BARRIER.get()(cmd, stage, stage, flags, 1, &order, 0, ptr::null(), 0, ptr::null());
        results.for_each(|offset| FILL.get()(cmd, buffer, offset + 4, 4, 0));
    }
}

hooks! { wrap_instance_command, forward;
    "vkGetPhysicalDeviceQueueFamilyProperties"
        (device: vk::PhysicalDevice, count: *mut u32, out: *mut vk::QueueFamilyProperties) => {
        forward();
        if !out.is_null() {
            (0..*count as usize).for_each(|at| report_width(&mut *out.add(at)));
        }
    },
    "vkGetPhysicalDeviceQueueFamilyProperties2" | "vkGetPhysicalDeviceQueueFamilyProperties2KHR"
        (device: vk::PhysicalDevice, count: *mut u32, out: *mut vk::QueueFamilyProperties2) => {
        forward();
        if !out.is_null() {
            (0..*count as usize)
                .for_each(|at| report_width(&mut (*out.add(at)).queue_family_properties));
        }
    },
}

hooks! { wrap, forward;
    "vkCmdCopyQueryPoolResults"(
        cmd: vk::CommandBuffer, pool: u64, first: u32, count: u32,
        buffer: vk::Buffer, offset: u64, stride: u64, flags: vk::QueryResultFlags
    ) => {
        forward();
        if has_trick("32-bit-clock") && flags.contains(vk::QueryResultFlags::_64) {
            clear_high_halves(cmd, buffer, (0..count.into()).map(|at| offset + at * stride));
        }
    },
    "vkGetCalibratedTimestampsEXT" | "vkGetCalibratedTimestampsKHR"(
        device: vk::Device, count: u32, infos: *const vk::CalibratedTimestampInfoKHR,
        times: *mut u64, deviation: *mut c_void
    ) -> vk::Result => {
        let result = forward();
        let skew = if has_trick("skewed-calibration") { SKEW_TICKS } else { 0 };
        for (at, info) in items(infos, count).iter().enumerate() {
            if info.time_domain == vk::TimeDomainKHR::DEVICE {
                *times.add(at) = narrow((*times.add(at)).wrapping_add(skew));
            }
        }
        result
    },
}
