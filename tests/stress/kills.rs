use std::os::unix::process::ExitStatusExt;
use std::thread;
use std::time::{Duration, SystemTime};

use gputime_tests::gputime;

use super::{Load, rounds, size};
use crate::script::{Api, on_apis};

on_apis!(all: a_kill_at_any_moment_leaves_a_true_trace);

/// Far more than the probe needs, as its thread may get no turn on a busy machine.
const GRACE: Duration = Duration::from_secs(1);

fn a_kill_at_any_moment_leaves_a_true_trace(api: Api) {
    let (mut random, mut readable) = (fastrand::Rng::with_seed(api as u64), 0);
    for kill in 0..size(3, 40) {
        let (option, value) =
            [("--mode", "sample"), ("--mode", "command"), ("--keep-last", "200ms")][kill % 3];
        let Some(load) = Load::start(api, "", |it| it.record_option(option, value)) else { return };
        // Some come while the driver and the probe are starting.
        let is_early = kill % 4 == 3;
        load.running.wait_for_lines(if is_early { 1 } else { 2 });
        let longest_ms = if kill % 10 == 0 { 2000 } else { 400 };
        thread::sleep(Duration::from_millis(random.u64(..longest_ms)));
        let due = (SystemTime::UNIX_EPOCH.elapsed().unwrap() - GRACE).as_nanos() as u64;
        let (output, trace) = load.kill();
        assert_eq!(output.status.signal(), Some(libc::SIGKILL), "{output}");

        let rounds = rounds(output.stdout.lines());
        let least = rounds.iter().rfind(|round| round.unix_ns <= due).map_or(0, |it| it.finished);
        let most = rounds.last().map_or(0, |round| round.finished) + 100;
        let attempt = gputime(["report".as_ref(), trace.path.as_os_str()]).unwrap();
        if !attempt.status.success() {
            let is_empty = !trace.path.exists() || attempt.stderr.contains("cut short");
            assert!(least == 0 && is_empty, "{output}\n{attempt}");
            continue;
        }
        readable += 1;
        let (report, count) = trace.report();
        assert!(!report.complete && report.json["damaged"][0].is_null(), "{:#}", report.json);
        let least = if option == "--keep-last" { least.min(1) } else { least };
        assert!((least..=most).contains(&count), "{count} is not in {least}..={most}: {output}");
    }
    println!("{readable} of {} kills came after the first write", size(3, 40));
}
