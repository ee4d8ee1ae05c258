//! Drivers that run on the CPU keep their queries and events on the heap, so it shows their leaks.

use gputime_tests::Streams;

use super::{Load, Round, size};
use crate::script::{Api, on_apis};
use crate::streams::cupti::stand_in;

on_apis!(all: a_long_run_leaks_nothing, labels_that_never_repeat_leave_memory_flat);

/// Buffers grow in steps and are emptied in turns, so the troughs of two stretches are compared.
#[track_caller]
fn expect_flat(rounds: &[Round], slack_bytes: u64) {
    let third = rounds.len() / 3;
    let troughs = |of: fn(&Round) -> u64| {
        [&rounds[third..2 * third], &rounds[2 * third..]]
            .map(|stretch| stretch.iter().map(of).min().unwrap())
    };
    let (heap, descriptors) = (troughs(|it| it.heap_bytes), troughs(|it| it.descriptors));
    let peak = rounds.iter().map(|round| round.heap_bytes).max().unwrap();
    println!("{:?}: heap {heap:?}, at most {peak}; descriptors {descriptors:?}", rounds.last());
    assert!(heap[1] <= heap[0] + slack_bytes && descriptors[1] <= descriptors[0]);
}

fn a_long_run_leaks_nothing(api: Api) {
    // These software drivers take tens of microseconds for a command.
    let rounds = match api {
        Api::Vulkan | Api::Cuda | Api::Gl => size(300, 100_000),
        Api::Hip => size(100, 10_000),
        Api::OpenCl => size(30, 2000),
    };
    let options = format!("--rounds {rounds} --commands 1000");
    let Some(load) = Load::start(api, &options, |program| program) else { return };
    let pid = load.pid();
    let (rounds, trace) = load.finish();
    trace.expect_all_of(&rounds);
    expect_flat(&rounds, 1 << 20);
    if matches!(api, Api::Cuda | Api::Hip) && Streams::are_simulated() {
        let events = trace.streams.truth(pid as u32).unwrap()["peak_events"].as_u64().unwrap();
        println!("at most {events} events");
        assert!(events < 20_000, "{events}");
    }
}

#[test]
fn a_long_run_under_cupti_leaks_nothing() {
    let Some((library, _folder)) = stand_in("NONE") else { return };
    let options = format!("--rounds {} --commands 1000", size(200, 10_000));
    let load = Load::start(Api::Cuda, &options, |it| it.mode("command").env("LD_PRELOAD", library));
    let Some((rounds, trace)) = load.map(Load::finish) else { return };
    trace.expect_all_of(&rounds);
    // The last half second of calls is remembered, and the rate varies.
    expect_flat(&rounds, 32 << 20);
}

/// A segment holds 50,000 labels, so only a run of several shows that they are let go.
fn labels_that_never_repeat_leave_memory_flat(api: Api) {
    let rounds = if api == Api::Cuda { size(450, 2000) } else { size(3, 600) };
    let options = format!("--rounds {rounds} --commands 1000 --label-every 1");
    let Some(load) = Load::start(api, &options, |program| program) else { return };
    let (rounds, trace) = load.finish();
    trace.expect_all_of(&rounds);
    expect_flat(&rounds, 8 << 20);
}
