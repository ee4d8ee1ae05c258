//! Refuses a table by frame that could not be held, before it is made.

use std::hint::black_box;

use crate::grouping::Grouping;
use crate::rows::Rows;
use crate::scan::{Interner, Role, Scan};
use crate::{Error, Group};

/// For one process.
pub const MAX_ROWS_BY_FRAME: u64 = 5_000_000;

/// What a row takes beside its names, as sums or finished or printed. Two of these are held at once.
const ROW_BYTES: u64 = 1500;

pub fn check(scan: &Scan) -> Result<(), Error> {
    let Some((by_frame, process)) = scan.by_frame.as_ref().zip(scan.process.as_ref()) else {
        return Ok(());
    };
    let grouping = Grouping { scan, process, contexts: &[], totals: &[], elapsed_ns: &[] };
    let mut groups = Interner::default();
    let group_of = |(role, _)| {
        let group = grouping.group(role)?;
        let symbol = match role {
            Role::Commands { site, .. } => scan.catalog.site_name(site).symbol.as_ref(),
            _ => None,
        };
        let symbol = symbol.filter(|_| scan.query.tells_programs_apart());
        let bytes = row_bytes(&group) + symbol.map_or(0, |symbol| symbol.len() as u64);
        Some((groups.intern(group), bytes))
    };
    let group_of = Vec::from_iter(scan.tally.series.iter().map(group_of));
    // Records can share frames, so each group's are counted from where they last reached.
    let (mut reached, mut rows, mut bytes) = (vec![0; groups.values.len()], 0, 0_u64);
    let mut runs = Vec::from_iter(by_frame.counts.iter().chain(&by_frame.bytes));
    runs.sort_by_key(|run| run.frames.start);
    for run in runs {
        for (group, each) in run.counts.iter().filter_map(|&(series, _)| group_of[series]) {
            let more = run.frames.end.saturating_sub(run.frames.start.max(reached[group]));
            (rows, bytes) = (rows + more, bytes.saturating_add(2 * more * each));
            reached[group] = run.frames.end.max(reached[group]);
        }
    }
    if rows > MAX_ROWS_BY_FRAME { Err(Error::TooManyRows(rows)) } else { require_room(bytes) }
}

/// The sums of all processes are held by now, and are yet to be finished and printed.
pub fn check_merged(rows: &Rows) -> Result<(), Error> {
    require_room(rows.keys().map(row_bytes).sum())
}

fn row_bytes(group: &Group) -> u64 {
    let Group { host, device, queue, label, pass, name, shader, .. } = group;
    let texts = [host, device, queue, label, pass, name, shader].into_iter().flatten();
    ROW_BYTES + texts.map(|text| text.len() as u64).sum::<u64>()
}

/// Running out row by row would abort. Memory that is only reserved costs nothing.
fn require_room(bytes: u64) -> Result<(), Error> {
    let mut room = Vec::<u8>::new();
    let reserved = room.try_reserve_exact(bytes.try_into().unwrap_or(usize::MAX));
    drop(black_box(room));
    reserved.map_err(|_| Error::NoRoomForRows { bytes })
}
