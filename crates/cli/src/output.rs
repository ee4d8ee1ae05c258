//! The files and folders that commands create: whole or not at all, and over nothing unasked.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use gputime_analysis::is_trace_file;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::child;

/// `force` lets it replace a file. A link is followed, and a pipe or terminal is written to.
pub fn create_file<T>(
    path: &Path,
    force: bool,
    write: impl FnOnce(&mut dyn Write) -> Result<T>,
) -> Result<T> {
    refuse_to_replace(path, force)?;
    if is_stream(path) {
        let stream = File::options().write(true).open(path);
        return Ok(fill(path, stream.with_context(|| cannot_write(path))?, write)?.1);
    }
    ensure!(
        path.is_file() || !path.exists(),
        "{} is not a file; name a file with -o",
        path.display()
    );
    let target = if path.exists() { path.canonicalize() } else { std::path::absolute(path) }?;
    let folder = target.with_file_name("");
    let file = tempfile::Builder::new().make_in(folder, |path| File::create_new(path));
    let file = file.with_context(|| cannot_write(path))?;
    let draft = file.path().to_owned();
    let (file, written) = drafting(&draft, || fill(path, file, write))?;
    file.persist(target).map_err(io::Error::from).with_context(|| cannot_write(path))?;
    Ok(written)
}

fn fill<F: Write, T>(
    path: &Path,
    file: F,
    write: impl FnOnce(&mut dyn Write) -> Result<T>,
) -> Result<(F, T)> {
    let mut out = BufWriter::with_capacity(64 << 10, file);
    let written = write(&mut out).map_err(|error| naming(path, error))?;
    let file = out.into_inner().map_err(io::IntoInnerError::into_error);
    Ok((file.with_context(|| cannot_write(path))?, written))
}

fn is_stream(path: &Path) -> bool {
    let kind = fs::metadata(path).map(|it| it.file_type());
    kind.is_ok_and(|kind| kind.is_fifo() || kind.is_char_device())
}

/// `write` gets an empty folder to fill. `force` lets it replace one whose files are all `ours`,
/// which is given their paths within it.
pub fn create_folder<T>(
    path: &Path,
    force: bool,
    ours: fn(&Path) -> bool,
    write: impl FnOnce(&Path) -> Result<T>,
) -> Result<T> {
    let old = fs::read_dir(path).into_iter().flatten().collect::<io::Result<Vec<_>>>()?;
    ensure!(
        !path.exists() || path.is_dir() && holds_only(path, Path::new(""), ours)?,
        "{} already exists and holds something else; choose another name",
        path.display()
    );
    refuse_to_replace(path, force || old.is_empty())?;
    let is_new = !path.exists();
    let fill = || {
        let made = fs::create_dir_all(path).and_then(|()| tempfile::tempdir_in(path));
        let made = made.with_context(|| cannot_write(path))?;
        let written =
            drafting(made.path(), || write(made.path())).map_err(|error| naming(path, error))?;
        old.iter().try_for_each(|entry| fs::remove_dir_all(entry.path()))?;
        for entry in fs::read_dir(&made)? {
            let entry = entry?;
            fs::rename(entry.path(), path.join(entry.file_name()))?;
        }
        Ok(written)
    };
    fill().inspect_err(|_| drop(is_new.then(|| fs::remove_dir(path))))
}

fn holds_only(folder: &Path, within: &Path, ours: fn(&Path) -> bool) -> io::Result<bool> {
    fs::read_dir(folder.join(within))?.try_fold(true, |all, entry| {
        let entry = entry?;
        let (path, is_folder) = (within.join(entry.file_name()), entry.file_type()?.is_dir());
        Ok(all && if is_folder { holds_only(folder, &path, ours)? } else { ours(&path) })
    })
}

pub fn refuse_to_replace(path: &Path, force: bool) -> Result<()> {
    ensure!(!is_trace_file(path), "{} is part of a trace; choose another name", path.display());
    ensure!(
        force || !path.exists() || is_stream(path),
        "{} already exists; choose another name, or replace it with --force",
        path.display()
    );
    Ok(())
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {} (name a writable place with -o)", path.display())
}

/// Errors in reading a trace name their own file.
fn naming(path: &Path, error: anyhow::Error) -> anyhow::Error {
    if error.is::<io::Error>() { error.context(cannot_write(path)) } else { error }
}

/// Over the bytes of trace files. It shows only on a terminal, and goes when it is dropped.
pub fn progress_bar(doing: &'static str, files: &[PathBuf]) -> ProgressBar {
    let bytes = files.iter().flat_map(fs::metadata).map(|file| file.len()).sum();
    let style = ProgressStyle::with_template("{msg} {wide_bar} {percent}% {eta} left");
    let style = style.expect("the template is valid");
    ProgressBar::new(bytes)
        .with_style(style)
        .with_message(doing)
        .with_finish(ProgressFinish::AndClear)
}

/// Otherwise Ctrl-C would leave a large hidden draft behind.
fn drafting<R>(draft: &Path, work: impl FnOnce() -> R) -> R {
    let draft = draft.to_owned();
    let remove = move || drop(fs::remove_file(&draft).or_else(|_| fs::remove_dir_all(&draft)));
    child::cleaning_up_if_stopped(remove, work)
}
