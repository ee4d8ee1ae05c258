//! Makes the folder of a new trace, without harming anything that is there.

use std::ffi::OsStr;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use gputime_analysis::is_trace_file;

use crate::args::ProbeArgs;

pub struct TraceDir {
    /// As the user would type it.
    pub shown: PathBuf,
    pub absolute: PathBuf,
    created: bool,
    /// The files of the trace that `--force` replaces.
    old_files: Vec<PathBuf>,
}

impl TraceDir {
    /// Without `-o`, the folder is named after `program`.
    pub fn create(args: &ProbeArgs, program: &OsStr) -> Result<Self> {
        let (shown, found) = match &args.output {
            Some(path) => (path.clone(), claim(path, args.force)?),
            None => (create_fresh(program)?, None),
        };
        let (created, old_files) = (found.is_none(), found.unwrap_or_default());
        let dir = Self { absolute: std::path::absolute(&shown)?, shown, created, old_files };
        if let Err(error) = tempfile::tempfile_in(&dir.absolute) {
            dir.remove_if_empty();
            return Err(error).context(cannot_write(&dir.shown));
        }
        Ok(dir)
    }

    /// This is a step of its own so that a program that cannot start costs no trace.
    pub fn remove_old_files(&self) -> Result<()> {
        let removed = self.old_files.iter().try_for_each(fs::remove_file);
        removed
            .with_context(|| format!("cannot remove the old trace from {}", self.shown.display()))
    }

    /// Leaves a folder that the user made.
    pub fn remove_if_empty(&self) {
        if self.created {
            let _ = fs::remove_dir(&self.absolute);
        }
    }

    /// Deletes the trace's files, and the folder if it was made for them.
    pub fn discard(&self) {
        for path in entries(&self.absolute).unwrap_or_default() {
            if is_trace_file(&path) {
                let _ = fs::remove_file(path);
            }
        }
        self.remove_if_empty();
    }
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write a trace to {} (name a writable place with -o)", path.display())
}

fn entries(dir: &Path) -> io::Result<Vec<PathBuf>> {
    fs::read_dir(dir)?.map(|entry| Ok(entry?.path())).collect()
}

/// Makes the folder, or returns the files of the one that is there if they may be replaced.
fn claim(path: &Path, force: bool) -> Result<Option<Vec<PathBuf>>> {
    match fs::create_dir(path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
        made => return made.map(|()| None).with_context(|| cannot_write(path)),
    }
    let shown = path.display();
    ensure!(path.is_dir(), "{shown} already exists and is no trace folder; choose another name");
    let files = entries(path).with_context(|| cannot_write(path))?;
    ensure!(
        files.iter().all(|file| is_trace_file(file)),
        "{shown} already exists and holds more than a trace; choose another name"
    );
    ensure!(
        force || files.is_empty(),
        "{shown} already exists; choose another name, or replace it with --force"
    );
    Ok(Some(files))
}

fn create_fresh(program: &OsStr) -> Result<PathBuf> {
    let name = Path::new(program).file_name().unwrap_or_default().to_string_lossy();
    let plain = name.chars().filter(|&c| c.is_ascii_alphanumeric() || "-_".contains(c));
    let stem: String = plain.skip_while(|&c| c == '-').take(64).collect();
    let stem = if stem.is_empty() { "trace" } else { &stem };
    let mut path = PathBuf::from(format!("{stem}.gputime"));
    for next in 2u64.. {
        match fs::create_dir(&path) {
            Ok(()) => break,
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                path = format!("{stem}-{next}.gputime").into();
            }
            Err(error) => return Err(error).context(cannot_write(&path)),
        }
    }
    Ok(path)
}
