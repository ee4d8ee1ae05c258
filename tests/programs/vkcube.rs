use std::process::Command;

use gputime_tests::{Driver, Program, Running, locate};

const FRAMES: u64 = 40;

/// An X server on a free display, and the variable's value for it.
fn start_display() -> Option<(Running, String)> {
    let mut xvfb = Command::new(locate::on_path("Xvfb")?);
    let server = Running::start(xvfb.args(["-displayfd", "1", "-nolisten", "tcp", "-noreset"]));
    let display = format!(":{}", server.wait_for_lines(1)[0]);
    Some((server, display))
}

fn vkcube(driver: Driver, display: &str) -> Option<Program> {
    let program = Program::new(locate::on_path("vkcube")?).args(["--c", &FRAMES.to_string()]);
    Some(program.driver(driver).env("DISPLAY", display).env("WAYLAND_DISPLAY", ""))
}

#[test]
fn both_software_stacks_run_under_validation() {
    let Some((_server, display)) = start_display() else { return };
    for driver in [Driver::Current, Driver::Old] {
        let Some(output) = vkcube(driver, &display).and_then(|cube| cube.bare()) else { return };
        assert!(format!("{output}").contains("llvmpipe"), "{output}");
    }
}
