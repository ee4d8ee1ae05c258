use std::thread;
use std::time::{Duration, SystemTime};

use gputime_tests::{Output, Report};
use serde_json::json;

use super::victim::Victim;

/// Work that finished this long before a death must be in the trace.
const GRACE: Duration = Duration::from_millis(200);

fn killed_while_busy(mode: &str) -> Option<()> {
    let victim = Victim::start("endless", mode)?;
    victim.running.wait_for_lines(10);
    thread::sleep(4 * GRACE);
    let due = (SystemTime::UNIX_EPOCH.elapsed().unwrap() - GRACE).as_nanos();
    victim.kill();
    let (output, report) = victim.died_of(libc::SIGKILL);

    let progress = output.stdout.lines().filter_map(|line| line.split_once(' '));
    let progress: Vec<(u64, u128)> =
        progress.map(|(count, time)| (count.parse().unwrap(), time.parse().unwrap())).collect();
    let finished_in_time = progress.iter().rfind(|(_, time)| *time <= due).unwrap().0;
    let ever_submitted = progress.last().unwrap().0 + progress[0].0;
    let row = report.row("steady work");
    assert!(
        (finished_in_time..=ever_submitted).contains(&row.count),
        "{finished_in_time}: {row:?}"
    );
    let least_timed = if mode == "command" { finished_in_time } else { 1 };
    assert!(row.timed >= least_timed, "{finished_in_time}: {row:?}");
    Some(())
}

#[test]
fn after_sigkill_the_trace_counts_all_that_finished_earlier() {
    killed_while_busy("sample");
}

#[test]
fn after_sigkill_a_full_trace_times_all_that_finished_earlier() {
    killed_while_busy("command");
}

fn expect_stuck_work_named((output, report): (Output, Report)) {
    let finished = report.row("finished work");
    assert!(finished.count == 10 && finished.timed > 0, "{finished:?}");
    assert_eq!(report.row("stuck work").timed, 0);
    let in_flight = report.json["in_flight"].as_array().unwrap();
    assert_eq!(in_flight.len(), 1, "{in_flight:#?}");
    assert_eq!(in_flight[0]["waits_on_semaphore"], true);
    assert_eq!(
        in_flight[0]["commands"],
        json!([{"kind": "dispatch", "name": "stuck work", "count": 3}])
    );
    assert!(output.stderr.contains("3 x stuck work"), "{output}");
}

#[test]
fn after_sigkill_work_stuck_behind_a_semaphore_is_named() {
    for mode in ["sample", "command"] {
        let Some(victim) = Victim::start("stuck", mode) else { return };
        // Its pid, the result of the finished work, and "ready".
        victim.running.wait_for_lines(3);
        thread::sleep(GRACE);
        victim.kill();
        expect_stuck_work_named(victim.died_of(libc::SIGKILL));
    }
}

#[test]
fn after_abort_work_stuck_behind_a_semaphore_is_named() {
    let Some(victim) = Victim::start("stuck --abort", "sample") else { return };
    expect_stuck_work_named(victim.died_of(libc::SIGABRT));
}
