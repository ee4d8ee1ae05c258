//! The archive's files on a system whose only C library is the oldest that they claim.

use std::path::{Path, PathBuf};
use std::process::Command;

use gputime_tests::locate::{self, Tools};
use gputime_tests::{Driver, Report, cc};
use tempfile::TempDir;

use super::{after_set_up, dist, read};

/// The command, in a container that has conda-forge's libraries of `tools` and can write `folder`.
fn gputime_on_old_system(tools: Tools, folder: &Path) -> Option<Command> {
    after_set_up()?;
    let (glibc, prefix) = (locate::existing(locate::old_glibc())?, dist()?.join("gputime"));
    let mut bwrap = Command::new(locate::on_path("bwrap")?);
    bwrap.arg("--ro-bind").arg(glibc.join("lib64")).arg("/lib64");
    bwrap.args("--symlink lib64 /lib --proc /proc --dev /dev --tmpfs /tmp".split(' '));
    for (how, path) in [("--ro-bind", &*Tools::root()), ("--ro-bind", &prefix), ("--bind", folder)]
    {
        bwrap.arg(how).args([path, path]);
    }
    let libraries: [PathBuf; 2] = [tools.folder().join("lib"), prefix.join("lib")];
    bwrap.args(["--setenv", "LD_LIBRARY_PATH"]).arg(std::env::join_paths(libraries).unwrap());
    bwrap.env("XDG_CACHE_HOME", folder).current_dir(folder).arg(prefix.join("bin/gputime"));
    Some(bwrap)
}

#[test]
fn opengl_and_the_c_library_work() {
    let folder = TempDir::new().unwrap();
    let Some(mut gputime) = gputime_on_old_system(Tools::Mesa, folder.path()) else { return };
    let (prefix, mesa) = (dist().unwrap().join("gputime"), Tools::Mesa.folder());
    let places = [
        ("@", Tools::Release.folder().join("link-options")),
        ("-idirafter", "/usr/include".into()),
        ("-I", prefix.join("include")),
        ("-L", prefix.join("lib")),
        ("-L", mesa.join("lib")),
    ];
    let places = places.map(|(option, path)| format!("{option}{}", path.display()));
    let libraries = ["-lgputime", "-lEGL", "-lOpenGL", "-Wl,--allow-shlib-undefined"];
    let options = Vec::from_iter(places.iter().map(String::as_str).chain(libraries));
    let Some(program) = cc(include_str!("old_glibc.c"), folder.path().join("program"), &options)
    else {
        return;
    };
    gputime.env("__EGL_VENDOR_LIBRARY_DIRS", mesa.join("share/glvnd/egl_vendor.d"));
    assert_eq!(read(gputime.args(["record", "-o", "trace"]).arg(program)), "2.28");
    let report = Report::of(&folder.path().join("trace"), &["--by", "label"]);
    assert!(report.complete && report.row_with("label", "old").count == 3, "{:#}", report.json);
}

#[test]
fn vulkan_works() {
    let folder = TempDir::new().unwrap();
    let Some(mut gputime) = gputime_on_old_system(Tools::Vulkan, folder.path()) else { return };
    let Some(ffmpeg) = Tools::Programs.program("ffmpeg") else { return };
    gputime.envs(Driver::Current.variables().unwrap()).env_remove("LD_LIBRARY_PATH");
    let args = "-v error -nostdin -init_hw_device vulkan -f lavfi -i testsrc2=size=64x64:rate=3:d=1 \
                -vf format=rgba,hwupload,hflip_vulkan,hwdownload,format=rgba -f null -";
    read(gputime.args(["record", "-o", "trace"]).arg(ffmpeg).args(args.split(' ')));
    let report = Report::of(&folder.path().join("trace"), &[]);
    assert!(report.complete && report.busy_ns > Some(0.0), "{:#}", report.json);
    assert_eq!(report.count("dispatch"), 3);
}
