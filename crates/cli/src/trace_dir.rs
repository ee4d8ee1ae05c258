//! Makes the folder of a new trace, without harming anything that is there.

use std::ffi::OsStr;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use gputime_analysis::{create_in_trace, is_health_file, is_trace_file, unprofiled};
use gputime_trace::{FILE_EXTENSION, SYMBOLS_EXTENSION, UNFINISHED_EXTENSION};

use crate::args::ProbeArgs;
use crate::private::Sharing;

/// Where `--dump-shaders` saves them, unless it is told.
pub const SHADERS: &str = "shaders";

pub struct TraceDir {
    /// As the user would type it.
    pub shown: PathBuf,
    pub absolute: PathBuf,
    created: bool,
    /// Other ranks may need all that is in it, even its empty folders.
    is_shared: bool,
    /// The files of the trace that `--force` replaces.
    old_files: Vec<PathBuf>,
}

impl TraceDir {
    /// Without `-o`, the folder is named after `program`.
    pub fn create(args: &ProbeArgs, program: &OsStr) -> Result<Self> {
        let (shown, found) = match &args.output {
            Some(path) if args.join => (path.clone(), join(path).map(|()| Some(Vec::new()))?),
            Some(path) => (path.clone(), claim(path, args.force)?),
            None => (create_fresh(program)?, None),
        };
        let (created, old_files) = (found.is_none(), found.unwrap_or_default());
        let mut dir = Self {
            absolute: std::path::absolute(&shown)?,
            shown,
            created,
            is_shared: args.join,
            old_files,
        };
        let sharing = if args.join { Sharing::Group } else { Sharing::Alone };
        let checked = sharing.check(&dir.shown).inspect_err(|_| dir.remove_if_empty());
        dir.absolute = checked.with_context(|| cannot_write(&dir.shown))?;
        Ok(dir)
    }

    /// This is a step of its own so that a program that cannot start costs no trace.
    pub fn remove_old_files(&self) -> Result<()> {
        if self.old_files.is_empty() {
            return Ok(());
        }
        let removed = self.old_files.iter().try_for_each(fs::remove_file);
        self.moments().into_iter().for_each(|folder| drop(fs::remove_dir(folder)));
        removed
            .with_context(|| format!("cannot remove the old trace from {}", self.shown.display()))
    }

    /// Swaps its files for those of another trace, once all of them have been copied.
    pub fn replace_with(&self, other: &Path) -> io::Result<()> {
        let files = |dir| entries(dir).map(|all| all.into_iter().filter(|it| is_trace_file(it)));
        let (old, mut copies) = (Vec::from_iter(files(&self.absolute)?), Vec::new());
        for file in files(other)? {
            let path = self.absolute.join(file.file_name().unwrap_or_default());
            let copy =
                tempfile::TempPath::try_from_path(path.with_extension(UNFINISHED_EXTENSION))?;
            io::copy(&mut fs::File::open(file)?, &mut create_in_trace(&copy)?)?;
            copies.push((copy, path));
        }
        copies.into_iter().try_for_each(|(copy, path)| copy.persist(path))?;
        old.iter().try_for_each(|file| remove_with_symbols(file))
    }

    /// The folders that a flight recorder has saved in it, oldest first.
    pub fn moments(&self) -> Vec<PathBuf> {
        let mut folders = entries(&self.shown).unwrap_or_default();
        folders.retain(|path| is_moment(path));
        folders.sort_by_key(|folder| folder.metadata().and_then(|found| found.modified()).ok());
        folders
    }

    /// Leaves a folder that the user made.
    pub fn remove_if_empty(&self) {
        if self.is_shared {
            return;
        }
        let _ = fs::remove_dir(self.absolute.join(SHADERS));
        if self.created {
            let _ = fs::remove_dir(&self.absolute);
        }
    }

    /// Deletes the trace's files, and the folder if it was made for them.
    pub fn discard(&self) {
        for path in entries(&self.absolute).unwrap_or_default() {
            if is_trace_file(&path) || is_health_file(&path) || unprofiled::is_mark(&path) {
                let _ = remove_with_symbols(&path);
            }
        }
        self.remove_if_empty();
    }
}

fn remove_with_symbols(file: &Path) -> io::Result<()> {
    let _ = fs::remove_file(file.with_extension(SYMBOLS_EXTENSION));
    fs::remove_file(file)
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write a trace to {} (name a writable place with -o)", path.display())
}

fn entries(dir: &Path) -> io::Result<Vec<PathBuf>> {
    fs::read_dir(dir)?.map(|entry| Ok(entry?.path())).collect()
}

fn is_named(path: &Path, starts: &[&str]) -> bool {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    starts.iter().any(|start| name.starts_with(start.as_bytes()))
}

fn is_moment(path: &Path) -> bool {
    is_named(path, &["slow-frame-", "request.", "lost-device."])
        && path.is_dir()
        && !path.is_symlink()
}

/// Its entries, with those of our own folders in place of the folders.
fn files_within(trace: &Path) -> io::Result<Vec<PathBuf>> {
    let holds_ours = |path: &Path| {
        is_moment(path) || path.ends_with(SHADERS) && path.is_dir() && !path.is_symlink()
    };
    let open = |path: PathBuf| if holds_ours(&path) { entries(&path) } else { Ok(vec![path]) };
    Ok(entries(trace)?.into_iter().map(open).collect::<io::Result<Vec<_>>>()?.concat())
}

fn is_ours(file: &Path) -> bool {
    let is_shader =
        file.parent().is_some_and(|folder| folder.ends_with(SHADERS)) && is_named(file, &["0x"]);
    // A flight recorder may have been killed while it copied its file.
    is_shader
        || unprofiled::is_mark(file)
        || is_trace_file(file)
        || is_health_file(file)
        || file.extension().is_some_and(|end| end == SYMBOLS_EXTENSION)
            && is_trace_file(&file.with_extension(FILE_EXTENSION))
        || file.extension().is_some_and(|end| end == UNFINISHED_EXTENSION)
}

fn join(path: &Path) -> Result<()> {
    Sharing::Group.builder().recursive(true).create(path).with_context(|| cannot_write(path))?;
    let files = files_within(path).with_context(|| cannot_write(path))?;
    // Other ranks' passing files are hidden, or have gone by now.
    let is_foreign = |file: &PathBuf| !is_ours(file) && !is_named(file, &["."]) && file.exists();
    ensure!(!files.iter().any(is_foreign), holds_more(path));
    Ok(())
}

fn holds_more(path: &Path) -> String {
    format!("{} already exists and holds more than a trace; choose another name", path.display())
}

/// Makes the folder, or returns the files of the one that is there if they may be replaced.
fn claim(path: &Path, force: bool) -> Result<Option<Vec<PathBuf>>> {
    match Sharing::Alone.builder().create(path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
        made => return made.map(|()| None).with_context(|| cannot_write(path)),
    }
    let shown = path.display();
    ensure!(path.is_dir(), "{shown} already exists and is no trace folder; choose another name");
    let files = files_within(path).with_context(|| cannot_write(path))?;
    ensure!(files.iter().all(|file| is_ours(file)), holds_more(path));
    ensure!(
        force || files.is_empty(),
        "{shown} already exists; choose another name, replace it with --force, or add to it with --join"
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
        match Sharing::Alone.builder().create(&path) {
            Ok(()) => break,
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                path = format!("{stem}-{next}.gputime").into();
            }
            Err(error) => return Err(error).context(cannot_write(&path)),
        }
    }
    Ok(path)
}
