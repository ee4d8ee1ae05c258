//! Builds the probe, so that the binary can embed it: `cargo install` copies only binaries.

#[path = "../../xtask/link_arg.rs"]
mod link_arg;

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

/// What the probe is made from, relative to the workspace.
const SOURCES: &[&str] =
    &["crates/probe", "crates/measure", "crates/trace", "Cargo.toml", "Cargo.lock"];

/// Through these, clippy or a coverage tool that drives the outer build would drive ours too.
const OUTER_TOOLS: &[&str] = &["RUSTC_WORKSPACE_WRAPPER", "RUSTC_WRAPPER", "CLIPPY_ARGS"];

fn main() {
    let variable = |name| env::var_os(name).unwrap_or_else(|| panic!("cargo sets {name}"));
    let workspace = PathBuf::from(variable("CARGO_MANIFEST_DIR")).join("../..");
    let out = PathBuf::from(variable("OUT_DIR"));
    let target = variable("TARGET");
    for source in SOURCES {
        println!("cargo::rerun-if-changed={}", workspace.join(source).display());
    }

    // The outer cargo has locked its own folder. One beside it serves every profile, and a second
    // keeps a plain build and one by `cargo xtask` from undoing each other's probe.
    let link_arg = link_arg::apply();
    let name = if link_arg.is_some() { "embedded-portable" } else { "embedded" };
    let profile_dir = out.ancestors().nth(3).filter(|dir| dir.join(".cargo-lock").exists());
    let target_dir = profile_dir.map_or(out.join("probe"), |dir| dir.with_file_name(name));

    let mut cargo = Command::new(variable("CARGO"));
    cargo.current_dir(&workspace);
    cargo.args(["rustc", "--locked", "--package", "gputime-probe", "--profile", "probe"]);
    cargo.arg("--target").arg(&target).arg("--target-dir").arg(&target_dir);
    cargo.arg("--").args(link_arg.map(|arg| format!("-Clink-arg={arg}")));
    cargo.env("CARGO_BUILD_BUILD_DIR", &target_dir);
    for name in OUTER_TOOLS {
        cargo.env(name, "");
    }
    assert!(cargo.status().expect("cargo runs").success(), "the probe did not build");

    let built = target_dir.join(target).join("probe/libgputime_probe.so");
    let probe = fs::read(built).expect("the probe was just built");
    fs::write(out.join("probe.so"), &probe).expect("OUT_DIR is writable");
    println!("cargo::rustc-env=PROBE_HASH={:016x}", xxhash_rust::xxh3::xxh3_64(&probe));
}
