//! Gathers the rows of each queue into records.

mod plan;

use std::collections::BTreeMap;
use std::mem;

use gputime_trace::{QueueId, Record, Row, RowTime, Rows};

pub use plan::{Planned, Position, plan};

use super::segment::Segment;
use crate::catalog::Program;
use crate::rows::Event;

/// Keeps one record well inside a chunk.
const MAX_ROWS_PER_RECORD: usize = 1 << 14;

/// The last batch and pass that the process has numbered.
#[derive(Default)]
pub struct Serials {
    pub batch: u64,
    pub pass: u64,
}

/// A row that starts with this event, and is not yet placed or timed.
pub fn row_of(event: &Event, continues: bool, events: u32) -> Row {
    let (event, count, time) = (event.kind, event.count, RowTime::Absent);
    Row {
        continues,
        events,
        event,
        count,
        program: None,
        batch: 0,
        pass: 0,
        buffer: 0,
        framebuffer: 0,
        time,
    }
}

/// Its records use the segment's ids, so it must be flushed before the segment ends.
#[derive(Default)]
pub struct RowBook {
    pub serials: Serials,
    /// Each with the tick at which its last timed row ended.
    open: BTreeMap<QueueId, (Rows, u64)>,
}

impl RowBook {
    /// `heading` has no rows, and its queue is defined. `ticks` are the row's start and end.
    pub fn add(
        &mut self,
        segment: &mut Segment,
        heading: &Rows,
        (mut row, program): (Row, Option<&Program>),
        ticks: Option<[u64; 2]>,
    ) {
        let (rows, last_end) =
            self.open.entry(heading.queue).or_insert_with(|| (heading.clone(), 0));
        if rows.frame != heading.frame || rows.rows.len() == MAX_ROWS_PER_RECORD {
            segment.push(Record::Rows(mem::replace(rows, heading.clone())));
            *last_end = 0;
        }
        if let Some([start, end]) = ticks {
            let gap = start.wrapping_sub(mem::replace(last_end, end)) as i64;
            row.time = RowTime::Gpu { gap, length: end.wrapping_sub(start) };
        }
        rows.rows.push(Row { program: program.map(|program| segment.program(program)), ..row });
        rows.ends_batch = false;
    }

    pub fn end_batch(&mut self, queue: QueueId) {
        self.open.entry(queue).and_modify(|(rows, _)| rows.ends_batch = true);
    }

    pub fn flush(&mut self, segment: &mut Segment) {
        mem::take(&mut self.open)
            .into_values()
            .for_each(|(rows, _)| segment.push(Record::Rows(rows)));
    }
}
