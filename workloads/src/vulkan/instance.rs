//! An instance, and the choice of a physical device.

use anyhow::Result;
use vulkanalia::loader::{LIBRARY, LibloadingLoader};

use super::*;

pub struct Adapter {
    pub instance: Instance,
    pub physical: vk::PhysicalDevice,
    pub properties: vk::PhysicalDeviceProperties,
    pub families: Vec<vk::QueueFamilyProperties>,
    pub version: Version,
    /// Keeps the loader open.
    _entry: Entry,
    extensions: Vec<vk::ExtensionProperties>,
}

impl Adapter {
    /// Prefers a real GPU. Debug names and headless surfaces are enabled where they exist.
    pub fn new(version: Version) -> Result<Self> {
        let wanted = [
            vk::EXT_DEBUG_UTILS_EXTENSION.name,
            vk::KHR_SURFACE_EXTENSION.name,
            vk::EXT_HEADLESS_SURFACE_EXTENSION.name,
        ];
        Self::with_extensions(version, &wanted)
    }

    pub fn with_extensions(version: Version, wanted: &[vk::ExtensionName]) -> Result<Self> {
        let loader = unsafe { LibloadingLoader::new(LIBRARY) }
            .map_err(|error| unsupported(format!("a Vulkan loader ({error})")))?;
        let entry = unsafe { Entry::new(loader) }.map_err(unsupported)?;
        let available = unsafe { entry.enumerate_instance_extension_properties(None) }?;
        let extensions: Vec<_> = wanted
            .iter()
            .filter(|&name| available.iter().any(|extension| extension.extension_name == *name))
            .map(|name| name.as_ptr())
            .collect();
        let application = vk::ApplicationInfo::builder()
            .application_name(b"gputime-workload\0")
            .api_version(version.into());
        let info = vk::InstanceCreateInfo::builder()
            .application_info(&application)
            .enabled_extension_names(&extensions);
        let instance = match unsafe { entry.create_instance(&info, None) } {
            Err(vk::ErrorCode::INCOMPATIBLE_DRIVER) => return Err(unsupported("a Vulkan driver")),
            result => result?,
        };
        let mut adapter = Self {
            instance,
            physical: vk::PhysicalDevice::null(),
            properties: Default::default(),
            families: Vec::new(),
            version,
            _entry: entry,
            extensions: Vec::new(),
        };
        adapter.choose_device()?;
        Ok(adapter)
    }

    fn choose_device(&mut self) -> Result<()> {
        let instance = &self.instance;
        (self.physical, self.properties) = unsafe { instance.enumerate_physical_devices() }
            .unwrap_or_default()
            .into_iter()
            .map(|device| (device, unsafe { instance.get_physical_device_properties(device) }))
            .filter(|(_, properties)| properties.api_version >= self.version.into())
            .min_by_key(|(_, properties)| match properties.device_type {
                vk::PhysicalDeviceType::DISCRETE_GPU => 0,
                vk::PhysicalDeviceType::CPU => 2,
                _ => 1,
            })
            .ok_or_else(|| unsupported(format!("a device with Vulkan {}", self.version)))?;
        unsafe {
            self.families = instance.get_physical_device_queue_family_properties(self.physical);
            self.extensions =
                instance.enumerate_device_extension_properties(self.physical, None)?;
        }
        Ok(())
    }

    pub fn has_extension(&self, name: &vk::ExtensionName) -> bool {
        self.extensions.iter().any(|extension| extension.extension_name == *name)
    }

    pub fn has_debug_utils(&self) -> bool {
        self.instance.extensions().contains(&vk::EXT_DEBUG_UTILS_EXTENSION.name)
    }

    pub fn core_features(&self) -> vk::PhysicalDeviceFeatures {
        unsafe { self.instance.get_physical_device_features(self.physical) }
    }
}

impl Drop for Adapter {
    fn drop(&mut self) {
        unsafe { self.instance.destroy_instance(None) };
    }
}
