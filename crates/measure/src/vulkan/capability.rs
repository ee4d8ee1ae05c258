//! What can be timed on a physical device, and how.

use std::ffi::CStr;
use std::ptr;

use vulkanalia::vk;

use crate::MarkerModel;

const NVIDIA: u32 = 0x10DE;
const AMD: u32 = 0x1002;
const INTEL: u32 = 0x8086;

/// Why a queue family's commands can only be counted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Untimed {
    NoTimestamps,
    NoHostReset,
    Video,
    DeviceGroup,
    Unordered,
}

impl Untimed {
    pub fn reason(self) -> &'static str {
        match self {
            Self::NoTimestamps => "the driver has no timestamps for this queue family",
            Self::NoHostReset => "a transfer queue needs the hostQueryReset feature to be timed",
            Self::Video => "gputime does not time video and other special-purpose queues",
            Self::DeviceGroup => "the device spans several GPUs, whose clocks differ",
            Self::Unordered => "the queue is internally synchronised, so its order is unknown",
        }
    }

    pub fn remedy(self) -> &'static str {
        match self {
            Self::NoTimestamps | Self::NoHostReset => {
                "update the driver, or submit the work to a graphics or compute queue"
            }
            Self::Video => "use the vendor's tool for this engine",
            Self::DeviceGroup => "run the program on one GPU",
            Self::Unordered => "create the queue without that flag",
        }
    }
}

/// How the timestamps of a queue reach the host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Readout {
    /// The queue resets the queries and copies their results to mapped memory.
    Copied,
    /// The host resets and reads the queries, which costs the GPU far less.
    Host,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct QueueTiming {
    pub valid_bits: u32,
    pub readout: Readout,
}

#[derive(Clone, Debug)]
pub struct Capabilities {
    pub name: String,
    /// The driver's name and version.
    pub driver: String,
    pub uuid: [u8; 16],
    pub api_version: u32,
    /// The device is a CPU.
    pub software: bool,
    pub tick_ns: f64,
    /// Timestamps between the draws of a pass are true. Tiling GPUs and software drivers run a
    /// pass's draws together at its end, so this holds only for GPUs known not to.
    pub times_draws: bool,
    /// A timestamp waits for earlier work and holds back later work without a barrier.
    pub timestamps_drain: bool,
    /// Reading queries from the host is known not to wait. On lavapipe it waits for the device.
    pub reads_without_waiting: bool,
    /// The device can reset queries from the host.
    pub host_query_reset: bool,
    pub families: Vec<vk::QueueFamilyProperties>,
    pub memory: vk::PhysicalDeviceMemoryProperties,
    extensions: Vec<vk::ExtensionProperties>,
}

impl Capabilities {
    /// `instance_version` is the Vulkan version that the instance asked for. With `extended`,
    /// `vkGetPhysicalDeviceProperties2` works and can give the device's id, as from Vulkan 1.1.
    ///
    /// # Safety
    /// `physical` must belong to the live instance from which `commands` was loaded.
    pub unsafe fn query(
        commands: &vk::InstanceCommands,
        instance_version: u32,
        extended: bool,
        physical: vk::PhysicalDevice,
    ) -> Self {
        let mut properties = vk::PhysicalDeviceProperties::default();
        let mut memory = vk::PhysicalDeviceMemoryProperties::default();
        // SAFETY: the caller vouches for the handle, and each output is sized as asked.
        let (families, extensions) = unsafe {
            (commands.get_physical_device_properties)(physical, &mut properties);
            (commands.get_physical_device_memory_properties)(physical, &mut memory);
            let families = enumerate(|count, out| {
                (commands.get_physical_device_queue_family_properties)(physical, count, out);
            });
            let extensions = enumerate(|count, out| {
                let list = commands.enumerate_device_extension_properties;
                let _ = list(physical, ptr::null(), count, out);
            });
            (families, extensions)
        };
        let software = properties.device_type == vk::PhysicalDeviceType::CPU;
        let desktop = !software && [NVIDIA, AMD, INTEL].contains(&properties.vendor_id);
        let mut capabilities = Self {
            name: properties.device_name.to_string_lossy().into_owned(),
            driver: format!("version {:#x}", properties.driver_version),
            uuid: properties.pipeline_cache_uuid.0,
            api_version: properties.api_version,
            software,
            tick_ns: f64::from(properties.limits.timestamp_period),
            times_draws: desktop,
            reads_without_waiting: desktop,
            timestamps_drain: properties.vendor_id == NVIDIA,
            host_query_reset: false,
            families,
            memory,
            extensions,
        };
        // Every device that has the extension, or Vulkan 1.2, must have the feature.
        capabilities.host_query_reset = capabilities.has_extension(c"VK_EXT_host_query_reset")
            || properties.api_version.min(instance_version) >= vk::make_version(1, 2, 0);
        if extended && capabilities.has_extension(c"VK_KHR_driver_properties") {
            let mut id = vk::PhysicalDeviceIDProperties::default();
            let mut driver = vk::PhysicalDeviceDriverProperties {
                next: (&raw mut id).cast(),
                ..Default::default()
            };
            let mut all = vk::PhysicalDeviceProperties2 {
                next: (&raw mut driver).cast(),
                ..Default::default()
            };
            // SAFETY: the instance has this command, and the device knows both structs.
            unsafe { (commands.get_physical_device_properties2)(physical, &mut all) };
            // An old loader may answer for the driver, and leave the chain empty.
            if driver.driver_id.as_raw() != 0 {
                capabilities.driver = format!("{} {}", driver.driver_name, driver.driver_info);
                capabilities.uuid = id.device_uuid.0;
            }
        }
        capabilities
    }

    pub fn marker_model(&self) -> MarkerModel {
        let (in_program, per_command, per_copy) = match self {
            // Measured on an H100.
            Self { timestamps_drain: true, .. } => ([1.27, 1.65], 5.5, 11.0),
            Self { software: true, .. } => ([1.0; 2], 2.0, 1.0),
            _ => ([1.0; 2], 4.0, 8.0),
        };
        MarkerModel { in_program, per_command, per_copy }
    }

    pub fn has_extension(&self, name: &CStr) -> bool {
        self.extensions.iter().any(|extension| extension.extension_name.as_cstr() == name)
    }

    /// The extension that relates the GPU's clock to the host's, if the device has one.
    pub fn calibration_extension(&self) -> Option<&'static CStr> {
        [c"VK_EXT_calibrated_timestamps", c"VK_KHR_calibrated_timestamps"]
            .into_iter()
            .find(|name| self.has_extension(name))
    }

    pub fn queue_timing(&self, family: &vk::QueueFamilyProperties) -> Result<QueueTiming, Untimed> {
        let special = vk::QueueFlags::VIDEO_DECODE_KHR
            | vk::QueueFlags::VIDEO_ENCODE_KHR
            | vk::QueueFlags::OPTICAL_FLOW_NV;
        let flags = family.queue_flags;
        let readout = if family.timestamp_valid_bits == 0 || self.tick_ns <= 0.0 {
            return Err(Untimed::NoTimestamps);
        } else if flags.intersects(vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE) {
            let from_host = self.host_query_reset && self.reads_without_waiting;
            if from_host { Readout::Host } else { Readout::Copied }
        } else if flags.intersects(special) || !flags.contains(vk::QueueFlags::TRANSFER) {
            return Err(Untimed::Video);
        } else if self.host_query_reset {
            Readout::Host
        } else {
            return Err(Untimed::NoHostReset);
        };
        Ok(QueueTiming { valid_bits: family.timestamp_valid_bits, readout })
    }
}

/// Runs Vulkan's two-call idiom: ask for the count, then for the items.
pub fn enumerate<T: Clone + Default>(mut list: impl FnMut(&mut u32, *mut T)) -> Vec<T> {
    let mut count = 0;
    list(&mut count, ptr::null_mut());
    let mut items = vec![T::default(); count as usize];
    list(&mut count, items.as_mut_ptr());
    items.truncate(count as usize);
    items
}
