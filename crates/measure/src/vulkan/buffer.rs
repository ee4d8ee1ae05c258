//! A buffer with memory of its own.

use std::ptr;

use vulkanalia::vk::{self, MemoryPropertyFlags as Flags};

use super::{Gpu, checked, created};

#[derive(Clone, Copy, Default)]
pub struct Buffer {
    pub handle: vk::Buffer,
    pub memory: vk::DeviceMemory,
}

impl Buffer {
    /// Takes the first kind of memory in `wanted` that exists. Call [`Self::destroy`] even if it
    /// fails.
    ///
    /// # Safety
    /// The device must be alive.
    pub unsafe fn create(
        &mut self,
        gpu: &Gpu,
        size: u64,
        usage: vk::BufferUsageFlags,
        wanted: &[Flags],
    ) -> Result<(), vk::Result> {
        let Gpu { handle: device, ref commands, ref capabilities } = *gpu;
        let info = vk::BufferCreateInfo { size, usage, ..Default::default() };
        let mut needs = vk::MemoryRequirements::default();
        // SAFETY: the device is alive, and each object is used only once it exists.
        unsafe {
            self.handle = created(|out| (commands.create_buffer)(device, &info, ptr::null(), out))?;
            (commands.get_buffer_memory_requirements)(device, self.handle, &mut needs);
            let memory_type = wanted.iter().find_map(|&flags| {
                memory_type(&capabilities.memory, needs.memory_type_bits, flags)
            });
            let info = vk::MemoryAllocateInfo {
                allocation_size: needs.size,
                memory_type_index: memory_type.ok_or(vk::Result::ERROR_FEATURE_NOT_PRESENT)?,
                ..Default::default()
            };
            self.memory =
                created(|out| (commands.allocate_memory)(device, &info, ptr::null(), out))?;
            checked((commands.bind_buffer_memory)(device, self.handle, self.memory, 0))
        }
    }

    /// # Safety
    /// Nothing may be using the buffer.
    pub unsafe fn destroy(self, gpu: &Gpu) {
        // SAFETY: the caller's contract is the same, and null handles are ignored.
        unsafe {
            (gpu.commands.destroy_buffer)(gpu.handle, self.handle, ptr::null());
            (gpu.commands.free_memory)(gpu.handle, self.memory, ptr::null());
        }
    }
}

fn memory_type(
    memory: &vk::PhysicalDeviceMemoryProperties,
    allowed: u32,
    wanted: Flags,
) -> Option<u32> {
    (0..memory.memory_type_count).find(|&index| {
        let flags = memory.memory_types[index as usize].property_flags;
        // That kind needs a feature.
        allowed & (1 << index) != 0
            && flags.contains(wanted)
            && !flags.contains(Flags::DEVICE_COHERENT_AMD)
    })
}
