//! Pages of traces that no program here makes on cue: hostile names, set samples, and
//! more than a page holds.

use serde_json::json;
use tempfile::TempDir;

use super::browse;
use crate::handmade::{DISARMED_NAMES, HOSTILE_NAMES, Handmade};

#[test]
fn hostile_names_stay_text() {
    let markup =
        ["</script><img src=x onerror=alert(1)>", "<!-- \"'${alert(1)} &amp;", "__proto__"];
    let trace = TempDir::new().unwrap();
    let mut process = Handmade::of_rank(trace.path(), 0);
    for (index, name) in (0..).zip(HOSTILE_NAMES.iter().chain(&markup)) {
        let kernel = process.kernel(name, &[HOSTILE_NAMES[5], markup[1]]);
        process.run(kernel, index * 1_000_000, 900_000 - index * 1000);
    }
    process.end();
    let names = [&DISARMED_NAMES[..], &markup].concat();
    browse(trace.path(), &[], "names.js", json!({ "names": names, "label": markup[1] }));
}

#[test]
fn only_what_was_sampled_looks_sampled() {
    let trace = TempDir::new().unwrap();
    let mut process = Handmade::of_rank(trace.path(), 0);
    let [often, once] = ["often", "once"].map(|name| process.kernel(name, &["step"]));
    (0..10).for_each(|step| process.sample(often, step * 1_000_000, 20_000 + step * 500, 20));
    process.run(once, 10_000_000, 900_000);
    process.end();
    browse(trace.path(), &[], "sampled.js", json!(null));
}

#[test]
fn many_processes_and_commands_are_thinned_and_the_page_says_so() {
    let trace = TempDir::new().unwrap();
    for rank in 0..64 {
        let mut process = Handmade::of_rank(trace.path(), rank);
        let names = (0..10).map(|index| format!("kernel {index} of rank {rank}"));
        let kernels = Vec::from_iter(names.map(|name| process.kernel(&name, &[])));
        for step in 0..2400 {
            let ns = if (rank, step) == (0, 2300) { 99_000 } else { 20_000 };
            process.run(kernels[step as usize % 10], step * 100_000, ns);
        }
        process.end();
    }
    browse(trace.path(), &[], "thinned.js", json!({ "slices": 64 * 2400 }));
}

#[test]
fn hours_of_frames_lose_no_spike() {
    let trace = TempDir::new().unwrap();
    let mut process = Handmade::of_rank(trace.path(), 0);
    let kernel = process.kernel("blur", &[]);
    process.run(kernel, 0, 5000);
    process.frames((0..250_000).map(|frame| match frame {
        61_001 => 900_000_000,
        187_502 => 80_000_000,
        _ => 33_000_000 + frame % 7 * 100_000,
    }));
    process.end();
    browse(trace.path(), &[], "hours.js", json!(null));
}
