//! Programs in C and Rust on CUDA and HIP, and the stacks that could trip an unwinder.

use std::fs;
use std::process::Command;

use gputime_tests::{Running, cc, locate, skip_anywhere};
use tempfile::TempDir;

use super::*;

fn in_c(api: &'static str, check: impl Fn(&dyn Fn(&str) -> Program, &Path) -> Option<()>) {
    let folder = TempDir::new().unwrap();
    let Some(path) = c_program(api, folder.path(), &["-g"]) else { return };
    check(&|way| Program::new(&path).args([way]), folder.path());
}

#[test]
fn c_splits_a_kernel_by_how_often_or_how_long_each_line_runs_it() {
    in_c("cuda", |way, _| {
        for (name, mode) in [("oftener", "sample"), ("longer", "sample"), ("oftener", "command")] {
            let run = profile(way(name).mode(mode))?;
            expect_a_quarter_of_the_time(&run);
            assert!(
                mode == "command"
                    || run.report_by("line").rows[0].json["count_is_estimate"] == true
            );
            let top = &run.report().json["lines"][0]["line"];
            assert!(
                is_marked(top.as_str()?, "heavy") && run.output.stderr.contains("\nLines "),
                "{}",
                run.output
            );
        }
        Some(())
    });
}

#[test]
fn functions_are_named_though_inlined() {
    in_c("hip", |way, _| {
        let report = expect_counts(way("few"), 10)?.report_by("function");
        expect_rows([report.row("light"), report.row("heavy")], 10);
        Some(())
    });
}

#[test]
fn rust_splits_a_kernel_through_closures_and_iterators() {
    let simulated = Streams::are_simulated()
        .then_some(())
        .or_else(|| skip_anywhere("it needs the simulated driver"));
    let Some((driver, rustc)) = simulated
        .and_then(|()| locate::built("libgputime_test_cuda.so").zip(locate::on_path("rustc")))
    else {
        return;
    };
    let folder = TempDir::new().unwrap();
    let (source, program) = (folder.path().join("main.rs"), folder.path().join("main"));
    fs::write(&source, include_str!("programs/cuda.rs")).unwrap();
    let mut command = Command::new(rustc);
    command
        .args(["--edition=2024", "-O", "-Cdebuginfo=1"])
        .arg(format!("-Clink-arg={}", driver.display()));
    Running::start(command.arg(&source).arg("-o").arg(&program)).finish().expect_success();
    profile(Program::new(program)).inspect(expect_a_quarter_of_the_time);
}

#[test]
fn the_nodes_of_a_graph_are_where_they_were_captured() {
    for api in ["cuda", "hip"] {
        in_c(api, |way, _| profile(way("graph")).as_ref().map(expect_a_quarter_of_the_time));
    }
}

#[test]
fn cuptis_times_have_lines_too() {
    let Some((cupti, _folder)) = crate::streams::cupti::stand_in("NONE") else { return };
    in_c("cuda", |way, _| {
        expect_counts(way("few").env("LD_PRELOAD", &cupti), 10)?;
        expect_counts(way("graph").env("LD_PRELOAD", &cupti), 500).map(drop)
    });
}

#[test]
fn the_summary_names_the_line_of_the_worst_wait() {
    in_c("cuda", |way, _| {
        let run = profile(way("waits"))?;
        let wait = &run.report().json["waits"][0];
        let (line, calls) = (wait["line"].as_str()?, wait["count"].as_u64()?);
        assert!(is_marked(line, "stray") && (20..80).contains(&calls), "{wait}");
        let named = format!("program.c:{} blocked for", line.rsplit(':').next()?);
        assert!(run.output.stderr.contains(&named), "{}", run.output);
        Some(())
    });
}

#[test]
fn recursion_threads_coroutines_generated_code_and_forks_keep_their_lines() {
    in_c("cuda", |way, _| {
        let generated = if cfg!(target_arch = "x86_64") { 60 } else { 10 };
        let ways = [
            ("deep", 10),
            ("threads", 80),
            ("coroutine", 10),
            ("generated", generated),
            ("loader_held", 11),
            ("forked", 20),
        ];
        ways.into_iter().try_for_each(|(name, light)| {
            println!("{name}");
            expect_counts(way(name), light).map(drop)
        })
    });
}

#[test]
fn a_thread_with_little_stack_left_is_not_walked() {
    in_c("cuda", |way, _| {
        let run = profile(way("tiny_threads").mode("command"))?;
        assert_eq!(run.report_by("line").row("(unknown)").count, 320);
        Some(())
    });
}

#[test]
fn a_library_that_replaces_an_unloaded_one_has_its_own_lines() {
    in_c("cuda", |way, folder| {
        let build = |name: &str, define| {
            cc(
                include_str!("programs/plugin.c"),
                folder.join(name),
                &["-g", "-shared", "-fPIC", define],
            )
        };
        expect_counts(
            way("plugins").args([build("a.so", "-UHEAVY")?, build("b.so", "-DHEAVY")?]),
            3,
        )
        .map(drop)
    });
}

#[test]
fn stacks_can_be_switched_off() {
    in_c("cuda", |way, _| {
        let run = profile(way("waits").record_flag("--no-stacks"))?;
        assert!(
            !run.records().iter().any(|record| matches!(record, gputime_trace::Record::Stacks(_)))
        );
        let refused = gputime_tests::gputime(["report", "--by", "line", run.trace.to_str()?])?;
        assert!(
            refused.status.code() == Some(2) && refused.stderr.contains("--no-stacks"),
            "{refused}"
        );
        Some(())
    });
}
