//! Pages of real programs.

use gputime_tests::{Driver, Program, Report, Running, Xvfb, gputime, locate};
use serde_json::{Value, json};

use super::browse;
use crate::script::{Api, Subject, marked_frames};

#[test]
fn vkcube_has_its_summary_counters_and_bindings() {
    let Some((server, path)) = Xvfb::start().zip(locate::on_path("vkcube")) else { return };
    let vkcube = server.show(Program::new(path).args(["--c", "60"])).driver(Driver::Current);
    let vkcube = vkcube.record_option("--counters", "graphics").record_flag("--bindings");
    let Some(run) = vkcube.without_validation().profile() else { return };
    let summary = gputime(["report".as_ref(), run.trace.as_os_str()]).unwrap().stdout;
    browse(&run.trace, &[], "vkcube.js", json!({ "summary": summary }));
}

#[test]
fn the_table_of_llama_bench_sorts_and_searches() {
    let labelled = |program: Program| program.env("GGML_VK_DEBUG_MARKERS", "1");
    let Some(run) = crate::programs::llama::bench(256, "-p 0 -n 8", labelled) else { return };
    browse(&run.trace, &[], "table.js", Value::Null);
}

#[test]
fn a_click_on_a_spike_says_what_was_different() {
    let program = Program::workload("scenario frames").without_validation().mode("command");
    let Some(run) = program.profile() else { return };
    browse(&run.trace, &[], "frames.js", Value::Null);
}

#[test]
fn the_flame_graph_of_the_demo_zooms() {
    let folder = tempfile::TempDir::new().unwrap();
    let trace = folder.path().join("demo.gputime");
    let Some(mut demo) = Program::workload("demo").mode("command").record_command(&trace) else {
        return;
    };
    Running::start(&mut demo).finish().expect_success();
    let labels = Report::of(&trace, &["--by", "label"]).json;
    browse(&trace, &[], "flame.js", json!({ "labels": labels }));
}

#[test]
fn the_timeline_of_a_cuda_stream_zooms_within_a_window() {
    let script = marked_frames(12, &[(6, "a:50 a:50 a:50 sleep:60")]);
    let Some(subject) = Subject::script(Api::Cuda, &script) else { return };
    subject.record("--mode command --frame-marker b");
    browse(&subject.path("trace"), &["--frames", "2..10"], "timeline.js", Value::Null);
}
