//! What the thread on which a context is current does with each command that takes the long way.

use std::hash::Hash;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::{mem, ptr};

use gputime_measure::MarkerModel;
use gputime_measure::gl::{Driver, Marker, Timing};
use gputime_measure::sync::Mutex;
use gputime_trace as trace;
use gputime_trace::{Api, DeviceId, Kind, Nanos, QueueId, Topic};
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::Xxh3;

use super::Runtime;
use super::batch::{Batch, Opened, Start, UNIT};
use super::command::Command;
use super::counters::Counting;
use super::framebuffers::Framebuffers;
use super::groups::Groups;
use super::legacy::Legacy;
use super::programs::{Binding, Programs, Share};
use super::quick::{self, Permit, Remote};
use super::timer::Timer;
use super::whole::Whole;
use crate::catalog::{Class, Identity, Program, Site};
use crate::frames::{Moment, Phase};
use crate::options;
use crate::rows::{Grain, RowLog, Rules};
use crate::sampler::{Dice, Draw};
use crate::session::Session;
use crate::stacks::Taken;
use crate::submission::{Device, Queue, Style};
use crate::work::{Follows, Opening};

/// Untimed submissions are counted together, up to this many.
const MOST_UNITS: u32 = 64;

/// A cache that grows past this is emptied.
const MAX_CACHED: usize = 16_384;

/// Drivers let fewer flushes than this be unfinished.
const FLUSHES_IN_FLIGHT: u64 = 8;

/// On a software driver, the time from `glBegin` to `glEnd` is part of the reading.
const LONGEST_BEGIN: Nanos = Nanos(500_000);

const HOLDING_HOST_TIME: &str =
    "on this driver they would hold the program's own time after glBegin";
const DISTURBING: &str = "on this driver they would change the program's own timer queries";

/// One OpenGL library runs on another, whose calls the quick path would count again.
pub static IS_STACKED: AtomicBool = AtomicBool::new(false);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Subject {
    Bound(Binding, Kind),
    /// By the address of its name.
    Fixed(usize, usize),
}

/// A command whose call is about to be made.
pub enum Begun {
    Counted(Option<Permit>),
    Timed(Sample),
    UnderCounters,
}

pub struct Sample {
    site: &'static Site,
    draw: Draw,
    stack: Option<Taken>,
    /// From before its first markers until after them.
    opening: Range<Nanos>,
    /// One that makes an empty pair with the next, and the one before the command.
    markers: [Option<Marker>; 2],
    cost: Nanos,
}

/// Other commands have barriers between them, which a shared marker would take in.
fn is_draw(site: &Site) -> bool {
    matches!(site.record.kind, Kind::Draw | Kind::Mesh)
}

/// Puts the next command in its pass and its labels.
#[inline]
fn place(
    session: &Session,
    batch: &mut Batch,
    framebuffers: &mut Framebuffers,
    groups: &mut Groups,
    command: Command,
) {
    let pass = command.is_in_pass.then(|| framebuffers.pass(&session.catalog));
    groups.bring_up_to_date(batch.tally());
    batch.set_pass(pass, command.is_in_pass && mem::take(&mut framebuffers.changed));
}

#[derive(PartialEq)]
struct Bracketed(bool);

pub struct Context {
    pub session: &'static Session,
    pub queue: Arc<Queue>,
    pub timer: Timer,
    pub programs: Programs,
    pub framebuffers: Framebuffers,
    pub groups: Groups,
    pub legacy: Legacy,
    pub batch: Arc<Mutex<Batch>>,
    pub whole: Whole,
    pub counting: Option<Box<Counting>>,
    /// What the batch would say, which spares its lock.
    open: Option<Bracketed>,
    serial: u64,
    dice: Dice,
    /// Each with its row in the batch, as of a generation of the shared programs.
    subjects: FxHashMap<Subject, (&'static Program, usize)>,
    generation: u64,
    rows: FxHashMap<usize, usize>,
    /// The class of the submissions since the last flush.
    class: Option<&'static Class>,
    /// The draw of the next submission, if that was made in advance and is timed.
    next_unit: Option<Draw>,
    /// The marker that closed the command before, if the next may share it.
    last_marker: Option<Marker>,
}

impl Context {
    pub fn new(runtime: &Runtime, driver: Driver, share: Arc<Share>, index: u32) -> Self {
        let (session, info) = (runtime.session, &driver.info);
        let timing = match info.timing {
            Timing::Flushed | Timing::ZINK_ON_SOFTWARE
                if options::test_assumes("immediate-draws") =>
            {
                Timing::Pipelined
            }
            _ if options::test_assumes("deferred-draws") => Timing::DEFERRED,
            timing => timing,
        };
        let record = trace::Device {
            id: DeviceId(session.new_id()),
            api: Api::Gl,
            name: info.name.clone(),
            driver: info.driver.clone(),
            uuid: [0; 16],
            application: String::new(),
            engine: String::new(),
            times_draws: true,
        };
        let untimed = if let Timing::Untimed(why) = timing { Some(why.into()) } else { None };
        let queue = trace::Queue {
            id: QueueId(session.new_id()),
            device: record.id,
            family: 0,
            index,
            name: None,
            untimed,
        };
        let counting = Counting::if_wanted(session, &record, &driver);
        let (bits, timer) = (info.timestamp_bits, Timer::new(session, driver, timing));
        let device = Device {
            record,
            tick_ns: 1.0,
            markers: MarkerModel { in_program: [1.0; 2], per_command: 2.0, per_copy: 0.0 },
            style: Style::Batched { pipelined: timing == Timing::Pipelined },
            read_clock: Some(timer.clock()),
        };
        let queue = Arc::new(Queue::new(Arc::new(device), queue, bits));
        let batch = Arc::new(Mutex::new(Batch::new(queue.clone(), share.clone())));
        runtime.batches.lock().push(Arc::downgrade(&batch));
        Self {
            session,
            queue,
            timer,
            programs: Programs::new(share),
            framebuffers: Framebuffers::new(),
            groups: Groups::new(session),
            legacy: Legacy::default(),
            batch,
            whole: Whole::default(),
            counting,
            open: None,
            serial: 0,
            dice: Dice::new(fastrand::u64(..) ^ u64::from(index) << 32, 1.0),
            subjects: FxHashMap::default(),
            generation: 0,
            rows: FxHashMap::default(),
            class: None,
            next_unit: None,
            last_marker: None,
        }
    }

    /// Counts a command, and now and then times it.
    pub fn run(&mut self, command: Command, pass: &dyn Fn()) {
        let begun = self.session.guard(|| self.begin(command)).flatten();
        pass();
        self.session.guard(|| begun.map(|begun| self.finish(begun)));
    }

    /// `None` for a command that is only compiled into a list.
    pub fn begin(&mut self, command: Command) -> Option<Begun> {
        quick::close();
        if !self.legacy.executes() {
            return None;
        }
        let (session, (program, row)) = (self.session, self.subject(command));
        let moment = session.frames.now();
        // SAFETY: a capture of any device ends at the exit, or with its frame.
        if self.legacy.allows_markers() && unsafe { session.follow_with_renderdoc(moment, 0) } {
            self.timer.driver.clear_errors();
        }
        let mut batch = self.batch.lock();
        batch.settle();
        if batch.room() == 0 || batch.moment() != moment {
            let before = batch.moment();
            drop(batch);
            self.end_batch(false);
            if before != moment {
                self.pass_to(before, moment);
            }
            let (began, start) = (session.now(), self.start(program, command, moment.phase));
            self.open = Some(Bracketed(start.opened.is_some()));
            batch = self.batch.lock();
            batch.begin((began, moment), start);
        }
        let grain = batch.rows.as_ref().map(|rows| rows.grain);
        if let Some(grain @ (Grain::Run | Grain::Pass | Grain::Row | Grain::Nothing)) = grain {
            drop(batch);
            self.count_in_part(command, program, grain);
            return Some(Begun::Counted(None));
        }
        if grain.is_some() {
            drop(batch);
            self.open_unmarked_part(command, program);
            batch = self.batch.lock();
        }
        let site = session.catalog.site(Api::Gl, command.kind, program, command.size.class());
        if self.counting.is_some() && moment.phase == Phase::Sampled {
            drop(batch);
            if self.begin_counters(site, command) {
                return Some(Begun::UnderCounters);
            }
            batch = self.batch.lock();
        }
        let rate = session
            .rate(if grain == Some(Grain::Batch) { Phase::Off } else { moment.phase }, &site.rate);
        let may_time = self.may_time();
        place(session, &mut batch, &mut self.framebuffers, &mut self.groups, command);
        if command.kind == Kind::Draw {
            batch.leases.connect(quick::local().program.get(), row, self.generation);
        }
        let mut draw =
            batch.leases.draw(session, row, (site, rate), &mut self.dice).filter(|_| may_time);
        let shared = self.last_marker.take();
        if draw.take_if(|_| self.timer.would_disturb()).is_some() {
            session.sampler.took(&site.rate);
            session.notice(Topic::Untimed(DISTURBING.into()), 1);
        }
        let Some(draw) = draw else {
            batch.count(site);
            batch.end_command(None);
            let permit = Permit {
                kind: command.kind,
                remaining: batch.leases.remaining(row),
                board: batch.leases.board(),
                left_in_batch: batch.room() as u32,
            };
            return Some(Begun::Counted((!command.is_fixed).then_some(permit)));
        };
        drop(batch);
        session.sampler.took(rate);
        let stack = session.stack_of_sample(rate);
        let began = session.now();
        let (markers, cost) = self.timer.charged(|timer| {
            let spare = timer.calibrates_next().then(|| timer.open()).flatten();
            let shared = shared.filter(|_| spare.is_none() && is_draw(site));
            [spare, shared.or_else(|| timer.open())]
        });
        Some(Begun::Timed(Sample {
            site,
            draw,
            stack,
            opening: began..session.now(),
            markers,
            cost,
        }))
    }

    /// If the command gets counters it is counted here, and neither it nor its batch is timed.
    #[cold]
    fn begin_counters(&mut self, site: &'static Site, command: Command) -> bool {
        let may_query = self.legacy.allows_markers() && !self.session.is_exiting();
        let begin = |it: &mut Counting| it.begin(&self.timer.driver, site, command, may_query);
        let has_begun = self.counting.as_deref_mut().is_some_and(begin);
        if has_begun {
            let mut batch = self.batch.lock();
            place(self.session, &mut batch, &mut self.framebuffers, &mut self.groups, command);
            batch.count(site);
            batch.forgo_timing();
            (self.open, self.last_marker) = (Some(Bracketed(false)), None);
        }
        has_begun
    }

    /// For a command in which the program's own code has run since [`Self::begin`].
    pub fn resume(&self, begun: &mut Begun) {
        if let Begun::Timed(Sample { opening, markers, .. }) = begun
            && self.timer.timing == Timing::Flushed
            && self.session.now().since(opening.end) > LONGEST_BEGIN
        {
            *markers = [None, None];
            self.session.notice(Topic::Untimed(HOLDING_HOST_TIME.into()), 1);
        }
    }

    pub fn finish(&mut self, begun: Begun) {
        match begun {
            Begun::Counted(Some(permit)) if self.is_quick() => {
                // SAFETY: the batch lives as long as the context, whose end or unbinding closes it.
                unsafe { quick::open(permit) }
            }
            Begun::Counted(_) => {}
            Begun::Timed(sample) => self.finish_timed(sample),
            Begun::UnderCounters => {
                self.counting.iter_mut().for_each(|it| it.end(&self.timer.driver))
            }
        }
        self.session.flush_if_exiting();
    }

    fn is_quick(&self) -> bool {
        self.legacy.allows_markers()
            && !self.session.is_exiting()
            && !IS_STACKED.load(Relaxed)
            && self.counting.is_none()
    }

    fn finish_timed(
        &mut self,
        Sample {
            site,
            draw,
            stack,
            opening: Range { start: began, .. },
            markers: [spare, first],
            cost,
        }: Sample,
    ) {
        let (may_mark, is_bracketed) =
            (self.legacy.allows_markers(), self.open == Some(Bracketed(true)));
        let (last, closing_cost) = self.timer.charged(|timer| {
            let last = first.as_ref().filter(|_| may_mark).and_then(|_| timer.mark())?;
            // A flush inside a timed submission would let the GPU wait for the rest of it.
            if !is_bracketed {
                timer.hand_over();
            }
            Some(last)
        });
        site.rate.history.host_cost_ns.add_resisting_spikes((cost.0 + closing_cost.0) as f32);
        let mut batch = self.batch.lock();
        let Some((first, last)) = first.zip(last) else {
            batch.count(site);
            return batch.end_command(None);
        };
        // Back to back, two timestamps can pass each other's draws, and read too short.
        self.last_marker = (is_bracketed && is_draw(site)).then(|| last.clone());
        let opening = Opening {
            draw: Some(draw),
            calibrations: spare.is_some().into(),
            follows: Follows::UntimedWork,
            stack,
        };
        let pair = batch.count_timed(site, opening, began, spare.into_iter().chain([first, last]));
        batch.end_command(Some(pair));
    }

    pub fn may_time(&self) -> bool {
        !matches!(self.timer.timing, Timing::Untimed(_))
            && self.legacy.allows_markers()
            && !self.session.is_exiting()
    }

    /// Between two batches.
    fn pass_to(&mut self, before: Moment, now: Moment) {
        let mut batch = self.batch.lock();
        batch.rows.iter_mut().for_each(RowLog::end_batch);
        if before.phase != now.phase {
            batch.leases.revoke();
            self.next_unit = None;
            // Rows that start in the middle of a pass must learn its framebuffer.
            self.framebuffers.changed = true;
            // Between two flushed markers, only one command is free of the host's time.
            let is_flushed = self.timer.timing == Timing::Flushed;
            let grain = |rules: Rules| {
                if is_flushed && !rules.on_host { Grain::Command } else { rules.grain() }
            };
            batch.rows =
                self.session.rows_in(now.phase).map(|rules| RowLog::new(rules, grain(rules)));
        }
    }

    fn start(&mut self, program: &'static Program, command: Command, phase: Phase) -> Start {
        let (session, may_time) = (self.session, self.may_time());
        let first = session.catalog.site(Api::Gl, command.kind, program, command.size.class());
        let untimed = |class, units| Start { class, limit: u64::from(units) * UNIT, opened: None };
        if self.timer.timing != Timing::Pipelined {
            return untimed(&session.catalog.direct, MOST_UNITS);
        }
        let class =
            *self.class.get_or_insert_with(|| session.catalog.class(first.record.id.0.into(), 0));
        let (misses, draw) = match self.next_unit.take() {
            _ if !may_time => (MOST_UNITS, None),
            None => self.dice.roll_ahead(session.rate(phase, &class.span), MOST_UNITS),
            drawn => (0, drawn),
        };
        let Some(Draw { probability, .. }) = draw.filter(|_| misses == 0) else {
            self.next_unit = draw;
            return untimed(class, misses);
        };
        session.sampler.took(session.rate(phase, &class.span));
        let (marker, host_cost) = self.timer.charged(Timer::open);
        Start {
            class,
            limit: UNIT,
            opened: marker.map(|marker| Opened { marker, probability, host_cost }),
        }
    }

    /// For a call of the program's that hands its commands to the GPU. Returns the last serial.
    pub fn before_flush(&mut self) -> u64 {
        self.legacy.note_outside_begin();
        self.timer.own.any_unflushed = false;
        let serial = self.end_batch(true);
        self.batch.lock().rows.iter_mut().for_each(RowLog::end_batch);
        serial
    }

    /// With `flushes`, its markers go to the GPU at once. Returns the last serial.
    pub fn end_batch(&mut self, flushes: bool) -> u64 {
        quick::close();
        self.close_part();
        let may_call = self.legacy.allows_markers();
        let is_timed = may_call && self.open == Some(Bracketed(true));
        let mut closing = None;
        if is_timed || flushes && may_call && self.timer.has_unflushed() {
            let (marker, cost) = self.timer.charged(|timer| {
                let marker = is_timed.then(|| timer.mark()).flatten();
                if flushes {
                    timer.flush()
                } else {
                    timer.hand_over()
                }
                marker
            });
            closing = marker.map(|marker| (marker, cost));
        }
        if self.open.take().is_some() {
            self.serial = self.batch.lock().end(self.session, closing);
        }
        let serial = self.serial;
        self.last_marker = None;
        if flushes {
            (self.class, self.next_unit) = (None, None);
            self.queue.finish_through(serial.saturating_sub(FLUSHES_IN_FLIGHT));
        }
        serial
    }

    pub fn has_unread(&self) -> bool {
        self.timer.has_unread() || self.counting.as_ref().is_some_and(|it| it.has_unread())
    }

    /// Without `now`, only if that has not been done lately.
    pub fn read_markers(&mut self, now: bool) {
        if let Some(counting) =
            self.counting.as_mut().filter(|it| it.has_unread() && self.legacy.allows_markers())
        {
            counting.read(&self.timer.driver);
        }
        if self.timer.has_unread() && self.legacy.allows_markers() && (now || self.timer.is_due()) {
            self.timer.charged(Timer::read);
        }
    }

    /// For when nothing may be called, as the context may be gone.
    pub fn abandon_batch(&mut self) {
        (self.open, self.class, self.next_unit, self.last_marker) = (None, None, None, None);
        self.end_part(None);
        self.serial = self.batch.lock().end(self.session, None);
    }

    /// Lets other threads close the quick path of the one on which the context is current.
    pub fn set_thread(&self, quick: Option<Remote>) {
        self.batch.lock().quick = quick;
    }

    /// For when a pipeline's label has changed.
    pub fn forget_subjects(&mut self) {
        self.subjects.clear();
    }

    #[inline]
    fn subject(&mut self, command: Command) -> (&'static Program, usize) {
        let generation = self.programs.share.generation();
        if mem::replace(&mut self.generation, generation) != generation {
            self.subjects.clear();
        }
        let known = self.subjects.get(&self.subject_of(command)).copied();
        known.unwrap_or_else(|| self.learn_subject(command))
    }

    #[inline]
    fn subject_of(&self, command: Command) -> Subject {
        match command.is_fixed {
            true => Subject::Fixed(command.function.as_ptr().addr(), command.function.len()),
            false => {
                Subject::Bound(self.programs.binding(quick::local().program.get()), command.kind)
            }
        }
    }

    #[cold]
    fn learn_subject(&mut self, command: Command) -> (&'static Program, usize) {
        if !command.is_fixed && self.legacy.allows_queries() {
            // The call that bound it may have failed, or have been in a list.
            quick::local().program.set(self.timer.driver.current_program());
        }
        let subject = self.subject_of(command);
        if let Some(&known) = self.subjects.get(&subject) {
            return known;
        }
        let identity = match subject {
            Subject::Bound(binding, kind) => self.programs.identify(binding, kind),
            Subject::Fixed(..) => Identity::named(command.function),
        };
        let mut key = Xxh3::new();
        (Api::Gl, command.kind, &identity).hash(&mut key);
        let program = self.session.catalog.shared_program(key.digest(), || identity);
        let row = *self
            .rows
            .entry(ptr::from_ref(program).addr())
            .or_insert_with(|| self.batch.lock().leases.new_row());
        if self.subjects.len() == MAX_CACHED {
            self.subjects.clear();
        }
        *self.subjects.entry(subject).or_insert((program, row))
    }
}
