//! The flight recorder: drops a file's old segments, and saves copies of it round occasions.

use std::collections::VecDeque;
use std::ops::Range;
use std::path::PathBuf;
use std::{fs, io};

use gputime_trace::{Encoder, Nanos, Process, Record, file_header, settings};

use super::file::TraceFile;
use crate::options;

const SEGMENTS_PER_SPAN: u64 = 4;

/// A saved moment goes on for a segment's length after its occasion, up to this.
const LONGEST_AFTERMATH: Nanos = Nanos(1_000_000_000);

/// The oldest of a process's saved moments gives way to the next.
const MAX_MOMENTS: usize = 32;

pub const LOST_DEVICE: &str = "lost-device";

struct Stretch {
    bytes: Range<u64>,
    time: Range<Nanos>,
    has_work: bool,
}

pub struct Written {
    pub now: Nanos,
    pub has_work: bool,
    pub ends_segment: bool,
    pub is_last: bool,
}

pub struct FlightRecorder {
    process: Process,
    span: Nanos,
    closed: VecDeque<Stretch>,
    open: Stretch,
    /// What the next moment is named after, and when it is to be saved.
    pending: Option<(String, Nanos)>,
    saved: VecDeque<PathBuf>,
    moments: u64,
}

fn encode(records: &[Record]) -> io::Result<Vec<u8>> {
    let mut encoder = Encoder::new()?;
    records.iter().try_for_each(|record| encoder.push(record))?;
    encoder.take()
}

impl FlightRecorder {
    pub fn if_wanted(process: &Process) -> Option<Self> {
        let (span, start) = (options::time(settings::KEEP_LAST)?, file_header().len() as u64);
        Some(Self {
            process: process.clone(),
            span: Nanos(span.as_nanos() as u64),
            closed: VecDeque::new(),
            open: Stretch { bytes: start..start, time: Nanos(0)..Nanos(0), has_work: false },
            pending: None,
            saved: VecDeque::new(),
            moments: 0,
        })
    }

    /// Whether the segment that is being written is long enough.
    pub fn is_due(&self, now: Nanos) -> bool {
        now.since(self.open.time.start).0 >= self.span.0 / SEGMENTS_PER_SPAN
    }

    pub fn after_write(
        &mut self,
        file: &mut TraceFile,
        written: Written,
        occasion: Option<(String, Nanos)>,
    ) -> io::Result<()> {
        let (now, end) = (written.now, file.end());
        (self.open.bytes.end, self.open.time.end) = (end, now);
        self.open.has_work |= written.has_work;
        let aftermath = Nanos(self.span.0 / SEGMENTS_PER_SPAN).min(LONGEST_AFTERMATH);
        match occasion {
            // The program is likely to abort.
            Some((name, at)) if name == LOST_DEVICE => self.pending = Some((name, at)),
            Some((name, at)) => drop(self.pending.get_or_insert((name, Nanos(at.0 + aftermath.0)))),
            None => {}
        }
        let due = self.pending.take_if(|(_, at)| now >= *at || written.is_last);
        let saved =
            due.filter(|_| file.path.exists()).map_or(Ok(()), |(name, _)| self.save(file, &name));
        if written.ends_segment {
            let next = Stretch { bytes: end..end, time: now..now, has_work: false };
            self.closed.push_back(std::mem::replace(&mut self.open, next));
            if self.pending.is_none() {
                self.drop_old(file)?;
            }
        }
        saved
    }

    fn save(&mut self, file: &mut TraceFile, occasion: &str) -> io::Result<()> {
        self.moments += 1;
        let folder =
            file.path.with_file_name(format!("{occasion}.{}.{}", self.process.pid, self.moments));
        let copy = folder.join(file.path.file_name().unwrap_or_default());
        file.make_folder(&folder)?;
        let all = file_header().len() as u64..file.end();
        file.copy(&copy, [&[], &encode(&[Record::End])?], &[all])?;
        self.saved.push_back(copy);
        for oldest in self.saved.drain(..self.saved.len().saturating_sub(MAX_MOMENTS)) {
            // The user may have moved it, or put more beside it.
            let _ = fs::remove_file(&oldest)
                .and_then(|()| oldest.parent().map_or(Ok(()), fs::remove_dir));
        }
        Ok(())
    }

    /// Only segments with work use up the span, so a hang or a stall keeps what led to it.
    fn drop_old(&mut self, file: &mut TraceFile) -> io::Result<()> {
        let start_of_last = |is_counted: fn(&&Stretch) -> bool| {
            self.closed
                .iter()
                .filter(is_counted)
                .nth_back(SEGMENTS_PER_SPAN as usize)
                .map(|one| one.time.start)
        };
        let (working, any) = (start_of_last(|one| one.has_work), start_of_last(|_| true));
        let is_kept =
            |one: &Stretch| Some(one.time.start) >= if one.has_work { working } else { any };
        let kept: Vec<_> = self.closed.iter().filter(|one| is_kept(one)).collect();
        if kept.len() == self.closed.len() {
            return Ok(());
        }
        let opening = encode(&[
            Record::Process(self.process.clone()),
            Record::DroppedBefore(kept[0].time.start),
        ])?;
        let parts: Vec<_> = kept.iter().map(|one| one.bytes.clone()).collect();
        file.copy(&file.path.clone(), [&opening, &[]], &parts)?;

        let mut end = (file_header().len() + opening.len()) as u64;
        let mut closed = std::mem::take(&mut self.closed);
        closed.retain(is_kept);
        for Stretch { bytes, .. } in &mut closed {
            *bytes = end..end + (bytes.end - bytes.start);
            end = bytes.end;
        }
        (self.closed, self.open.bytes) = (closed, end..end);
        Ok(())
    }
}
