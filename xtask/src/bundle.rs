//! `cargo xtask gpu-bundle`: the tests and benchmarks, for a machine with only a GPU driver.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use gputime_tests::locate::Tools;
use serde_json::Value;

use crate::shell::{self, cargo, copy_stripped as copy};
use crate::{dist, setup};

/// From the Vulkan tools. Only the tests need these, so they travel compressed.
const VALIDATION_FILES: [&str; 4] = [
    "share/vulkan/explicit_layer.d/VkLayer_khronos_validation.json",
    "lib/libVkLayer_khronos_validation.so",
    "lib/libstdc++.so.6",
    "lib/libgcc_s.so.1",
];

/// Containers often lack these. NVIDIA's Vulkan driver opens the first two, and the C programs of
/// the tests and benchmarks link to the others.
const LOADERS: [&str; 5] =
    ["libGLdispatch.so.0", "libEGL.so.1", "libOpenGL.so.0", "libGLESv2.so.2", "libOpenCL.so.1"];
const HEADER_FOLDERS: [&str; 6] = ["CL", "EGL", "GL", "GLES2", "GLES3", "KHR"];
const LOADER_PACKAGES: [&str; 5] =
    ["libegl-dev", "libgl-dev", "libgles-dev", "libopengl-dev", "ocl-icd-opencl-dev"];

#[derive(clap::Args)]
pub struct Options {
    /// Pack only what `run bench cuda|opencl|gl|start-up` needs: no tests, and nothing of Vulkan
    #[arg(long)]
    small: bool,
}

pub fn run(options: &Options) -> Result<()> {
    let bundle = shell::target()?.join("gpu-bundle");
    shell::remove_tree(&bundle)?;
    dist::link_against_oldest()?;
    if !options.small {
        add_tests_and_vulkan(&bundle)?;
    }
    add_loaders_and_headers(&bundle)?;
    copy(&shell::build_gputime()?, &bundle.join("bin/gputime"))?;
    copy(&std::env::current_exe()?, &bundle.join("bin/xtask"))?;
    let programs = shell::workspace().join("workloads/cuda");
    shell::copy_tree(&programs, &bundle.join("bin/cuda"))?;

    let script = bundle.join("run");
    fs::write(&script, include_str!("bundle.sh"))?;
    fs::set_permissions(&script, fs::Permissions::from_mode(0o755))?;
    shell::run(Command::new("du").arg("-sh").arg(&bundle))
}

fn add_loaders_and_headers(bundle: &Path) -> Result<()> {
    setup::apt::install(&LOADER_PACKAGES)?;
    let system = PathBuf::from(format!("/usr/lib/{}-linux-gnu", std::env::consts::ARCH));
    for name in LOADERS {
        let library = bundle.join("lib").join(name);
        copy(&system.join(name), &library)?;
        // The name that `cc -l` looks for.
        symlink(name, library.with_extension(""))?;
    }
    let include = bundle.join("include");
    fs::create_dir_all(&include)?;
    let mut command = Command::new("cp");
    shell::run(command.arg("-RL").args(HEADER_FOLDERS).arg(include).current_dir("/usr/include"))
}

fn add_tests_and_vulkan(bundle: &Path) -> Result<()> {
    setup::software_driver()?;
    let release = shell::build_release()?;
    shell::run(&mut cargo("build --release --package gputime-test-*"))?;
    let libraries =
        ["libgputime_test_cuda.so", "libgputime_test_hip.so", "libgputime_test_layer.so"];
    for name in libraries.into_iter().chain(["gputime-workload"]) {
        copy(&release.join(name), &bundle.join("bin").join(name))?;
    }
    dist::build(&bundle.join("bin/dist"), dist::Profile::Release)?;
    copy(&build_tests()?, &bundle.join("bin/tests"))?;

    let vulkan = Tools::Vulkan.folder();
    copy(&vulkan.join("lib/libvulkan.so.1"), &bundle.join("lib/libvulkan.so.1"))?;
    let staged = tempfile::tempdir()?;
    for name in VALIDATION_FILES {
        copy(&vulkan.join(name), &staged.path().join(name))?;
    }
    let archive = bundle.join("validation.tar.gz");
    shell::run(Command::new("tar").arg("-czf").arg(archive).arg(".").current_dir(&staged))
}

fn build_tests() -> Result<PathBuf> {
    let args = "test --release --package gputime-tests --test end-to-end --no-run";
    let messages = shell::read(cargo(args).arg("--message-format=json-render-diagnostics"))?;
    messages
        .lines()
        .filter_map(|line| serde_json::from_str::<Value>(line).ok())
        .find_map(|message| message["executable"].as_str().map(PathBuf::from))
        .context("Cargo built no test binary")
}
