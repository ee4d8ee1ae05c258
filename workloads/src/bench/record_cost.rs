//! The CPU time that recording a draw takes.

use std::sync::Mutex;
use std::thread;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::{Args, value_parser};
use serde_json::json;

use super::{Recording, open_gpu};
use crate::clock::thread_time;
use crate::shaders::{PAINT_COVER, PAINT_FRAGMENT};
use crate::vulkan::*;

/// Buffers left out of the medians, while the driver's pools grow.
const WARM_UP_BUFFERS: u32 = 5;
const MIXED_TRIANGLES: [u32; 8] = [1, 4, 2, 1, 12, 3, 1, 6];
const MIXED_DRAWS_PER_PIPELINE: usize = 5;

#[derive(Args)]
pub struct Options {
    /// Threads that record at once
    #[arg(long, default_value_t = 1, value_parser = value_parser!(u32).range(1..=64))]
    threads: u32,
    #[arg(long, value_enum, default_value_t = Recording::OneTime)]
    recording: Recording,
    /// Vary the vertex count, and switch pipeline every few draws
    #[arg(long)]
    mixed: bool,
    /// Draws in each command buffer
    #[arg(long, default_value_t = 4000, value_parser = value_parser!(u32).range(1..=1_000_000))]
    draws: u32,
    /// Command buffers that each thread times
    #[arg(long, default_value_t = 100, value_parser = value_parser!(u32).range(1..=1_000_000))]
    buffers: u32,
}

struct Cost {
    /// From the start of `vkBeginCommandBuffer` to the end of `vkEndCommandBuffer`.
    record: Duration,
    submit: Duration,
}

struct Recorder {
    cmd: Cmd,
    fence: vk::Fence,
    canvas: Image,
    pass: Pass,
    pipelines: Vec<vk::Pipeline>,
}

impl Recorder {
    fn new(gpu: &Gpu) -> Result<Self> {
        let canvas = gpu.canvas("canvas", [1, 1, 1])?;
        let pass = gpu.pass("pass", PassPlan { color: Some(&canvas), ..Default::default() })?;
        let raster = gpu.additive(&canvas, pass.handle);
        let pipelines = ["stone", "wood", "glass", "cloth"]
            .map(|name| gpu.graphics_pipeline(name, &[PAINT_COVER, PAINT_FRAGMENT], raster));
        Ok(Self {
            cmd: gpu.primary(gpu.command_pool(gpu.queue.family)?)?,
            fence: gpu.fence()?,
            canvas,
            pass,
            pipelines: pipelines.into_iter().collect::<Result<_>>()?,
        })
    }

    fn time(&self, gpu: &Gpu, queue: &Mutex<Queue>, usage: Usage, runs: &[&[u32]]) -> Result<Cost> {
        unsafe { gpu.reset_command_buffer(self.cmd, vk::CommandBufferResetFlags::empty()) }?;
        let start = thread_time();
        gpu.record_into(self.cmd, usage, |cmd| {
            gpu.push(cmd, gpu.layout, &[1]);
            gpu.in_pass(cmd, &self.pass, || unsafe {
                for (run, &pipeline) in runs.iter().zip(self.pipelines.iter().cycle()) {
                    gpu.cmd_bind_pipeline(cmd, GRAPHICS, pipeline);
                    run.iter().for_each(|triangles| gpu.cmd_draw(cmd, 3 * triangles, 1, 0, 0));
                }
            });
        })?;
        let record = thread_time() - start;
        let submit = {
            let queue = queue.lock().unwrap();
            let start = thread_time();
            gpu.submit(*queue, &[self.cmd], self.fence)?;
            thread_time() - start
        };
        gpu.wait_and_reset(self.fence)?;
        Ok(Cost { record, submit })
    }
}

pub fn run(options: &Options) -> Result<()> {
    ensure!(
        options.recording != Recording::Resubmit,
        "resubmitting records nothing; use --recording rerecord or one-time"
    );
    let gpu = &open_gpu()?;
    let recorders: Vec<_> =
        (0..options.threads).map(|_| Recorder::new(gpu)).collect::<Result<_>>()?;
    let (pattern, run_length) = match options.mixed {
        true => (&MIXED_TRIANGLES[..], MIXED_DRAWS_PER_PIPELINE),
        false => (&[1][..], usize::MAX),
    };
    let triangles: Vec<u32> =
        pattern.iter().copied().cycle().take(options.draws as usize).collect();
    let runs: Vec<_> = triangles.chunks(run_length).collect();

    let queue = Mutex::new(gpu.queue);
    let time_all = |recorder: &Recorder| {
        let time = |_| recorder.time(gpu, &queue, options.recording.usage(), &runs);
        (0..WARM_UP_BUFFERS).try_for_each(|buffer| time(buffer).map(drop))?;
        (0..options.buffers).map(time).collect::<Result<Vec<_>>>()
    };
    let costs = thread::scope(|scope| {
        let threads: Vec<_> =
            recorders.iter().map(|recorder| scope.spawn(|| time_all(recorder))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect::<Result<Vec<_>>>()
    })?;
    for recorder in &recorders {
        let sum: u32 = triangles.iter().sum();
        ensure!(gpu.read_canvas(&recorder.canvas)? == [sum], "the GPU's output is wrong");
    }

    let median_per_draw = |part: fn(&Cost) -> Duration| {
        let mut times: Vec<_> = costs.iter().flatten().map(part).collect();
        times.sort_unstable();
        times[times.len() / 2].as_nanos() as f64 / f64::from(options.draws)
    };
    let line = json!({
        "threads": options.threads,
        "draws": options.draws,
        "buffers": options.buffers,
        "ns_per_draw": median_per_draw(|cost| cost.record),
        "submit_ns_per_draw": median_per_draw(|cost| cost.submit),
    });
    println!("{line}");
    Ok(())
}
