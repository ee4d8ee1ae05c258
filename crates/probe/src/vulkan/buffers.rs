//! The life of the program's command pools and command buffers.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};

use gputime_measure::sync::{Mutex, RwLock};
use rustc_hash::{FxHashMap, FxHashSet};
use vulkanalia::vk::{self, CommandBufferUsageFlags as Usage, Handle};

use super::array;
use super::family::Family;
use super::recorder::{Policy, RECORDERS, Recorder};
use crate::frames::{Moment, Phase};

/// Many programs do not flag the buffers that they use once. After this many such uses in a row
/// of one handle, or of any in its pool, we expect another.
const HANDLE_STREAK: u32 = 2;
const POOL_STREAK: u32 = 32;

pub struct Pool {
    family: Arc<Family>,
    protected: bool,
    buffers: Mutex<FxHashSet<vk::CommandBuffer>>,
    single_uses: AtomicU32,
    /// The most frames that have passed from the start of a buffer to its first use.
    longest_lag: AtomicU32,
    /// Its buffers suspend or resume passes, which only twins can time.
    splits_passes: AtomicBool,
}

#[derive(Default)]
pub struct Pools(RwLock<FxHashMap<vk::CommandPool, Arc<Pool>>>);

impl Pools {
    fn get(&self, handle: vk::CommandPool) -> Option<Arc<Pool>> {
        self.0.read().get(&handle).cloned()
    }

    pub fn forget_all(&self) {
        let pools = std::mem::take(&mut *self.0.write());
        pools.values().for_each(|pool| pool.forget_all());
    }
}

impl Pool {
    fn forget_all(&self) {
        let buffers = std::mem::take(&mut *self.buffers.lock());
        buffers.into_iter().for_each(forget);
    }
}

fn forget(buffer: vk::CommandBuffer) {
    if let Some(mut recorder) = RECORDERS.remove_boxed(buffer.as_raw() as u64) {
        review_last_use(&mut recorder);
    }
}

/// How a command buffer of the program's has been used.
pub struct Habit {
    pool: Arc<Pool>,
    /// `None` until the handle has been used.
    single_uses: Option<u32>,
}

impl Habit {
    fn has_own_streak(&self) -> bool {
        self.single_uses >= Some(HANDLE_STREAK)
    }

    fn suggests_single_use(&self) -> bool {
        self.has_own_streak() || self.pool.single_uses.load(Relaxed) >= POOL_STREAK
    }
}

fn review_last_use(recorder: &mut Recorder) {
    let uses = recorder.finished.as_ref().map_or(0, |recording| recording.uses());
    if let (Some(habit), 1..) = (&mut recorder.habit, uses) {
        let extend = |streak: u32| if uses == 1 { streak.saturating_add(1) } else { 0 };
        let lag = recorder.finished.as_ref().map_or(0, |recording| recording.lag.load(Relaxed));
        if lag > habit.pool.longest_lag.load(Relaxed) {
            habit.pool.longest_lag.store(lag, Relaxed);
        }
        habit.single_uses = Some(extend(habit.single_uses.unwrap_or(0)));
        habit.pool.single_uses.store(extend(habit.pool.single_uses.load(Relaxed)), Relaxed);
    }
}

/// # Safety
/// `info` must be what the program began the buffer with.
unsafe fn begin(recorder: &mut Recorder, info: &vk::CommandBufferBeginInfo) {
    review_last_use(recorder);
    let secondary = recorder.level == vk::CommandBufferLevel::SECONDARY;
    let one_time = info.flags.contains(Usage::ONE_TIME_SUBMIT);
    let habitual = recorder.habit.as_ref().is_some_and(Habit::suggests_single_use);
    let splits =
        recorder.habit.as_ref().is_some_and(|habit| habit.pool.splits_passes.load(Relaxed));
    let session = recorder.device.session;
    let marks_inside = session.rows.is_some_and(|rules| rules.grain().is_inside_batches());
    let Moment { frame, phase } = session.frames.now();
    let policy = match phase {
        // Executions that may be pending together cannot share queries.
        _ if info.flags.contains(Usage::SIMULTANEOUS_USE) => Policy::CLEAN,
        Phase::Whole if marks_inside => Policy::WHOLE,
        Phase::Sampled if (one_time || habitual) && !splits => Policy::INLINE,
        _ => Policy::CLEAN,
    };
    // A secondary's own use does not show when its primary is submitted.
    let lag = recorder
        .habit
        .as_ref()
        .filter(|_| habitual && !secondary)
        .map(|habit| habit.pool.longest_lag.load(Relaxed));
    let may_meet_window =
        lag.map_or(session.frames.may_open(), |lag| session.frames.may_open_within(lag.into()));
    // Until its primary too is known to be used once, that may need a twin of this secondary.
    let is_settled =
        one_time && (policy != Policy::CLEAN || phase == Phase::Off) && (!secondary || habitual);
    let has_twins = (marks_inside || !session.sampler.is_exhaustive()) && !session.frames.is_over();
    let logged =
        has_twins && (!is_settled || may_meet_window || recorder.device.counters.is_some());
    recorder.first_frame = frame;

    let mut info = *info;
    if !secondary {
        info.inheritance_info = std::ptr::null();
    }
    // SAFETY: the struct is valid, and its inheritance pointer now is too.
    unsafe { recorder.begin(&info, policy, logged) };
    // A pool's habit says too little: programs fill one with uploads, and then with lasting work.
    let may_repeat = !one_time && !recorder.habit.as_ref().is_some_and(Habit::has_own_streak);
    if logged
        && session.stacks.is_some()
        && (may_repeat || policy == Policy::CLEAN && phase.records())
    {
        recorder.log.keep_origins();
    }
}

device_hooks! {
    vkCreateCommandPool(
        device,
        handle: vk::Device,
        info: *const vk::CommandPoolCreateInfo,
        allocator: *const vk::AllocationCallbacks,
        created: *mut vk::CommandPool,
    ) -> vk::Result {
        let result = (device.commands().create_command_pool)(handle, info, allocator, created);
        if result == vk::Result::SUCCESS
            && let Some(family) = device.families.get((*info).queue_family_index as usize)
        {
            let pool = Pool {
                family: family.clone(),
                protected: (*info).flags.contains(vk::CommandPoolCreateFlags::PROTECTED),
                buffers: Mutex::default(),
                single_uses: AtomicU32::new(0),
                longest_lag: AtomicU32::new(0),
                splits_passes: AtomicBool::new(false),
            };
            device.pools.0.write().insert(*created, Arc::new(pool));
        }
        result
    }

    vkDestroyCommandPool(
        device,
        handle: vk::Device,
        pool: vk::CommandPool,
        allocator: *const vk::AllocationCallbacks,
    ) {
        let known = device.pools.0.write().remove(&pool);
        known.iter().for_each(|known| known.forget_all());
        (device.commands().destroy_command_pool)(handle, pool, allocator);
    }

    vkAllocateCommandBuffers(
        device,
        handle: vk::Device,
        info: *const vk::CommandBufferAllocateInfo,
        buffers: *mut vk::CommandBuffer,
    ) -> vk::Result {
        let result = (device.commands().allocate_command_buffers)(handle, info, buffers);
        let vk::CommandBufferAllocateInfo { command_pool, level, command_buffer_count, .. } = *info;
        if result == vk::Result::SUCCESS && let Some(pool) = device.pools.get(command_pool) {
            let buffers = array(buffers, command_buffer_count);
            pool.buffers.lock().extend(buffers);
            for &buffer in buffers {
                let mut recorder = Recorder::new(device, &pool.family, buffer, level);
                recorder.habit = Some(Habit { pool: pool.clone(), single_uses: None });
                recorder.markable &= !pool.protected;
                RECORDERS.insert_boxed(buffer.as_raw() as u64, recorder);
            }
        }
        result
    }

    vkFreeCommandBuffers(
        device,
        handle: vk::Device,
        pool: vk::CommandPool,
        count: u32,
        buffers: *const vk::CommandBuffer,
    ) {
        if let Some(known) = device.pools.get(pool) {
            for &buffer in array(buffers, count) {
                known.buffers.lock().remove(&buffer);
                forget(buffer);
            }
        }
        (device.commands().free_command_buffers)(handle, pool, count, buffers);
    }

    vkBeginCommandBuffer(
        device,
        buffer: vk::CommandBuffer,
        info: *const vk::CommandBufferBeginInfo,
    ) -> vk::Result {
        let result = (device.commands().begin_command_buffer)(buffer, info);
        if let Some(mut recorder) = RECORDERS.get(buffer.as_raw() as u64) {
            begin(recorder.as_mut(), &*info);
        }
        result
    }

    vkEndCommandBuffer(device, buffer: vk::CommandBuffer) -> vk::Result {
        if let Some(mut recorder) = RECORDERS.get(buffer.as_raw() as u64) {
            let recorder = recorder.as_mut();
            recorder.close_all();
            if let (true, Some(habit)) = (recorder.pass.any_split, &recorder.habit) {
                habit.pool.splits_passes.store(true, Relaxed);
            }
            recorder.finished = Some(Arc::new(recorder.finish(None)));
        }
        (device.commands().end_command_buffer)(buffer)
    }
}
