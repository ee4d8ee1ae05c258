use std::collections::{HashMap, HashSet};

use gputime_tests::locate::Tools;
use gputime_tests::{Profile, Program, Report};
use gputime_trace::{Kind, Record, Subject};
use tempfile::NamedTempFile;

use super::{python, witnessed};

/// Set in `tiny_model.py`.
const LAYERS: u64 = 2;
const LABELS_VARIABLE: &str = "GGML_VK_DEBUG_MARKERS";

/// Runs llama-bench on a model of this width.
pub fn bench(width: u32, work: &str, adjust: impl FnOnce(Program) -> Program) -> Option<Profile> {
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
fn with_labels_rows_have_its_names() {
    let labelled = |program: Program| program.env(LABELS_VARIABLE, "1");
    let Some(run) = bench(256, "-p 0 -n 8", labelled) else { return };
    assert!(!run.output.stderr.contains(LABELS_VARIABLE), "{}", run.output);
    assert_eq!(run.report().row("soft_max_f32").count, 8 * LAYERS);
    for row in run.report_by("label,kind").rows_of_kind("dispatch") {
        let label = row.json["label"].as_str().unwrap_or_default();
        assert!(label.starts_with("ggml_backend_vk_graph_compute"), "{row:?}");
    }
}

/// The count and total nanoseconds of llama.cpp's lines `NAME: COUNT x MEAN us = TOTAL us`.
fn logged(log: &str, operation: &str) -> (u64, f64) {
    let lines = log.lines().filter(|line| line.starts_with(operation));
    lines.fold((0, 0.0), |(count, total), line| {
        let words: Vec<_> = line.split_once(": ").unwrap().1.split(' ').collect();
        (count + words[0].parse::<u64>().unwrap(), total + 1e3 * words[5].parse::<f64>().unwrap())
    })
}

/// The same, for our rows.
fn reported(report: &Report, pipeline: &str) -> (u64, f64) {
    let rows = report.rows.iter().filter(|row| row.name.starts_with(pipeline));
    rows.fold((0, 0.0), |(count, total), row| (count + row.count, total + row.total_ns.unwrap()))
}

/// When the second half of the dispatches began, in seconds.
fn second_half_start(run: &Profile) -> f64 {
    let (mut sites, mut is_dispatch, mut times) = (HashSet::new(), HashMap::new(), Vec::new());
    for record in run.records() {
        match record {
            Record::Site(site) if site.kind == Kind::Dispatch => _ = sites.insert(site.id),
            Record::Key(key) => {
                let found = matches!(key.subject, Subject::Command(site) if sites.contains(&site));
                is_dispatch.insert(key.id, found);
            }
            Record::Timings(timings) => {
                let dispatches = timings.samples.iter().filter(|sample| is_dispatch[&sample.key]);
                times.extend(dispatches.map(|_| timings.submitted));
            }
            _ => {}
        }
    }
    times[times.len() / 2].0 as f64 / 1e9
}

/// Both time the same executions, so the machine's speed does not come into it. The prompt is run
/// twice and only the second is compared, since its times for the first include compiles.
#[test]
fn its_own_times_agree_with_ours() {
    let logging = |program: Program| {
        program.env("GGML_VK_PERF_LOGGER", "1").env(LABELS_VARIABLE, "1").mode("command")
    };
    let Some(run) = bench(1024, "-p 64,64 -n 0 --delay 1", logging) else { return };
    let log = run.output.stderr.rsplit("Vulkan Timings:").next().unwrap();
    let report = run.report_with(&["--from", &(second_half_start(&run) - 0.5).to_string()]);

    for (operation, pipeline, least_ratio) in [
        // Nearly all of the time. The others are short beside our markers, which its times hold.
        ("MUL_MAT ", "matmul_", 0.9),
        ("SOFT_MAX", "soft_max_", 0.0),
        ("RMS_NORM", "rms_norm_", 0.0),
        ("GLU", "swiglu_", 0.0),
        ("ROPE", "rope_", 0.0),
    ] {
        let (theirs, ours) = (logged(log, operation), reported(&report, pipeline));
        let ratio = ours.1 / theirs.1;
        println!("{operation}: theirs {theirs:?}, ours {ours:?}, ratio {ratio:.3}");
        assert_eq!(ours.0, theirs.0);
        assert!(least_ratio < ratio && ratio <= 1.0);
    }
}
