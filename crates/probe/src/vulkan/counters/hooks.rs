//! The hooks that `--counters` adds: exact sizes of commands, and the program's own queries.

use std::marker::PhantomData;
use std::sync::Arc;

use gputime_trace::SiteId;
use rustc_hash::FxHashMap;
use vulkanalia::vk;

use super::Taker;
use crate::catalog::Site;
use crate::vulkan::RawFn;
use crate::vulkan::actions::{Action, identify};
use crate::vulkan::command::{Handler, observe};
use crate::vulkan::recorder::Recorder;

/// Each site and exact size, with its number of commands.
pub type Executions = FxHashMap<(SiteId, Option<u64>), (&'static Site, Option<u64>, u64)>;

/// What a command buffer has while it is recorded.
#[derive(Default)]
pub struct Counted {
    pub executions: Executions,
    /// Present in a twin that takes counters.
    pub taker: Option<Arc<Taker>>,
    /// The program's queries that are open and rule out ours.
    rivals: u32,
}

impl Counted {
    pub fn taking(taker: &Arc<Taker>) -> Self {
        Self { taker: Some(taker.clone()), ..Self::default() }
    }

    /// What the twin of a secondary starts with, which runs inside the same queries.
    pub fn inherited(&self) -> Self {
        Self { taker: self.taker.clone(), rivals: self.rivals, ..Self::default() }
    }

    fn add(&mut self, (site, size, count): (&'static Site, Option<u64>, u64)) {
        self.executions.entry((site.record.id, size)).or_insert((site, size, 0)).2 += count;
    }

    pub fn nest(&mut self, secondary: &Executions) {
        secondary.values().for_each(|&more| self.add(more));
    }
}

/// Handles a command as `H` does, unless it is due for counters. It is then counted and not timed.
pub struct Surround<H>(PhantomData<H>);

impl<C: Action, H: Handler<C>> Handler<C> for Surround<H> {
    const ENDS_TIMED: bool = true;
    const MAY_BE_TIMED: bool = true;

    unsafe fn handle(recorder: &mut Recorder, command: C, next: RawFn) {
        // SAFETY: the caller's contract is the same.
        let (site, shape) = unsafe { identify(recorder, &command) };
        let taker = recorder.counted.as_mut().and_then(|counted| {
            counted.add((site, shape.exact(), 1));
            Some((counted.taker.clone()?, counted.rivals > 0))
        });
        let begun = taker.and_then(|(taker, has_rival)| {
            Some((taker.begin(recorder, site, shape.exact(), has_rival)?, taker))
        });
        begun.iter().for_each(|_| recorder.pause_sampling());
        // SAFETY: the caller's contract is the same, and the claim has just begun.
        unsafe {
            H::handle(recorder, command, next);
            if let Some((claim, taker)) = begun {
                taker.end(recorder.handle, claim);
                recorder.resume_sampling();
            }
        }
    }
}

impl Recorder {
    /// It ends any streak too, which may have drawn the next command already.
    fn pause_sampling(&mut self) {
        self.tally.close_runs();
        self.sampling = false;
    }

    fn resume_sampling(&mut self) {
        self.tally.close_runs();
        self.update_sampling();
    }

    fn note_query(&mut self, pool: vk::QueryPool, change: i32) {
        if let Some((counters, counted)) = self.device.counters.as_ref().zip(self.counted.as_mut())
            && counters.rival_pools.read().contains(&pool)
        {
            counted.rivals = counted.rivals.saturating_add_signed(change);
        }
    }
}

observe! {
    BeginQuery | BeginQueryIndexedEXT => |recorder, it, forward| {
        recorder.note_query(it.query_pool, 1);
        forward();
    };
    EndQuery | EndQueryIndexedEXT => |recorder, it, forward| {
        recorder.note_query(it.query_pool, -1);
        forward();
    };
}

device_hooks! {
    vkCreateQueryPool(
        device,
        handle: vk::Device,
        info: *const vk::QueryPoolCreateInfo,
        allocator: *const vk::AllocationCallbacks,
        created: *mut vk::QueryPool,
    ) -> vk::Result {
        let result = (device.commands().create_query_pool)(handle, info, allocator, created);
        if let Some(counters) = device.counters.as_ref().filter(|_| result == vk::Result::SUCCESS) {
            let rivals = [vk::QueryType::PIPELINE_STATISTICS, vk::QueryType::MESH_PRIMITIVES_GENERATED_EXT];
            let mut pools = counters.rival_pools.write();
            // The handle may have been a rival's.
            if rivals.contains(&(*info).query_type) { pools.insert(*created) } else { pools.remove(&*created) };
        }
        result
    }
}
