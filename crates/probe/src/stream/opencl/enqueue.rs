//! Counts a command, and now and then times it by its event.

use gputime_measure::opencl::{Event, Image, Kernel, Queue};
use gputime_measure::stream::{Status, volume};
use gputime_trace::{HostCall, Kind, Nanos};

use super::arguments::Arguments;
use super::queues::{KnownQueue, Profiling, SwitchedOn};
use super::{RUNTIME, Runtime, TimedEvent, enter, unique};
use crate::arguments::slice_of;
use crate::session::Session;
use crate::stream::log::Entry;
use crate::stream::marker::Marker;
use crate::stream::quick::{Hit, Local};
use crate::stream::recorder::Recorder;
use crate::stream::runtime::may_be_capturing;
use crate::stream::sites::{Size, StreamSite, WorkSizes};

/// What a timed event adds to the GPU and to the call, as measured on an H100. The call itself
/// cannot show it, as it may wait for room in the queue.
const EVENT_COSTS: [Nanos; 2] = [Nanos(4800), Nanos(16_000)];

/// What it costs to share an event that the program is having timed anyway.
const SHARING_COSTS: [Nanos; 2] = [Nanos(0), Nanos(500)];

/// The program's own arrays, which last for its call. Either can be empty.
#[derive(Clone, Copy)]
pub struct Range {
    global: &'static [usize],
    local: &'static [usize],
}

impl Range {
    fn sizes(self) -> WorkSizes {
        let size = |sizes: &[usize], axis| {
            if sizes.is_empty() { 0 } else { sizes.get(axis).copied().unwrap_or(1) }
        };
        WorkSizes {
            global: std::array::from_fn(|axis| size(self.global, axis) as u64),
            local: std::array::from_fn(|axis| size(self.local, axis) as u32),
        }
    }
}

#[derive(Clone, Copy)]
pub enum Command {
    Kernel(Kernel, Range),
    /// It goes by its function's name. A map has a size and moves nothing.
    Fixed {
        kind: Kind,
        bytes: u64,
    },
    Image {
        kind: Kind,
        image: Image,
        texels: u64,
    },
}

impl Command {
    #[inline(always)]
    pub fn kernel(
        kernel: Kernel,
        dimensions: u32,
        global: *const usize,
        local: *const usize,
    ) -> Self {
        let dimensions = if dimensions <= 3 { dimensions as usize } else { 0 };
        // SAFETY: the driver is about to read the same.
        let [global, local] = [global, local].map(|sizes| unsafe { slice_of(sizes, dimensions) });
        Self::Kernel(kernel, Range { global, local })
    }

    pub fn of_bytes(kind: Kind, bytes: usize) -> Self {
        Self::Fixed { kind, bytes: bytes as u64 }
    }

    pub fn of_region(kind: Kind, region: Option<&[usize; 3]>) -> Self {
        Self::Fixed { kind, bytes: region.copied().map_or(0, volume) }
    }

    pub fn of_image(kind: Kind, image: Image, region: Option<&[usize; 3]>) -> Self {
        Self::Image { kind, image, texels: region.copied().map_or(0, volume) }
    }

    #[inline(always)]
    fn bytes(self, queue: &KnownQueue) -> u64 {
        match self {
            Self::Kernel(..) => 0,
            Self::Fixed { bytes, .. } => bytes,
            Self::Image { image, texels, .. } => {
                texels.saturating_mul(queue.driver.texel_bytes(image).unwrap_or(0) as u64)
            }
        }
    }
}

impl Runtime {
    /// For a kernel, if its bindings are wanted.
    fn followed(&self, command: Command) -> Option<(&Arguments, Kernel)> {
        let Command::Kernel(kernel, _) = command else { return None };
        Some((self.arguments.as_ref()?, kernel))
    }
}

/// A call that gives a queue one command.
#[derive(Clone, Copy)]
pub struct Enqueue<'a> {
    pub name: &'static str,
    pub original: usize,
    /// Where the program wants the command's event, or null.
    pub event: *mut Event,
    /// Makes the call, with this place for the event.
    pub pass: &'a dyn Fn(*mut Event) -> Status,
}

/// A command that is about to be enqueued.
struct Begun {
    queue: &'static KnownQueue,
    site: &'static StreamSite,
    bytes: u64,
    key: Option<u64>,
    /// The probability with which it was drawn.
    timed: Option<(f32, Option<SwitchedOn<'static>>)>,
}

/// Makes a call and counts it, if that is all there is to do. Nothing of it escapes the hook's frame.
pub struct Attempt<F> {
    pub name: &'static str,
    pub pass: F,
}

impl<F: Fn() -> Status> Attempt<F> {
    #[inline(always)]
    pub fn of(self, queue: Queue, command: Command) -> Option<Status> {
        self.blocking(queue, 0, command)
    }

    #[inline(always)]
    pub fn blocking(self, queue: Queue, blocks: u32, command: Command) -> Option<Status> {
        let mut hit =
            Hit::find(|local| key(self.name, local, queue, command)).filter(Hit::is_untimed)?;
        let count = hit.counter();
        let pass = || {
            let status = (self.pass)();
            if status == 0 {
                count();
            }
            status
        };
        let Some(runtime) = (blocks != 0).then(|| RUNTIME.get()).flatten() else {
            return Some(pass());
        };
        Some(hit.inside.time_call(runtime.session, HostCall::Copy, pass, |status, recorder| {
            after_blocking(recorder, runtime.queues.get(queue).filter(|_| status == 0)?)
        }))
    }
}

#[inline(always)]
fn key(name: &'static str, local: &Local, queue: Queue, command: Command) -> Option<u64> {
    let of_bytes = |bytes| {
        local.key_of_pairs(
            [unique(queue.0), name.as_ptr().addr() as u64],
            [[bytes, name.len() as u64]].into_iter(),
        )
    };
    Some(match command {
        Command::Kernel(kernel, Range { global, local: group }) => {
            let axis = |(axis, &size): (usize, &usize)| {
                [size as u64, group.get(axis).map_or(0, |&size| size as u64)]
            };
            local.key_of_pairs(
                [unique(queue.0), unique(kernel.0)],
                global.iter().enumerate().map(axis),
            )
        }
        Command::Fixed { bytes, .. } => of_bytes(bytes),
        Command::Image { .. } => of_bytes(command.bytes(RUNTIME.get()?.queues.get(queue)?)),
    })
}

impl Enqueue<'_> {
    #[inline(always)]
    pub fn of(self, queue: Queue, command: Command) -> Status {
        self.blocking(queue, 0, command)
    }

    /// For a call that waits for its command unless `blocks` is zero.
    #[inline(always)]
    pub fn blocking(self, queue: Queue, blocks: u32, command: Command) -> Status {
        self.submit(queue, command, blocks != 0)
    }

    #[cold]
    #[inline(never)]
    fn submit(self, handle: Queue, command: Command, blocks: bool) -> Status {
        let Some((runtime, mut inside)) = enter() else { return (self.pass)(self.event) };
        let (session, local) = (runtime.session, inside.quick());
        let is_in_cycle = session.frames.are_cycles() && self.follow_cycle(session);
        let Some((recorder, ranges)) = inside.recorder(session) else {
            return (self.pass)(self.event);
        };
        let begun = session.guard(|| self.begin(runtime, recorder, local, handle, command));
        let Some(Begun { queue, site, bytes, key, timed }) = begun.flatten() else {
            return (self.pass)(self.event);
        };
        let (time, mut ours) = (session.now(), Event(0));
        let place =
            if timed.is_some() && self.event.is_null() { &raw mut ours } else { self.event };
        let status = (self.pass)(place);
        let probability = timed.map(|(probability, _)| probability);
        if status != 0 {
            return status;
        }
        session.guard(|| {
            recorder.select_queue(queue.row);
            if let Command::Kernel(_, range) = command {
                recorder.log_size(Size::Work(range.sizes()));
            }
            recorder.log_command(ranges, site, bytes, time);
            if let Some((arguments, kernel)) = runtime.followed(command) {
                let program = site.site.program;
                recorder.log_arguments(|| session.binding_sets.keep(program, arguments.of(kernel)));
            }
            if let Some(key) = key.filter(|_| recorder.may_count_quickly() && !is_in_cycle) {
                let never = queue.row.untimed().map(|_| session.sampler.fixed_rate(false));
                recorder.arm_counter(key, never.unwrap_or(recorder.rate(&site.site.rate)));
            }
            // SAFETY: the driver has just written the event there.
            let event =
                probability.and_then(|p| self.hold(runtime, queue, command, unsafe { *place }, p));
            if blocks {
                recorder.note_host_time(HostCall::Copy, time);
                after_blocking(recorder, queue)
                    .into_iter()
                    .for_each(|entry| recorder.log.push(entry));
            }
            if let Some(event) = event {
                recorder.log_marker(Marker::Event(event.into()), &site.site.rate);
            }
            if site.operation.ends_frame {
                session.end_frame();
            }
        });
        if !session.is_exiting() && !may_be_capturing() {
            recorder.open_counters(local);
        }
        session.flush_if_exiting();
        status
    }

    /// Returns whether it is an upload or a readback.
    fn follow_cycle(self, session: &Session) -> bool {
        let [writes, reads] =
            ["clEnqueueWrite", "clEnqueueRead"].map(|start| self.name.starts_with(start));
        writes
            .then(|| session.note_upload())
            .or_else(|| reads.then(|| session.note_readback()))
            .is_some()
    }

    fn begin(
        self,
        runtime: &'static Runtime,
        recorder: &mut Recorder,
        local: &Local,
        handle: Queue,
        command: Command,
    ) -> Option<Begun> {
        let (session, queue) = (runtime.session, runtime.queue(self.original, handle)?);
        let bytes = command.bytes(queue);
        let site = match command {
            Command::Kernel(kernel, range) => runtime.sites.sized(
                runtime.kernel(queue.driver, kernel)?,
                Size::Work(range.sizes()),
                || None,
            ),
            Command::Fixed { kind, .. } | Command::Image { kind, .. } => {
                runtime.sites.site_named(kind, self.name.as_bytes(), Size::Bytes(bytes))
            }
        };
        let needs_long_way = site.operation.ends_frame || runtime.followed(command).is_some();
        let key = key(self.name, local, handle, command).filter(|_| !needs_long_way);
        let may_time = !session.is_exiting() && queue.row.untimed().is_none();
        let rate = recorder.rate(&site.site.rate);
        let timed = recorder.draw(key, rate).filter(|_| may_time).and_then(|draw| {
            let switched = match queue.profiling {
                Profiling::PerSample => Some(queue.switch_on(handle)?),
                Profiling::AsAsked | Profiling::Forced => None,
            };
            session.sampler.took(rate);
            Some((draw.probability, switched))
        });
        let bytes = if site.site.record.kind == Kind::Map { 0 } else { bytes };
        Some(Begun { queue, site, bytes, key, timed })
    }

    fn hold(
        self,
        runtime: &'static Runtime,
        queue: &KnownQueue,
        command: Command,
        event: Event,
        probability: f32,
    ) -> Option<TimedEvent> {
        let is_shared = !self.event.is_null();
        let mut timed = TimedEvent::new(runtime, queue.driver, event, is_shared)?;
        let is_timed_anyway = is_shared && queue.profiling == Profiling::AsAsked;
        [timed.gpu_cost, timed.host_cost] =
            if is_timed_anyway { SHARING_COSTS } else { EVENT_COSTS };
        timed.probability = probability;
        if let Command::Kernel(_, range) = command {
            timed.sizes = range.sizes();
        }
        Some(timed)
    }
}

/// A command that has finished says the same of those before it, if its queue keeps their order.
fn after_blocking(recorder: &mut Recorder, queue: &KnownQueue) -> Option<Entry> {
    recorder.select_queue(queue.row);
    (!queue.row.traits.out_of_order).then(|| recorder.finished(false))
}
