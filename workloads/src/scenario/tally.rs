//! Dispatches that leave a record of their order and arguments.

use anyhow::Result;

use super::{RUNS, check, run_both_ways};
use crate::shaders::TALLY_STEP;
use crate::vulkan::*;

pub struct Tally<'a> {
    gpu: &'a Gpu,
    pub buffer: HostBuffer,
    pub set: vk::DescriptorSet,
}

impl<'a> Tally<'a> {
    pub fn new(gpu: &'a Gpu) -> Result<Self> {
        let buffer = gpu.host_buffer(&[0])?;
        let set = gpu.descriptor_set(gpu.layout, &[Binding::Buffer(buffer.handle)])?;
        Ok(Self { gpu, buffer, set })
    }

    /// Dispatches a new pipeline [`RUNS`] times, and checks the result.
    pub fn exercise(gpu: &Gpu, name: &str) -> Result<()> {
        let tally = Tally::new(gpu)?;
        tally.exercise_pipeline(tally.pipeline(name)?)
    }

    pub fn exercise_pipeline(&self, pipeline: vk::Pipeline) -> Result<()> {
        run_both_ways(self.gpu, |cmd| self.step(cmd, pipeline, 7))?;
        self.check_runs(&[7])
    }

    pub fn pipeline(&self, name: &str) -> Result<vk::Pipeline> {
        self.gpu.compute_pipeline(name, TALLY_STEP, self.gpu.layout)
    }

    pub fn bind(&self, cmd: Cmd, pipeline: vk::Pipeline, value: u32) {
        unsafe { self.gpu.cmd_bind_pipeline(cmd, COMPUTE, pipeline) };
        self.gpu.bind_set(cmd, COMPUTE, self.gpu.layout, self.set);
        self.gpu.push(cmd, self.gpu.layout, &[value]);
    }

    /// One dispatch of whatever is bound, and a barrier.
    pub fn dispatch(&self, cmd: Cmd) {
        unsafe { self.gpu.cmd_dispatch(cmd, 1, 1, 1) };
        self.gpu.barrier(cmd);
    }

    pub fn step(&self, cmd: Cmd, pipeline: vk::Pipeline, value: u32) {
        self.bind(cmd, pipeline, value);
        self.dispatch(cmd);
    }

    /// Checks that exactly these steps have run since the last check.
    pub fn check(&self, values: impl IntoIterator<Item = u32>) -> Result<()> {
        let fold = |tally: u32, value| tally.wrapping_mul(31).wrapping_add(value);
        check("tally", &self.buffer.read(), &[values.into_iter().fold(0, fold)])?;
        self.buffer.write(0, &[0]);
        Ok(())
    }

    pub fn check_runs(&self, values: &[u32]) -> Result<()> {
        self.check(values.repeat(RUNS as usize))
    }
}
