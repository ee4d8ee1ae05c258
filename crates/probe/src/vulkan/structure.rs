//! Commands that do no work but give it structure: barriers and labels.

use vulkanalia::vk;

use super::command::{self, Command, Handler, observe};
use super::recorder::{Recorder, Trailing};
use super::{RawFn, array, bytes_of};

trait Barrier: Command {
    /// Whether it changes an image's layout, which can be real work.
    ///
    /// # Safety
    /// The arguments must be valid for the command.
    unsafe fn transitions(&self) -> bool;
}

impl Barrier for command::PipelineBarrier {
    unsafe fn transitions(&self) -> bool {
        // SAFETY: the caller's contract is the same.
        let images = unsafe { array(self.image_memory_barriers, self.image_memory_barrier_count) };
        images.iter().any(|image| image.old_layout != image.new_layout)
    }
}

impl Barrier for command::PipelineBarrier2 {
    unsafe fn transitions(&self) -> bool {
        // SAFETY: the caller's contract is the same.
        let images: &[vk::ImageMemoryBarrier2] = unsafe {
            let all = &*self.dependency_info;
            array(all.image_memory_barriers, all.image_memory_barrier_count)
        };
        images.iter().any(|image| image.old_layout != image.new_layout)
    }
}

/// A barrier that only publishes the results of the command before it is part of that command's
/// time: it is what a long run of the command would cost.
struct Fence;

impl<C: Barrier> Handler<C> for Fence {
    const ENDS_TIMED: bool = true;

    #[inline]
    unsafe fn handle(recorder: &mut Recorder, command: C, next: RawFn) {
        recorder.tally.fence();
        // SAFETY: the caller's contract is the same.
        unsafe {
            if recorder.trailing != Trailing::Owed || command.transitions() {
                recorder.end_timed_command();
            }
            command.call(next, recorder.handle);
        }
        recorder.close_if_owed();
    }
}

pub fn add_barrier_hooks(hooks: &mut Vec<(&'static str, RawFn)>) {
    command::PipelineBarrier::hooks::<Fence>(hooks);
    command::PipelineBarrier2::hooks::<Fence>(hooks);
}

impl Recorder {
    /// It holds no work, so it matters only to frames and captures.
    fn insert_label(&mut self, text: &[u8]) {
        let marker = self.device.session.frames.marker.as_ref();
        if marker.is_some_and(|marker| marker.matches(text) || marker.is_trigger(text)) {
            self.before_label();
            self.tally.push_label(text);
            self.tally.pop_label();
        }
    }
}

observe! {
    WaitEvents | WaitEvents2 => |recorder, _, forward| {
        recorder.tally.fence();
        forward();
    };
    BeginDebugUtilsLabelEXT => |recorder, it, forward| {
        recorder.before_label();
        recorder.tally.push_label(bytes_of((*it.label_info).label_name));
        forward();
    };
    DebugMarkerBeginEXT => |recorder, it, forward| {
        recorder.before_label();
        recorder.tally.push_label(bytes_of((*it.marker_info).marker_name));
        forward();
    };
    EndDebugUtilsLabelEXT | DebugMarkerEndEXT => |recorder, _, forward| {
        recorder.before_label();
        recorder.tally.pop_label();
        forward();
    };
    InsertDebugUtilsLabelEXT => |recorder, it, forward| {
        recorder.insert_label(bytes_of((*it.label_info).label_name));
        forward();
    };
    DebugMarkerInsertEXT => |recorder, it, forward| {
        recorder.insert_label(bytes_of((*it.marker_info).marker_name));
        forward();
    };
}
