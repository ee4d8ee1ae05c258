//! `gputime env` and `gputime doctor`.

use gputime_tests::{Driver, Output, Program, Report, TestLayer, locate};
use serde_json::Value;
use tempfile::TempDir;

use super::{DISPATCHES, WORKLOAD, script};

#[test]
fn env_profiles_programs_that_a_shell_starts() {
    let folder = TempDir::new().unwrap();
    let trace = folder.path().join("it's a $trace");
    let text = format!(
        r#"eval "$("$GPUTIME" env --mode command -o "$TRACE")" && {WORKLOAD} && cd / && {WORKLOAD}"#
    );
    let Some(_) = script(&text).and_then(|shell| shell.env("TRACE", &trace).bare()) else { return };
    let report = Report::of(&trace, &[]);
    assert_eq!(
        (report.mode.as_str(), report.complete, report.processes.len()),
        ("command", true, 2)
    );
    assert_eq!(report.row("tiny-dispatch").count, 2 * DISPATCHES);
}

fn doctor(driver: Driver) -> Option<Program> {
    Some(
        Program::new(locate::built("gputime")?)
            .args(["doctor"])
            .driver(driver)
            .without_validation(),
    )
}

#[test]
fn doctor_lists_the_device_that_programs_get() {
    for driver in [Driver::chosen(), Driver::Old] {
        let Some(output) = doctor(driver).and_then(|doctor| doctor.bare()) else { return };
        let Some(Output { stdout, .. }) = script(WORKLOAD).unwrap().driver(driver).bare() else {
            return;
        };
        let figures: Value = serde_json::from_str(&stdout).unwrap();
        assert!(output.stdout.contains(figures["device"].as_str().unwrap()), "{output}");
        assert!(output.stdout.contains("-bit timestamps"), "{output}");
    }
}

#[test]
fn doctor_says_why_a_queue_cannot_be_timed() {
    let Some(driver) = TestLayer::below(&["no-clock"]) else { return };
    let Some(output) = doctor(Driver::chosen()).and_then(|doctor| doctor.with(&driver).bare())
    else {
        return;
    };
    assert!(output.stdout.contains("only counted"), "{output}");
    assert!(!output.stdout.contains("-bit timestamps"), "{output}");
}

#[test]
fn doctor_says_how_to_get_a_driver() {
    let Some(doctor) = doctor(Driver::chosen()) else { return };
    let lists = ["VK_DRIVER_FILES", "OCL_ICD_VENDORS", "__EGL_VENDOR_LIBRARY_FILENAMES"];
    let doctor =
        lists.iter().fold(doctor, |it, name| it.env(name, "/dev/null/none.json")).may_fail();
    let Some(output) = doctor.bare() else { return };
    assert_eq!(output.status.code(), Some(2), "{output}");
    assert!(
        output.stderr.contains("no Vulkan driver") && output.stderr.contains("install"),
        "{output}"
    );
}
