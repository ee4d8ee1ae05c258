//! Runs a script. It submits no command that the script does not name.

use std::ffi::CString;
use std::mem::take;

use anyhow::{Context, Result};
use vulkanalia::vk::ExtDebugUtilsExtensionInstanceCommands;

use super::*;
use crate::script::Word;
use crate::shaders::{PAINT_COVER, PAINT_FRAGMENT, SCRIPT_A, SCRIPT_B, SPIN_FRAGMENT};

struct Script<'a> {
    gpu: &'a Gpu,
    kernels: [vk::Pipeline; 2],
    set: vk::DescriptorSet,
    staging: HostBuffer,
    cell: vk::Buffer,
    spare: vk::Buffer,
    /// Passes take turns on these.
    targets: Vec<Pass>,
    brushes: Vec<vk::Pipeline>,
    usage: Usage,
    /// The primary that is being recorded, and a secondary above it.
    open: Vec<Cmd>,
    recorded: Vec<Cmd>,
    submitted: Vec<Cmd>,
    boundaries: u64,
}

pub fn run(words: &[String]) -> Result<()> {
    let words: Vec<_> = words.iter().map(|word| Word::new(word)).collect();
    let uses = |verb| words.iter().any(|word| word.verb == verb);
    let adapter = match uses("no-debug-utils") {
        true => Adapter::with_extensions(Version::V1_1_0, &[])?,
        false => Adapter::new(Version::V1_1_0)?,
    };
    let gpu = &Gpu::on(adapter, uses("submit-last").then_some(Feature::FRAME_BOUNDARY).as_slice())?;
    let mut script = Script::new(gpu)?;
    if uses("pass") {
        script.prepare_to_draw()?;
    }
    words.iter().try_for_each(|&word| script.step(word))?;
    println!("result {:?}", script.staging.read());
    Ok(())
}

impl<'a> Script<'a> {
    fn new(gpu: &'a Gpu) -> Result<Self> {
        let kernel = |name, shader| gpu.compute_pipeline(name, shader, gpu.layout);
        let cell = gpu.device_buffer(4)?;
        Ok(Self {
            gpu,
            kernels: [kernel("a", SCRIPT_A)?, kernel("b", SCRIPT_B)?],
            set: gpu.descriptor_set(gpu.layout, &[Binding::Buffer(cell)])?,
            staging: gpu.host_buffer(&[0])?,
            cell,
            spare: gpu.device_buffer(4)?,
            targets: Vec::new(),
            brushes: Vec::new(),
            usage: ONE_TIME,
            open: Vec::new(),
            recorded: Vec::new(),
            submitted: Vec::new(),
            boundaries: 0,
        })
    }

    fn prepare_to_draw(&mut self) -> Result<()> {
        let gpu = self.gpu;
        for (name, fragment) in [("c", PAINT_FRAGMENT), ("d", SPIN_FRAGMENT)] {
            let canvas = gpu.canvas("canvas", [4, 4, 1])?;
            let pass = gpu.pass("pass", PassPlan { color: Some(&canvas), ..Default::default() })?;
            let raster = gpu.additive(&canvas, pass.handle);
            self.brushes.push(gpu.graphics_pipeline(name, &[PAINT_COVER, fragment], raster)?);
            self.targets.push(pass);
        }
        Ok(())
    }

    fn step(&mut self, word: Word) -> Result<()> {
        let (gpu, instance) = (self.gpu, &self.gpu.adapter.instance);
        let text = CString::new(word.text)?;
        let label = vk::DebugUtilsLabelEXT::builder().label_name(text.as_bytes_with_nul());
        match word.verb {
            "a" | "b" => self.dispatch(usize::from(word.verb == "b"), word.number()?)?,
            "c" | "d" => self.draw(usize::from(word.verb == "d"), word.number()?)?,
            "upload" => gpu.copy_words(self.cmd()?, self.staging.handle, self.cell, 1),
            "readback" => gpu.copy_words(self.cmd()?, self.cell, self.staging.handle, 1),
            "copy" => gpu.copy_words(self.cmd()?, self.cell, self.spare, 1),
            "pass" => self.begin_pass()?,
            "end" => {
                unsafe { gpu.cmd_end_render_pass(self.cmd()?) };
                gpu.barrier(self.cmd()?);
            }
            "secondary" => {
                self.cmd()?;
                self.begin(vk::CommandBufferLevel::SECONDARY)?;
            }
            "execute" => {
                let secondary = self.end()?;
                unsafe { gpu.cmd_execute_commands(self.cmd()?, &[secondary]) };
            }
            "next-buffer" => self.end_primary()?,
            "submit" | "submit-last" => {
                self.end_primary()?;
                self.submitted = take(&mut self.recorded);
                self.submit(word.verb == "submit-last")?;
            }
            "again" => self.submit(false)?,
            "reusable" => self.usage = REUSABLE,
            "simultaneous" => self.usage = Usage::SIMULTANEOUS_USE,
            "push" => gpu.begin_label(self.cmd()?, word.text),
            "pop" => gpu.end_label(self.cmd()?),
            "mark" => unsafe { instance.cmd_insert_debug_utils_label_ext(self.cmd()?, &label) },
            "queue-push" => unsafe {
                instance.queue_begin_debug_utils_label_ext(gpu.queue.handle, &label);
            },
            "queue-pop" => unsafe { instance.queue_end_debug_utils_label_ext(gpu.queue.handle) },
            "queue-mark" => unsafe {
                instance.queue_insert_debug_utils_label_ext(gpu.queue.handle, &label);
            },
            "no-debug-utils" => {}
            _ => word.run_on_host()?,
        }
        Ok(())
    }

    fn cmd(&mut self) -> Result<Cmd> {
        match self.open.last() {
            Some(&cmd) => Ok(cmd),
            None => self.begin(vk::CommandBufferLevel::PRIMARY),
        }
    }

    fn begin(&mut self, level: vk::CommandBufferLevel) -> Result<Cmd> {
        let cmd = self.gpu.allocate(self.gpu.pool, level)?;
        let inheritance = vk::CommandBufferInheritanceInfo::default();
        let info =
            vk::CommandBufferBeginInfo::builder().flags(self.usage).inheritance_info(&inheritance);
        unsafe { self.gpu.begin_command_buffer(cmd, &info) }?;
        self.open.push(cmd);
        Ok(cmd)
    }

    fn end(&mut self) -> Result<Cmd> {
        let cmd = self.open.pop().context("no command buffer is open")?;
        unsafe { self.gpu.end_command_buffer(cmd) }?;
        Ok(cmd)
    }

    fn end_primary(&mut self) -> Result<()> {
        self.cmd()?;
        let cmd = self.end()?;
        self.recorded.push(cmd);
        Ok(())
    }

    fn submit(&mut self, ends_frame: bool) -> Result<()> {
        let gpu = self.gpu;
        let mut boundary = vk::FrameBoundaryEXT::builder().frame_id(self.boundaries);
        if ends_frame {
            boundary = boundary.flags(vk::FrameBoundaryFlagsEXT::FRAME_END);
            self.boundaries += 1;
        }
        let mut batch = vk::SubmitInfo::builder().command_buffers(&self.submitted);
        if gpu.has(Feature::FRAME_BOUNDARY) {
            batch = batch.push_next(&mut boundary);
        }
        unsafe { gpu.queue_submit(gpu.queue.handle, &[batch], vk::Fence::null()) }?;
        gpu.finish()
    }

    fn dispatch(&mut self, kernel: usize, groups: u32) -> Result<()> {
        let (gpu, cmd) = (self.gpu, self.cmd()?);
        unsafe { gpu.cmd_bind_pipeline(cmd, COMPUTE, self.kernels[kernel]) };
        gpu.bind_set(cmd, COMPUTE, gpu.layout, self.set);
        unsafe { gpu.cmd_dispatch(cmd, groups, 1, 1) };
        gpu.barrier(cmd);
        Ok(())
    }

    fn begin_pass(&mut self) -> Result<()> {
        let (gpu, cmd, pass) = (self.gpu, self.cmd()?, self.targets[0]);
        self.targets.rotate_left(1);
        unsafe { gpu.cmd_begin_render_pass(cmd, &pass.begin_info(), vk::SubpassContents::INLINE) };
        gpu.draw_within(cmd, pass.area);
        gpu.push(cmd, gpu.layout, &[1]);
        Ok(())
    }

    fn draw(&mut self, brush: usize, vertices: u32) -> Result<()> {
        let (gpu, cmd) = (self.gpu, self.cmd()?);
        unsafe { gpu.cmd_bind_pipeline(cmd, GRAPHICS, self.brushes[brush]) };
        unsafe { gpu.cmd_draw(cmd, vertices, 1, 0, 0) };
        Ok(())
    }
}
