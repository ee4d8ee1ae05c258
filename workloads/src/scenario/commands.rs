//! Each kind of draw and dispatch.

use anyhow::Result;
use vulkanalia::vk::{
    ExtMeshShaderExtensionDeviceCommands, KhrDrawIndirectCountExtensionDeviceCommands,
};

use super::arguments::with_scratch;
use super::*;
use crate::shaders::{MESH_COVER, PAINT_FRAGMENT, TALLY_STEP};

fn bind_indices(gpu: &Gpu, cmd: Cmd, indices: HostBuffer) {
    unsafe { gpu.cmd_bind_index_buffer(cmd, indices.handle, 0, vk::IndexType::UINT32) };
}

pub fn draws() -> Result<()> {
    let gpu = &Gpu::new(&[Feature::DRAW_COUNT])?;
    require(gpu.adapter.core_features().multi_draw_indirect == vk::TRUE, "multiDrawIndirect")?;
    let painter = Painter::new(gpu)?;
    let pass = painter.pass("draws", 1)?;
    let pipeline = |name| painter.pipeline(name, Some(&pass), 0);
    let (plain, indexed) = (pipeline("plain")?, pipeline("indexed")?);
    let (indirect, counted) = (pipeline("indirect")?, pipeline("counted")?);
    let indices = gpu.host_buffer(&[0, 1, 2, 2, 1, 0])?;
    // One triangle and then six, whether read as indexed draws or not.
    let arguments = gpu.host_buffer(&[3, 1, 0, 0, 0, 6, 3, 0, 0, 0])?.handle;
    let count = gpu.host_buffer(&[1])?.handle;
    let clear = vk::ClearAttachment::builder()
        .aspect_mask(vk::ImageAspectFlags::COLOR)
        .clear_value(vk::ClearValue { color: vk::ClearColorValue { float32: [50.0; 4] } })
        .build();
    let cleared = vk::ClearRect { rect: Painter::cell(6), base_array_layer: 0, layer_count: 1 };
    run_both_ways(gpu, |cmd| {
        gpu.in_pass(cmd, &pass, || unsafe {
            bind_indices(gpu, cmd, indices);
            painter.aim(cmd, plain, 0, 1);
            gpu.cmd_draw(cmd, 6, 2, 0, 0);
            // A draw of nothing is still a command.
            gpu.cmd_draw(cmd, 0, 1, 0, 0);
            painter.aim(cmd, indexed, 1, 2);
            gpu.cmd_draw_indexed(cmd, 6, 3, 0, 0, 0);
            painter.aim(cmd, indirect, 2, 3);
            gpu.cmd_draw_indirect(cmd, arguments, 0, 2, 20);
            painter.aim(cmd, indirect, 3, 4);
            gpu.cmd_draw_indexed_indirect(cmd, arguments, 20, 1, 20);
            painter.aim(cmd, counted, 4, 5);
            gpu.cmd_draw_indirect_count_khr(cmd, arguments, 0, count, 0, 2, 20);
            painter.aim(cmd, counted, 5, 6);
            gpu.cmd_draw_indexed_indirect_count_khr(cmd, arguments, 20, count, 0, 1, 20);
            with_scratch([cleared], |rects| gpu.cmd_clear_attachments(cmd, &[clear], rects));
        });
    })?;
    painter.check(&[RUNS * 4, RUNS * 12, RUNS * 21, RUNS * 24, RUNS * 5, RUNS * 36, 50])
}

/// The arrays have a stride wider than their items, with junk between.
pub fn multi_draw() -> Result<()> {
    const JUNK: u32 = 3000;
    let gpu = &Gpu::new(&[Feature::MULTI_DRAW])?;
    let painter = Painter::new(gpu)?;
    let pass = painter.pass("multi-draw", 1)?;
    let plain = painter.pipeline("multi", Some(&pass), 0)?;
    let indexed = painter.pipeline("multi indexed", Some(&pass), 0)?;
    let indices = gpu.host_buffer(&[0, 1, 2, 2, 1, 0])?;
    let vk::DeviceCommands { cmd_draw_multi_ext, cmd_draw_multi_indexed_ext, .. } = *gpu.commands();
    run_both_ways(gpu, |cmd| {
        gpu.in_pass(cmd, &pass, || unsafe {
            painter.aim(cmd, plain, 0, 1);
            with_scratch([0, 3, JUNK, JUNK, 3, 6, JUNK, JUNK, 0, 9], |draws| {
                cmd_draw_multi_ext(cmd, 3, draws.as_ptr().cast(), 1, 0, 16);
            });
            bind_indices(gpu, cmd, indices);
            painter.aim(cmd, indexed, 1, 2);
            with_scratch([0, 6, 0, JUNK, 3, 3, 0], |draws| {
                with_scratch([3], |offset| {
                    let (draws, offset) = (draws.as_ptr().cast(), offset.as_ptr());
                    cmd_draw_multi_indexed_ext(cmd, 2, draws, 1, 0, 16, offset);
                });
            });
        });
    })?;
    painter.check_runs(&[6, 6])
}

pub fn mesh() -> Result<()> {
    let gpu = &Gpu::new(&[Feature::MESH_SHADER])?;
    let painter = Painter::new(gpu)?;
    let pass = painter.pass("meshes", 1)?;
    let raster = painter.raster(Some(&pass), 0);
    let pipeline = |name| gpu.graphics_pipeline(name, &[MESH_COVER, PAINT_FRAGMENT], raster);
    let (direct, indirect) = (pipeline("mesh")?, pipeline("mesh indirect")?);
    let arguments = gpu.host_buffer(&[5, 1, 1])?.handle;
    run_both_ways(gpu, |cmd| {
        gpu.in_pass(cmd, &pass, || unsafe {
            painter.aim(cmd, direct, 0, 1);
            gpu.cmd_draw_mesh_tasks_ext(cmd, 2, 3, 1);
            painter.aim(cmd, indirect, 1, 2);
            gpu.cmd_draw_mesh_tasks_indirect_ext(cmd, arguments, 0, 1, 12);
        });
    })?;
    painter.check_runs(&[6, 10])
}

pub fn dispatches() -> Result<()> {
    let gpu = &Gpu::new(&[])?;
    let tally = Tally::new(gpu)?;
    let (direct, indirect) = (tally.pipeline("direct")?, tally.pipeline("indirect")?);
    let mut info = compute_info(gpu.stage(TALLY_STEP)?, gpu.layout);
    info.flags = vk::PipelineCreateFlags::DISPATCH_BASE;
    let based = gpu.name(gpu.compute_pipeline_from(info)?, "based")?;
    let arguments = gpu.host_buffer(&[0, 5, 1, 2])?.handle;
    run_both_ways(gpu, |cmd| unsafe {
        tally.step(cmd, direct, 1);
        gpu.cmd_dispatch(cmd, 5, 5, 4);
        gpu.barrier(cmd);
        tally.bind(cmd, indirect, 2);
        gpu.cmd_dispatch_indirect(cmd, arguments, 4);
        gpu.barrier(cmd);
        // Drivers disagree on whether the shader sees another base.
        tally.bind(cmd, based, 3);
        for _ in 0..2 {
            gpu.cmd_dispatch_base(cmd, 0, 0, 0, 2, 1, 1);
            gpu.barrier(cmd);
        }
    })?;
    tally.check_runs(&[1, 100, 20, 6, 6])
}
