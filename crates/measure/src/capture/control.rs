//! The FIFO through which a user asks for frames.

use std::ffi::CString;
use std::fs::{File, Metadata, OpenOptions};
use std::io::{self, ErrorKind, Read};
use std::mem::{self, ManuallyDrop};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileTypeExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

/// What to capture from now on, whatever the triggers and the length say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Request {
    /// This many frames.
    Frames(u64),
    /// Everything, until the next request.
    Endless,
    /// Nothing.
    Stop,
}

impl Request {
    /// A number of frames, -1 for no end, and anything else to stop.
    pub fn of(number: i64) -> Self {
        match number {
            -1 => Self::Endless,
            1.. => Self::Frames(number as u64),
            _ => Self::Stop,
        }
    }

    /// The last word holds, and one that is no number stops.
    fn parse(text: &[u8]) -> Option<Self> {
        let text = String::from_utf8_lossy(text);
        let mut words = text.split(|c: char| c.is_whitespace() || c == '\u{feff}');
        Some(Self::of(words.rfind(|word| !word.is_empty())?.parse().unwrap_or(0)))
    }
}

/// While it is open, writers do not block, and what they write is kept.
pub struct Control {
    path: PathBuf,
    /// Other code in the process may close its descriptor, and be given the same number.
    file: ManuallyDrop<File>,
    identity: (u64, u64),
}

fn identity(file: &File) -> io::Result<(u64, u64)> {
    file.metadata().map(|found| (found.dev(), found.ino()))
}

fn expect_fifo(found: &Metadata) -> io::Result<()> {
    let is_fifo = found.file_type().is_fifo();
    if is_fifo { Ok(()) } else { Err(io::Error::other("it exists and is not a FIFO")) }
}

impl Control {
    /// Creates the FIFO if nothing is there.
    pub fn open(path: &Path) -> io::Result<Self> {
        let name = CString::new(path.as_os_str().as_bytes())?;
        // SAFETY: the name is a string.
        let failure =
            (unsafe { libc::mkfifo(name.as_ptr(), 0o600) } != 0).then(io::Error::last_os_error);
        if let Some(error) = failure.filter(|error| error.kind() != ErrorKind::AlreadyExists) {
            return Err(error);
        }
        let entry = path.symlink_metadata()?;
        expect_fifo(&path.metadata()?)?;
        let flags = libc::O_NONBLOCK | libc::O_NOCTTY;
        let file = OpenOptions::new().read(true).write(true).custom_flags(flags).open(path)?;
        // It may have been swapped meanwhile.
        let opened = file.metadata()?;
        expect_fifo(&opened)?;
        // SAFETY: it has no preconditions.
        let trusted = [0, unsafe { libc::geteuid() }];
        if ![entry, opened].iter().all(|found| trusted.contains(&found.uid())) {
            return Err(io::Error::other("it belongs to another user"));
        }
        Ok(Self { path: path.into(), identity: identity(&file)?, file: ManuallyDrop::new(file) })
    }

    fn is_ours(&self) -> bool {
        identity(&self.file).ok() == Some(self.identity)
    }

    /// What has been asked since the last call. It never waits.
    pub fn poll(&mut self) -> Option<Request> {
        if !self.is_ours() {
            mem::forget(mem::replace(self, Self::open(&self.path).ok()?));
        }
        let mut text = [0; 4096];
        let length = self.file.read(&mut text).ok()?;
        Request::parse(&text[..length])
    }
}

impl Drop for Control {
    fn drop(&mut self) {
        if self.is_ours() {
            // SAFETY: it is not used again.
            unsafe { ManuallyDrop::drop(&mut self.file) };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_word_is_the_request() {
        for (text, request) in [
            ("5\n", Some(Request::Frames(5))),
            ("0\n 7\r\n", Some(Request::Frames(7))),
            ("\u{feff}4 \r\n", Some(Request::Frames(4))),
            ("-1", Some(Request::Endless)),
            ("3\n0\n", Some(Request::Stop)),
            ("-2", Some(Request::Stop)),
            ("5x", Some(Request::Stop)),
            (" \n", None),
        ] {
            assert_eq!(Request::parse(text.as_bytes()), request, "{text:?}");
        }
    }
}
