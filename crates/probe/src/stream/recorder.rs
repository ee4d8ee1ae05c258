//! Writes one thread's log, and keeps what that thread has learnt of the program's handles.

use std::mem::replace;
use std::ptr;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};

use gputime_measure::stream::{Context as Handle, Stream};
use gputime_trace::{HostCall, Nanos, Thread, ThreadId};
use rustc_hash::FxHashMap;

use super::context::{Context, StreamInfo};
use super::log::{self, AnyStream, Entry, Writer};
use super::marker::{Marker, Unread};
use super::opencl::QueueRow;
use super::quick::{self, Counters, MOST_AHEAD};
use super::ranges::Ranges;
use super::runtime::Runtime;
use super::sites::{Key, Size, StreamSite};
use crate::bindings::KeptSet;
use crate::frames::{Moment, Phase};
use crate::os;
use crate::sampler::{Dice, Draw, Rate};
use crate::session::Session;

const MOST_AHEAD_IF_RARE: u32 = 4096;

/// A cache that grows past this is emptied.
const MAX_CACHED: usize = 8192;

/// They rise when handles may have been freed, and so may come to mean something else.
static GENERATIONS: [AtomicU64; 2] = [const { AtomicU64::new(0) }; 2];

#[derive(Clone, Copy)]
pub enum Handles {
    Streams,
    Kernels,
}

pub fn forget(handles: Handles) {
    GENERATIONS[handles as usize].fetch_add(1, Release);
    quick::advance_epoch();
}

/// The API's address, and a stream with the context that it needs to be told from others.
type StreamKey = (usize, Stream, Handle);

pub struct Recorder {
    pub session: &'static Session,
    pub thread: ThreadId,
    pub log: Writer,
    pub counters: Counters,
    pub dice: Dice,
    unread: Unread,
    epoch: u64,
    generations: [u64; 2],
    pub moment: Moment,
    pub samples: u64,
    /// The one that the log last named is one of these.
    stream: Option<(StreamKey, &'static StreamInfo)>,
    queue: Option<&'static QueueRow>,
    streams: FxHashMap<StreamKey, &'static StreamInfo>,
    /// For CUDA and for HIP.
    sites: [FxHashMap<Key, &'static StreamSite>; 2],
}

impl Recorder {
    pub fn new(session: &'static Session) -> Self {
        let ((id, name), counters) = (os::current_thread(), Counters::new());
        let (log, reader) = log::open(Thread { id, name }, counters.table.clone());
        session.add_log(reader);
        Self {
            session,
            thread: id,
            log,
            counters,
            dice: Dice::new(fastrand::u64(..) ^ u64::from(id.0) << 32, 1.0),
            unread: Unread::default(),
            epoch: 0,
            generations: [0; 2],
            moment: Moment::default(),
            samples: 0,
            stream: None,
            queue: None,
            streams: FxHashMap::default(),
            sites: Default::default(),
        }
    }

    #[inline]
    pub fn keep_current(&mut self) {
        if self.epoch != quick::epoch() || self.counters.is_full() {
            self.refresh();
        }
    }

    #[cold]
    fn refresh(&mut self) {
        self.epoch = quick::epoch();
        let [new_streams, new_kernels] = [Handles::Streams, Handles::Kernels].map(|handles| {
            let generation = GENERATIONS[handles as usize].load(Acquire);
            replace(&mut self.generations[handles as usize], generation) != generation
        });
        if new_streams {
            self.stream = None;
            self.streams.clear();
        }
        if new_kernels {
            self.sites.iter_mut().for_each(FxHashMap::clear);
        }
        let moment = self.session.frames.now();
        let new_phase = moment.phase != self.moment.phase;
        let start_afresh = new_streams || new_kernels || new_phase || self.counters.is_full();
        if start_afresh || moment != self.moment {
            self.log.push(Entry::Counted(Box::new(self.counters.snapshot())));
        }
        if start_afresh {
            self.counters.clear();
        }
        if replace(&mut self.moment, moment) != moment {
            self.log.push(Entry::Moment(moment));
        }
    }

    /// What its commands are drawn against, where `own` is their rate as a sample.
    pub fn rate(&self, own: &'static Rate) -> &'static Rate {
        self.session.rate(self.moment.phase, own)
    }

    /// Rows need each command in the log, in order.
    pub fn may_count_quickly(&self) -> bool {
        self.moment.phase != Phase::Whole
    }

    /// Lets the quick path count, until the epoch changes.
    pub fn open_counters(&self, local: &quick::Local) {
        self.counters.open(local, self.epoch);
    }

    /// Whether to time a command. That may have been drawn in advance, if it has a key.
    pub fn draw(&mut self, key: Option<u64>, rate: &Rate) -> Option<Draw> {
        let drawn_ahead = key.and_then(|key| self.counters.take_draw(key));
        drawn_ahead.unwrap_or_else(|| self.dice.roll(rate))
    }

    pub fn log_command(
        &mut self,
        ranges: &mut Ranges,
        site: &'static StreamSite,
        bytes: u64,
        time: Nanos,
    ) {
        self.log.push(Entry::Time(time));
        ranges.log_if_changed(&mut self.log);
        if bytes > 0 {
            self.log.push(Entry::Bytes(bytes));
        }
        self.log.push(Entry::Command(site));
    }

    /// Of the kernel that is about to be logged, as its site may stand for several sizes.
    pub fn log_size(&mut self, size: Size) {
        if self.moment.phase == Phase::Whole {
            self.log.push(Entry::Invocations(size.invocations()));
        }
    }

    /// Of the kernel that was just logged. Sets from outside a window would use up the room.
    pub fn log_arguments(&mut self, keep: impl FnOnce() -> KeptSet) {
        if self.moment.phase.records() {
            self.log.push(Entry::Arguments(keep()));
        }
    }

    /// Of the command or graph that was just logged, which has `own` as its rate as a sample.
    pub fn log_marker(&mut self, marker: Marker, own: &'static Rate) {
        self.log.push_stack(self.session, self.rate(own));
        self.unread.add(&marker);
        self.log.push(Entry::Timed(marker));
    }

    /// Sees that the command that was just logged has a counter.
    pub fn arm_counter(&mut self, key: u64, rate: &Rate) {
        // The long way is dear when it is cold, so it should not come much oftener than samples do.
        let most = || ((4.0 / rate.probability()) as u32).clamp(MOST_AHEAD, MOST_AHEAD_IF_RARE);
        if let Some(index) = self.counters.arm(key, || self.dice.roll_ahead(rate, most())) {
            self.log.push(Entry::Bind(index));
        }
    }

    /// Makes it the log's stream.
    pub fn select_queue(&mut self, queue: &'static QueueRow) {
        if !self.queue.replace(queue).is_some_and(|last| ptr::eq(last, queue)) {
            self.stream = None;
            self.log.push(Entry::Stream(AnyStream::OpenCl(queue)));
        }
    }

    /// Makes it the log's stream. `None` means that the program's call will fail too.
    #[inline]
    pub fn select(
        &mut self,
        runtime: &'static Runtime,
        stream: Stream,
    ) -> Option<&'static StreamInfo> {
        let context =
            if stream.is_implicit() { runtime.driver.current_context().ok()? } else { Handle(0) };
        let key = (ptr::from_ref(runtime).addr(), stream, context);
        match self.stream {
            Some((last, info)) if last == key => Some(info),
            _ => self.switch(runtime, key),
        }
    }

    fn switch(&mut self, runtime: &'static Runtime, key: StreamKey) -> Option<&'static StreamInfo> {
        let info = self.streams.get(&key).copied().or_else(|| {
            let find = || runtime.context(runtime.driver.context_of(key.1).ok()?);
            Some(remember(&mut self.streams, key, runtime.driver.unseen(find)?.stream(key.1)))
        })?;
        (self.stream, self.queue) = (Some((key, info)), None);
        self.log.push(Entry::Stream(AnyStream::Compute(info)));
        Some(info)
    }

    #[inline]
    pub fn site(&mut self, context: &Context, key: Key) -> &'static StreamSite {
        let runtime = context.runtime;
        let sites = &mut self.sites[usize::from(runtime.api == gputime_trace::Api::Hip)];
        let find = || runtime.driver.unseen(|| runtime.sites.site(context, key));
        sites.get(&key).copied().unwrap_or_else(|| remember(sites, key, find()))
    }

    /// For after a wait: all that the log's stream, or every stream, was given has finished.
    pub fn finished(&self, every_stream: bool) -> Entry {
        Entry::Finished { every_stream, counted: self.counters.table.total() }
    }

    pub fn note_host_time(&mut self, call: HostCall, start: Nanos) {
        let end = self.session.now();
        self.log.push(Entry::Time(end));
        self.log.push(Entry::Host(call, end.since(start)));
        self.session.sample_wait(call, start..end, self.moment);
    }
}

#[cold]
fn remember<K: Eq + std::hash::Hash, V: Copy>(cache: &mut FxHashMap<K, V>, key: K, value: V) -> V {
    if cache.len() == MAX_CACHED {
        cache.clear();
    }
    cache.insert(key, value);
    value
}
