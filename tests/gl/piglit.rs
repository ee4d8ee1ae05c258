//! Piglit's programs give the same verdicts profiled as bare.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, thread};

use gputime_tests::{Program, Report, Running, locate};
use tempfile::TempDir;

use super::*;

/// The programs whose names hold one of these are run.
const TOPICS: &[&str] = &[
    "arb_clear_texture",
    "arb_copy_buffer",
    "arb_draw_indirect",
    "begin-end",
    "beginend",
    "clearbuffer-",
    "conditional",
    "create-queries",
    "debug",
    "display-list",
    "displaylist",
    "dlist",
    "indirect-compute",
    "multidraw",
    "occlusion",
    "pipeline_statistics",
    "program_binary",
    "query_buffer",
    "separate_shader",
    "transform_feedback",
];

/// Those that need a window or OpenCL, that are slow, or whose verdict depends on timing.
const LEFT_OUT: &[&str] =
    &["400-combinations", "cl-", "cs-probe", "egl", "glx", "max", "statistics_query-comp"];

fn folder() -> Option<PathBuf> {
    locate::existing(format!("/usr/lib/{}-linux-gnu/piglit", env::consts::ARCH).into())
}

fn programs(is_wanted: impl Fn(&str) -> bool) -> Option<Vec<(String, Program)>> {
    let folder = folder()?;
    let entries = folder.join("bin").read_dir().unwrap();
    let mut names: Vec<_> =
        entries.map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    let program = |name: String| {
        let program = Program::new(folder.join("bin").join(&name)).args(["-auto", "-fbo"]);
        let program = program.env("PIGLIT_PLATFORM", "surfaceless_egl");
        Some((name, Stack::Llvmpipe.run(program.env("PIGLIT_SOURCE_DIR", &folder))?))
    };
    names.into_iter().filter(|name| is_wanted(name)).map(program).collect()
}

/// The exit status, and the results of the subtests and of the whole.
fn verdict(running: Running) -> String {
    let output = running.finish();
    let results = output.stdout.lines().filter(|line| line.starts_with("PIGLIT:"));
    format!("{} {}", output.status, results.collect::<String>())
}

fn start(command: Option<Command>) -> Option<Running> {
    Some(Running::start(&mut command?))
}

/// Whether it passes. Its runs overlap, since some programs sleep for seconds.
fn same_verdict(name: &str, program: &Program, way: Way, trace: &Path) -> Option<bool> {
    let bare = start(program.command())?;
    let profiled = start(way.apply(program.clone()).record_command(trace))?;
    let bare = verdict(bare);
    assert_eq!(verdict(profiled), bare, "{name} in the way {way:?}, then bare");
    Some(bare.contains(r#""result": "pass""#))
}

/// The report of all the traces in a folder.
fn report(traces: &TempDir) -> Report {
    let paths: Vec<_> = traces.path().read_dir().unwrap().map(|it| it.unwrap().path()).collect();
    let others: Vec<_> = paths[1..].iter().map(|path| path.to_str().unwrap()).collect();
    Report::of(&paths[0], &others)
}

#[test]
fn timer_queries() {
    let Some(programs) = programs(|name| name.contains("timer_query")) else { return };
    let traces = &TempDir::new().unwrap();
    let passes: Option<Vec<_>> = thread::scope(|scope| {
        let mut threads = Vec::new();
        for (name, program) in &programs {
            for way in [Way::Command, Way::ImmediateCommand] {
                let trace = traces.path().join(format!("{name}-{way:?}"));
                threads.push(scope.spawn(move || same_verdict(name, program, way, &trace)));
            }
        }
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    let Some(passes) = passes else { return };
    let passed = passes.iter().filter(|&&passes| passes).count();
    assert!(programs.len() >= 5 && 2 * passed > passes.len(), "{passes:?}");
    assert!(report(traces).rows_of_kind("draw").any(|row| row.timed > 0));
}

#[test]
fn queries_lists_feedback_and_more() {
    let holds = |name: &str, parts: &[&str]| parts.iter().any(|part| name.contains(part));
    let Some(programs) = programs(|name| holds(name, TOPICS) && !holds(name, LEFT_OUT)) else {
        return;
    };
    let traces = TempDir::new().unwrap();
    let mut passed = 0;
    let ways = [Way::Command, Way::ImmediateCommand].into_iter().cycle();
    for ((name, program), way) in programs.iter().zip(ways) {
        let Some(passes) = same_verdict(name, program, way, &traces.path().join(name)) else {
            return;
        };
        passed += usize::from(passes);
    }
    let recorded = report(&traces).processes.len();
    println!("of {}, {passed} pass and {recorded} gave commands", programs.len());
    assert!(programs.len() >= 200 && passed >= 160 && recorded >= 100);
}
