//! With no terminal.

use std::os::unix::fs::MetadataExt;

use gputime_tests::{Running, gputime, only_file, wait_until};
use tempfile::TempDir;

use super::{cells, shell, top_of};
use crate::script::{Api, Subject};

#[test]
fn a_program_is_untouched_and_a_table_follows() {
    let Some(subject) = Subject::script(Api::Cuda, "a a a b submit") else { return };
    let table = subject.under("top").stderr;
    assert!(cells(&table, "a").contains(&"3") && !table.contains('\x1b'), "{table}");
}

#[test]
fn a_trace_that_has_ended_gives_the_report_s_figures() {
    let script = "a ".repeat(5000) + "b submit";
    let Some(subject) = Subject::script(Api::Cuda, &script) else { return };
    subject.record("");
    let trace = subject.path("trace");
    let table = Running::start(&mut top_of(&trace, &[]).unwrap()).finish().expect_success().stdout;
    let report = gputime(["report", trace.to_str().unwrap(), "--by", "name"]).unwrap().stdout;
    // The share, total, interval and count.
    assert_eq!(cells(&table, "a")[..4], cells(&report, "a")[..4], "{table}{report}");
}

#[test]
fn a_scratch_trace_frees_the_disk_as_it_is_read() {
    let Some(program) = shell("gpu $(seq -f 'push:%g a pop' 5000) submit sleep:600000") else {
        return;
    };
    let Some(mut command) = program.command_under(["top", "--mode", "command"]) else { return };
    let folder = TempDir::new().unwrap();
    let _running = Running::start(command.env("TMPDIR", folder.path()));
    assert!(wait_until(|| {
        let traces = folder.path().read_dir().unwrap().flatten();
        let mut written = traces.filter(|trace| trace.path().read_dir().unwrap().count() > 0);
        let file = written.next().map(|trace| only_file(&trace.path()).metadata().unwrap());
        file.is_some_and(|file| file.len() > 40_000 && file.blocks() * 512 < file.len() / 2)
    }));
}

#[test]
fn mistakes_are_named() {
    let folder = TempDir::new().unwrap();
    let empty = folder.path().to_str().unwrap();
    for (words, status, advice) in [
        (&["/bin/sh"][..], 2, "put -- before it"),
        (&["no-such-trace"], 2, "put -- before it"),
        (&[empty], 2, "holds no trace files"),
        (&[empty, "--mode", "command"], 2, "cannot be used with"),
        (&[empty, "--prometheus", "99999"], 2, "give a port"),
        (&["--keep-last", "1s", "--", "true"], 125, "-o TRACE"),
        (&["--join", "-o", empty, "--", "true"], 125, "record --join"),
        (&["--", "no-such-program"], 127, "check its name"),
    ] {
        let Some(output) = gputime(["top"].iter().chain(words)) else { return };
        assert!(output.status.code() == Some(status) && output.stderr.contains(advice), "{output}");
    }
}
