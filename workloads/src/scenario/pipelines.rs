//! The ways of making something to bind. None gets a debug name, unless it says so.

use std::ptr;

use anyhow::Result;
use vulkanalia::vk::{
    ExtShaderModuleIdentifierExtensionDeviceCommands, ExtShaderObjectExtensionDeviceCommands,
    KhrPipelineBinaryExtensionDeviceCommands,
};

use super::*;
use crate::shaders::{
    IDLE_FRAGMENT, IDLE_PLAIN, IDLE_SCALED, PAINT_COVER, PAINT_FRAGMENT, SCALED_STEP, Shader,
    TALLY_STEP, VIEWS_FRAGMENT,
};

/// The same code in a module that is destroyed at once, and in the stage's chain.
pub fn inline_code() -> Result<()> {
    let gpu = &Gpu::new(&[Feature::MAINTENANCE_5])?;
    let tally = Tally::new(gpu)?;
    let code = TALLY_STEP.module_info();
    let module = unsafe { gpu.create_shader_module(&code, None) }?;
    let mut info = compute_info(TALLY_STEP.stage_info(module), gpu.layout);
    let from_module = gpu.compute_pipeline_from(info)?;
    unsafe { gpu.destroy_shader_module(module, None) };
    tally.exercise_pipeline(from_module)?;

    info.stage.module = vk::ShaderModule::null();
    info.stage.next = ptr::from_ref(&code).cast();
    tally.exercise_pipeline(gpu.compute_pipeline_from(info)?)
}

/// Three pipelines from one module, of which two have the same constant.
pub fn specialised() -> Result<()> {
    let gpu = &Gpu::new(&[])?;
    let tally = Tally::new(gpu)?;
    let stage = gpu.stage(SCALED_STEP)?;
    let pipeline = |scale| gpu.specialised_pipeline(stage, scale);
    let pipelines = [pipeline(2)?, pipeline(3)?, pipeline(2)?];
    run_both_ways(gpu, |cmd| pipelines.iter().for_each(|&pipeline| tally.step(cmd, pipeline, 5)))?;
    tally.check_runs(&[10, 15, 10])
}

/// Two linked pipelines that differ only in their fragment library, and the second is drawn twice.
pub fn libraries() -> Result<()> {
    type Part = vk::GraphicsPipelineLibraryFlagsEXT;
    let gpu = &Gpu::new(&[Feature::PIPELINE_LIBRARY, Feature::MULTIVIEW])?;
    let painter = Painter::new(gpu)?;
    let pass = painter.pass("linked", 1)?;
    let library = |parts, stages: &[_]| {
        painter.raster(Some(&pass), 0).describe(stages, |mut info| {
            let parts = vk::GraphicsPipelineLibraryCreateInfoEXT::builder().flags(parts).build();
            info.next = ptr::from_ref(&parts).cast();
            info.flags = vk::PipelineCreateFlags::LIBRARY_KHR;
            gpu.graphics_pipeline_from(info)
        })
    };
    let input = library(Part::VERTEX_INPUT_INTERFACE, &[])?;
    let vertex = library(Part::PRE_RASTERIZATION_SHADERS, &[gpu.stage(PAINT_COVER)?])?;
    let output = library(Part::FRAGMENT_OUTPUT_INTERFACE, &[])?;
    let link = |fragment| {
        let parts =
            [input, vertex, library(Part::FRAGMENT_SHADER, &[gpu.stage(fragment)?])?, output];
        let mut parts = vk::PipelineLibraryCreateInfoKHR::builder().libraries(&parts);
        let info = vk::GraphicsPipelineCreateInfo::builder().layout(gpu.layout.handle);
        gpu.graphics_pipeline_from(info.push_next(&mut parts).build())
    };
    let (first, second) = (link(PAINT_FRAGMENT)?, link(VIEWS_FRAGMENT)?);
    run_both_ways(gpu, |cmd| {
        gpu.in_pass(cmd, &pass, || {
            painter.draw(cmd, first, 0, 1);
            (0..2).for_each(|_| painter.draw(cmd, second, 1, 2));
        });
    })?;
    painter.check_runs(&[1, 4])
}

/// A named compute shader in turn with a named pipeline, and a draw with unnamed shaders.
pub fn shader_objects() -> Result<()> {
    let gpu = &Gpu::new(&[Feature::DYNAMIC_RENDERING, Feature::SHADER_OBJECT])?;
    let (tally, painter) = (Tally::new(gpu)?, Painter::new(gpu)?);
    let pipeline = tally.pipeline("pipeline")?;
    let compute = gpu.name(shader_object(gpu, TALLY_STEP)?, "object")?;
    let graphics = [shader_object(gpu, PAINT_COVER)?, shader_object(gpu, PAINT_FRAGMENT)?];
    run_both_ways(gpu, |cmd| unsafe {
        tally.step(cmd, pipeline, 1);
        gpu.cmd_bind_shaders_ext(cmd, &[TALLY_STEP.stage], &[compute]);
        // Binding for drawing leaves the compute shader bound.
        gpu.cmd_bind_shaders_ext(cmd, &[PAINT_COVER.stage, PAINT_FRAGMENT.stage], &graphics);
        (0..2).for_each(|_| tally.dispatch(cmd));
        tally.step(cmd, pipeline, 2);
        painter.rendering(cmd, vk::RenderingFlags::empty(), || {
            set_all_state(gpu, cmd, Painter::cell(0));
            gpu.cmd_draw(cmd, 3, 1, 0, 0);
        });
    })?;
    tally.check_runs(&[1, 1, 1, 2])?;
    painter.check_runs(&[2])
}

fn shader_object(gpu: &Gpu, shader: Shader) -> Result<vk::ShaderEXT> {
    let sets = [gpu.layout.set];
    let mut info = vk::ShaderCreateInfoEXT::builder()
        .stage(shader.stage)
        .code_type(vk::ShaderCodeTypeEXT::SPIRV)
        .code(bytes_of(shader.code))
        .name(shader.entry.to_bytes_with_nul())
        .set_layouts(&sets)
        .push_constant_ranges(&[PUSH_CONSTANTS]);
    if shader.stage == vk::ShaderStageFlags::VERTEX {
        info = info.next_stage(vk::ShaderStageFlags::FRAGMENT);
    }
    let (made, _) = unsafe { gpu.create_shaders_ext(&[info], None) }?;
    Ok(gpu.own(made[0], Device::destroy_shader_ext))
}

fn set_all_state(gpu: &Gpu, cmd: Cmd, area: vk::Rect2D) {
    let one = vk::BlendFactor::ONE;
    let add = vk::ColorBlendEquationEXT::builder()
        .src_color_blend_factor(one)
        .dst_color_blend_factor(one);
    let bindings: [vk::VertexInputBindingDescription2EXT; 0] = [];
    let attributes: [vk::VertexInputAttributeDescription2EXT; 0] = [];
    unsafe {
        gpu.cmd_set_vertex_input_ext(cmd, &bindings, &attributes);
        gpu.cmd_set_primitive_topology(cmd, vk::PrimitiveTopology::TRIANGLE_LIST);
        gpu.cmd_set_primitive_restart_enable(cmd, false);
        gpu.cmd_set_viewport_with_count(cmd, &[viewport(area)]);
        gpu.cmd_set_scissor_with_count(cmd, &[area]);
        gpu.cmd_set_rasterizer_discard_enable(cmd, false);
        gpu.cmd_set_polygon_mode_ext(cmd, vk::PolygonMode::FILL);
        gpu.cmd_set_cull_mode(cmd, vk::CullModeFlags::NONE);
        gpu.cmd_set_front_face(cmd, vk::FrontFace::CLOCKWISE);
        gpu.cmd_set_rasterization_samples_ext(cmd, vk::SampleCountFlags::_1);
        gpu.cmd_set_sample_mask_ext(cmd, vk::SampleCountFlags::_1, Some(&1));
        gpu.cmd_set_alpha_to_coverage_enable_ext(cmd, false);
        gpu.cmd_set_depth_bias_enable(cmd, false);
        gpu.cmd_set_depth_test_enable(cmd, false);
        gpu.cmd_set_depth_write_enable(cmd, false);
        gpu.cmd_set_stencil_test_enable(cmd, false);
        gpu.cmd_set_color_blend_enable_ext(cmd, 0, &[vk::TRUE]);
        gpu.cmd_set_color_blend_equation_ext(cmd, 0, &[add]);
        gpu.cmd_set_color_write_mask_ext(cmd, 0, &[vk::ColorComponentFlags::all()]);
    }
}

/// Runs only a pipeline that was made from a module's identifier and a warm cache.
pub fn module_identifier() -> Result<()> {
    let gpu = &Gpu::new(&[Feature::CACHE_CONTROL, Feature::MODULE_IDENTIFIER])?;
    let cache = unsafe { gpu.create_pipeline_cache(&Default::default(), None) }?;
    gpu.own(cache, Device::destroy_pipeline_cache);
    let compile = |info| -> Result<_> {
        let (made, _) = unsafe { gpu.create_compute_pipelines(cache, &[info], None) }?;
        Ok(gpu.own(made[0], Device::destroy_pipeline))
    };
    let mut info = compute_info(gpu.stage(TALLY_STEP)?, gpu.layout);
    compile(info)?;

    let mut identifier = vk::ShaderModuleIdentifierEXT::default();
    unsafe { gpu.get_shader_module_identifier_ext(info.stage.module, &mut identifier) };
    let link = vk::PipelineShaderStageModuleIdentifierCreateInfoEXT::builder()
        .identifier(&identifier.identifier[..identifier.identifier_size as usize])
        .build();
    info.stage.module = vk::ShaderModule::null();
    info.stage.next = ptr::from_ref(&link).cast();
    info.flags = vk::PipelineCreateFlags::FAIL_ON_PIPELINE_COMPILE_REQUIRED;
    let pipeline = compile(info)?;
    require(!pipeline.is_null(), "a driver that finds cached pipelines by identifier")?;
    Tally::new(gpu)?.exercise_pipeline(pipeline)
}

/// Runs only a pipeline that was made from the driver's binaries, with no module.
pub fn binary() -> Result<()> {
    let gpu = &Gpu::new(&[Feature::MAINTENANCE_5, Feature::PIPELINE_BINARY])?;
    let mut info = compute_info(gpu.stage(TALLY_STEP)?, gpu.layout);
    let capture = vk::PipelineCreateFlags2CreateInfo::builder()
        .flags(vk::PipelineCreateFlags2::CAPTURE_DATA_KHR)
        .build();
    info.next = ptr::from_ref(&capture).cast();
    let source =
        vk::PipelineBinaryCreateInfoKHR::builder().pipeline(gpu.compute_pipeline_from(info)?);
    let mut handles = vk::PipelineBinaryHandlesInfoKHR::default();
    unsafe { gpu.create_pipeline_binaries_khr(&source, None, &mut handles) }?;
    let mut binaries = vec![vk::PipelineBinaryKHR::null(); handles.pipeline_binary_count as usize];
    handles.pipeline_binaries = binaries.as_mut_ptr();
    unsafe { gpu.create_pipeline_binaries_khr(&source, None, &mut handles) }?;
    for &binary in &binaries {
        gpu.own(binary, Device::destroy_pipeline_binary_khr);
    }

    let link = vk::PipelineBinaryInfoKHR::builder().pipeline_binaries(&binaries).build();
    info.next = ptr::from_ref(&link).cast();
    info.stage.module = vk::ShaderModule::null();
    Tally::new(gpu)?.exercise_pipeline(gpu.compute_pipeline_from(info)?)
}

/// Named pipelines, on a driver that keeps statistics. It uses no memory and checks no result, so
/// that a driver which runs nothing will do.
pub fn statistics() -> Result<()> {
    let adapter = Adapter::new(Version::V1_3_0)?;
    let extension = vk::KHR_PIPELINE_EXECUTABLE_PROPERTIES_EXTENSION.name;
    require(adapter.has_extension(&extension), extension)?;
    let mut features = vec![Feature::DYNAMIC_RENDERING, Feature::MAINTENANCE_5];
    features.retain(|feature| feature.is_supported(&adapter));
    let gpu = &Gpu::on(adapter, &features)?;
    let lookup = gpu.adapter.instance.commands().get_device_proc_addr;
    let found = unsafe { lookup(gpu.handle(), c"vkGetPipelineExecutableStatisticsKHR".as_ptr()) };
    println!("the extension's functions are found: {}", found.is_some());

    let wide = vk::PipelineCreateFlags2CreateInfo::default();
    let mut feedback = vk::PipelineCreationFeedback::default();
    let mut first = vk::PipelineCreationFeedbackCreateInfo::builder()
        .pipeline_creation_feedback(&mut feedback)
        .build();
    if gpu.has(Feature::MAINTENANCE_5) {
        first.next = ptr::from_ref(&wide).cast();
    }
    let mut info = compute_info(gpu.stage(IDLE_PLAIN)?, gpu.layout);
    info.next = ptr::from_ref(&first).cast();
    let chained = gpu.name(gpu.compute_pipeline_from(info)?, "chained")?;
    ensure!(wide.flags.is_empty(), "the create info was written to");

    let scaled =
        |scale, name| gpu.name(gpu.specialised_pipeline(gpu.stage(IDLE_SCALED)?, scale)?, name);
    let steps = [chained, scaled(2, "double")?, scaled(3, "triple")?];
    let raster = Raster { layout: gpu.layout.handle, ..Default::default() };
    let paint = gpu.graphics_pipeline("paint", &[PAINT_COVER, IDLE_FRAGMENT], raster)?;
    let area = Painter::cell(0);
    run_both_ways(gpu, |cmd| unsafe {
        for pipeline in steps {
            gpu.cmd_bind_pipeline(cmd, COMPUTE, pipeline);
            gpu.cmd_dispatch(cmd, 1, 1, 1);
        }
        gpu.cmd_begin_rendering(
            cmd,
            &vk::RenderingInfo::builder().render_area(area).layer_count(1),
        );
        gpu.cmd_bind_pipeline(cmd, GRAPHICS, paint);
        gpu.draw_within(cmd, area);
        gpu.cmd_draw(cmd, 3, 1, 0, 0);
        gpu.cmd_end_rendering(cmd);
    })
}

/// Compiles while a write to any file would raise SIGXFSZ. Drivers need files for other things.
pub fn file_size_limit() -> Result<()> {
    let gpu = &Gpu::new(&[])?;
    let tally = Tally::new(gpu)?;
    let mut usual = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    ensure!(unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &mut usual) } == 0);
    let limit = |rlim_cur| unsafe {
        libc::setrlimit(libc::RLIMIT_FSIZE, &libc::rlimit { rlim_cur, ..usual })
    };
    ensure!(limit(1) == 0);
    let pipeline = tally.pipeline("step");
    ensure!(limit(usual.rlim_cur) == 0);
    tally.exercise_pipeline(pipeline?)
}
