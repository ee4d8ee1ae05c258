//! Running other programs, and Cargo above all.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

pub fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is in the workspace")
}

/// Runs a command that must succeed.
pub fn run(command: &mut Command) -> Result<()> {
    read(command.stdout(Stdio::inherit())).map(drop)
}

/// Runs a command that must succeed, and returns its standard output.
pub fn read(command: &mut Command) -> Result<String> {
    let words = std::iter::once(command.get_program()).chain(command.get_args());
    let line = words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ");
    let output = command.stdin(Stdio::inherit()).stderr(Stdio::inherit()).output();
    let output = output.with_context(|| format!("cannot run `{line}`"))?;
    ensure!(output.status.success(), "`{line}` failed ({})", output.status);
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// A Cargo command for the workspace, with arguments separated by spaces.
pub fn cargo(args: &str) -> Command {
    let mut command = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
    command.current_dir(workspace()).args(args.split_whitespace());
    // `cargo run` sets these for us, and build scripts that watch them would run again.
    for (name, _) in std::env::vars_os() {
        if name.to_str().is_some_and(|name| name.starts_with("CARGO_PKG_")) {
            command.env_remove(name);
        }
    }
    command
}

/// Cargo's build folder.
pub fn target() -> Result<PathBuf> {
    let metadata = read(&mut cargo("metadata --no-deps --format-version 1"))?;
    let metadata: serde_json::Value = serde_json::from_str(&metadata)?;
    Ok(metadata["target_directory"].as_str().context("Cargo names no target folder")?.into())
}

/// Builds `gputime` and `gputime-workload` optimised, and returns their folder.
pub fn build_release() -> Result<PathBuf> {
    run(&mut cargo("build --release --package gputime --package gputime-workloads"))?;
    Ok(target()?.join("release"))
}

/// Builds `gputime` alone, optimised, and returns its path.
pub fn build_gputime() -> Result<PathBuf> {
    run(&mut cargo("build --release --package gputime"))?;
    Ok(target()?.join("release/gputime"))
}

/// Copies a file, without its symbols if it is a binary.
pub fn copy_stripped(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir_all(to.parent().expect("it is inside a folder"))?;
    fs::copy(from, to).with_context(|| format!("cannot copy {}", from.display()))?;
    if to.extension().is_none_or(|extension| extension != "json") {
        run(Command::new("strip").arg(to))?;
    }
    Ok(())
}

/// Copies a folder to a path where there is nothing yet.
pub fn copy_tree(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir_all(to.parent().expect("it is inside a folder"))?;
    run(Command::new("cp").arg("-R").args([from, to]))
}

/// Removes a folder of build products, if it is there.
pub fn remove_tree(folder: &Path) -> Result<()> {
    if folder.exists() {
        fs::remove_dir_all(folder)
            .with_context(|| format!("cannot remove {}", folder.display()))?;
    }
    Ok(())
}
