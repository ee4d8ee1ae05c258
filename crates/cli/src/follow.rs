//! Reads a scratch trace while it is written, and frees the disk behind it.

use std::collections::BTreeMap;
use std::fs::{self, File, OpenOptions};
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Result;
use gputime_analysis::{Remarks, is_trace_file};
use gputime_trace::{Reader, Record, file_header};
use tempfile::TempDir;

/// A process's exit handlers can add to a file that has ended.
const QUIET_AFTER_END: Duration = Duration::from_secs(10);

pub fn scratch_trace() -> Result<TempDir> {
    crate::private::scratch_folder()
}

struct Followed<T> {
    reader: Reader<File>,
    file: File,
    last_heard: Instant,
    state: T,
}

/// Each file has a `T` of its own.
pub struct Follower<'a, T> {
    trace: &'a Path,
    files: BTreeMap<PathBuf, Followed<T>>,
    pub remarks: Remarks,
}

impl<'a, T> Follower<'a, T> {
    pub fn new(trace: &'a Path) -> Self {
        Self { trace, files: BTreeMap::new(), remarks: Remarks::default() }
    }

    /// Gives `take` each new record, and then `None` for each file that is done with.
    pub fn poll(
        &mut self,
        is_last: bool,
        new: impl Fn() -> T,
        mut take: impl FnMut(&mut T, Option<Record>) -> Result<()>,
    ) -> Result<()> {
        for entry in fs::read_dir(self.trace)? {
            let path = entry?.path();
            if !self.files.contains_key(&path)
                && is_trace_file(&path)
                && path.metadata()?.len() >= file_header().len() as u64
            {
                let file = OpenOptions::new().read(true).write(true).open(&path)?;
                let reader = Reader::new(file.try_clone()?)?.following();
                self.files.insert(
                    path,
                    Followed { reader, file, last_heard: Instant::now(), state: new() },
                );
            }
        }
        let mut done = Vec::new();
        for (path, Followed { reader, file, last_heard, state }) in &mut self.files {
            let before = reader.position();
            while let Some(record) = reader.next_record()? {
                self.remarks.take(&record);
                take(state, Some(record))?;
            }
            if reader.position() > before {
                *last_heard = Instant::now();
                let how = libc::FALLOC_FL_PUNCH_HOLE | libc::FALLOC_FL_KEEP_SIZE;
                // SAFETY: it touches no memory. Where it fails, the file only stays whole.
                unsafe {
                    libc::fallocate(file.as_raw_fd(), how, 0, reader.position() as libc::off_t)
                };
            }
            if is_last || reader.integrity().ended && last_heard.elapsed() > QUIET_AFTER_END {
                self.remarks.is_cut_short |= !reader.integrity().ended;
                take(state, None)?;
                done.push(path.clone());
            }
        }
        for path in done {
            self.files.remove(&path);
            fs::remove_file(path)?;
        }
        Ok(())
    }
}
