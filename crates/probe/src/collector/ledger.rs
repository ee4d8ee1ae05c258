//! Empties the inbox into the segment, and closes each batch of records.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::{io, mem};

use gputime_trace::*;

use super::books::Books;
use super::queue::QueueLedger;
use super::rows;
use super::segment::{Batch, Segment};
use super::stream::Streams;
use super::walk::{self, Role};
use crate::frames::Moment;
use crate::inbox::{FrameEnd, Inbox};
use crate::session::Session;
use crate::submission::{self, Style, Submission};

/// Threads come and go. Those that live on give their names again.
const MAX_THREAD_NAMES: usize = 10_000;

pub struct Ledger {
    books: Books,
    queues: BTreeMap<QueueId, QueueLedger>,
    streams: Streams,
    /// They are written again if their batch is not.
    in_batch: Inbox,
    last_frame: Option<FrameEnd>,
    /// What samples have cost the program's threads, as far as it has been booked.
    sampling_on_host: Nanos,
}

impl Ledger {
    pub fn new(process: Process, origin: Origin) -> io::Result<Self> {
        Ok(Self {
            books: Books::new(Segment::new(process, origin)?),
            queues: BTreeMap::new(),
            streams: Streams::default(),
            in_batch: Inbox::default(),
            last_frame: None,
            sampling_on_host: Nanos(0),
        })
    }

    pub fn mark_changed(&mut self) {
        self.books.changed = true;
    }

    /// Returns whether the GPU has been given work, or has work that we follow.
    pub fn collect(&mut self, session: &Session, is_last: bool) -> bool {
        crate::gl::post_stale_batches(session);
        session.counter_book.lock().post(session);
        let inbox = mem::take(&mut *session.inbox.lock());
        self.books.changed |= !(inbox.frame_ends.is_empty()
            && inbox.host_time.is_empty()
            && inbox.counters.is_empty()
            && inbox.notices.is_empty());
        self.books
            .thread_names
            .extend(inbox.threads.into_iter().map(|thread| (thread.id, thread.name)));
        inbox.frame_ends.into_iter().for_each(|end| self.books.unwritten.add_frame_end(end));
        inbox
            .occasion
            .into_iter()
            .for_each(|(name, at)| self.books.unwritten.add_occasion(name, at));
        inbox.host_time.into_values().for_each(|time| self.books.unwritten.add_host_time(time));
        inbox.waits.into_iter().for_each(|wait| self.books.unwritten.add_wait(wait));
        self.books.unwritten.add_remarks(inbox.losses, inbox.notices);
        self.books.segment.update_counters(inbox.counters);
        inbox.renamed.values().for_each(|program| self.books.segment.redefine(program));
        for submission in inbox.submissions {
            self.count(session, submission);
        }
        let mut busy = self.streams.collect(session, &mut self.books, inbox.logs, is_last);
        // No queue claimed this time, so it was spent on streams.
        if self.queues.is_empty() {
            self.books.host_delay.0 += self.unbooked_sampling(session).0;
        }
        for queue in self.queues.values_mut() {
            busy |= queue.poll(session, &mut self.books);
        }
        self.books.changed |= busy;
        busy
    }

    fn unbooked_sampling(&mut self, session: &Session) -> Nanos {
        let (_, sampling) = session.sampler.spent();
        sampling.since(mem::replace(&mut self.sampling_on_host, sampling))
    }

    fn count(&mut self, session: &Session, submission: Submission) {
        (self.books.changed, self.books.has_submitted) = (true, true);
        self.books.enter(submission.submitted, submission.frame);
        let sampling = self.unbooked_sampling(session);
        let id = submission.queue.record.lock().id;
        let queue = self.queues.entry(id).or_insert_with(|| QueueLedger::new(&submission.queue));
        let device = &submission.queue.device;

        if !submission.phase.records() {
            queue.labels =
                walk::walk(&mut self.books.segment, &submission, &queue.labels, drop).labels;
            return;
        }
        let walked = walk::walk(&mut self.books.segment, &submission, &queue.labels, |item| {
            if item.count > 0 {
                self.books.executions.add(item.key, item.count);
            }
            let can_be_timed = match item.role {
                Role::Pass => device.style == Style::Explicit,
                Role::Command { in_pass, .. } => device.record.times_draws || !in_pass,
            };
            if can_be_timed {
                session.sampler.arrived(item.rate, item.count);
            }
        });
        walked.bound.iter().for_each(|&(place, commands)| self.books.count_bound(commands, place));
        if submission.count > 0 {
            self.books.executions.add(walked.key, submission.count);
            session.sampler.arrived(&submission.class.span, submission.count);
        }
        let exposed = |ns: u64| Nanos((ns as f32 * queue.exposure()) as u64);
        let counting = exposed(submission.counting_cost.0);
        let sampling = exposed(sampling.0);
        session.sampler.charge_counting(counting);
        self.books.host_delay.0 += counting.0 + sampling.0;

        let plan = |rules| {
            rows::plan(&submission, rules, &mut self.books.rows.serials, &mut queue.position)
        };
        let rows = session.rows_in(submission.phase).map(plan).unwrap_or_default();
        queue.follow(submission, walked.labels, rows);
    }

    /// Drops all that refers to a device.
    pub fn forget(&mut self, device: &Arc<submission::Device>, moment: Moment) {
        self.queues.retain(|_, queue| {
            let closing = Arc::ptr_eq(&queue.queue.device, device);
            if closing {
                queue.write_completion(&mut self.books.segment, moment);
                self.books.unwritten.add_loss(LossCause::DeviceLost, queue.unread());
            }
            !closing
        });
    }

    /// The records since the last batch, if anything has happened.
    pub fn take_batch(&mut self, session: &Session) -> Option<Batch> {
        if let Some((count, error)) = self.books.segment.refused.take() {
            self.books.unwritten.add_loss(LossCause::WriteFailed(error.to_string()), count);
        }
        let changed = self.books.changed || !self.books.unwritten.losses.is_empty();
        if !(self.books.has_submitted && changed) {
            return None;
        }
        self.books.changed = false;
        self.books.flush_counts();
        self.books.segment.write_counters();
        let mut unwritten = mem::take(&mut self.books.unwritten);
        self.books.unwritten.occasion = unwritten.occasion.take();
        let skipped = unwritten.frame_ends.iter().filter(|end| !end.is_recorded).count();
        unwritten.add_notice(Topic::SkippedFrames, skipped as u64);
        self.write_frames(&unwritten.frame_ends);
        self.write_host_time(unwritten.host_time.into_values().collect());
        unwritten.waits.into_iter().for_each(|wait| self.books.segment.wait(wait));
        for (cause, &count) in &unwritten.losses {
            self.books.segment.push(Record::Loss(Loss { cause: cause.clone(), count }));
        }
        for (topic, &count) in &unwritten.notices {
            self.books.segment.push(Record::Notice(Notice { topic: topic.clone(), count }));
        }
        (self.in_batch.losses, self.in_batch.notices) = (unwritten.losses, unwritten.notices);

        for queue in self.queues.values_mut() {
            queue.write_completion(&mut self.books.segment, session.frames.now());
        }
        let in_flight =
            self.queues.values().flat_map(|queue| queue.in_flight(&mut self.books.segment));
        let mut in_flight: Vec<_> = in_flight.collect();
        in_flight.extend(self.streams.close_batch(session, &mut self.books.segment));
        self.books.segment.push(Record::InFlight(in_flight));
        let (gpu_overhead, host_overhead) = (session.sampler.spent().0, self.books.host_delay);
        self.books.segment.push(Record::Progress(Progress {
            now: session.now(),
            gpu_overhead,
            host_overhead,
        }));
        if session.is_exiting() {
            self.books.segment.push(Record::End);
        }
        Some(self.books.segment.take())
    }

    /// Later records lean on the lost ones' definitions, so they go too, and a new segment starts.
    pub fn write_failed(&mut self, batch: Batch, error: &io::Error) {
        self.books.flush_counts();
        let records = batch.records + self.books.segment.take().records;
        self.books.segment.start_next();
        self.books.unwritten.add_loss(LossCause::WriteFailed(error.to_string()), records);
        let Inbox { losses, notices, .. } = mem::take(&mut self.in_batch);
        self.books.unwritten.add_remarks(losses, notices);
    }

    /// What a flight recorder is to save.
    pub fn take_occasion(&mut self) -> Option<(String, Nanos)> {
        self.books.unwritten.occasion.take()
    }

    /// What comes after the batch that was just taken can then be read alone.
    pub fn end_segment(&mut self) {
        self.books.segment.start_next();
    }

    fn write_frames(&mut self, ends: &[FrameEnd]) {
        for run in ends.chunk_by(|a, b| a.frame + 1 == b.frame && a.is_recorded == b.is_recorded) {
            let (first_frame, previous) =
                (run[0].frame, mem::replace(&mut self.last_frame, run.last().copied()));
            if run[0].is_recorded {
                self.books.segment.push(Record::Frames(Frames {
                    first_frame,
                    previous_end: previous
                        .filter(|last| last.frame + 1 == first_frame)
                        .map(|last| last.end),
                    ends: run.iter().map(|one| one.end).collect(),
                }));
            }
        }
    }

    fn write_host_time(&mut self, mut times: Vec<HostTime>) {
        times.sort_unstable_by_key(|time| (time.frame, time.slice, time.thread, time.call));
        for time in times {
            let name = self.books.thread_names.get(&time.thread).cloned().unwrap_or_default();
            self.books.segment.name_thread(Thread { id: time.thread, name });
            self.books.segment.push(Record::HostTime(time));
        }
        if self.books.thread_names.len() > MAX_THREAD_NAMES {
            self.books.thread_names.clear();
        }
    }
}
