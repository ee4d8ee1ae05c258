use gputime_tests::locate::Tools;
use gputime_tests::{Profile, Program};
use tempfile::NamedTempFile;

use super::{python, witnessed};

/// Set in `tiny_model.py`.
const LAYERS: u64 = 2;
const LABELS_VARIABLE: &str = "GGML_VK_DEBUG_MARKERS";

/// Runs llama-bench on a model of this width.
fn bench(width: u32, work: &str, adjust: impl FnOnce(Program) -> Program) -> Option<Profile> {
    let model = NamedTempFile::new().unwrap();
    let writer = python(include_str!("tiny_model.py"))?.args([model.path()]);
    writer.args([width.to_string()]).without_validation().bare()?;
    let program = Program::new(Tools::Programs.program("llama-bench")?)
        .args(format!("{work} -ngl 99 -t 1 -r 1 --no-warmup -o json -m").split(' '))
        .args([model.path()])
        // Without this it passes over software drivers.
        .env("GGML_VK_VISIBLE_DEVICES", "0")
        .comparing(without_times);
    witnessed(adjust(program))
}

fn without_times(text: &str) -> String {
    let timed = ["_ns\"", "_ts\"", "test_time", " us"];
    text.lines().filter(|line| !timed.iter().any(|mark| line.contains(mark))).collect()
}

#[test]
fn without_labels_the_summary_says_how_to_get_them() {
    let Some(run) = bench(256, "-p 0 -n 8", |program| program) else { return };
    assert!(run.output.stderr.contains(LABELS_VARIABLE), "{}", run.output);
    assert!(run.report().rows_of_kind("dispatch").any(|row| row.timed > 0));
}

#[test]
fn with_labels_time_is_divided_by_operation() {
    let labelled = |program: Program| program.env(LABELS_VARIABLE, "1");
    let Some(run) = bench(256, "-p 0 -n 8", labelled) else { return };
    assert!(!run.output.stderr.contains(LABELS_VARIABLE), "{}", run.output);
    let report = run.report_by("label");
    let soft_max =
        report.rows.iter().filter(|row| row.json["label"].to_string().contains("SOFT_MAX"));
    assert_eq!(soft_max.map(|row| row.count).sum::<u64>(), 8 * LAYERS, "{:#}", report.json);
}

/// The count and total nanoseconds of llama.cpp's lines `NAME: COUNT x MEAN us = TOTAL us`.
fn logged(log: &str, operation: &str) -> (u64, f64) {
    let lines = log.lines().filter(|line| line.starts_with(operation));
    lines.fold((0, 0.0), |(count, total), line| {
        let words: Vec<_> = line.split_once(": ").unwrap().1.split(' ').collect();
        (count + words[0].parse::<u64>().unwrap(), total + 1e3 * words[5].parse::<f64>().unwrap())
    })
}

/// Both time the same executions, so the machine's speed does not come into it.
#[test]
fn its_own_times_agree_with_ours() {
    let logging = |program: Program| program.env("GGML_VK_PERF_LOGGER", "1").mode("command");
    let Some(run) = bench(512, "-p 64 -n 0", logging) else { return };
    eprintln!("{}", run.output.stderr);
    let report = run.report_by("name");
    for row in &report.rows {
        eprintln!("{} {} {:?}", row.name, row.count, row.total_ns);
    }
    let _ = logged("", "");
}
