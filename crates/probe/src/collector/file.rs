//! This process's file in the trace directory.

use std::fs::{self, DirBuilder, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use gputime_trace::{FILE_EXTENSION, Process, UNFINISHED_EXTENSION, file_header};

use crate::os;

pub struct TraceFile {
    pub path: PathBuf,
    /// Absent until the file exists.
    made: Option<Made>,
}

#[derive(Clone, Copy)]
struct Made {
    /// The bytes known to be sound.
    length: u64,
    owner: u32,
    inode: u64,
}

impl Made {
    fn of(file: &File) -> io::Result<Self> {
        let found = file.metadata()?;
        Ok(Self { length: found.len(), owner: found.uid(), inode: found.ino() })
    }
}

impl TraceFile {
    pub fn new(directory: &Path, process: &Process) -> Self {
        let host = process.host.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
        // Process ids repeat after `exec` and in containers.
        let suffix = RandomState::new().hash_one(process.started_unix_ns) as u32;
        let name = format!("{host}-{}-{suffix:08x}.{FILE_EXTENSION}", process.pid);
        Self { path: directory.join(name), made: None }
    }

    /// Adds all of `chunks`, or nothing.
    ///
    /// The file is opened anew each time. A descriptor kept open could be closed by the program
    /// and its number reused, and we would then write into one of the program's own files.
    pub fn append(&mut self, chunks: &[u8]) -> io::Result<()> {
        let (mut file, made @ Made { length, .. }) = self.open()?;
        let header = if length == 0 { file_header() } else { Vec::new() };
        file.seek(SeekFrom::Start(length))?;
        let written = file.write_all(&header).and_then(|()| file.write_all(chunks));
        match written {
            Ok(()) => {
                let length = length + (header.len() + chunks.len()) as u64;
                self.made = Some(Made { length, ..made });
            }
            Err(_) => drop(file.set_len(length)),
        }
        written
    }

    /// In a shared folder, something else may have been put in its place.
    fn open(&mut self) -> io::Result<(File, Made)> {
        let file = os::open_trace_file(&self.path, self.made.is_none())?;
        let found = Made::of(&file)?;
        let made = *self.made.get_or_insert(found);
        // On some network disks a file's inode changes, and on others its length comes late.
        if found.owner != made.owner || found.inode != made.inode && found.length != made.length {
            return Err(io::Error::other("another file has taken the trace file's place"));
        }
        Ok((file, made))
    }

    /// Makes a folder for a copy. One that is there will do only if it is ours, and no link.
    pub fn make_folder(&self, path: &Path) -> io::Result<()> {
        DirBuilder::new().recursive(true).mode(0o755).create(path)?;
        let found = path.symlink_metadata()?;
        let is_ours = found.is_dir() && self.made.is_some_and(|made| made.owner == found.uid());
        if is_ours { Ok(()) } else { Err(io::Error::other("something else has the folder's name")) }
    }

    /// The offset of the next chunk.
    pub fn end(&self) -> u64 {
        self.made.map_or(0, |made| made.length).max(file_header().len() as u64)
    }

    /// Writes `before`, some of this file's bytes and `after` as the file `to`, which may be this
    /// one. Readers see all of that file, or none.
    pub fn copy(
        &mut self,
        to: &Path,
        [before, after]: [&[u8]; 2],
        parts: &[Range<u64>],
    ) -> io::Result<()> {
        let (mut old, unfinished) = (self.open()?.0, to.with_extension(UNFINISHED_EXTENSION));
        let mut new = os::open_trace_file(&unfinished, true)?;
        let mut write = || {
            new.write_all(&[&file_header(), before].concat())?;
            for part in parts {
                old.seek(SeekFrom::Start(part.start))?;
                io::copy(&mut (&mut old).take(part.end - part.start), &mut new)?;
            }
            new.write_all(after)?;
            let made = Made { length: new.stream_position()?, ..Made::of(&new)? };
            fs::rename(&unfinished, to).map(|()| made)
        };
        let made = write().inspect_err(|_| drop(fs::remove_file(&unfinished)))?;
        if to == self.path {
            self.made = Some(made);
        }
        Ok(())
    }
}
