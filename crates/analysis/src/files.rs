//! Finds the files of traces and reads them in parallel.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use gputime_trace::{FILE_EXTENSION, ReadError, Reader, Record};
use rayon::prelude::*;

use crate::by_frame::Again;
use crate::merge::Partial;
use crate::read_ahead;
use crate::row_limit::{self, MAX_ROWS_BY_FRAME};
use crate::scan::{Origins, Scan};
use crate::settle::{Estimates, settle};
use crate::stacks::Symbols;
use crate::{Damage, Dimension, Query, Report};

/// A smaller file is read sooner than a thread starts.
const LEAST_READ_AHEAD: u64 = 64 << 10;

const FEWER_ROWS: &str =
    "choose fewer rows with --frames or --filter, or use `gputime export --format parquet`";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {}: {cause}", .path.display())]
    Unreadable { path: PathBuf, cause: ReadError },
    #[error(
        "{} holds no trace files (*.{FILE_EXTENSION}); name a folder that `gputime record` wrote",
        .0.display()
    )]
    NoFiles(PathBuf),
    #[error("the trace holds no GPU work: its programs submitted no draw, dispatch or copy")]
    NoWork,
    #[error("the trace holds no readable GPU work: {0}; record it again")]
    NothingReadable(String),
    #[error(
        "no GPU work lies in that window: the trace lasts {:.3} s; widen or drop --from, --to and \
         --frames",
        *.duration_ns as f64 / 1e9
    )]
    EmptyWindow { duration_ns: u64 },
    #[error(
        "no process has a rank; start them with torchrun, mpirun or srun, or set RANK for each, or \
         use --by process"
    )]
    NoRanks,
    #[error(
        "the trace has no call stacks; record it without --no-stacks, in --mode sample or command"
    )]
    NoStacks,
    #[error("single frames have too few stacks to divide by; choose some with --frames instead")]
    StacksByFrame,
    #[error(
        "no GPU work was recorded in those frames; --by frame without --frames lists those that \
         have some. CUDA and HIP programs have frames only if recorded with --frame-marker"
    )]
    EmptyFrames,
    #[error(
        "that table would have {0} rows for one process, and the most is {MAX_ROWS_BY_FRAME}; \
         {FEWER_ROWS}"
    )]
    TooManyRows(u64),
    #[error("that table needs another {} MiB, which is not to be had; {FEWER_ROWS}", .bytes >> 20)]
    NoRoomForRows { bytes: u64 },
}

/// Reports on traces, each a folder or one of its files.
pub fn analyse(traces: &[impl AsRef<Path>], query: &Query) -> Result<Report, Error> {
    if query.needs_stacks() && query.has(Dimension::Frame) {
        return Err(Error::StacksByFrame);
    }
    let files = find_files(traces)?;
    let first_started = window_start(&files, query)?;
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let threads = cores.min(files.len());
    let read = |path: &PathBuf| read_file(path, query, first_started, threads < cores);
    let pool = (threads > 1).then(|| rayon::ThreadPoolBuilder::new().num_threads(threads).build());
    let partial = match pool {
        Some(Ok(pool)) => pool.install(|| {
            files.par_iter().map(read).try_reduce(Partial::default, |a, b| Ok(a.merge(b)))
        }),
        _ => files.iter().try_fold(Partial::default(), |all, path| Ok(all.merge(read(path)?))),
    }?;

    if query.has(Dimension::Frame) {
        row_limit::check_merged(&partial.rows)?;
    }
    let (work, unended, has_stacks) = (partial.work, partial.unended, partial.lines.has_stacks);
    let mut report = partial.finish(query);
    crate::health::attach(&files, &mut report.devices);
    report.notices.extend(crate::unprofiled::notice(traces));
    if work == 0 {
        let damage = report.damaged.first().map(|damage| format!("{} is damaged", damage.file));
        let loss = report.losses.first().map(|loss| loss.cause.clone());
        let cut = unended.then(|| "it was cut short, by a crash or a full disk".to_owned());
        return Err(damage.or(loss).or(cut).map_or(Error::NoWork, Error::NothingReadable));
    }
    if query.is_windowed() && report.queues.is_empty() {
        return Err(match query.seconds {
            Some(_) => Error::EmptyWindow { duration_ns: report.duration_ns },
            None => Error::EmptyFrames,
        });
    }
    if query.needs_stacks() && !has_stacks {
        return Err(Error::NoStacks);
    }
    if query.has(Dimension::Rank) && report.ranks.is_none() {
        return Err(Error::NoRanks);
    }
    Ok(report)
}

/// Whether an entry of a trace folder is one of its files.
pub fn is_trace_file(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == FILE_EXTENSION) && path.is_file()
}

/// A new file for a trace folder, which others may share: it follows no link, and only we can
/// change it.
pub fn create_in_trace(path: &Path) -> io::Result<File> {
    File::options().write(true).create_new(true).mode(0o644).open(path)
}

pub(crate) fn at<T>(path: &Path, result: Result<T, impl Into<ReadError>>) -> Result<T, Error> {
    result.map_err(|cause| Error::Unreadable { path: path.to_owned(), cause: cause.into() })
}

/// A file that is named twice is read once.
pub fn find_files(traces: &[impl AsRef<Path>]) -> Result<Vec<PathBuf>, Error> {
    let mut files = BTreeMap::new();
    for trace in traces.iter().map(AsRef::as_ref) {
        let mut found = vec![trace.to_owned()];
        if !at(trace, fs::metadata(trace))?.is_file() {
            let paths = at(trace, fs::read_dir(trace))?.map(|entry| Ok(entry?.path()));
            found = at(trace, paths.collect::<io::Result<_>>())?;
            found.retain(|path| is_trace_file(path));
        }
        if found.is_empty() {
            return Err(Error::NoFiles(trace.to_owned()));
        }
        for path in found {
            files.insert(at(&path, path.canonicalize())?, path);
        }
    }
    Ok(files.into_values().collect())
}

/// The time on the wall clock from which the query's seconds count, or 0 if it has none.
pub fn window_start(files: &[PathBuf], query: &Query) -> Result<u64, Error> {
    if query.seconds.is_none() {
        return Ok(0);
    }
    let first_record = |path| Ok::<_, ReadError>(Reader::new(File::open(path)?)?.next_record()?);
    let mut first = u64::MAX;
    for path in files {
        if let Some(Record::Process(process)) = at(path, first_record(path))? {
            first = first.min(process.started_unix_ns);
        }
    }
    Ok(first)
}

fn read_file(
    path: &Path,
    query: &Query,
    first_started: u64,
    has_spare_thread: bool,
) -> Result<Partial, Error> {
    let file = &at(path, File::open(path))?;
    let new_scan = || {
        let mut scan = Scan::new(query, first_started);
        scan.origins = Some(Origins::new(Symbols::beside(path)));
        scan
    };
    let (mut reader, mut scan) = (at(path, Reader::new(file))?, new_scan());
    let integrity = if has_spare_thread && at(path, path.metadata())?.len() > LEAST_READ_AHEAD {
        at(path, read_ahead::scan_whole(&mut scan, reader))?
    } else {
        at(path, scan.read_on(&mut reader)).map(|()| reader.integrity())?
    };
    scan.bindings = Vec::new();
    // A trace that is read-only still has its names, for as long as the program's files are there.
    scan.origins.iter().for_each(|origins| drop(origins.symbols.save()));
    row_limit::check(&scan)?;
    let estimates = Estimates::of(&scan);
    let mut partial = settle(&scan, &estimates, integrity.ended);
    // The rows take the memory of the sums that they are made from.
    let is_divided = scan.by_frame.is_some() || query.needs_stacks();
    let series = if is_divided { Vec::new() } else { scan.tally.take_series() };
    if let Some(all) = estimates.grouping(&scan) {
        partial.rows = match (&scan.by_frame, &scan.origins) {
            (Some(by_frame), _) => {
                at(path, all.rows_by_frame(by_frame, Again { file, scan: new_scan() }))?
            }
            (_, Some(origins)) if is_divided => all.rows_by_origin(origins),
            _ => all.rows(series),
        };
    }
    let damage = |offset| Damage { file: path.display().to_string(), offset };
    partial.report.damaged.extend(integrity.damaged_at.map(damage));
    Ok(partial)
}
