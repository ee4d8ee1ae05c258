//! The tracks of one queue.

use std::io;
use std::ops::Range;

use gputime_analysis::events::{Counted, Level, Timed, Work};
use gputime_trace::Nanos;

use super::arguments;
use super::lanes::{Lanes, Place};
use super::proto::{INSTANT, TrackEvent};
use super::rate::{PER_SECOND, PERCENT, Rate};
use super::writer::Writer;

/// A label is not drawn across a longer gap between submissions.
const LONGEST_LABEL_GAP: Nanos = Nanos(1_000_000);

/// With fewer random draws in each period, a graph of busy time would show only their noise.
const DRAWS_PER_PERIOD: u64 = 30;

/// The time of one level of work.
#[derive(Default)]
struct Busy {
    time: Rate,
    random_draws: u64,
    last_draw: u64,
    is_timed: bool,
    is_estimate: bool,
}

pub struct QueueTracks {
    group: u64,
    /// When the process started.
    zero: u64,
    submit_calls: u64,
    last_submitted: Option<Nanos>,
    submissions: Lanes,
    passes: Lanes,
    commands: Lanes,
    labels: Lanes,
    last_command: Option<Timed>,
    is_stream: bool,
    of_submissions: Busy,
    of_commands: Busy,
    launched: Rate,
}

fn span(timed: &Timed) -> Range<u64> {
    timed.start.0..timed.start.0.saturating_add(timed.duration.0)
}

/// Whether a label that both have is likely to be one instance of it.
fn follows_on(earlier: &Timed, later: &Timed) -> bool {
    let gap = later.start.since(Nanos(span(earlier).end));
    earlier.submitted == later.submitted
        || earlier.frame == later.frame
            && earlier.is_certain
            && later.is_certain
            && gap <= LONGEST_LABEL_GAP
}

impl QueueTracks {
    pub fn new(
        out: &mut Writer,
        place: &Place,
        zero: u64,
        is_sampled: bool,
        is_stream: bool,
    ) -> io::Result<Self> {
        let group = out.track(place.descriptor())?;
        let mark = if is_sampled { " (sampled)" } else { "" };
        let place = |rank, name| Place { parent: group, rank, name: format!("{name}{mark}") };
        Ok(Self {
            group,
            zero,
            submit_calls: out.track(place(1, "submit calls").descriptor())?,
            last_submitted: None,
            submissions: Lanes::new(place(2, "submissions")),
            labels: Lanes::new(place(3, "labels")),
            passes: Lanes::new(place(4, "passes")),
            commands: Lanes::new(place(5, "commands")),
            last_command: None,
            is_stream,
            of_submissions: Busy::default(),
            of_commands: Busy::default(),
            launched: Rate::default(),
        })
    }

    fn busy(&mut self, level: Level) -> Option<&mut Busy> {
        match level {
            Level::Submission => Some(&mut self.of_submissions),
            Level::Pass => None,
            Level::Command => Some(&mut self.of_commands),
        }
    }

    /// `shared` is from [`arguments::of_work`].
    pub fn time(
        &mut self,
        out: &mut Writer,
        work: &Work,
        shared: &[u8],
        timed: Timed,
    ) -> io::Result<()> {
        let within = span(&timed);
        let placed = self.zero.saturating_add(within.start)..self.zero.saturating_add(within.end);
        if let Some(busy) = self.busy(work.level) {
            busy.time.add(within, timed.weight * timed.duration.0 as f64);
            busy.is_timed = true;
            if !timed.is_certain && std::mem::replace(&mut busy.last_draw, timed.draw) != timed.draw
            {
                (busy.random_draws, busy.is_estimate) = (busy.random_draws + 1, true);
            }
        }
        if work.level == Level::Command {
            if self.last_command.replace(timed).is_some_and(|last| !follows_on(&last, &timed)) {
                self.labels.close_labels(out)?;
            }
            self.labels.label(out, placed.clone(), &work.labels)?;
        }
        let terminating_flow_id = self.submit(out, &timed)?;
        let event = TrackEvent { terminating_flow_id, ..arguments::of_sample(out, &timed) };
        let lanes = match work.level {
            Level::Submission => &mut self.submissions,
            Level::Pass => &mut self.passes,
            Level::Command => &mut self.commands,
        };
        lanes.add(out, placed, event, shared)
    }

    /// Marks the call at its first sample, and returns the arrow that leaves the mark.
    fn submit(&mut self, out: &mut Writer, timed: &Timed) -> io::Result<Option<u64>> {
        // Perfetto takes an arrow that points back in time for an error.
        if timed.start < timed.submitted
            || self.last_submitted.replace(timed.submitted) == Some(timed.submitted)
        {
            return Ok(None);
        }
        let (flow_id, track_uuid) = (Some(out.new_id()), self.submit_calls);
        let event =
            TrackEvent { kind: INSTANT, track_uuid, flow_id, ..out.named("submit", "submit") };
        out.event(self.zero.saturating_add(timed.submitted.0), &event, &[]).map(|()| flow_id)
    }

    pub fn count(&mut self, work: &Work, counted: &Counted) {
        let frames = counted.frames.end - counted.frames.start;
        let count = counted.in_each_frame as f64 * frames as f64;
        let span = counted.submitted.start.0..counted.submitted.end.0;
        let is_stand_in = work.level == Level::Command && work.size.is_none();
        if work.level == Level::Command && !is_stand_in {
            self.launched.add(span.clone(), count);
        }
        if let Some(busy) = self.busy(work.level) {
            busy.time.add(span, count * counted.correction_ns);
            // Less is from rounding.
            busy.is_estimate |= counted.correction_ns >= 1.0;
        }
    }

    pub fn finish(mut self, out: &mut Writer) -> io::Result<()> {
        self.labels.close_labels(out)?;
        let place = |rank, name: &str| Place { parent: self.group, rank, name: name.into() };
        self.launched.write(out, &place(7, "commands submitted"), PER_SECOND, self.zero)?;
        // On a stream only graphs are submissions.
        let by_commands = self.is_stream || self.of_submissions.time.is_empty();
        let mut busy = if by_commands { self.of_commands } else { self.of_submissions };
        if busy.random_draws >= DRAWS_PER_PERIOD {
            busy.time.smooth(busy.random_draws / DRAWS_PER_PERIOD);
        }
        let name = if busy.is_estimate { "busy (estimated)" } else { "busy" };
        if busy.is_timed {
            busy.time.write(out, &place(6, name), PERCENT, self.zero)?;
        }
        Ok(())
    }
}
