//! The ways in which a C program can be bound to the driver.

use std::path::PathBuf;

use gputime_tests::{cc, locate};
use tempfile::TempDir;

use super::*;

const LINKED: &str = include_str!("c/linked.c");

/// Compiles a source after `gpu.h`. It is linked to our library, whose soname is the real one's.
pub fn build(api: Api, source: &str, output: PathBuf, options: &[&str]) -> Option<PathBuf> {
    let library = locate::built(&format!("libgputime_test_{api}.so"))?;
    let ours = [library.to_str().unwrap(), "-ldl", if api == "hip" { "-DHIP" } else { "-UHIP" }];
    cc(&[include_str!("c/gpu.h"), source].concat(), output, &[options, &ours].concat())
}

fn expect_linked(run: &Run) {
    run.expect_kernels(&[("linked", 1111)]);
    assert!(run.rows.row("linked").timed > 0);
}

fn linked_with(api: Api, options: &[&str]) {
    println!("with {options:?}");
    let folder = TempDir::new().unwrap();
    let Some(program) = build(api, LINKED, folder.path().join("linked"), options) else { return };
    // The real driver maps memory where the sanitizer keeps a gap, and frees little at exit.
    let program = Program::new(program).env("ASAN_OPTIONS", "protect_shadow_gap=0:detect_leaks=0");
    sampled(program.env("GMON_OUT_PREFIX", folder.path().join("gmon")), expect_linked);
}

pub fn linked_symbols_are_hooked(api: Api) {
    for options in
        [&["-Wl,-z,lazy"][..], &["-Wl,-z,now,-z,relro"], &["-fno-plt"], &["-fno-pie", "-no-pie"]]
    {
        linked_with(api, options);
    }
    // It has its own `__gmon_start__`.
    linked_with(api, &["-pg"]);
}

pub fn a_program_with_address_sanitizer_is_recorded(api: Api) {
    linked_with(api, &["-fsanitize=address"]);
}

pub fn a_plugin_that_brings_the_driver_is_hooked(api: Api) {
    let folder = TempDir::new().unwrap();
    let plugin = build(api, LINKED, folder.path().join("plugin.so"), &["-shared", "-fPIC"]);
    let host = cc(include_str!("c/host.c"), folder.path().join("host"), &["-ldl"]);
    let (Some(plugin), Some(host)) = (plugin, host) else { return };
    for flags in [libc::RTLD_LAZY, libc::RTLD_NOW, libc::RTLD_NOW | libc::RTLD_DEEPBIND] {
        println!("with flags {flags}");
        sampled(Program::new(&host).args([&plugin]).args([flags.to_string()]), expect_linked);
    }
}

pub fn a_second_interposer_still_finds_the_next(api: Api) {
    let (folder, shared) = (TempDir::new().unwrap(), ["-shared", "-fPIC"]);
    let tool = build(api, include_str!("c/interposer.c"), folder.path().join("tool.so"), &shared);
    let program = build(api, LINKED, folder.path().join("linked"), &[]);
    let (Some(tool), Some(program)) = (tool, program) else { return };
    sampled(Program::new(program).env("LD_PRELOAD", tool), |run| {
        expect_linked(run);
        assert!(run.output.stdout.contains("interposed 1111"), "{}", run.output);
    });
}

pub fn what_is_absent_stays_null(api: Api) {
    let Some(streams) = Streams::new() else { return };
    let source = include_str!("c/absent.c");
    let Some(program) = cc(source, streams.folder().join("absent"), &["-ldl"]) else { return };
    let soname = if api == "hip" { "libamdhip64.so.7" } else { "libcuda.so.1" };
    let Some(profile) = streams.run(Program::new(program).args([soname])).profile() else { return };
    let lines: Vec<_> = profile.output.stdout.lines().collect();
    assert_eq!(lines[..2], ["0 0 0", &"01 ".repeat(8)]);
    assert!(lines[3].contains("10"), "{}", profile.output);
}
