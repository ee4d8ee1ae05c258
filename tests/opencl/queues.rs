//! Queues of both orders, and times that agree with the program's own.

use gputime_trace::Record;

use super::platform::Platform;
use super::run::{Case, RESULT, Run, lines_without, sorted};

pub fn scenario(name: &str) -> Case {
    Case::scenario(include_str!("c/queues.c"), name)
}

/// When a command was queued, submitted, started and ended.
type Times = [u64; 4];

/// Checks the report against the events of the same run, and hands those on.
fn with_own_times(name: &str, check: impl Fn(&Run, &[Times])) {
    let case =
        scenario(name).with(|program| program.comparing(|text| lines_without(text, "times")));
    case.in_modes(&["command"]).check(|run| {
        run.expect_counts(&[("spin", 31)]);
        run.expect_times();
        let numbers = |line: &str| line.split(' ').map(|word| word.parse().unwrap()).collect();
        let lines = run.lines_after("times ").into_iter().map(numbers);
        let own: Vec<Times> = lines.map(|times: Vec<u64>| times.try_into().unwrap()).collect();
        let row = &run.report.row("spin").json;
        for (field, from, to) in [
            ("queued_median_ns", 0, 1),
            ("submitted_median_ns", 1, 2),
            ("wait_median_ns", 0, 2),
            ("median_ns", 2, 3),
        ] {
            let spans = sorted(own.iter().map(|times| times[to].saturating_sub(times[from])));
            expect_near(field, row[field].as_f64(), spans[spans.len() / 2]);
        }
        // On NVIDIA's driver, totals leave out what an event adds.
        let marker_ns = if run.list("devices")[0]["driver"].as_str().unwrap().contains("CUDA") {
            2200
        } else {
            0
        };
        let own: Vec<_> =
            own.into_iter().map(|[a, b, start, end]| [a, b, start, end - marker_ns]).collect();
        expect_near("total_ns", row["total_ns"].as_f64(), total(&own));
        check(run, &own);
    });
}

/// Allows for the report's rounding.
#[track_caller]
fn expect_near(what: &str, found: Option<f64>, own: u64) {
    expect_within(what, found, own, 0);
}

#[track_caller]
fn expect_within(what: &str, found: Option<f64>, own: u64, more_ns: u64) {
    let near = |found: f64| (found - own as f64).abs() <= own as f64 * 0.02 + (1 + more_ns) as f64;
    assert!(found.is_some_and(near), "{what} is {found:?}, but the program's events give {own}");
}

fn total(own: &[Times]) -> u64 {
    own.iter().map(|[.., start, end]| end - start).sum()
}

/// The time in which at least one command ran.
fn union(own: &[Times]) -> u64 {
    let (mut busy, mut reached) = (0, 0);
    for (start, end) in sorted(own.iter().map(|&[.., start, end]| (start, end))) {
        busy += end.saturating_sub(start.max(reached));
        reached = reached.max(end);
    }
    busy
}

/// How far the commands moved against each other on their way to the host's clock. Each enqueue
/// ties the two clocks together, and on a busy machine the first few do so loosely.
fn displacement_ns(run: &Run, own: &[Times]) -> u64 {
    let placed = sorted(run.profile.records().into_iter().filter_map(|record| match record {
        Record::Timings(timings) => Some((timings.submitted.0, timings.origin.0)),
        _ => None,
    }));
    let offset = |(&(_, origin), times): (&(u64, u64), &Times)| origin as i64 - times[2] as i64;
    let offsets = sorted(placed.iter().zip(own).map(offset));
    offsets.iter().map(|offset| offset.abs_diff(offsets[offsets.len() / 2])).sum()
}

/// The least time for which the report says that the device was busy.
fn least_busy_ns(run: &Run) -> Option<f64> {
    let device = &run.list("devices")[0];
    Some(device["busy_pct_min"].as_f64()? / 100.0 * device["active_ns"].as_f64()?)
}

fn out_of_order_flags(run: &Run) -> Vec<bool> {
    run.list("queues").iter().map(|queue| queue["out_of_order"] == true).collect()
}

#[test]
fn times_in_order_agree_with_the_program_s_events() {
    with_own_times("in_order", |run, own| {
        assert_eq!(out_of_order_flags(run), [false]);
        expect_near("busy_ns", run.report.busy_ns, total(own));
    });
}

#[test]
fn times_out_of_order_agree_and_overlap_is_not_added_up() {
    with_own_times("out_of_order", |run, own| {
        assert_eq!(out_of_order_flags(run), [true]);
        let displaced_ns = displacement_ns(run, own);
        expect_within("the least busy time", least_busy_ns(run), union(own), displaced_ns);
        expect_within("busy_ns", run.report.busy_ns, union(own), displaced_ns);
    });
}

#[test]
fn wait_lists_keep_their_order() {
    scenario("dependencies").counts_are(&[("add", 75), ("fold", 25), RESULT]);
}

#[test]
fn threads_may_share_a_queue_and_a_kernel() {
    scenario("threads").check(|run| {
        run.expect_counts(&[("add", 2000), RESULT]);
        run.expect_times();
        assert_eq!(run.counts_by("queue", "add"), [2000]);
    });
}

#[test]
fn a_false_clock_gives_counts_and_no_times() {
    scenario("steps").on(&[Platform::Rusticl]).check(|run| {
        run.expect_counts(&[("add", 30), ("fold", 10), RESULT]);
        for row in &run.report.rows {
            let mut fields = row.json.as_object().unwrap().keys();
            assert!(row.timed == 0 && !fields.any(|field| field.contains("_ns")), "{:#}", row.json);
        }
        assert_eq!(run.report.busy_ns, None);
        let [queue] = run.list("queues") else { panic!("{:#}", run.report.json) };
        assert!(queue["untimed"].as_str().is_some_and(|why| !why.is_empty()), "{queue:#}");
    });
}
