//! Kernels, queues, contexts and processes that come and go.

use gputime_trace::Record;

use super::run::{Case, RESULT};

fn scenario(name: &str) -> Case {
    Case::scenario(include_str!("c/lifetimes.c"), name)
}

#[test]
fn a_reused_kernel_handle_gets_its_new_name() {
    scenario("reused_kernels").counts_are(&[("add", 60), ("fold", 41), ("spin", 20), RESULT]);
}

#[test]
fn kernels_made_all_at_once_have_their_names() {
    scenario("kernels_in_program").counts_are(&[("add", 10), ("fold", 10), ("spin", 10), RESULT]);
}

#[test]
fn a_clone_has_the_name_of_its_original() {
    scenario("clones").counts_are(&[("add", 10), ("fold", 20), RESULT]);
}

#[test]
fn work_survives_the_release_of_its_queue() {
    scenario("queues").counts_are(&[("add", 100), ("fold", 100), RESULT]);
}

#[test]
fn released_contexts_end_and_lose_nothing() {
    scenario("contexts").counts_are(&[("clEnqueueFillBuffer", 20), ("clEnqueueReadBuffer", 20)]);
}

#[test]
fn forked_workers_lose_nothing_and_repeat_nothing() {
    scenario("workers").check(|run| {
        run.expect_counts(&[("add", 80), ("fold", 60), ("clEnqueueReadBuffer", 3)]);
        run.expect_times();
        assert_eq!(run.counts_by("process", "add"), [40, 40]);
        assert_eq!(gputime_tests::files_of_processes(&run.profile.trace).len(), 3);
    });
}

#[test]
fn exec_loses_nothing() {
    scenario("exec").counts_are(&[("fold", 25), ("add", 40), ("clEnqueueReadBuffer", 2)]);
}

#[test]
fn exit_does_not_wait_for_unfinished_work() {
    scenario("unfinished").check(|run| {
        run.expect_rows(&[("fold", 10), ("add", 5), RESULT]);
        assert!(run.report.row("fold").timed > 0);
        assert_eq!(run.report.row("add").timed, 0);
        assert_eq!(run.list("processes")[0]["ended"], true);
    });
}

#[test]
fn kernels_of_one_name_in_two_programs_are_sampled_apart() {
    scenario("namesakes").check(|run| {
        run.expect_counts(&[("fold", 5001), RESULT]);
        let is_kernel = |record: &Record| matches!(record, Record::Launch(_));
        assert_eq!(run.profile.records().into_iter().filter(is_kernel).count(), 2);
        assert!(run.report.row("fold").total_ns > Some(100_000.0), "{:#}", run.report.json);
    });
}
