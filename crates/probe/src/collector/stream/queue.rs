//! Follows one stream's work until it is seen to have finished.

use std::collections::VecDeque;
use std::ops::Range;

use gputime_trace::{Completion, Nanos, QueueId, Record, Unfinished};

use super::{Given, What, place_inside};
use crate::collector::queue::{LISTED_COMMANDS, list_command};
use crate::collector::segment::Segment;
use crate::stream::log::AnyStream;
use crate::stream::marker::Marker;
use crate::submission::BLOCKED;

/// Drivers queue about this many calls, so older ones have finished.
const MAX_FOLLOWED: usize = 1024;

impl AnyStream {
    pub(super) fn id(self) -> QueueId {
        match self {
            Self::Compute(stream) => stream.record.id,
            Self::OpenCl(row) => row.traits.queue,
        }
    }

    pub(super) fn is_out_of_order(self) -> bool {
        matches!(self, Self::OpenCl(row) if row.traits.out_of_order)
    }

    pub(super) fn define(self, segment: &mut Segment) -> QueueId {
        match self {
            Self::Compute(stream) => segment.define_queue(&stream.context.record, &stream.record),
            Self::OpenCl(row) => {
                let id = segment.define_queue(&row.device.record, &row.record());
                segment.define_traits(row.traits);
                id
            }
        }
    }
}

pub struct Followed {
    pub stream: AnyStream,
    /// The latest calls, and how many there have been in all.
    unfinished: VecDeque<Given>,
    given: u64,
    /// Each with the number of calls up to its own.
    samples: VecDeque<(Given, Marker, u64)>,
    unwritten_completion: Option<(u64, Nanos)>,
}

impl Followed {
    pub fn new(stream: AnyStream) -> Self {
        let (unfinished, samples) = Default::default();
        Self { stream, unfinished, given: 0, samples, unwritten_completion: None }
    }

    pub fn follow(&mut self, given: Given) {
        if self.unfinished.len() == MAX_FOLLOWED {
            self.unfinished.pop_front();
        }
        self.unfinished.push_back(given);
        self.given += 1;
    }

    pub fn await_sample(&mut self, given: Given, sample: Marker) {
        self.samples.push_back((given, sample, self.given));
    }

    pub fn note_wait(&mut self, wait: Range<Nanos>, frame: u64) {
        if wait.end.since(wait.start) >= BLOCKED && !self.unfinished.is_empty() {
            self.unwritten_completion = Some((frame, wait.end));
        }
    }

    pub fn note_finished(&mut self, wait: Range<Nanos>, frame: u64) {
        self.note_wait(wait.clone(), frame);
        self.unfinished.retain(|given| given.time > wait.start);
    }

    /// `read` says whether it is done with a sample. Returns whether there was any.
    pub fn poll(&mut self, mut read: impl FnMut(&Given, &Marker) -> bool) -> bool {
        let any = !self.samples.is_empty();
        if self.stream.is_out_of_order() {
            self.samples.retain(|(given, sample, _)| !read(given, sample));
            return any;
        }
        while let Some(&(_, _, position)) =
            self.samples.front().filter(|(given, sample, _)| read(given, sample))
        {
            let later = (self.given - position) as usize;
            self.unfinished.drain(..self.unfinished.len().saturating_sub(later));
            self.samples.pop_front();
        }
        any
    }

    pub fn write_completion(&mut self, segment: &mut Segment) {
        if let Some((frame, at)) = self.unwritten_completion.take() {
            let queue = self.stream.define(segment);
            segment.push(Record::Completion(Completion { queue, frame, at }));
        }
    }

    pub fn in_flight(&self, segment: &mut Segment) -> Option<Unfinished> {
        let first = self.unfinished.front()?;
        let (mut commands, mut command_count) = (Vec::new(), 0);
        for given in &self.unfinished {
            let place = given.place(segment);
            match &given.what {
                What::Command(site) => {
                    list_command(&mut commands, segment.command_key(site.site, place), given.calls);
                    command_count += given.calls;
                }
                What::Graph(plan) => {
                    let inside = place_inside(segment, plan, place);
                    for tally in plan.tallies.iter().take(LISTED_COMMANDS) {
                        let key = segment.command_key(tally.site.site, inside);
                        list_command(&mut commands, key, tally.count);
                    }
                    command_count += plan.commands;
                }
            }
        }
        Some(Unfinished {
            queue: self.stream.id(),
            submitted: first.time,
            frame: first.frame,
            waits_on_semaphore: false,
            commands,
            command_count,
            followed_by: 0,
        })
    }
}
