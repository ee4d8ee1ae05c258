//! The packages as users install them, and the places where the probe must then work.

mod foreign;
mod old_glibc;
mod packages;
mod sandbox;
mod user;

use std::path::PathBuf;
use std::process::Command;

use gputime_tests::{Running, locate, skip_anywhere};

/// The folder of what `cargo xtask dist` makes.
pub fn dist() -> Option<PathBuf> {
    Some(locate::built("dist/gputime/bin/gputime")?.ancestors().nth(3)?.into())
}

/// The package whose name ends so.
pub fn package(ending: &str) -> Option<PathBuf> {
    let mut files = dist()?.read_dir().unwrap().map(|entry| entry.unwrap().path());
    Some(files.find(|file| file.to_string_lossy().ends_with(ending)).expect(ending))
}

/// The output of a command that must succeed.
#[track_caller]
pub fn read(command: &mut Command) -> String {
    Running::start(command).finish().expect_success().stdout.trim().into()
}

/// These tests use what set-up installs, which a GPU machine with only the bundle lacks.
fn after_set_up() -> Option<()> {
    if std::env::var_os(locate::TOOLS_VARIABLE).is_some() && !locate::old_glibc().exists() {
        return skip_anywhere("the bundle has no archive, and no old or foreign C library");
    }
    Some(())
}
