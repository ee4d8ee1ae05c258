//! Busy time, shares, bytes and shapes on CUDA's and HIP's streams.

use gputime_analysis::{Dimension, Query, Report, analyse};
use gputime_trace::*;

use crate::fixture::{MS, Run, row, training, without_stacks};

/// Probabilities are stored in single precision.
#[track_caller]
fn assert_near(found: Option<u64>, truth: u64) {
    assert!(found.is_some_and(|found| found.abs_diff(truth) <= truth / 10_000), "{found:?}");
}

#[test]
fn busy_time_is_the_direct_commands_and_the_graphs_however_rows_are_grouped() {
    let run = training().ranked(0);
    for by in without_stacks() {
        let report = run.by(&[by]);
        assert_near(report.busy_ns, 101 * 1_800_000);
        let shares: f64 = report.rows.iter().filter_map(|row| row.share).sum();
        assert!((shares - 1.0).abs() < 1e-6, "{by:?}: {shares}");
        assert_eq!((report.untimed_commands, report.untimed_small_transfers), (101, 101));
    }
    let by_queue = run.by(&[Dimension::Queue]);
    assert_eq!(by_queue.rows[0].group.queue.as_deref(), Some("stream 0"));
    assert_near(by_queue.rows[0].busy_ns, 101 * 1_800_000);
    assert_eq!(
        (by_queue.queues[0].submissions, by_queue.queues[0].direct_commands),
        (101, Some(101 * 170))
    );
    for frame in run.by(&[Dimension::Frame]).rows {
        assert_near(frame.busy_ns, 1_800_000);
        assert_eq!((frame.count, frame.bytes), (173, Some(4_000_004)));
    }
}

#[test]
fn small_copies_borrow_nothing_from_large_ones_and_leave_their_rate_alone() {
    let report = training().report();
    let copy = row(&report, "copy device to host");
    assert_eq!((copy.total_ns, copy.left_out), (Some(101 * 200_000), Some(101)));
    assert_eq!((copy.bytes, copy.gb_per_s), (Some(101 * 4_000_004), Some(20.0)));

    let window = Query { frames: Some(10..20), ..Query::default() };
    let report = training().analyse(&window).unwrap();
    assert_eq!(row(&report, "copy device to host").bytes, Some(10 * 4_000_004));
    assert_eq!(report.overhead_pct, training().report().overhead_pct);
}

#[test]
fn a_graph_that_is_timed_whole_is_a_row_and_a_notice() {
    let report = training().report();
    let graph = row(&report, "graph of 3 commands (adam)");
    assert_eq!((graph.group.kind, graph.count), (Some("graph"), 101));
    assert_eq!(graph.total_ns, Some(101 * 300_000));
    assert_eq!(row(&report, "void optim::adam<float>(float*)").timed_as_pass, Some(303));
    assert_eq!((report.notices[0].topic, report.notices[0].count), ("whole_graphs", 101));
    assert!(report.complete);
}

#[test]
fn a_kernel_in_a_graph_and_outside_it_is_counted_once_in_busy_time() {
    let mut run = Run::on(Api::Cuda, 1);
    let program = run.program(Some("k"), Vec::new());
    let site = run.site(Kind::Dispatch, program, 8);
    let direct = run.key(site);
    run.sampled(direct, 100, 10, 1000);
    for (class, launches_timed) in [(0, 5), (1, 0)] {
        run.class = class;
        let (launch, node) = (run.key(Subject::Submission), run.key(site));
        run.sampled(launch, 50, launches_timed, 2000);
        run.sampled(node, 100, 4, 1000);
    }
    let report = run.report();
    assert_near(report.busy_ns, 300_000);
    assert_near(row(&report, "k").elapsed_ns, 300_000);
}

#[test]
fn shapes_are_merged_over_processes_and_listed_by_time() {
    let dir = tempfile::tempdir().unwrap();
    for pid in [1, 2] {
        let mut run = Run::on(Api::Cuda, pid);
        let program = run.program(Some("k"), Vec::new());
        for blocks in 1..=20 {
            let key = run.shape(program, blocks);
            run.once(key, u64::from(blocks) * 1000);
        }
        run.save(dir.path());
    }
    let report = analyse(&[dir.path()], &Query::default()).unwrap();
    let launches = report.rows[0].launches.as_ref().unwrap();
    assert_eq!((report.rows[0].shapes, launches.len()), (Some(20), 16));
    let first = &launches[0];
    assert_eq!(
        (first.shape.grid, first.count, first.total_ns),
        (Some([20, 1, 1]), 2, Some(40_000))
    );
}

#[test]
fn an_unsampled_shape_borrows_from_all_the_shapes_of_its_size() {
    let mut run = Run::on(Api::Cuda, 1);
    let program = run.program(Some("k"), Vec::new());
    for (blocks, timed, ns) in [(64, 10, 1000), (65, 10, 3000), (66, 0, 0), (4096, 10, 90_000)] {
        let key = run.shape(program, blocks);
        run.sampled(key, 100, timed, ns);
    }
    assert_near(run.report().rows[0].borrowed_ns, 100 * 2000);
}

#[test]
fn a_lone_first_launch_is_trusted_more_behind_a_gate() {
    let upper_side = |api, kind| {
        let mut run = Run::on(api, 1);
        let key = run.command(kind, "k");
        run.once(key, 1000);
        run.count(key, 100);
        (run.report().rows[0].total_ns_high.unwrap() - 1000) / 100_000
    };
    assert_eq!(upper_side(Api::Cuda, Kind::Dispatch), 3);
    assert_eq!(upper_side(Api::Cuda, Kind::Copy), 20);
    assert_eq!(upper_side(Api::Vulkan, Kind::Dispatch), 20);
}

#[test]
fn host_overhead_counts_only_as_far_as_the_gpu_was_idle() {
    let overhead = |kernel_ns| {
        let mut run = Run::on(Api::Cuda, 1);
        let key = run.kernel("k", 1);
        run.sampled(key, 1000, 100, kernel_ns);
        run.now = 1000 * MS;
        run.end(0, 50 * MS);
        run.report().overhead_pct.unwrap()
    };
    assert!((overhead(990_000) - 100.0 * 10.0 / 990.0).abs() < 0.01);
    assert!((overhead(100_000) - 100.0 * 50.0 / 950.0).abs() < 0.01);
}

#[test]
fn a_slow_step_is_put_down_to_its_kernel_only_if_that_was_timed() {
    let slow_step = |timed| {
        let mut run = Run::on(Api::Cuda, 1);
        let key = run.kernel("_Z4sortPi", 1);
        for step in 0..20 {
            let ns = if step == 9 { 50 * MS } else { 5 * MS };
            run.sampled(key, 1, u64::from(timed || step != 9), ns);
            run.host(HostCall::Copy, ns);
            run.present_after(ns);
        }
        run.report().slow_frames.remove(0)
    };
    let (timed, untimed) = (slow_step(true), slow_step(false));
    assert_eq!((timed.causes[0].kind, &*timed.causes[0].name), ("command", "sort"));
    assert!(timed.gpu_timed && !untimed.gpu_timed && untimed.causes[0].name == "copy");
}

#[test]
fn records_that_break_the_rules_of_streams_are_damage() {
    let faults: [fn(&mut Run); 5] = [
        |run| run.bytes(KeyId(9), 1),
        |run| _ = run.key(Subject::Submission),
        |run| {
            run.class = 0;
            run.begin_pass(None, false);
        },
        |run| alter_launch(run, |launch| launch.site = SiteId(9)),
        |run| alter_launch(run, |launch| launch.occupancy = Some(f32::NAN)),
    ];
    fn alter_launch(run: &mut Run, alter: fn(&mut Launch)) {
        run.kernel("other", 1);
        let [.., Record::Launch(launch), _] = &mut run.records[..] else { unreachable!() };
        alter(launch);
    }
    for fault in faults {
        let mut run = Run::on(Api::Cuda, 1);
        let key = run.kernel("k", 1);
        run.once(key, 10);
        fault(&mut run);
        assert_eq!(run.report().damaged.len(), 1);
    }
}

/// 24 kernels of 1 to 100 µs with skewed times, spread over streams. The first launch of each is
/// certain, and many get no other sample. Returns the true busy time too.
fn sampled_program(random: &mut fastrand::Rng, samples: f64) -> (Report, u64) {
    const SITES: u32 = 24;
    let mut run = Run::on(Api::Cuda, 1);
    let mut truth = 0;
    for site in 0..SITES {
        run.queue = site % 2;
        let key = run.kernel(&format!("k{site}"), 1);
        let (count, mean_ns) = (random.u64(50..1000), 1000.0 * 100f64.powf(random.f64()));
        let rate = (samples / f64::from(SITES) / count as f64).min(0.5) as f32;
        run.count(key, count);
        for launch in 0..count {
            let ns = (mean_ns * (0.7 - 0.3 * (1.0 - random.f64()).ln())) as u64;
            truth += ns;
            let probability = if launch == 0 { 1.0 } else { rate };
            if random.f32() < probability {
                run.time(key, ns, probability);
            }
        }
    }
    (run.report(), truth)
}

#[test]
fn coverage_of_the_busy_time_of_streams() {
    const TRIALS: u32 = 200;
    for samples in [30.0, 100.0, 1000.0] {
        let mut random = fastrand::Rng::with_seed(3);
        let (mut coverage, mut bias, mut upper_side) = (0.0, 0.0, 0.0);
        for _ in 0..TRIALS {
            let (report, truth) = sampled_program(&mut random, samples);
            let [best, low, high] =
                [report.busy_ns, report.busy_ns_low, report.busy_ns_high].map(Option::unwrap);
            coverage += f64::from((low..=high).contains(&truth)) / f64::from(TRIALS);
            bias += (best as f64 / truth as f64 - 1.0) / f64::from(TRIALS);
            upper_side += (high - best) as f64 / truth as f64 / f64::from(TRIALS);
        }
        println!(
            "{samples} samples: coverage {coverage:.3}, upper side {upper_side:.3}, bias {bias:.4}"
        );
        assert!(coverage >= 0.9 && bias.abs() < 0.02);
        assert!(samples < 1000.0 || upper_side < 0.08);
    }
}
