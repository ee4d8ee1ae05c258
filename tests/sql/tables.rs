//! `export --format parquet`.

use std::fs;

use gputime_tests::{Output, Profile, Program, Report, Streams, gputime, only_file};
use gputime_trace::{Encoder, Record, file_header};
use serde_json::json;
use tempfile::TempDir;

use super::engines::{SUMMARY, Tables, assert_same_summary};
use crate::script::marked_frames;

/// Of the kernels that were sampled.
const WEIGHTS: &str = "
    SELECT sum(weight * executions) AS weight, any_value(count) AS count
    FROM commands JOIN (SELECT name, sum(count) AS count FROM counts GROUP BY name) USING (name)
    GROUP BY name HAVING max(weight) > 1 AND count(DISTINCT size_class) = 1";

#[track_caller]
fn check(run: &Profile, window: &[&str]) -> Option<Tables> {
    let tables = Tables::of(&run.trace, window)?;
    assert_same_summary(&tables.duckdb(SUMMARY)?, &run.report_with(window));
    Some(tables)
}

fn framed() -> Program {
    Program::workload(&format!("scenario script {}", marked_frames(12, &[])))
        .record_option("--frame-marker", "b")
}

#[test]
fn every_mode_has_the_reports_totals() {
    let frame = "pass c:3 d:6 end push:post a a:9 copy pop submit ".repeat(5);
    for mode in ["sample", "command", "shader", "pass", "submit"] {
        let Some(run) = Program::workload(&format!("scenario script {frame}")).mode(mode).profile()
        else {
            return;
        };
        check(&run, &[]);
    }
}

#[test]
fn weights_stand_for_the_commands_that_were_not_timed() {
    let Some(streams) = Streams::new() else { return };
    let words = "spin:short:20 spin:long:90 ".repeat(3000);
    let program = streams.run(Program::workload(&format!("cuda script graph:2 {words} submit")));
    let run = program.record_option("--budget", "1").profile().unwrap();
    let Some(tables) = check(&run, &[]) else { return };
    let rows = tables.duckdb(WEIGHTS).unwrap();
    assert!(!rows.is_empty(), "nothing was sampled");
    for row in rows {
        assert_eq!(row["weight"].as_f64().map(f64::round), row["count"].as_f64());
    }
    let plain = "SELECT sum(weight * duration_ns) AS ns FROM commands WHERE name = 'long'";
    let (ns, report) = (tables.duckdb(plain).unwrap()[0]["ns"].as_f64().unwrap(), run.report());
    let row = report.row("long");
    assert!(
        (ns / row.total_ns.unwrap() - 1.0).abs() < 1e-4 || row.json["borrowed_ns"].is_u64(),
        "{ns}"
    );
}

#[test]
fn a_window_frames_and_processes_are_as_in_the_report() {
    let Some(run) = framed().mode("command").profile() else { return };
    let Some(tables) = check(&run, &["--frames", "3..8"]) else { return };
    let facts =
        "SELECT (SELECT list(frame ORDER BY frame) FROM frames) AS frames, process, mode, ended,
        (SELECT bool_and(commands.start_ns > processes.start_ns) FROM commands) AS in_order,
        (SELECT count(*) FROM submissions) AS submissions FROM processes";
    let wanted = json!({
        "frames": [3, 4, 5, 6, 7], "process": run.report().processes[0].pid, "mode": "command",
        "ended": true, "in_order": true, "submissions": 5,
    });
    assert_eq!(tables.duckdb(facts).unwrap(), [wanted]);
}

#[test]
fn names_stay_text_and_a_late_name_holds_throughout() {
    const HOST: &str = "../a=b/%41 'é\n";
    const NAME: &str = "=1,\"<b>\u{1b}[2J\0'; DROP TABLE counts; \u{fffd}";
    let Some(run) = framed().mode("command").profile() else { return };
    let (mut encoder, mut renamed) = (Encoder::new().unwrap(), Vec::new());
    for mut record in run.records() {
        match &mut record {
            Record::Process(process) => process.host = HOST.into(),
            Record::Program(program) if program.name.as_deref() == Some("a") => {
                renamed = vec![Record::Program(gputime_trace::Program {
                    name: Some(NAME.into()),
                    ..program.clone()
                })];
            }
            Record::End => renamed.iter().for_each(|record| encoder.push(record).unwrap()),
            _ => {}
        }
        encoder.push(&record).unwrap();
    }
    fs::write(only_file(&run.trace), [file_header(), encoder.take().unwrap()].concat()).unwrap();
    let Some(tables) = check(&run, &[]) else { return };
    let found = tables.duckdb("SELECT DISTINCT host, name FROM commands WHERE name <> 'b'");
    assert_eq!(found.unwrap(), [json!({"host": HOST, "name": NAME})]);
}

#[test]
fn nothing_is_replaced_unasked_and_a_failure_leaves_the_old_tables() {
    let (Some(run), scratch) = (framed().profile(), TempDir::new().unwrap()) else { return };
    let (trace, out) = (run.trace.to_str().unwrap(), scratch.path().join("out"));
    let export = |options: &[&str]| {
        let words = ["export", trace, "--format", "parquet", "-o", out.to_str().unwrap()];
        gputime(words.iter().chain(options)).unwrap()
    };
    let refuses = |output: Output, remedy: &str| {
        assert!(output.status.code() == Some(2) && output.stderr.contains(remedy), "{output}");
    };
    refuses(gputime(["export", trace, "--format", "parquet"]).unwrap(), "-o");
    refuses(export(&["--frames", "90.."]), "no GPU work");
    assert!(!out.exists());
    export(&[]).expect_success();
    refuses(export(&[]), "--force");
    refuses(export(&["--force", "--frames", "90.."]), "no GPU work");
    assert_eq!(out.read_dir().unwrap().count(), 6);
    export(&["--force"]).expect_success();
    for mine in ["notes.txt", "commands/mine.sql"].map(|name| out.join(name)) {
        fs::write(&mine, "mine").unwrap();
        refuses(export(&["--force"]), "something else");
        fs::remove_file(mine).unwrap();
    }

    let file = only_file(&run.trace);
    let bytes = fs::read(&file).unwrap();
    fs::write(&file, [&bytes[..], &bytes[12..30]].concat()).unwrap();
    fs::remove_dir_all(&out).unwrap();
    assert!(!Report::of(&run.trace, &[]).complete);
    assert!(!export(&[]).expect_success().stderr.is_empty(), "a cut trace gave no warning");
}
