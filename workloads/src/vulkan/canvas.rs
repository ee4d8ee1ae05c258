//! Render passes, and a target on which draws add up, so that a lost or repeated draw shows.

use anyhow::Result;

use super::*;

/// A render pass with its framebuffer.
#[derive(Clone, Copy)]
pub struct Pass {
    pub handle: vk::RenderPass,
    pub framebuffer: vk::Framebuffer,
    pub area: vk::Rect2D,
    /// Colour is cleared to 0 and depth to 1.
    clears: [[f32; 4]; 2],
}

#[derive(Clone, Copy)]
pub struct PassPlan<'a> {
    pub color: Option<&'a Image>,
    pub depth: Option<&'a Image>,
    pub load: vk::AttachmentLoadOp,
    pub subpasses: u32,
    pub view_mask: u32,
}

impl Default for PassPlan<'_> {
    fn default() -> Self {
        let load = vk::AttachmentLoadOp::CLEAR;
        Self { color: None, depth: None, load, subpasses: 1, view_mask: 0 }
    }
}

impl Pass {
    pub fn begin_info(&self) -> vk::RenderPassBeginInfo {
        vk::RenderPassBeginInfo {
            render_pass: self.handle,
            framebuffer: self.framebuffer,
            render_area: self.area,
            clear_value_count: self.clears.len() as u32,
            clear_values: self.clears.as_ptr().cast(),
            ..Default::default()
        }
    }
}

impl Gpu {
    /// An image of floats, in which sums of small integers are exact.
    pub fn canvas(&self, name: &str, size: [u32; 3]) -> Result<Image> {
        let format = vk::Format::R32_SFLOAT;
        let Adapter { instance, physical, .. } = &self.adapter;
        let support = unsafe { instance.get_physical_device_format_properties(*physical, format) };
        let blend = vk::FormatFeatureFlags::COLOR_ATTACHMENT_BLEND;
        require(support.optimal_tiling_features.contains(blend), "blending of 32-bit floats")?;
        self.image(name, format, size, vk::ImageUsageFlags::COLOR_ATTACHMENT)
    }

    pub fn read_canvas(&self, canvas: &Image) -> Result<Vec<u32>> {
        Ok(self.read_image(canvas)?.into_iter().map(|bits| f32::from_bits(bits) as u32).collect())
    }

    /// The state for adding to `canvas`.
    pub fn additive(&self, canvas: &Image, pass: vk::RenderPass) -> Raster<'static> {
        let (layout, color) = (self.layout.handle, Some(canvas.format));
        Raster { layout, pass, color, additive: true, ..Default::default() }
    }

    /// Every subpass uses all the attachments. The caller puts barriers round the pass.
    pub fn pass(&self, name: &str, plan: PassPlan) -> Result<Pass> {
        let images: Vec<_> = plan.color.into_iter().chain(plan.depth).collect();
        let attachments: Vec<_> = (images.iter())
            .map(|image| {
                vk::AttachmentDescription::builder()
                    .format(image.format)
                    .samples(vk::SampleCountFlags::_1)
                    .load_op(plan.load)
                    .stencil_load_op(vk::AttachmentLoadOp::DONT_CARE)
                    .stencil_store_op(vk::AttachmentStoreOp::DONT_CARE)
                    .initial_layout(GENERAL)
                    .final_layout(GENERAL)
            })
            .collect();
        let reference = |attachment| vk::AttachmentReference { attachment, layout: GENERAL };
        let color = plan.color.map(|_| reference(0));
        let depth = plan.depth.map(|_| reference(images.len() as u32 - 1));
        let mut subpass = vk::SubpassDescription::builder().color_attachments(color.as_slice());
        if let Some(depth) = &depth {
            subpass = subpass.depth_stencil_attachment(depth);
        }
        let subpasses = vec![subpass.build(); plan.subpasses as usize];
        let dependencies: Vec<_> = (1..plan.subpasses).map(follows_previous_subpass).collect();
        let masks = vec![plan.view_mask; subpasses.len()];
        let mut views = vk::RenderPassMultiviewCreateInfo::builder().view_masks(&masks);
        let mut info = vk::RenderPassCreateInfo::builder()
            .attachments(&attachments)
            .subpasses(&subpasses)
            .dependencies(&dependencies);
        if plan.view_mask != 0 {
            info = info.push_next(&mut views);
        }
        let handle = unsafe { self.create_render_pass(&info, None) }?;
        self.name(self.own(handle, Device::destroy_render_pass), name)?;

        let area = images[0].area();
        let views: Vec<_> = images.iter().map(|image| image.view).collect();
        let info = vk::FramebufferCreateInfo::builder()
            .render_pass(handle)
            .attachments(&views)
            .width(area.extent.width)
            .height(area.extent.height)
            .layers(1);
        let framebuffer = unsafe { self.create_framebuffer(&info, None) }?;
        self.own(framebuffer, Device::destroy_framebuffer);
        let clears = [[if color.is_some() { 0.0 } else { 1.0 }; 4], [1.0; 4]];
        Ok(Pass { handle, framebuffer, area, clears })
    }

    /// Records a pass with inline contents that draw on all of it, and then a barrier.
    pub fn in_pass(&self, cmd: Cmd, pass: &Pass, contents: impl FnOnce()) {
        unsafe { self.cmd_begin_render_pass(cmd, &pass.begin_info(), vk::SubpassContents::INLINE) };
        self.draw_within(cmd, pass.area);
        contents();
        unsafe { self.cmd_end_render_pass(cmd) };
        self.barrier(cmd);
    }

    pub fn draw_within(&self, cmd: Cmd, area: vk::Rect2D) {
        unsafe {
            self.cmd_set_viewport(cmd, 0, &[viewport(area)]);
            self.cmd_set_scissor(cmd, 0, &[area]);
        }
    }
}

pub fn viewport(area: vk::Rect2D) -> vk::Viewport {
    vk::Viewport {
        x: area.offset.x as f32,
        y: area.offset.y as f32,
        width: area.extent.width as f32,
        height: area.extent.height as f32,
        min_depth: 0.0,
        max_depth: 1.0,
    }
}

fn follows_previous_subpass(subpass: u32) -> vk::SubpassDependency {
    let stage = vk::PipelineStageFlags::COLOR_ATTACHMENT_OUTPUT;
    let write = vk::AccessFlags::COLOR_ATTACHMENT_WRITE;
    vk::SubpassDependency {
        src_subpass: subpass - 1,
        dst_subpass: subpass,
        src_stage_mask: stage,
        dst_stage_mask: stage,
        src_access_mask: write,
        dst_access_mask: write | vk::AccessFlags::COLOR_ATTACHMENT_READ,
        dependency_flags: vk::DependencyFlags::BY_REGION,
    }
}
