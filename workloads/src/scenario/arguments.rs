//! Arguments that do not outlive the call that they are passed to.

use std::hint::black_box;
use std::mem::MaybeUninit;
use std::ptr;

use anyhow::Result;
use vulkanalia::vk::KhrPushDescriptorExtensionDeviceCommands;

use super::*;
use crate::shaders::TALLY_STEP;

const STORAGE_BUFFER: vk::DescriptorType = vk::DescriptorType::STORAGE_BUFFER;

/// Lends `items` from the heap, then overwrites and frees them.
pub fn with_scratch<T: Copy, const N: usize>(items: [T; N], call: impl FnOnce(&[T; N])) {
    let mut scratch = Box::new(MaybeUninit::uninit());
    call(scratch.write(items));
    unsafe { scratch.as_mut_ptr().write_bytes(0xA5, 1) };
    black_box(scratch);
}

/// An address that faults when it is read.
fn garbage<T>() -> *const T {
    ptr::without_provenance(0xBAD0)
}

pub fn scratch() -> Result<()> {
    let gpu = &Gpu::new(&[Feature::DYNAMIC_RENDERING])?;
    let (tally, painter) = (Tally::new(gpu)?, Painter::new(gpu)?);
    let pass = painter.pass("scratch", 1)?;
    let compute = tally.pipeline("scratch dispatch")?;
    let in_pass = painter.pipeline("scratch pass", Some(&pass), 0)?;
    let dynamic = painter.pipeline("scratch rendering", None, 0)?;
    let copy = gpu.host_buffer(&[0])?;
    let push = |cmd, value| with_scratch([value], |words| gpu.push(cmd, gpu.layout, words));
    let draw = |cmd, pipeline, cell, value| unsafe {
        let area = Painter::cell(cell);
        gpu.cmd_bind_pipeline(cmd, GRAPHICS, pipeline);
        with_scratch([viewport(area)], |viewports| gpu.cmd_set_viewport(cmd, 0, viewports));
        with_scratch([area], |scissors| gpu.cmd_set_scissor(cmd, 0, scissors));
        with_scratch([copy.handle], |buffers| {
            with_scratch([0], |offsets| gpu.cmd_bind_vertex_buffers(cmd, 0, buffers, offsets));
        });
        push(cmd, value);
        gpu.cmd_draw(cmd, 3, 1, 0, 0);
    };
    let commands = |cmd| unsafe {
        gpu.cmd_bind_pipeline(cmd, COMPUTE, compute);
        with_scratch([tally.set], |sets| {
            gpu.cmd_bind_descriptor_sets(cmd, COMPUTE, gpu.layout.handle, 0, sets, &[]);
        });
        push(cmd, 5);
        tally.dispatch(cmd);
        with_scratch([vk::BufferCopy2::builder().size(4).build()], |regions| {
            let info = vk::CopyBufferInfo2::builder().src_buffer(tally.buffer.handle);
            with_scratch([info.dst_buffer(copy.handle).regions(regions)], |[info]| {
                gpu.cmd_copy_buffer2(cmd, info);
            });
        });
        gpu.barrier(cmd);

        begin_scratch_pass(gpu, cmd, &pass);
        draw(cmd, in_pass, 0, 6);
        gpu.cmd_end_render_pass(cmd);
        gpu.barrier(cmd);
        begin_scratch_rendering(gpu, cmd, &painter.canvas);
        draw(cmd, dynamic, 1, 7);
        gpu.cmd_end_rendering(cmd);
        gpu.barrier(cmd);
    };
    let record = |usage| {
        // A primary buffer's inheritance is ignored.
        let begin = vk::CommandBufferBeginInfo {
            flags: usage,
            inheritance_info: garbage(),
            ..Default::default()
        };
        gpu.record_with(gpu.primary(gpu.pool)?, &begin, commands)
    };
    submit_both_ways(record, |&cmd| gpu.run(&[cmd]))?;
    check("copy", &copy.read(), &tally.buffer.read())?;
    tally.check_runs(&[5])?;
    painter.check_runs(&[6, 7])
}

fn begin_scratch_pass(gpu: &Gpu, cmd: Cmd, pass: &Pass) {
    with_scratch([pass.area], |areas| {
        let group = vk::DeviceGroupRenderPassBeginInfo::builder().device_mask(1);
        with_scratch([group.device_render_areas(areas).build()], |group| {
            let info = vk::RenderPassBeginInfo { next: group.as_ptr().cast(), ..pass.begin_info() };
            with_scratch([info], |[info]| unsafe {
                gpu.cmd_begin_render_pass(cmd, info, vk::SubpassContents::INLINE);
            });
        });
    });
}

fn begin_scratch_rendering(gpu: &Gpu, cmd: Cmd, canvas: &Image) {
    with_scratch([canvas.attachment()], |attachments| {
        let info = vk::RenderingInfo::builder().render_area(canvas.area()).layer_count(1);
        with_scratch([info.color_attachments(attachments)], |[info]| unsafe {
            gpu.cmd_begin_rendering(cmd, info);
        });
    });
}

/// A device that pushes descriptors, and a pipeline that takes its buffer that way.
struct Pusher<'a> {
    gpu: &'a Gpu,
    layout: Layout,
    pipeline: vk::Pipeline,
}

impl<'a> Pusher<'a> {
    /// Where the template looks for its buffer. The words before that are junk.
    const TEMPLATE_OFFSET: usize = size_of::<vk::DescriptorBufferInfo>();

    fn new(gpu: &'a Gpu, name: &str) -> Result<Self> {
        let flags = vk::DescriptorSetLayoutCreateFlags::PUSH_DESCRIPTOR;
        let set = gpu.set_layout(&[STORAGE_BUFFER], flags)?;
        let handle = gpu.own(gpu.unowned_layout(set)?, Device::destroy_pipeline_layout);
        let layout = Layout { handle, set };
        Ok(Self { gpu, layout, pipeline: gpu.compute_pipeline(name, TALLY_STEP, layout)? })
    }

    fn unowned_template(&self, layout: vk::PipelineLayout) -> Result<vk::DescriptorUpdateTemplate> {
        let entries = [vk::DescriptorUpdateTemplateEntry::builder()
            .descriptor_count(1)
            .descriptor_type(STORAGE_BUFFER)
            .offset(Self::TEMPLATE_OFFSET)];
        let info = vk::DescriptorUpdateTemplateCreateInfo::builder()
            .descriptor_update_entries(&entries)
            .template_type(vk::DescriptorUpdateTemplateType::PUSH_DESCRIPTORS)
            .pipeline_bind_point(COMPUTE)
            .pipeline_layout(layout);
        Ok(unsafe { self.gpu.create_descriptor_update_template(&info, None) }?)
    }

    fn step_by_write(&self, cmd: Cmd, tally: &Tally, value: u32) {
        with_scratch([whole_buffer(tally.buffer.handle)], |buffers| {
            let write = vk::WriteDescriptorSet {
                descriptor_count: 1,
                descriptor_type: STORAGE_BUFFER,
                buffer_info: buffers.as_ptr(),
                image_info: garbage(),
                texel_buffer_view: garbage(),
                ..Default::default()
            };
            with_scratch([write], |writes| unsafe {
                self.gpu.cmd_push_descriptor_set_khr(cmd, COMPUTE, self.layout.handle, 0, writes);
            });
        });
        self.dispatch(cmd, tally, value);
    }

    fn step_by_template(
        &self,
        cmd: Cmd,
        template: vk::DescriptorUpdateTemplate,
        tally: &Tally,
        value: u32,
    ) {
        let junk = whole_buffer(vk::Buffer::from_raw(0xBAD0));
        with_scratch([junk, whole_buffer(tally.buffer.handle)], |data| unsafe {
            let (layout, data) = (self.layout.handle, data.as_ptr().cast());
            self.gpu.cmd_push_descriptor_set_with_template_khr(cmd, template, layout, 0, data);
        });
        self.dispatch(cmd, tally, value);
    }

    fn dispatch(&self, cmd: Cmd, tally: &Tally, value: u32) {
        unsafe { self.gpu.cmd_bind_pipeline(cmd, COMPUTE, self.pipeline) };
        self.gpu.push(cmd, self.layout, &[value]);
        tally.dispatch(cmd);
    }
}

pub fn push_descriptors() -> Result<()> {
    let gpu = &Gpu::new(&[Feature::PUSH_DESCRIPTOR])?;
    let (first, second) = (Tally::new(gpu)?, Tally::new(gpu)?);
    let (written, templated) = (Pusher::new(gpu, "written")?, Pusher::new(gpu, "templated")?);
    let template = templated.unowned_template(templated.layout.handle)?;
    gpu.own(template, Device::destroy_descriptor_update_template);
    run_both_ways(gpu, |cmd| {
        written.step_by_write(cmd, &first, 1);
        templated.step_by_template(cmd, template, &second, 2);
        written.step_by_write(cmd, &second, 3);
        templated.step_by_template(cmd, template, &first, 4);
    })?;
    first.check_runs(&[1, 4])?;
    second.check_runs(&[2, 3])
}

/// Layouts and templates need last only while a buffer is recorded.
pub fn destroyed_layout() -> Result<()> {
    let gpu = &Gpu::new(&[Feature::PUSH_DESCRIPTOR])?;
    let tally = Tally::new(gpu)?;
    let bound = tally.pipeline("bound")?;
    let mut pusher = Pusher::new(gpu, "pushed")?;
    for runs_before_destroying in [0, 3] {
        let layout = Layout { handle: gpu.unowned_layout(gpu.layout.set)?, ..gpu.layout };
        pusher.layout.handle = gpu.unowned_layout(pusher.layout.set)?;
        let template = pusher.unowned_template(pusher.layout.handle)?;
        let cmd = gpu.record(REUSABLE, |cmd| {
            unsafe { gpu.cmd_bind_pipeline(cmd, COMPUTE, bound) };
            gpu.bind_set(cmd, COMPUTE, layout, tally.set);
            gpu.push(cmd, layout, &[1]);
            tally.dispatch(cmd);
            pusher.step_by_template(cmd, template, &tally, 2);
        })?;
        (0..runs_before_destroying).try_for_each(|_| gpu.run(&[cmd]))?;
        unsafe {
            gpu.destroy_descriptor_update_template(template, None);
            gpu.destroy_pipeline_layout(pusher.layout.handle, None);
            gpu.destroy_pipeline_layout(layout.handle, None);
        }
        // These are likely to get the handles that were just freed.
        (0..2).try_for_each(|_| gpu.new_layout(&[]).map(drop))?;
        (runs_before_destroying..RUNS).try_for_each(|_| gpu.run(&[cmd]))?;
        tally.check_runs(&[1, 2])?;
    }
    Ok(())
}
