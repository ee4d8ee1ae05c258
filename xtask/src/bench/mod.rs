//! `cargo xtask bench`: what profiling costs, as ratios between neighbouring runs of the same work.

mod big_trace;
mod counters;
mod cuda;
mod exports;
mod gate;
mod library;
mod opencl_gl;
mod overhead;
mod process;
mod record_cost;
mod recording;
mod results;
mod runner;
mod spread;
mod start_up;
mod turns;
mod worker;

use std::path::{Path, PathBuf};
use std::{fs, thread};

use anyhow::{Context, Result, ensure};
use clap::builder::PossibleValuesParser;
use clap::{ValueEnum, value_parser};
use tempfile::TempDir;

use self::results::Results;
use self::runner::{Runner, Variant};
use crate::{setup, shell};

const WORKLOADS: [&str; 6] = [
    "tiny-dispatch",
    "serial-dispatch",
    "grouped-dispatch",
    "overlapping-dispatch",
    "tiny-draw",
    "long-draw",
];
/// Harder than any real program: the GPU outruns the thread that records.
const EXTREME: &str = "empty-draw";
const RECORDINGS: [&str; 3] = ["resubmit", "rerecord", "one-time"];

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Options {
    #[command(subcommand)]
    suite: Option<Suite>,
    /// Print one table only
    #[arg(long)]
    only: Option<Table>,
    #[arg(long, value_delimiter = ',', default_values = WORKLOADS)]
    #[arg(value_parser = PossibleValuesParser::new(WORKLOADS.into_iter().chain([EXTREME])))]
    workloads: Vec<String>,
    #[arg(long, value_delimiter = ',', value_parser = RECORDINGS, default_values = RECORDINGS)]
    recordings: Vec<String>,
    /// What to compare with a bare run [default: sample, command, and the peer if there is one]
    #[arg(long, value_delimiter = ',')]
    variants: Vec<Variant>,
    /// Pairs of runs behind each row
    #[arg(long, default_value_t = 5, value_parser = value_parser!(u32).range(1..))]
    pairs: u32,
    /// The length of a bare run. The start-up allowance of 20 ms is 1% of a run of 2 s
    #[arg(long, default_value_t = 4.0, value_parser = positive)]
    seconds: f64,
    /// The same for `command` and `peer`, which can run 50 times slower
    #[arg(long, default_value_t = 0.1, value_parser = positive)]
    exhaustive_seconds: f64,
    /// Commands in each submission
    #[arg(long, default_value_t = 1000, value_parser = value_parser!(u32).range(1..))]
    commands: u32,
    /// Submissions that may be unfinished at once
    #[arg(long, default_value_t = 2, value_parser = value_parser!(u32).range(1..))]
    in_flight: u32,
    /// Numbers of recording threads, for the record-cost table
    #[arg(long, value_delimiter = ',', default_values = ["1", "8"])]
    threads: Vec<u32>,
    /// A variable that switches another profiler on; repeat it for each
    #[arg(long, value_name = "KEY=VALUE", value_parser = variable)]
    #[arg(required_if_eq("variants", "peer"))]
    peer_env: Vec<(String, String)>,
    /// That profiler's name in the table
    #[arg(long, default_value = "peer")]
    peer_name: String,
    /// Give up a row when one run takes this many seconds
    #[arg(long, default_value_t = 120.0, value_parser = positive)]
    timeout: f64,
    /// Keep the figures of every run in this file
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Use the binaries in this folder and the driver as it is; build and install nothing
    #[arg(long, value_name = "FOLDER", global = true)]
    binaries: Option<PathBuf>,
}

#[derive(clap::Subcommand)]
enum Suite {
    /// Check and measure gputime on CUDA programs, instead of Vulkan ones
    Cuda(cuda::Options),
    /// Check and measure gputime on loops of OpenCL commands
    Opencl(opencl_gl::Options),
    /// Check and measure gputime on frames of OpenGL commands
    Gl(opencl_gl::Options),
    /// Measure the event library beside each API's own events, PyTorch's, do_bench and CUPTI
    Library(library::Options),
    /// Check and measure `record --counters` beside Nsight Compute
    Counters(counters::Options),
    /// Measure the time and memory of reports and exports of large traces
    Exports(exports::Options),
    /// Count the false alarms and the misses of `gputime compare`
    Gate(gate::Options),
    /// Measure what the probe costs programs that use no GPU
    StartUp(start_up::Options),
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Table {
    /// GPU time and wall time
    Overhead,
    /// CPU time for each recorded draw
    RecordCost,
}

fn positive(text: &str) -> Result<f64> {
    let number: f64 = text.parse()?;
    ensure!(number.is_finite() && number > 0.0, "it must be above zero");
    Ok(number)
}

fn variable(text: &str) -> Result<(String, String)> {
    let (key, value) = text.split_once('=').context("write it as KEY=VALUE")?;
    Ok((key.into(), value.into()))
}

fn name(value: &impl ValueEnum) -> String {
    value.to_possible_value().expect("no value is skipped").get_name().into()
}

fn in_parallel<T: Send, R: Send>(
    items: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    thread::scope(|scope| {
        let threads: Vec<_> = items.into_iter().map(|item| scope.spawn(|| work(item))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

/// The one in `--binaries`, or else a fresh build.
fn gputime(binaries: Option<&Path>) -> Result<PathBuf> {
    match binaries {
        Some(folder) => Ok(std::path::absolute(folder)?.join("gputime")),
        None => shell::build_gputime(),
    }
}

/// Makes the folder that the user chose, if any.
fn folder(chosen: &Option<PathBuf>, scratch: &TempDir) -> Result<PathBuf> {
    let path = std::path::absolute(chosen.as_deref().unwrap_or(scratch.path()))?;
    fs::create_dir_all(&path).with_context(|| format!("cannot make {}", path.display()))?;
    Ok(path)
}

impl Options {
    fn variants(&self) -> Vec<Variant> {
        if !self.variants.is_empty() {
            return self.variants.clone();
        }
        let peer = (!self.peer_env.is_empty()).then_some(Variant::Peer);
        [Variant::Sample, Variant::Command].into_iter().chain(peer).collect()
    }

    fn name_of(&self, variant: Variant) -> String {
        if variant == Variant::Peer { self.peer_name.clone() } else { name(&variant) }
    }
}

pub fn run(options: &Options) -> Result<()> {
    let binaries = options.binaries.as_deref();
    match &options.suite {
        Some(Suite::Cuda(options)) => cuda::run(options, binaries),
        Some(Suite::Opencl(options)) => opencl_gl::run(&opencl_gl::OPENCL, options, binaries),
        Some(Suite::Gl(options)) => opencl_gl::run(&opencl_gl::GL, options, binaries),
        Some(Suite::Library(options)) => library::run(options, binaries),
        Some(Suite::Counters(options)) => counters::run(options, binaries),
        Some(Suite::Exports(options)) => exports::run(options, binaries),
        Some(Suite::Gate(options)) => gate::run(options, binaries),
        Some(Suite::StartUp(options)) => start_up::run(options, binaries),
        None => run_vulkan(options),
    }
}

fn run_vulkan(options: &Options) -> Result<()> {
    let mut results = Results::new(options.json.clone())?;
    let (driver, binaries) = match &options.binaries {
        Some(folder) => (Vec::new(), std::path::absolute(folder)?),
        None => (setup::best_driver()?, shell::build_release()?),
    };
    let runner = Runner { options, binaries, driver };
    if options.only != Some(Table::RecordCost) {
        overhead::table(&runner, &mut results)?;
    }
    if options.only != Some(Table::Overhead) {
        record_cost::table(&runner, &mut results)?;
    }
    results.finish()
}
