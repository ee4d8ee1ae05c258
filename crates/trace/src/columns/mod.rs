//! Takes the numbers that keep changing out of a chunk's records, and puts them back.
//!
//! Each kind of number has a column, which holds how far each is from a prediction. That compresses
//! far better than whole records do, and is quicker to read.

mod planes;

use crate::{Counts, KeyId, Nanos, Record, RowTime, Rows, Sample, Stacks, Timings};
pub use planes::{Gathered, MAX_NUMBERS, Unpacked};

/// The order is part of the format.
#[derive(Clone, Copy)]
enum Column {
    Frame,
    Length,
    Submitted,
    Origin,
    SampleKey,
    SampleGap,
    Duration,
    Probability,
    CountsSubmitted,
    CountedKey,
    Count,
    FrameEnd,
    Slice,
    HostTotal,
    HostLongest,
    Batch,
    Pass,
    RowGap,
    RowLength,
}

const COLUMNS: usize = Column::RowLength as usize + 1;

/// Keys and programs share the predictions of those with the same low byte.
const SLOTS: usize = 256;

/// One way of the exchange between records and columns, so that one walk serves both.
trait Side {
    /// Leaves in `value` what the record is to hold, and returns the true number.
    fn exchange(&mut self, column: Column, value: &mut u64, predicted: Option<u64>) -> u64;

    /// Gives a list its true length. Each item has a number in `items`.
    fn open<T: Clone>(&mut self, list: &mut Vec<T>, items: Column, blank: T);

    fn close<T>(&mut self, list: &mut Vec<T>);
}

/// The columns of one chunk, with the predictions so far.
pub struct Columns<S> {
    pub side: S,
    latest: [u64; COLUMNS],
    durations: [u64; SLOTS],
    probabilities: [u64; SLOTS],
    row_lengths: [u64; SLOTS],
}

impl<S> Columns<S> {
    pub fn new(side: S) -> Self {
        let none = [0; SLOTS];
        Self { side, latest: [0; COLUMNS], durations: none, probabilities: none, row_lengths: none }
    }
}

impl Columns<Gathered> {
    pub fn take_from(&mut self, record: &mut Record) {
        walk(self, record);
    }
}

impl Columns<Unpacked> {
    /// `None` if the columns lack its numbers.
    pub fn fill(&mut self, record: &mut Record) -> Option<()> {
        walk(self, record);
        self.side.sufficed().then_some(())
    }
}

fn walk(columns: &mut Columns<impl Side>, record: &mut Record) {
    match record {
        Record::Timings(timings) | Record::Runs(timings, _) => walk_timings(columns, timings),
        Record::Counts(counts) | Record::Bytes(counts) => walk_counts(columns, counts),
        Record::Rows(rows) => walk_rows(columns, rows),
        Record::Frames(frames) => {
            follow(columns, Column::Frame, &mut frames.first_frame);
            for end in frames.previous_end.iter_mut().chain(&mut frames.ends) {
                follow(columns, Column::FrameEnd, &mut end.0);
            }
        }
        Record::HostTime(time) => {
            narrow(&mut time.slice.0, |slice| follow(columns, Column::Slice, slice));
            follow(columns, Column::Frame, &mut time.frame);
            let total = columns.side.exchange(Column::HostTotal, &mut time.total.0, None);
            columns.side.exchange(Column::HostLongest, &mut time.longest.0, Some(total));
        }
        Record::Stacks(Stacks::Wait(wait)) => {
            narrow(&mut wait.slice.0, |slice| follow(columns, Column::Slice, slice));
            follow(columns, Column::Frame, &mut wait.frame);
        }
        _ => {}
    }
}

fn walk_timings(columns: &mut Columns<impl Side>, timings: &mut Timings) {
    follow(columns, Column::Frame, &mut timings.frame);
    follow(columns, Column::Submitted, &mut timings.submitted.0);
    follow(columns, Column::Origin, &mut timings.origin.0);
    let Columns { side, durations, probabilities, .. } = columns;
    let blank = Sample { key: KeyId(0), start_delta_ns: 0, duration: Nanos(0), probability: 0.0 };
    side.open(&mut timings.samples, Column::SampleKey, blank);
    let mut previous = 0;
    for Sample { key, start_delta_ns, duration, probability } in &mut timings.samples {
        let slot = narrow(&mut key.0, |key| side.exchange(Column::SampleKey, key, None));
        let slot = slot as usize % SLOTS;
        signed(start_delta_ns, |delta| side.exchange(Column::SampleGap, delta, Some(previous)));
        previous = side.exchange(Column::Duration, &mut duration.0, Some(durations[slot]));
        durations[slot] = previous;
        // Most samples of a chunk are certain, or none is.
        let mut bits = probability.to_bits() ^ 1f32.to_bits();
        let usual = Some(probabilities[slot]);
        probabilities[slot] = narrow(&mut bits, |it| side.exchange(Column::Probability, it, usual));
        *probability = f32::from_bits(bits ^ 1f32.to_bits());
    }
    side.close(&mut timings.samples);
}

fn walk_counts(columns: &mut Columns<impl Side>, counts: &mut Counts) {
    follow(columns, Column::Frame, &mut counts.first_frame);
    follow(columns, Column::CountsSubmitted, &mut counts.first_submitted.0);
    follow(columns, Column::CountsSubmitted, &mut counts.last_submitted.0);
    let (side, mut previous) = (&mut columns.side, 0);
    side.open(&mut counts.counts, Column::CountedKey, (KeyId(0), 0));
    for (key, count) in &mut counts.counts {
        previous = narrow(&mut key.0, |key| side.exchange(Column::CountedKey, key, Some(previous)));
        side.exchange(Column::Count, count, None);
    }
    side.close(&mut counts.counts);
}

fn walk_rows(columns: &mut Columns<impl Side>, rows: &mut Rows) {
    follow(columns, Column::Frame, &mut rows.frame);
    // A record's first gap counts from 0, and so is near the end of the record before.
    let (mut usual_gap, mut end) = (columns.latest[Column::RowGap as usize], 0u64);
    for row in &mut rows.rows {
        follow(columns, Column::Batch, &mut row.batch);
        if row.pass != 0 {
            follow(columns, Column::Pass, &mut row.pass);
            row.pass = row.pass.max(1);
        }
        if let RowTime::Gpu { gap, length } = &mut row.time {
            let Columns { side, row_lengths, latest, .. } = columns;
            let gap = signed(gap, |gap| side.exchange(Column::RowGap, gap, Some(usual_gap)));
            let usual = &mut row_lengths[row.program.map_or(0, |id| id.0 as usize % SLOTS)];
            *usual = side.exchange(Column::RowLength, length, Some(*usual));
            (usual_gap, end) = (0, end.wrapping_add(gap).wrapping_add(*usual));
            latest[Column::RowGap as usize] = end;
        }
    }
}

/// For a number that is near the one before it in its column.
#[inline]
fn follow(columns: &mut Columns<impl Side>, column: Column, value: &mut u64) -> u64 {
    let latest = &mut columns.latest[column as usize];
    *latest = columns.side.exchange(column, value, Some(*latest));
    *latest
}

#[inline]
fn narrow(value: &mut u32, exchange: impl FnOnce(&mut u64) -> u64) -> u64 {
    let mut wide = u64::from(*value);
    let number = exchange(&mut wide);
    *value = wide as u32;
    number
}

#[inline]
fn signed(value: &mut i64, exchange: impl FnOnce(&mut u64) -> u64) -> u64 {
    let mut bits = *value as u64;
    let number = exchange(&mut bits);
    *value = bits as i64;
    number
}
