//! Keeps work from a driver that can compile but not record or run, as RADV's null device.

use vulkanalia_sys as vk;

use crate::has_trick;
use crate::hook::erase;

const KEPT: [&str; 6] = [
    "vkCmd",
    "vkBeginCommandBuffer",
    "vkEndCommandBuffer",
    "vkQueueSubmit",
    "vkQueueWaitIdle",
    "vkDeviceWaitIdle",
];

extern "C" fn succeed() -> vk::Result {
    vk::Result::SUCCESS
}

pub fn stand_in(name: &str) -> vk::PFN_vkVoidFunction {
    let is_kept = has_trick("run-nothing") && KEPT.iter().any(|start| name.starts_with(start));
    // SAFETY: in C's convention a function may ignore its arguments, and a caller its result.
    unsafe { erase(succeed as *const ()) }.filter(|_| is_kept)
}
