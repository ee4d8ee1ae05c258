//! Debian and Ubuntu packages.

use std::os::unix::fs::MetadataExt;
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
    // One broken source fails the update, though the others may have what we need.
    if let Err(error) = shell::run(apt_get().arg("update")) {
        eprintln!("xtask: {error:#}");
    }
    shell::run(apt_get().args(["install", "--yes", "--no-install-recommends"]).args(missing))
        .with_context(|| format!("set-up needs Debian or Ubuntu, and root or sudo, for {names}"))
}

fn is_installed(package: &str) -> bool {
    let mut query = Command::new("dpkg-query");
    query.args(["--show", "--showformat", "${db:Status-Status}\n", package]).output().is_ok_and(
        |output| String::from_utf8_lossy(&output.stdout).lines().any(|line| line == "installed"),
    )
}

fn apt_get() -> Command {
    let is_root = std::fs::metadata("/proc/self").is_ok_and(|process| process.uid() == 0);
    let mut command = Command::new(if is_root { "env" } else { "sudo" });
    command.args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]);
    command
}
