//! The environment that gets the probe into a program.

use std::collections::HashMap;
use std::path::Path;
use std::process::Command;

use crate::{BINARY, gputime, run};

const OUTER: [&str; 9] =
    ["record", "--api", "vulkan,hip", "--frame-marker", "step*", "--start", "3", "--count", "2"];

/// What a program sees that is started by `command`.
fn environment(command: &mut Command) -> HashMap<String, String> {
    let printed = run(command.args(["env", "-0"])).stdout;
    let pairs = printed.split('\0').filter_map(|pair| pair.split_once('='));
    pairs.map(|(name, value)| (name.into(), value.into())).collect()
}

#[test]
fn options_reach_the_probe_and_those_of_an_outer_run_do_not() {
    let dir = tempfile::tempdir().unwrap();
    let names = ["GPUTIME_API", "GPUTIME_FRAME_MARKER", "GPUTIME_START", "GPUTIME_COUNT"];
    let outer = environment(gputime(dir.path()).args(OUTER));
    assert_eq!(names.map(|name| &*outer[name]), ["vulkan,hip", "step*", "3", "2"]);

    let by_env = ["sh", "-c", "eval \"$(\"$0\" env)\"; exec \"$@\"", BINARY];
    for inner in [&[BINARY, "record"][..], &by_env] {
        let inner = environment(gputime(dir.path()).args(OUTER).args(inner));
        assert!(names.iter().all(|&name| !inner.contains_key(name)), "{inner:?}");
        for name in ["LD_PRELOAD", "NVTX_INJECTION64_PATH", "ASAN_OPTIONS"] {
            assert_eq!(inner[name], outer[name]);
        }
    }
}

#[test]
fn only_the_chosen_apis_are_hooked_and_the_users_preloads_stay_first() {
    let dir = tempfile::tempdir().unwrap();
    let nested = |api| {
        let args = ["record", BINARY, "record", "--api", api];
        environment(gputime(dir.path()).env("LD_PRELOAD", "libm.so.6 libdl.so.2").args(args))
    };
    let (vulkan, cuda) = (nested("vulkan"), nested("cuda"));
    assert_eq!(vulkan["LD_PRELOAD"], "libm.so.6:libdl.so.2");
    assert!(vulkan.contains_key("GPUTIME_LAYER") && !vulkan.contains_key("NVTX_INJECTION64_PATH"));
    let probe = &cuda["NVTX_INJECTION64_PATH"];
    let preloads = cuda["LD_PRELOAD"].replace("$PLATFORM/", "");
    assert_eq!(preloads, format!("libm.so.6:libdl.so.2:{probe}"));
    assert!(Path::new(probe).is_file() && !cuda.contains_key("GPUTIME_LAYER"));
}

#[test]
fn another_nvtx_tool_keeps_the_ranges() {
    let dir = tempfile::tempdir().unwrap();
    let name = "NVTX_INJECTION64_PATH";
    let ran = run(gputime(dir.path()).env(name, "/their.so").args(["record", "printenv", name]));
    assert_eq!(ran.stdout, "/their.so\n");
    assert_eq!(ran.stderr.matches("NVTX ranges go to /their.so").count(), 1);
}

#[test]
fn the_probe_is_preloaded_from_a_path_that_the_loader_can_take() {
    let dir = tempfile::tempdir().unwrap();
    for cache in ["my cache", "a:b", "$LIB"] {
        let mut command = gputime(dir.path());
        command.env("XDG_CACHE_HOME", dir.path().join(cache));
        let ran = run(command.args(["record", "cat", "/proc/self/maps"]));
        assert!(ran.stdout.contains("libgputime_probe.so") && !ran.stdout.contains(cache));
    }
}

#[test]
fn a_program_built_with_address_sanitizer_starts() {
    let dir = tempfile::tempdir().unwrap();
    std::fs::write(dir.path().join("main.c"), "int main(void) { return 7; }").unwrap();
    let built = run(Command::new("cc").current_dir(&dir).args(["-fsanitize=address", "main.c"]));
    assert_eq!(built.code, Some(0), "{}", built.stderr);
    let mut command = gputime(dir.path());
    let ran = run(command.env("ASAN_OPTIONS", "detect_leaks=0").args(["record", "./a.out"]));
    assert_eq!(ran.code, Some(7), "{}", ran.stderr);
}

#[test]
fn an_empty_window_is_explained() {
    let dir = tempfile::tempdir().unwrap();
    let said = run(gputime(dir.path()).args(OUTER).arg("true")).stderr;
    assert!(said.contains("before frame 3") && said.contains("named 'step*'"), "{said}");
    for bad in [["--count", "0"], ["--start", "-1"], ["--frame-marker", ""], ["--api", "metal"]] {
        assert_eq!(run(gputime(dir.path()).arg("record").args(bad).arg("true")).code, Some(125));
    }
}
