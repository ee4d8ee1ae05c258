//! The exports of real programs agree with their traces and reports.

use std::collections::BTreeSet;

use gputime_tests::{Profile, Program, Streams, Xvfb, locate};
use gputime_trace::Record;
use serde_json::json;

use super::{Exported, try_export};
use crate::script::{Api, Subject, marked_frames};

const SLICES: &str =
    "select count(*) from slice where category in ('submission', 'pass', 'command')";
const COMMANDS: &str = "select name, count(*), sum(dur) from slice where category = 'command'
    and name not like 'graph of%' group by name";
const ARROWS: &str = "select count(*), min(target.ts - source.ts) >= 0 from flow
    join slice source on source.id = slice_out and source.name = 'submit'
    join slice target on target.id = slice_in";

/// There is a slice for every sample, and an arrow from every call that has one.
fn check(run: &Profile) -> Option<Exported> {
    let (mut samples, mut calls) = (0, BTreeSet::new());
    for record in run.records() {
        if let Record::Timings(timings) | Record::Runs(timings, _) = record {
            samples += timings.samples.len();
            calls.extend(timings.samples.first().map(|_| timings.submitted));
        }
    }
    let exported = Exported::of(&run.trace, &[])?;
    let [slices, commands, arrows] = exported.query([SLICES, COMMANDS, ARROWS])?;
    assert!(samples > 0);
    assert_eq!((slices, arrows), (json!([[samples]]), json!([[calls.len(), 1]])));
    let report = run.report();
    for found in commands.as_array()?.iter().filter(|_| report.mode == "command") {
        let row = report.row(found[0].as_str()?);
        assert_eq!(found[1], row.timed, "{found}");
        // Each duration is rounded.
        let most_ns = found[2].as_f64().unwrap() + row.timed as f64;
        assert!(most_ns >= row.total_ns_low.unwrap(), "{found} {:#}", row.json);
    }
    Some(exported)
}

fn vkcube(mode: &str) -> Option<()> {
    let (server, vkcube) = (Xvfb::start()?, Program::new(locate::on_path("vkcube")?));
    let run = server.show(vkcube.args(["--c", "30"])).without_validation().mode(mode).profile()?;
    let [frames, times] = check(&run)?.query([
        "select count(*), max(dur) from slice where category = 'frame'",
        "select count(*), cast(round(max(value) * 1e6) as int) from counter
            join counter_track track on track.id = track_id where name = 'frame time'",
    ])?;
    let expected = json!([[29, run.report().json["frame_time"]["max_ns"]]]);
    assert_eq!((&frames, &times), (&expected, &expected));
    Some(())
}

#[test]
fn vkcube_sampled() {
    vkcube("sample");
}

#[test]
fn vkcube_with_every_command_timed() {
    vkcube("command");
}

#[test]
fn wgpu_has_its_labels() {
    let Some(python) = locate::Tools::Python.program("python") else { return };
    let script = ["-c", include_str!("../programs/wgpu_steps.py"), "10", "Debug"];
    let program = Program::new(python).args(script).without_validation().mode("command");
    // The loader's messages have addresses in them.
    let program = program.comparing(|_| String::new());
    let labelled = "select count(distinct label.id), count(*) from slice label join slice command
        on command.ts >= label.ts and command.ts + command.dur <= label.ts + label.dur
        where label.name = 'simulate' and command.name = 'add'";
    let found = program.profile().and_then(|run| check(&run)?.query([labelled]));
    assert!(found.is_none_or(|[found]| found == json!([[10, 30]])));
}

#[test]
fn graphs_on_a_stream() {
    let Some(streams) = Streams::new() else { return };
    for mode in ["sample", "command", "submit"] {
        let program = streams.run(Program::workload("cuda graph")).mode(mode);
        program.profile().and_then(|run| check(&run));
    }
}

#[test]
fn samples_say_what_they_stand_for() {
    let script = "a:1 ".repeat(20_000) + "submit";
    let Some(subject) = Subject::script(Api::Cuda, &script) else { return };
    let row = subject.record("--budget 0.5").rows.remove(0);
    let Some([weighted, tracks]) = Exported::of(&subject.path("trace"), &[]).and_then(|exported| {
        exported.query([
            "select count(*), round(sum(coalesce(extract_arg(arg_set_id, 'debug.weight'), 1)))
                from slice where category = 'command'",
            "select name from track where name like 'commands%' or name like 'busy%' order by 1",
        ])
    }) else {
        return;
    };
    assert!(row.timed < row.count / 2, "{:#}", row.json);
    assert_eq!(weighted, json!([[row.timed, 20_000.0]]));
    assert_eq!(
        tracks,
        json!([["busy (estimated)"], ["commands (sampled)"], ["commands submitted"]])
    );
}

#[test]
fn a_window_keeps_its_frames_and_slices_have_their_counters() {
    let Some(subject) = Subject::script(Api::Vulkan, &marked_frames(12, &[])) else { return };
    let (trace, file) = (subject.path("trace"), subject.path("none.pftrace"));
    subject.record("--mode command --frame-marker b");
    let frames = "select extract_arg(arg_set_id, 'debug.frame') from slice where name = 'a'";
    let Some([frames]) = Exported::of(&trace, &["--frames", "3..6"]).unwrap().query([frames])
    else {
        return;
    };
    assert_eq!(frames, json!([[3], [4], [5]]));
    let empty = try_export(&trace, &file, &["--from", "900"]).unwrap();
    assert!(empty.status.code() == Some(2) && empty.stderr.contains("widen"), "{empty}");
    assert!(!file.exists());

    subject.record("--counters compute_invocations");
    let means = "select distinct extract_arg(arg_set_id, 'debug.counters.compute_invocations')
        from slice where name = 'b'";
    assert_eq!(Exported::of(&trace, &[]).unwrap().query([means]), Some([json!([[4.0]])]));
}
