//! Reads the records of one file into sums.

mod backlog;
mod binding;
mod bound;
mod catalog;
mod counts;
mod covered;
mod origins;
mod sampled_waits;
mod samples;
mod tally;
mod timeline;

use std::collections::BTreeMap;
use std::io::{self, Read, Seek};
use std::ops::Range;

use gputime_trace::*;
use rustc_hash::FxHashMap;

use crate::frames::FrameLog;
use crate::{Dimension, InFlight, PendingCommand, Query};
use backlog::Backlog;
pub use binding::Binding;
use bound::BoundSums;
use catalog::require;
pub use catalog::{Catalog, Interner, PassShape};
pub use counts::submits;
use covered::Covered;
pub use origins::{Origins, Source};
pub use sampled_waits::WaitSum;
pub use tally::{ByFrame, Container, FrameSamples, Place, Role, Series, Table, Tally};
use timeline::Timeline;

/// A record that uses an undefined id or an impossible value.
pub struct Inconsistent;

#[derive(Default)]
pub struct QueueState {
    /// Outside a pass and inside one.
    marker_costs: [Option<MarkerCost>; 2],
    /// From the first submit to the last submit or finish.
    pub active: Option<Range<u64>>,
    pub approximate_starts: bool,
    /// Present if its commands may run together.
    pub covered: Option<Covered>,
    shows_readings: bool,
}

impl QueueState {
    pub fn marker_ns(&self) -> Option<f64> {
        self.marker_costs[0].map(|cost| cost.cost_ns.into())
    }

    /// A reading less the markers' cost, and how far off that may be.
    pub fn correct(&self, binding: &Binding, reading: Nanos) -> (f64, f64) {
        let in_pass = binding.is_command() && binding.key.pass.is_some();
        // A queue that has only one cost has it everywhere.
        let cost =
            self.marker_costs[usize::from(in_pass)].or(self.marker_costs[usize::from(!in_pass)]);
        cost.map_or((reading.0 as f64, 0.0), |cost| cost.correct(reading))
    }

    /// The part of an estimate of its busy time that cannot be commands running together.
    pub fn sure_part(&self, busy_ns: f64) -> f64 {
        self.covered
            .as_ref()
            .map_or(1.0, |covered| (covered.total_ns as f64 / busy_ns.max(1.0)).min(1.0))
    }
}

pub fn cover(span: &mut Option<Range<u64>>, more: Range<u64>) {
    let span = span.get_or_insert(more.clone());
    *span = span.start.min(more.start)..span.end.max(more.end);
}

pub fn length(span: Option<Range<u64>>) -> u64 {
    span.map_or(0, |span| span.end.saturating_sub(span.start))
}

#[derive(Clone, Copy, Default)]
pub struct HostSum {
    pub calls: u64,
    pub total_ns: u64,
    pub longest_ns: u64,
}

pub struct Scan<'a> {
    pub query: &'a Query,
    pub process: Option<Process>,
    pub origin: Option<Origin>,
    pub catalog: Catalog,
    /// Whole only after [`Self::catch_up`].
    pub tally: Tally,
    backlog: Backlog,
    pub bound: BoundSums,
    /// Stacks are read only for a caller that sets it.
    pub origins: Option<Origins>,
    pub by_frame: Option<ByFrame>,
    /// By frame, for a caller that sets it.
    pub frame_samples: Option<FxHashMap<u64, FrameSamples>>,
    pub queues: Table<QueueId, QueueState>,
    pub frames: FrameLog,
    /// From the start of the first selected frame that has one, to the end of the last.
    frames_span: Option<Range<u64>>,
    has_unstarted_frame: bool,
    pub timeline: Timeline,
    pub host: BTreeMap<(ThreadId, HostCall), HostSum>,
    pub in_flight: Vec<InFlight>,
    pub losses: FxHashMap<LossCause, u64>,
    pub notices: FxHashMap<Topic, u64>,
    pub progress: Option<Progress>,
    /// By a flight recorder.
    pub dropped_before: Nanos,
    /// Commands and passes in the whole run, whatever the window.
    pub work: u64,
    /// Records of samples that were drawn together, whatever the window.
    pub draws: u64,
    /// Samples get their series, and are not added to them.
    pub is_only_checking: bool,
    first_started_unix_ns: u64,
    pub bindings: Vec<Binding>,
    /// The row series and weight of the latest sample, if it is in the window.
    latest_sample: Option<(usize, f64)>,
}

impl<'a> Scan<'a> {
    /// A time window counts from `first_started_unix_ns`.
    pub fn new(query: &'a Query, first_started_unix_ns: u64) -> Self {
        Self {
            query,
            process: None,
            origin: None,
            catalog: Catalog::default(),
            tally: Tally::default(),
            backlog: Backlog::default(),
            bound: BoundSums::default(),
            origins: None,
            by_frame: query.has(Dimension::Frame).then(ByFrame::default),
            frame_samples: None,
            queues: Table::default(),
            frames: FrameLog::new(query.has(Dimension::Frame)),
            frames_span: None,
            has_unstarted_frame: false,
            timeline: Timeline::default(),
            host: BTreeMap::new(),
            in_flight: Vec::new(),
            losses: FxHashMap::default(),
            notices: FxHashMap::default(),
            progress: None,
            dropped_before: Nanos(0),
            work: 0,
            is_only_checking: false,
            first_started_unix_ns,
            bindings: Vec::new(),
            latest_sample: None,
            draws: 0,
        }
    }

    /// Takes the records that the file has so far.
    pub fn read_on(&mut self, reader: &mut Reader<impl Read + Seek>) -> io::Result<()> {
        while let Some(record) = reader.next_record()? {
            if self.take(record).is_err() {
                reader.skip_segment();
            }
        }
        self.catch_up();
        Ok(())
    }

    /// Brings the sums up to the records that were taken. The scan can go on afterwards.
    pub fn catch_up(&mut self) {
        self.add_backlog();
        self.add_counts();
        let now = self.progress.map_or(0, |progress| progress.now.0);
        for work in &mut self.in_flight {
            work.pending_ns = now.saturating_sub(work.submitted_ns);
        }
    }

    /// The longest that a queue can have been busy: from its first submit to the last write.
    pub fn busy_limit_ns(&self, queue: QueueId) -> f64 {
        let active = self.queues.find(queue).and_then(|at| self.queues.values[at].active.as_ref());
        let known = active.zip(self.progress).filter(|_| self.in_flight.is_empty());
        known.map_or(f64::INFINITY, |(active, last)| {
            active.end.max(last.now.0).saturating_sub(active.start) as f64
        })
    }

    /// The time of the frames that the user chose to record or report, unless frame 0 is one.
    pub fn chosen_frames(&self) -> Option<Range<u64>> {
        let is_window = |topic: &Topic| matches!(topic, Topic::Window { .. });
        let are_chosen = self.query.frames.is_some() || self.notices.keys().any(is_window);
        self.frames_span.clone().filter(|_| are_chosen && !self.has_unstarted_frame)
    }

    pub fn rank(&self) -> Option<u32> {
        self.origin?.rank
    }

    /// `None` for a record that only [`Self::take`] can take.
    pub fn take_events(&mut self, record: &Record) -> Option<Result<(), Inconsistent>> {
        self.process.as_ref()?;
        Some(match record {
            Record::Counts(counts) => self.count(counts),
            Record::Timings(timings) => self.time(timings, &[]),
            Record::Runs(timings, runs) => {
                let are_certain = timings.samples.iter().all(|sample| sample.probability == 1.0);
                require(are_certain && runs.len() == timings.samples.len())
                    .and_then(|()| self.time(timings, runs))
            }
            Record::Frames(frames) => self.end_frames(frames),
            &Record::HostTime(time) => {
                self.add_host_time(time);
                Ok(())
            }
            _ => return None,
        })
    }

    pub fn take(&mut self, record: Record) -> Result<(), Inconsistent> {
        require(self.process.is_some() || matches!(record, Record::Process(_)))?;
        match record {
            Record::Process(process) => {
                self.catch_up();
                self.process = Some(process);
                self.catalog.start_segment();
                self.bindings.clear();
                self.bound.segment_keys.clear();
                self.origins.iter_mut().for_each(Origins::start_segment);
            }
            Record::Device(device) => drop(self.catalog.devices.insert(device.id, device)),
            Record::Queue(queue) => self.catalog.define_queue(queue)?,
            Record::Program(program) => self.catalog.define_program(&program),
            Record::Site(site) => self.catalog.define_site(site)?,
            Record::Label(label) => self.catalog.define_label(label)?,
            Record::Pass(pass) => self.catalog.define_pass(pass)?,
            Record::Thread(thread) => self.catalog.define_thread(thread),
            Record::Key(key) => self.bind(key)?,
            Record::Counts(_)
            | Record::Timings(_)
            | Record::Runs(..)
            | Record::Frames(_)
            | Record::HostTime(_) => self.take_events(&record).ok_or(Inconsistent)??,
            Record::MarkerCost(cost) => self.set_marker_cost(cost)?,
            Record::InFlight(list) => {
                let list = list.iter().map(|unfinished| self.describe(unfinished));
                self.in_flight = list.collect::<Result<_, _>>()?;
            }
            Record::Loss(loss) => add(self.losses.entry(loss.cause).or_default(), loss.count),
            Record::Progress(progress) => self.progress = Some(progress),
            Record::Origin(origin) => self.origin = Some(origin),
            Record::End | Record::Rows(_) => {}
            Record::DroppedBefore(time) => self.dropped_before = time,
            Record::Executables(record) => self.catalog.define_executables(record)?,
            Record::Bindings(record) => self.take_bindings(record)?,
            Record::Stacks(record) => self.take_stacks(record)?,
            Record::Counters(record) => self.catalog.define_counters(record)?,
            Record::Launch(launch) => self.catalog.define_launch(launch)?,
            Record::Bytes(bytes) => self.count_bytes(&bytes)?,
            Record::Notice(Notice { topic, count }) => {
                add(self.notices.entry(topic).or_default(), count)
            }
            Record::Completion(completion) => self.complete(completion)?,
            Record::QueueTraits(QueueTraits { queue, out_of_order, shows_readings }) => {
                self.add_backlog();
                let queue = self.queues.index(queue);
                let state = &mut self.queues.values[queue];
                state.shows_readings = shows_readings;
                if out_of_order {
                    state.covered.get_or_insert_default();
                }
            }
            Record::Enqueued(Enqueued { waits, .. }) => {
                if let Some(((series, weight), waits)) = self.latest_sample.take().zip(waits) {
                    self.tally.series.values[series]
                        .waits
                        .get_or_insert_default()
                        .add(waits, weight);
                }
            }
        }
        Ok(())
    }

    fn select(&self, slice: Slice, frames: Range<u64>) -> Range<u64> {
        let started = self.process.as_ref().map_or(0, |process| process.started_unix_ns);
        self.query.select(started.saturating_sub(self.first_started_unix_ns), slice, frames)
    }

    pub fn selects(&self, slice: Slice, frame: u64) -> bool {
        !self.select(slice, frame..frame.saturating_add(1)).is_empty()
    }

    fn bind(&mut self, key: Key) -> Result<(), Inconsistent> {
        require(key.id.0 as usize == self.bindings.len())?;
        let queue = self.queues.index(key.queue);
        let binding = Binding::new(key, queue, self.query, &mut self.catalog, &mut self.tally)?;
        self.bindings.push(binding);
        Ok(())
    }

    fn binding(&self, key: KeyId) -> Result<&Binding, Inconsistent> {
        self.bindings.get(key.0 as usize).ok_or(Inconsistent)
    }

    fn set_marker_cost(&mut self, cost: MarkerCost) -> Result<(), Inconsistent> {
        require(cost.cost_ns.is_finite() && (0.0..f32::MAX).contains(&cost.uncertainty_ns))?;
        self.add_backlog();
        let queue = self.queues.index(cost.queue);
        self.queues.values[queue].marker_costs[usize::from(cost.in_pass)] = Some(cost);
        Ok(())
    }

    fn end_frames(&mut self, frames: &Frames) -> Result<(), Inconsistent> {
        let next = frames.first_frame.checked_add(frames.ends.len() as u64).ok_or(Inconsistent)?;
        let mut previous = frames.previous_end;
        for (frame, &end) in (frames.first_frame..next).zip(&frames.ends) {
            if self.selects(end.slice(), frame) {
                self.frames.end_frame(frame, previous.map(|previous| end.since(previous).0), end.0);
                match previous {
                    Some(start) => cover(&mut self.frames_span, start.0..end.0),
                    None => self.has_unstarted_frame = true,
                }
            }
            previous = Some(end);
        }
        self.frames.forget_before(next);
        Ok(())
    }

    fn complete(
        &mut self,
        Completion { queue, frame, at }: Completion,
    ) -> Result<(), Inconsistent> {
        require(self.catalog.queues.contains_key(&queue))?;
        let queue = self.queues.index(queue);
        if self.selects(at.slice(), frame)
            && let Some(active) = &mut self.queues.values[queue].active
        {
            active.end = active.end.max(at.0);
        }
        Ok(())
    }

    fn add_host_time(&mut self, time: HostTime) {
        if self.selects(time.slice, time.frame) {
            let sum = self.host.entry((time.thread, time.call)).or_default();
            add(&mut sum.calls, time.calls);
            add(&mut sum.total_ns, time.total.0);
            sum.longest_ns = sum.longest_ns.max(time.longest.0);
            self.frames.add_host_time(&time);
            self.timeline.add_host_time(&time);
        }
    }

    fn describe(&self, unfinished: &Unfinished) -> Result<InFlight, Inconsistent> {
        let catalog = &self.catalog;
        require(catalog.queues.contains_key(&unfinished.queue))?;
        let mut commands = Vec::new();
        for &(key, count) in &unfinished.commands {
            let binding = self.binding(key)?;
            let (kind, name, symbol) = match (binding.key.subject, binding.container.pass) {
                (Subject::Command(site), _) => {
                    let name = catalog.site_name(site);
                    (catalog.sites[&site].kind, name.whole.clone(), name.symbol.clone())
                }
                (_, Some(pass)) => {
                    (catalog.passes.values[pass].kind, catalog.pass_name(pass), None)
                }
                (_, None) => continue,
            };
            let label = catalog.label_path(binding.key.label);
            commands.push(PendingCommand { kind: kind.name(), name, symbol, label, count });
        }
        Ok(InFlight {
            pid: self.process.as_ref().map_or(0, |process| process.pid),
            queue: catalog.queue_name(unfinished.queue),
            frame: unfinished.frame,
            submitted_ns: unfinished.submitted.0,
            pending_ns: 0,
            waits_on_semaphore: unfinished.waits_on_semaphore,
            commands,
            command_count: unfinished.command_count,
            followed_by: unfinished.followed_by,
        })
    }
}

/// Counts come from a file, so they must not overflow.
pub fn add(sum: &mut u64, more: u64) {
    *sum = sum.saturating_add(more);
}
