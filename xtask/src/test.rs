//! `cargo xtask test`.

use std::process::Command;

use anyhow::Result;
use gputime_tests::locate::Tools;

use crate::shell::{self, cargo};
use crate::{dist, page, setup};

#[derive(clap::Args)]
pub struct Options {
    /// Run only the end-to-end tests whose names contain this, and no other check
    filter: Option<String>,
}

pub fn run(options: &Options) -> Result<()> {
    setup::everything()?;
    page::install()?;
    // So all tests run on a probe that is linked as the shipped one is.
    dist::link_against_oldest()?;
    if options.filter.is_none() {
        lint()?;
    }
    // The end-to-end tests run these packages' binaries, which `cargo test` need not build.
    dist::build_for_tests()?;
    match &options.filter {
        Some(filter) => shell::run(cargo("test --workspace --test end-to-end").arg(filter)),
        // It stops at the first suite that fails, so that the reason is the end of the log.
        None => shell::run(&mut cargo("test --workspace")),
    }
}

fn lint() -> Result<()> {
    shell::run(&mut cargo("fmt --all --check"))?;
    let mut deny = Command::new(Tools::Release.folder().join("bin/cargo-deny"));
    shell::run(deny.current_dir(shell::workspace()).args(["--locked", "check", "licenses"]))?;
    for args in [
        "ruff check --no-cache",
        "ruff format --no-cache --check",
        "mypy --strict --cache-dir /dev/null xtask queries",
        "mypy --strict --cache-dir /dev/null --python-version 3.10 bindings/python/gputime",
        "mypy --strict --cache-dir /dev/null --ignore-missing-imports workloads/cuda",
    ] {
        let mut python = Command::new(Tools::Python.folder().join("bin/python"));
        shell::run(python.current_dir(shell::workspace()).arg("-m").args(args.split(' ')))?;
    }
    page::lint()?;
    shell::run(&mut cargo("clippy --workspace --all-targets -- --deny warnings"))
}
