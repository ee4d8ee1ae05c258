//! Vulkan, OpenCL and OpenGL on real drivers. A busy machine spoils their times, so counts are checked.

use std::fs;

use gputime_tests::cc;
use gputime_tests::locate::Tools;
use tempfile::TempDir;

use super::*;
use crate::gl::stack::Stack;
use crate::opencl::platform::{Platform, Workshop};

#[test]
fn opencl_commands_and_waits_have_their_lines() {
    let workshop = Workshop::new();
    let program = workshop.link("lines", include_str!("programs/opencl.c"), &["-g", "-O2"]);
    let program = program.and_then(|path| workshop.on(Platform::first()[0], Program::new(path)));
    let Some(run) = program.and_then(|it| it.record_option("--budget", "10").profile()) else {
        return;
    };
    expect_a_quarter_of_the_count(marked_rows(&run.report_by("line")));
    let waits = &run.report().json["waits"];
    assert!(
        waits.as_array().unwrap().iter().any(|it| is_marked(it["line"].as_str().unwrap(), "stray")),
        "{waits}"
    );
}

#[test]
fn opengl_draws_have_their_lines() {
    let folder = TempDir::new().unwrap();
    let source = [include_str!("../gl/c/common.h"), include_str!("programs/gl.c")].concat();
    let program = cc(&source, folder.path().join("lines"), &["-g", "-O2", "-lEGL", "-lOpenGL"]);
    let program = program.and_then(|path| Stack::usual().run(Program::new(path)));
    let Some(run) = program.and_then(|it| it.mode("command").profile()) else { return };
    expect_a_quarter_of_the_count(marked_rows(&run.report_by("line")));
}

#[test]
fn vulkan_dispatches_from_python_have_their_lines() {
    let (folder, Some(python)) = (TempDir::new().unwrap(), Tools::Python.program("python")) else {
        return;
    };
    let script = folder.path().join("lines.py");
    fs::write(&script, include_str!("programs/wgpu_lines.py")).unwrap();
    let program = Program::new(python).args([script]).without_validation();
    let Some(run) = program.record_option("--budget", "20").profile() else { return };
    expect_a_quarter_of_the_count(marked_rows(&run.report_by("line")));
}

fn replayed_rows(report: &Report) -> [&Row; 2] {
    ["light", "heavy"].map(|name| report.row(&format!("gputime_workload::scenario::lines::{name}")))
}

#[test]
fn vulkan_commands_that_are_recorded_once_keep_where_that_was() {
    for mode in ["sample", "command"] {
        let program =
            Program::workload("scenario replayed").mode(mode).record_option("--budget", "20");
        let Some(run) = program.profile() else { return };
        let report = run.report_by("function");
        expect_a_quarter_of_the_count(replayed_rows(&report));
        assert_eq!(report.rows.len(), 2);
    }
}

#[test]
fn of_a_huge_buffer_only_some_commands_have_stacks_and_its_rows_say_so() {
    let program = Program::workload("scenario replayed-huge").mode("command").without_validation();
    let Some(run) = program.record_option("--budget", "0.1").profile() else { return };
    let report = run.report_by("function");
    let rows = replayed_rows(&report);
    assert_eq!(rows[0].count + rows[1].count, 16_000);
    assert!(
        rows.iter().all(|row| row.timed < row.count && row.json["provisional"] == true),
        "{:#}",
        report.json
    );
}
