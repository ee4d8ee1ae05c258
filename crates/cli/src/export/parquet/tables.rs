//! The columns of each table. `docs/sql.md` describes them.

use std::sync::Arc;

use gputime_analysis::events::{Counted, Timed, Work};
use gputime_trace::{HostTime, Integrity, Nanos, Process};
use parquet::data_type::ByteArray;

use super::file::Cell::{Flag, Real, Rising, Text, Whole};
use super::file::Column;

/// Something that happened in a process.
pub struct Row<T> {
    pub started_unix_ns: u64,
    pub rank: Option<u32>,
    pub of: T,
}

impl<T> Row<T> {
    fn unix_ns(&self, time: Nanos) -> Option<u64> {
        self.started_unix_ns.checked_add(time.0)
    }
}

/// A [`Work`] as Parquet takes it, for many rows to share.
pub struct Named {
    api: ByteArray,
    kind: ByteArray,
    name: ByteArray,
    label: Option<ByteArray>,
    pass: Option<ByteArray>,
    device: ByteArray,
    queue: ByteArray,
    least_size: Option<u64>,
    is_collective: bool,
    is_timed_as_pass: bool,
}

impl Named {
    pub fn new(work: &Work) -> Self {
        Self {
            api: work.api.name().into(),
            kind: work.kind.map_or("submission", |kind| kind.name()).into(),
            name: work.name.as_str().into(),
            label: (!work.labels.is_empty()).then(|| work.labels.join("/").as_str().into()),
            pass: work.pass.as_deref().map(Into::into),
            device: work.device.as_str().into(),
            queue: work.queue_name.as_str().into(),
            least_size: work.size.and_then(|size| Some(*size.range()?.start())),
            is_collective: work.is_collective,
            is_timed_as_pass: work.is_timed_as_pass,
        }
    }
}

pub type OfWork<T> = Row<(Arc<Named>, T)>;

pub struct Frame {
    pub number: u64,
    pub start: Option<Nanos>,
    pub end: Nanos,
}

fn with_rank<T>(columns: Vec<Column<Row<T>>>) -> Vec<Column<Row<T>>> {
    let rank: Column<Row<T>> = ("rank", Whole(|row| row.rank.map(u64::from)));
    [rank].into_iter().chain(columns).collect()
}

fn with_work<T>(columns: Vec<Column<OfWork<T>>>) -> Vec<Column<OfWork<T>>> {
    let names: [Column<OfWork<T>>; 9] = [
        ("api", Text(|row| Some(row.of.0.api.clone()))),
        ("kind", Text(|row| Some(row.of.0.kind.clone()))),
        ("name", Text(|row| Some(row.of.0.name.clone()))),
        ("collective", Flag(|row| Some(row.of.0.is_collective))),
        ("size_class", Whole(|row| row.of.0.least_size)),
        ("label", Text(|row| row.of.0.label.clone())),
        ("pass", Text(|row| row.of.0.pass.clone())),
        ("device", Text(|row| Some(row.of.0.device.clone()))),
        ("queue", Text(|row| Some(row.of.0.queue.clone()))),
    ];
    with_rank(names.into_iter().chain(columns).collect())
}

pub fn samples() -> Vec<Column<OfWork<Timed>>> {
    with_work::<Timed>(vec![
        ("frame", Rising(|row| Some(row.of.1.frame))),
        ("submitted_ns", Rising(|row| row.unix_ns(row.of.1.submitted))),
        ("start_ns", Rising(|row| row.unix_ns(row.of.1.start))),
        ("duration_ns", Whole(|row| Some(row.of.1.duration.0))),
        ("weight", Real(|row| Some(row.of.1.weight))),
        ("executions", Whole(|row| Some(row.of.1.executions.into()))),
    ])
}

fn count(counted: &Counted) -> u64 {
    counted.in_each_frame.saturating_mul(counted.frames.end - counted.frames.start)
}

pub fn counts() -> Vec<Column<OfWork<Counted>>> {
    with_work::<Counted>(vec![
        ("first_frame", Rising(|row| Some(row.of.1.frames.start))),
        ("frames", Whole(|row| Some(row.of.1.frames.end - row.of.1.frames.start))),
        ("first_submitted_ns", Rising(|row| row.unix_ns(row.of.1.submitted.start))),
        ("last_submitted_ns", Rising(|row| row.unix_ns(row.of.1.submitted.end))),
        ("count", Whole(|row| Some(count(&row.of.1)))),
        ("correction_ns", Real(|row| Some(row.of.1.correction_ns * count(&row.of.1) as f64))),
        ("timed_as_pass", Flag(|row| Some(row.of.0.is_timed_as_pass))),
    ])
}

pub fn frames() -> Vec<Column<Row<Frame>>> {
    with_rank::<Frame>(vec![
        ("frame", Rising(|row| Some(row.of.number))),
        ("end_ns", Rising(|row| row.unix_ns(row.of.end))),
        ("duration_ns", Whole(|row| Some(row.of.end.since(row.of.start?).0))),
    ])
}

/// With the thread's name.
pub fn host_calls() -> Vec<Column<Row<(HostTime, ByteArray)>>> {
    with_rank::<(HostTime, ByteArray)>(vec![
        ("tid", Whole(|row| Some(row.of.0.thread.0.into()))),
        ("thread", Text(|row| Some(row.of.1.clone()))),
        ("call", Text(|row| Some(row.of.0.call.name().into()))),
        ("frame", Rising(|row| Some(row.of.0.frame))),
        ("slice_ns", Rising(|row| row.unix_ns(row.of.0.slice.start()))),
        ("count", Whole(|row| Some(row.of.0.calls))),
        ("total_ns", Whole(|row| Some(row.of.0.total.0))),
        ("longest_ns", Whole(|row| Some(row.of.0.longest.0))),
    ])
}

pub fn processes() -> Vec<Column<Row<(Process, Integrity)>>> {
    with_rank::<(Process, Integrity)>(vec![
        ("command", Text(|row| Some(row.of.0.command.join(" ").as_str().into()))),
        ("mode", Text(|row| Some(row.of.0.mode.name().into()))),
        ("start_ns", Rising(|row| Some(row.started_unix_ns))),
        ("ended", Flag(|row| Some(row.of.1.ended))),
        ("damaged", Flag(|row| Some(row.of.1.damaged_at.is_some()))),
    ])
}
