//! `cargo xtask bench exports`: the time and memory of each command that reads a large trace.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Result, ensure};
use clap::value_parser;
use gputime_tests::locate::Tools;
use tempfile::TempDir;

use super::big_trace::BigTrace;
use crate::setup;

/// Each with its words, and whether it takes `-o`.
const READERS: &[(&str, &str, bool)] = &[
    ("report", "report --format json", false),
    ("by-label", "report --format json --by label,name", false),
    ("by-frame", "report --format json --by frame", false),
    ("baseline", "baseline", false),
    ("parquet", "export --format parquet", true),
    ("perfetto", "export --format perfetto", true),
    ("view", "view", true),
];

#[derive(clap::Args)]
pub struct Options {
    /// The sizes of the traces, in millions of commands
    #[arg(long, value_delimiter = ',', default_values = ["1", "10"])]
    millions: Vec<u64>,
    /// Distinct pipelines
    #[arg(long, default_value_t = 200, value_parser = value_parser!(u32).range(10..))]
    names: u32,
    #[arg(long, default_value_t = 1, value_parser = value_parser!(u32).range(1..=100_000))]
    processes: u32,
    /// Measure only these, or `none`
    #[arg(long, value_delimiter = ',')]
    only: Vec<String>,
    /// Leave the traces in this folder, and use those that are there
    #[arg(long, value_name = "FOLDER")]
    keep: Option<PathBuf>,
}

pub fn run(options: &Options, binaries: Option<&Path>) -> Result<()> {
    let (gputime, scratch) = (super::gputime(binaries)?, TempDir::new()?);
    let (folder, Options { names, processes, .. }) =
        (super::folder(&options.keep, &scratch)?, options);
    println!(
        "{:10}{:>10}{:>10}{:>10}{:>12}{:>10}",
        "command", "millions", "seconds", "CPU s", "peak MB", "out MB"
    );
    for &millions in &options.millions {
        let trace = folder.join(format!("{millions}m-{names}-names-{processes}-processes.gputime"));
        if !trace.exists() {
            BigTrace { commands: millions * 1_000_000, names: *names, processes: *processes }
                .write(&trace)?;
        }
        let is_chosen =
            |name: &str| options.only.is_empty() || options.only.iter().any(|it| it == name);
        for &(name, words, takes_path) in READERS.iter().filter(|reader| is_chosen(reader.0)) {
            let (out, mut command) = (TempDir::new()?, Command::new(&gputime));
            command.args(words.split(' ')).arg(&trace);
            if takes_path {
                command.arg("-o").arg(out.path().join("out"));
            }
            let usage = measure(command.stdout(Stdio::null()))?;
            usage.print(name, millions, bytes_in(out.path())?);
            if name == "parquet" {
                duckdb(out.path())?.print("duckdb", millions, 0);
            }
        }
    }
    Ok(())
}

struct Usage {
    seconds: f64,
    cpu_seconds: f64,
    peak_mb: f64,
}

impl Usage {
    fn print(&self, name: &str, millions: u64, out_bytes: u64) {
        let (Self { seconds, cpu_seconds, peak_mb }, out_mb) = (self, out_bytes as f64 / 1e6);
        println!(
            "{name:10}{millions:10}{seconds:10.2}{cpu_seconds:10.2}{peak_mb:12.1}{out_mb:10.1}"
        );
    }
}

/// The peer of `report`. Its seconds leave out Python's start.
fn duckdb(export: &Path) -> Result<Usage> {
    setup::install(Tools::Python)?;
    let (mut python, said) =
        (Command::new(Tools::Python.folder().join("bin/python")), export.join("said"));
    python.args(["-c", include_str!("duckdb_report.py")]).arg(export.join("out"));
    let usage = measure(python.stdout(fs::File::create(&said)?))?;
    Ok(Usage { seconds: fs::read_to_string(said)?.trim().parse()?, ..usage })
}

fn measure(command: &mut Command) -> Result<Usage> {
    let start = Instant::now();
    let pid = command.spawn()?.id() as libc::pid_t;
    let mut status = -1;
    // SAFETY: the usage is plain data, and both it and the status are valid for the call.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::wait4(pid, &mut status, 0, &mut usage);
        usage
    };
    ensure!(status == 0, "{command:?} failed");
    let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
    Ok(Usage {
        seconds: start.elapsed().as_secs_f64(),
        cpu_seconds: seconds(usage.ru_utime) + seconds(usage.ru_stime),
        peak_mb: usage.ru_maxrss as f64 * 1024.0 / 1e6,
    })
}

fn bytes_in(path: &Path) -> Result<u64> {
    if !path.is_dir() {
        return Ok(path.metadata()?.len());
    }
    fs::read_dir(path)?.map(|entry| bytes_in(&entry?.path())).sum()
}
