//! Render passes, in both their forms, and where inside them a marker would stand.

use std::mem;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use gputime_measure::sync::RwLock;
use gputime_measure::vulkan::Placement;
use gputime_trace::EventType;
use rustc_hash::FxHashMap;
use vulkanalia::vk::{self, Handle};

use super::command::observe;
use super::device::Device;
use super::recorder::{Passes, Recorder};
use super::recording::Recording;
use super::{array, in_chain};
use crate::work::{Follows, Opening};

#[derive(Default)]
struct RenderPass {
    /// By subpass. Empty without multiview.
    view_masks: Vec<u32>,
    name: Option<Arc<str>>,
}

#[derive(Default)]
pub struct RenderPasses {
    passes: RwLock<FxHashMap<vk::RenderPass, RenderPass>>,
    framebuffer_names: RwLock<FxHashMap<vk::Framebuffer, Arc<str>>>,
    destroyed: AtomicU64,
}

impl RenderPasses {
    pub fn destroyed(&self) -> u64 {
        self.destroyed.load(Relaxed)
    }

    pub fn name_pass(&self, pass: vk::RenderPass, name: Option<String>) {
        self.passes.write().entry(pass).or_default().name = name.map(Into::into);
    }

    pub fn name_framebuffer(&self, framebuffer: vk::Framebuffer, name: Option<String>) {
        let mut names = self.framebuffer_names.write();
        match name {
            Some(name) => names.insert(framebuffer, name.into()),
            None => names.remove(&framebuffer),
        };
    }

    fn name(&self, subpass: Subpass) -> Option<Arc<str>> {
        let own = self.passes.read().get(&subpass.render_pass).and_then(|pass| pass.name.clone());
        own.or_else(|| self.framebuffer_names.read().get(&subpass.framebuffer).cloned())
    }

    fn view_mask(&self, subpass: Subpass) -> u32 {
        let passes = self.passes.read();
        let masks = passes.get(&subpass.render_pass).map(|pass| &pass.view_masks);
        masks.and_then(|masks| masks.get(subpass.index as usize)).copied().unwrap_or(0)
    }

    fn add(&self, pass: vk::RenderPass, view_masks: Vec<u32>) {
        self.passes.write().insert(pass, RenderPass { view_masks, name: None });
    }
}

#[derive(Clone, Copy)]
pub struct Subpass {
    pub render_pass: vk::RenderPass,
    framebuffer: vk::Framebuffer,
    index: u32,
}

#[derive(Default)]
pub struct PassState {
    /// The view mask, while inside a pass.
    inside: Option<u32>,
    /// `None` under dynamic rendering.
    pub subpass: Option<Subpass>,
    /// The pass will be resumed, so nothing may follow its end.
    suspending: bool,
    /// Whether the pass has an opening marker. `None` if it began in another command buffer.
    opened: Option<bool>,
    /// The last pass in it is to be resumed.
    pub is_suspended: bool,
    /// What the pass does if it holds no command. `None` if it is split.
    emptily: Option<EventType>,
    pub any_begun: bool,
    /// It holds part of a pass that may go on in another command buffer.
    pub any_split: bool,
    /// The commands before this pass, and those inside earlier ones.
    commands_before: u64,
    commands_in_passes: u64,
}

impl PassState {
    /// # Safety
    /// `info` must be valid, with a null inheritance pointer unless that is in use.
    pub unsafe fn inherited(device: &Device, info: &vk::CommandBufferBeginInfo) -> Self {
        let continues = info.flags.contains(vk::CommandBufferUsageFlags::RENDER_PASS_CONTINUE);
        // SAFETY: the caller vouches for the struct.
        let Some(from) = unsafe { info.inheritance_info.as_ref() }.filter(|_| continues) else {
            return Self::default();
        };
        let subpass = Subpass {
            render_pass: from.render_pass,
            framebuffer: from.framebuffer,
            index: from.subpass,
        };
        let subpass = (!from.render_pass.is_null()).then_some(subpass);
        let view_mask = match subpass {
            Some(subpass) => device.render_passes.view_mask(subpass),
            // SAFETY: as above.
            None => unsafe { in_chain::<vk::CommandBufferInheritanceRenderingInfo>(from.next) }
                .map_or(0, |rendering| rendering.view_mask),
        };
        Self { inside: Some(view_mask), subpass, ..Self::default() }
    }

    pub fn placement(&self) -> Placement {
        self.inside
            .map_or(Placement::OutsidePass, |mask| Placement::InPass { views: mask.count_ones() })
    }

    /// `None` outside a pass.
    pub fn views(&self) -> Option<u32> {
        self.inside.map(|mask| mask.count_ones().max(1))
    }

    /// How many of the `commands` so far have no true time of their own.
    pub fn deferred_commands(&self, device: &Device, commands: u64) -> u64 {
        let current = if self.inside.is_some() { commands - self.commands_before } else { 0 };
        if device.gpu.capabilities.times_draws { 0 } else { self.commands_in_passes + current }
    }

    pub fn nest(&mut self, secondary: &Recording) {
        self.any_begun |= secondary.has_passes;
        self.any_split |= secondary.splits_passes;
        if secondary.has_passes {
            self.is_suspended = secondary.ends_suspended;
        }
        if self.inside.is_none() {
            self.commands_in_passes += secondary.work.commands - secondary.timeable;
        }
    }
}

impl Recorder {
    /// The parts of a split pass are recorded apart, so only a choice made at submit can time it.
    fn passes_policy(&self, split: bool) -> Passes {
        if split && self.policy.passes == Passes::Sampled {
            Passes::Untimed
        } else {
            self.policy.passes
        }
    }

    fn begin_pass(&mut self, name: Option<&str>, area: vk::Rect2D, split: bool, framebuffer: u64) {
        self.interrupt_rows();
        let session = self.device.session;
        let site = session.catalog.pass_site(name, area.extent.width, area.extent.height);
        let draw = match self.passes_policy(split) {
            Passes::Untimed => None,
            Passes::WithSubmission => Some(None),
            Passes::Sampled => {
                self.dice.roll(&site.rate).inspect(|_| session.sampler.took(&site.rate)).map(Some)
            }
        };
        let opening = draw.and_then(|draw| {
            let calibrations = u8::from(self.family.calibrates_next(Placement::OutsidePass));
            let stack = self.stack_of_sample(&site.rate);
            self.open(Opening { draw, calibrations, follows: Follows::UntimedWork, stack })
        });
        self.pass.opened = Some(opening.is_some());
        self.tally.begin_pass(site, opening, self.has_opaque_passes());
        self.note_pass_begun(framebuffer, opening.is_some());
    }

    fn enter_pass(&mut self, view_mask: u32, subpass: Option<Subpass>, suspending: bool) {
        let pass = &mut self.pass;
        (pass.inside, pass.subpass, pass.suspending) = (Some(view_mask), subpass, suspending);
        (pass.any_begun, pass.commands_before) = (true, self.tally.commands());
        self.update_sampling();
    }

    fn begin_render_pass(&mut self, info: &vk::RenderPassBeginInfo) {
        let subpass =
            Subpass { render_pass: info.render_pass, framebuffer: info.framebuffer, index: 0 };
        let name = self.device.render_passes.name(subpass);
        self.pass.emptily =
            Some(if info.clear_value_count > 0 { EventType::ColorClear } else { EventType::Other });
        self.begin_pass(name.as_deref(), info.render_area, false, info.framebuffer.as_raw());
        self.enter_pass(self.device.render_passes.view_mask(subpass), Some(subpass), false);
    }

    fn next_subpass(&mut self) {
        self.interrupt_rows();
        if let Some(subpass) = &mut self.pass.subpass {
            subpass.index += 1;
            self.pass.inside = Some(self.device.render_passes.view_mask(*subpass));
        }
    }

    unsafe fn begin_rendering(&mut self, info: &vk::RenderingInfo) {
        let split =
            info.flags.intersects(vk::RenderingFlags::SUSPENDING | vk::RenderingFlags::RESUMING);
        self.pass.any_split |= split;
        if !info.flags.contains(vk::RenderingFlags::RESUMING) {
            // SAFETY: the caller vouches for the struct.
            let attachments = unsafe {
                let others =
                    [info.depth_attachment, info.stencil_attachment].map(|one| one.as_ref());
                array(info.color_attachments, info.color_attachment_count)
                    .iter()
                    .chain(others.into_iter().flatten())
            };
            // With no framebuffer, rows name the first attachment.
            let target =
                attachments.clone().map(|one| one.image_view.as_raw()).find(|&view| view != 0);
            let cleared =
                attachments.into_iter().position(|one| one.load_op == vk::AttachmentLoadOp::CLEAR);
            self.pass.emptily = (!split).then_some(match cleared {
                Some(index) if index < info.color_attachment_count as usize => {
                    EventType::ColorClear
                }
                Some(_) => EventType::DepthClear,
                None => EventType::Other,
            });
            self.begin_pass(None, info.render_area, split, target.unwrap_or(0));
        }
        self.enter_pass(info.view_mask, None, info.flags.contains(vk::RenderingFlags::SUSPENDING));
    }

    fn leave_pass(&mut self, forward: impl FnOnce()) {
        // If another command buffer began it, that followed the same policy.
        let opened = self.pass.opened.unwrap_or(self.passes_policy(true) != Passes::Untimed);
        if let Some(kind) =
            self.pass.emptily.take().filter(|_| self.tally.commands() == self.pass.commands_before)
        {
            self.note_empty_pass(kind);
        }
        self.pass.is_suspended = self.pass.suspending;
        self.before_pass_ends(opened && !self.pass.suspending);
        forward();
        self.pass.commands_in_passes += self.tally.commands() - self.pass.commands_before;
        (self.pass.inside, self.pass.subpass) = (None, None);
        self.update_sampling();
        if mem::take(&mut self.pass.suspending) {
            return;
        }
        self.pass.opened = None;
        let marked = opened && self.close();
        self.tally.end_pass(marked);
        self.note_pass_ended(marked);
    }
}

observe! {
    BeginRenderPass | BeginRenderPass2 => |recorder, it, forward| {
        recorder.begin_render_pass(&*it.render_pass_begin);
        forward();
    };
    NextSubpass | NextSubpass2 => |recorder, _, forward| {
        recorder.next_subpass();
        forward();
    };
    BeginRendering => |recorder, it, forward| {
        recorder.begin_rendering(&*it.rendering_info);
        forward();
    };
    EndRenderPass | EndRenderPass2 | EndRendering | EndRendering2KHR => |recorder, _, forward| {
        recorder.leave_pass(forward);
    };
}

device_hooks! {
    vkCreateRenderPass(
        device,
        handle: vk::Device,
        info: *const vk::RenderPassCreateInfo,
        allocator: *const vk::AllocationCallbacks,
        pass: *mut vk::RenderPass,
    ) -> vk::Result {
        let result = (device.commands().create_render_pass)(handle, info, allocator, pass);
        if result == vk::Result::SUCCESS {
            let views = in_chain::<vk::RenderPassMultiviewCreateInfo>((*info).next);
            let masks = views.map(|views| array(views.view_masks, views.subpass_count).to_vec());
            device.render_passes.add(*pass, masks.unwrap_or_default());
        }
        result
    }

    vkCreateRenderPass2 | vkCreateRenderPass2KHR(
        device,
        handle: vk::Device,
        info: *const vk::RenderPassCreateInfo2,
        allocator: *const vk::AllocationCallbacks,
        pass: *mut vk::RenderPass,
    ) -> vk::Result {
        let result = (device.commands().create_render_pass2)(handle, info, allocator, pass);
        if result == vk::Result::SUCCESS {
            let subpasses = array((*info).subpasses, (*info).subpass_count);
            device.render_passes.add(*pass, subpasses.iter().map(|one| one.view_mask).collect());
        }
        result
    }

    vkDestroyRenderPass(
        device,
        handle: vk::Device,
        pass: vk::RenderPass,
        allocator: *const vk::AllocationCallbacks,
    ) {
        device.render_passes.passes.write().remove(&pass);
        device.render_passes.destroyed.fetch_add(1, Relaxed);
        (device.commands().destroy_render_pass)(handle, pass, allocator);
    }

    vkDestroyFramebuffer(
        device,
        handle: vk::Device,
        framebuffer: vk::Framebuffer,
        allocator: *const vk::AllocationCallbacks,
    ) {
        device.render_passes.name_framebuffer(framebuffer, None);
        (device.commands().destroy_framebuffer)(handle, framebuffer, allocator);
    }
}
