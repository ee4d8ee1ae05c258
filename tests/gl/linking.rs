//! The ways in which a program can reach the driver.

use gputime_tests::{Program, Xvfb};
use tempfile::TempDir;

use super::*;

const LOADED: &str = include_str!("c/loaded.c");

pub fn glx(name: &str, server: &Xvfb) -> Scenario {
    if !Stack::Llvmpipe.is_available() {
        return Scenario::of(None);
    }
    Scenario::linked(include_str!("c/glx.c"), name, &["-lGL", "-lEGL", "-lX11"])
        .on(&[Stack::Llvmpipe, Stack::Recent])
        .with(|program| server.show(program))
}

fn linked_to(soname: &str, option: &str) {
    let library = format!("-l:{soname}");
    let ways = ["linked", "address", "early", "handle", "default", "next", "looked up twice"];
    Scenario::linked(include_str!("c/linked.c"), soname, &[option, "-lEGL", &library])
        .on(&[Stack::usual()])
        .in_ways(&[Way::Command])
        .draws_are("name", &ways.map(|way| (way, 3)));
}

#[test]
fn through_libopengl() {
    for option in ["-Wl,-z,lazy", "-no-pie"] {
        linked_to("libOpenGL.so.0", option);
    }
}

#[test]
fn through_libglesv2() {
    linked_to("libGLESv2.so.2", "-Wl,-z,now");
}

#[test]
fn through_libgl() {
    // It needs X's libraries, which a headless machine may lack.
    if Stack::Llvmpipe.is_available() {
        linked_to("libGL.so.1", "-Wl,-z,lazy");
    }
}

#[test]
fn through_glx() {
    let Some(server) = Xvfb::start() else { return };
    glx("contexts", &server).check(|run| {
        run.expect_draws("name,frame", &[("shared|0", 1), ("shared|1", 2), ("own|2", 3)]);
        assert_eq!((run.counts("queue", None).len(), run.rows.frames), (3, Some(3)));
        run.expect_times();
    });
}

#[test]
fn libegl_is_opened_and_closed_many_times() {
    let scenario = Scenario::linked(LOADED, "reloaded", &[]).on(&[Stack::usual()]);
    scenario.in_ways(&[Way::Command]).check(|run| {
        run.expect_draws("name", &[("fixed function", 60)]);
        assert_eq!((run.rows.count("clear"), run.rows.frames), (20, Some(20)));
        run.expect_times();
    });
}

#[test]
fn a_vulkan_drivers_own_context_is_left_alone() {
    for (options, is_recorded) in [(&[][..], true), (&["-rdynamic"], false)] {
        let folder = TempDir::new().unwrap();
        let Some(path) = scenario::build(LOADED, &folder, options) else { return };
        let program = Stack::usual().run(Program::new(path).args(["once"]));
        let Some(profile) = program.and_then(|program| program.profile()) else { return };
        assert_eq!(profile.trace.exists(), is_recorded, "{}", profile.output);
    }
}

#[test]
fn what_is_absent_stays_null() {
    let folder = TempDir::new().unwrap();
    let Some(path) = scenario::build(LOADED, &folder, &[]) else { return };
    let program = Stack::usual().run(Program::new(path).args(["absent"]));
    let Some(profile) = program.and_then(|program| program.profile()) else { return };
    let lines: Vec<_> = profile.output.stdout.lines().collect();
    assert_eq!(lines[..3], ["0 0", &"01 ".repeat(10), &"01 ".repeat(10)]);
    assert!(lines[3].contains("10"), "{}", profile.output);
    assert!(!profile.trace.exists(), "{}", profile.output);
}
