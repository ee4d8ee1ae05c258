//! For the build scripts of all that is shipped: how `cargo xtask` links it against an old glibc.
//! `RUSTFLAGS` would do too, but would make Cargo build every dependency again.

/// One more argument for the C compiler that links.
pub const VARIABLE: &str = "GPUTIME_LINK_ARG";

/// Gives it to the package being built, and returns it.
pub fn apply() -> Option<String> {
    println!("cargo::rerun-if-env-changed={VARIABLE}");
    std::env::var(VARIABLE).ok().inspect(|arg| println!("cargo::rustc-link-arg={arg}"))
}
