//! One file as a stream of resolved events, for exports. Memory does not grow with their number.
//!
//! The file is read twice: first for the estimates and the final names, and then for the events.

mod survey;
mod work;

use std::fs::File;
use std::io::Seek;
use std::ops::Range;
use std::path::Path;

use gputime_trace::{Counts, HostTime, Integrity, Nanos, Origin, Process, Reader, Record, Timings};

use crate::files::at;
use crate::scan::{Scan, submits};
use crate::{Error, Query};
use survey::Survey;
pub use work::{Level, Work};

/// Times count from the start of the process, and only what is in the query's window is given.
pub enum Event<'a> {
    /// This many more of the file's bytes are done with.
    Read(u64),
    /// It comes once, before all but `Read`.
    Process(&'a Process, Option<Origin>),
    /// No later event has a [`Work`] that an earlier one had, and keys start again.
    Segment,
    Timed(&'a Work, Timed),
    Counted(&'a Work, Counted),
    /// Frame 0 has no start.
    Frame {
        number: u64,
        start: Option<Nanos>,
        end: Nanos,
    },
    /// With the thread's name.
    Host(&'a HostTime, &'a str),
}

/// One sample. Those of a queue are not always in the order of their starts.
#[derive(Clone, Copy, Debug)]
pub struct Timed {
    /// Samples that were submitted together share it.
    pub draw: u64,
    pub submitted: Nanos,
    pub frame: u64,
    pub start: Nanos,
    /// The GPU's clock was placed on the host's by bounds alone.
    pub has_approximate_start: bool,
    /// Less the markers' cost, and never below zero.
    pub duration: Nanos,
    /// How many like it there were: 1 if it was certain to be timed.
    pub weight: f64,
    pub is_certain: bool,
    /// The executions within it: 1, but for the coarser exhaustive modes. With 0, it is a further
    /// part of an earlier sample.
    pub executions: u32,
}

/// An exact count.
#[derive(Clone, Debug)]
pub struct Counted {
    pub submitted: Range<Nanos>,
    pub frames: Range<u64>,
    pub in_each_frame: u64,
    /// What each execution adds to the estimate, beyond the weighted samples.
    pub correction_ns: f64,
}

/// `first_started` is from [`window_start`](crate::window_start). Of the query, only the window
/// counts. What is added to the file meanwhile is left out.
pub fn replay<E: From<Error>>(
    path: &Path,
    first_started: u64,
    window: &Query,
    mut take: impl FnMut(Event) -> Result<(), E>,
) -> Result<Integrity, E> {
    let (seconds, frames) = (window.seconds.clone(), window.frames.clone());
    let query = &Query { seconds, frames, ..Query::default() };
    // The same file both times, even if a flight recorder replaces it.
    let file = at(path, File::open(path))?;
    let mut walk = Walk { path, file: &file };

    let (mut survey, mut scan) = (Survey::default(), Scan::new(query, first_started));
    let (records, integrity) = walk.run(&mut scan, u64::MAX, |step| match step {
        Step::Read(bytes) => take(Event::Read(bytes)),
        Step::Record(scan, Record::Timings(timings) | Record::Runs(timings, _)) => {
            survey.add(scan, timings);
            Ok(())
        }
        _ => Ok(()),
    })?;
    let Some(process) = &scan.process else { return Ok(integrity) };
    take(Event::Process(process, scan.origin))?;

    let mut teller = Teller { scales: survey.finish(&scan), whole: &scan, works: Vec::new() };
    let mut again = Scan::new(query, first_started);
    again.is_only_checking = true;
    walk.run(&mut again, records, |step| match step {
        Step::Read(bytes) => take(Event::Read(bytes)),
        Step::Record(scan, record) => teller.tell(scan, record, &mut take),
        Step::Segment => {
            teller.works.clear();
            take(Event::Segment)
        }
    })?;
    Ok(integrity)
}

enum Step<'a> {
    Read(u64),
    Segment,
    /// One that holds events, once the scan has checked it.
    Record(&'a Scan<'a>, &'a Record),
}

struct Walk<'a> {
    path: &'a Path,
    file: &'a File,
}

impl Walk<'_> {
    /// Goes through at most that many records, and returns how many there were.
    fn run<E: From<Error>>(
        &mut self,
        scan: &mut Scan,
        most: u64,
        mut take: impl FnMut(Step) -> Result<(), E>,
    ) -> Result<(u64, Integrity), E> {
        at(self.path, self.file.rewind())?;
        let (mut reader, mut records) = (at(self.path, Reader::new(self.file))?, 0);
        // Each of the two readings counts for half.
        let mut told = 0;
        while records < most
            && let Some(record) = at(self.path, reader.next_record())?
        {
            records += 1;
            if let bytes @ 1.. = (reader.position() / 2).saturating_sub(told) {
                told += bytes;
                take(Step::Read(bytes))?;
            }
            let opens_segment = matches!(record, Record::Process(_));
            let checked = match scan.take_events(&record) {
                Some(Ok(())) => Ok(take(Step::Record(scan, &record))?),
                Some(inconsistent) => inconsistent,
                None => scan.take(record),
            };
            match checked {
                Err(_) => reader.skip_segment(),
                Ok(()) if opens_segment => take(Step::Segment)?,
                Ok(()) => {}
            }
        }
        scan.catch_up();
        Ok((records, reader.integrity()))
    }
}

struct Teller<'a> {
    whole: &'a Scan<'a>,
    scales: Vec<survey::Scale>,
    /// By key.
    works: Vec<Option<Work>>,
}

impl Teller<'_> {
    fn tell<E>(
        &mut self,
        scan: &Scan,
        record: &Record,
        take: &mut impl FnMut(Event) -> Result<(), E>,
    ) -> Result<(), E> {
        match record {
            Record::Counts(counts) => self.count(scan, counts, take),
            Record::Frames(frames) => {
                let starts =
                    [frames.previous_end].into_iter().chain(frames.ends.iter().copied().map(Some));
                let all = (frames.first_frame..=u64::MAX).zip(starts.zip(&frames.ends));
                all.filter(|(number, (_, end))| scan.selects(end.slice(), *number)).try_for_each(
                    |(number, (start, &end))| take(Event::Frame { number, start, end }),
                )
            }
            Record::HostTime(time) if scan.selects(time.slice, time.frame) => {
                take(Event::Host(time, &self.whole.catalog.thread_name(time.thread)))
            }
            Record::Timings(timings) => self.time(scan, timings, &[], take),
            Record::Runs(timings, runs) => self.time(scan, timings, runs, take),
            _ => Ok(()),
        }
    }

    fn work(&mut self, scan: &Scan, key: usize) -> &Work {
        if self.works.len() <= key {
            self.works.resize(key + 1, None);
        }
        self.works[key].get_or_insert_with(|| Work::of(key, scan, &self.whole.catalog))
    }

    fn count<E>(
        &mut self,
        scan: &Scan,
        counts: &Counts,
        take: &mut impl FnMut(Event) -> Result<(), E>,
    ) -> Result<(), E> {
        let Some(frames) = scan.chosen_frames_of(counts).ok().filter(|it| !it.is_empty()) else {
            return Ok(());
        };
        let Range { start, end } = submits(counts, &frames);
        for &(key, in_each_frame) in &counts.counts {
            let Some(series) = scan.bindings[key.0 as usize].own_series() else { continue };
            let (submitted, frames) = (Nanos(start)..Nanos(end), frames.clone());
            let correction_ns = self.scales[series].correction_ns;
            let counted = Counted { submitted, frames, in_each_frame, correction_ns };
            take(Event::Counted(self.work(scan, key.0 as usize), counted))?;
        }
        Ok(())
    }

    fn time<E>(
        &mut self,
        scan: &Scan,
        timings: &Timings,
        runs: &[u32],
        take: &mut impl FnMut(Event) -> Result<(), E>,
    ) -> Result<(), E> {
        for (index, reading) in survey::readings(scan, timings).enumerate() {
            let Some(scale) = self.scales[reading.series].of_weights else { continue };
            let is_certain = reading.probability >= 1.0;
            let timed = Timed {
                draw: scan.draws,
                submitted: timings.submitted,
                frame: timings.frame,
                start: reading.start,
                has_approximate_start: timings.approximate_origin,
                duration: reading.duration,
                weight: if is_certain { 1.0 } else { scale / reading.probability },
                is_certain,
                executions: runs.get(index).copied().unwrap_or(1),
            };
            take(Event::Timed(self.work(scan, reading.key), timed))?;
        }
        Ok(())
    }
}
