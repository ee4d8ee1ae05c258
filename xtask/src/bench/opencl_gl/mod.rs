//! `cargo xtask bench opencl` and `gl`: gputime's cost and accuracy on loops of one command.

mod accuracy;
mod api;
mod overhead;
mod session;

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Result, ensure};
use clap::{ValueEnum, value_parser};
use serde_json::{Value, json};

use self::api::Api;
pub use self::api::{GL, OPENCL};
use self::session::Variant;
use super::results::Results;
use super::{folder, gputime, name, positive, variable};

#[derive(clap::Args)]
pub struct Options {
    /// What to check, in order
    #[arg(long, value_delimiter = ',', default_value = "overhead,accuracy")]
    checks: Vec<Check>,
    /// OpenCL: tiny, tiny-event, tiny-finish, small-read, medium, long. OpenGL: empty-draw,
    /// tiny-draw, scene, short-draw, long-draw, dispatch [default: all]
    #[arg(long, value_delimiter = ',')]
    workloads: Vec<String>,
    /// Overhead: what to compare with bare runs [default: sample, command, own-each, and the peer
    /// if there is one]
    #[arg(long, value_delimiter = ',')]
    variants: Vec<Variant>,
    /// Commands in each step; a software driver needs few [default: 100 to 1,000]
    #[arg(long, value_parser = value_parser!(u32).range(1..))]
    commands: Option<u32>,
    /// Overhead: the seconds for each workload, set-up included. Three rounds are always taken
    #[arg(long, default_value_t = 10.0, value_parser = positive)]
    seconds: f64,
    /// Overhead: the seconds of a turn. The sampler also earns budget in the 50 ms after it, so
    /// short turns overstate its cost
    #[arg(long, default_value_t = 0.1, value_parser = positive)]
    block: f64,
    /// Overhead: the processes of `bare`, and of `sample`
    #[arg(long, default_value_t = 6, value_parser = value_parser!(u32).range(1..))]
    replicas: u32,
    /// Overhead: the processes of each other variant
    #[arg(long, default_value_t = 1, value_parser = value_parser!(u32).range(1..))]
    other_replicas: u32,
    /// Overhead: the core of every working thread [default: the last]
    #[arg(long)]
    core: Option<usize>,
    /// Accuracy: the length of the profiled run. The bare ones get a tenth of it
    #[arg(long, default_value_t = 2.0, value_parser = positive)]
    steady_seconds: f64,
    /// Accuracy: gputime's mode
    #[arg(long, default_value = "sample", value_parser = ["sample", "command"])]
    mode: String,
    /// A variable that switches another profiler on; repeat it for each
    #[arg(long, value_name = "KEY=VALUE", value_parser = variable)]
    #[arg(required_if_eq("variants", "peer"))]
    peer_env: Vec<(String, String)>,
    /// That profiler's name in the table
    #[arg(long, default_value = "peer")]
    peer_name: String,
    /// Seconds for a program to set up. Other waits get a quarter
    #[arg(long, default_value_t = 24.0, value_parser = positive)]
    timeout: f64,
    /// Keep the program, each run's trace, log and report, and results.json, in this folder
    #[arg(long, value_name = "FOLDER")]
    keep: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Check {
    /// Time for each command, against bare runs and other ways of timing
    Overhead,
    /// Medians and busy time agree with the program's own
    Accuracy,
}

/// What both checks share.
struct Bench<'a> {
    options: &'a Options,
    gputime: PathBuf,
    program: PathBuf,
    /// Holds a folder for each run.
    runs: PathBuf,
}

fn add_row(
    results: &mut Results,
    [workload, what]: [&str; 2],
    row: Result<(String, Value)>,
) -> Result<()> {
    let row = row.map(|(cells, figures)| {
        (cells, json!({"workload": workload, "what": what, "figures": figures}))
    });
    results.add(&title(workload, what), row)
}

fn title(workload: &str, what: &str) -> String {
    format!("{workload:11} {what:9}")
}

pub fn run(api: &Api, options: &Options, binaries: Option<&Path>) -> Result<()> {
    let mut workloads: Vec<_> = options.workloads.iter().map(String::as_str).collect();
    if workloads.is_empty() {
        workloads = api.workloads.into();
    }
    for workload in &workloads {
        let known = api.workloads.join(", ");
        ensure!(api.workloads.contains(workload), "`{workload}` is not one of {known}");
    }
    let scratch = tempfile::tempdir()?;
    let runs = folder(&options.keep, &scratch)?;
    let mut results = Results::new(Some(runs.join("results.json")))?;
    let bench = Bench { options, gputime: gputime(binaries)?, program: api.build(&runs)?, runs };

    let start = Instant::now();
    for check in &options.checks {
        println!("\n{}, from {:.0} s", name(check), start.elapsed().as_secs_f64());
        match check {
            Check::Overhead => overhead::check(&bench, &workloads, &mut results)?,
            Check::Accuracy => accuracy::check(&bench, &workloads, &mut results)?,
        }
    }
    println!("\ndone in {:.0} s", start.elapsed().as_secs_f64());
    results.finish()
}
