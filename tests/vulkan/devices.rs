//! Threads, queues, devices and processes each keep their own work.

use super::*;

const STEP: [(&str, u64); 1] = [("step", RUNS)];

#[test]
fn sixty_four_threads() {
    let names: Vec<_> = (0..64).map(|index| format!("thread {index}")).collect();
    let counts: Vec<_> = names.iter().map(|name| (name.as_str(), 5 * RUNS)).collect();
    dispatches_only(scenario("threads"), &counts);
}

#[test]
fn every_queue() {
    in_every_way(scenario("queues"), |run| {
        let queues = || run.output.stdout.lines().filter_map(|line| line.split_once(": "));
        let all: Vec<_> = queues().map(|(name, _)| (name, RUNS)).collect();
        let computing: Vec<_> =
            queues().filter(|&(_, can)| can == "compute").map(|(name, _)| (name, RUNS)).collect();
        assert!(!computing.is_empty());
        run.expect_by("queue", "copy", &all);
        run.expect_by("queue", "dispatch", &computing);
    });
}

#[test]
fn two_instances_of_which_one_is_destroyed() {
    in_every_way(scenario("two-instances"), |run| {
        run.expect_dispatches(&[("survivor", 2 * RUNS), ("destroyed", RUNS), ("latecomer", RUNS)]);
        assert_eq!(run.rows.processes.len(), 1);
    });
}

#[test]
fn a_read_only_chain_that_refuses_host_query_reset() {
    dispatches_only(scenario("read-only-chain"), &STEP);
}

#[test]
fn vulkan_1_0() {
    dispatches_only(scenario("first-version"), &STEP);
}

#[test]
fn absent_functions_stay_null() {
    dispatches_only(scenario("unknown-functions"), &STEP);
}

#[test]
fn exit_with_nothing_destroyed() {
    in_every_way(scenario("no-cleanup").may_fail(), |run| {
        assert_eq!(run.output.status.code(), Some(3));
        run.expect_dispatches(&STEP);
    });
}

/// The parent's dispatches are in one process, and the child's in another.
fn expect_family(name: &str, child: &[(&str, u64)]) {
    let parent = [("parent before", RUNS), ("parent after", RUNS)];
    in_every_way(scenario(name), |run| {
        run.expect_dispatches(&[&parent, child].concat());
        let rows = run.report_by("process,name");
        let process = |name| text(rows.row(name), "process");
        assert_eq!(process("parent before"), process("parent after"));
        assert!(child.iter().all(|(name, _)| process(name) != process("parent before")));
        assert_eq!(run.rows.processes.len(), 2);
    });
}

#[test]
fn a_spawned_child() {
    expect_family("spawned-child", &[("first", 100), ("second", 200)]);
}

#[test]
fn a_forked_child() {
    expect_family("forked-child", &[("child", RUNS)]);
}

#[test]
fn forty_forked_children() {
    let Some(run) = Run::of(&scenario("forked-children").without_validation()) else { return };
    run.expect_dispatches(&[("parent", RUNS), ("child", 40 * RUNS)]);
    assert_eq!(run.rows.processes.len(), 41);
}

#[test]
fn a_worker_that_leaves_at_once_loses_nothing() {
    dispatches_only(scenario("forked-worker"), &[("worker", RUNS)]);
}

#[test]
fn forked_children_that_only_exit() {
    in_every_way(scenario("forked-exit"), |run| {
        let names = ["parent before", "parent between", "parent after"];
        run.expect_dispatches(&names.map(|name| (name, RUNS)));
        assert_eq!(run.rows.processes.len(), 1);
    });
}
