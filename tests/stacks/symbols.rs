//! Where names and lines come from, and that they stay with the trace.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::process::Command;

use gputime_tests::{Running, locate, only_file};
use gputime_trace::SYMBOLS_EXTENSION;
use tempfile::TempDir;

use super::*;

fn names_and_counts(trace: &Path) -> Vec<(String, u64)> {
    Report::of(trace, &["--by", "line"]).rows.into_iter().map(|row| (row.name, row.count)).collect()
}

fn few(program: &Path) -> Program {
    Program::new(program).args(["few"])
}

#[test]
fn without_lines_a_row_has_its_function_or_its_address() {
    for (option, start) in [("-g0", "heavy (program+0x"), ("-s", "program+0x")] {
        let folder = TempDir::new().unwrap();
        let Some(run) = c_program("cuda", folder.path(), &[option, "-O1"])
            .and_then(|it| profile(few(&it).mode("command")))
        else {
            return;
        };
        let rows = names_and_counts(&run.trace);
        assert!(rows[0].0.starts_with(start) && rows.len() == 2, "{rows:?}");
        assert!(output_of(&["report", "--by", "line"], &run.trace).contains("build with -g"));
    }
}

#[test]
fn a_separate_debug_file_is_found_with_or_without_a_build_id() {
    for option in ["-Wl,--build-id", "-Wl,--build-id=none"] {
        let folder = TempDir::new().unwrap();
        let Some((program, objcopy)) =
            c_program("cuda", folder.path(), &["-g", "-gz", "-no-pie", option])
                .zip(locate::on_path("objcopy"))
        else {
            return;
        };
        for words in [
            "--only-keep-debug program program.debug",
            "--strip-all --add-gnu-debuglink=program.debug program",
        ] {
            let mut command = Command::new(&objcopy);
            Running::start(command.args(words.split(' ')).current_dir(&folder))
                .finish()
                .expect_success();
        }
        expect_counts(few(&program), 10);
    }
}

#[test]
fn names_stay_with_the_trace_and_never_come_from_another_build() {
    let folder = TempDir::new().unwrap();
    let Some(built) = c_program("cuda", folder.path(), &["-g"]) else { return };
    let program = folder.path().join(OsStr::from_bytes(b"not \xff UTF-8"));
    fs::rename(built, &program).unwrap();
    let Some(run) = expect_counts(few(&program), 10) else { return };
    let (rows, symbols) =
        (names_and_counts(&run.trace), only_file(&run.trace).with_extension(SYMBOLS_EXTENSION));

    // As where `record` was killed, or never ran.
    fs::write(&symbols, "damaged").unwrap();
    assert_eq!(names_and_counts(&run.trace), rows);
    fs::rename(c_program("cuda", folder.path(), &["-g", "-O0"]).unwrap(), &program).unwrap();
    assert_eq!(names_and_counts(&run.trace), rows);

    fs::remove_file(symbols).unwrap();
    assert!(names_and_counts(&run.trace).iter().all(|(name, _)| name.contains("UTF-8+0x")));
    assert!(output_of(&["report"], &run.trace).contains("no names or lines in"));
}
