//! This process's file in the trace directory.

use std::fs;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use gputime_trace::{FILE_EXTENSION, Process, UNFINISHED_EXTENSION, file_header};

use crate::os;

pub struct TraceFile {
    pub path: PathBuf,
    /// The bytes known to be sound, once the file exists.
    length: Option<u64>,
}

impl TraceFile {
    pub fn new(directory: &Path, process: &Process) -> Self {
        let host = process.host.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
        // Process ids repeat after `exec` and in containers.
        let suffix = RandomState::new().hash_one(process.started_unix_ns) as u32;
        let name = format!("{host}-{}-{suffix:08x}.{FILE_EXTENSION}", process.pid);
        Self { path: directory.join(name), length: None }
    }

    /// Adds all of `chunks`, or nothing.
    ///
    /// The file is opened anew each time. A descriptor kept open could be closed by the program
    /// and its number reused, and we would then write into one of the program's own files.
    pub fn append(&mut self, chunks: &[u8]) -> io::Result<()> {
        let mut file = os::open_trace_file(&self.path, self.length.is_none())?;
        let length = *self.length.get_or_insert(0);
        let header = if length == 0 { file_header() } else { Vec::new() };
        file.seek(SeekFrom::Start(length))?;
        let written = file.write_all(&header).and_then(|()| file.write_all(chunks));
        match written {
            Ok(()) => self.length = Some(length + (header.len() + chunks.len()) as u64),
            Err(_) => drop(file.set_len(length)),
        }
        written
    }

    /// The offset of the next chunk.
    pub fn end(&self) -> u64 {
        self.length.unwrap_or(0).max(file_header().len() as u64)
    }

    /// Writes `before`, some of this file's bytes and `after` as the file `to`, which may be this
    /// one. Readers see all of that file, or none.
    pub fn copy(
        &mut self,
        to: &Path,
        [before, after]: [&[u8]; 2],
        parts: &[Range<u64>],
    ) -> io::Result<()> {
        let (mut old, unfinished) =
            (os::open_trace_file(&self.path, false)?, to.with_extension(UNFINISHED_EXTENSION));
        let mut new = os::open_trace_file(&unfinished, true)?;
        let mut write = || {
            new.write_all(&[&file_header(), before].concat())?;
            for part in parts {
                old.seek(SeekFrom::Start(part.start))?;
                io::copy(&mut (&mut old).take(part.end - part.start), &mut new)?;
            }
            new.write_all(after)?;
            fs::rename(&unfinished, to)?;
            new.stream_position()
        };
        let length = write().inspect_err(|_| drop(fs::remove_file(&unfinished)))?;
        if to == self.path {
            self.length = Some(length);
        }
        Ok(())
    }
}
