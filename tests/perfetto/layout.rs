//! Where slices go: lanes, labels, clocks and processes.

use std::fs;

use gputime_trace::Origin;
use serde_json::json;
use tempfile::TempDir;

use super::Exported;
use crate::handmade::{DISARMED_NAMES, HOSTILE_NAMES, Handmade, UNIX_NS};

const SECOND: u64 = 1_000_000_000;

#[test]
fn slices_keep_their_times_however_they_overlap_and_in_any_order() {
    let trace = TempDir::new().unwrap();
    let mut made = Handmade::of_rank(trace.path(), 0);
    let paths = [&[][..], &["step"], &["step", "layer"], &["other", "layer"]];
    let keys = paths.map(|labels| made.kernel("kernel", labels));
    let mut random = fastrand::Rng::with_seed(8);
    // Coarse times make ties, and the last ones need more lanes than are kept.
    let mut spans: Vec<_> = (0..2000).map(|_| [random.u64(..900), random.u64(..20)]).collect();
    spans.extend((0..600).map(|index| [2000 + index, 1000]));
    for &[start, duration] in &spans {
        made.run(keys[random.usize(..keys.len())], start, duration);
    }
    made.end();
    let queries = [
        "select ts, dur from slice where category = 'command' order by ts, dur",
        "select max(depth) from slice where category = 'command'",
        "select distinct name, depth from slice where category = 'label' order by 1",
    ];
    let found = Exported::of(trace.path(), &[]).and_then(|exported| exported.query(queries));
    let Some([found, depth, labels]) = found else { return };
    spans.sort();
    assert_eq!((found, depth), (json!(spans), json!([[0]])));
    assert_eq!(labels, json!([["layer", 1], ["other", 0], ["step", 0]]));
}

#[test]
fn a_label_spans_the_run_of_commands_that_have_it() {
    let trace = TempDir::new().unwrap();
    let mut made = Handmade::of_rank(trace.path(), 0);
    let [bare, outer, inner] =
        [&[][..], &["step"], &["step", "layer"]].map(|labels| made.kernel("kernel", labels));
    for (key, start) in [(outer, 10), (inner, 20), (inner, 30), (bare, 40), (outer, 50)] {
        made.run(key, start, 5);
    }
    made.run(outer, SECOND, SECOND / 4);
    made.end();
    let queries = [
        "select name, ts, dur from slice where category = 'label' order by ts",
        "select ts, round(value) from counter join counter_track track on track.id = track_id
            where name = 'busy' and ts >= 1e9 order by ts",
    ];
    let found = Exported::of(trace.path(), &[]).and_then(|exported| exported.query(queries));
    let Some([labels, busy]) = found else { return };
    let last = ("step", SECOND, SECOND / 4);
    assert_eq!(labels, json!([["step", 10, 25], ["layer", 20, 15], ["step", 50, 5], last]));
    let periods = [(10, 100.0), (11, 100.0), (12, 50.0), (13, 0.0)];
    assert_eq!(busy, json!(periods.map(|(tenths, percent)| (tenths * SECOND / 10, percent))));
}

#[test]
fn hostile_names_stay_text() {
    let trace = TempDir::new().unwrap();
    let mut made = Handmade::of_rank(trace.path(), 0);
    for (start, name) in (0..).zip(HOSTILE_NAMES) {
        let key = made.kernel(name, &[name]);
        made.run(key, start, 1);
    }
    made.end();
    let queries = [
        "select name, extract_arg(arg_set_id, 'debug.label') from slice
            where category = 'command' order by ts",
        "select name from process where pid = 100
            union all select name from track where name like 'cuda%'",
    ];
    let found = Exported::of(trace.path(), &[]).and_then(|exported| exported.query(queries));
    let Some([slices, tracks]) = found else { return };
    assert_eq!(slices, json!(DISARMED_NAMES.map(|name| [name, name])));
    let process = format!("rank 0: train {}", DISARMED_NAMES[4]);
    assert_eq!(tracks, json!([[process], [format!("cuda stream 0 on {}", DISARMED_NAMES[3])]]));
}

#[test]
fn hosts_line_up_by_the_wall_clock_and_exports_can_be_joined() {
    let [job, other] = [(); 2].map(|()| TempDir::new().unwrap());
    // The wall clock of `near` was nudged by 7 ns between its two processes.
    for (trace, host, pid, late_ns, started_boot_ns) in [
        (&job, "near", 5, 0, 500 * SECOND),
        (&job, "near", 6, SECOND + 7, 501 * SECOND),
        (&job, "far", 5, 2 * SECOND, 9 * SECOND),
        (&other, "near", 7, 3 * SECOND, 503 * SECOND),
    ] {
        let origin = Origin { started_boot_ns, rank: None };
        let mut made = Handmade::new(trace.path(), host, pid, UNIX_NS + late_ns, origin);
        let key = made.kernel(&format!("{host} {pid}"), &[]);
        made.run(key, 40, 1);
        made.end();
    }
    let [Some(joined), Some(more)] = [job, other].map(|trace| Exported::of(trace.path(), &[]))
    else {
        return;
    };
    let both = [&joined, &more].map(|exported| fs::read(&exported.file).unwrap());
    fs::write(&joined.file, both.concat()).unwrap();
    let Some([slices, wall]) = joined.query([
        "select slice.name, ts, pid, process.name like '%(pid 5 on far)' from slice
            join process_track track on track.id = track_id join process using (upid)
            where category = 'command' order by ts",
        "select to_realtime(min(ts)) from slice",
    ]) else {
        return;
    };
    let at = |seconds| seconds * SECOND + 40;
    let expected = [
        ("near 5", at(500), 5, 0),
        ("near 6", at(501), 6, 0),
        ("far 5", at(502), (1 << 22) + 2, 1),
        ("near 7", at(503), 7, 0),
    ];
    assert_eq!((slices, wall), (json!(expected), json!([[UNIX_NS + 40]])));
}
