//! Counts a kernel, a copy or a fill, and now and then times it.

use gputime_measure::stream::{Command, End, Status, Stream, volume};
use gputime_trace::{Api, HostCall, Nanos};

use super::call::{Call, may_mark, select_unless_capturing};
use super::context::StreamInfo;
use super::counters::{Arguments, Counting, Turn};
use super::marker::Marker;
use super::quick::Hit;
use super::ranges::Ranges;
use super::recorder::Recorder;
use super::runtime::{Runtime, may_be_capturing};
use super::sample::{Approach, Opened, may_block};
use super::sites::{Key, Size, StreamSite};
use super::tracing;
use crate::arguments::slice_of;

/// A command that is about to be given to a stream.
struct Begun {
    site: &'static StreamSite,
    time: Nanos,
    /// Its key among the thread's counters, if it may have one.
    quick_key: Option<u64>,
    sample: Option<(Opened, f32)>,
    turn: Option<Turn>,
    may_block: bool,
}

#[derive(Clone, Copy)]
enum Manner {
    Queued(Arguments),
    /// The call may wait for its command.
    Synchronous,
}

impl Call<'_> {
    /// For a call that returns without waiting for its command.
    #[inline(always)]
    pub fn enqueue(self, stream: Stream, command: impl Into<Option<Command>>) -> Status {
        self.launch(stream, command, Arguments::default())
    }

    /// As [`Self::enqueue`], for a kernel whose arguments may tell its work apart.
    #[inline(always)]
    pub fn launch(
        self,
        stream: Stream,
        command: impl Into<Option<Command>>,
        arguments: Arguments,
    ) -> Status {
        let Some(command) = command.into() else { return self.pass() };
        if let Some(hit) = Hit::find(|local| local.key(self.slot, self.resolve(stream), &command)) {
            if hit.is_untimed() {
                let status = self.pass();
                if status == 0 {
                    hit.counter()();
                }
                return status;
            }
            if self.slot.api == Api::Cuda && tracing::is_active() {
                return tracing::repeat(self, hit);
            }
        }
        // A copy, so that the quick path can keep the command in registers.
        self.submit(stream, std::hint::black_box(command), Manner::Queued(arguments))
    }

    /// For a call that may wait for its command.
    #[inline]
    pub fn perform(self, stream: Stream, command: impl Into<Option<Command>>) -> Status {
        command
            .into()
            .map_or_else(|| self.pass(), |it| self.submit(stream, it, Manner::Synchronous))
    }

    #[cold]
    #[inline(never)]
    fn submit(self, stream: Stream, command: Command, manner: Manner) -> Status {
        let command = &command;
        self.recorded(|runtime, inside| {
            let (session, stream, local) = (runtime.session, self.resolve(stream), inside.quick());
            let is_in_cycle =
                session.guard(|| runtime.before_command(stream, command)) == Some(true);
            let Some((recorder, ranges)) = inside.recorder(session) else { return self.pass() };
            let begun = session.guard(|| {
                let may_be_quick = matches!(manner, Manner::Queued(_))
                    && !is_in_cycle
                    && runtime.counting.is_none();
                let quick_key = local.key(self.slot, stream, command).filter(|_| may_be_quick);
                begin(runtime, recorder, stream, command, manner, quick_key)
            });
            let status = self.pass();
            if let Some(begun) = begun.flatten() {
                session.guard(|| finish(runtime, recorder, ranges, begun, command, status));
                if !may_be_capturing() && !session.is_exiting() {
                    recorder.open_counters(local);
                }
            } else if status == 0 && may_be_capturing() {
                session.guard(|| runtime.captured.note(runtime, recorder, stream, command));
            }
            status
        })
    }

    /// For a launch on several devices at once, which is counted and not timed.
    pub fn enqueue_all(self, commands: impl Iterator<Item = (Stream, Command)>) -> Status {
        self.recorded(|runtime, inside| {
            runtime.pause_counters();
            let status = self.pass();
            for (stream, command) in commands.take_while(|_| status == 0) {
                runtime.session.guard(|| {
                    let (recorder, ranges) = inside.recorder(runtime.session)?;
                    let info = select_unless_capturing(runtime, recorder, stream)?;
                    let site = recorder.site(&info.context, Key::of(&command, &info.context));
                    let time = runtime.session.now();
                    let (quick_key, sample, turn, may_block) = Default::default();
                    let begun = Begun { site, time, quick_key, sample, turn, may_block };
                    finish(runtime, recorder, ranges, begun, &command, status);
                    Some(())
                });
            }
            status
        })
    }
}

/// An array that the program is passing to the hooked call.
pub fn list<'a, T>(items: *const T, count: usize) -> &'a [T] {
    // SAFETY: the driver is about to read the same.
    unsafe { slice_of(items, count) }
}

/// Several copies in one call are one command.
pub fn batch<T>(copies: *const T, count: usize, size: fn(&T) -> [usize; 3]) -> Command {
    let bytes = list(copies, count).iter().map(|copy| volume(size(copy)));
    Command::copy(End::Various, End::Various, bytes.fold(0, u64::saturating_add))
}

fn begin(
    runtime: &'static Runtime,
    recorder: &mut Recorder,
    stream: Stream,
    command: &Command,
    manner: Manner,
    quick_key: Option<u64>,
) -> Option<Begun> {
    let info = select_unless_capturing(runtime, recorder, stream)?;
    let key = Key::of(command, &info.context);
    let site = recorder.site(&info.context, key);
    let (counting, synchronous) =
        (runtime.counting.as_ref(), matches!(manner, Manner::Synchronous));
    let turn = match (counting, key, manner) {
        (Some(counting), Key::Kernel(kernel, _), Manner::Queued(arguments)) => {
            let is_recorded = recorder.moment.phase.records();
            counting.before_launch(&info.context, site, (kernel, arguments), is_recorded)
        }
        _ => None,
    };
    let (time, rate) = (runtime.session.now(), recorder.rate(&site.site.rate));
    let traced = tracing::begin_call(runtime, recorder.moment.phase);
    // While CUPTI runs, a counter has a draw for every command.
    let draw = recorder.draw(quick_key, rate).filter(|_| recorder.moment.phase.records());
    let sample =
        draw.filter(|_| !traced && !counting.is_some_and(Counting::is_open)).and_then(|draw| {
            let opened = open_sample(recorder, info, stream, site, command, synchronous, time)?;
            runtime.session.sampler.took(rate);
            Some((opened, draw.probability))
        });
    let may_block =
        matches!(key, Key::Copy(route, bytes) if synchronous || may_block(route, bytes));
    let quick_key = quick_key.filter(|_| !may_block && !site.operation.ends_frame);
    Some(Begun { site, time, quick_key, sample, turn, may_block })
}

fn open_sample(
    recorder: &mut Recorder,
    info: &'static StreamInfo,
    stream: Stream,
    site: &StreamSite,
    command: &Command,
    synchronous: bool,
    began: Nanos,
) -> Option<Opened> {
    let (context, runtime) = (&*info.context, info.context.runtime);
    let opened = runtime.driver.unseen(|| {
        let approach =
            may_mark(runtime, stream).then(|| Approach::to(command, site, synchronous, context))?;
        if approach.is_none() {
            // So that it is seldom drawn again.
            site.site.rate.history.duration_ns.add(0.0);
        }
        Opened::new(context, stream, approach?, began, recorder.samples)
    })?;
    recorder.samples += 1;
    Some(opened)
}

fn finish(
    runtime: &'static Runtime,
    recorder: &mut Recorder,
    ranges: &mut Ranges,
    Begun { site, time, quick_key, sample, turn, may_block }: Begun,
    command: &Command,
    status: Status,
) {
    let sample = sample.and_then(|(opened, probability)| {
        let mut sample = opened.close(status, &site.backoff)?;
        sample.probability = Some(probability);
        Some(sample)
    });
    if status != 0 {
        return;
    }
    if let Some((counting, turn)) = runtime.counting.as_ref().zip(turn) {
        counting.after_launch(runtime, turn);
    }
    if let &Command::Kernel(_, shape) = command {
        recorder.log_size(Size::Shape(shape));
    }
    recorder.log_command(ranges, site, command.bytes(), time);
    match quick_key {
        Some(key) if tracing::traces(runtime) => {
            recorder.arm_counter(key, runtime.session.sampler.fixed_rate(true))
        }
        Some(key) if recorder.may_count_quickly() => {
            recorder.arm_counter(key, recorder.rate(&site.site.rate))
        }
        _ => {}
    }
    if may_block {
        recorder.note_host_time(HostCall::Copy, time);
    }
    match sample {
        Some(sample) => recorder.log_marker(Marker::Pair(sample.into()), &site.site.rate),
        None => tracing::end_call(runtime, recorder),
    }
    if site.operation.ends_frame {
        runtime.session.end_frame();
    }
}
