//! The Python wheel, which also installs the command and its help.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use gputime_tests::locate::Tools;

use super::{LICENCES, Profile, glibc};
use crate::shell::{self, copy_tree};

/// Puts it in `folder`, with the files of the archive in `prefix`.
pub fn build(prefix: &Path, folder: &Path, profile: Profile) -> Result<()> {
    // `pyproject.toml` names these two, which can only be beside it.
    let sources = shell::workspace().join("bindings/python");
    let staged @ [data, licences] = &["gputime.data", "licenses"].map(|name| sources.join(name));
    staged.iter().try_for_each(|folder| shell::remove_tree(folder))?;
    copy_tree(&prefix.join("bin"), &data.join("scripts"))?;
    copy_tree(&prefix.join("share"), &data.join("data/share"))?;
    copy_tree(&prefix.join(LICENCES), licences)?;
    fs::remove_dir_all(data.join("data/share/doc"))?;

    let ([major, minor], scratch) = (glibc::OLDEST, tempfile::tempdir_in(folder)?);
    let tools = Tools::Python.folder().join("bin");
    let mut maturin = Command::new(tools.join("maturin"));
    maturin
        .current_dir(&sources)
        .args("build --quiet --locked --strip --auditwheel check".split(' '));
    maturin.arg(format!("--compatibility=manylinux_{major}_{minor}"));
    maturin.args((profile == Profile::Release).then_some("--release"));
    // It builds with other settings, and would make Cargo build the workspace's copy again.
    maturin.arg("--target-dir").arg(shell::target()?.join("wheel"));
    let built = shell::run(maturin.arg("--out").arg(scratch.path()));
    staged.iter().try_for_each(|folder| shell::remove_tree(folder))?;
    built?;

    // maturin's own audit leaves out the command.
    let wheel = fs::read_dir(&scratch)?.next().context("maturin made no wheel")??;
    let contents = scratch.path().join("contents");
    let mut unzip = Command::new(tools.join("python"));
    shell::run(unzip.args(["-m", "zipfile", "--extract"]).arg(wheel.path()).arg(&contents))?;
    glibc::check(&contents)?;
    Ok(fs::rename(wheel.path(), folder.join(wheel.file_name()))?)
}
