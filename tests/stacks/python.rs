//! Each version of CPython, on the simulated CUDA driver.

use std::fs;

use gputime_tests::locate::Tools;
use gputime_tests::skip_anywhere;
use tempfile::TempDir;

use super::*;

fn with_script(
    python: Tools,
    check: impl Fn(&dyn Fn(&str) -> Program) -> Option<()>,
) -> Option<()> {
    Streams::are_simulated()
        .then_some(())
        .or_else(|| skip_anywhere("it needs the simulated driver"))?;
    let (python, folder) = (python.program("python")?, TempDir::new().unwrap());
    let script = folder.path().join("café 🐍.py");
    fs::write(&script, include_str!("programs/cuda.py")).unwrap();
    check(&|way| Program::new(&python).args([script.as_os_str(), way.as_ref()]))
}

fn in_each_version(check: impl Fn(&dyn Fn(&str) -> Program) -> Option<()>) {
    for python in Tools::CPYTHONS {
        println!("{python:?}");
        with_script(python, &check);
    }
}

#[test]
fn a_kernel_is_split_between_the_lines_that_call_its_package() {
    in_each_version(|way| profile(way("oftener")).as_ref().map(expect_a_quarter_of_the_time));
}

#[test]
fn native_frames_stand_among_pythons_in_their_order() {
    in_each_version(|way| {
        let run = expect_counts(way("steps"), 10)?;
        assert_eq!(run.report_by("function").rows[0].name, "重い");
        let owned = run.report_with(&["--by", "line", "--own", "kernels"]);
        assert_eq!(owned.row("/env/site-packages/kernels.py:1").count, 40);

        let folded = output_of(&["export", "--format", "folded"], &run.trace);
        let stack = folded.lines().find(|stack| stack.contains("__call__")).unwrap();
        let order = [
            "__libc_start_main",
            "<module>",
            "steps (",
            "__call__",
            "launch (",
            "ffi_call",
            "[GPU] spin",
        ];
        let places = order.map(|frame| stack.find(frame));
        assert!(places[0].is_some() && places.is_sorted() && !stack.contains("PyEval"), "{stack}");
        Some(())
    });
}

#[test]
fn recursion_and_threads_keep_their_lines() {
    in_each_version(|way| {
        expect_counts(way("deep"), 10).and(expect_counts(way("threads"), 40)).map(drop)
    });
}

#[test]
fn a_sandbox_that_kills_for_reading_memory_keeps_its_lines() {
    in_each_version(|way| expect_counts(way("sandboxed"), 10).map(drop));
}

#[test]
fn a_backward_pass_is_under_the_line_that_asked_for_it() {
    in_each_version(|way| expect_counts(way("backward"), 10).map(drop));
}

#[test]
fn threads_that_launch_during_the_shutdown_do_no_harm() {
    in_each_version(|way| {
        let run = profile(way("shutdown").mode("command").record_option("--budget", "100"))?;
        expect_a_quarter_of_the_count(marked_rows(&run.report_by("line")));
        Some(())
    });
}

#[test]
fn an_interpreter_that_is_not_known_is_left_unread() {
    with_script(Tools::FreeThreadedPython, |way| {
        let run = profile(way("threads"))?;
        assert_eq!(run.report().row("spin").count, 160);
        assert!(
            run.output.stderr.contains("call stacks lack the frames of free-threaded Python"),
            "{}",
            run.output
        );
        Some(())
    });
}
