//! Draws and dispatches that few programs make.

use anyhow::Result;
use vulkanalia::vk::{
    ExtConditionalRenderingExtensionDeviceCommands,
    ExtDeviceGeneratedCommandsExtensionDeviceCommands, ExtTransformFeedbackExtensionDeviceCommands,
};

use super::*;
use crate::assembled::tessellation_and_geometry;
use crate::shaders::{NUMBERED_COVER, PAINT_COVER, PAINT_FRAGMENT, SPIN_COMPUTE};

/// A multi-draw of 3, 6 and 9 vertices, whose picture changes if it is split into single draws.
pub fn draw_index() -> Result<()> {
    let gpu = &Gpu::new(&[Feature::MULTI_DRAW, Feature::DRAW_PARAMETERS])?;
    let painter = Painter::new(gpu)?;
    let pass = painter.pass("numbered", 1)?;
    let raster = painter.raster(Some(&pass), 0);
    let pipeline = gpu.graphics_pipeline("numbered", &[NUMBERED_COVER, PAINT_FRAGMENT], raster)?;
    let draws =
        [3, 6, 9].map(|vertex_count| vk::MultiDrawInfoEXT { first_vertex: 0, vertex_count });
    run_both_ways(gpu, |cmd| {
        gpu.in_pass(cmd, &pass, || unsafe {
            painter.aim(cmd, pipeline, 0, 1);
            (gpu.commands().cmd_draw_multi_ext)(cmd, 3, draws.as_ptr(), 1, 0, 8);
        });
    })?;
    painter.check_runs(&[2])
}

/// Five instances of two triangles.
pub fn byte_count() -> Result<()> {
    const STRIDE: u32 = 16;
    let gpu = &Gpu::new(&[Feature::TRANSFORM_FEEDBACK])?;
    let painter = Painter::new(gpu)?;
    let pass = painter.pass("fed back", 1)?;
    let pipeline = painter.pipeline("fed back", Some(&pass), 0)?;
    let bytes = gpu.host_buffer(&[6 * STRIDE])?.handle;
    run_both_ways(gpu, |cmd| {
        gpu.in_pass(cmd, &pass, || unsafe {
            painter.aim(cmd, pipeline, 0, 1);
            gpu.cmd_draw_indirect_byte_count_ext(cmd, 5, 0, bytes, 0, 0, STRIDE);
        });
    })?;
    painter.check_runs(&[10])
}

/// A pipeline with five stages, and two vertices, which are too few for a patch.
pub fn five_stages() -> Result<()> {
    let gpu = &Gpu::new(&[Feature::TESSELLATION_AND_GEOMETRY])?;
    let painter = Painter::new(gpu)?;
    let pass = painter.pass("five stages", 1)?;
    let [control, evaluation, geometry] = tessellation_and_geometry();
    let shaders = [PAINT_COVER, control, evaluation, geometry, PAINT_FRAGMENT];
    let stages: Vec<_> = shaders.iter().map(|&shader| gpu.stage(shader)).collect::<Result<_>>()?;
    let pipeline = painter.raster(Some(&pass), 0).describe(&stages, |mut info| {
        let patches = vk::PipelineInputAssemblyStateCreateInfo::builder()
            .topology(vk::PrimitiveTopology::PATCH_LIST);
        let points = vk::PipelineTessellationStateCreateInfo::builder().patch_control_points(3);
        (info.input_assembly_state, info.tessellation_state) = (&*patches, &*points);
        gpu.graphics_pipeline_from(info)
    })?;
    run_both_ways(gpu, |cmd| {
        gpu.in_pass(cmd, &pass, || unsafe {
            painter.aim(cmd, pipeline, 0, 1);
            gpu.cmd_draw(cmd, 2, 1, 0, 0);
        });
    })?;
    painter.check(&[])
}

/// A dispatch of 2^36 invocations and a draw of 3 * 2^32 vertices, which a condition skips.
pub fn huge_and_skipped() -> Result<()> {
    let gpu = &Gpu::new(&[Feature::CONDITIONAL_RENDERING])?;
    let (tally, painter) = (Tally::new(gpu)?, Painter::new(gpu)?);
    let pass = painter.pass("huge", 1)?;
    let draw = painter.pipeline("huge draw", Some(&pass), 0)?;
    let dispatch = gpu.compute_pipeline("huge dispatch", SPIN_COMPUTE, gpu.layout)?;
    let never =
        vk::ConditionalRenderingBeginInfoEXT::builder().buffer(gpu.host_buffer(&[0])?.handle);
    run_both_ways(gpu, |cmd| unsafe {
        gpu.cmd_begin_conditional_rendering_ext(cmd, &never);
        tally.bind(cmd, dispatch, 1);
        gpu.cmd_dispatch(cmd, 1 << 10, 1 << 10, 1 << 10);
        gpu.in_pass(cmd, &pass, || {
            painter.aim(cmd, draw, 0, 1);
            gpu.cmd_draw(cmd, 3 << 16, 1 << 16, 0, 0);
        });
        gpu.cmd_end_conditional_rendering_ext(cmd);
    })?;
    tally.check([])?;
    painter.check(&[])
}

/// One generated dispatch of five workgroups.
pub fn generated() -> Result<()> {
    let features = [Feature::DEVICE_ADDRESS, Feature::MAINTENANCE_5, Feature::GENERATED_COMMANDS];
    let gpu = &Gpu::new(&features)?;
    let tally = Tally::new(gpu)?;
    let pipeline = tally.pipeline("generated")?;
    let tokens = [vk::IndirectCommandsLayoutTokenEXT::builder()
        .type_(vk::IndirectCommandsTokenTypeEXT::DISPATCH)];
    let info = vk::IndirectCommandsLayoutCreateInfoEXT::builder()
        .shader_stages(vk::ShaderStageFlags::COMPUTE)
        .indirect_stride(12)
        .tokens(&tokens);
    let layout = unsafe { gpu.create_indirect_commands_layout_ext(&info, None) }?;
    gpu.own(layout, Device::destroy_indirect_commands_layout_ext);

    let mut bound = vk::GeneratedCommandsPipelineInfoEXT::builder().pipeline(pipeline);
    let plan = vk::GeneratedCommandsMemoryRequirementsInfoEXT::builder()
        .indirect_commands_layout(layout)
        .max_sequence_count(1)
        .push_next(&mut bound);
    let mut needs = vk::MemoryRequirements2::default();
    unsafe { gpu.get_generated_commands_memory_requirements_ext(&plan, &mut needs) };
    let needs = needs.memory_requirements;
    let scratch = if needs.size == 0 { 0 } else { gpu.address(gpu.preprocess_buffer(needs)?) };
    let info = vk::GeneratedCommandsInfoEXT::builder()
        .shader_stages(vk::ShaderStageFlags::COMPUTE)
        .indirect_commands_layout(layout)
        .indirect_address(gpu.address(gpu.host_buffer(&[5, 1, 1])?.handle))
        .indirect_address_size(12)
        .preprocess_address(scratch)
        .preprocess_size(needs.size)
        .max_sequence_count(1)
        .push_next(&mut bound);
    run_both_ways(gpu, |cmd| {
        tally.bind(cmd, pipeline, 2);
        unsafe { gpu.cmd_execute_generated_commands_ext(cmd, false, &info) };
        gpu.barrier(cmd);
    })?;
    tally.check_runs(&[10])
}
