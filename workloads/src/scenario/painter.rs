//! Draws that add to a row of cells, so that each leaves a record of how often it ran.

use anyhow::Result;

use super::{RUNS, check};
use crate::shaders::{PAINT_COVER, PAINT_FRAGMENT, VIEWS_FRAGMENT};
use crate::vulkan::*;

const CELLS: usize = 8;

/// Making one takes a `vkCmdClearColorImage`, and checking it a `vkCmdCopyImageToBuffer`.
pub struct Painter<'a> {
    gpu: &'a Gpu,
    pub canvas: Image,
    /// Zero without multiview.
    view_mask: u32,
}

impl<'a> Painter<'a> {
    pub fn new(gpu: &'a Gpu) -> Result<Self> {
        Self::with_views(gpu, 1)
    }

    /// View `n` gets `n + 1` times each value.
    pub fn with_views(gpu: &'a Gpu, views: u32) -> Result<Self> {
        let canvas = gpu.canvas("canvas", [CELLS as u32, 1, views])?;
        gpu.run_once(|cmd| unsafe {
            let black = vk::ClearColorValue::default();
            gpu.cmd_clear_color_image(cmd, canvas.handle, GENERAL, &black, &[canvas.range]);
            gpu.barrier(cmd);
        })?;
        Ok(Self { gpu, canvas, view_mask: if views > 1 { (1 << views) - 1 } else { 0 } })
    }

    pub fn pass(&self, name: &str, subpasses: u32) -> Result<Pass> {
        let (color, load) = (Some(&self.canvas), vk::AttachmentLoadOp::LOAD);
        self.gpu
            .pass(name, PassPlan { color, depth: None, load, subpasses, view_mask: self.view_mask })
    }

    /// Without a pass, the state is for dynamic rendering.
    pub fn raster(&self, pass: Option<&Pass>, subpass: u32) -> Raster<'static> {
        let pass = pass.map(|pass| pass.handle).unwrap_or_default();
        Raster { subpass, view_mask: self.view_mask, ..self.gpu.additive(&self.canvas, pass) }
    }

    pub fn pipeline(&self, name: &str, pass: Option<&Pass>, subpass: u32) -> Result<vk::Pipeline> {
        let fragment = if self.view_mask == 0 { PAINT_FRAGMENT } else { VIEWS_FRAGMENT };
        self.gpu.graphics_pipeline(name, &[PAINT_COVER, fragment], self.raster(pass, subpass))
    }

    pub fn cell(cell: usize) -> vk::Rect2D {
        let offset = vk::Offset2D { x: cell as i32, y: 0 };
        vk::Rect2D { offset, extent: vk::Extent2D { width: 1, height: 1 } }
    }

    /// After this, each triangle adds `value` to `cell`.
    pub fn aim(&self, cmd: Cmd, pipeline: vk::Pipeline, cell: usize, value: u32) {
        unsafe { self.gpu.cmd_bind_pipeline(cmd, GRAPHICS, pipeline) };
        self.gpu.draw_within(cmd, Self::cell(cell));
        self.gpu.push(cmd, self.gpu.layout, &[value]);
    }

    pub fn draw(&self, cmd: Cmd, pipeline: vk::Pipeline, cell: usize, value: u32) {
        self.aim(cmd, pipeline, cell, value);
        unsafe { self.gpu.cmd_draw(cmd, 3, 1, 0, 0) };
    }

    /// Records dynamic rendering, and then a barrier unless the pass is suspended.
    pub fn rendering(&self, cmd: Cmd, flags: vk::RenderingFlags, contents: impl FnOnce()) {
        let attachments = [self.canvas.attachment()];
        let info = vk::RenderingInfo::builder()
            .flags(flags)
            .render_area(self.canvas.area())
            .layer_count(1)
            .view_mask(self.view_mask)
            .color_attachments(&attachments);
        unsafe { self.gpu.cmd_begin_rendering(cmd, &info) };
        contents();
        unsafe { self.gpu.cmd_end_rendering(cmd) };
        if !flags.contains(vk::RenderingFlags::SUSPENDING) {
            self.gpu.barrier(cmd);
        }
    }

    /// Records a render pass whose only contents are `secondaries`, and then a barrier.
    pub fn execute_in_pass(&self, cmd: Cmd, pass: &Pass, secondaries: &[Cmd]) {
        let contents = vk::SubpassContents::SECONDARY_COMMAND_BUFFERS;
        unsafe {
            self.gpu.cmd_begin_render_pass(cmd, &pass.begin_info(), contents);
            self.gpu.cmd_execute_commands(cmd, secondaries);
            self.gpu.cmd_end_render_pass(cmd);
        }
        self.gpu.barrier(cmd);
    }

    pub fn execute_in_rendering(&self, cmd: Cmd, secondaries: &[Cmd]) {
        self.rendering(cmd, vk::RenderingFlags::CONTENTS_SECONDARY_COMMAND_BUFFERS, || unsafe {
            self.gpu.cmd_execute_commands(cmd, secondaries);
        });
    }

    /// Records a secondary buffer that continues a subpass, or else dynamic rendering.
    pub fn secondary(
        &self,
        usage: Usage,
        pass: Option<&Pass>,
        subpass: u32,
        draws: impl FnOnce(Cmd),
    ) -> Result<Cmd> {
        let formats = [self.canvas.format];
        let mut rendering = vk::CommandBufferInheritanceRenderingInfo::builder()
            .view_mask(self.view_mask)
            .color_attachment_formats(&formats)
            .rasterization_samples(vk::SampleCountFlags::_1);
        let inheritance = vk::CommandBufferInheritanceInfo::builder();
        let inheritance = match pass {
            Some(pass) => inheritance.render_pass(pass.handle).subpass(subpass),
            None => inheritance.push_next(&mut rendering),
        };
        self.gpu.record_secondary(usage | Usage::RENDER_PASS_CONTINUE, &inheritance, draws)
    }

    /// Checks the first cells; the rest must be untouched.
    pub fn check(&self, sums: &[u32]) -> Result<()> {
        let cell = |cell| sums.get(cell).copied().unwrap_or(0);
        let expected: Vec<_> = (1..=self.canvas.range.layer_count)
            .flat_map(|view| (0..CELLS).map(move |at| view * cell(at)))
            .collect();
        check("canvas", &self.gpu.read_canvas(&self.canvas)?, &expected)
    }

    pub fn check_runs(&self, sums: &[u32]) -> Result<()> {
        self.check(&sums.iter().map(|sum| RUNS * sum).collect::<Vec<_>>())
    }
}
