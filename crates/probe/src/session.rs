//! The probe's state in one process, and what the hooks of any API may ask of it.

use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32};
use std::time::{Instant, SystemTime};
use std::{env, process, ptr, thread};

use gputime_measure::sync::Mutex;
use gputime_trace::{
    HostCall, HostTime, LossCause, Mode, Nanos, Origin, Process, Thread, Topic, Variant, rank_in,
    settings,
};
use rustc_hash::FxHashSet;

use crate::bindings::KnownSets;
use crate::capture::Capture;
use crate::catalog::{Catalog, Program, Site};
use crate::collector::{Collector, Leaving};
use crate::frames::{Frames, Moment, Phase};
use crate::inbox::{self, Inbox};
use crate::rows::Rules;
use crate::sampler::{Rate, Sampler};
use crate::stacks::Stacks;
use crate::stream::log::Reader;
use crate::stream::quick;
use crate::submission::{Device, Submission};
use crate::{counters, exits, options, os};

/// Longer command lines are cut.
const MAX_ARGUMENTS: usize = 256;
const MAX_ARGUMENT_CHARS: usize = 1024;

static CURRENT: AtomicPtr<Session> = AtomicPtr::new(ptr::null_mut());
static STARTING: AtomicBool = AtomicBool::new(false);

pub struct Session {
    pub sampler: Sampler,
    pub catalog: Catalog,
    pub binding_sets: KnownSets,
    /// The reasons for missing counters that have been noted.
    pub counter_remarks: Mutex<FxHashSet<String>>,
    pub counter_book: Mutex<counters::Book>,
    pub inbox: Mutex<Inbox>,
    pub frames: Frames,
    /// Present if the phase can ever be [`Phase::Whole`].
    pub rows: Option<Rules>,
    pub capture: Option<Capture>,
    pub stacks: Option<Stacks>,

    pid: u32,
    started: Instant,
    next_id: AtomicU32,
    collector: Option<Collector>,
    exiting: AtomicBool,
}

impl Session {
    /// This process's session, started on first use. If no trace was asked for, or we cannot
    /// start, it is not [ours](Self::is_ours) and drops all that it is given.
    pub fn get() -> &'static Self {
        static WATCHING_FORKS: AtomicBool = AtomicBool::new(false);
        if !WATCHING_FORKS.load(Acquire) {
            os::in_forked_child(forget_parent);
            WATCHING_FORKS.store(true, Release);
        }
        // Not a lock, which a forked child could inherit held.
        while STARTING.swap(true, AcqRel) {
            thread::yield_now();
        }
        let session = Self::current().unwrap_or_else(Self::start);
        STARTING.store(false, Release);
        // It waits for the loader, whose thread may be waiting to start a session.
        if session.is_ours() {
            exits::watch();
        }
        session
    }

    /// As [`Self::get`], if it is recording. A start that failed is not tried again.
    pub fn running() -> Option<&'static Self> {
        static FAILED: AtomicBool = AtomicBool::new(false);
        let session = Self::current().or_else(|| (!FAILED.load(Relaxed)).then(Self::get))?;
        FAILED.store(!session.is_ours(), Relaxed);
        session.is_ours().then_some(session)
    }

    pub fn current() -> Option<&'static Self> {
        // SAFETY: sessions are leaked.
        unsafe { CURRENT.load(Acquire).as_ref() }
    }

    fn start() -> &'static Self {
        let directory = env::var_os(settings::TRACE).map(PathBuf::from);
        let process = describe_process();
        let (started, started_boot_ns) = (Instant::now(), os::since_boot_ns());
        let origin = Origin { started_boot_ns, rank: rank_in(|name| env::var(name).ok()) };

        let session: &'static Self = Box::leak(Box::new(Self {
            sampler: Sampler::new(process.mode, process.budget_pct),
            catalog: Catalog::new(),
            binding_sets: KnownSets::default(),
            counter_remarks: Mutex::default(),
            counter_book: Mutex::default(),
            inbox: Mutex::default(),
            frames: Frames::new(&process),
            rows: options::row_rules(),
            capture: options::tool().map(Capture::new),
            stacks: options::wants_stacks().then(|| Stacks::new(process.pid, process.budget_pct)),

            pid: process.pid,
            started,
            next_id: AtomicU32::new(0),
            collector: directory
                .and_then(|directory| Collector::new(&directory, process, origin).ok()),
            exiting: AtomicBool::new(false),
        }));
        let Some(collector) = &session.collector else { return session };
        if os::spawn_without_signals("gputime", || collector.run(session)).is_err() {
            return session;
        }
        CURRENT.store(ptr::from_ref(session).cast_mut(), Release);

        static SILENCED: AtomicBool = AtomicBool::new(false);
        if !SILENCED.swap(true, Relaxed) {
            // This is our own copy of the runtime: the program's panics are not affected.
            panic::set_hook(Box::new(|_| {}));
        }
        options::limits().for_each(|topic| session.notice(topic, 1));
        session.notice(Topic::Bindings, options::wants_bindings().into());
        session
    }

    /// Asks for the last write to come before the exit handlers registered so far. Call it once
    /// a driver is loaded, so that we are done with the driver before it shuts down.
    pub fn finish_before_current_exit_handlers(&self) {
        if self.is_ours() && !self.is_exiting() {
            os::at_exit(finish);
        }
    }

    /// False in a forked child, which has a copy of its parent's session but not its thread.
    #[inline]
    pub fn is_ours(&self) -> bool {
        ptr::eq(CURRENT.load(Relaxed), self)
    }

    /// Returns whether this is the first call.
    pub fn begin_exit(&self) -> bool {
        let first = !self.exiting.swap(true, Relaxed);
        quick::advance_epoch();
        first
    }

    /// For an `exec`, which may fail.
    pub fn cancel_exit(&self) {
        self.exiting.store(false, Relaxed);
    }

    pub fn is_exiting(&self) -> bool {
        self.exiting.load(Relaxed)
    }

    pub fn now(&self) -> Nanos {
        Nanos(self.started.elapsed().as_nanos() as u64)
    }

    pub fn phase(&self) -> Phase {
        self.frames.now().phase
    }

    /// The rules of the rows that work of this phase has.
    pub fn rows_in(&self, phase: Phase) -> Option<Rules> {
        self.rows.filter(|_| phase == Phase::Whole)
    }

    pub fn times_everything_in(&self, phase: Phase) -> bool {
        self.rows_in(phase).is_some_and(|rules| !rules.on_host)
    }

    /// What commands of this phase are drawn against, where `own` is their rate as a sample.
    pub fn rate<'a>(&'a self, phase: Phase, own: &'a Rate) -> &'a Rate {
        match phase {
            Phase::Sampled => own,
            _ => self.sampler.fixed_rate(self.times_everything_in(phase)),
        }
    }

    /// A number for a device, a queue or the like.
    pub fn new_id(&self) -> u32 {
        self.next_id.fetch_add(1, Relaxed)
    }

    pub fn post(&self, add: impl FnOnce(&mut Inbox)) {
        if self.is_ours() {
            add(&mut self.inbox.lock());
        }
    }

    /// Nothing polls once the process is exiting, so late work must write itself.
    #[inline]
    pub fn flush_if_exiting(&self) {
        if self.is_exiting() {
            self.flush();
        }
    }

    pub fn submitted(&self, submissions: impl IntoIterator<Item = Submission>) {
        self.add_submissions(submissions);
        self.flush_if_exiting();
    }

    /// As [`Self::submitted`], for a caller that holds a lock which the collector takes.
    pub fn add_submissions(&self, submissions: impl IntoIterator<Item = Submission>) {
        self.post(|inbox| submissions.into_iter().for_each(|one| inbox.add_submission(one)));
    }

    /// As [`Catalog::rename`], for all that the trace holds of the program too.
    pub fn rename(&self, program: &'static Program, name: Option<String>) -> bool {
        let renamed = self.catalog.rename(program, name);
        self.post(|inbox| inbox.renamed.extend(renamed.then_some((program.id, program))));
        renamed
    }

    /// Replaces what was posted for the site before. It takes no lock but the inbox's.
    pub fn post_counters(&self, site: &'static Site, variants: Vec<Variant>) {
        self.post(|inbox| drop(inbox.counters.insert(site.record.id, (site, variants))));
    }

    pub fn add_log(&self, log: Reader) {
        self.post(|inbox| inbox.logs.push(log));
    }

    pub fn notice(&self, topic: Topic, count: u64) {
        self.post(|inbox| inbox.add_notice(topic, count));
    }

    pub fn lose(&self, cause: LossCause, count: u64) {
        self.post(|inbox| inbox.add_loss(cause, count));
    }

    /// Runs a host call of the program's, and notes how long it took.
    pub fn time_host<R>(&self, call: HostCall, run: impl FnOnce() -> R) -> R {
        let start = self.now();
        let result = run();
        self.add_host_time(call, start..self.now());
        result
    }

    pub fn add_host_time(&self, call: HostCall, Range { start, end }: Range<Nanos>) {
        let moment @ Moment { frame, phase } = self.frames.now();
        if !phase.records() {
            return;
        }
        self.sample_wait(call, start..end, moment);
        let (slice, total) = (end.slice(), end.since(start));
        let (thread, name) = inbox::calling_thread(self.pid, slice);
        self.post(|inbox| {
            inbox.threads.extend(name.map(|name| Thread { id: thread, name }));
            inbox.add_host_time(HostTime::of_one_call(thread, call, slice, frame, total));
        });
        self.flush_if_exiting();
    }

    /// Runs work of our own. A fault in it is noted in the trace, and the program goes on.
    pub fn guard<R>(&self, run: impl FnOnce() -> R) -> Option<R> {
        let note = |fault: Box<dyn std::any::Any + Send>| {
            let text = fault.downcast_ref::<&str>().map(ToString::to_string);
            let text = text.or_else(|| fault.downcast_ref::<String>().cloned());
            self.lose(LossCause::Internal(text.unwrap_or_default()), 1);
        };
        panic::catch_unwind(AssertUnwindSafe(run)).map_err(note).ok()
    }

    /// Writes all that is known now.
    pub fn flush(&self) {
        self.flush_closing(None);
    }

    /// Writes all that is known now. The device and its markers are not touched afterwards.
    pub fn close_device(&self, device: &Arc<Device>) {
        self.flush_closing(Some(device));
    }

    fn flush_closing(&self, device: Option<&Arc<Device>>) {
        self.collector().inspect(|collector| collector.flush(self, device));
    }

    /// Reads the markers that have finished, on the calling thread.
    pub fn collect(&self) {
        self.collector().inspect(|collector| collector.collect_all(self, None));
    }

    /// Runs `work` while the collector makes no call of its own.
    pub fn without_collector(&self, work: impl FnOnce()) {
        let _paused = self.collector().map(Collector::pause);
        work();
    }

    fn collector(&self) -> Option<&Collector> {
        self.collector.as_ref().filter(|_| self.is_ours())
    }
}

fn describe_process() -> Process {
    let words = env::args_os().take(MAX_ARGUMENTS).map(|word| word.to_string_lossy().into_owned());
    // Cutting comes second, as it could remove what marks a secret.
    let words = gputime_trace::without_secrets(&Vec::from_iter(words));
    let shorten = |word: &String| word.chars().take(MAX_ARGUMENT_CHARS).collect();
    Process {
        pid: process::id(),
        host: os::host_name(),
        command: words.iter().map(shorten).collect(),
        started_unix_ns: SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64,
        mode: if options::takes_closeups() { Mode::Sample } else { options::mode() },
        budget_pct: options::budget_pct(),
    }
}

extern "C" fn finish() {
    if let Some(session) = Session::current()
        && session.begin_exit()
    {
        crate::gl::before_exit();
        session.guard(|| {
            session.stop_renderdoc(true);
            crate::vulkan::before_exit();
            crate::stream::cuda::before_exit();
            session.close_cycle();
        });
        session.flush();
    }
}

pub fn before_exit() {
    leave(Leaving::ForGood);
}

pub fn before_abort() {
    leave(Leaving::Abruptly);
}

pub fn before_exec() {
    leave(Leaving::Perhaps);
}

fn leave(how: Leaving) {
    // A child of `vfork` shares our memory, but is not the process that we trace.
    let session =
        Session::current().filter(|session| session.pid == process::id() && !session.is_exiting());
    if let Some(collector) = session.and_then(|session| session.collector.as_ref()) {
        collector.finish_without_locks(how);
    }
}

extern "C" fn forget_parent() {
    CURRENT.store(ptr::null_mut(), Release);
    quick::advance_epoch();
    STARTING.store(false, Release);
}
