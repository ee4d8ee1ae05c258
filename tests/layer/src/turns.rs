//! Lets another thread read queries on lavapipe, which uses the queues to do that, unguarded.

use std::ffi::c_void;
use std::sync::Mutex;

use vulkanalia_sys as vk;

use crate::has_trick;
use crate::hook::hooks;

type Ptr = *const c_void;

pub fn in_turn<R>(call: impl FnOnce() -> R) -> R {
    static QUEUES: Mutex<()> = Mutex::new(());
    let _turn = has_trick("one-call-at-a-time").then(|| QUEUES.lock().unwrap());
    call()
}

hooks! { wrap, forward;
    "vkGetQueryPoolResults"(
        device: Ptr, pool: u64, first: u32, count: u32, size: usize, data: *mut c_void,
        stride: u64, flags: vk::QueryResultFlags
    ) -> vk::Result => {
        let result = in_turn(forward);
        crate::clock::narrow_results(data, count, stride, flags);
        result
    },
    "vkQueueWaitIdle"(queue: Ptr) -> vk::Result => in_turn(forward),
    "vkDeviceWaitIdle"(device: Ptr) -> vk::Result => in_turn(forward),
}
