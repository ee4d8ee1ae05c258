//! Each copy, blit, resolve, fill and clear.

use std::iter;

use anyhow::Result;

use super::arguments::with_scratch;
use super::*;

const TEXELS: usize = 4;
const FILLED: u32 = 0x0403_0201;
const UPDATED: [u32; 2] = [0x1122_3344, 0x5566_7788];
const WHITE: u32 = u32::MAX;

/// Data passes from each buffer and image to the next, so that the last depends on every step.
struct Relay<'a> {
    gpu: &'a Gpu,
    buffers: [HostBuffer; 3],
    images: [Image; 3],
    multisampled: Image,
    depth: Image,
}

pub fn run() -> Result<()> {
    let gpu = &Gpu::new(&[])?;
    let (format, size) = (vk::Format::R8G8B8A8_UNORM, [TEXELS as u32, 1, 1]);
    let color = vk::ImageUsageFlags::COLOR_ATTACHMENT;
    let depth = vk::ImageUsageFlags::DEPTH_STENCIL_ATTACHMENT;
    let buffer = || gpu.host_buffer(&[0; TEXELS]);
    let image = || gpu.image("relay", format, size, color);
    let relay = Relay {
        gpu,
        buffers: [buffer()?, buffer()?, buffer()?],
        images: [image()?, image()?, image()?],
        multisampled: gpu.multisampled_image(
            "samples",
            format,
            size,
            color,
            vk::SampleCountFlags::_4,
        )?,
        depth: gpu.image("depth", vk::Format::D16_UNORM, size, depth)?,
    };
    for copies in [Relay::copy, Relay::copy2] {
        let record = |usage| {
            gpu.record(usage, |cmd| {
                relay.clear(cmd);
                copies(&relay, cmd);
            })
        };
        submit_both_ways(record, |&cmd| {
            gpu.run(&[cmd])?;
            // The blit mirrors the row, and the resolve overwrites its first texel.
            check("relay", &relay.buffers[2].read(), &[WHITE, UPDATED[1], UPDATED[0], FILLED])?;
            relay.buffers.iter().for_each(|buffer| buffer.write(0, &[0; TEXELS]));
            Ok(())
        })?;
    }
    Ok(())
}

impl Relay<'_> {
    /// Records each step with a barrier after it.
    fn in_turn(&self, cmd: Cmd, steps: &[&dyn Fn()]) {
        for step in steps {
            step();
            self.gpu.barrier(cmd);
        }
    }

    fn clear(&self, cmd: Cmd) {
        let Self { gpu, depth, .. } = self;
        let first = self.buffers[0].handle;
        let far = vk::ClearDepthStencilValue { depth: 1.0, stencil: 0 };
        let shades = self.images.iter().zip(iter::repeat(0.0)).chain([(&self.multisampled, 1.0)]);
        unsafe {
            for (image, shade) in shades {
                with_scratch([vk::ClearColorValue { float32: [shade; 4] }], |color| {
                    gpu.cmd_clear_color_image(
                        cmd,
                        image.handle,
                        GENERAL,
                        &color[0],
                        &[image.range],
                    );
                });
            }
            gpu.cmd_clear_depth_stencil_image(cmd, depth.handle, GENERAL, &far, &[depth.range]);
            gpu.cmd_fill_buffer(cmd, first, 0, vk::WHOLE_SIZE, FILLED);
            gpu.barrier(cmd);
            with_scratch(UPDATED, |words| gpu.cmd_update_buffer(cmd, first, 4, bytes_of(words)));
        }
        gpu.barrier(cmd);
    }

    fn mirror(&self) -> vk::ImageBlit {
        let corner = |x, far| vk::Offset3D { x, y: far, z: far };
        let (layers, width) = (self.images[0].layers(), TEXELS as i32);
        vk::ImageBlit {
            src_subresource: layers,
            src_offsets: [corner(0, 0), corner(width, 1)],
            dst_subresource: layers,
            dst_offsets: [corner(width, 0), corner(0, 1)],
        }
    }

    fn first_texel(&self) -> vk::ImageResolve {
        let layers = self.images[0].layers();
        let extent = vk::Extent3D { width: 1, height: 1, depth: 1 };
        vk::ImageResolve {
            src_subresource: layers,
            dst_subresource: layers,
            extent,
            ..Default::default()
        }
    }

    fn copy(&self, cmd: Cmd) {
        let (gpu, samples) = (self.gpu, self.multisampled.handle);
        let [first, second, last] = self.buffers.map(|buffer| buffer.handle);
        let [a, b, c] = self.images.map(|image| image.handle);
        let bytes = [vk::BufferCopy::builder().size(4 * TEXELS as u64)];
        let (packed, whole) = ([self.images[0].buffer_region()], [self.images[0].copy_region()]);
        let (mirror, nearest) = ([self.mirror()], vk::Filter::NEAREST);
        let texel = [self.first_texel()];
        let steps: [&dyn Fn(); 6] = unsafe {
            [
                &|| gpu.cmd_copy_buffer(cmd, first, second, &bytes),
                &|| gpu.cmd_copy_buffer_to_image(cmd, second, a, GENERAL, &packed),
                &|| gpu.cmd_copy_image(cmd, a, GENERAL, b, GENERAL, &whole),
                &|| gpu.cmd_blit_image(cmd, b, GENERAL, c, GENERAL, &mirror, nearest),
                &|| gpu.cmd_resolve_image(cmd, samples, GENERAL, c, GENERAL, &texel),
                &|| gpu.cmd_copy_image_to_buffer(cmd, c, GENERAL, last, &packed),
            ]
        };
        self.in_turn(cmd, &steps);
    }

    fn copy2(&self, cmd: Cmd) {
        macro_rules! between_images {
            ($info:ident, $from:expr, $to:expr, $regions:expr) => {
                vk::$info::builder()
                    .src_image($from)
                    .src_image_layout(GENERAL)
                    .dst_image($to)
                    .dst_image_layout(GENERAL)
                    .regions($regions)
            };
        }
        let gpu = self.gpu;
        let [first, second, last] = self.buffers.map(|buffer| buffer.handle);
        let [a, b, c] = self.images.map(|image| image.handle);
        let (layers, extent) = (self.images[0].layers(), self.images[0].extent());
        let bytes = [vk::BufferCopy2::builder().size(4 * TEXELS as u64)];
        let packed =
            [vk::BufferImageCopy2::builder().image_subresource(layers).image_extent(extent)];
        let whole = [vk::ImageCopy2::builder()
            .src_subresource(layers)
            .dst_subresource(layers)
            .extent(extent)];
        let mirror = [vk::ImageBlit2::builder()
            .src_subresource(layers)
            .src_offsets(self.mirror().src_offsets)
            .dst_subresource(layers)
            .dst_offsets(self.mirror().dst_offsets)];
        let texel = [vk::ImageResolve2::builder()
            .src_subresource(layers)
            .dst_subresource(layers)
            .extent(self.first_texel().extent)];
        let copy =
            vk::CopyBufferInfo2::builder().src_buffer(first).dst_buffer(second).regions(&bytes);
        let upload = vk::CopyBufferToImageInfo2::builder()
            .src_buffer(second)
            .dst_image(a)
            .dst_image_layout(GENERAL)
            .regions(&packed);
        let copy_image = between_images!(CopyImageInfo2, a, b, &whole);
        let blit = between_images!(BlitImageInfo2, b, c, &mirror);
        let resolve = between_images!(ResolveImageInfo2, self.multisampled.handle, c, &texel);
        let download = vk::CopyImageToBufferInfo2::builder()
            .src_image(c)
            .src_image_layout(GENERAL)
            .dst_buffer(last)
            .regions(&packed);
        let steps: [&dyn Fn(); 6] = unsafe {
            [
                &|| gpu.cmd_copy_buffer2(cmd, &copy),
                &|| gpu.cmd_copy_buffer_to_image2(cmd, &upload),
                &|| gpu.cmd_copy_image2(cmd, &copy_image),
                &|| gpu.cmd_blit_image2(cmd, &blit),
                &|| gpu.cmd_resolve_image2(cmd, &resolve),
                &|| gpu.cmd_copy_image_to_buffer2(cmd, &download),
            ]
        };
        self.in_turn(cmd, &steps);
    }
}
