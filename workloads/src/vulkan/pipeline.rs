//! Layouts, descriptor sets and pipelines.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::*;
use crate::shaders::{SCALED_STEP, Shader};

pub const COMPUTE: vk::PipelineBindPoint = vk::PipelineBindPoint::COMPUTE;
pub const GRAPHICS: vk::PipelineBindPoint = vk::PipelineBindPoint::GRAPHICS;

/// Every layout has these.
pub const PUSH_CONSTANTS: vk::PushConstantRange =
    vk::PushConstantRange { stage_flags: vk::ShaderStageFlags::ALL, offset: 0, size: 16 };

/// A pipeline layout with one set.
#[derive(Clone, Copy, Default)]
pub struct Layout {
    pub handle: vk::PipelineLayout,
    pub set: vk::DescriptorSetLayout,
}

#[derive(Clone, Copy)]
pub enum Binding {
    Buffer(vk::Buffer),
    Sampled(vk::ImageView),
    Storage(vk::ImageView),
    Scene(vk::AccelerationStructureKHR),
}

impl Binding {
    fn descriptor_type(self) -> vk::DescriptorType {
        match self {
            Self::Buffer(_) => vk::DescriptorType::STORAGE_BUFFER,
            Self::Sampled(_) => vk::DescriptorType::SAMPLED_IMAGE,
            Self::Storage(_) => vk::DescriptorType::STORAGE_IMAGE,
            Self::Scene(_) => vk::DescriptorType::ACCELERATION_STRUCTURE_KHR,
        }
    }
}

/// The fixed state of a graphics pipeline. Its viewport and scissor are dynamic.
#[derive(Clone, Copy, Default)]
pub struct Raster<'a> {
    pub layout: vk::PipelineLayout,
    /// Null for dynamic rendering.
    pub pass: vk::RenderPass,
    pub subpass: u32,
    pub view_mask: u32,
    pub color: Option<vk::Format>,
    pub additive: bool,
    pub depth_test: bool,
    pub vertex_bindings: &'a [vk::VertexInputBindingDescription],
    pub vertex_attributes: &'a [vk::VertexInputAttributeDescription],
}

impl Raster<'_> {
    /// Lends the create info, which points into this call's stack.
    pub fn describe<T>(
        &self,
        stages: &[vk::PipelineShaderStageCreateInfo],
        create: impl FnOnce(vk::GraphicsPipelineCreateInfo) -> T,
    ) -> T {
        let vertices = vk::PipelineVertexInputStateCreateInfo::builder()
            .vertex_binding_descriptions(self.vertex_bindings)
            .vertex_attribute_descriptions(self.vertex_attributes);
        let assembly = vk::PipelineInputAssemblyStateCreateInfo::builder()
            .topology(vk::PrimitiveTopology::TRIANGLE_LIST);
        let viewport =
            vk::PipelineViewportStateCreateInfo::builder().viewport_count(1).scissor_count(1);
        let rasterization = vk::PipelineRasterizationStateCreateInfo::builder().line_width(1.0);
        let samples = vk::PipelineMultisampleStateCreateInfo::builder()
            .rasterization_samples(vk::SampleCountFlags::_1);
        let depth = vk::PipelineDepthStencilStateCreateInfo::builder()
            .depth_test_enable(self.depth_test)
            .depth_write_enable(self.depth_test)
            .depth_compare_op(vk::CompareOp::LESS_OR_EQUAL);
        let attachment = self.color.map(|_| {
            vk::PipelineColorBlendAttachmentState::builder()
                .blend_enable(self.additive)
                .src_color_blend_factor(vk::BlendFactor::ONE)
                .dst_color_blend_factor(vk::BlendFactor::ONE)
                .color_write_mask(vk::ColorComponentFlags::all())
        });
        let blend =
            vk::PipelineColorBlendStateCreateInfo::builder().attachments(attachment.as_slice());
        let dynamic = vk::PipelineDynamicStateCreateInfo::builder()
            .dynamic_states(&[vk::DynamicState::VIEWPORT, vk::DynamicState::SCISSOR]);
        let mut rendering = vk::PipelineRenderingCreateInfo::builder()
            .view_mask(self.view_mask)
            .color_attachment_formats(self.color.as_slice());
        let mut info = vk::GraphicsPipelineCreateInfo::builder()
            .stages(stages)
            .vertex_input_state(&vertices)
            .input_assembly_state(&assembly)
            .viewport_state(&viewport)
            .rasterization_state(&rasterization)
            .multisample_state(&samples)
            .depth_stencil_state(&depth)
            .color_blend_state(&blend)
            .dynamic_state(&dynamic)
            .layout(self.layout)
            .render_pass(self.pass)
            .subpass(self.subpass);
        if self.pass.is_null() {
            info = info.push_next(&mut rendering);
        }
        create(info.build())
    }
}

impl Shader {
    pub fn module_info(self) -> vk::ShaderModuleCreateInfo {
        vk::ShaderModuleCreateInfo::builder()
            .code_size(size_of_val(self.code))
            .code(self.code)
            .build()
    }

    pub fn stage_info(self, module: vk::ShaderModule) -> vk::PipelineShaderStageCreateInfo {
        vk::PipelineShaderStageCreateInfo::builder()
            .stage(self.stage)
            .module(module)
            .name(self.entry.to_bytes_with_nul())
            .build()
    }
}

impl Gpu {
    pub fn new_layout(&self, bindings: &[vk::DescriptorType]) -> Result<Layout> {
        let set = self.set_layout(bindings, vk::DescriptorSetLayoutCreateFlags::empty())?;
        let handle = self.own(self.unowned_layout(set)?, Device::destroy_pipeline_layout);
        Ok(Layout { handle, set })
    }

    pub fn set_layout(
        &self,
        types: &[vk::DescriptorType],
        flags: vk::DescriptorSetLayoutCreateFlags,
    ) -> Result<vk::DescriptorSetLayout> {
        let bindings: Vec<_> = (0..)
            .zip(types)
            .map(|(binding, &descriptor_type)| {
                vk::DescriptorSetLayoutBinding::builder()
                    .binding(binding)
                    .descriptor_type(descriptor_type)
                    .descriptor_count(1)
                    .stage_flags(vk::ShaderStageFlags::ALL)
            })
            .collect();
        let info = vk::DescriptorSetLayoutCreateInfo::builder().flags(flags).bindings(&bindings);
        let layout = unsafe { self.create_descriptor_set_layout(&info, None) }?;
        Ok(self.own(layout, Device::destroy_descriptor_set_layout))
    }

    pub fn unowned_layout(&self, set: vk::DescriptorSetLayout) -> Result<vk::PipelineLayout> {
        let sets = [set];
        let info = vk::PipelineLayoutCreateInfo::builder()
            .set_layouts(&sets)
            .push_constant_ranges(&[PUSH_CONSTANTS]);
        Ok(unsafe { self.create_pipeline_layout(&info, None) }?)
    }

    pub fn descriptor_set(
        &self,
        layout: Layout,
        bindings: &[Binding],
    ) -> Result<vk::DescriptorSet> {
        let sizes: Vec<_> = (bindings.iter().map(|binding| binding.descriptor_type()))
            .map(|type_| vk::DescriptorPoolSize { type_, descriptor_count: 1 })
            .collect();
        let info = vk::DescriptorPoolCreateInfo::builder().max_sets(1).pool_sizes(&sizes);
        let pool = unsafe { self.create_descriptor_pool(&info, None) }?;
        let layouts = [layout.set];
        let info = vk::DescriptorSetAllocateInfo::builder()
            .descriptor_pool(self.own(pool, Device::destroy_descriptor_pool))
            .set_layouts(&layouts);
        let set = unsafe { self.allocate_descriptor_sets(&info) }?[0];
        for (index, &binding) in (0..).zip(bindings) {
            let write = vk::WriteDescriptorSet::builder()
                .dst_set(set)
                .dst_binding(index)
                .descriptor_type(binding.descriptor_type());
            let update = |write: vk::WriteDescriptorSetBuilder| unsafe {
                self.update_descriptor_sets(&[write], &[] as &[vk::CopyDescriptorSet]);
            };
            match binding {
                Binding::Buffer(buffer) => update(write.buffer_info(&[whole_buffer(buffer)])),
                Binding::Sampled(view) | Binding::Storage(view) => {
                    let image = vk::DescriptorImageInfo::builder().image_view(view);
                    update(write.image_info(&[image.image_layout(GENERAL)]));
                }
                Binding::Scene(scene) => {
                    let scenes = [scene];
                    let mut link = vk::WriteDescriptorSetAccelerationStructureKHR::builder()
                        .acceleration_structures(&scenes);
                    let mut write = write.push_next(&mut link);
                    write.descriptor_count = 1;
                    update(write);
                }
            }
        }
        Ok(set)
    }

    pub fn stage(&self, shader: Shader) -> Result<vk::PipelineShaderStageCreateInfo> {
        let module = unsafe { self.create_shader_module(&shader.module_info(), None) }?;
        Ok(shader.stage_info(self.own(module, Device::destroy_shader_module)))
    }

    pub fn compute_pipeline(
        &self,
        name: &str,
        shader: Shader,
        layout: Layout,
    ) -> Result<vk::Pipeline> {
        let info = compute_info(self.stage(shader)?, layout);
        self.name(self.compute_pipeline_from(info)?, name)
    }

    pub fn compute_pipeline_from(
        &self,
        info: vk::ComputePipelineCreateInfo,
    ) -> Result<vk::Pipeline> {
        let (made, _) =
            unsafe { self.create_compute_pipelines(Default::default(), &[info], None) }?;
        Ok(self.own(made[0], Device::destroy_pipeline))
    }

    /// Sets specialisation constant 0.
    pub fn specialised_pipeline(
        &self,
        mut stage: vk::PipelineShaderStageCreateInfo,
        constant: u32,
    ) -> Result<vk::Pipeline> {
        let entries = [vk::SpecializationMapEntry { constant_id: 0, offset: 0, size: 4 }];
        let data = constant.to_ne_bytes();
        let constants = vk::SpecializationInfo::builder().map_entries(&entries).data(&data).build();
        stage.specialization_info = &constants;
        self.compute_pipeline_from(compute_info(stage, self.layout))
    }

    /// Compiles pipelines for `duration`. One compile can take no time, in a driver with a cache.
    pub fn compile_variants(&self, duration: Duration) -> Result<()> {
        let stage = self.stage(SCALED_STEP)?;
        let start = Instant::now();
        (0..)
            .take_while(|_| start.elapsed() < duration)
            .try_for_each(|variant| self.specialised_pipeline(stage, variant).map(drop))
    }

    pub fn graphics_pipeline(
        &self,
        name: &str,
        shaders: &[Shader],
        raster: Raster,
    ) -> Result<vk::Pipeline> {
        let stages: Vec<_> =
            shaders.iter().map(|&shader| self.stage(shader)).collect::<Result<_>>()?;
        self.name(raster.describe(&stages, |info| self.graphics_pipeline_from(info))?, name)
    }

    pub fn graphics_pipeline_from(
        &self,
        info: vk::GraphicsPipelineCreateInfo,
    ) -> Result<vk::Pipeline> {
        let (made, _) =
            unsafe { self.create_graphics_pipelines(Default::default(), &[info], None) }?;
        Ok(self.own(made[0], Device::destroy_pipeline))
    }

    pub fn push(&self, cmd: Cmd, layout: Layout, words: &[u32]) {
        let stages = PUSH_CONSTANTS.stage_flags;
        unsafe { self.cmd_push_constants(cmd, layout.handle, stages, 0, bytes_of(words)) };
    }

    pub fn bind_set(
        &self,
        cmd: Cmd,
        point: vk::PipelineBindPoint,
        layout: Layout,
        set: vk::DescriptorSet,
    ) {
        unsafe { self.cmd_bind_descriptor_sets(cmd, point, layout.handle, 0, &[set], &[]) };
    }
}

pub fn compute_info(
    stage: vk::PipelineShaderStageCreateInfo,
    layout: Layout,
) -> vk::ComputePipelineCreateInfo {
    vk::ComputePipelineCreateInfo { stage, layout: layout.handle, ..Default::default() }
}

pub fn whole_buffer(buffer: vk::Buffer) -> vk::DescriptorBufferInfo {
    vk::DescriptorBufferInfo { buffer, offset: 0, range: vk::WHOLE_SIZE }
}
