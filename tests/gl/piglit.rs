//! Piglit's programs give the same verdicts profiled as bare.

use std::env;
use std::path::{Path, PathBuf};

use gputime_tests::{Program, Report, Running, locate};
use tempfile::TempDir;

use super::*;

const WAYS: [Way; 2] = [Way::Command, Way::ImmediateCommand];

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

/// Profiled, then bare. The runs overlap, since some programs sleep for seconds.
fn verdicts(program: &Program, way: Way, trace: &Path) -> Option<[String; 2]> {
    let commands = [way.apply(program.clone()).record_command(trace)?, program.command()?];
    Some(commands.map(|mut command| Running::start(&mut command)).map(verdict))
}

/// Whether the program passes.
#[track_caller]
fn expect_same(name: &str, way: Way, [profiled, bare]: [String; 2]) -> bool {
    assert_eq!(profiled, bare, "{name} in the way {way:?}, then bare");
    bare.contains(r#""result": "pass""#)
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
    let traces = TempDir::new().unwrap();
    let mut passed = 0;
    for (name, program) in &programs {
        for way in WAYS {
            let run =
                |turn| verdicts(program, way, &traces.path().join(format!("{name}{way:?}{turn}")));
            // They compare clocks, so a busy machine can fail either run. A fault of ours repeats.
            let agreed = (0..3).map_while(run).find(|[profiled, bare]| profiled == bare);
            let Some(verdicts) = agreed.or_else(|| run(3)) else { return };
            passed += usize::from(expect_same(name, way, verdicts));
        }
    }
    assert!(programs.len() >= 5 && 2 * passed > programs.len() * WAYS.len(), "{passed} passed");
    assert!(report(&traces).count("draw") > 0);
}

#[test]
fn queries_lists_feedback_and_more() {
    let holds = |name: &str, parts: &[&str]| parts.iter().any(|part| name.contains(part));
    let Some(programs) = programs(|name| holds(name, TOPICS) && !holds(name, LEFT_OUT)) else {
        return;
    };
    let traces = TempDir::new().unwrap();
    let mut passed = 0;
    for ((name, program), way) in programs.iter().zip(WAYS.into_iter().cycle()) {
        let Some(verdicts) = verdicts(program, way, &traces.path().join(name)) else { return };
        passed += usize::from(expect_same(name, way, verdicts));
    }
    let recorded = report(&traces).processes.len();
    println!("of {}, {passed} pass and {recorded} gave commands", programs.len());
    assert!(programs.len() >= 200 && passed >= 160 && recorded >= 100);
}
