//! Each way to install, as docs/install.md gives it, in paths with spaces.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use gputime_tests::locate;

use super::user::User;
use super::{package, read};

const HOME: &str = "my home";
const TRACE: &str = "a cube.gputime";

/// Gives the prefix.
fn unpack_archive(user: &User) -> Option<PathBuf> {
    let (archive, prefix) = (user.download(&package(".tar.gz")?), user.home.join("my tools"));
    read(user.command("mkdir").arg(&prefix));
    let mut tar = user.command("tar");
    read(
        tar.args(["--strip-components=1", "--no-overwrite-dir", "-xf"])
            .arg(archive)
            .arg("-C")
            .arg(&prefix),
    );
    Some(prefix)
}

fn expect_help(user: &User, prefix: &Path) -> Option<()> {
    // Both programs find their files from the search path alone.
    let path = format!("{}:/usr/bin:/bin", prefix.join("bin").display());
    let mut man = user.command(locate::on_path("man")?);
    man.env("PATH", &path).env("MANWIDTH", "200");
    let page = read(man.args(["gputime", "record"]));
    assert!(page.contains("--frame-marker") && page.contains("Record only this many"), "{page}");

    let press_tab = "source \"$0\"; COMP_WORDS=(gputime record --mode sa); COMP_CWORD=3; \
                     _gputime gputime sa --mode; echo \"${COMPREPLY[@]}\"";
    let script = prefix.join("share/bash-completion/completions/gputime");
    assert_eq!(read(user.command("bash").args(["-c", press_tab]).arg(script)), "sample");
    for other in ["fish/vendor_completions.d/gputime.fish", "zsh/site-functions/_gputime"] {
        let script = fs::read_to_string(prefix.join("share").join(other)).unwrap();
        assert!(script.contains("frame-marker"), "{other}");
    }
    Some(())
}

fn expect_licences(folder: &Path) {
    let text = |name| fs::read_to_string(folder.join(name)).expect(name);
    assert!(text("LICENSE-MIT").contains("Permission is hereby granted"));
    assert!(text("LICENSE-APACHE").contains("Version 2.0, January 2004"));
    // Of the command, the probe, the Python module, and C code that a crate bundles.
    let notices = text("THIRD-PARTY-NOTICES");
    for expected in ["\nclap ", "\nrtrb ", "\npyo3 ", "For Zstandard software"] {
        assert!(notices.contains(expected), "{expected}");
    }
    assert!(!notices.contains("\nproptest "));
}

#[test]
fn the_archive_profiles_vkcube_and_has_help_and_licences() {
    let Some(user) = User::with_home(HOME) else { return };
    let Some(prefix) = unpack_archive(&user) else { return };
    user.profiles_vkcube(&prefix.join("bin/gputime"), TRACE.as_ref(), &[]);
    expect_help(&user, &prefix);
    expect_licences(&prefix.join("share/doc/gputime"));
    for file in ["include/gputime.h", "lib/libgputime.so", "lib/pkgconfig/gputime.pc"] {
        assert!(prefix.join(file).is_file(), "{file}");
    }
}

#[test]
fn the_wheel_profiles_vkcube_and_has_help_and_licences() {
    let Some(user) = User::with_home(HOME) else { return };
    let tag = format!("-abi3-manylinux_2_28_{}.whl", std::env::consts::ARCH);
    let Some(wheel) = package(&tag).map(|wheel| user.download(&wheel)) else { return };
    let prefix = user.home.join("my venv");
    read(user.command("python3").args(["-m", "venv"]).arg(&prefix));
    let python = || user.command(prefix.join("bin/python"));
    read(python().args(["-m", "pip", "install", "--no-index"]).arg(wheel));

    user.profiles_vkcube(&prefix.join("bin/gputime"), TRACE.as_ref(), &[]);
    expect_help(&user, &prefix);
    let find = "import gputime, importlib.metadata as m; \
                print(*(f.locate() for f in m.files('gputime') if f.name == 'LICENSE-MIT'))";
    expect_licences(Path::new(&read(python().args(["-c", find]))).parent().unwrap());
}

/// It installs the last commit. Only the build is done as whoever runs the tests, who has Rust.
#[test]
#[ignore = "it makes a release build"]
fn cargo_install_from_git_profiles_vkcube() {
    let Some(user) = User::with_home(HOME) else { return };
    let (clone, prefix) = (user.home.join("the source"), user.home.join("my tools"));
    let workspace = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    read(Command::new("git").args(["clone", "--quiet"]).args([workspace, &clone]));
    let url = format!("file://{}", clone.display()).replace(' ', "%20");
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(&user.home).env_remove("GPUTIME_LINK_ARG");
    cargo.args(["install", "--locked", "--git", &url, "gputime", "--root"]).arg(&prefix);
    assert!(cargo.status().unwrap().success());
    fs::remove_dir_all(clone).unwrap();
    user.profiles_vkcube(&prefix.join("bin/gputime"), TRACE.as_ref(), &[]);
}
