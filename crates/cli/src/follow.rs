//! Reads a trace while it is written. Behind a scratch trace it frees the disk.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind};
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use gputime_analysis::{Error, Remarks, is_trace_file};
use gputime_trace::{Nanos, ReadError, Reader, Record, file_header};
use tempfile::TempDir;

/// A process's exit handlers can add to a file that has ended.
const QUIET_AFTER_END: Duration = Duration::from_secs(10);

/// A flight recorder notes the end of a segment within this of the segment's last record.
const CLOSING_A_SEGMENT: Nanos = Nanos(20_000_000);

pub fn scratch_trace() -> Result<TempDir> {
    crate::private::scratch_folder()
}

/// One file, and the copies with which a flight recorder replaces it.
struct Tail {
    file: Arc<File>,
    reader: Reader<Arc<File>>,
    /// The time of the last write that was passed on.
    seen: Nanos,
    /// In a copy, until the first new write: the records of one that may be old.
    held: Option<Vec<Record>>,
    has_gap: bool,
}

impl Tail {
    /// Absent while the file has no header, or if it has gone.
    fn open(path: &Path, is_scratch: bool) -> Result<Option<Self>, ReadError> {
        let file = match OpenOptions::new().read(true).write(is_scratch).open(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            opened => Arc::new(opened?),
        };
        if file.metadata()?.len() < file_header().len() as u64 {
            return Ok(None);
        }
        let reader = Reader::new(file.clone())?.following();
        Ok(Some(Self { file, reader, seen: Nanos(0), held: None, has_gap: false }))
    }

    fn read(&mut self, path: &Path, take: &mut impl FnMut(Record) -> Result<()>) -> Result<()> {
        // Asked first, as nothing is added to a file once it has been replaced.
        let inode = self.file.metadata()?.ino();
        let is_replaced = path.metadata().is_ok_and(|named| named.ino() != inode);
        self.drain(take)?;
        if is_replaced && let Some(copy) = Self::open(path, false)? {
            (self.file, self.reader, self.held) = (copy.file, copy.reader, Some(Vec::new()));
            self.drain(take)?;
        }
        Ok(())
    }

    /// Stops at the file's present end, so that a fast writer cannot hold up the others.
    fn drain(&mut self, take: &mut impl FnMut(Record) -> Result<()>) -> Result<()> {
        let end = self.file.metadata()?.len();
        while self.reader.position() < end
            && let Some(record) = self.reader.next_record()?
        {
            match (&mut self.held, &record) {
                (Some(_), Record::DroppedBefore(kept_from)) => {
                    self.has_gap |= kept_from.since(self.seen) > CLOSING_A_SEGMENT
                }
                (Some(held), Record::Progress(progress)) if progress.now <= self.seen => {
                    held.clear()
                }
                (_, Record::Progress(progress)) => {
                    self.seen = progress.now;
                    self.held
                        .take()
                        .into_iter()
                        .flatten()
                        .chain([record])
                        .try_for_each(&mut *take)?
                }
                (Some(held), _) => held.push(record),
                (None, _) => take(record)?,
            }
        }
        Ok(())
    }

    fn free_what_is_read(&self) {
        let how = libc::FALLOC_FL_PUNCH_HOLE | libc::FALLOC_FL_KEEP_SIZE;
        let length = self.reader.position() as libc::off_t;
        // SAFETY: it touches no memory. Where it fails, the file only stays whole.
        unsafe { libc::fallocate(self.file.as_raw_fd(), how, 0, length) };
    }

    fn is_over(&self) -> io::Result<bool> {
        let is_old = |quiet| quiet > QUIET_AFTER_END;
        Ok(self.reader.integrity().ended
            && self.file.metadata()?.modified()?.elapsed().is_ok_and(is_old))
    }
}

/// Each file has a `T` of its own.
pub struct Follower<'a, T> {
    trace: &'a Path,
    is_scratch: bool,
    files: BTreeMap<PathBuf, (Tail, T)>,
    /// Files that are done with, and kept.
    finished: BTreeSet<PathBuf>,
    pub remarks: Remarks,
    /// Some records were damaged, or dropped by a flight recorder before they were read.
    pub has_gaps: bool,
}

impl<'a, T> Follower<'a, T> {
    /// It destroys what it has read.
    pub fn new(scratch: &'a Path) -> Self {
        Self { is_scratch: true, ..Self::keeping(scratch) }
    }

    /// `trace` is a folder or one of its files.
    pub fn keeping(trace: &'a Path) -> Self {
        let (files, finished, remarks) = Default::default();
        Self { trace, is_scratch: false, files, finished, remarks, has_gaps: false }
    }

    fn list(&self) -> io::Result<Vec<PathBuf>> {
        if self.trace.is_file() {
            return Ok(vec![self.trace.to_owned()]);
        }
        fs::read_dir(self.trace)?.map(|entry| Ok(entry?.path())).collect()
    }

    /// Gives `take` each new record, and then `None` for each file that is done with.
    pub fn poll(
        &mut self,
        is_last: bool,
        new: impl Fn() -> T,
        mut take: impl FnMut(&mut T, Option<Record>) -> Result<()>,
    ) -> Result<()> {
        let unreadable = |path: &Path, cause| Error::Unreadable { path: path.to_owned(), cause };
        let listed = self.list().map_err(|error| unreadable(self.trace, error.into()))?;
        let known: Vec<_> = self.files.keys().cloned().collect();
        for path in BTreeSet::from_iter(listed.into_iter().chain(known)) {
            let (mut tail, mut state) = match self.files.remove(&path) {
                Some(followed) => followed,
                None if self.finished.contains(&path) => continue,
                None if path != self.trace && !is_trace_file(&path) => continue,
                None => match Tail::open(&path, self.is_scratch) {
                    Ok(Some(tail)) => (tail, new()),
                    Ok(None) => continue,
                    Err(cause) => return Err(unreadable(&path, cause).into()),
                },
            };
            let before = tail.reader.position();
            tail.read(&path, &mut |record| {
                self.remarks.take(&record);
                take(&mut state, Some(record))
            })?;
            if self.is_scratch && tail.reader.position() > before {
                tail.free_what_is_read();
            }
            self.has_gaps |= tail.has_gap || tail.reader.integrity().damaged_at.is_some();
            if !is_last && !tail.is_over()? {
                self.files.insert(path, (tail, state));
                continue;
            }
            self.remarks.is_cut_short |= !tail.reader.integrity().ended;
            take(&mut state, None)?;
            if self.is_scratch {
                fs::remove_file(path)?;
            } else {
                self.finished.insert(path);
            }
        }
        Ok(())
    }
}
