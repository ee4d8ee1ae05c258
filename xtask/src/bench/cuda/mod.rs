//! `cargo xtask bench cuda`: is gputime right on real CUDA programs, and what does it cost them?

mod accuracy;
mod correctness;
mod kernels;
mod overhead;
mod programs;
mod session;
mod variant;

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::thread;
use std::time::Instant;

use anyhow::Result;
use clap::{ValueEnum, value_parser};
use serde_json::{Value, json};

use self::programs::{Programs, Workload};
use self::variant::Variant;
use super::results::{Results, verdict};
use super::{folder, in_parallel, name, positive};
use crate::shell;

#[derive(clap::Args)]
pub struct Options {
    /// What to check, in order
    #[arg(
        long,
        value_delimiter = ',',
        default_value = "correctness,coexistence,accuracy,overhead"
    )]
    checks: Vec<Check>,
    /// [default: those that suit each check]
    #[arg(long, value_delimiter = ',')]
    workloads: Vec<Workload>,
    /// What to compare with bare runs [default: sample, command, and the peers for the overhead
    /// of `eager`]
    #[arg(long, value_delimiter = ',')]
    variants: Vec<Variant>,
    /// Correctness: the steps of each run
    #[arg(long, default_value_t = 50)]
    steps: u64,
    /// Accuracy: the length of each run
    #[arg(long, default_value_t = 2.5, value_parser = positive)]
    seconds: f64,
    /// Accuracy: the samples that a kernel needs for its median to be judged
    #[arg(long, default_value_t = 10)]
    least_samples: u64,
    /// Overhead: the turns that each process takes
    #[arg(long, default_value_t = 5, value_parser = value_parser!(u32).range(1..))]
    rounds: u32,
    /// Overhead: the seconds of a turn that are timed
    #[arg(long, default_value_t = 0.3, value_parser = positive)]
    block: f64,
    /// Overhead: untimed seconds before them, in which the sampler's rates can settle
    #[arg(long, value_parser = positive)]
    lead_in: Option<f64>,
    /// Overhead: the processes of `bare`, and of `sample`
    #[arg(long, default_value_t = 6, value_parser = value_parser!(u32).range(1..))]
    replicas: u32,
    /// Overhead: the processes of each other variant
    #[arg(long, default_value_t = 1, value_parser = value_parser!(u32).range(1..))]
    other_replicas: u32,
    /// Overhead: the core of every working thread [default: the last]
    #[arg(long)]
    core: Option<usize>,
    /// Seconds for a program to import or to set up. Other waits get a quarter, compiling double
    #[arg(long, default_value_t = 90.0, value_parser = positive)]
    timeout: f64,
    /// Keep each run's trace, log and report in this folder, and all figures in its results.json
    #[arg(long, value_name = "FOLDER")]
    keep: Option<PathBuf>,
    /// Keep compiled kernels in this folder, so that the next benchmark starts sooner
    #[arg(long, value_name = "FOLDER")]
    cache: Option<PathBuf>,
    /// A Python with PyTorch, Transformers, Triton, CuPy and JAX
    #[arg(long, default_value = "python3")]
    python: PathBuf,
    /// The CUDA toolkit, for nvcc and CUPTI
    #[arg(long, value_name = "FOLDER", default_value = "/usr/local/cuda")]
    toolkit: PathBuf,
    /// Nsight Systems
    #[arg(long, default_value = "nsys")]
    nsys: PathBuf,
}

#[derive(Clone, Copy, ValueEnum)]
enum Check {
    /// Outputs equal a bare run's, and kernel counts equal CUPTI's
    Correctness,
    /// gputime and torch.profiler both work in one process
    Coexistence,
    /// Kernel times agree with CUPTI's
    Accuracy,
    /// Step time, against bare runs and other profilers
    Overhead,
}

impl Options {
    fn workloads(&self, check: Check) -> &[Workload] {
        use Workload::*;
        match check {
            // The others do not all load PyTorch before their first kernel.
            Check::Coexistence => &[Eager],
            _ if !self.workloads.is_empty() => &self.workloads,
            Check::Correctness => &[Cpp, Eager, Train, Triton, Cupy, Jax, Serve, Compiled],
            Check::Accuracy => &[Cpp, Eager, Train, Compiled],
            Check::Overhead => &[Eager, Cpp, Train, Triton, Cupy, Jax, Compiled],
        }
    }

    /// The chosen variants that are gputime by itself.
    fn modes(&self) -> Vec<Variant> {
        let chosen = |mode: &Variant| self.variants.is_empty() || self.variants.contains(mode);
        [Variant::Sample, Variant::Command].into_iter().filter(chosen).collect()
    }
}

/// What all the checks share.
struct Bench<'a> {
    options: &'a Options,
    gputime: PathBuf,
    programs: Programs<'a>,
    /// Holds a folder for each run.
    runs: PathBuf,
    results: Mutex<Results>,
}

impl Bench<'_> {
    fn add_row(&self, workload: Workload, variant: &str, row: Result<(String, Value)>) {
        let workload = name(&workload);
        let row = row.map(|(cells, figures)| {
            (cells, json!({"workload": workload, "variant": variant, "figures": figures}))
        });
        let added = self.results.lock().unwrap().add(&title(&workload, variant), row);
        // The row was printed, so the others are still worth having.
        added.unwrap_or_else(|error| eprintln!("xtask: {error:#}"));
    }

    /// A run that failed gets a row that says why, and the others go on.
    fn survivor<T>(&self, workload: Workload, variant: Variant, run: Result<T>) -> Option<T> {
        run.map_err(|error| self.add_row(workload, &name(&variant), Err(error))).ok()
    }
}

fn title(workload: &str, variant: &str) -> String {
    format!("{workload:8} {variant:14}")
}

pub fn run(options: &Options, binaries: Option<&Path>) -> Result<()> {
    let (gputime, sources) = match binaries.map(std::path::absolute).transpose()? {
        Some(folder) => (folder.join("gputime"), folder.join("cuda")),
        None => (shell::build_gputime()?, shell::workspace().join("workloads/cuda")),
    };
    let scratch = tempfile::tempdir()?;
    let runs = folder(&options.keep, &scratch)?;
    let programs =
        Programs::new(options, sources, scratch.path().into(), folder(&options.cache, &scratch)?);
    let results = Mutex::new(Results::new(Some(runs.join("results.json")))?);
    let bench = &Bench { options, gputime, programs, runs, results };

    let start = Instant::now();
    thread::scope(|scope| {
        for &workload in options.checks.iter().flat_map(|&check| options.workloads(check)) {
            // A failure is remembered, and shown by each run that needed the cache.
            scope.spawn(move || session::warm_cache(bench, workload));
        }
        for &check in &options.checks {
            println!("\n{}, from {:.0} s", name(&check), start.elapsed().as_secs_f64());
            let workloads = options.workloads(check);
            match check {
                Check::Correctness => correctness::check(bench, workloads),
                Check::Coexistence => correctness::check_coexistence(bench, workloads[0]),
                Check::Accuracy => accuracy::check(bench, workloads),
                Check::Overhead => overhead::check(bench, workloads),
            }
        }
    });
    println!("\ndone in {:.0} s", start.elapsed().as_secs_f64());
    bench.results.lock().unwrap().finish()
}
