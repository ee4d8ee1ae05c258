//! What a device is, and how it can be timed.

use super::{Calls, Device, Driver};
use crate::stream::Error;

pub const PLATFORM_NAME: u32 = 0x0902;
pub const DEVICE_NAME: u32 = 0x102B;
pub const DRIVER_VERSION: u32 = 0x102D;
pub const DEVICE_VERSION: u32 = 0x102F;
pub const DEVICE_PLATFORM: u32 = 0x1031;
pub const DEVICE_UUID_KHR: u32 = 0x106A;
pub const DEVICE_TYPE_ALL: u64 = 0xFFFFFFFF;

/// An event reads this much longer than its command takes amid others. Fitted on an H100.
const NVIDIA_EVENT_NS: f32 = 2200.0;

/// Why a device's commands are only counted.
pub const FALSE_CLOCK: &str = "this driver's events do not tell the true time";

pub struct DeviceInfo {
    pub name: String,
    pub driver: String,
    pub uuid: Option<[u8; 16]>,
    /// Profiling can be switched on for one command. It is worth it on NVIDIA's driver, where
    /// profiling doubles the cost of a small command that blocks or has an event.
    pub switches_profiling: bool,
    /// How much too long a kernel's event reads.
    pub marker_ns: f32,
    /// Its events' times are known to be placeholders, or to miss the work.
    pub has_false_clock: bool,
}

impl Driver {
    pub fn device_info(&self, device: Device) -> Option<DeviceInfo> {
        let text = |name| self.text(Calls::device_info, device.0, name);
        let platform = self.value(Calls::device_info, device.0, DEVICE_PLATFORM)?;
        let is_nvidia = self.text(Calls::platform_info, platform, PLATFORM_NAME)? == "NVIDIA CUDA";
        let (name, version) = (text(DEVICE_NAME)?, text(DEVICE_VERSION)?);
        // "OpenCL", its number, and the start of what the vendor adds.
        let version: Vec<_> = version.split(' ').take(3).collect();
        Some(DeviceInfo {
            driver: format!("{}, driver {}", version.join(" "), text(DRIVER_VERSION)?),
            uuid: self.value(Calls::device_info, device.0, DEVICE_UUID_KHR),
            switches_profiling: is_nvidia,
            marker_ns: if is_nvidia { NVIDIA_EVENT_NS } else { 0.0 },
            has_false_clock: name.contains("llvmpipe"),
            name,
        })
    }

    /// Of every platform.
    pub fn devices(&self) -> Vec<Device> {
        let platforms = listed(|room, all, count| self.calls.platforms(room, all, count));
        let of = |platform| {
            listed(|room, all, count| {
                self.calls.devices(platform, DEVICE_TYPE_ALL, room, all, count)
            })
        };
        platforms.into_iter().flat_map(of).map(Device).collect()
    }
}

fn listed(list: impl Fn(u32, *mut usize, &mut u32) -> Result<(), Error>) -> Vec<usize> {
    let (mut all, mut count) = (vec![0; 256], 0);
    let listed = list(all.len() as u32, all.as_mut_ptr(), &mut count);
    all.truncate(listed.map_or(0, |()| count as usize));
    all
}
