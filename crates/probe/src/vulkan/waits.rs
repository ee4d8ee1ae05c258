//! The program's waits: timed, and watched to learn which submissions have finished.
//!
//! A fence or semaphore that the program waits for anyway tells us at no cost, and the layers
//! below us see the same signal, so they agree that our command buffers may be reused.

use std::collections::VecDeque;
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Acquire};

use gputime_measure::sync::Mutex;
use gputime_trace::HostCall::Wait;
use vulkanalia::vk;

use super::array;
use super::device::Device;
use crate::submission::Queue;

/// Signals that nobody waits for are forgotten, oldest first.
const MAX_EXPECTED: usize = 256;

#[derive(Clone, Copy)]
pub enum Signal {
    Fence(vk::Fence),
    Timeline(vk::Semaphore, u64),
}

impl Signal {
    fn implies(self, other: Self) -> bool {
        match (self, other) {
            (Self::Fence(seen), Self::Fence(expected)) => seen == expected,
            (Self::Timeline(seen, reached), Self::Timeline(expected, value)) => {
                seen == expected && reached >= value
            }
            _ => false,
        }
    }
}

#[derive(Default)]
pub struct Signals {
    last_serial: AtomicU64,
    /// Each follows the submission with that serial, and all before it on that queue.
    expected: Mutex<VecDeque<(Signal, Arc<Queue>, u64)>>,
}

impl Signals {
    pub fn take_serials(&self, count: u64) -> RangeInclusive<u64> {
        let last = self.last_serial.fetch_add(count, AcqRel);
        last + 1..=last + count
    }

    pub fn last_serial(&self) -> u64 {
        self.last_serial.load(Acquire)
    }

    pub fn expect(&self, signal: Signal, queue: &Arc<Queue>, serial: u64) {
        let mut expected = self.expected.lock();
        if expected.len() == MAX_EXPECTED {
            expected.pop_front();
        }
        expected.push_back((signal, queue.clone(), serial));
    }

    /// Forgets the signals of a submit that failed.
    pub fn cancel(&self, queue: &Arc<Queue>, first_serial: u64) {
        self.expected
            .lock()
            .retain(|(_, on, serial)| !Arc::ptr_eq(on, queue) || *serial < first_serial);
    }

    /// An export resets a fence and an import replaces it, so its next signal says nothing.
    fn forget(&self, fence: vk::Fence) {
        self.expected.lock().retain(|(signal, ..)| !Signal::Fence(fence).implies(*signal));
    }

    /// Only submissions up to `horizon` count: another thread may have reused a fence already.
    fn saw(&self, seen: impl Iterator<Item = Signal>, horizon: u64) {
        let mut expected = self.expected.lock();
        for seen in seen {
            for (signal, queue, serial) in expected.iter() {
                if *serial <= horizon && seen.implies(*signal) {
                    queue.finish_through(*serial);
                }
            }
        }
        expected.retain(|(_, queue, serial)| !queue.has_finished(*serial));
    }
}

impl Device {
    /// Runs a wait or a query. `finished` gets the last serial from before it, if it succeeds.
    fn watch(
        &self,
        blocks: bool,
        run: impl FnOnce() -> vk::Result,
        finished: impl FnOnce(u64),
    ) -> vk::Result {
        let horizon = self.signals.last_serial();
        let run = || {
            let result = run();
            if result == vk::Result::SUCCESS {
                finished(horizon);
            }
            result
        };
        self.flush_if_lost(if blocks { self.session.time_host(Wait, run) } else { run() })
    }

    /// Programs tend to abort at once on a lost device, and the trace must show what was in flight.
    pub fn flush_if_lost(&self, result: vk::Result) -> vk::Result {
        if result == vk::Result::ERROR_DEVICE_LOST {
            self.session.flush();
        }
        result
    }
}

device_hooks! {
    vkWaitForFences(
        device,
        handle: vk::Device,
        count: u32,
        fences: *const vk::Fence,
        all: vk::Bool32,
        timeout: u64,
    ) -> vk::Result {
        let signalled = if all == vk::TRUE || count == 1 { array(fences, count) } else { &[] };
        device.watch(
            timeout > 0,
            || (device.commands().wait_for_fences)(handle, count, fences, all, timeout),
            |horizon| device.signals.saw(signalled.iter().copied().map(Signal::Fence), horizon),
        )
    }

    vkGetFenceStatus(device, handle: vk::Device, fence: vk::Fence) -> vk::Result {
        device.watch(
            false,
            || (device.commands().get_fence_status)(handle, fence),
            |horizon| device.signals.saw([Signal::Fence(fence)].into_iter(), horizon),
        )
    }

    vkWaitSemaphores | vkWaitSemaphoresKHR(
        device,
        handle: vk::Device,
        info: *const vk::SemaphoreWaitInfo,
        timeout: u64,
    ) -> vk::Result {
        let vk::SemaphoreWaitInfo { flags, semaphore_count: count, semaphores, values, .. } = *info;
        let count = if count > 1 && flags.contains(vk::SemaphoreWaitFlags::ANY) { 0 } else { count };
        let reached = array(semaphores, count).iter().zip(array(values, count));
        let reached = reached.map(|(&semaphore, &value)| Signal::Timeline(semaphore, value));
        device.watch(
            timeout > 0,
            || (device.commands().wait_semaphores)(handle, info, timeout),
            |horizon| device.signals.saw(reached, horizon),
        )
    }

    vkGetSemaphoreCounterValue | vkGetSemaphoreCounterValueKHR(
        device,
        handle: vk::Device,
        semaphore: vk::Semaphore,
        value: *mut u64,
    ) -> vk::Result {
        device.watch(
            false,
            || (device.commands().get_semaphore_counter_value)(handle, semaphore, value),
            |horizon| device.signals.saw([Signal::Timeline(semaphore, *value)].into_iter(), horizon),
        )
    }

    vkGetFenceFdKHR(
        device,
        handle: vk::Device,
        info: *const vk::FenceGetFdInfoKHR,
        descriptor: *mut std::ffi::c_int,
    ) -> vk::Result {
        device.signals.forget((*info).fence);
        (device.commands().get_fence_fd_khr)(handle, info, descriptor)
    }

    vkImportFenceFdKHR(
        device,
        handle: vk::Device,
        info: *const vk::ImportFenceFdInfoKHR,
    ) -> vk::Result {
        device.signals.forget((*info).fence);
        (device.commands().import_fence_fd_khr)(handle, info)
    }

    vkQueueWaitIdle(device, handle: vk::Queue) -> vk::Result {
        device.watch(
            true,
            || (device.commands().queue_wait_idle)(handle),
            |horizon| device.queues.get(handle).iter().for_each(|queue| queue.traced.finish_through(horizon)),
        )
    }

    vkDeviceWaitIdle(device, handle: vk::Device) -> vk::Result {
        device.watch(
            true,
            || (device.commands().device_wait_idle)(handle),
            |horizon| device.queues.finish_through(horizon),
        )
    }
}
