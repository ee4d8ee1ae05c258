//! Call stacks, and the reports and exports that rest on them. Each program in `programs` gives one
//! kernel from a line that is marked `light`, and three times as much from one marked `heavy`.

mod apis;
mod exports;
mod native;
mod python;
mod symbols;

use std::path::{Path, PathBuf};

use gputime_tests::{Profile, Program, Report, Row, Streams};

use crate::streams::linking::build;

/// Runs a program on CUDA or HIP.
fn profile(program: Program) -> Option<Profile> {
    Streams::new()?.run(program).profile()
}

/// `programs/cuda.c`, optimised and without frame pointers.
fn c_program(api: &'static str, folder: &Path, options: &[&str]) -> Option<PathBuf> {
    let options = [&["-O2", "-fomit-frame-pointer", "-pthread"], options].concat();
    build(api, include_str!("programs/cuda.c"), folder.join("program"), &options)
}

/// Whether a `file:line` ends with this comment.
fn is_marked(line: &str, mark: &str) -> bool {
    let text = || {
        let (file, number) = line.rsplit_once(':')?;
        let source = std::fs::read_to_string(file).ok()?;
        Some(source.lines().nth(number.parse::<usize>().ok()? - 1)?.to_owned())
    };
    text().is_some_and(|text| text.ends_with(&format!(" {mark}")))
}

#[track_caller]
fn marked_rows(report: &Report) -> [&Row; 2] {
    ["light", "heavy"].map(|mark| {
        let rows: Vec<_> = report.rows.iter().filter(|row| is_marked(&row.name, mark)).collect();
        assert!(rows.len() == 1, "{} rows are {mark}: {:#}", rows.len(), report.json["rows"]);
        rows[0]
    })
}

/// A quarter of the commands are the first row's, to within five standard errors.
#[track_caller]
fn expect_a_quarter_of_the_count([light, heavy]: [&Row; 2]) {
    let (part, samples) =
        (light.count as f64 / (light.count + heavy.count) as f64, light.timed + heavy.timed);
    let is_exact =
        light.json["count_is_estimate"].is_null() && heavy.json["count_is_estimate"].is_null();
    let allowed = if is_exact { 0.0 } else { 5.0 * (0.25 * 0.75 / samples as f64).sqrt() };
    assert!((part - 0.25).abs() <= allowed, "{:#}\n{:#}", light.json, heavy.json);
}

/// The rows share the kernel's time, and a quarter and three quarters of it are in their intervals.
/// Those miss 5% of the time, so they are stretched here; the analysis tests their coverage.
#[track_caller]
fn expect_a_quarter_of_the_time(run: &Profile) {
    let (report, whole) = (run.report_by("line"), run.report());
    let (rows, whole_ns) = (marked_rows(&report), whole.rows[0].total_ns.unwrap());
    let totals =
        rows.map(|row| [row.total_ns_low, row.total_ns, row.total_ns_high].map(Option::unwrap));
    assert!((totals[0][1] + totals[1][1] - whole_ns).abs() <= 2.0, "{totals:?} of {whole_ns}");
    for ([low, total, high], part) in totals.into_iter().zip([0.25, 0.75]) {
        let stretched = total - 2.5 * (total - low)..=total + 2.5 * (high - total);
        assert!(stretched.contains(&(part * whole_ns)), "{totals:?} of {whole_ns}");
    }
    assert_eq!(rows[0].count + rows[1].count, whole.rows[0].count);
}

/// For a short program that has every command timed, but for the few that a busy machine spoils.
#[track_caller]
fn expect_counts(program: Program, light: u64) -> Option<Profile> {
    let program = program.mode("command").record_option("--budget", "100");
    let record = || {
        let run = profile(program.clone())?;
        let report = run.report();
        assert!(report.complete);
        Some((run, report))
    };
    let (mut run, report) = record()?;
    // Two stalls in a row keep the gates from a site for longer than these programs last.
    if report.rows.iter().any(|row| 4 * row.timed < 3 * row.count) {
        (run, _) = record()?;
    }
    expect_rows(marked_rows(&run.report_by("line")), light);
    Some(run)
}

#[track_caller]
fn expect_rows(rows: [&Row; 2], light: u64) {
    assert_eq!(rows[0].count + rows[1].count, 4 * light);
    for (row, truth) in rows.into_iter().zip([light, 3 * light]) {
        assert!((truth / 3..=truth).contains(&row.timed), "{:#}", row.json);
    }
}

/// The output of `gputime WORDS TRACE`.
#[track_caller]
fn output_of(words: &[&str], trace: &Path) -> String {
    let words = words.iter().copied().chain(trace.to_str());
    gputime_tests::gputime(words).unwrap().expect_success().stdout
}
