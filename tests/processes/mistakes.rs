use std::fs;
use std::path::Path;

use gputime_tests::{Output, Report, gputime, only_file};
use tempfile::TempDir;

use super::{DISPATCHES, WORKLOAD, script};

/// One message on standard error, which holds all of `words`.
#[track_caller]
fn expect_error(output: &Output, status: i32, words: &[&str]) {
    assert_eq!(output.status.code(), Some(status), "{output}");
    assert_eq!(output.stdout, "");
    let messages = output
        .stderr
        .lines()
        .filter(|line| line.starts_with("gputime:") || line.starts_with("error:"));
    assert_eq!(messages.count(), 1, "{output}");
    assert!(words.iter().all(|word| output.stderr.contains(word)), "{words:?}: {output}");
}

fn text(path: &Path) -> &str {
    path.to_str().unwrap()
}

#[test]
fn a_program_that_cannot_start_is_named_and_leaves_no_trace() {
    let folder = TempDir::new().unwrap();
    let (trace, data) = (folder.path().join("trace"), folder.path().join("data.txt"));
    fs::write(&data, "not a program").unwrap();
    for (program, status) in [("no-such-program", 127), (text(&data), 126)] {
        let Some(output) = gputime(["record", "-o", text(&trace), "--", program]) else { return };
        expect_error(&output, status, &[program]);
        assert!(!trace.exists());
    }
}

#[test]
fn a_bad_option_is_named_with_what_would_do() {
    for (args, status, words) in [
        ("record --mode fast -- true", 125, ["fast", "sample"]),
        ("record --budget 0 -- true", 125, ["--budget", "100"]),
        ("record --budget NaN -- true", 125, ["--budget", "100"]),
        ("record", 125, ["PROGRAM", "required"]),
        ("report trace --by colour", 2, ["colour", "label"]),
        ("report trace --format xml", 2, ["xml", "json"]),
        ("recrod", 2, ["recrod", "record"]),
    ] {
        let Some(output) = gputime(args.split(' ')) else { return };
        expect_error(&output, status, &words);
    }
}

#[test]
fn an_unwritable_folder_is_refused_before_the_program_starts() {
    let Some(output) = gputime(["record", "-o", "/proc/trace", "--", "echo", "ran"]) else {
        return;
    };
    expect_error(&output, 125, &["/proc/trace", "-o"]);
}

#[test]
fn an_earlier_trace_is_not_overwritten() {
    let Some(run) = script(WORKLOAD).and_then(|program| program.profile()) else { return };
    let output = gputime(["record", "-o", text(&run.trace), "--", "echo", "ran"]).unwrap();
    expect_error(&output, 125, &[text(&run.trace), "exists"]);
    assert_eq!(run.report().count("dispatch"), DISPATCHES);
}

#[test]
fn what_is_no_trace_gets_one_message() {
    let folder = TempDir::new().unwrap();
    let (missing, garbage) = (folder.path().join("missing"), folder.path().join("garbage.gpt"));
    let expect_refused = |path: &Path| {
        gputime(["report", text(path)]).inspect(|output| expect_error(output, 2, &[text(path)]))
    };
    expect_refused(&missing);
    expect_refused(folder.path());
    fs::write(&garbage, "some text that is longer than any header").unwrap();
    expect_refused(&garbage);
}

/// Damage costs what follows it, and is never passed off as a whole trace.
#[test]
fn a_damaged_trace_is_never_called_complete() {
    let Some(run) = script(WORKLOAD).and_then(|program| program.profile()) else { return };
    let file = only_file(&run.trace);
    let whole = fs::read(&file).unwrap();
    for at in (0..whole.len()).step_by(whole.len() / 20).chain([whole.len() - 1]) {
        let mut flipped = whole.clone();
        flipped[at] ^= 0x55;
        for damaged in [&flipped[..], &whole[..at]] {
            fs::write(&file, damaged).unwrap();
            let output = gputime(["report", text(&run.trace)]).unwrap();
            if output.status.success() {
                let report = Report::of(&run.trace, &[]);
                assert!(!report.complete, "damaged at {at} of {}", whole.len());
                assert!(report.count("dispatch") <= DISPATCHES);
                let warned =
                    ["Damaged", "Cut short"].iter().any(|word| output.stdout.contains(word));
                assert!(warned, "{output}");
            } else {
                expect_error(&output, 2, &[]);
                let blamed = ["damaged", "cut short", "not a gputime trace", "version"];
                assert!(
                    blamed.iter().any(|word| output.stderr.contains(word)),
                    "at {at}: {output}"
                );
            }
        }
    }
}
