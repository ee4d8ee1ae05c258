//! The loader's way in: negotiation, function lookup, and instances.

use std::ffi::{c_char, c_void};
use std::{ptr, str};

use gputime_measure::capture::Tool;
use gputime_measure::sync::Lazy;
use rustc_hash::FxHashMap;
use vulkanalia::chain;
use vulkanalia::vk::{self, DispatchableHandle, Handle, layer};

use super::device::{self, Device};
use super::extensions::Extensions;
use super::{RawFn, bytes_of, erase};
use crate::gl;
use crate::handle_map::HandleMap;
use crate::options::{self, Cycles};
use crate::stream::opencl;
use crate::stream::thread::Inside;

const LOADER_INTERFACE_VERSION: u32 = 2;

/// By dispatch key, which an instance shares with its physical devices.
static INSTANCES: HandleMap<Instance> = HandleMap::new();

static DEVICE_HOOKS: Lazy<FxHashMap<&'static str, RawFn>> = Lazy::new(|| {
    use super::*;
    // A later hook replaces an earlier one of the same name.
    let mut hooks = Vec::new();
    for add_hooks in [
        command::add_hooks,
        actions::add_hooks,
        secondaries::add_hooks,
        structure::add_barrier_hooks,
        structure::add_hooks,
        passes::add_hooks,
    ] {
        add_hooks(&mut hooks);
    }
    let (has_cycles, has_bindings) =
        (options::cycles() != Cycles::Never, options::wants_bindings());
    let has_counters = crate::counters::Request::get().is_some();
    actions::add_shading_hooks(&mut hooks, has_bindings, has_counters);
    if has_counters {
        counters::add_hooks(&mut hooks);
    }
    if has_bindings {
        bindings::add_hooks(&mut hooks);
    }
    let groups = [
        buffers::HOOKS,
        if has_counters { counters::HOOKS } else { &[] },
        if has_cycles || has_bindings { data_buffers::HOOKS } else { &[] },
        device::HOOKS,
        frames::HOOKS,
        host_calls::HOOKS,
        names::HOOKS,
        passes::HOOKS,
        pinned::HOOKS,
        pipelines::HOOKS,
        queue::HOOKS,
        shaders::HOOKS,
        if has_cycles { staging::HOOKS } else { &[] },
        submit::HOOKS,
        waits::HOOKS,
    ];
    let of_bindings = bindings::HOOKS.into_iter().filter(|_| has_bindings);
    for &(names, hook) in groups.into_iter().chain(of_bindings).flatten() {
        hooks.extend(names.iter().map(|&name| (name, hook)));
    }
    hooks.into_iter().collect()
});

pub struct Instance {
    pub handle: vk::Instance,
    pub commands: Box<vk::InstanceCommands>,
    pub next_lookup: vk::PFN_vkGetInstanceProcAddr,
    pub api_version: u32,
    /// It has the physical device queries of Vulkan 1.1, on which some device extensions depend.
    pub extended: bool,
    pub application: String,
    pub engine: String,
    /// It is the back end of another API that is being recorded, so its work is left alone.
    pub is_beneath: bool,
}

impl Instance {
    /// # Safety
    /// `handle` must be a live instance or physical device, and outlive the result.
    pub unsafe fn of<'a>(handle: impl DispatchableHandle) -> Option<&'a Self> {
        // SAFETY: the entry lives as long as the instance.
        unsafe { INSTANCES.get(handle.dispatch_key() as u64).map(|instance| instance.as_ref()) }
    }
}

/// The loader's link to the next layer in a create info's chain. `T` is the loader's struct.
///
/// # Safety
/// `head` must be the chain that the loader passed.
pub unsafe fn loader_link<T>(
    head: *const c_void,
    structure_type: vk::StructureType,
) -> Option<*mut T> {
    // SAFETY: the loader's structs for instances and devices start alike.
    unsafe {
        chain::input_chain(head)
            .map(|link| ptr::from_ref(link.as_base_ref()))
            .filter(|&link| (*link).s_type == structure_type)
            .map(|link| link.cast::<layer::LayerInstanceCreateInfo>())
            .find(|&link| (*link).function == layer::LayerFunction::LAYER_LINK_INFO)
            .map(|link| link.cast_mut().cast())
    }
}

/// # Safety
/// Only for the Vulkan loader to call.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn vkNegotiateLoaderLayerInterfaceVersion(
    interface: *mut layer::NegotiateLayerInterface,
) -> vk::Result {
    // SAFETY: the loader passes a valid struct. Its function fields are null, so none is read.
    unsafe {
        if (*interface).loader_layer_interface_version < LOADER_INTERFACE_VERSION {
            return vk::Result::ERROR_INITIALIZATION_FAILED;
        }
        (*interface).loader_layer_interface_version = LOADER_INTERFACE_VERSION;
        (&raw mut (*interface).get_instance_proc_addr).write(get_instance_proc_addr);
        (&raw mut (*interface).get_device_proc_addr).write(get_device_proc_addr);
    }
    vk::Result::SUCCESS
}

unsafe extern "system" fn get_instance_proc_addr(
    instance: vk::Instance,
    name: *const c_char,
) -> Option<RawFn> {
    // SAFETY: the arguments are valid, and each function is given under its own name.
    unsafe {
        let text = str::from_utf8(bytes_of(name)).unwrap_or_default();
        let ours = match text {
            "vkGetInstanceProcAddr" => get_instance_proc_addr as *const (),
            "vkGetDeviceProcAddr" => get_device_proc_addr as *const (),
            "vkCreateInstance" => create_instance as *const (),
            "vkDestroyInstance" => destroy_instance as *const (),
            "vkCreateDevice" => device::create as *const (),
            _ if instance.is_null() => return None,
            _ => {
                let known = Instance::of(instance)?;
                let next = (known.next_lookup)(instance, name)?;
                let hook = DEVICE_HOOKS.get(text).filter(|_| is_hooked(text, known.is_beneath));
                return Some(hook.copied().unwrap_or(next));
            }
        };
        Some(erase(ours))
    }
}

fn is_hooked(name: &str, is_beneath: bool) -> bool {
    !is_beneath || name == "vkDestroyDevice"
}

/// Whether an instance is being made by the driver of an API whose hooks already see its work.
fn serves_recorded_api(engine: &str) -> bool {
    match engine {
        _ if Inside::enter().is_none() => true,
        "mesa zink" => gl::LIBRARY.is_attached() || opencl::LIBRARY.is_attached(),
        "clvk" => opencl::LIBRARY.is_attached(),
        _ => false,
    }
}

unsafe extern "system" fn get_device_proc_addr(
    handle: vk::Device,
    name: *const c_char,
) -> Option<RawFn> {
    // SAFETY: the arguments are valid, and each function is given under its own name.
    unsafe {
        let text = str::from_utf8(bytes_of(name)).unwrap_or_default();
        if text == "vkGetDeviceProcAddr" {
            return Some(erase(get_device_proc_addr as *const ()));
        }
        let device = Device::of(handle);
        let next = (device.next_lookup)(handle, name).filter(|_| !device.hidden.contains(&text))?;
        Some(match DEVICE_HOOKS.get(text) {
            _ if !is_hooked(text, device.is_beneath) => next,
            Some(&hook) => hook,
            None if text.starts_with("vkCmd") => device.unknown.wrap(text, next),
            None => next,
        })
    }
}

unsafe extern "system" fn create_instance(
    info: *const vk::InstanceCreateInfo,
    allocator: *const vk::AllocationCallbacks,
    created: *mut vk::Instance,
) -> vk::Result {
    // SAFETY: the arguments are valid, and the link is the loader's own, for layers to advance.
    unsafe {
        let structure_type = vk::StructureType::LOADER_INSTANCE_CREATE_INFO;
        let Some(link) =
            loader_link::<layer::LayerInstanceCreateInfo>((*info).next, structure_type)
        else {
            return vk::Result::ERROR_INITIALIZATION_FAILED;
        };
        let next_layer = (*link).payload.layer_info;
        let next_lookup = (*next_layer).next_get_instance_proc_addr;
        (*link).payload.layer_info = (*next_layer).next;
        let Some(create) = next_lookup(vk::Instance::null(), c"vkCreateInstance".as_ptr()) else {
            return vk::Result::ERROR_INITIALIZATION_FAILED;
        };
        let application = (*info).application_info.as_ref().copied().unwrap_or_default();
        let core = application.api_version >= vk::make_version(1, 1, 0);
        let mut extensions =
            Extensions::new((*info).enabled_extension_names, (*info).enabled_extension_count);
        if !core {
            // The loader passes a driver only those that it has.
            extensions.add(c"VK_KHR_get_physical_device_properties2");
            extensions.add(c"VK_KHR_external_memory_capabilities");
        }
        if options::tool() == Some(Tool::Rgp) {
            extensions.add(c"VK_EXT_debug_utils");
        }
        let (enabled_extension_names, enabled_extension_count) = extensions.as_array();
        let info =
            vk::InstanceCreateInfo { enabled_extension_names, enabled_extension_count, ..*info };
        let create = std::mem::transmute::<RawFn, vk::PFN_vkCreateInstance>(create);
        let result = create(&info, allocator, created);
        if result != vk::Result::SUCCESS {
            return result;
        }

        let handle = *created;
        let mut commands = Box::new(vk::InstanceCommands::load(|name| next_lookup(handle, name)));
        if !core {
            commands.get_physical_device_properties2 = commands.get_physical_device_properties2_khr;
            commands.get_physical_device_features2 = commands.get_physical_device_features2_khr;
        }
        let extended =
            core || next_lookup(handle, c"vkGetPhysicalDeviceProperties2KHR".as_ptr()).is_some();
        let engine = super::names::name_from(application.engine_name).unwrap_or_default();
        let instance = Instance {
            handle,
            commands,
            extended,
            next_lookup,
            api_version: application.api_version,
            application: super::names::name_from(application.application_name).unwrap_or_default(),
            is_beneath: serves_recorded_api(&engine),
            engine,
        };
        INSTANCES.insert_boxed(handle.dispatch_key() as u64, instance);
        result
    }
}

unsafe extern "system" fn destroy_instance(
    handle: vk::Instance,
    allocator: *const vk::AllocationCallbacks,
) {
    // SAFETY: the arguments are valid.
    unsafe {
        if !handle.is_null()
            && let Some(instance) = INSTANCES.remove_boxed(handle.dispatch_key() as u64)
        {
            (instance.commands.destroy_instance)(handle, allocator);
        }
    }
}
