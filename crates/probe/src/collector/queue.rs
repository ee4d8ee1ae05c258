//! Follows one queue's submissions until they have finished.

use std::collections::VecDeque;
use std::mem;
use std::sync::Arc;

use gputime_trace::{Completion, KeyId, LossCause, Nanos, Record, Rows, Ticks, Topic, Unfinished};

use super::books::Books;
use super::clock::GpuClock;
use super::rows::{Planned, Position, RowBook};
use super::samples::longest_possible_ns;
use super::segment::Segment;
use super::spikes;
use super::timings::{Finished, Instruments};
use super::walk::{self, OpenLabels, Role};
use crate::frames::Moment;
use crate::inbox::Inbox;
use crate::session::Session;
use crate::submission::{self, LongWait, Readings, Style, Submission};
use crate::work::Step;

/// Past this, a queue's unfinished submissions are counted but not followed.
const MAX_PENDING: usize = 100_000;

/// How much of what is in flight is listed.
const LISTED_PER_QUEUE: usize = 8;
pub const LISTED_COMMANDS: usize = 16;

const RECALIBRATE_AFTER: Nanos = Nanos(2_000_000_000);

/// A longer gap between polls means that the process was stopped.
const STOPPED: Nanos = Nanos(100_000_000);

/// Readings that have not come this long after their submission finished never will.
const READINGS_OVERDUE: Nanos = Nanos(1_000_000_000);

const ABANDONED: &str = "their context or their queries went before they could be read";

struct Pending {
    submission: Submission,
    labels: OpenLabels,
    known_finished_since: Option<Nanos>,
    /// Until they are written.
    rows: Vec<Planned>,
}

pub struct QueueLedger {
    pub queue: Arc<submission::Queue>,
    /// The labels that the next submission starts with.
    pub labels: OpenLabels,
    pub position: Position,
    pending: VecDeque<Pending>,
    any_new: bool,
    instruments: Instruments,
    next_calibration: Nanos,
    last_poll: Nanos,
    /// What a wait shows counts only from here: earlier time was measured by markers, or the
    /// whole process may have been stopped.
    waits_count_from: Nanos,
    written_completion: Option<Nanos>,
}

impl QueueLedger {
    pub fn new(queue: &Arc<submission::Queue>) -> Self {
        Self {
            queue: queue.clone(),
            labels: OpenLabels::default(),
            position: Position::default(),
            pending: VecDeque::new(),
            any_new: false,
            instruments: Instruments::new(queue),
            next_calibration: Nanos(0),
            last_poll: Nanos(0),
            waits_count_from: Nanos(0),
            written_completion: None,
        }
    }

    /// Takes a counted submission, and the labels that it leaves open.
    pub fn follow(&mut self, submission: Submission, labels_after: OpenLabels, rows: Vec<Planned>) {
        let labels = mem::replace(&mut self.labels, labels_after);
        self.any_new = true;
        if self.pending.len() < MAX_PENDING || submission.bracket.is_some() || !rows.is_empty() {
            self.pending.push_back(Pending {
                submission,
                labels,
                known_finished_since: None,
                rows,
            });
        }
    }

    /// The part of our time on the host that delays this queue. Until we know, all of it.
    pub fn exposure(&self) -> f32 {
        // OpenGL's drivers hold work back, so a batch that starts late shows no backlog.
        let is_known = self.queue.device.style == Style::Explicit;
        self.instruments.starved.get().filter(|_| is_known).unwrap_or(1.0)
    }

    /// The submissions whose markers have not been read.
    pub fn unread(&self) -> u64 {
        self.pending.iter().filter(|one| one.submission.bracket.is_some()).count() as u64
    }

    /// Writes the samples of finished submissions, and returns whether any was pending. A queue
    /// finishes its work in order.
    pub fn poll(&mut self, session: &Session, books: &mut Books) -> bool {
        let Books { segment, rows: book, unwritten: losses, .. } = books;
        let (followed, now) = (self.pending.len(), session.now());
        let is_explicit = self.queue.device.style == Style::Explicit;
        if now.since(mem::replace(&mut self.last_poll, now)) > STOPPED {
            self.waits_count_from = now;
        }
        // In this order, so that no submission is dropped before its wait is known.
        let finished = self.queue.last_finished();
        let long_waits = mem::take(&mut *self.queue.long_waits.lock());
        let mut long_waits = long_waits.into_iter().peekable();
        loop {
            let unmarked =
                self.pending.iter_mut().take_while(|one| one.submission.bracket.is_none());
            let index = unmarked.map(|one| one.write_rows(session, segment, book, &[])).count();
            if index == self.pending.len() {
                break;
            }
            let marked = self.pending[index].submission.serial;
            while let Some(wait) = long_waits.next_if(|wait| wait.serials.1 < marked) {
                self.write_spike(segment, &wait);
            }
            let Pending { submission, known_finished_since, .. } = &mut self.pending[index];
            if is_explicit && self.queue.has_finished(submission.serial) {
                known_finished_since.get_or_insert_with(|| session.now());
            }
            let overdue =
                known_finished_since.is_some_and(|at| session.now().since(at) > READINGS_OVERDUE);
            match submission.bracket.as_ref().map(|bracket| bracket.readback.poll()) {
                Some(Readings::Ready(readings)) => {
                    self.write_samples(session, segment, losses, index, &readings);
                    self.pending[index].write_rows(session, segment, book, &readings);
                }
                Some(Readings::Pending) if overdue => losses.add_loss(LossCause::BadTimestamps, 1),
                Some(Readings::Abandoned) => {
                    let steps = submission.work.iter().flat_map(|work| &work.steps);
                    let timed = steps.filter(|step| matches!(step, Step::Timed { .. })).count();
                    losses.add_notice(Topic::Untimed(ABANDONED.into()), timed as u64);
                }
                Some(Readings::DeviceLost) => {
                    // It stays on the list of what was in flight.
                    submission.bracket = None;
                    losses.add_loss(LossCause::DeviceLost, 1);
                    continue;
                }
                _ => break,
            }
            self.pending[index].write_rows(session, segment, book, &[]);
            self.pending.drain(..=index);
        }
        long_waits.for_each(|wait| self.write_spike(segment, &wait));
        let done =
            |one: &&Pending| one.submission.bracket.is_none() && one.submission.serial <= finished;
        let done = self.pending.iter().take_while(done).count();
        self.pending.drain(..done);
        // Batches are not seen to finish while their program rests.
        let any_new = mem::take(&mut self.any_new);
        if is_explicit { followed > 0 } else { any_new || self.pending.len() < followed }
    }

    fn write_spike(&self, segment: &mut Segment, wait: &LongWait) {
        let awaited =
            |one: &&Submission| (wait.serials.0 + 1..=wait.serials.1).contains(&one.serial);
        let awaited: Vec<_> =
            self.pending.iter().map(|one| &one.submission).filter(awaited).collect();
        if awaited.iter().all(|one| one.bracket.is_none()) {
            let earliest = wait.time.start.max(self.waits_count_from);
            spikes::write_if_any(segment, &awaited, earliest, wait.time.end);
        }
    }

    /// Notes until when the queue is known to have been at work, if that has moved.
    pub fn write_completion(&mut self, segment: &mut Segment, Moment { frame, phase }: Moment) {
        let at = self.queue.last_unblocked().filter(|_| phase.records());
        if let Some(at) = at.filter(|_| mem::replace(&mut self.written_completion, at) != at) {
            let queue = segment.queue(&self.queue);
            segment.push(Record::Completion(Completion { queue, frame, at }));
        }
    }

    /// Takes the quickest of a few readings, since this thread may lose the CPU during any one.
    fn calibrate(&mut self, session: &Session) {
        let Some(read) = &self.queue.device.read_clock else { return };
        let readings = (0..3).filter_map(|_| Some((session.now(), read()?, session.now())));
        if let Some((before, ticks, after)) =
            readings.min_by_key(|(before, _, after)| after.since(*before))
        {
            self.instruments.clock.calibrate(ticks, Nanos(before.0.midpoint(after.0)));
        }
    }

    fn write_samples(
        &mut self,
        session: &Session,
        segment: &mut Segment,
        losses: &mut Inbox,
        index: usize,
        readings: &[Ticks],
    ) {
        let seen = session.now();
        self.waits_count_from = seen;
        if seen >= self.next_calibration {
            self.next_calibration = Nanos(seen.0 + RECALIBRATE_AFTER.0);
            self.calibrate(session);
        }
        let Pending { submission, labels, .. } = &self.pending[index];
        if let Some(bracket) = &submission.bracket {
            let finished = Finished { submission, bracket, labels, readings, seen };
            let spoilt = finished.write(segment, &mut self.instruments, &session.sampler, losses);
            losses.add_loss(LossCause::BadTimestamps, spoilt);
        }
    }

    pub fn in_flight(&self, segment: &mut Segment) -> Vec<Unfinished> {
        let unfinished = |one: &&Pending| !self.queue.has_finished(one.submission.serial);
        let mut unfinished = self.pending.iter().filter(unfinished);
        let mut listed: Vec<_> =
            unfinished.by_ref().take(LISTED_PER_QUEUE).map(|one| one.describe(segment)).collect();
        if let Some(last) = listed.last_mut() {
            last.followed_by = unfinished.count() as u64;
        }
        listed
    }
}

impl Pending {
    /// Without readings, they have no time.
    fn write_rows(
        &mut self,
        session: &Session,
        segment: &mut Segment,
        book: &mut RowBook,
        readings: &[Ticks],
    ) {
        let Some(rules) = session.rows.filter(|_| !self.rows.is_empty()) else { return };
        let Submission { queue, row_frame, submitted, .. } = &self.submission;
        let (tick_ns, tick_bits) = (queue.device.tick_ns, queue.timestamp_bits);
        let heading = Rows {
            queue: segment.queue(queue),
            mode: rules.mode,
            frame: *row_frame,
            tick_ns,
            tick_bits,
            ends_batch: false,
            rows: Vec::new(),
        };
        let (clock, longest_ns) =
            (GpuClock::new(tick_ns, tick_bits), longest_possible_ns(*submitted, session.now()));
        let ticks = |[start, end]: [usize; 2]| {
            let (&start, &end) = (readings.get(start)?, readings.get(end).or(readings.last())?);
            (clock.elapsed_ns(start, end) <= longest_ns).then_some([start.0, end.0])
        };
        for Planned { row, program, readings } in mem::take(&mut self.rows) {
            book.add(segment, &heading, (row, program), readings.and_then(ticks));
        }
        if queue.device.style == Style::Explicit {
            book.end_batch(heading.queue);
        }
    }

    fn describe(&self, segment: &mut Segment) -> Unfinished {
        let submission = &self.submission;
        let mut commands = Vec::new();
        walk::walk(segment, submission, &self.labels, |item| {
            if item.role != Role::Pass {
                list_command(&mut commands, item.key, item.count);
            }
        });
        Unfinished {
            queue: segment.queue(&submission.queue),
            submitted: submission.submitted,
            frame: submission.frame,
            waits_on_semaphore: submission.waits_on_semaphore,
            commands,
            command_count: submission.work.iter().map(|work| work.commands).sum(),
            followed_by: 0,
        }
    }
}

/// Adds to a list of unfinished commands. A full list takes no new ones.
pub fn list_command(commands: &mut Vec<(KeyId, u64)>, key: KeyId, count: u64) {
    if let Some((_, listed)) = commands.iter_mut().find(|(known, _)| *known == key) {
        *listed += count;
    } else if commands.len() < LISTED_COMMANDS {
        commands.push((key, count));
    }
}
