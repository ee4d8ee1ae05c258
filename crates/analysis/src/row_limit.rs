//! Refuses a table by frame that could not be held, before it is made.

use crate::Error;
use crate::grouping::Grouping;
use crate::scan::{Interner, Scan};

/// For one process. A row takes over a kilobyte.
pub const MAX_ROWS_BY_FRAME: u64 = 5_000_000;

pub fn check(scan: &Scan) -> Result<(), Error> {
    let Some((by_frame, process)) = scan.by_frame.as_ref().zip(scan.process.as_ref()) else {
        return Ok(());
    };
    let grouping = Grouping { scan, process, contexts: &[], totals: &[], elapsed_ns: &[] };
    let mut groups = Interner::default();
    let group_of = |(role, _)| Some(groups.intern(grouping.group(role)?));
    let group_of = Vec::from_iter(scan.tally.series.iter().map(group_of));
    // Records can share frames, so each group's are counted from where they last reached.
    let (mut reached, mut rows) = (vec![0; groups.values.len()], 0_u64);
    let mut runs = Vec::from_iter(by_frame.counts.iter().chain(&by_frame.bytes));
    runs.sort_by_key(|run| run.frames.start);
    for run in runs {
        for group in run.counts.iter().filter_map(|&(series, _)| group_of[series]) {
            rows += run.frames.end.saturating_sub(run.frames.start.max(reached[group]));
            reached[group] = run.frames.end.max(reached[group]);
        }
    }
    if rows > MAX_ROWS_BY_FRAME { Err(Error::TooManyRows(rows)) } else { Ok(()) }
}
