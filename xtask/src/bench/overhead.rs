//! What profiling adds to GPU time and wall time, and how good the report is at that price.

use anyhow::{Result, ensure};
use gputime_tests::Report;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::results::{Results, align};
use super::runner::{Pair, Run, Runner};
use super::spread::{Spread, median, with_range};

const LEGEND: &str = "\
gpu, wall: profiled over bare, as the median (least..most) of the pairs
stated %: the overhead in the report; outside ms: time added before and after the timed loop
timed, ±%, median ns: the top row's samples, 95% interval and median; bare ns: GPU time a command";

/// What `gputime-workload bench` prints.
#[derive(Serialize, Deserialize)]
struct Figures {
    device: String,
    submissions: u64,
    size: u32,
    wall_ns: f64,
    gpu_ns: f64,
    gpu_ns_per_command: f64,
    checksum: u64,
}

#[derive(Serialize)]
struct Summary {
    gpu_ratio: Option<Spread>,
    wall_ratio: Option<Spread>,
    stated_overhead_pct: Option<Spread>,
    outside_loop_ms: Option<Spread>,
    timed: Option<Spread>,
    interval_pct: Option<Spread>,
    median_ns: Option<Spread>,
    bare_ns: Option<Spread>,
}

pub fn table(runner: &Runner, results: &mut Results) -> Result<()> {
    let options = runner.options;
    let mut started = false;
    for workload in &options.workloads {
        let mut sizing = "--calibrate".to_owned();
        for recording in &options.recordings {
            let args = format!(
                "bench {workload} --recording {recording} --commands {} --in-flight {}",
                options.commands, options.in_flight
            );
            // A short run finds the pace, so that both sides can be given the same work.
            let pilot: Figures =
                runner.run(&format!("{args} {sizing} --seconds 0.1"), None)?.figures;
            sizing = format!("--size {}", pilot.size);
            if !std::mem::replace(&mut started, true) {
                print_heading(&pilot.device);
            }
            for variant in options.variants() {
                let seconds =
                    if variant.is_slow() { options.exhaustive_seconds } else { options.seconds };
                let submissions = (seconds * 1e9 / pilot.wall_ns * pilot.submissions as f64).ceil();
                let args = format!("{args} {sizing} --submissions {submissions}");
                let name = &options.name_of(variant);
                let row = runner.pairs(&args, variant).and_then(|pairs| {
                    let summary = summarise(&pairs, workload, options.commands)?;
                    Ok(row(&args, name, &summary, &pairs))
                });
                results.add(&title(workload, recording, name), row)?;
            }
        }
    }
    Ok(())
}

fn summarise(pairs: &[Pair<Figures>], workload: &str, commands: u32) -> Result<Summary> {
    let mut reports = Vec::new();
    for Pair { bare, profiled } in pairs {
        ensure!(bare.figures.checksum == profiled.figures.checksum, "the output differs from bare");
        if let Some(json) = &profiled.report {
            let report = Report::from_json(json.clone())?;
            // A profiler that lost its data would look cheap.
            ensure!(report.complete, "the trace is incomplete");
            let rows = report.rows.iter().filter(|row| row.name == workload && row.kind != "pass");
            let counted: u64 = rows.map(|row| row.count).sum();
            let run = profiled.figures.submissions * u64::from(commands);
            ensure!(counted == run, "{counted} commands were counted, of {run}");
            reports.push(report);
        }
    }
    let outside_loop_ms = |run: &Run<Figures>| (run.process_ns - run.figures.wall_ns) / 1e6;
    let ratio = |figure: fn(&Figures) -> f64| {
        Spread::of(pairs, |pair| Some(figure(&pair.profiled.figures) / figure(&pair.bare.figures)))
    };
    Ok(Summary {
        gpu_ratio: ratio(|figures| figures.gpu_ns),
        wall_ratio: ratio(|figures| figures.wall_ns),
        stated_overhead_pct: Spread::of(&reports, |report| report.overhead_pct),
        outside_loop_ms: Spread::of(pairs, |pair| {
            Some(outside_loop_ms(&pair.profiled) - outside_loop_ms(&pair.bare))
        }),
        timed: Spread::of(&reports, |report| Some(report.rows.first()?.timed as f64)),
        interval_pct: Spread::of(&reports, |report| {
            let row = report.rows.first()?;
            Some(50.0 * (row.total_ns_high? - row.total_ns_low?) / row.total_ns?)
        }),
        median_ns: Spread::of(&reports, |report| report.rows.first()?.median_ns),
        bare_ns: Spread::of(pairs, |pair| Some(pair.bare.figures.gpu_ns_per_command)),
    })
}

fn row(args: &str, variant: &str, summary: &Summary, pairs: &[Pair<Figures>]) -> (String, Value) {
    let cells = columns([
        with_range(summary.gpu_ratio, 3),
        with_range(summary.wall_ratio, 3),
        median(summary.stated_overhead_pct, 2),
        median(summary.outside_loop_ms, 0),
        median(summary.timed, 0),
        median(summary.interval_pct, 1),
        median(summary.median_ns, 0),
        median(summary.bare_ns, 0),
    ]);
    (cells, json!({"workload": args, "variant": variant, "summary": summary, "pairs": pairs}))
}

fn print_heading(device: &str) {
    let headings = ["gpu", "wall", "stated %", "outside ms", "timed", "±%", "median ns", "bare ns"];
    println!("{device}\n{LEGEND}\n");
    println!("{} {}", title("workload", "recording", "variant"), columns(headings.map(Into::into)));
}

fn title(workload: &str, recording: &str, variant: &str) -> String {
    format!("{workload:20} {recording:9} {variant:7}")
}

fn columns(cells: [String; 8]) -> String {
    align(cells, [21, 21, 8, 10, 7, 5, 9, 8])
}
