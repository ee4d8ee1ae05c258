//! Reads the logs of threads that use CUDA, HIP or OpenCL.

mod events;
mod queue;
mod rows;
mod samples;
mod traced;

use std::collections::BTreeMap;
use std::sync::Arc;

use gputime_measure::stream::Obstacle;
use gputime_trace::*;
use rustc_hash::FxHashMap;

use super::books::Books;
use super::segment::{Place, Segment};
use crate::bindings::BoundCommands;
use crate::frames::{Moment, Phase};
use crate::session::Session;
use crate::stacks::Taken;
use crate::stream::graphs::Plan;
use crate::stream::log::{AnyStream, Entry, Reader};
use crate::stream::marker::{self, LEFT_TO_THREAD, Marker};
use crate::stream::quick::{COUNTERS, Snapshot};
use crate::stream::ranges::Label;
use crate::stream::sites::StreamSite;
use events::Events;
use queue::Followed;
use rows::StreamRows;
use samples::Samples;
use traced::Traced;

/// What the hooks add to a command that has a counter, to any other, and to a call whose time they
/// take, when such calls follow closely.
const NS_PER_COUNTED_COMMAND: u64 = 12;
const NS_PER_LOGGED_COMMAND: u64 = 200;
const NS_PER_HOST_CALL: u64 = 100;

/// With time between them our code and data go cold. They then cost up to this many times as much,
/// and about this part of that time.
const MOST_WHEN_COLD: u64 = 11;
const PART_WHEN_COLD: f64 = 0.0055;

#[derive(Clone)]
enum What {
    Command(&'static StreamSite),
    Graph(Arc<Plan>),
}

/// A call that gave a stream work, or several that were alike.
#[derive(Clone)]
struct Given {
    what: What,
    calls: u64,
    /// Of one command.
    bytes: u64,
    invocations: u64,
    stream: AnyStream,
    label: Option<Arc<Label>>,
    time: Nanos,
    frame: u64,
    phase: Phase,
    /// Its place among its stream's rows, if it has any.
    ticket: Option<u64>,
    /// Only of a call that is timed.
    stack: Option<Taken>,
}

impl Given {
    /// Of the call itself: its command, or its graph's submission.
    fn place(&self, segment: &mut Segment) -> Place {
        fn define(segment: &mut Segment, label: &Label) -> LabelId {
            let parent = label.parent.as_deref().map(|parent| define(segment, parent));
            segment.label(parent, &label.text)
        }
        Place {
            queue: self.stream.define(segment),
            class: match &self.what {
                What::Command(_) => ClassId::DIRECT,
                What::Graph(plan) => plan.class.id,
            },
            label: self.label.as_deref().map(|label| define(segment, label)),
            pass: None,
        }
    }
}

/// Where a graph's commands stand, given where its launch does.
fn place_inside(segment: &mut Segment, plan: &Plan, launch: Place) -> Place {
    let first = plan.tallies.first().map(|tally| tally.site.site.program);
    let pass = plan.whole.map(|(_, site)| segment.pass(site, launch.label, first, true));
    Place { pass, ..launch }
}

/// What a thread's log has said so far.
#[derive(Default)]
struct Cursor {
    time: Nanos,
    moment: Moment,
    /// How often it has waited for the GPU, which ends a batch of rows.
    waits: u64,
    stream: Option<AnyStream>,
    label: Option<Arc<Label>>,
    bytes: u64,
    invocations: u64,
    stack: Option<Taken>,
    last: Option<Given>,
    /// When its last timed host call began.
    call_began: Nanos,
    counters: FxHashMap<u16, Bound>,
    /// The total of its counters when we last read them, and when it last saw its work finish.
    counted: u64,
    counted_when_finished: u64,
}

impl Cursor {
    fn take_timed(&mut self) -> Option<Given> {
        let stack = self.stack.take();
        self.last.take().map(|given| Given { stack, ..given })
    }
}

/// What one of a thread's counters counts, and how far we have followed it.
struct Bound {
    like: Given,
    count: u32,
}

#[derive(Default)]
pub struct Streams {
    logs: Vec<(Reader, Cursor)>,
    queues: BTreeMap<QueueId, Followed>,
    samples: Samples,
    events: Events,
    traced: Traced,
    rows: StreamRows,
    last_poll: Nanos,
}

impl Streams {
    /// Returns whether any stream has been given work, or has work unfinished. With `is_last`,
    /// there may be no later chance to read markers.
    pub fn collect(
        &mut self,
        session: &Session,
        books: &mut Books,
        new: Vec<Reader>,
        is_last: bool,
    ) -> bool {
        self.logs.extend(new.into_iter().map(|reader| (reader, Cursor::default())));
        // First, so that the calls behind the records are in the logs that follow.
        self.traced.fetch(session, books);
        let (mut logs, mut counting_ns, now) = (std::mem::take(&mut self.logs), 0, session.now());
        logs.retain_mut(|(reader, cursor)| {
            // The counters first: the log then holds all that is needed to understand them.
            let (thread, table) = (reader.thread.clone(), reader.table.clone());
            let look = |at: &Cursor| {
                (table.total() != at.counted).then(|| table.snapshot(0..COUNTERS as u16))
            };
            let before = look(cursor);
            let alive = reader
                .drain(|entry| counting_ns += self.take(session, books, &thread, cursor, entry));
            if let Some(snapshot) = if alive { before } else { look(cursor) } {
                counting_ns += self.catch_up(session, books, cursor, &snapshot);
            }
            alive
        });
        let cold_ns =
            now.since(std::mem::replace(&mut self.last_poll, now)).0 as f64 * PART_WHEN_COLD;
        let counting_ns = (cold_ns as u64).clamp(counting_ns, MOST_WHEN_COLD * counting_ns);
        self.logs = logs;
        session.sampler.charge_counting(Nanos(counting_ns));
        books.host_delay.0 += counting_ns;

        let mut busy = self.traced.write(session, books, &mut self.rows) || counting_ns > 0;
        self.queues.retain(|_, queue| {
            busy |= queue.poll(|given, marker| {
                let (readable, is_due) =
                    (marker.readable(), is_last || now.since(given.time) >= LEFT_TO_THREAD);
                let is_read =
                    readable.is_read() || is_due && readable.try_read(marker::Reader::Collector);
                match (marker, given.stream) {
                    _ if !is_read => {}
                    (Marker::Pair(sample), _) => {
                        self.samples.add(session, books, &mut self.rows, given, sample)
                    }
                    (Marker::Event(event), AnyStream::OpenCl(row)) => {
                        let span = self.events.add(session, books, given, row, event);
                        self.rows.time(given, None, span);
                    }
                    (Marker::Event(_), AnyStream::Compute(_)) => {}
                }
                if is_read {
                    self.rows.settle(given);
                }
                is_read
            });
            let AnyStream::Compute(stream) = queue.stream else { return true };
            let gone = stream.context.is_gone();
            if gone {
                queue.write_completion(&mut books.segment);
                self.samples.forget(&stream.context);
            }
            !gone
        });
        busy |= self.rows.release(session, books, is_last && session.is_exiting());
        busy
    }

    /// Returns what the entry cost its thread.
    fn take(
        &mut self,
        session: &Session,
        books: &mut Books,
        thread: &Thread,
        at: &mut Cursor,
        entry: Entry,
    ) -> u64 {
        match entry {
            Entry::Time(time) => at.time = time,
            Entry::Moment(moment) => at.moment = moment,
            Entry::Stream(stream) => at.stream = Some(stream),
            Entry::Label(label) => at.label = label,
            Entry::Stack(stack) => at.stack = Some(stack),
            Entry::Bytes(bytes) => at.bytes = bytes,
            Entry::Invocations(invocations) => at.invocations = invocations,
            Entry::Command(site) => return self.logged(session, books, at, What::Command(site)),
            Entry::Graph(plan) => return self.logged(session, books, at, What::Graph(plan)),
            Entry::Bind(index) => {
                let count = at.counters.get(&index).map_or(0, |bound| bound.count);
                at.counters.extend(at.last.clone().map(|like| (index, Bound { like, count })));
            }
            Entry::Arguments(set) => {
                if let Some(given @ Given { what: What::Command(site), .. }) = &at.last
                    && given.phase.records()
                {
                    books.enter(given.time, given.frame);
                    let place = given.place(&mut books.segment);
                    books.count_bound(BoundCommands { site: site.site, set, count: 1 }, place);
                }
            }
            Entry::Counted(snapshot) => return self.catch_up(session, books, at, &snapshot),
            Entry::Repeated { counter, correlation, time } => {
                let stack = at.stack.take();
                if let Some(Bound { like, .. }) = at.counters.get(&counter) {
                    let Moment { frame, phase } = at.moment;
                    let mut given = Given { time, frame, phase, stack, ..like.clone() };
                    given.ticket = self.rows.add(session, books, &given, at.waits);
                    self.give(session, books, &given, false);
                    self.rows.await_time(&given);
                    self.traced.expect(correlation, given);
                }
            }
            Entry::Timed(sample) => {
                if let Some(given) = at.take_timed() {
                    self.rows.await_time(&given);
                    self.queue(given.stream).await_sample(given, sample);
                }
            }
            Entry::Traced(id) => {
                if let Some(given) = at.take_timed() {
                    self.rows.await_time(&given);
                    self.traced.expect(id, given);
                }
            }
            Entry::Host(..) if !at.moment.phase.records() => {}
            Entry::Host(call, total) => {
                let (slice, frame) = (at.time.slice(), at.moment.frame);
                at.waits += u64::from(call == HostCall::Wait);
                let time = HostTime::of_one_call(thread.id, call, slice, frame, total);
                books.add_host_time(time, thread);
                at.call_began = at.time.since(total);
                if let Some(stream) =
                    at.stream.filter(|_| matches!(call, HostCall::Wait | HostCall::Copy))
                {
                    self.queue(stream).note_wait(at.call_began..at.time, frame);
                }
                return NS_PER_HOST_CALL;
            }
            Entry::Finished { every_stream, counted } => {
                (at.counted_when_finished, at.waits) = (counted, at.waits + 1);
                let chosen = at.stream.map(|stream| stream.id());
                let (first, last) = match chosen.filter(|_| !every_stream) {
                    Some(id) => (id, id),
                    None => (QueueId(0), QueueId(u32::MAX)),
                };
                for (_, queue) in self.queues.range_mut(first..=last) {
                    queue.note_finished(at.call_began..at.time, at.moment.frame);
                }
            }
            Entry::Next(_) => {}
        }
        0
    }

    fn queue(&mut self, stream: AnyStream) -> &mut Followed {
        self.queues.entry(stream.id()).or_insert_with(|| Followed::new(stream))
    }

    fn logged(&mut self, session: &Session, books: &mut Books, at: &mut Cursor, what: What) -> u64 {
        let Some(stream) = at.stream else { return 0 };
        let (bytes, label) = (std::mem::take(&mut at.bytes), at.label.clone());
        let Moment { frame, phase } = at.moment;
        let mut given = Given {
            what,
            calls: 1,
            bytes,
            invocations: std::mem::take(&mut at.invocations),
            stream,
            label,
            time: at.time,
            frame,
            phase,
            ticket: None,
            stack: None,
        };
        given.ticket = self.rows.add(session, books, &given, at.waits);
        self.give(session, books, at.last.insert(given), false);
        NS_PER_LOGGED_COMMAND
    }

    /// Counts what a thread's counters have gained, and returns what that cost the thread.
    fn catch_up(
        &mut self,
        session: &Session,
        books: &mut Books,
        at: &mut Cursor,
        snapshot: &Snapshot,
    ) -> u64 {
        let finished = snapshot.total <= at.counted_when_finished;
        // Counters keep no times, so this can be off by one poll.
        let time = if finished { at.call_began } else { at.time.max(self.last_poll) };
        at.counted = at.counted.max(snapshot.total);
        let mut all = 0;
        for (index, count) in &snapshot.counts {
            let Some(bound) = at.counters.get_mut(index) else { continue };
            // The log may have held a later snapshot than this.
            if let Ok(calls @ 1..) = u64::try_from(count.wrapping_sub(bound.count) as i32) {
                let Moment { frame, phase } = at.moment;
                let given = Given { calls, time, frame, phase, ticket: None, ..bound.like.clone() };
                self.give(session, books, &given, finished);
                (bound.count, all) = (*count, all + calls);
            }
        }
        all * NS_PER_COUNTED_COMMAND
    }

    fn give(&mut self, session: &Session, books: &mut Books, given: &Given, finished: bool) {
        (books.has_submitted, books.changed) = (true, true);
        if given.phase.records() {
            count(session, books, given);
            if !finished {
                self.queue(given.stream).follow(given.clone());
            }
        }
    }

    /// Writes until when each stream was at work, and returns what has not been seen to finish.
    pub fn close_batch(&mut self, session: &Session, segment: &mut Segment) -> Vec<Unfinished> {
        self.queues.values_mut().for_each(|queue| queue.write_completion(segment));
        // Few programs show that they have finished in a way that we see, but all that exit have.
        let queues = self.queues.values().filter(|_| !session.is_exiting());
        queues.filter_map(|queue| queue.in_flight(segment)).collect()
    }
}

fn count(session: &Session, books: &mut Books, given: &Given) {
    books.enter(given.time, given.frame);
    let place = given.place(&mut books.segment);
    let plan = match &given.what {
        What::Command(site) => {
            session.sampler.arrived(&site.site.rate, given.calls);
            let bytes = given.bytes.saturating_mul(given.calls);
            return books.count_command(site.site, place, given.calls, bytes);
        }
        What::Graph(plan) => plan,
    };
    session.sampler.arrived(&plan.class.span, 1);
    books.count(Subject::Submission, place);
    let inside = place_inside(&mut books.segment, plan, place);
    for tally in &plan.tallies {
        books.count_command(tally.site.site, inside, tally.count, tally.bytes);
    }
    if let Some((obstacle, _)) = plan.whole {
        books.count(Subject::Pass, inside);
        books.unwritten.add_notice(Topic::WholeGraphs(explain(obstacle)), 1);
        let uncounted = u64::from(obstacle == Obstacle::ConditionalNodes);
        books.unwritten.add_loss(LossCause::ConditionalNodes, uncounted);
    }
}

fn explain(obstacle: Obstacle) -> String {
    match obstacle {
        Obstacle::MemoryNodes => "it allocates or frees memory".into(),
        Obstacle::ConditionalNodes => "it has conditional nodes".into(),
        Obstacle::DeviceAccess => "the GPU may launch or change it".into(),
        Obstacle::UnknownNodes => "it has a type of node that gputime does not know".into(),
        Obstacle::UnknownEdges => "it has edges that events would change".into(),
        Obstacle::Changed => "it was changed in a way that gputime does not follow".into(),
        Obstacle::Refused(error) => format!("the driver would not copy it (error {})", error.0),
    }
}
