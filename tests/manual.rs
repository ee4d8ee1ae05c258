//! The manual's guides, run on stand-ins for the reader's programs.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use gputime_tests::{Program, Running, Streams, Xvfb, locate};
use tempfile::TempDir;

const GUIDES: &str = include_str!("../docs/guides.md");

/// With a kernel in place of the range that ends a step. The old revision is the slower.
const PYTHON: &str = r#"case $1 in old/*) gemm=900;; *) gemm=600;; esac
exec gputime-workload cuda script $(for _ in $(seq 30); do echo spin:gemm:$gemm spin:step:90 submit; done)"#;

fn add_script(path: &Path, text: &str) {
    fs::write(path, format!("#!/bin/sh\n{text}\n")).unwrap();
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn every_command_of_the_guides_succeeds() {
    let (Some(display), Some(streams), Some(_)) =
        (Xvfb::start(), Streams::new(), locate::on_path("vkcube"))
    else {
        return;
    };
    let (folder, gputime) = (TempDir::new().unwrap(), locate::built("gputime").unwrap());
    let (here, binaries) = (folder.path(), gputime.parent().unwrap());
    add_script(&here.join("game"), "exec vkcube --c 60 --width 64 --height 64");
    add_script(
        &here.join("python"),
        &format!("export LD_LIBRARY_PATH='{}'\n{PYTHON}", streams.folder().display()),
    );
    add_script(&here.join("torchrun"), "RANK=0 python $3 & RANK=1 python $3; wait");
    let path =
        format!("{}:{}:{}", here.display(), binaries.display(), std::env::var("PATH").unwrap());

    let blocks = GUIDES.split("```sh\n").skip(1).map(|rest| rest.split("```").next().unwrap());
    let commands = Vec::from_iter(blocks.flat_map(str::lines));
    assert!(commands.len() > 20, "{commands:?}");
    for command in commands {
        let shell = display.show(Program::new("sh").args(["-c", command])).env("PATH", &path);
        let output = Running::start(shell.command().unwrap().current_dir(here)).finish();
        assert!(
            output.status.success() && !output.stderr.contains("no GPU work was recorded"),
            "{command}\n{output}"
        );
    }
    for made in ["game.html", "spike.pftrace", "gpu.md", "out.csv", "kernels.csv"] {
        assert!(here.join(made).metadata().unwrap().len() > 100, "{made}");
    }
}
