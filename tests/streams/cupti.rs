//! `--mode command` with a CUPTI at hand, on the simulated driver.

use std::path::PathBuf;

use gputime_tests::{cc, locate, skip_anywhere};
use tempfile::TempDir;

use super::linking::build;
use super::*;

const COMMAND_MODE: &[(&str, &str)] = &[("command", "2")];

pub(super) fn toolkit() -> Option<PathBuf> {
    if Streams::are_simulated() {
        locate::cuda_toolkit()
    } else {
        skip_anywhere("it needs the simulated driver")
    }
}

/// Builds the stand-in for CUPTI, in the folder that comes with it.
pub fn stand_in(fault: &str) -> Option<(String, TempDir)> {
    let (folder, driver) = (TempDir::new().unwrap(), locate::built("libgputime_test_cuda.so")?);
    let (include, fault) =
        (format!("-I{}/include", toolkit()?.display()), format!("-DFAULT={fault}"));
    let options =
        ["-shared", "-fPIC", "-Wl,-soname,libcupti.so.13", &include, &fault, driver.to_str()?];
    let library = cc(include_str!("c/cupti.c"), folder.path().join("libcupti.so.13"), &options)?;
    Some((library.display().to_string(), folder))
}

fn traced(program: Program, fault: &str, check: impl Fn(&Run)) {
    let Some((library, _folder)) = stand_in(fault) else { return };
    in_ways(COMMAND_MODE, program.env("LD_PRELOAD", &library), |run| {
        assert!(run.notice("cupti").unwrap()["text"].to_string().contains(&library));
        check(run);
    });
}

fn kernels_timed(run: &Run) -> u64 {
    run.rows.rows_of_kind("dispatch").map(|row| row.timed).sum()
}

pub fn cupti_times_every_kernel_with_no_markers(api: Api) {
    for name in ["durations", "threads", "many-graphs", "memory-nodes", "updates", "conditional"] {
        println!("in {name}");
        traced(scenario(api, name), "NONE", |run| {
            let truth = run.truth().unwrap();
            assert_eq!([&truth["gates"], &truth["peak_events"]], [0, 0]);
            run.expect_true_kernels();
            for row in run.rows.rows_of_kind("dispatch") {
                let total_ns = truth["kernels"][&row.name]["total_ns"].as_f64();
                assert_eq!((row.timed, row.total_ns), (row.count, total_ns), "{}", row.name);
            }
        });
    }
}

pub fn cupti_loses_nothing_in_forked_workers(api: Api) {
    traced(scenario(api, "workers"), "NONE", |run| {
        run.expect_kernels(&[("worker", 80), ("parent", 80)]);
        assert_eq!(kernels_timed(run), 160);
    });
}

pub fn bad_and_dropped_cupti_records_are_counted(api: Api) {
    for fault in ["TIMESTAMPS", "DROPS"] {
        traced(scenario(api, "durations"), fault, |run| {
            assert_eq!((run.rows.count("dispatch"), kernels_timed(run)), (600, 540));
            assert_eq!((run.rows.complete, run.rows.dropped), (false, 60), "{}", run.output);
            let total_ns = run.rows.row("long").total_ns.unwrap();
            assert!((total_ns / 120e6 - 1.0).abs() < 0.001, "{total_ns}");
        });
    }
}

pub fn a_cupti_record_with_no_call_is_kept(api: Api) {
    traced(scenario(api, "durations"), "STRAYS", |run| {
        assert_eq!((run.rows.count("dispatch"), kernels_timed(run)), (660, 660), "{}", run.output);
    });
}

pub fn a_buffer_that_cupti_holds_at_exit_is_not_freed(api: Api) {
    traced(scenario(api, "steps"), "HOLDS", |run| run.expect_true_kernels());
}

pub fn the_programs_cupti_comes_before_the_systems(api: Api) {
    let toolkit = TempDir::new().unwrap();
    let folder = toolkit.path().join("lib64");
    std::fs::create_dir(&folder).unwrap();
    let fatal = "__attribute__((constructor)) static void load(void) { __builtin_trap(); }";
    for name in ["libcupti.so.12", "libcupti.so.13"] {
        let Some(_) = cc(fatal, folder.join(name), &["-shared", "-fPIC"]) else { return };
    }
    let program = scenario(api, "steps").env("CUDA_HOME", toolkit.path());
    traced(program, "NONE", |run| run.expect_true_kernels());
}

pub fn a_cupti_that_another_tool_holds_leaves_event_pairs(api: Api) {
    let Some((library, _folder)) = stand_in("TAKEN") else { return };
    in_ways(COMMAND_MODE, scenario(api, "steps").env("LD_PRELOAD", library), |run| {
        run.expect_true_kernels();
        assert!(run.notice("no_cupti").unwrap()["text"].to_string().contains("another tool"));
    });
}

pub fn a_program_that_wants_cupti_gets_it(api: Api) {
    let Some((library, folder)) = stand_in("NONE") else { return };
    for before in [0, 10] {
        let (source, options) =
            (include_str!("c/own_profiler.c"), [&format!("-DBEFORE={before}"), &*library]);
        let Some(program) = build(api, source, folder.path().join("program"), &options) else {
            return;
        };
        in_ways(COMMAND_MODE, Program::new(program).env("LD_PRELOAD", &library), |run| {
            run.expect_kernels(&[("linked", before + 20)]);
            assert!(run.output.stdout.contains("seen 20") && kernels_timed(run) > before);
            assert!(run.notice("no_cupti").unwrap()["text"].to_string().contains("the program"));
        });
    }
}

/// The real CUPTI cannot attach to the simulated driver, as it cannot to one that is too old.
pub fn a_cupti_that_does_not_start_leaves_event_pairs(api: Api) {
    let Some(toolkit) = toolkit() else { return };
    let program = scenario(api, "steps").env("LD_PRELOAD", toolkit.join("lib/libcupti.so.13"));
    in_ways(COMMAND_MODE, program, |run| {
        run.expect_true_kernels();
        run.expect_median("forward", 5.0);
        let text = run.notice("no_cupti").unwrap()["text"].to_string();
        assert!(text.contains("libcupti.so.13 failed"), "{text}");
    });
}
