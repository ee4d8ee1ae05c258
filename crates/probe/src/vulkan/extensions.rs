//! Adds the extensions and features that we need to the program's request, where that conflicts
//! with nothing. The program's own structs are never written to.

use std::ffi::{CStr, c_char, c_void};
use std::ptr;

use gputime_measure::vulkan::Capabilities;
use vulkanalia::vk;

use super::executables::Availability;
use super::layer::Instance;
use super::{array, bytes_of, in_chain};
use crate::options;

/// The functions that each device extension of ours brings.
const FUNCTIONS: [(&CStr, &str); 6] = [
    (HOST_RESET, "vkResetQueryPoolEXT"),
    (c"VK_EXT_calibrated_timestamps", "vkGetCalibratedTimestampsEXT"),
    (c"VK_KHR_calibrated_timestamps", "vkGetCalibratedTimestampsKHR"),
    (EXECUTABLES, "vkGetPipelineExecutablePropertiesKHR"),
    (EXECUTABLES, "vkGetPipelineExecutableStatisticsKHR"),
    (EXECUTABLES, "vkGetPipelineExecutableInternalRepresentationsKHR"),
];

const HOST_RESET: &CStr = c"VK_EXT_host_query_reset";
const EXECUTABLES: &CStr = c"VK_KHR_pipeline_executable_properties";

type ExecutableFeatures = vk::PhysicalDevicePipelineExecutablePropertiesFeaturesKHR;

pub struct Extensions {
    names: Vec<*const c_char>,
    added: Vec<&'static CStr>,
}

impl Extensions {
    /// # Safety
    /// The array and its strings must be valid, and outlive the result.
    pub unsafe fn new(names: *const *const c_char, count: u32) -> Self {
        // SAFETY: the caller's contract is the same.
        Self { names: unsafe { array(names, count) }.to_vec(), added: Vec::new() }
    }

    pub fn add(&mut self, name: &'static CStr) {
        // SAFETY: the strings are valid, by the contract of `new`.
        if !self.names.iter().any(|&one| unsafe { bytes_of(one) } == name.to_bytes()) {
            self.names.push(name.as_ptr());
            self.added.push(name);
        }
    }

    pub fn as_array(&self) -> (*const *const c_char, u32) {
        (self.names.as_ptr(), self.names.len() as u32)
    }
}

pub struct DeviceRequest {
    extensions: Extensions,
    host_reset: Option<vk::PhysicalDeviceHostQueryResetFeatures>,
    /// Boxed, as `host_reset` points to it.
    executable_info: Option<Box<ExecutableFeatures>>,
    /// Absent unless the user asked for them.
    pub statistics: Option<Availability>,
    pub has_host_reset: bool,
    pub calibrates: bool,
    /// Those in which the program asks for queues.
    pub families: Vec<u32>,
}

impl DeviceRequest {
    /// # Safety
    /// `info` must be valid, and outlive the result.
    pub unsafe fn new(
        info: &vk::DeviceCreateInfo,
        instance: &Instance,
        gpu: &Capabilities,
    ) -> Self {
        // SAFETY: the caller's contract is the same.
        let (mut extensions, core, single, executables) = unsafe {
            (
                Extensions::new(info.enabled_extension_names, info.enabled_extension_count),
                in_chain::<vk::PhysicalDeviceVulkan12Features>(info.next),
                in_chain::<vk::PhysicalDeviceHostQueryResetFeatures>(info.next),
                in_chain::<ExecutableFeatures>(info.next),
            )
        };
        let chosen =
            core.map(|all| all.host_query_reset).or(single.map(|one| one.host_query_reset));
        let mut enable = |name| {
            let possible = instance.extended && gpu.has_extension(name);
            if possible {
                extensions.add(name);
            }
            possible
        };
        let calibrates = gpu.calibration_extension().is_some_and(&mut enable);
        let in_core = instance.api_version.min(gpu.api_version) >= vk::make_version(1, 2, 0);
        let has_host_reset = chosen != Some(vk::FALSE) && (in_core || enable(HOST_RESET));
        let wants_statistics = options::wants_shader_statistics() && !instance.is_beneath;
        let statistics = wants_statistics.then(|| match executables {
            Some(chosen) if chosen.pipeline_executable_info == vk::FALSE => {
                Err("the program switched pipelineExecutableInfo off")
            }
            // Every device that has the extension must have the feature.
            _ if enable(EXECUTABLES) => Ok(()),
            _ => Err("the driver lacks VK_KHR_pipeline_executable_properties"),
        });
        let executable_info = (statistics == Some(Ok(())) && executables.is_none()).then(|| {
            Box::new(ExecutableFeatures {
                next: info.next.cast_mut(),
                pipeline_executable_info: vk::TRUE,
                ..Default::default()
            })
        });
        let host_reset = (has_host_reset && chosen.is_none()).then(|| {
            vk::PhysicalDeviceHostQueryResetFeatures {
                next: link_or(executable_info.as_deref(), info.next).cast_mut(),
                host_query_reset: vk::TRUE,
                ..Default::default()
            }
        });
        // SAFETY: the caller vouches for the array.
        let queues = unsafe { array(info.queue_create_infos, info.queue_create_info_count) };
        let families = queues.iter().map(|queue| queue.queue_family_index).collect();
        Self {
            extensions,
            host_reset,
            executable_info,
            statistics,
            has_host_reset,
            calibrates,
            families,
        }
    }

    pub fn apply(&self, info: &vk::DeviceCreateInfo) -> vk::DeviceCreateInfo {
        let rest = link_or(self.executable_info.as_deref(), info.next);
        let next = link_or(self.host_reset.as_ref(), rest);
        let (enabled_extension_names, enabled_extension_count) = self.extensions.as_array();
        vk::DeviceCreateInfo { next, enabled_extension_names, enabled_extension_count, ..*info }
    }

    /// Functions that a bare run would not find.
    pub fn added_functions(&self) -> Vec<&'static str> {
        let added =
            FUNCTIONS.iter().filter(|(extension, _)| self.extensions.added.contains(extension));
        added.map(|&(_, function)| function).collect()
    }
}

fn link_or<T>(added: Option<&T>, rest: *const c_void) -> *const c_void {
    added.map_or(rest, |added| ptr::from_ref(added).cast())
}
