//! Real RenderDoc writes the chosen frames of a headless compute program, and replays them.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use gputime_tests::{Driver, Program, Running, locate};

use super::*;

fn renderdoccmd(configure: impl FnOnce(&mut Command) -> &mut Command) {
    let mut command = Command::new("renderdoccmd");
    configure(&mut command).envs(Driver::chosen().variables().unwrap());
    Running::start(&mut command).finish().expect_success();
}

/// The number of workgroups in each dispatch of a capture, which must replay.
fn dispatches_in(capture: &Path) -> Vec<u32> {
    let xml = capture.with_extension("xml");
    renderdoccmd(|it| it.args(["replay", "--loops", "1"]).arg(capture));
    renderdoccmd(|it| it.args(["convert", "-c", "xml", "-f"]).arg(capture).arg("-o").arg(&xml));
    groups_in(&xml, "vkCmdDispatch", "x")
}

fn groups_in(xml: &Path, call: &str, argument: &str) -> Vec<u32> {
    let groups = |chunk: &str| {
        let element = chunk.split_once(&format!("name=\"{argument}\"")).unwrap().1;
        element.split(['>', '<']).nth(1).unwrap().parse().unwrap()
    };
    fs::read_to_string(xml)
        .unwrap()
        .split(&format!("name=\"{call}\""))
        .skip(1)
        .map(groups)
        .collect()
}

/// Each case has options and the dispatches in all its captures.
#[track_caller]
fn expect_dispatches(script: &str, cases: &[(&str, &[u32])]) {
    let Some(_) = locate::on_path("renderdoccmd") else { return };
    // What RenderDoc itself gives the driver is not ours to validate.
    let Some(subject) = Subject::script_with(Api::Vulkan, script, Program::without_validation)
    else {
        return;
    };
    for (case, (options, expected)) in cases.iter().enumerate() {
        let folder = subject.path(&case.to_string());
        fs::create_dir(&folder).unwrap();
        subject.under(&format!("capture --tool renderdoc -o @/{case}/chosen {options}"));
        let files = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
        let files: Vec<PathBuf> = files.collect();
        let is_named_well = |file: &PathBuf| {
            let name = file.file_name().unwrap().to_str().unwrap();
            name.starts_with("chosen") && name.ends_with(".rdc")
        };
        assert!(files.iter().all(is_named_well), "{files:?}");
        let mut found: Vec<_> = files.iter().map(|file| dispatches_in(file)).collect();
        found.sort();
        assert_eq!(found.concat(), *expected, "with {options:?}");
    }
}

#[test]
fn cycles_are_chosen_by_number() {
    let cases: &[(_, &[_])] = &[("", &[1]), ("--start 1", &[2]), ("--start 2 --count 2", &[3, 4])];
    expect_dispatches(&cycles(4), cases);
}

#[test]
fn a_label_or_the_fifo_chooses_a_frame() {
    let script = marked_frames(5, &[(1, "push:odd a:9 pop"), (2, "tell:1")]);
    let cases: &[(_, &[_])] = &[
        ("--frame-marker b --label odd", &[9, 2, 1]),
        ("--frame-marker b --control @/fifo", &[4, 1]),
    ];
    expect_dispatches(&script, cases);
}

#[test]
fn a_buffer_that_was_recorded_before_the_frame_is_captured() {
    let script = "reusable upload a:7 readback submit again again";
    expect_dispatches(script, &[("--start 1", &[7])]);
}

#[test]
fn an_opengl_frame_is_captured() {
    let Some(_) = locate::on_path("renderdoccmd") else { return };
    let Some(subject) = Subject::script(Api::Gl, &cycles(4)) else { return };
    subject.under("capture --tool renderdoc --api gl --start 2 -o @/chosen");
    let files = subject.path("").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let captures = Vec::from_iter(files.filter(|file| file.to_str().unwrap().contains("_frame2_")));
    let ([capture], xml) = (&captures[..], subject.path("chosen.xml")) else {
        panic!("{captures:?}")
    };
    renderdoccmd(|it| it.args(["convert", "-c", "xml", "-f"]).arg(capture).arg("-o").arg(&xml));
    assert_eq!(groups_in(&xml, "glDispatchCompute", "num_groups_x"), [3]);
}
