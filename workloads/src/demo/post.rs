//! Bloom and tone mapping, in compute shaders.

use anyhow::Result;

use crate::shaders::{POST_BLUR, POST_THRESHOLD, POST_TONEMAP};
use crate::vulkan::*;

/// The picture's sides are multiples of twice this.
const WORKGROUP_SIDE: u32 = 8;

pub struct Post<'a> {
    pub picture: Image,
    gpu: &'a Gpu,
    layout: Layout,
    bloom: [Filter; 3],
    tonemap: Filter,
    /// Last frame's picture, as a renderer keeps it for temporal effects.
    history: Image,
}

struct Filter {
    pipeline: vk::Pipeline,
    set: vk::DescriptorSet,
    size: vk::Extent2D,
    direction: [u32; 2],
}

impl<'a> Post<'a> {
    pub fn new(gpu: &'a Gpu, scene: &Image) -> Result<Self> {
        let usage = vk::ImageUsageFlags::STORAGE | vk::ImageUsageFlags::SAMPLED;
        let vk::Extent2D { width, height } = scene.size;
        let full = |name| gpu.image(name, vk::Format::R8G8B8A8_UNORM, [width, height, 1], usage);
        let half = |name| gpu.image(name, scene.format, [width / 2, height / 2, 1], usage);
        let (picture, bloom, scratch) = (full("picture")?, half("bloom")?, half("bloom scratch")?);

        let types = [vk::DescriptorType::SAMPLED_IMAGE, vk::DescriptorType::STORAGE_IMAGE];
        let layout = gpu.new_layout(&types.repeat(2))?;
        let filter = |pipeline, source: &Image, blurred: &Image, size, direction| -> Result<_> {
            let bindings = [
                Binding::Sampled(source.view),
                Binding::Storage(blurred.view),
                Binding::Sampled(bloom.view),
                Binding::Storage(picture.view),
            ];
            Ok(Filter { pipeline, set: gpu.descriptor_set(layout, &bindings)?, size, direction })
        };
        let threshold = gpu.compute_pipeline("bloom threshold", POST_THRESHOLD, layout)?;
        let blur = gpu.compute_pipeline("bloom blur", POST_BLUR, layout)?;
        let tonemap = gpu.compute_pipeline("tonemap", POST_TONEMAP, layout)?;
        Ok(Self {
            picture,
            gpu,
            layout,
            bloom: [
                filter(threshold, scene, &bloom, bloom.size, [0, 0])?,
                filter(blur, &bloom, &scratch, bloom.size, [1, 0])?,
                filter(blur, &scratch, &bloom, bloom.size, [0, 1])?,
            ],
            tonemap: filter(tonemap, scene, &scratch, picture.size, [0, 0])?,
            history: full("history")?,
        })
    }

    pub fn render(&self, cmd: Cmd) {
        let Self { gpu, picture, history, .. } = self;
        gpu.labelled(cmd, "bloom", || self.bloom.iter().for_each(|filter| self.apply(cmd, filter)));
        self.apply(cmd, &self.tonemap);
        let regions = [picture.copy_region()];
        unsafe {
            gpu.cmd_copy_image(cmd, picture.handle, GENERAL, history.handle, GENERAL, &regions)
        };
        gpu.barrier(cmd);
    }

    fn apply(&self, cmd: Cmd, filter: &Filter) {
        let gpu = self.gpu;
        let vk::Extent2D { width, height } = filter.size;
        unsafe { gpu.cmd_bind_pipeline(cmd, COMPUTE, filter.pipeline) };
        gpu.bind_set(cmd, COMPUTE, self.layout, filter.set);
        gpu.push(cmd, self.layout, &filter.direction);
        unsafe { gpu.cmd_dispatch(cmd, width / WORKGROUP_SIDE, height / WORKGROUP_SIDE, 1) };
        gpu.barrier(cmd);
    }
}
