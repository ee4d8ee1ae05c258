//! The checks of the page's JavaScript. Building `gputime` needs none of this.

use std::process::Command;
use std::{env, fs};

use anyhow::Result;
use gputime_tests::locate::Tools;

use crate::shell;

const FOLDER: &str = "crates/cli/page";

/// Installs the checkers and the browser's driver, unless the lock file's versions are there.
pub fn install() -> Result<()> {
    let folder = shell::workspace().join(FOLDER);
    let (wanted, receipt) =
        (fs::read(folder.join("package-lock.json"))?, folder.join("node_modules/installed.json"));
    if fs::read(&receipt).is_ok_and(|installed| installed == wanted) {
        return Ok(());
    }
    shell::run(tool("npm")?.args(["ci", "--ignore-scripts", "--no-audit"]).current_dir(folder))?;
    Ok(fs::write(receipt, wanted)?)
}

pub fn lint() -> Result<()> {
    shell::run(tool("tsc")?.args(["--project", FOLDER]))?;
    for (name, options) in [
        ("eslint", format!("--config {FOLDER}/eslint.config.js")),
        ("prettier", format!("--check --config {FOLDER}/package.json")),
    ] {
        shell::run(tool(name)?.args(options.split(' ')).args([FOLDER, "tests/view"]))?;
    }
    Ok(())
}

/// One of Node's programs or of the page's packages, to be run in the workspace.
fn tool(name: &str) -> Result<Command> {
    let ours = [
        Tools::Node.folder().join("bin"),
        shell::workspace().join(FOLDER).join("node_modules/.bin"),
    ];
    let others = env::var_os("PATH").unwrap_or_default();
    let mut command = Command::new(name);
    command.env("PATH", env::join_paths(ours.into_iter().chain(env::split_paths(&others)))?);
    command.current_dir(shell::workspace());
    Ok(command)
}
