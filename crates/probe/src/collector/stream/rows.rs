//! The rows of streams. Each command is timed alone, and is a part of a row.
//!
//! A batch is the launch of a graph, or a stream's other commands between two of the host's waits.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use gputime_trace::{EventType, Kind, Nanos, QueueId, RowTime, Rows};

use super::{Given, What};
use crate::collector::books::Books;
use crate::collector::rows::row_of;
use crate::os;
use crate::rows::{Event, Grain, Rules, Splitter, Start};
use crate::session::Session;
use crate::stream::sites::StreamSite;

/// A call's markers follow it in the log, and a time can come a little after a later call's.
const PATIENCE: Nanos = Nanos(200_000_000);

/// Past this, the oldest calls of a stream go without their times.
const MAX_WAITING: usize = 1 << 20;

#[derive(Clone, Copy, PartialEq)]
enum State {
    Unmarked,
    Awaited,
    Settled,
}

struct Call {
    given: Given,
    batch: u64,
    state: State,
    span: Option<Range<Nanos>>,
    nodes: Vec<(&'static StreamSite, Range<Nanos>)>,
}

struct Stream {
    calls: VecDeque<Call>,
    first_ticket: u64,
    /// The ticket of the last call that has settled, and when we saw that it had passed the first.
    last_settled: u64,
    overtaken: Option<Nanos>,
    splitter: Splitter,
    /// The last call's batch, with its frame and waits if more calls can join it.
    latest: (u64, Option<(u64, u64)>),
    written_batch: u64,
}

#[derive(Default)]
pub struct StreamRows(BTreeMap<QueueId, Stream>);

impl StreamRows {
    /// Returns the call's ticket, if it is to have rows.
    pub fn add(
        &mut self,
        session: &Session,
        books: &mut Books,
        given: &Given,
        waits: u64,
    ) -> Option<u64> {
        let rules = session.rows_in(given.phase)?;
        let stream = self.0.entry(given.stream.id()).or_insert_with(|| Stream {
            calls: VecDeque::new(),
            first_ticket: 0,
            last_settled: 0,
            overtaken: None,
            splitter: Splitter::new(rules),
            latest: (0, None),
            written_batch: 0,
        });
        let place = matches!(given.what, What::Command(_)).then_some((given.frame, waits));
        if place.is_none() || place != stream.latest.1 {
            books.rows.serials.batch += 1;
            stream.latest = (books.rows.serials.batch, place);
        }
        let state = if rules.on_host { State::Settled } else { State::Unmarked };
        stream.calls.push_back(Call {
            given: given.clone(),
            batch: stream.latest.0,
            state,
            span: None,
            nodes: Vec::new(),
        });
        Some(stream.first_ticket + stream.calls.len() as u64 - 1)
    }

    fn call(&mut self, given: &Given) -> Option<&mut Call> {
        let (ticket, stream) = (given.ticket?, self.0.get_mut(&given.stream.id())?);
        stream.calls.get_mut(ticket.checked_sub(stream.first_ticket)? as usize)
    }

    pub fn await_time(&mut self, given: &Given) {
        self.call(given).into_iter().for_each(|call| call.state = State::Awaited);
    }

    /// Notes when one node of a graph ran, or else the whole call.
    pub fn time(
        &mut self,
        given: &Given,
        node: Option<&'static StreamSite>,
        span: Option<Range<Nanos>>,
    ) {
        match (self.call(given), node) {
            (Some(call), Some(site)) => call.nodes.extend(span.map(|span| (site, span))),
            (Some(call), None) => call.span = span,
            (None, _) => {}
        }
    }

    /// No more times will come for it.
    pub fn settle(&mut self, given: &Given) {
        self.call(given).into_iter().for_each(|call| call.state = State::Settled);
        if let Some((stream, ticket)) = self.0.get_mut(&given.stream.id()).zip(given.ticket) {
            stream.last_settled = stream.last_settled.max(ticket);
        }
    }

    /// Writes the rows that wait for nothing, in order. Returns whether there were any.
    pub fn release(&mut self, session: &Session, books: &mut Books, is_last: bool) -> bool {
        let (Some(rules), now, mut any) = (session.rows, session.now(), false) else {
            return false;
        };
        for stream in self.0.values_mut() {
            while let Some(call) = stream.take_first(now, is_last) {
                stream.write(session, books, rules, call);
                any = true;
            }
        }
        any
    }
}

impl Stream {
    fn take_first(&mut self, now: Nanos, is_last: bool) -> Option<Call> {
        let first = self.calls.front()?;
        let keeps_order = !first.given.stream.is_out_of_order();
        let is_overtaken = self.last_settled > self.first_ticket;
        let is_done = match first.state {
            State::Settled => true,
            State::Unmarked => is_overtaken || now.since(first.given.time) > PATIENCE,
            State::Awaited => {
                is_overtaken
                    && keeps_order
                    && now.since(*self.overtaken.get_or_insert(now)) > PATIENCE
            }
        };
        (is_done || is_last || self.calls.len() > MAX_WAITING).then(|| {
            self.first_ticket += 1;
            self.overtaken.take_if(|_| self.last_settled <= self.first_ticket);
            self.calls.pop_front()
        })?
    }

    fn write(&mut self, session: &Session, books: &mut Books, rules: Rules, call: Call) {
        let Call { given, batch, span, mut nodes, .. } = call;
        if std::mem::replace(&mut self.written_batch, batch) != batch {
            self.splitter.close_row();
        }
        let mut add = |stream: &mut Self, event: Event, span: Option<Range<Nanos>>| {
            let start = stream.splitter.next(&event);
            let mut row = row_of(&event, start != Start::Row, (start != Start::Within).into());
            row.batch = batch;
            if rules.on_host {
                row.time = RowTime::Host(
                    os::monotonic_ns().saturating_sub(session.now().since(given.time).0),
                );
            }
            let (queue, mode, frame) =
                (given.stream.define(&mut books.segment), rules.mode, given.frame);
            let heading = Rows {
                queue,
                mode,
                frame,
                tick_ns: 1.0,
                tick_bits: u64::BITS,
                ends_batch: false,
                rows: Vec::new(),
            };
            let program = (event.kind != EventType::Graph).then_some(event.program);
            books.rows.add(
                &mut books.segment,
                &heading,
                (row, program),
                span.map(|span| [span.start.0, span.end.0]),
            );
        };
        match &given.what {
            What::Command(site) => {
                add(self, Event { count: given.invocations, ..event_of(site) }, span);
                nodes.into_iter().for_each(|(site, span)| add(self, event_of(site), Some(span)));
            }
            What::Graph(plan) => {
                nodes.sort_by_key(|(_, span)| span.start);
                let first = nodes
                    .first()
                    .map(|&(site, _)| site)
                    .or(plan.tallies.first().map(|tally| tally.site));
                match first.map(event_of) {
                    Some(first) if rules.grain() == Grain::Batch => add(self, first, span),
                    Some(first) if nodes.is_empty() => add(
                        self,
                        Event { kind: EventType::Graph, count: plan.commands, ..first },
                        span,
                    ),
                    _ => nodes
                        .into_iter()
                        .for_each(|(site, span)| add(self, event_of(site), Some(span))),
                }
            }
        }
    }
}

fn event_of(site: &StreamSite) -> Event {
    let kind = match site.site.record.kind {
        Kind::Dispatch => EventType::Compute,
        Kind::Copy => EventType::Copy,
        Kind::Clear => EventType::ColorClear,
        _ => EventType::Other,
    };
    Event { kind, count: site.size.invocations(), program: site.site.program, in_pass: false }
}
