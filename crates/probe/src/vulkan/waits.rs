//! The program's waits: timed, and watched to learn which submissions have finished.
//!
//! A fence or semaphore that the program waits for anyway tells us at no cost, and the layers
//! below us see the same signal, so they agree that our command buffers may be reused.

use std::collections::VecDeque;
use std::ops::{Range, RangeInclusive};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Acquire};

use gputime_measure::sync::Mutex;
use gputime_trace::HostCall::Wait;
use gputime_trace::Nanos;
use smallvec::SmallVec;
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

    fn saw(&self, seen: impl Iterator<Item = Signal>, wait: Finish) {
        let mut expected = self.expected.lock();
        let mut finished = SmallVec::<[(&Arc<Queue>, u64); 2]>::new();
        for seen in seen {
            let implied = expected
                .iter()
                .filter(|(signal, _, serial)| *serial <= wait.horizon && seen.implies(*signal));
            finished.extend(implied.map(|(_, queue, serial)| (queue, *serial)));
        }
        wait.apply(&finished);
        drop(finished);
        expected.retain(|(_, queue, serial)| !queue.has_finished(*serial));
    }
}

/// A wait or a query that has succeeded.
struct Finish {
    /// The last serial from before it. Another thread may have reused a fence since.
    horizon: u64,
    waited: Option<Range<Nanos>>,
}

impl Finish {
    /// Notes that each queue has finished up to its serial.
    fn apply(self, finished: &[(&Arc<Queue>, u64)]) {
        let last = finished.iter().max_by_key(|(_, serial)| serial);
        let alone =
            last.filter(|(only, _)| finished.iter().all(|(queue, _)| Arc::ptr_eq(queue, only)));
        match alone.zip(self.waited) {
            Some(((queue, serial), waited)) => queue.finish_after_wait(*serial, waited),
            None => finished.iter().for_each(|(queue, serial)| queue.finish_through(*serial)),
        }
    }

    fn idle(self, queues: &[Arc<Queue>]) {
        let finished: Vec<_> = queues.iter().map(|queue| (queue, self.horizon)).collect();
        self.apply(&finished);
    }
}

impl Device {
    /// Runs a wait or a query, and then `finished` if it succeeds.
    fn watch(
        &self,
        blocks: bool,
        run: impl FnOnce() -> vk::Result,
        finished: impl FnOnce(Finish),
    ) -> vk::Result {
        let (horizon, start) = (self.signals.last_serial(), blocks.then(|| self.session.now()));
        let result = run();
        let waited = start.map(|start| start..self.session.now());
        if result == vk::Result::SUCCESS {
            finished(Finish { horizon, waited: waited.clone() });
        }
        waited.into_iter().for_each(|waited| self.session.add_host_time(Wait, waited));
        self.flush_if_lost(result)
    }

    /// Programs tend to abort at once on a lost device, and the trace must show what was in flight.
    pub fn flush_if_lost(&self, result: vk::Result) -> vk::Result {
        if result == vk::Result::ERROR_DEVICE_LOST {
            self.session.note_lost_device();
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
            |wait| device.signals.saw(signalled.iter().copied().map(Signal::Fence), wait),
        )
    }

    vkGetFenceStatus(device, handle: vk::Device, fence: vk::Fence) -> vk::Result {
        device.watch(
            false,
            || (device.commands().get_fence_status)(handle, fence),
            |wait| device.signals.saw([Signal::Fence(fence)].into_iter(), wait),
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
            |wait| device.signals.saw(reached, wait),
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
            |wait| device.signals.saw([Signal::Timeline(semaphore, *value)].into_iter(), wait),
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
            |wait| wait.idle(device.queues.get(handle).map(|queue| queue.traced.clone()).as_slice()),
        )
    }

    vkDeviceWaitIdle(device, handle: vk::Device) -> vk::Result {
        device.watch(
            true,
            || (device.commands().device_wait_idle)(handle),
            |wait| wait.idle(&device.queues.traced()),
        )
    }
}
