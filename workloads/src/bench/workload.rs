//! The commands that the benchmarks submit.

use anyhow::{Result, ensure};
use clap::ValueEnum;

use crate::shaders::{PAINT_COVER, SPIN_COMPUTE, SPIN_FRAGMENT};
use crate::vulkan::*;

const WORKGROUP_SIZE: u32 = 64;
/// The fragment shader seeds its loop with `x + ROW_SEED * y`.
const ROW_SEED: u32 = 64;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Name {
    /// A dispatch that does almost nothing, with a barrier after each
    TinyDispatch,
    /// An 8 µs dispatch, with a barrier after each
    SerialDispatch,
    /// Eight 8 µs dispatches, then a barrier
    GroupedDispatch,
    /// 8 µs dispatches with no barriers
    OverlappingDispatch,
    /// A draw of 1,600 pixels: 0.4 µs on an H100
    TinyDraw,
    /// A draw of 16 pixels, which takes longer to record than to run
    EmptyDraw,
    /// A 16 µs draw
    LongDraw,
}

impl Name {
    pub fn text(self) -> String {
        self.to_possible_value().expect("no variant is skipped").get_name().to_owned()
    }

    pub fn default_size(self) -> u32 {
        if self.target().is_some() { 500 } else { 1 }
    }

    /// The workload whose commands take this one's time when run alone, and that time in ns.
    pub fn target(self) -> Option<(Name, f64)> {
        match self {
            Self::TinyDispatch | Self::TinyDraw | Self::EmptyDraw => None,
            Self::LongDraw => Some((self, 16_000.0)),
            _ => Some((Self::SerialDispatch, 8_000.0)),
        }
    }
}

pub struct Workload {
    pipeline: vk::Pipeline,
    output: Output,
}

enum Output {
    Sums { buffer: vk::Buffer, set: vk::DescriptorSet, workgroups: u32, barrier_every: u32 },
    Canvas { image: Image, pass: Pass },
}

impl Workload {
    pub fn new(gpu: &Gpu, name: Name) -> Result<Self> {
        let text = name.text();
        match name {
            Name::TinyDispatch => Self::dispatches(gpu, &text, 1, 1),
            Name::SerialDispatch => Self::dispatches(gpu, &text, 4, 1),
            Name::GroupedDispatch => Self::dispatches(gpu, &text, 4, 8),
            Name::OverlappingDispatch => Self::dispatches(gpu, &text, 4, u32::MAX),
            Name::TinyDraw => Self::draws(gpu, &text, 40),
            Name::EmptyDraw => Self::draws(gpu, &text, 4),
            Name::LongDraw => Self::draws(gpu, &text, 64),
        }
    }

    fn dispatches(gpu: &Gpu, name: &str, workgroups: u32, barrier_every: u32) -> Result<Self> {
        let buffer = gpu.device_buffer(u64::from(4 * workgroups * WORKGROUP_SIZE))?;
        gpu.run_once(|cmd| {
            unsafe { gpu.cmd_fill_buffer(cmd, buffer, 0, vk::WHOLE_SIZE, 0) };
            gpu.barrier(cmd);
        })?;
        let set = gpu.descriptor_set(gpu.layout, &[Binding::Buffer(buffer)])?;
        Ok(Self {
            pipeline: gpu.compute_pipeline(name, SPIN_COMPUTE, gpu.layout)?,
            output: Output::Sums { buffer, set, workgroups, barrier_every },
        })
    }

    fn draws(gpu: &Gpu, name: &str, side: u32) -> Result<Self> {
        let image = gpu.canvas("canvas", [side, side, 1])?;
        let plan = PassPlan { color: Some(&image), ..Default::default() };
        let pass = gpu.pass(&format!("{name} pass"), plan)?;
        let raster = gpu.additive(&image, pass.handle);
        let pipeline = gpu.graphics_pipeline(name, &[PAINT_COVER, SPIN_FRAGMENT], raster)?;
        Ok(Self { pipeline, output: Output::Canvas { image, pass } })
    }

    /// Ends with a full barrier.
    pub fn record(&self, gpu: &Gpu, cmd: Cmd, commands: u32, size: u32) {
        gpu.push(cmd, gpu.layout, &[size]);
        match self.output {
            Output::Sums { set, workgroups, barrier_every, .. } => {
                unsafe { gpu.cmd_bind_pipeline(cmd, COMPUTE, self.pipeline) };
                gpu.bind_set(cmd, COMPUTE, gpu.layout, set);
                for done in 1..=commands {
                    unsafe { gpu.cmd_dispatch(cmd, workgroups, 1, 1) };
                    if done % barrier_every == 0 && done < commands {
                        gpu.compute_barrier(cmd);
                    }
                }
                gpu.barrier(cmd);
            }
            Output::Canvas { ref pass, .. } => gpu.in_pass(cmd, pass, || unsafe {
                gpu.cmd_bind_pipeline(cmd, GRAPHICS, self.pipeline);
                (0..commands).for_each(|_| gpu.cmd_draw(cmd, 3, 1, 0, 0));
            }),
        }
    }

    /// Checks the output against the host's own working, and returns its checksum.
    pub fn verify(&self, gpu: &Gpu, submissions: u64, commands: u32, size: u32) -> Result<u32> {
        let (found, expected): (_, Vec<_>) = match self.output {
            Output::Sums { buffer, workgroups, .. } => {
                let words = workgroups * WORKGROUP_SIZE;
                let host = gpu.host_buffer(&vec![0; words as usize])?;
                gpu.run_once(|cmd| gpu.copy_words(cmd, buffer, host.handle, words as usize))?;
                let runs = commands.wrapping_mul(submissions as u32);
                (host.read(), (0..words).map(|id| spin(id, size).wrapping_mul(runs)).collect())
            }
            Output::Canvas { ref image, .. } => {
                let side = image.size.width;
                let seeds = (0..side * side).map(|at| at % side + ROW_SEED * (at / side));
                let sums = seeds.map(|seed| ((spin(seed, size) >> 30) + 1) * commands);
                (gpu.read_canvas(image)?, sums.collect())
            }
        };
        ensure!(found == expected, "the GPU's output is wrong");
        Ok(found.iter().fold(0, |sum: u32, &word| sum.wrapping_mul(31).wrapping_add(word)))
    }
}

/// The loop in `spin.wgsl`.
fn spin(seed: u32, size: u32) -> u32 {
    (0..size).fold(seed, |x, _| (x ^ x >> 7).wrapping_mul(2_654_435_761).wrapping_add(1))
}
