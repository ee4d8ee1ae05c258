//! Which frame it is, what ends one, and how much is being recorded of it.

use std::env;
use std::path::Path;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;

use gputime_measure::capture::{Control, Cycle, Happening, Length, Request, Trigger, Window};
use gputime_measure::sync::Mutex;
use gputime_trace::{Mode, Nanos, Process, Topic, settings};

use crate::collector::LOST_DEVICE;
use crate::inbox::FrameEnd;
use crate::options::{self, Cycles, FrameMarker};
use crate::sampler::Mean;
use crate::session::Session;

/// The FIFO is read at the ends of frames, and by the collector if none has come for this long.
const FRAMELESS: Nanos = Nanos(1_000_000_000);

/// A window whose start is known is taken to open this much sooner, for work recorded ahead.
const NOTICE_FRAMES: u64 = 16;
const NOTICE_TIME: Duration = Duration::from_secs(2);

const NEVER: u64 = u64::MAX;

/// With no limit given, a frame is slow if it takes this many times the usual, and this much more.
const SLOW_FACTOR: f32 = 3.0;
const SLOW_EXCESS_NS: f32 = 1e7;
const FRAMES_TO_LEARN: u32 = 8;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Phase {
    Off,
    #[default]
    Sampled,
    /// Everything is timed, and has a row.
    Whole,
    /// Nothing is recorded, and a capture tool is to have the work.
    Captured,
}

impl Phase {
    pub fn records(self) -> bool {
        matches!(self, Self::Sampled | Self::Whole)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Moment {
    pub frame: u64,
    pub phase: Phase,
}

struct State {
    window: Window,
    /// Where a sampled run times everything.
    closeup: Option<Window>,
    control: Option<Control>,
    last_end: Option<Nanos>,
    usual_ns: Mean,
    /// Of all copies but those on Vulkan's queues, which have their own. With when it last read back.
    cycle: (Cycle, Nanos),
}

pub struct Frames {
    /// The frame, and the phase in the low two bits.
    moment: AtomicU64,
    state: Mutex<State>,
    /// The phase while the window is open, outside close-ups.
    inside: Phase,
    /// How long the program had run when the session started.
    head_start: Duration,
    /// The first frame in which a window may open, or `NEVER`.
    horizon: AtomicU64,
    follows_profiler: bool,
    pub marker: Option<FrameMarker>,
    cycles: Cycles,
    has_swapchain: AtomicBool,
    has_boundaries: AtomicBool,
    has_lost_device: AtomicBool,
    ends_at_acquires: bool,
    acquires: AtomicU64,
    /// For a flight recorder: the limit of a slow frame, if one was given.
    keeps_slow_frames: Option<Option<Duration>>,
}

impl Frames {
    pub fn new(process: &Process) -> Self {
        let started = options::time(settings::STARTED);
        let since = |started| Duration::from_nanos(process.started_unix_ns).saturating_sub(started);
        let head_start = started.map(since).unwrap_or_default();
        let control =
            env::var_os(settings::CONTROL).and_then(|path| Control::open(Path::new(&path)).ok());
        let on_request = || Window::new([Trigger::Request], Length::default(), head_start);
        let (closeup, triggers) = (options::takes_closeups().then(on_request), options::triggers());
        let window = match triggers.is_empty() && closeup.is_none() && control.is_some() {
            true => on_request(),
            false => Window::new(triggers, options::length(), head_start),
        };
        let cycle = (Cycle::Running, Nanos(0));
        let frames = Self {
            moment: AtomicU64::new(0),
            state: Mutex::new(State {
                window,
                closeup,
                control,
                last_end: None,
                usual_ns: Mean::default(),
                cycle,
            }),
            inside: match process.mode {
                _ if options::tool().is_some() => Phase::Captured,
                Mode::Sample => Phase::Sampled,
                _ => Phase::Whole,
            },
            head_start,
            horizon: AtomicU64::new(0),
            follows_profiler: options::is_set(settings::PROFILER_API),
            marker: FrameMarker::get(),
            cycles: options::cycles(),
            has_swapchain: AtomicBool::new(false),
            has_boundaries: AtomicBool::new(false),
            has_lost_device: AtomicBool::new(false),
            ends_at_acquires: options::is_set(settings::MEASURE),
            acquires: AtomicU64::new(0),
            keeps_slow_frames: options::is_set(settings::KEEP_LAST)
                .then(|| options::time(settings::SLOWER_THAN)),
        };
        frames.publish(&frames.state.lock(), 0, Nanos(0));
        frames
    }

    #[inline]
    pub fn now(&self) -> Moment {
        let bits = self.moment.load(Acquire);
        let phases = [Phase::Off, Phase::Sampled, Phase::Whole, Phase::Captured];
        Moment { frame: bits >> 2, phase: phases[bits as usize & 3] }
    }

    fn publish(&self, state: &State, frame: u64, now: Nanos) {
        let phase = match &state.closeup {
            _ if !state.window.is_open() => Phase::Off,
            Some(closeup) if closeup.is_open() => Phase::Whole,
            _ => self.inside,
        };
        self.horizon.store(self.horizon_of(state, frame, now), Relaxed);
        self.moment.store(frame << 2 | phase as u64, Release);
    }

    fn horizon_of(&self, state: &State, frame: u64, now: Nanos) -> u64 {
        let (first_frame, delay) = state.window.earliest();
        let is_far = self.head_start + Duration::from_nanos(now.0) + NOTICE_TIME < delay;
        let by_triggers = match first_frame {
            NEVER => NEVER,
            _ if is_far => NEVER - 1,
            first => first.saturating_sub(NOTICE_FRAMES).max(frame),
        };
        let takes_requests = match state.closeup {
            Some(_) => !state.window.is_over(),
            None => state.control.is_some(),
        };
        // While frames come, a request waits for the end of one.
        let has_frames = state.last_end.is_some_and(|end| now.since(end).0 < FRAMELESS.0 / 2);
        let by_request = frame + u64::from(has_frames && !self.follows_profiler);
        match self.inside {
            Phase::Captured => NEVER,
            _ if takes_requests => by_triggers.min(by_request),
            _ => by_triggers,
        }
    }

    pub fn may_open(&self) -> bool {
        self.horizon.load(Relaxed) != NEVER
    }

    /// Whether a window may be open for work that is submitted this many frames from now.
    pub fn may_open_within(&self, frames: u64) -> bool {
        self.now().frame.saturating_add(frames) >= self.horizon.load(Relaxed)
    }

    /// Nothing more will be recorded.
    pub fn is_over(&self) -> bool {
        !self.now().phase.records() && !self.may_open()
    }

    /// Whether upload-compute-readback cycles are frames.
    #[inline]
    pub fn are_cycles(&self) -> bool {
        let has_others = || {
            self.marker.is_some()
                || self.has_swapchain.load(Relaxed)
                || self.has_boundaries.load(Relaxed)
        };
        self.cycles != Cycles::Never && (self.cycles == Cycles::Always || !has_others())
    }

    fn follow_the_display(&self) -> bool {
        self.marker.is_none() && self.cycles != Cycles::Always
    }

    /// Whether presents or acquires end frames.
    fn are_displayed(&self) -> bool {
        self.follow_the_display() && !self.has_boundaries.load(Relaxed)
    }

    /// Whether the end of a label of this name ends a frame.
    pub fn is_marker(&self, name: &[u8]) -> bool {
        self.marker.as_ref().is_some_and(|marker| marker.matches(name))
    }

    pub fn note_swapchain(&self) {
        self.has_swapchain.store(true, Relaxed);
    }

    /// A frame's number as rows have it.
    pub fn row_frame(&self, frame: u64) -> u64 {
        let counts = self.are_displayed() && !self.ends_at_acquires;
        Some(self.acquires.load(Relaxed))
            .filter(|&acquires| counts && acquires > 0)
            .unwrap_or(frame)
    }
}

impl State {
    fn is_slow(&self, took: Nanos, limit: Option<Duration>) -> bool {
        let usual_ns = self.usual_ns.get().filter(|_| self.usual_ns.count() >= FRAMES_TO_LEARN);
        self.usual_ns.add_resisting_spikes(took.0 as f32);
        let own_limit = usual_ns.map(|ns| f32::max(SLOW_FACTOR * ns, ns + SLOW_EXCESS_NS));
        limit
            .map(|limit| limit.as_nanos() as f32)
            .or(own_limit)
            .is_some_and(|ns| took.0 as f32 > ns)
    }
}

impl Session {
    /// `change` gets the state and the frame, which it may advance.
    fn change_frames(&self, change: impl FnOnce(&mut State, &mut u64)) {
        if !self.is_ours() {
            return;
        }
        let mut state = self.frames.state.lock();
        let before = self.frames.now();
        let mut frame = before.frame;
        change(&mut state, &mut frame);
        self.frames.publish(&state, frame, self.now());
        let after = self.frames.now();
        drop(state);
        if let (Phase::Sampled, Phase::Whole, Some(rules)) = (before.phase, after.phase, self.rows)
        {
            self.notice(Topic::Closeups(rules.mode), 1);
        }
        if after != before {
            crate::stream::quick::advance_epoch();
            crate::gl::moment_passed();
        }
    }

    fn tell_windows(&self, state: &mut State, happening: Happening, at: Nanos) {
        let now = self.frames.head_start + Duration::from_nanos(at.0);
        if !matches!(happening, Happening::Requested(_)) || state.closeup.is_none() {
            state.window.note(happening, now);
        }
        state.closeup.iter_mut().for_each(|closeup| closeup.note(happening, now));
    }

    fn read_control(&self, state: &mut State) {
        if let Some(request) = state.control.as_mut().and_then(Control::poll) {
            self.tell_windows(state, Happening::Requested(request), self.now());
            self.keep_moment("request".into());
        }
    }

    fn keep_moment(&self, occasion: String) {
        if self.frames.keeps_slow_frames.is_some() {
            self.post(|inbox| inbox.add_occasion(occasion, self.now()));
        }
    }

    /// Every later call may say so again.
    pub fn note_lost_device(&self) {
        if !self.frames.has_lost_device.swap(true, Relaxed) {
            self.keep_moment(LOST_DEVICE.into());
        }
    }

    /// For the collector, at each poll.
    pub fn let_time_pass(&self) {
        self.change_frames(|state, _| {
            let now = self.now();
            self.tell_windows(state, Happening::TimePassed, now);
            if now.since(state.last_end.unwrap_or_default()) >= FRAMELESS || self.is_exiting() {
                self.read_control(state);
            }
        });
    }

    pub fn note_label(&self, name: &[u8]) {
        if self.frames.marker.as_ref().is_some_and(|marker| marker.is_trigger(name)) {
            self.note_happening(Happening::LabelOpened(name));
        }
    }

    fn note_happening(&self, happening: Happening) {
        self.change_frames(|state, _| self.tell_windows(state, happening, self.now()));
    }

    /// For the program's own `cuProfilerStart` and `cuProfilerStop`.
    pub fn note_profiler(&self, starts: bool) {
        if self.frames.follows_profiler {
            self.note_happening(Happening::Requested(if starts {
                Request::Endless
            } else {
                Request::Stop
            }));
        }
    }

    pub fn end_frame(&self) {
        self.end_frame_at(None);
    }

    /// With `None`, it ends now.
    pub fn end_frame_at(&self, end: Option<Nanos>) {
        self.change_frames(|state, frame| {
            let end = end.unwrap_or_else(|| self.now()).max(state.last_end.unwrap_or_default());
            let is_recorded = self.phase().records();
            self.post(|inbox| inbox.add_frame_end(FrameEnd { frame: *frame, end, is_recorded }));
            let took = state.last_end.replace(end).map(|began| end.since(began));
            if let Some((took, limit)) = took.zip(self.frames.keeps_slow_frames)
                && state.is_slow(took, limit)
            {
                self.keep_moment(format!("slow-frame-{frame}"));
            }
            *frame += 1;
            self.tell_windows(state, Happening::FrameEnded, end);
            self.read_control(state);
        });
    }

    /// For a present that follows an acquire, or else a swap.
    pub fn presented(&self, was_acquired: bool) {
        self.frames.note_swapchain();
        self.end_display_frame(!(was_acquired && self.frames.ends_at_acquires));
    }

    pub fn acquired(&self) {
        self.frames.acquires.fetch_add(1, Relaxed);
        self.end_display_frame(self.frames.ends_at_acquires);
    }

    fn end_display_frame(&self, ends: bool) {
        if ends && self.frames.are_displayed() {
            self.end_frame();
        }
    }

    /// For a call that has a `VkFrameBoundaryEXT`. From then on, presents end no frames.
    pub fn note_boundary(&self, ends: bool) {
        self.frames.has_boundaries.store(true, Relaxed);
        if ends && self.frames.follow_the_display() {
            self.end_frame();
        }
    }

    /// Before a copy from the host that is not on a queue of Vulkan's.
    pub fn note_upload(&self) {
        let is_boundary = |(cycle, _): &mut (Cycle, Nanos)| {
            cycle.upload();
            cycle.submit()
        };
        if self.frames.are_cycles() && is_boundary(&mut self.frames.state.lock().cycle) {
            self.end_frame();
        }
    }

    /// For a copy to the host. On a stream it finishes before the next upload starts.
    pub fn note_readback(&self) {
        if self.frames.are_cycles() {
            let (cycle, at) = &mut self.frames.state.lock().cycle;
            cycle.read_back();
            *at = self.now();
        }
    }

    /// For the exit, as no upload will end the last cycle.
    pub fn close_cycle(&self) {
        let (cycle, read_back) = self.frames.state.lock().cycle;
        if cycle == Cycle::Reset && self.frames.are_cycles() {
            self.end_frame_at(Some(read_back));
        }
    }
}
