//! `cargo xtask dist`: what users install.

mod glibc;
mod notices;
mod wheel;

use std::env::consts::ARCH;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use crate::shell::{self, cargo, copy_stripped};
pub use glibc::link_against_oldest;

const VERSION: &str = env!("CARGO_PKG_VERSION");
const PREFIX: &str = "gputime";
const LICENCES: &str = "share/doc/gputime";

/// Where each shell looks for them, below a prefix.
const COMPLETIONS: [(&str, &str); 3] = [
    ("bash", "share/bash-completion/completions/gputime"),
    ("fish", "share/fish/vendor_completions.d/gputime.fish"),
    ("zsh", "share/zsh/site-functions/_gputime"),
];

#[derive(Clone, Copy, PartialEq)]
pub enum Profile {
    Release,
    Debug,
}

#[derive(clap::Args)]
pub struct Options {
    /// Make the unoptimised packages that the tests install, in target/debug/dist
    #[arg(long)]
    debug: bool,
}

pub fn run(options: &Options) -> Result<()> {
    link_against_oldest()?;
    if options.debug {
        return build_for_tests();
    }
    let dist = shell::workspace().join("dist");
    build(&dist, Profile::Release)?;
    add_archive(&dist)?;
    shell::run(Command::new("ls").arg(dist))
}

/// It builds the whole workspace too.
pub fn build_for_tests() -> Result<()> {
    let dist = shell::target()?.join("debug/dist");
    build(&dist, Profile::Debug)?;
    add_archive(&dist)
}

/// Fills `folder` anew with the wheel and `gputime/`, which is laid out as `/usr/local` is. It
/// fails unless [`link_against_oldest`] came first.
pub fn build(folder: &Path, profile: Profile) -> Result<()> {
    let (args, built) = match profile {
        Profile::Release => ("build --release --locked -p gputime -p gputime-c", "release"),
        Profile::Debug => ("build --workspace", "debug"),
    };
    shell::run(&mut cargo(args))?;
    let built = shell::target()?.join(built);
    remove_last_build(folder)?;
    let prefix = folder.join(PREFIX);
    let command = prefix.join("bin/gputime");
    copy_stripped(&built.join("gputime"), &command)?;
    add_c_library(&built, &prefix)?;
    glibc::check(&prefix)?;
    glibc::check_probe(&command)?;
    add_help(&command, &prefix)?;
    add_licences(&prefix.join(LICENCES))?;
    wheel::build(&prefix, folder, profile)
}

/// Packs the `gputime/` that [`build`] left in `folder`.
fn add_archive(folder: &Path) -> Result<()> {
    let mut tar = Command::new("tar");
    tar.current_dir(folder).args(["--owner=0", "--group=0", "--mode=u+w,go=rX", "--sort=name"]);
    shell::run(tar.args(["-czf", &format!("gputime-{VERSION}-{ARCH}-linux.tar.gz"), PREFIX]))
}

/// A wheel of another version or tag would make `pip install dist/*.whl` fail.
fn remove_last_build(folder: &Path) -> Result<()> {
    for entry in fs::read_dir(folder).into_iter().flatten() {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if name.starts_with("gputime-") && (name.ends_with(".whl") || name.ends_with(".tar.gz")) {
            fs::remove_file(entry.path())?;
        }
    }
    shell::remove_tree(&folder.join(PREFIX))
}

fn write(path: &Path, text: &str) -> Result<()> {
    fs::create_dir_all(path.parent().expect("it is inside a folder"))?;
    fs::write(path, text).with_context(|| format!("cannot write {}", path.display()))
}

fn add_c_library(built: &Path, prefix: &Path) -> Result<()> {
    let (sources, library) =
        (shell::workspace().join("bindings/c"), prefix.join("lib/libgputime.so"));
    copy_stripped(&built.join("libgputime.so"), &library.with_extension("so.0"))?;
    symlink("libgputime.so.0", library)?;
    let config =
        cbindgen::Config::from_file(sources.join("cbindgen.toml")).map_err(anyhow::Error::msg)?;
    let header = cbindgen::Builder::new().with_config(config).with_src(sources.join("src/lib.rs"));
    header
        .generate()
        .context("cannot make the header")?
        .write_to_file(prefix.join("include/gputime.h"));
    let description = fs::read_to_string(sources.join("gputime.pc"))?.replace("VERSION", VERSION);
    write(&prefix.join("lib/pkgconfig/gputime.pc"), &description)
}

fn add_help(command: &Path, prefix: &Path) -> Result<()> {
    for (shell, path) in COMPLETIONS {
        let script = shell::read(Command::new(command).args(["completions", shell]))?;
        write(&prefix.join(path), &script)?;
    }
    shell::run(Command::new(command).arg("man-pages").arg(prefix.join("share/man/man1")))
}

fn add_licences(folder: &Path) -> Result<()> {
    write(&folder.join("THIRD-PARTY-NOTICES"), &notices::text()?)?;
    for name in ["LICENSE-APACHE", "LICENSE-MIT"] {
        fs::copy(shell::workspace().join(name), folder.join(name))?;
    }
    Ok(())
}
