//! Empties the inbox into the segment, and closes each batch of records.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::{io, mem};

use gputime_trace::*;
use rustc_hash::FxHashMap;

use super::counts::Counter;
use super::queue::QueueLedger;
use super::segment::{Batch, Segment};
use super::walk::{self, Role};
use crate::inbox::Inbox;
use crate::session::Session;
use crate::submission::{self, Submission};

/// What the hooks add to an untimed command and submission, from `cargo xtask bench`.
const COUNTING_NS_PER_COMMAND: u64 = 4;
const COUNTING_NS_PER_SUBMISSION: u64 = 1200;

pub struct Ledger {
    segment: Segment,
    counter: Counter,
    queues: BTreeMap<QueueId, QueueLedger>,
    /// Frames, host time and losses that the next batch will hold.
    unwritten: Inbox,
    losses_in_batch: FxHashMap<LossCause, u64>,
    thread_names: FxHashMap<ThreadId, String>,
    last_frame: Option<(u64, Nanos)>,
    /// The time on the program's threads that delayed the GPU, and the samples' part so far,
    /// hidden or not.
    host_delay: Nanos,
    sampling_on_host: Nanos,
    changed: bool,
    /// A process that never submits work leaves no file.
    has_submitted: bool,
}

impl Ledger {
    pub fn new(process: Process) -> io::Result<Self> {
        Ok(Self {
            segment: Segment::new(process)?,
            counter: Counter::default(),
            queues: BTreeMap::new(),
            unwritten: Inbox::default(),
            losses_in_batch: FxHashMap::default(),
            thread_names: FxHashMap::default(),
            last_frame: None,
            host_delay: Nanos(0),
            sampling_on_host: Nanos(0),
            changed: false,
            has_submitted: false,
        })
    }

    pub fn mark_changed(&mut self) {
        self.changed = true;
    }

    pub fn collect(&mut self, session: &Session) {
        let inbox = mem::take(&mut *session.inbox.lock());
        self.changed |= !(inbox.frame_ends.is_empty() && inbox.host_time.is_empty());
        self.thread_names.extend(inbox.threads.into_iter().map(|thread| (thread.id, thread.name)));
        inbox
            .frame_ends
            .into_iter()
            .for_each(|(frame, end)| self.unwritten.add_frame_end(frame, end));
        inbox.host_time.into_values().for_each(|time| self.unwritten.add_host_time(time));
        inbox.losses.into_iter().for_each(|(cause, count)| self.unwritten.add_loss(cause, count));
        inbox.renamed.values().for_each(|program| self.segment.redefine(program));
        for submission in inbox.submissions {
            self.count(session, submission);
        }
        for queue in self.queues.values_mut() {
            self.changed |= queue.poll(session, &mut self.segment, &mut self.unwritten);
        }
    }

    fn count(&mut self, session: &Session, submission: Submission) {
        (self.changed, self.has_submitted) = (true, true);
        if self.segment.is_full() {
            self.counter.flush(&mut self.segment);
            self.segment.start_next();
        }
        let id = submission.queue.record.lock().id;
        let queue = self.queues.entry(id).or_insert_with(|| QueueLedger::new(&submission.queue));
        let times_draws = submission.queue.device.record.times_draws;

        self.counter.enter(&mut self.segment, submission.submitted, submission.frame);
        let walked = walk::walk(&mut self.segment, &submission, &queue.labels, |item| {
            self.counter.add(item.key, item.count);
            if times_draws || !matches!(item.role, Role::Command { in_pass: true, .. }) {
                session.sampler.arrived(item.rate, item.count);
            }
        });
        self.counter.add(walked.key, 1);
        session.sampler.arrived(&submission.class.span, 1);
        let exposed = |ns: u64| Nanos((ns as f32 * queue.exposure()) as u64);
        let counting = exposed(
            COUNTING_NS_PER_SUBMISSION + COUNTING_NS_PER_COMMAND * submission.fresh_commands,
        );
        let (_, sampling) = session.sampler.spent();
        let sampling =
            exposed(sampling.since(mem::replace(&mut self.sampling_on_host, sampling)).0);
        session.sampler.charge_counting(counting);
        self.host_delay.0 += counting.0 + sampling.0;

        queue.follow(submission, walked.labels);
    }

    /// Drops all that refers to a device.
    pub fn forget(&mut self, device: &Arc<submission::Device>, frame: u64) {
        self.queues.retain(|_, queue| {
            let closing = Arc::ptr_eq(&queue.queue.device, device);
            if closing {
                queue.write_completion(&mut self.segment, frame);
                self.unwritten.add_loss(LossCause::DeviceLost, queue.unread());
            }
            !closing
        });
    }

    /// The records since the last batch, if anything has happened.
    pub fn take_batch(&mut self, session: &Session) -> Option<Batch> {
        if let Some((count, error)) = self.segment.refused.take() {
            self.unwritten.add_loss(LossCause::WriteFailed(error.to_string()), count);
        }
        let changed = self.changed || !self.unwritten.losses.is_empty();
        if !(self.has_submitted && changed) {
            return None;
        }
        self.changed = false;
        self.counter.flush(&mut self.segment);
        let unwritten = mem::take(&mut self.unwritten);
        self.write_frames(&unwritten.frame_ends);
        self.write_host_time(unwritten.host_time.into_values().collect());
        for (cause, &count) in &unwritten.losses {
            self.segment.push(Record::Loss(Loss { cause: cause.clone(), count }));
        }
        self.losses_in_batch = unwritten.losses;

        for queue in self.queues.values_mut() {
            queue.write_completion(&mut self.segment, session.frame());
        }
        let in_flight = self.queues.values().flat_map(|queue| queue.in_flight(&mut self.segment));
        let in_flight = Record::InFlight(in_flight.collect());
        self.segment.push(in_flight);
        let (gpu_overhead, host_overhead) = (session.sampler.spent().0, self.host_delay);
        self.segment.push(Record::Progress(Progress {
            now: session.now(),
            gpu_overhead,
            host_overhead,
        }));
        if session.is_exiting() {
            self.segment.push(Record::End);
        }
        Some(self.segment.take())
    }

    /// Later records lean on the lost ones' definitions, so they go too, and a new segment starts.
    pub fn write_failed(&mut self, batch: Batch, error: &io::Error) {
        self.counter.flush(&mut self.segment);
        let records = batch.records + self.segment.take().records;
        self.segment.start_next();
        self.unwritten.add_loss(LossCause::WriteFailed(error.to_string()), records);
        for (cause, count) in mem::take(&mut self.losses_in_batch) {
            self.unwritten.add_loss(cause, count);
        }
    }

    fn write_frames(&mut self, ends: &[(u64, Nanos)]) {
        for run in ends.chunk_by(|a, b| a.0 + 1 == b.0) {
            let first_frame = run[0].0;
            let previous = self.last_frame.filter(|(frame, _)| frame + 1 == first_frame);
            self.last_frame = run.last().copied();
            self.segment.push(Record::Frames(Frames {
                first_frame,
                previous_end: previous.map(|(_, end)| end),
                ends: run.iter().map(|&(_, end)| end).collect(),
            }));
        }
    }

    fn write_host_time(&mut self, mut times: Vec<HostTime>) {
        times.sort_unstable_by_key(|time| (time.frame, time.slice, time.thread, time.call));
        for time in times {
            let name = self.thread_names.get(&time.thread).cloned().unwrap_or_default();
            self.segment.name_thread(Thread { id: time.thread, name });
            self.segment.push(Record::HostTime(time));
        }
    }
}
