//! Frames, and the host calls that can make one slow.

use std::thread;
use std::time::Duration;

use anyhow::Result;

use super::submits::Gate;
use super::*;
use crate::shaders::{PAINT_COVER, SPIN_FRAGMENT, TALLY_STEP};

const FRAMES: u32 = 30;
const COMPILING_FRAME: u32 = 10;
const HEAVY_FRAME: u32 = 20;

pub fn frames() -> Result<()> {
    let gpu = &Gpu::for_frames()?;
    let (tally, painter) = (Tally::new(gpu)?, Painter::new(gpu)?);
    let pass = painter.pass("light pass", 1)?;
    let (draw, step) = (painter.pipeline("light", Some(&pass), 0)?, tally.pipeline("step")?);
    let target = gpu.canvas("heavy target", [64, 64, 1])?;
    let heavy_pass =
        gpu.pass("heavy pass", PassPlan { color: Some(&target), ..Default::default() })?;
    let raster = gpu.additive(&target, heavy_pass.handle);
    let heavy = gpu.graphics_pipeline("heavy", &[PAINT_COVER, SPIN_FRAGMENT], raster)?;
    let software = gpu.adapter.properties.device_type == vk::PhysicalDeviceType::CPU;
    let heavy_instances = if software { 10 } else { 1000 };

    let mut frames = FrameLoop::new(gpu, painter.canvas)?;
    require(frames.presents(), "a headless surface")?;
    for frame in 0..FRAMES {
        if frame == COMPILING_FRAME {
            gpu.compile_variants(Duration::from_millis(300))?;
        }
        frames.frame(|cmd| {
            gpu.in_pass(cmd, &pass, || (0..2).for_each(|cell| painter.draw(cmd, draw, cell, 1)));
            tally.step(cmd, step, frame);
            if frame == HEAVY_FRAME {
                gpu.push(cmd, gpu.layout, &[10_000]);
                gpu.in_pass(cmd, &heavy_pass, || unsafe {
                    gpu.cmd_bind_pipeline(cmd, GRAPHICS, heavy);
                    gpu.cmd_draw(cmd, 3, heavy_instances, 0, 0);
                });
            }
        })?;
    }
    gpu.finish()?;
    tally.check(0..FRAMES)?;
    painter.check(&[FRAMES, FRAMES])
}

/// Three compiles, five allocations and a wait of about 200 ms, each on a thread of its own.
pub fn host_calls() -> Result<()> {
    let gpu = &Gpu::new(&[Feature::TIMELINE_SEMAPHORE])?;
    let (module, gate) = (gpu.stage(TALLY_STEP)?.module, Gate::new(gpu)?);
    let compile = || {
        let info = compute_info(TALLY_STEP.stage_info(module), gpu.layout);
        (0..3).try_for_each(|_| gpu.compute_pipeline_from(info).map(drop))
    };
    let allocate = || (0..5).try_for_each(|_| gpu.device_buffer(1 << 20).map(drop));
    let wait = || {
        thread::scope(|scope| {
            let opener = scope.spawn(|| {
                thread::sleep(Duration::from_millis(200));
                gate.open()
            });
            gate.wait_until_open()?;
            opener.join().unwrap()
        })
    };
    let jobs: [(_, &(dyn Fn() -> Result<()> + Sync)); 3] =
        [("compiler", &compile), ("allocator", &allocate), ("waiter", &wait)];
    for (name, job) in jobs {
        let thread = thread::Builder::new().name(name.into());
        thread::scope(|scope| thread.spawn_scoped(scope, job)?.join().unwrap())?;
    }
    Tally::exercise(gpu, "step")
}
