//! Works out a submission's rows, and which of its readings time each.

use gputime_trace::{EventType, Mode, Row, RowTime};

use super::{Serials, row_of};
use crate::catalog::Program;
use crate::rows::{Entry, Part, Rules};
use crate::submission::{Style, Submission};
use crate::work::Work;

pub struct Planned {
    pub row: Row,
    pub program: Option<&'static Program>,
    /// `usize::MAX` stands for the last.
    pub readings: Option<[usize; 2]>,
}

/// Where a queue's next row stands. In OpenGL a batch and a pass outlast a submission.
#[derive(Default)]
pub struct Position {
    /// Each is numbered at its first event.
    batch: Option<u64>,
    pass: Option<u64>,
    framebuffer: u64,
    secondaries: u32,
}

struct Planner<'a> {
    serials: &'a mut Serials,
    at: &'a mut Position,
    parts: Vec<Planned>,
    /// The first part of the open pass, and the reading that opens it.
    pass: Option<(usize, usize)>,
    /// The next part cannot continue a row, as the last has no time.
    is_cut_off: bool,
    /// The first part since the last seam, and that seam's reading.
    seam: (usize, usize),
    /// A batch is one row, timed by the markers round it.
    is_by_batch: bool,
}

pub fn plan(
    submission: &Submission,
    rules: Rules,
    serials: &mut Serials,
    at: &mut Position,
) -> Vec<Planned> {
    let opening = submission.bracket.as_ref().map(|bracket| usize::from(bracket.calibrations));
    let is_contiguous = submission.queue.device.style != Style::Batched { pipelined: false };
    let mut planner = Planner {
        serials,
        at,
        parts: Vec::new(),
        pass: None,
        is_cut_off: false,
        seam: (0, opening.unwrap_or(0)),
        is_by_batch: matches!(rules.mode, Mode::Submit | Mode::Frame) && is_contiguous,
    };
    let mut first = opening.map_or(0, |opening| opening + 1);
    for work in &submission.work {
        planner.work(work, first, 0);
        first += work.markers as usize;
    }
    if opening.is_some() {
        planner.close_seam(usize::MAX);
    }
    let mut parts = planner.parts;
    if is_contiguous {
        parts.dedup_by(|part, row| part.row.continues && extend(row, part));
    }
    parts
}

fn extend(row: &mut Planned, part: &Planned) -> bool {
    row.row.events += part.row.events;
    let both = row.readings.zip(part.readings).map(|([start, _], [_, end])| [start, end]);
    row.readings = both.or(row.readings).or(part.readings);
    true
}

impl Planner<'_> {
    /// `first` is the reading of its first marker.
    fn work(&mut self, work: &Work, first: usize, buffer: u32) {
        let reading = |marker: Option<u32>| marker.map(|marker| first + marker as usize);
        for entry in &work.rows {
            match entry {
                Entry::BeginBatch if buffer == 0 => {
                    (self.at.batch, self.at.secondaries) = (None, 0)
                }
                Entry::BeginBatch => {}
                Entry::Part(part) => {
                    let [start, end] = part.markers.map(reading);
                    self.add(part, start.zip(end).map(Into::into), buffer);
                }
                &Entry::BeginPass { framebuffer, marker } => {
                    (self.at.pass, self.at.framebuffer) = (None, framebuffer);
                    self.pass = reading(marker).map(|start| (self.parts.len(), start));
                }
                &Entry::EndPass { marker } => {
                    if let Some(((first_part, start), end)) = self.pass.take().zip(reading(marker))
                    {
                        self.time_by_pass(first_part, [start, end]);
                    }
                }
                Entry::Secondary(offset, work) => {
                    self.at.secondaries += 1;
                    self.work(work, first + *offset as usize, self.at.secondaries);
                }
                Entry::Seam => self.close_seam(first),
            }
        }
    }

    fn add(&mut self, part: &Part, readings: Option<[usize; 2]>, buffer: u32) {
        let number = |serial: &mut Option<u64>, last: &mut u64| {
            *serial.get_or_insert_with(|| {
                *last += 1;
                *last
            })
        };
        let starts_batch = self.at.batch.is_none();
        let mut row = row_of(&part.event, part.continues, part.events);
        if self.is_by_batch {
            // A secondary does not know whether it is the first of its batch.
            (row.continues, row.events) = (!starts_batch, starts_batch.into());
        } else {
            row.buffer = buffer;
        }
        if std::mem::take(&mut self.is_cut_off) {
            (row.continues, row.events) = (false, row.events.max(1));
        }
        row.batch = number(&mut self.at.batch, &mut self.serials.batch);
        if part.event.in_pass {
            (row.pass, row.framebuffer) =
                (number(&mut self.at.pass, &mut self.serials.pass), self.at.framebuffer);
        }
        row.time = part.recorded_ns.map_or(RowTime::Absent, RowTime::Host);
        self.parts.push(Planned { row, program: Some(part.event.program), readings });
    }

    /// Where the driver defers draws, only the pass has a true time.
    fn time_by_pass(&mut self, first_part: usize, readings: [usize; 2]) {
        let inside = &mut self.parts[first_part..];
        if inside.is_empty() || inside.iter().any(|part| part.readings.is_some()) {
            return;
        }
        if inside[1..].iter().all(|part| part.row.continues) {
            inside[0].readings = Some(readings);
            return;
        }
        (inside[0].row.continues, self.is_cut_off) = (false, true);
        let row = Row { event: EventType::RenderPass, events: 0, count: 0, ..inside[0].row };
        self.parts.insert(first_part, Planned { row, program: None, readings: Some(readings) });
    }

    /// The batches since the last seam are timed together, so they are one row.
    fn close_seam(&mut self, reading: usize) {
        let (first_part, start) = std::mem::replace(&mut self.seam, (self.parts.len(), reading));
        if self.is_by_batch
            && let Some((first, rest)) = self.parts[first_part..].split_first_mut()
        {
            first.readings = Some([start, reading]);
            rest.iter_mut().for_each(|part| part.row.continues = true);
        }
    }
}
