//! Totals, borrowing, shares and overhead.

use gputime_analysis::{Dimension, Query, analyse};
use gputime_trace::*;

use crate::fixture::{MS, Run, game, row};

fn assert_near(found: Option<f64>, expected: f64) {
    assert!((found.unwrap() - expected).abs() < 1e-3, "{found:?} is not {expected}");
}

#[test]
fn a_cold_first_launch_stands_only_for_itself() {
    let mut run = Run::new(1);
    let blur = run.command(Kind::Dispatch, "blur");
    run.once(blur, 5 * MS);
    run.sampled(blur, 1024, 64, 1000);
    let report = run.report();
    let blur = row(&report, "blur");
    assert_eq!((blur.count, blur.timed, blur.total_ns), (1025, 65, Some(5 * MS + 1_024_000)));
    assert_eq!((blur.median_ns, blur.provisional), (Some(1002), false));
}

#[test]
fn marker_cost_follows_queue_and_placement_and_its_doubt_adds_up() {
    let mut run = Run::new(1);
    for (queue, in_pass, cost_ns) in [(0, false, 1000.0), (0, true, 300.0), (1, false, 9.0)] {
        let cost = MarkerCost { queue: QueueId(queue), in_pass, cost_ns, uncertainty_ns: 50.0 };
        run.records.push(Record::MarkerCost(cost));
    }
    let (noisy, tiny) = (run.command(Kind::Dispatch, "noisy"), run.command(Kind::Copy, "tiny"));
    run.begin_pass(None, false);
    let draw = run.command(Kind::Draw, "draw");
    for (key, ns) in [(noisy, 900), (noisy, 1500), (tiny, 900), (draw, 900)] {
        run.once(key, ns);
    }
    let report = run.report();
    let interval = |name| {
        let row = row(&report, name);
        [row.total_ns_low, row.total_ns, row.total_ns_high].map(Option::unwrap)
    };
    assert_eq!(interval("noisy"), [300, 400, 500]);
    assert_eq!(interval("tiny"), [0, 0, 50]);
    // In a pass a third of the cost shows behind a draw of three costs, and is in doubt.
    assert_eq!(interval("draw"), [650, 800, 950]);
}

#[test]
fn commands_without_random_samples_borrow_or_are_left_out() {
    let mut run = Run::new(1);
    let program = run.program(Some("blur"), Vec::new());
    let [small, large] = [64, 256].map(|size| run.site(Kind::Dispatch, program, size));
    run.push_label("sampled");
    let key = run.key(small);
    run.sampled(key, 1024, 64, 1000);
    for (label, site) in [("same site", small), ("other size", large)] {
        run.label = None;
        run.push_label(label);
        let key = run.key(site);
        run.count(key, 100);
    }
    let (warmed, unknown) = (run.command(Kind::Copy, "warmed"), run.command(Kind::Copy, "unknown"));
    [900_000, 100, 300].into_iter().for_each(|ns| run.once(warmed, ns));
    run.count(warmed, 1000);
    run.count(unknown, 7);

    let report = run.report();
    let (blur, warmed) = (row(&report, "blur"), row(&report, "warmed"));
    assert_eq!((blur.total_ns, blur.borrowed_ns), (Some(1_224_000), Some(100_000)));
    assert!(blur.provisional && blur.total_ns_high > Some(1_224_000 + 300_000));
    assert_eq!((warmed.total_ns, warmed.provisional), (Some(900_400 + 200_000), true));
    let unknown = row(&report, "unknown");
    assert_eq!((unknown.total_ns, unknown.share, unknown.left_out), (None, None, Some(7)));

    let labels = run.by(&[Dimension::Label]);
    let unsampled = row(&labels, "same site");
    assert_eq!((unsampled.total_ns, unsampled.borrowed_ns), (None, Some(100_000)));
    assert_eq!(row(&labels, "other size").left_out, Some(7));
}

/// One submission of 10 ms with commands of these run-alone times; none is an untimed command.
fn shares(commands_ms: &[Option<u64>]) -> gputime_analysis::Report {
    let mut run = Run::new(1);
    let submission = run.key(Subject::Submission);
    run.once(submission, 10 * MS);
    for (index, ms) in commands_ms.iter().enumerate() {
        let key = run.command(Kind::Dispatch, &index.to_string());
        match ms {
            Some(ms) => run.once(key, ms * MS),
            None => run.count(key, 1),
        }
    }
    run.report()
}

#[test]
fn shares_divide_the_measured_time_without_inflating_rows() {
    let overlapping = shares(&[Some(30), Some(10)]);
    assert_near(row(&overlapping, "0").share, 0.75);
    assert_eq!(row(&overlapping, "1").elapsed_ns, Some(2_500_000));
    assert_near(overlapping.overlap, 4.0);

    assert_near(row(&shares(&[Some(6), Some(2)]), "0").share, 0.75);

    let with_untimed = shares(&[Some(8), None]);
    assert_near(row(&with_untimed, "0").share, 0.8);
    assert_eq!(with_untimed.unattributed_ns, Some(2 * MS));

    assert_eq!(shares(&[Some(2)]).unattributed_ns, Some(7 * MS));
}

#[test]
fn passes_and_their_contents_are_added_once() {
    let report = game().report();
    let rows = report.rows.iter().map(|row| {
        (row.group.kind.unwrap(), row.group.name.as_deref().unwrap(), row.count, row.total_ns)
    });
    let expected = [
        ("draw", "terrain", 10_000, Some(400 * MS)),
        ("dispatch", "blur", 800, Some(200 * MS)),
        ("pass", "shadows", 100, Some(120 * MS)),
        ("draw", "casters", 3000, None),
    ];
    assert_eq!(rows.collect::<Vec<_>>(), expected);
    assert_eq!((report.busy_ns, report.unattributed_ns), (Some(720 * MS), Some(0)));
    assert_near(row(&report, "terrain").share, 400.0 / 720.0);
    assert_eq!(row(&report, "casters").timed_as_pass, Some(3000));
}

#[test]
fn an_unsampled_class_of_submissions_is_sized_by_its_contents() {
    let mut run = Run::new(1);
    let program = run.program(Some("blur"), Vec::new());
    let site = run.site(Kind::Dispatch, program, 1);
    let (submission, blur) = (run.key(Subject::Submission), run.key(site));
    run.once(submission, MS);
    run.sampled(blur, 4, 2, MS);
    run.class = 1;
    let (submission, blur) = (run.key(Subject::Submission), run.key(site));
    run.count(submission, 1);
    run.count(blur, 8);
    let report = run.report();
    assert_eq!((report.busy_ns, report.untimed_submissions), (Some(3 * MS), 0));
    assert!(report.busy_ns_high >= Some(5 * MS));
}

#[test]
fn a_gpu_with_several_queues_or_processes_has_a_bounded_busy_time() {
    let dir = tempfile::tempdir().unwrap();
    for (pid, busy_ms) in [(1, 30), (2, 50)] {
        let mut run = Run::new(pid);
        let (submission, blur) =
            (run.key(Subject::Submission), run.command(Kind::Dispatch, "blur"));
        run.once(submission, busy_ms * MS);
        run.now = 100 * MS;
        run.count(blur, 1);
        run.end(0, 0);
        run.save(dir.path());
    }
    // Naming a trace twice must not double it.
    let report = analyse(&[dir.path(), dir.path()], &Query::default()).unwrap();
    let [gpu] = &report.devices[..] else { panic!("{:?}", report.devices) };
    assert_eq!((gpu.busy_pct_min, gpu.busy_pct_max), (Some(50.0), Some(80.0)));
    assert_eq!((report.busy_ns, row(&report, "blur").count), (Some(80 * MS), 2));
    assert_eq!(report.processes.len(), 2);
}

#[test]
fn a_queue_is_never_busy_for_longer_than_the_run() {
    // The certain samples lend their time to the rest.
    for probability in [0.02, 1.0] {
        let mut run = Run::new(1);
        let submission = run.key(Subject::Submission);
        let blur = run.command(Kind::Dispatch, "blur");
        [submission, blur].into_iter().for_each(|key| run.count(key, 100));
        (0..2).for_each(|_| run.time(submission, 3 * MS, probability));
        run.now = 100 * MS;
        run.end(0, 0);
        let report = run.by(&[Dimension::Queue]);
        let figures = [report.busy_ns, report.busy_ns_high, report.rows[0].busy_ns];
        assert_eq!(figures, [Some(100 * MS); 3], "{probability}");
    }
}

#[test]
fn gaps_are_spread_over_passes_and_commands_alike() {
    let mut run = Run::new(1);
    let (submission, blur) = (run.key(Subject::Submission), run.command(Kind::Dispatch, "blur"));
    let pass = run.begin_pass(Some("main"), true);
    [(submission, 10), (blur, 2), (pass, 6)]
        .into_iter()
        .for_each(|(key, ms)| run.once(key, ms * MS));
    assert_near(row(&run.report(), "main").share, 0.75);
}

#[test]
fn host_overhead_counts_only_while_the_gpu_was_idle() {
    for (busy_ms, spent_ms) in [(50, 6.0), (99, 2.0)] {
        let mut run = Run::new(1);
        let (submission, blur) =
            (run.key(Subject::Submission), run.command(Kind::Dispatch, "blur"));
        run.once(submission, busy_ms * MS);
        run.now = 100 * MS;
        run.count(blur, 1);
        run.end(MS, 5 * MS);
        let expected = 100.0 * spent_ms / (100.0 - spent_ms);
        assert_near(run.report().overhead_pct, expected);
        let late = Query { seconds: Some(0.1..1.0), ..Query::default() };
        assert_near(run.analyse(&late).unwrap().overhead_pct, expected);
    }
}

#[test]
fn draws_shorter_than_a_marker_get_their_time_from_their_pass() {
    let mut run = Run::new(1);
    let cost = MarkerCost { queue: QueueId(0), in_pass: true, cost_ns: 640.0, uncertainty_ns: 0.0 };
    run.records.push(Record::MarkerCost(cost));
    let submission = run.key(Subject::Submission);
    run.once(submission, 500_000);
    let pass = run.begin_pass(None, false);
    run.once(pass, 500_000);
    let (tiny, long) = (run.command(Kind::Draw, "tiny"), run.command(Kind::Draw, "long"));
    run.sampled(tiny, 1000, 100, 640);
    run.once(long, 100_000);

    let report = run.report();
    let (tiny, long) = (row(&report, "tiny"), row(&report, "long"));
    let microseconds = |ns: Option<u64>| (ns.unwrap() + 500) / 1000;
    assert_eq!(
        [tiny.total_ns_low, tiny.total_ns, tiny.total_ns_high].map(microseconds),
        [0, 400, 640]
    );
    assert!(tiny.below_resolution && tiny.median_ns.unwrap().abs_diff(400) <= 2);
    assert!(!long.below_resolution && microseconds(long.total_ns) == 100);
    assert!((long.share.unwrap() - 0.2).abs() < 0.001);
}

#[test]
fn a_site_that_is_light_in_one_class_and_heavy_in_another_keeps_its_share() {
    let mut run = Run::new(1);
    let program = run.program(Some("varied"), Vec::new());
    let site = run.site(Kind::Dispatch, program, 1);
    let (submission, varied) = (run.key(Subject::Submission), run.key(site));
    run.once(submission, 20 * MS);
    (0..20).for_each(|_| run.once(varied, MS));
    run.class = 1;
    let (submission, varied) = (run.key(Subject::Submission), run.key(site));
    let other = run.command(Kind::Dispatch, "other");
    for (key, ms) in [(submission, 380), (varied, 280), (other, 100)] {
        run.once(key, ms * MS);
    }
    let report = run.report();
    assert_near(row(&report, "varied").share, 0.75);
    assert_near(report.overlap, 1.0);
    assert_eq!(report.unattributed_ns, Some(0));
}

#[test]
fn a_spike_that_no_sample_explains_is_inside_the_interval_of_what_it_held() {
    let mut run = Run::new(1);
    let (submission, kernel) =
        (run.key(Subject::Submission), run.command(Kind::Dispatch, "kernel"));
    run.sampled(submission, 1000, 100, MS);
    run.sampled(kernel, 1001, 100, MS);
    run.once(submission, 3000 * MS);
    let report = run.report();
    let kernel = row(&report, "kernel");
    assert!(
        kernel.provisional && kernel.total_ns_high >= Some(4000 * MS),
        "{:?}",
        kernel.total_ns_high
    );
}
