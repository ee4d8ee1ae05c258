//! Contexts, handles and processes that come and go.

use std::os::unix::process::ExitStatusExt;

use gputime_tests::{Running, skip_anywhere};
use tempfile::TempDir;

use super::linking::build;
use super::*;

pub fn work_survives_the_end_of_its_context(api: Api) {
    let counts =
        [("at_last", 40), ("before_reset", 120), ("before_release", 120), ("before_destroy", 120)];
    let counts = &counts[..if api == "hip" { 2 } else { 4 }];
    in_every_way(scenario(api, "contexts"), |run| {
        run.expect_kernels(counts);
        if run.could_afford_samples() {
            counts.iter().for_each(|(name, _)| run.expect_median(name, 5.0));
        }
    });
}

pub fn a_reused_handle_gets_its_new_name(api: Api) {
    let owners = if api == "hip" { &["module"][..] } else { &["module", "library"] };
    let rounds = |owner| (0..5).map(move |round| (format!("{owner}_{round}"), round + 1));
    let counts: Vec<_> = owners.iter().flat_map(rounds).collect();
    let counts: Vec<_> = counts.iter().map(|(name, count)| (name.as_str(), *count)).collect();
    kernels_are(scenario(api, "reuse"), &counts);
}

pub fn forked_workers_lose_nothing(api: Api) {
    in_every_way(scenario(api, "workers"), |run| {
        run.expect_kernels(&[("worker", 80), ("parent", 80)]);
        assert_eq!(run.kernel_counts_by("process"), [40, 40, 80]);
        assert_eq!(gputime_tests::files_of_processes(&run.trace).len(), 3);
        run.expect_median("worker", 5.0);
    });
}

pub fn exec_loses_nothing(api: Api) {
    let counts = [("before_exec", 80), ("forward", 210), ("_Z8optimizePjjj", 20)];
    kernels_are(scenario(api, "exec"), &counts);
}

pub fn an_abort_that_is_raised_again_leaves_a_trace(api: Api) {
    sampled(scenario(api, "abort").may_fail(), |run| {
        assert_eq!(run.output.status.signal(), Some(libc::SIGABRT));
        assert!(!run.rows.complete);
        assert_eq!(run.rows.row("before_abort").count, 40);
    });
}

pub fn a_program_with_no_work_gets_no_thread_and_no_file(api: Api) {
    let Some(streams) = Streams::new() else { return };
    let (program, trace) = (streams.run(scenario(api, "no-work")), streams.folder().join("trace"));
    let (Some(bare), Some(mut record)) = (program.bare(), program.record_command(&trace)) else {
        return;
    };
    assert_eq!(Running::start(&mut record).finish().expect_success().stdout, bare.stdout);
    assert_eq!(trace.read_dir().map_or(0, Iterator::count), 0);
}

pub fn an_api_that_is_not_asked_for_is_left_alone(api: Api) {
    sampled(scenario(api, "steps").record_option("--api", "cuda"), |run| {
        assert_eq!(run.rows.row("forward").json["api"], "cuda");
        run.expect_true_kernels();
    });
}

pub fn threads_that_launch_as_they_exit_leave_no_memory_behind(api: Api) {
    if api == "hip" && !Streams::are_simulated() {
        skip_anywhere::<()>("the forwarder cannot launch from an exiting thread on a real driver");
        return;
    }
    let (folder, source) = (TempDir::new().unwrap(), include_str!("c/last_words.c"));
    let Some(program) = build(api, source, folder.path().join("threads"), &["-pthread"]) else {
        return;
    };
    in_ways(&WAYS[2..], Program::new(program), |run| run.expect_kernels(&[("linked", 4000)]));
}

pub fn a_context_may_take_the_handle_of_one_that_is_just_ending(api: Api) {
    if !Streams::are_simulated() {
        skip_anywhere::<()>("real contexts take too long to make");
        return;
    }
    sampled(scenario(api, "racing-contexts"), |run| run.expect_kernels(&[("racing", 1800)]));
}
