//! Programs that others wrote run unchanged, and their counts are apitrace's.

use std::path::Path;
use std::process::Command;

use gputime_tests::locate::{self, Tools};
use gputime_tests::{Program, Running, Xvfb, cc};
use tempfile::TempDir;

use super::run::{Counts, summed};
use super::*;

const FRAMES: u64 = 30;

/// The kind of command that a function is, or `frame`.
fn kind_of(function: &str) -> Option<&'static str> {
    let kinds: [(_, &[&str]); 7] = [
        (None, &["glDrawBuffer", "glClearColor", "glClearDepth", "glClearStencil"]),
        (Some("draw"), &["glDraw", "glMultiDraw", "glCallList", "glRect", "glBitmap"]),
        (Some("dispatch"), &["glDispatchCompute"]),
        (Some("clear"), &["glClear"]),
        (Some("copy"), &["glBlit", "glCopy"]),
        (Some("other"), &["glGenerateMipmap"]),
        (Some("frame"), &["eglSwapBuffers", "glXSwapBuffers"]),
    ];
    let known = kinds.iter().find(|(_, starts)| starts.iter().any(|it| function.starts_with(it)));
    known.map_or((function == "glBegin").then_some("draw"), |(kind, _)| *kind)
}

fn calls_in(trace: &Path) -> Counts {
    let mut dump = Command::new("apitrace");
    dump.args(["dump", "--multiline=no", "--call-nos=no", "--arg-names=no"]).arg(trace);
    let calls = Running::start(&mut dump).finish().expect_success().stdout;
    let mut is_compiling = false;
    summed(calls.lines().filter_map(|call| {
        let (function, arguments) = call.split_once('(')?;
        match function {
            "glNewList" => is_compiling = arguments.contains("GL_COMPILE)"),
            "glEndList" => is_compiling = false,
            _ => {}
        }
        Some((kind_of(function).filter(|_| !is_compiling)?.into(), 1))
    }))
}

/// Traces one run of a program that always does the same, and profiles others. `api` is
/// apitrace's name for the library that makes contexts.
fn counted_as_by_apitrace(
    path: &Path,
    api: &str,
    set_up: impl Fn(Program) -> Program,
) -> Option<Counts> {
    let folder = TempDir::new().unwrap();
    let trace = folder.path().join("calls.trace");
    let tracer = Program::new(locate::on_path("apitrace")?).args(["trace", "--api", api, "-o"]);
    Stack::Llvmpipe.run(set_up(tracer.args([&trace, path])))?.bare()?;
    let traced = calls_in(&trace);

    let scenario = Scenario::of(Some(set_up(Program::new(path)))).on(&[Stack::Llvmpipe]);
    scenario.in_ways(&[Way::Command, Way::ImmediateSample]).check(|run| {
        let mut counted = run.counts("kind", None);
        counted.extend(run.rows.frames.filter(|&it| it > 0).map(|it| ("frame".into(), it)));
        assert_eq!(counted, traced, "ours, then apitrace's");
        // A context can end before its last frame is drawn.
        run.expect_times_or_notices(traced["draw"] / 10);
        // No program here has a timer query open round a dispatch.
        let is_timed = run.rows.rows_of_kind("dispatch").all(|row| row.timed == row.count);
        assert!(is_timed || !run.times_everything(), "{}", run.profile.output.stderr);
    })?;
    Some(traced)
}

fn glmark2(name: &str, api: &str) -> Option<()> {
    let scenes = ["build", "texture:texture-filter=mipmap", "desktop", "shadow", "buffer"];
    let scenes = scenes.map(|scene| format!("--benchmark={scene}:nframes=6:duration=1000"));
    let server = Xvfb::start()?;
    let traced = counted_as_by_apitrace(&locate::on_path(name)?, api, |program| {
        let without_rates = |text: &str| text.lines().filter_map(before_rates).collect();
        server.show(program.args(["--size=64x64"]).args(&scenes).comparing(without_rates))
    })?;
    assert!(traced["frame"] == FRAMES && traced["draw"] > FRAMES, "{traced:?}");
    Some(())
}

fn before_rates(line: &str) -> Option<&str> {
    line.split("FPS:").next()?.split("Score:").next()
}

#[test]
fn glmark2_on_glx() {
    glmark2("glmark2", "gl");
}

#[test]
fn glmark2_on_egl() {
    glmark2("glmark2-es2", "egl");
}

#[test]
fn glxgears() {
    let (Some(server), Some(path)) = (Xvfb::start(), locate::on_path("glxgears")) else { return };
    let folder = TempDir::new().unwrap();
    let options = ["-shared", "-fPIC", &format!("-DFRAMES={FRAMES}"), "-lX11"];
    let escape = cc(include_str!("c/escape.c"), folder.path().join("escape.so"), &options);
    let Some(escape) = escape else { return };
    let traced = counted_as_by_apitrace(&path, "gl", |program| {
        // A slow run prints its frame rate.
        let without_rate = |text: &str| text.lines().filter(|it| !it.contains("FPS")).collect();
        server.show(program.env("LD_PRELOAD", &escape).comparing(without_rate))
    });
    let Some(traced) = traced else { return };
    assert_eq!([traced["draw"], traced["frame"]], [3 * FRAMES, FRAMES]);
}

#[test]
fn moderngl() {
    let Some(python) = Tools::Python.program("python") else { return };
    let traced = counted_as_by_apitrace(&python, "egl", |program| {
        program.args(["-c", include_str!("moderngl_steps.py"), "25"])
    });
    let Some(traced) = traced else { return };
    assert_eq!([traced["draw"], traced["dispatch"], traced["clear"]], [75, 25, 25]);
}
