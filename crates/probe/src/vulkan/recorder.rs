//! The state of one command buffer while it is recorded: the program's, or a twin.

use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::{mem, ptr};

use gputime_measure::vulkan::{Markers, Placement};
use gputime_trace::{LossCause, Nanos};
use vulkanalia::vk;

use super::RawFn;
use super::actions::Bound;
use super::bindings::Tracker;
use super::buffers::Habit;
use super::command::{Log, SLOTS};
use super::counters::Counted;
use super::device::Device;
use super::family::{Family, OwnBuffer};
use super::passes::PassState;
use super::recording::Recording;
use super::staging::Ends;
use super::whole::Rows;
use crate::catalog::Site;
use crate::handle_map::HandleMap;
use crate::rows::Rules;
use crate::sampler::{Dice, Draw, Rate};
use crate::stacks::Taken;
use crate::tally::{Shape, Tally};
use crate::work::{Follows, Opening, Work};

/// A change of rate is noticed after at most this many commands.
const LONGEST_STREAK: u32 = 4096;

/// The program's command buffers, by handle.
pub static RECORDERS: HandleMap<Recorder> = HandleMap::new();

#[derive(Clone, Copy, PartialEq)]
pub enum Passes {
    Untimed,
    Sampled,
    /// All are timed, because the submission was drawn.
    WithSubmission,
}

/// What gets markers in one recording.
#[derive(Clone, Copy, PartialEq)]
pub struct Policy {
    /// If commands are sampled, the probability that this recording was made at all.
    pub commands: Option<f32>,
    pub passes: Passes,
    /// Everything is timed, in the parts of an exhaustive mode.
    pub whole: bool,
}

impl Policy {
    pub const CLEAN: Self = Self { commands: None, passes: Passes::Untimed, whole: false };
    pub const INLINE: Self = Self { commands: Some(1.0), passes: Passes::Sampled, whole: false };
    pub const WHOLE: Self = Self { commands: None, passes: Passes::WithSubmission, whole: true };
}

/// What became of the closing marker, if the last work recorded was a timed command.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Trailing {
    #[default]
    Nothing,
    /// It waits for a barrier that may follow.
    Owed,
    /// It is written, and can also open the next command.
    Written,
}

/// Laid out so that an untimed command touches few cache lines.
#[repr(C, align(64))]
pub struct Recorder {
    /// The device's table. The device is held below.
    pub next: &'static [RawFn; SLOTS],
    pub dice: Dice,
    /// A command recorded here and now may be timed.
    pub sampling: bool,
    pub trailing: Trailing,
    pub bound: Bound,
    pub log: Log,
    pub tally: Tally,

    pub handle: vk::CommandBuffer,
    pub level: vk::CommandBufferLevel,
    pub device: Arc<Device>,
    pub family: Arc<Family>,
    /// Queries are allowed in this buffer.
    pub markable: bool,
    pub policy: Policy,
    pub pass: PassState,
    pub markers: Markers,
    pub markers_written: u32,
    pub rows: Option<Box<Rows>>,
    pub bindings: Option<Box<Tracker>>,
    pub counted: Option<Box<Counted>>,
    /// Only while cycles are frames.
    pub copies: Vec<Ends>,
    /// Commands in its secondaries that were sampled there.
    pub sampled_inside: u64,
    /// A twin that lacks one of its secondaries, and must not be submitted.
    pub incomplete: bool,
    /// Twins of secondaries that this recording executes.
    pub twins: Vec<Arc<Recording>>,
    /// In a twin: where the program recorded the command that is being replayed.
    pub replayed_origin: Option<Taken>,
    /// `None` for a twin.
    pub habit: Option<Habit>,
    pub first_frame: u64,
    pub finished: Option<Arc<Recording>>,
}

impl Recorder {
    pub fn new(
        device: &Arc<Device>,
        family: &Arc<Family>,
        handle: vk::CommandBuffer,
        level: vk::CommandBufferLevel,
    ) -> Self {
        Self {
            // SAFETY: the recorder holds the device, and never hands the reference out.
            next: unsafe { &*ptr::from_ref(&device.next) },
            dice: Dice::new(0, 1.0),
            sampling: false,
            trailing: Trailing::Nothing,
            bound: Bound::default(),
            tally: Tally::default(),
            log: Log::default(),
            handle,
            level,
            device: device.clone(),
            family: family.clone(),
            markable: family.markers.is_some(),
            policy: Policy::CLEAN,
            pass: PassState::default(),
            markers: Markers::default(),
            markers_written: 0,
            rows: None,
            bindings: None,
            counted: None,
            copies: Vec::new(),
            sampled_inside: 0,
            incomplete: false,
            twins: Vec::new(),
            replayed_origin: None,
            habit: None,
            first_frame: 0,
            finished: None,
        }
    }

    pub fn is_twin(&self) -> bool {
        self.habit.is_none()
    }

    /// # Safety
    /// `info` must be valid, with a null inheritance pointer unless that is in use.
    pub unsafe fn begin(
        &mut self,
        info: &vk::CommandBufferBeginInfo,
        policy: Policy,
        logged: bool,
    ) {
        let previous = self.finished.take();
        self.tally.restart(previous.as_ref().map(|previous| &*previous.work));
        if let Some(log) = previous.and_then(Arc::into_inner).and_then(|previous| previous.log) {
            self.log = log;
        }
        self.log.clear();
        self.policy = if self.markable { policy } else { Policy::CLEAN };
        self.dice = Dice::new(fastrand::u64(..), self.policy.commands.unwrap_or(1.0));
        (self.markers, self.markers_written, self.sampled_inside, self.trailing) =
            Default::default();
        // Where markers are to go inside, a buffer that can have them has rows only with them.
        let has_rows = |rules: &Rules| {
            self.policy.whole || !self.markable || !rules.grain().is_inside_batches()
        };
        self.rows =
            self.device.session.rows.filter(has_rows).map(|rules| Box::new(Rows::new(rules)));
        self.bindings = self.device.followed.as_ref().map(|_| Box::default());
        self.counted = self.device.counters.as_ref().map(|_| Box::default());
        self.copies.clear();
        self.bound.clear();
        self.twins.clear();
        // SAFETY: the caller vouches for the struct.
        unsafe {
            self.pass = PassState::inherited(&self.device, info);
            if logged && self.markable {
                self.log.open(&self.device, *info);
            }
        }
        self.update_sampling();
    }

    pub fn finish(&mut self, own: Option<OwnBuffer>) -> Recording {
        if let Some(command) = self.device.unknown.unwatched() {
            self.log.give_up(command);
        }
        let rows = self.rows.take().map(|mut rows| rows.log.take()).unwrap_or_default();
        let (bound, binding_sets) = self.bindings.take().map(|it| it.finish()).unwrap_or_default();
        let markers = self.markers_written;
        let work = Arc::new(Work { rows, markers, bound, ..self.tally.finish() });
        Recording {
            handle: self.handle,
            level: self.level,
            markable: self.markable,
            inline: self.policy.commands.is_some(),
            whole: self.policy.whole,
            binding_sets,
            executions: self.counted.take().map(|it| it.executions).unwrap_or_default(),
            copies: mem::take(&mut self.copies),
            timeable: work.commands - self.pass.deferred_commands(&self.device, work.commands),
            sampled_inside: self.sampled_inside,
            has_passes: self.pass.any_begun,
            splits_passes: self.pass.any_split,
            ends_suspended: self.pass.is_suspended,
            work,
            markers: mem::take(&mut self.markers),
            obstacle: self.log.obstacle().map(Into::into),
            log: self.log.close(),
            uses: AtomicU32::new(0),
            first_frame: self.first_frame,
            lag: AtomicU32::new(0),
            spare_twins: Default::default(),
            _held: (own, mem::take(&mut self.twins)),
        }
    }

    pub fn update_sampling(&mut self) {
        let deferred = self.pass.placement() != Placement::OutsidePass
            && !self.device.gpu.capabilities.times_draws;
        self.sampling = self.policy.commands.is_some() && !deferred;
    }

    /// Counts a command, and puts markers round it if it is drawn.
    #[inline]
    pub fn command(&mut self, site: &'static Site, shape: Shape, forward: impl FnOnce()) {
        let after_marker = self.end_timed_command();
        let roll = || self.sampling.then(|| self.dice.roll(&site.rate)).flatten();
        match self.tally.take_advance_draw(site).unwrap_or_else(roll) {
            Some(draw) => {
                let opening = self.open_command(site, draw, after_marker);
                forward();
                self.count_opened(site, opening);
            }
            None => {
                if self.tally.count(site) {
                    let ahead =
                        self.sampling.then(|| self.dice.roll_ahead(&site.rate, LONGEST_STREAK));
                    self.tally.start_streak(site, shape, ahead.unwrap_or((LONGEST_STREAK, None)));
                }
                forward();
            }
        }
    }

    #[cold]
    pub fn open_command(&mut self, site: &Site, draw: Draw, after_marker: bool) -> Option<Opening> {
        if !self.policy.whole {
            self.device.session.sampler.took(&site.rate);
        }
        let placement = self.pass.placement();
        let calibrations = u8::from(self.family.calibrates_next(placement));
        // Sharing halves the cost of timing everything, but outside a pass it is less exact.
        let outside = placement == Placement::OutsidePass;
        let follows = match after_marker {
            true if !outside || self.policy.whole => Follows::SharedMarker,
            true => Follows::TimedCommand,
            false => Follows::UntimedWork,
        };
        if outside && follows != Follows::SharedMarker {
            let start = self.start_charging();
            // SAFETY: the buffer is recording, outside a pass.
            unsafe { self.device.gpu.isolate(self.handle) };
            self.charge_since(start);
        }
        let stack = self.stack_of_sample(&site.rate);
        self.open(Opening { draw: Some(draw), calibrations, follows, stack })
    }

    /// For a command or a pass that gets markers, and has `own` as its rate as a sample.
    pub fn stack_of_sample(&self, own: &Rate) -> Option<Taken> {
        let session = self.device.session;
        match (self.is_twin(), self.policy.whole) {
            (true, _) => self.replayed_origin,
            (false, false) => session.stack_of_sample(own),
            (false, true) => {
                let taken = session.stack_of_sample(session.sampler.fixed_rate(true))?;
                Some(Taken { is_lasting: self.log.is_open(), ..taken })
            }
        }
    }

    #[cold]
    pub fn count_opened(&mut self, site: &'static Site, opening: Option<Opening>) {
        let Some(opening) = opening else {
            self.tally.count(site);
            return;
        };
        let outside = self.pass.placement() == Placement::OutsidePass;
        self.tally.count_timed(site, opening, outside && !self.device.gpu.capabilities.software);
        self.trailing = Trailing::Owed;
        if !outside {
            self.close_if_owed();
        }
    }

    /// Writes an opening's markers. A closing one in the same placement cannot then fail.
    #[inline(never)]
    pub fn open(&mut self, opening: Opening) -> Option<Opening> {
        self.write_markers(opening.markers() as u32, 1).then_some(opening)
    }

    #[inline(never)]
    pub fn close(&mut self) -> bool {
        self.write_markers(1, 0)
    }

    #[inline]
    pub fn close_if_owed(&mut self) {
        if self.trailing == Trailing::Owed {
            self.trailing = Trailing::Written;
            self.close();
        }
    }

    /// Call before the buffer is ended.
    pub fn close_all(&mut self) {
        self.close_part();
        self.close_if_owed();
    }

    /// Call before any further work. Returns whether a closing marker stands just before it.
    #[inline]
    pub fn end_timed_command(&mut self) -> bool {
        self.close_if_owed();
        mem::take(&mut self.trailing) == Trailing::Written
    }

    fn write_markers(&mut self, count: u32, reserved_after: u32) -> bool {
        let (session, placement) = (self.device.session, self.pass.placement());
        let Some(pool) = &self.family.markers else { return false };
        let start = self.start_charging();
        if self.markers.reserve(pool, placement, count + reserved_after).is_err() {
            session.lose(LossCause::NoMarkers, 1);
            return false;
        }
        for marker in (0..count).filter_map(|_| self.markers.next(placement)) {
            // SAFETY: the buffer is recording, and submitting it makes a readback.
            unsafe { marker.record(self.handle) };
        }
        self.markers_written += count;
        self.charge_since(start);
        true
    }

    /// A twin is charged as a whole.
    fn start_charging(&self) -> Option<Nanos> {
        (!self.is_twin()).then(|| self.device.session.now())
    }

    fn charge_since(&self, start: Option<Nanos>) {
        let session = self.device.session;
        start.inspect(|&start| session.sampler.charge_host(session.now().since(start)));
    }
}
