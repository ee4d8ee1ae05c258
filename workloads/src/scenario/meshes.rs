//! The six mesh draws, with and without a task shader.

use anyhow::Result;
use vulkanalia::vk::{ExtMeshShaderExtensionDeviceCommands, NvMeshShaderExtensionDeviceCommands};

use super::*;
use crate::assembled::{nv_cover, nv_twice};
use crate::shaders::{MESH_COVER, MESH_TWICE, PAINT_COVER, PAINT_FRAGMENT, SPIN_FRAGMENT};

/// Six workgroups with no task shader. Then, with one: six, two indirect draws, and a counted one.
pub fn every_draw(nv: bool) -> Result<()> {
    let (features, task, mesh) = match nv {
        true => ([Feature::NV_MESH_SHADER, Feature::NV_TASK_SHADER], nv_twice(), nv_cover()),
        false => ([Feature::MESH_SHADER, Feature::TASK_SHADER], MESH_TWICE, MESH_COVER),
    };
    let gpu = &Gpu::new(&[features[0], features[1], Feature::DRAW_COUNT])?;
    require(gpu.adapter.core_features().multi_draw_indirect == vk::TRUE, "multiDrawIndirect")?;
    let painter = Painter::new(gpu)?;
    let pass = painter.pass("meshes", 1)?;
    let raster = painter.raster(Some(&pass), 0);
    let alone = gpu.graphics_pipeline("alone", &[mesh, PAINT_FRAGMENT], raster)?;
    let tasked = gpu.graphics_pipeline("tasked", &[task, mesh, PAINT_FRAGMENT], raster)?;
    // Five workgroups and then four, in either extension's layout.
    let arguments = gpu.host_buffer(&[5, 1, 1, 4, 1, 1])?.handle;
    let count = gpu.host_buffer(&[1])?.handle;
    run_both_ways(gpu, |cmd| {
        gpu.in_pass(cmd, &pass, || unsafe {
            for (cell, pipeline) in [alone, tasked].into_iter().enumerate() {
                painter.aim(cmd, pipeline, cell, 1);
                match nv {
                    true => gpu.cmd_draw_mesh_tasks_nv(cmd, 6, 0),
                    false => gpu.cmd_draw_mesh_tasks_ext(cmd, 1, 2, 3),
                }
            }
            painter.aim(cmd, tasked, 2, 1);
            if nv {
                gpu.cmd_draw_mesh_tasks_indirect_nv(cmd, arguments, 0, 2, 12);
                gpu.cmd_draw_mesh_tasks_indirect_count_nv(cmd, arguments, 0, count, 0, 2, 12);
            } else {
                gpu.cmd_draw_mesh_tasks_indirect_ext(cmd, arguments, 0, 2, 12);
                gpu.cmd_draw_mesh_tasks_indirect_count_ext(cmd, arguments, 0, count, 0, 2, 12);
            }
        });
    })?;
    painter.check_runs(&[6, 12, 2 * (5 + 4 + 5)])
}

/// One pass with a light and a heavy classic draw, and then the same as mesh draws. A heavy draw
/// does eight times the work.
pub fn light_and_heavy() -> Result<()> {
    const LIGHT: u32 = 1000;
    let gpu = &Gpu::new(&[Feature::MESH_SHADER])?;
    let software = gpu.adapter.properties.device_type == vk::PhysicalDeviceType::CPU;
    let side = if software { 8 } else { 1024 };
    let target = gpu.canvas("target", [side, side, 1])?;
    let pass = gpu.pass("loads", PassPlan { color: Some(&target), ..Default::default() })?;
    let raster = gpu.additive(&target, pass.handle);
    let classic = gpu.graphics_pipeline("classic", &[PAINT_COVER, SPIN_FRAGMENT], raster)?;
    let mesh = gpu.graphics_pipeline("mesh", &[MESH_COVER, SPIN_FRAGMENT], raster)?;
    run_both_ways(gpu, |cmd| {
        gpu.in_pass(cmd, &pass, || unsafe {
            for (pipeline, load) in [(classic, 1), (classic, 8), (mesh, 1), (mesh, 8)] {
                gpu.cmd_bind_pipeline(cmd, GRAPHICS, pipeline);
                gpu.push(cmd, gpu.layout, &[load * LIGHT]);
                match pipeline == mesh {
                    true => gpu.cmd_draw_mesh_tasks_ext(cmd, 1, 1, 1),
                    false => gpu.cmd_draw(cmd, 3, 1, 0, 0),
                }
            }
        });
    })?;
    println!("sum {}", gpu.read_canvas(&target)?.iter().sum::<u32>());
    Ok(())
}
