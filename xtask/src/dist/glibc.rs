//! Links against an old glibc, and checks that what is shipped needs no newer one.

use std::io::Read;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use gputime_tests::locate::{self, Tools};

use crate::{setup, shell};

#[path = "../../link_arg.rs"]
#[allow(dead_code, reason = "the build scripts use the rest")]
mod link_arg;

/// That of RHEL 8, Debian 10 and `manylinux_2_28`. `Tools::Release` has it.
pub const OLDEST: [u32; 2] = [2, 28];

/// Every later Cargo command of this process links the shipped binaries against the old glibc.
pub fn link_against_oldest() -> Result<()> {
    setup::install(Tools::Python)?;
    setup::install(Tools::Release)?;
    let (tools, sysroot) = (Tools::Release.folder(), locate::old_glibc());
    let libraries = sysroot.join("usr/lib64");
    // Debian's compiler looks among its own libraries before the sysroot's. Its libgcc_s needs a
    // new glibc, so that comes from the tools too.
    let options = [
        ("--sysroot=", &sysroot),
        ("-B", &libraries),
        ("-L", &libraries),
        ("-L", &tools.join("lib")),
    ];
    let lines = options.map(|(option, path)| format!("\"{option}{}\"\n", path.display()));
    let file = tools.canonicalize()?.join("link-options");
    fs::write(&file, lines.concat())?;
    // SAFETY: the tasks that call this have started no thread.
    unsafe { env::set_var(link_arg::VARIABLE, format!("@{}", file.display())) };
    Ok(())
}

/// Checks every binary at or below `path`.
pub fn check(path: &Path) -> Result<()> {
    if path.is_dir() {
        return fs::read_dir(path)?.try_for_each(|entry| check(&entry?.path()));
    }
    let mut magic = Vec::new();
    fs::File::open(path)?.take(4).read_to_end(&mut magic)?;
    if magic != b"\x7fELF" {
        return Ok(());
    }
    let mut nm = Command::new("nm");
    let imports = shell::read(nm.args(["--dynamic", "--undefined-only"]).arg(path))?;
    let ([major, minor], too_new) = (OLDEST, too_new(&imports).join(", "));
    ensure!(
        too_new.is_empty(),
        "{} needs what glibc {major}.{minor} lacks: {too_new}",
        path.display()
    );
    Ok(())
}

/// Checks the probe inside this copy of the command, by having it unpacked.
pub fn check_probe(command: &Path) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let mut env = Command::new(command);
    env.args(["env", "--format", "json"])
        .current_dir(&scratch)
        .env("XDG_CACHE_HOME", scratch.path());
    let variables: serde_json::Value = serde_json::from_slice(&env.output()?.stdout)
        .with_context(|| format!("`{} env` failed", command.display()))?;
    let probe = variables[gputime_trace::settings::PROBE].as_str().context("it names no probe")?;
    check(Path::new(probe))
}

/// Among the symbols that `nm` lists.
fn too_new(imports: &str) -> Vec<&str> {
    let is_too_new = |(kind, symbol): &(&str, &str)| match symbol.split_once('@') {
        Some((_, version)) => version.strip_prefix("GLIBC_").is_some_and(|version| {
            let parts: Result<Vec<u32>, _> = version.split('.').map(str::parse).collect();
            !parts.is_ok_and(|parts| parts[..] <= OLDEST[..])
        }),
        // A shared library links even if nothing has the symbol. Python brings its own.
        None => *kind == "U" && !symbol.trim_start_matches('_').starts_with("Py"),
    };
    let symbols = imports.lines().filter_map(|line| line.trim().split_once(' '));
    symbols.filter(is_too_new).map(|(_, symbol)| symbol).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn newer_private_and_unresolved_symbols_are_found() {
        let imports = "  U statx@GLIBC_2.28\n  U read@GLIBC_2.2.5\n  U pipe2@GLIBC_2.9\n  w gettid\n  \
                       U _Py_Dealloc\n  U _Unwind_Resume@GCC_3.0\n  w gettid@GLIBC_2.30\n  \
                       U dlsym@GLIBC_2.34\n  U _dl_sym@GLIBC_PRIVATE\n  U close_range\n";
        let expected =
            ["gettid@GLIBC_2.30", "dlsym@GLIBC_2.34", "_dl_sym@GLIBC_PRIVATE", "close_range"];
        assert_eq!(super::too_new(imports), expected);
    }
}
