//! Debug labels and names.

use std::thread;
use std::time::Duration;

use anyhow::Result;
use vulkanalia::vk::ExtDebugUtilsExtensionInstanceCommands;

use super::*;
use crate::shaders::TALLY_STEP;

fn open_gpu() -> Result<Gpu> {
    let gpu = Gpu::new(&[])?;
    require(gpu.adapter.has_debug_utils(), "VK_EXT_debug_utils")?;
    Ok(gpu)
}

pub fn paths() -> Result<()> {
    let gpu = &open_gpu()?;
    let instance = &gpu.adapter.instance;
    let tally = Tally::new(gpu)?;
    let pipeline = tally.pipeline("step")?;
    let step = |cmd| tally.step(cmd, pipeline, 1);
    let label = |text| vk::DebugUtilsLabelEXT::builder().label_name(text);

    run_both_ways(gpu, |cmd| {
        gpu.labelled(cmd, "outer", || {
            step(cmd);
            gpu.labelled(cmd, "inner", || (0..2).for_each(|_| step(cmd)));
            // A marker opens nothing.
            unsafe { instance.cmd_insert_debug_utils_label_ext(cmd, &label(b"marker\0")) };
            step(cmd);
        });
        step(cmd);
    })?;

    // One buffer, under a label that other buffers open and close, in other submissions too.
    let shared = gpu.record(REUSABLE, |cmd| gpu.labelled(cmd, "shared", || step(cmd)))?;
    let open = |text| gpu.record(REUSABLE, |cmd| gpu.begin_label(cmd, text));
    let close = gpu.record(REUSABLE, |cmd| {
        step(cmd);
        gpu.end_label(cmd);
    })?;
    let (in_batch, across) = (open("batch")?, open("submissions")?);
    for _ in 0..RUNS {
        gpu.run(&[in_batch, shared, close])?;
        [across, shared, close].into_iter().try_for_each(|cmd| gpu.run(&[cmd]))?;
    }

    unsafe { instance.queue_begin_debug_utils_label_ext(gpu.queue.handle, &label(b"queue\0")) };
    (0..RUNS).try_for_each(|_| gpu.run(&[shared]))?;
    unsafe { instance.queue_end_debug_utils_label_ext(gpu.queue.handle) };

    gpu.run(&[open("never closed")?])?;
    (0..RUNS).try_for_each(|_| gpu.run(&[shared]))?;
    tally.check_runs(&[1; 11])
}

pub fn unique() -> Result<()> {
    const PER_SUBMISSION: u32 = 100;
    let gpu = &open_gpu()?;
    let tally = Tally::new(gpu)?;
    let pipeline = tally.pipeline("step")?;
    for first in (0..RUNS).map(|run| run * PER_SUBMISSION) {
        gpu.run_once(|cmd| {
            for step in first..first + PER_SUBMISSION {
                gpu.labelled(cmd, &format!("step {step}"), || tally.step(cmd, pipeline, step));
            }
        })?;
    }
    tally.check(0..RUNS * PER_SUBMISSION)
}

pub fn unclosed_on_queue() -> Result<()> {
    let gpu = &open_gpu()?;
    let tally = Tally::new(gpu)?;
    let pipeline = tally.pipeline("step")?;
    let label = vk::DebugUtilsLabelEXT::builder().label_name(b"frame\0");
    for _ in 0..RUNS {
        unsafe { gpu.adapter.instance.queue_begin_debug_utils_label_ext(gpu.queue.handle, &label) };
        gpu.run_once(|cmd| tally.step(cmd, pipeline, 1))?;
    }
    tally.check_runs(&[1])
}

pub fn late_names() -> Result<()> {
    let gpu = &open_gpu()?;
    let tally = Tally::new(gpu)?;
    let stage = gpu.stage(TALLY_STEP)?;
    let record = |value| -> Result<_> {
        let pipeline = gpu.compute_pipeline_from(compute_info(stage, gpu.layout))?;
        Ok((pipeline, gpu.record(REUSABLE, |cmd| tally.step(cmd, pipeline, value))?))
    };
    let run = |cmd, times| (0..times).try_for_each(|_| gpu.run(&[cmd]));

    let (pipeline, cmd) = record(1)?;
    gpu.name(pipeline, "named after recording")?;
    run(cmd, 2)?;

    let (pipeline, cmd) = record(2)?;
    run(cmd, 1)?;
    // Long enough for a profiler to write down what it has seen.
    thread::sleep(Duration::from_millis(250));
    gpu.name(pipeline, "named between runs")?;
    run(cmd, 2)?;

    let (pipeline, cmd) = record(3)?;
    gpu.name(pipeline, "first name")?;
    gpu.name(pipeline, "renamed")?;
    run(cmd, 4)?;
    tally.check([1, 1, 2, 2, 2, 3, 3, 3, 3])
}
