//! Joins CUPTI's records to the calls that asked for their work.

use std::ops::Range;

use gputime_measure::cuda::cupti::record::{Activity, Work};
use gputime_trace::{Kind, LossCause, Nanos, SiteId, Subject};
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_64;

use super::rows::StreamRows;
use super::{Given, What, samples};
use crate::collector::books::Books;
use crate::collector::marker_cost::Estimate;
use crate::session::Session;
use crate::stream::graphs::{Plan, Tally};
use crate::stream::log::AnyStream;
use crate::stream::sites::{self, Size, StreamSite};
use crate::stream::tracing;

/// A call is logged when it returns, which can be after its work has finished.
const WAIT_FOR_CALL: Nanos = Nanos(1_000_000_000);

/// One call can give several records, so it is remembered for this long after the last.
const REMEMBER_CALL: Nanos = Nanos(500_000_000);
const FORGET_UNANSWERED: Nanos = Nanos(3_600_000_000_000);
const FORGET_WHEN_CROWDED: Nanos = Nanos(60_000_000_000);
const MAX_CALLS: usize = 1 << 21;

/// Full buffers come back by themselves.
const FLUSH_PERIOD: Nanos = Nanos(90_000_000);

/// How far outside the time from its call until now a record may lie.
const CLOCK_SLACK: Nanos = Nanos(100_000_000);

/// What tracing adds to a call and to a graph's node, from `cargo xtask bench cuda`.
const COST_NS_PER_CALL: u64 = 2500;
const COST_NS_PER_NODE: u64 = 200;

struct Expected {
    given: Given,
    records: u64,
    /// Of a graph: how many records each of its sites has had.
    seen: FxHashMap<SiteId, usize>,
    span: Option<Range<Nanos>>,
    last_answer: Option<Nanos>,
}

#[derive(Default)]
pub struct Traced {
    calls: FxHashMap<u32, Expected>,
    /// Each with when it came, and with its times on our clock.
    records: Vec<(Activity<'static>, Nanos)>,
    /// Work that has no call is put on the stream of the latest one.
    latest: Option<Given>,
    next_flush: Nanos,
    next_sweep: Nanos,
}

impl Traced {
    pub fn expect(&mut self, correlation: u32, given: Given) {
        self.latest = Some(Given { label: None, stack: None, ..given.clone() });
        if self.calls.len() < MAX_CALLS && correlation != 0 {
            let seen = FxHashMap::default();
            let expected = Expected { given, records: 0, seen, span: None, last_answer: None };
            self.calls.insert(correlation, expected);
        }
    }

    pub fn fetch(&mut self, session: &Session, books: &mut Books) {
        let Some(tracer) = tracing::tracer() else { return };
        let last_chance = session.is_exiting();
        let due = !self.calls.is_empty() && session.now() >= self.next_flush;
        if tracing::is_active() && (last_chance || due) {
            self.next_flush = Nanos(session.now().0 + FLUSH_PERIOD.0);
            tracer.flush(last_chance);
        }
        let (now, mut spoilt) = (session.now(), 0);
        let started_ns = tracing::clock_at_start_ns();
        let dropped = tracer.drain(|mut record| {
            let ours =
                |ns: u64| ns.checked_sub(started_ns).filter(|&ns| ns <= now.0 + CLOCK_SLACK.0);
            match ours(record.start_ns).zip(ours(record.end_ns)).filter(|(start, end)| start <= end)
            {
                Some(times) => {
                    (record.start_ns, record.end_ns) = times;
                    self.records.push((record, now));
                }
                // A forced flush also gives work that has not finished.
                None if record.end_ns == 0 && (last_chance || !tracing::is_active()) => {}
                None => spoilt += 1,
            }
        });
        books.unwritten.add_loss(LossCause::BadTimestamps, spoilt);
        books.unwritten.add_loss(LossCause::CuptiDropped, dropped);
    }

    /// Returns whether any record came.
    pub fn write(&mut self, session: &Session, books: &mut Books, rows: &mut StreamRows) -> bool {
        let (now, mut records) = (session.now(), std::mem::take(&mut self.records));
        records.sort_by_key(|(record, _)| (record.correlation, record.start_ns));
        for same in records.chunk_by(|a, b| a.0.correlation == b.0.correlation) {
            if let Some(call) = self.calls.get_mut(&same[0].0.correlation) {
                call.last_answer = Some(now);
                call.write(session, books, rows, same);
            } else if !session.is_exiting() && now.since(same[0].1) < WAIT_FOR_CALL {
                self.records.extend_from_slice(same);
            } else if let Some(latest) = &self.latest {
                same.iter().for_each(|(record, _)| _ = write_stray(session, books, latest, record));
            }
        }
        if now >= self.next_sweep {
            self.next_sweep = Nanos(now.0 + REMEMBER_CALL.0 / 2);
            // Some calls never give a record, and with no room the rest would be counted twice.
            let crowded = self.calls.len() > MAX_CALLS / 2;
            let patience = if crowded { FORGET_WHEN_CROWDED } else { FORGET_UNANSWERED };
            let is_awaited = |call: &Expected| call.given.phase.records() && !call.is_answered();
            if session.frames.is_over() && !self.calls.values().any(is_awaited) {
                tracing::retire();
            }
            self.calls.retain(|_, call| match call.last_answer {
                Some(at) if call.is_answered() => now.since(at) < REMEMBER_CALL,
                _ => now.since(call.given.time) < patience,
            });
        }
        !records.is_empty()
    }
}

impl Expected {
    fn is_answered(&self) -> bool {
        match &self.given.what {
            What::Command(_) => self.records > 0,
            What::Graph(plan) => self.records >= plan.commands,
        }
    }

    fn write(
        &mut self,
        session: &Session,
        books: &mut Books,
        rows: &mut StreamRows,
        records: &[(Activity, Nanos)],
    ) {
        let (was_answered, given) = (self.is_answered(), &self.given);
        let place = given.place(&mut books.segment);
        books.segment.marker_cost(place.queue, false, Estimate::default());
        let mut timed = Vec::new();
        for (record, _) in records {
            if record.start_ns + CLOCK_SLACK.0 < given.time.0 {
                books.unwritten.add_loss(LossCause::BadTimestamps, 1);
                continue;
            }
            let span = self.span.get_or_insert(Nanos(record.start_ns)..Nanos(record.end_ns));
            *span = span.start.min(Nanos(record.start_ns))..span.end.max(Nanos(record.end_ns));
            let (site, nodes) = match &given.what {
                What::Command(site) => (Some(*site), None),
                What::Graph(plan) => {
                    like_nodes(plan, record.work).map(|like| (like.site, like)).unzip()
                }
            };
            let ran = Some(Nanos(record.start_ns)..Nanos(record.end_ns));
            match (site, nodes) {
                (None, _) => rows.time(given, write_stray(session, books, given, record), ran),
                (Some(site), Some(nodes)) => {
                    // Like nodes are taken to run in the order in which they were added.
                    let seen = self.seen.entry(site.site.record.id).or_default();
                    let origin = nodes.origins.get(std::mem::replace(seen, *seen + 1));
                    rows.time(given, Some(site), ran);
                    let key = books.segment.command_key(site.site, place);
                    timed.push((
                        key,
                        record.start_ns as f64,
                        (record.end_ns - record.start_ns) as f64,
                        origin.and_then(|origin| origin.stack(given.stack)),
                    ));
                }
                _ => {}
            }
            self.records += u64::from(site.is_some());
        }
        session.sampler.charge_gpu(Nanos(COST_NS_PER_NODE * timed.len() as u64));
        if let Some(span) = self.span.as_ref().filter(|_| !was_answered && self.is_answered()) {
            let key = match &given.what {
                What::Command(site) => books.segment.command_key(site.site, place),
                What::Graph(_) => books.segment.key(Subject::Submission, place),
            };
            timed.push((
                key,
                span.start.0 as f64,
                span.end.since(span.start).0 as f64,
                given.stack,
            ));
            session.sampler.charge_host(Nanos(COST_NS_PER_CALL));
            rows.time(given, None, Some(span.clone()));
            rows.settle(given);
        }
        // Starts are then small differences from the time of the call.
        timed.iter_mut().for_each(|(_, start_ns, ..)| *start_ns -= given.time.0 as f64);
        samples::write(&mut books.segment, given, (given.time, false), [1.0; 2], timed);
    }
}

fn describe(work: Work<'_>) -> (Kind, &[u8], Size) {
    match work {
        Work::Kernel(name, shape) => (Kind::Dispatch, name, Size::Shape(shape)),
        Work::Copy(route, bytes) => {
            (Kind::Copy, sites::name_of(route).as_bytes(), Size::Bytes(bytes))
        }
        Work::Fill(bytes) => (Kind::Clear, sites::FILL.as_bytes(), Size::Bytes(bytes)),
    }
}

/// The graph's nodes that a record is most like.
fn like_nodes<'a>(plan: &'a Plan, work: Work) -> Option<&'a Tally> {
    let (kind, name, size) = describe(work);
    // The driver makes kernels of some copies and fills in a graph.
    let disguised = [("memcpy", Kind::Copy), ("memset", Kind::Clear)].into_iter();
    let mut disguised = disguised.filter(|(start, _)| name.starts_with(start.as_bytes()));
    let (name_hash, kind) = (xxh3_64(name), disguised.next().map_or(kind, |(_, kind)| kind));
    let likeness = |Tally { site, .. }: &Tally| {
        let named = site.operation.name_hash == name_hash;
        (named || kind != Kind::Dispatch && site.site.record.kind == kind).then(|| {
            (
                named,
                site.size == size,
                site.size == Size::Class(size.class()),
                site.size.class() == size.class(),
            )
        })
    };
    let candidates = plan.tallies.iter().filter_map(|tally| Some((likeness(tally)?, tally)));
    candidates.max_by_key(|(likeness, _)| *likeness).map(|(_, tally)| tally)
}

/// Counts and times work that no hook counted, such as the body of a conditional node.
fn write_stray(
    session: &Session,
    books: &mut Books,
    beside: &Given,
    record: &Activity,
) -> Option<&'static StreamSite> {
    let (AnyStream::Compute(stream), true) = (beside.stream, beside.phase.records()) else {
        return None;
    };
    let (kind, name, size) = describe(record.work);
    let site = stream.context.runtime.sites.site_named(kind, name, size);
    let time = beside.time.min(Nanos(record.start_ns));
    let bytes = if let Size::Bytes(bytes) = size { bytes } else { 0 };
    let given = Given { what: What::Command(site), time, bytes, ..beside.clone() };
    super::count(session, books, &given);
    let place = given.place(&mut books.segment);
    books.segment.marker_cost(place.queue, false, Estimate::default());
    let timed = (
        books.segment.command_key(site.site, place),
        0.0,
        (record.end_ns - record.start_ns) as f64,
        beside.stack,
    );
    samples::write(
        &mut books.segment,
        &given,
        (Nanos(record.start_ns), false),
        [1.0; 2],
        vec![timed],
    );
    Some(site)
}
