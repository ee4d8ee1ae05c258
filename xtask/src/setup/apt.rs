//! Debian and Ubuntu packages.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use crate::shell;

pub fn install(packages: &[&str]) -> Result<()> {
    let missing: Vec<_> = packages.iter().copied().filter(|name| !is_installed(name)).collect();
    if missing.is_empty() {
        return Ok(());
    }
    let names = missing.join(" ");
    eprintln!("Installing {names} with apt");
    update(apt_get());
    shell::run(apt_get().args(["install", "--yes", "--no-install-recommends"]).args(missing))
        .with_context(|| format!("set-up needs Debian or Ubuntu, and root or sudo, for {names}"))
}

/// Unpacks 32-bit x86 packages and all that they need into `folder`. apt keeps its state for them
/// apart, so the system gains no architecture. The C library stays the system's, as its loader is.
pub fn unpack_i386(packages: &[&str], folder: &Path) -> Result<()> {
    let state = tempfile::tempdir()?;
    fs::create_dir_all(state.path().join("lists/partial"))?;
    fs::create_dir_all(state.path().join("archives/partial"))?;
    let apt_get = || {
        let (mut command, state) = (Command::new("apt-get"), state.path().display());
        command.args(["-qq", "-oAPT::Architecture=i386", "-oAPT::Architectures::=i386"]);
        command.args(["-oAPT::Sandbox::User=root", "-oDebug::NoLocking=1"]);
        command.arg("-oDir::State::status=/dev/null");
        command
            .args([format!("-oDir::State::Lists={state}/lists"), format!("-oDir::Cache={state}")]);
        command
    };
    update(apt_get());
    let download = ["install", "--download-only", "--yes", "--no-install-recommends"];
    shell::run(apt_get().args(download).args(packages))?;
    for entry in fs::read_dir(state.path().join("archives"))? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if name.ends_with(".deb") && !name.starts_with("libc6_") {
            shell::run(Command::new("dpkg").arg("--extract").arg(entry.path()).arg(folder))?;
        }
    }
    Ok(())
}

/// One broken source fails the update, though the others may have what we need.
fn update(mut apt_get: Command) {
    if let Err(error) = shell::run(apt_get.arg("update")) {
        eprintln!("xtask: {error:#}");
    }
}

fn is_installed(package: &str) -> bool {
    let mut query = Command::new("dpkg-query");
    query.args(["--show", "--showformat", "${db:Status-Status}\n", package]).output().is_ok_and(
        |output| String::from_utf8_lossy(&output.stdout).lines().any(|line| line == "installed"),
    )
}

fn apt_get() -> Command {
    let is_root = fs::metadata("/proc/self").is_ok_and(|process| process.uid() == 0);
    let mut command = Command::new(if is_root { "env" } else { "sudo" });
    command.args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]);
    command
}
