//! Folded stacks, pprof profiles and the page's flame graph hold the times of the report.

use std::process::Command;

use gputime_tests::{Running, locate};
use tempfile::TempDir;

use super::*;

/// With the total of the heavy line.
fn recorded(folder: &Path) -> Option<(Profile, u64)> {
    let run = expect_counts(Program::new(c_program("cuda", folder, &["-g"])?).args(["deep"]), 10)?;
    let heavy_ns = marked_rows(&run.report_by("line"))[1].total_ns? as u64;
    Some((run, heavy_ns))
}

#[test]
fn folded_stacks_end_in_their_command_and_its_time() {
    let folder = TempDir::new().unwrap();
    let Some((run, heavy_ns)) = recorded(folder.path()) else { return };
    let folded = output_of(&["export", "--format", "folded"], &run.trace);
    let heavy = folded.lines().filter(|stack| stack.contains(";heavy (program.c:"));
    let times =
        heavy.map(|stack| stack.rsplit_once(";[GPU] linked ").unwrap().1.parse::<u64>().unwrap());
    assert!(times.sum::<u64>().abs_diff(heavy_ns) <= 2, "{heavy_ns}\n{folded}");
    assert!(folded.lines().all(|stack| stack.starts_with("[more frames];descend (")), "{folded}");
}

#[test]
fn go_tool_pprof_reads_the_profile() {
    let folder = TempDir::new().unwrap();
    let Some(((run, heavy_ns), go)) = recorded(folder.path()).zip(locate::on_path("go")) else {
        return;
    };
    let file = folder.path().join("gpu.pb.gz");
    output_of(&["export", "--format", "pprof", "-o", file.to_str().unwrap()], &run.trace);
    let read = Running::start(
        Command::new(go).args(["tool", "pprof", "-top", "-lines", "-unit=ns"]).arg(file),
    )
    .finish()
    .expect_success();
    let words: Vec<_> = read
        .stdout
        .lines()
        .find(|line| line.contains(" heavy "))
        .unwrap()
        .split_whitespace()
        .collect();
    let shown_ns: u64 = words[3].trim_end_matches("ns").parse().unwrap();
    assert!(
        shown_ns.abs_diff(heavy_ns) <= 2 && is_marked(words[6], "heavy") && read.stderr.is_empty(),
        "{read}"
    );
}

#[test]
fn the_page_has_a_flame_graph_of_the_stacks() {
    let folder = TempDir::new().unwrap();
    let program = c_program("cuda", folder.path(), &["-g"]).map(Program::new);
    let Some(run) = program.and_then(|it| expect_counts(it.args(["few"]), 10)) else { return };
    let report = run.report_by("line");
    let heavy = serde_json::json!({ "heavy": marked_rows(&report)[1].json });
    crate::view::browse(&run.trace, &[], "stacks.js", heavy);
}
