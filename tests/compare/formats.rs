//! The table, Markdown and the page, from baselines whose names try to be more than text.

use std::fs;

use serde_json::json;

use super::{Bench, at_fault};

const HOSTILE: &str = "<img src=x>|`a`\u{1b}[2J\n@all";
const SPELLED_OUT: &str = r"<img src=x>|`a`\u{1b}[2J\n@all";

fn bench() -> Option<Bench> {
    let bench = Bench::new(|gputime| gputime)?;
    for (file, ns, registers, driver) in
        [("a.json", 10_000, 32, "1.0"), ("b.json", 12_500, 40, HOSTILE)]
    {
        let row = |name, ns: u64, registers| {
            let runs = [0, 10, 0, 10].map(|more| [100, 0, 50, ns + more, ns + more]);
            let sizes = [json!({"size": "64", "runs": runs})];
            json!({"api": "gl", "kind": "draw", "name": name, "registers": registers, "sizes": sizes})
        };
        let baseline = json!({
            "gputime_baseline": 1, "command": HOSTILE, "mode": "sample",
            "devices": [{"name": HOSTILE, "driver": driver}],
            "runs": vec![json!({"active_ns": ns, "frames": 0, "busy_factor": 1.0}); 4],
            "rows": [row(HOSTILE, ns, registers), row("sky", 30_000, 16)],
        });
        fs::write(bench.path(file), baseline.to_string()).unwrap();
    }
    Some(bench)
}

#[test]
fn the_table_has_the_change_its_cause_and_the_registers() {
    let Some(bench) = bench() else { return };
    let table = bench.ending(1, &["diff", "a.json", "b.json"]).stdout;
    assert_eq!(table, include_str!("expected.txt"));
    assert_eq!(at_fault(&bench.json(1, &["diff", "a.json", "b.json"])), [HOSTILE]);
}

#[test]
fn markdown_keeps_names_in_code() {
    let Some(bench) = bench() else { return };
    let markdown = bench.ending(1, &["diff", "a.json", "b.json", "--format", "markdown"]).stdout;
    assert_eq!(markdown, include_str!("expected.md"));
}

#[test]
fn the_page_needs_nothing_else_and_replaces_nothing_unasked() {
    let Some(bench) = bench() else { return };
    let args = ["diff", "a.json", "b.json", "-o", "diff.html"];
    assert!(bench.ending(1, &args).stdout.contains(SPELLED_OUT));
    let page = fs::read_to_string(bench.path("diff.html")).unwrap();
    assert!(page.contains(&SPELLED_OUT.replace('<', "&lt;").replace('>', "&gt;")));
    assert!(["<img", "<script", "href=", "url(", "\u{1b}"].iter().all(|text| !page.contains(text)));
    // Four runs a side, for the total and two rows.
    assert_eq!(page.matches("<circle class=").count(), 24);
    bench.expect_error(&args, "--force");
    bench.ending(1, &[&args[..], &["--force"]].concat());
    bench.expect_error(&["diff", "a.json", "b.json", "-o", "a.json", "--force"], "an input");
}
