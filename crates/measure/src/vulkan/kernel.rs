//! The smallest dispatch that behaves like a real one. A driver skips one that writes nothing.

use std::ptr;

use vulkanalia::vk::{self, Handle};

use super::buffer::Buffer;
use super::{Gpu, created};

/// SPIR-V 1.0 for a compute shader of one invocation, which doubles a word of binding 0.
#[rustfmt::skip]
const SHADER: &[u32] = &[
    0x0723_0203, 0x0001_0000, 0, 14, 0,
    2 << 16 | 17, 1,                    // OpCapability Shader
    3 << 16 | 14, 0, 1,                 // OpMemoryModel Logical GLSL450
    5 << 16 | 15, 5, 1, MAIN, 0,        // OpEntryPoint GLCompute %1 "main"
    6 << 16 | 16, 1, 17, 1, 1, 1,       // OpExecutionMode %1 LocalSize 1 1 1
    3 << 16 | 71, 5, 3,                 // OpDecorate %5 BufferBlock
    5 << 16 | 72, 5, 0, 35, 0,          // OpMemberDecorate %5 0 Offset 0
    4 << 16 | 71, 8, 34, 0,             // OpDecorate %8 DescriptorSet 0
    4 << 16 | 71, 8, 33, 0,             // OpDecorate %8 Binding 0
    2 << 16 | 19, 2,                    // %2 = OpTypeVoid
    3 << 16 | 33, 3, 2,                 // %3 = OpTypeFunction %2
    4 << 16 | 21, 4, 32, 0,             // %4 = OpTypeInt 32 0
    3 << 16 | 30, 5, 4,                 // %5 = OpTypeStruct %4
    4 << 16 | 32, 6, 2, 5,              // %6 = OpTypePointer Uniform %5
    4 << 16 | 32, 7, 2, 4,              // %7 = OpTypePointer Uniform %4
    4 << 16 | 59, 6, 8, 2,              // %8 = OpVariable %6 Uniform
    4 << 16 | 43, 4, 9, 0,              // %9 = OpConstant %4 0
    5 << 16 | 54, 2, 1, 0, 3,           // %1 = OpFunction %2 None %3
    2 << 16 | 248, 10,                  // %10 = OpLabel
    5 << 16 | 65, 7, 11, 8, 9,          // %11 = OpAccessChain %7 %8 %9
    4 << 16 | 61, 4, 12, 11,            // %12 = OpLoad %4 %11
    5 << 16 | 128, 4, 13, 12, 12,       // %13 = OpIAdd %4 %12 %12
    3 << 16 | 62, 11, 13,               // OpStore %11 %13
    1 << 16 | 253,                      // OpReturn
    1 << 16 | 56,                       // OpFunctionEnd
];
const MAIN: u32 = u32::from_le_bytes(*b"main");

const STORAGE: vk::DescriptorType = vk::DescriptorType::STORAGE_BUFFER;
const COMPUTE: vk::ShaderStageFlags = vk::ShaderStageFlags::COMPUTE;

#[derive(Default)]
pub struct Kernel {
    word: Buffer,
    set_layout: vk::DescriptorSetLayout,
    pool: vk::DescriptorPool,
    set: vk::DescriptorSet,
    module: vk::ShaderModule,
    layout: vk::PipelineLayout,
    pipeline: vk::Pipeline,
}

impl Kernel {
    /// # Safety
    /// The device must be alive until [`Self::destroy`] has been called.
    pub unsafe fn new(gpu: &Gpu) -> Result<Self, vk::Result> {
        let mut kernel = Self::default();
        // SAFETY: the caller's contract is the same, and nothing uses the kernel yet.
        unsafe {
            let built = kernel.create_set(gpu).and_then(|()| kernel.create_pipeline(gpu));
            built.inspect_err(|_| kernel.destroy(gpu))?;
        }
        Ok(kernel)
    }

    unsafe fn create_set(&mut self, gpu: &Gpu) -> Result<(), vk::Result> {
        let (device, commands) = (gpu.handle, &gpu.commands);
        let binding = vk::DescriptorSetLayoutBinding {
            descriptor_type: STORAGE,
            descriptor_count: 1,
            stage_flags: COMPUTE,
            ..Default::default()
        };
        let layout = vk::DescriptorSetLayoutCreateInfo {
            binding_count: 1,
            bindings: &binding,
            ..Default::default()
        };
        let size = vk::DescriptorPoolSize { type_: STORAGE, descriptor_count: 1 };
        let pool = vk::DescriptorPoolCreateInfo {
            max_sets: 1,
            pool_size_count: 1,
            pool_sizes: &size,
            ..Default::default()
        };
        // SAFETY: the device is alive, and each object is used only once it exists.
        unsafe {
            let usage = vk::BufferUsageFlags::STORAGE_BUFFER;
            self.word.create(gpu, 4, usage, &[vk::MemoryPropertyFlags::DEVICE_LOCAL])?;
            self.set_layout = created(|out| {
                (commands.create_descriptor_set_layout)(device, &layout, ptr::null(), out)
            })?;
            self.pool =
                created(|out| (commands.create_descriptor_pool)(device, &pool, ptr::null(), out))?;
            let set = vk::DescriptorSetAllocateInfo {
                descriptor_pool: self.pool,
                descriptor_set_count: 1,
                set_layouts: &self.set_layout,
                ..Default::default()
            };
            self.set = created(|out| (commands.allocate_descriptor_sets)(device, &set, out))?;
            let word = vk::DescriptorBufferInfo { buffer: self.word.handle, offset: 0, range: 4 };
            let write = vk::WriteDescriptorSet {
                dst_set: self.set,
                descriptor_count: 1,
                descriptor_type: STORAGE,
                buffer_info: &word,
                ..Default::default()
            };
            (commands.update_descriptor_sets)(device, 1, &write, 0, ptr::null());
        }
        Ok(())
    }

    unsafe fn create_pipeline(&mut self, gpu: &Gpu) -> Result<(), vk::Result> {
        let (device, commands) = (gpu.handle, &gpu.commands);
        let code = vk::ShaderModuleCreateInfo {
            code_size: size_of_val(SHADER),
            code: SHADER.as_ptr(),
            ..Default::default()
        };
        let layout = vk::PipelineLayoutCreateInfo {
            set_layout_count: 1,
            set_layouts: &self.set_layout,
            ..Default::default()
        };
        // SAFETY: the device is alive, and each object is used only once it exists.
        unsafe {
            self.module =
                created(|out| (commands.create_shader_module)(device, &code, ptr::null(), out))?;
            self.layout = created(|out| {
                (commands.create_pipeline_layout)(device, &layout, ptr::null(), out)
            })?;
            let stage = vk::PipelineShaderStageCreateInfo {
                stage: COMPUTE,
                module: self.module,
                name: c"main".as_ptr(),
                ..Default::default()
            };
            let info =
                vk::ComputePipelineCreateInfo { stage, layout: self.layout, ..Default::default() };
            let create = commands.create_compute_pipelines;
            self.pipeline =
                created(|out| create(device, Handle::null(), 1, &info, ptr::null(), out))?;
        }
        Ok(())
    }

    /// # Safety
    /// `buffer` must be recording, for a compute queue.
    pub unsafe fn bind(&self, gpu: &Gpu, buffer: vk::CommandBuffer) {
        let (point, bind_sets) =
            (vk::PipelineBindPoint::COMPUTE, gpu.commands.cmd_bind_descriptor_sets);
        // SAFETY: the caller's contract is the same.
        unsafe {
            (gpu.commands.cmd_bind_pipeline)(buffer, point, self.pipeline);
            bind_sets(buffer, point, self.layout, 0, 1, &self.set, 0, ptr::null());
        }
    }

    /// # Safety
    /// Nothing may be using the kernel.
    pub unsafe fn destroy(&self, gpu: &Gpu) {
        let (device, commands) = (gpu.handle, &gpu.commands);
        // SAFETY: the caller's contract is the same, and null handles are ignored.
        unsafe {
            (commands.destroy_pipeline)(device, self.pipeline, ptr::null());
            (commands.destroy_pipeline_layout)(device, self.layout, ptr::null());
            (commands.destroy_shader_module)(device, self.module, ptr::null());
            (commands.destroy_descriptor_pool)(device, self.pool, ptr::null());
            (commands.destroy_descriptor_set_layout)(device, self.set_layout, ptr::null());
            self.word.destroy(gpu);
        }
    }
}
