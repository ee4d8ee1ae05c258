//! `cargo xtask bench gate`: how often `gputime compare` is wrong, beside a plain threshold on means.

mod subject;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::Instant;

use anyhow::{Context, Result};
use serde::Serialize;
use serde_json::Value;

use super::results::Results;
use super::spread::{Spread, with_range};
use subject::{Program, Subject};

const PLAIN_THRESHOLD: f64 = 1.03;

#[derive(clap::Args)]
pub struct Options {
    #[arg(long, value_enum, default_value = "ffmpeg")]
    program: Program,
    /// Comparisons of the program with itself, and as many with its slowed form
    #[arg(long, default_value_t = 100)]
    comparisons: u32,
    /// Keep every core busy during one comparison in this many; 0 for none
    #[arg(long, value_name = "N", default_value_t = 4)]
    load_every: u32,
    /// Keep the figures of every comparison in this file
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Further options for `gputime compare`
    #[arg(last = true)]
    compare: Vec<String>,
}

#[derive(Serialize)]
struct Trial {
    is_slowed: bool,
    is_loaded: bool,
    load_average: f64,
    seconds: f64,
    runs: f64,
    /// It is a regression, and the slowed kernel is among the rows at fault.
    is_named: bool,
    kernel_pct: Option<f64>,
    /// What the plain threshold flags, on the same runs.
    plain_total: bool,
    plain_kernel: bool,
    plain_any: bool,
    result: Value,
}

pub fn run(options: &Options, binaries: Option<&Path>) -> Result<()> {
    let (mut results, scratch) = (Results::new(options.json.clone())?, tempfile::tempdir()?);
    let gputime = super::gputime(binaries)?;
    let subject = Subject::prepare(options.program, scratch.path(), binaries.is_none())?;
    let mut trials = Vec::new();
    for number in 1..=options.comparisons {
        for is_slowed in [false, true] {
            let is_loaded = number.checked_rem(options.load_every) == Some(0);
            let trial = under_load(is_loaded, || compare(&gputime, &subject, is_slowed, options));
            let row = trial.and_then(|trial| {
                let trial = Trial { is_loaded, ..trial };
                let row = (trial.line(), serde_json::to_value(&trial)?);
                trials.push(trial);
                Ok(row)
            });
            results.add(&format!("{number:3} {:6}", name(is_slowed)), row)?;
        }
    }
    for is_slowed in [false, true] {
        let alike = Vec::from_iter(trials.iter().filter(|trial| trial.is_slowed == is_slowed));
        println!("\n{}: {}", name(is_slowed), tally(&alike));
    }
    results.finish()
}

fn name(is_slowed: bool) -> &'static str {
    if is_slowed { "slowed" } else { "same" }
}

fn under_load<T>(is_loaded: bool, work: impl FnOnce() -> T) -> T {
    let is_done = AtomicBool::new(!is_loaded);
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(|| {
                while !is_done.load(Relaxed) {
                    std::hint::black_box(());
                }
            });
        }
        let result = work();
        is_done.store(true, Relaxed);
        result
    })
}

fn compare(gputime: &Path, subject: &Subject, is_slowed: bool, options: &Options) -> Result<Trial> {
    let (mut command, start) = (Command::new(gputime), Instant::now());
    command.args(["compare", "--format", "json"]).args(&options.compare);
    let output = subject.add_to(&mut command, is_slowed).output()?;
    let result: Value = serde_json::from_slice(&output.stdout)
        .with_context(|| String::from_utf8_lossy(&output.stderr).into_owned())?;
    let rows = result["rows"].as_array().context("it has no rows")?;
    let share = |row: &&Value| row["share"].as_f64().unwrap_or(0.0).to_bits();
    let named = rows.iter().filter(|row| row["name"].to_string().contains(subject.kernel));
    let kernel = named.max_by_key(share).context("the kernel has no row")?;
    let load_average = fs::read_to_string("/proc/loadavg")?;
    Ok(Trial {
        is_slowed,
        is_loaded: false,
        load_average: load_average.split(' ').next().unwrap_or_default().parse()?,
        seconds: start.elapsed().as_secs_f64(),
        runs: result["base"]["runs"].as_f64().context("it has no runs")?,
        is_named: result["regressions"].as_array().is_some_and(|rows| rows.contains(kernel)),
        kernel_pct: kernel["each"]["change_pct"].as_f64(),
        plain_total: is_plainly_slower(&result["total"]),
        plain_kernel: is_plainly_slower(kernel),
        plain_any: is_plainly_slower(&result["total"]) || rows.iter().any(is_plainly_slower),
        result,
    })
}

fn is_plainly_slower(row: &Value) -> bool {
    let [base, new] = ["base", "new"].map(|side| -> f64 {
        row["runs_ns"][side].as_array().into_iter().flatten().filter_map(Value::as_f64).sum()
    });
    new > PLAIN_THRESHOLD * base
}

impl Trial {
    fn verdict(&self) -> &str {
        self.result["verdict"].as_str().unwrap_or_default()
    }

    fn line(&self) -> String {
        let Self { runs, seconds, load_average, .. } = self;
        let flags =
            [(self.is_named, " named"), (self.plain_any, " plain"), (self.is_loaded, " loaded")];
        format!(
            "{:12} {runs:2} runs {seconds:5.1} s  kernel {:+6.1}%  load {load_average:4.1} {}",
            self.verdict(),
            self.kernel_pct.unwrap_or(f64::NAN),
            String::from_iter(flags.into_iter().filter(|(holds, _)| *holds).map(|(_, flag)| flag)),
        )
    }
}

fn tally(trials: &[&Trial]) -> String {
    let count = |holds: &dyn Fn(&Trial) -> bool| trials.iter().filter(|it| holds(it)).count();
    let [regressions, unclear, passes] =
        ["regression", "inconclusive", "pass"].map(|it| count(&|trial| trial.verdict() == it));
    let spread =
        |figure: fn(&Trial) -> Option<f64>| with_range(Spread::of(trials, |it| figure(it)), 1);
    format!(
        "{} comparisons, {} under added load
  gputime          {regressions} regressions, {} naming the kernel; {unclear} inconclusive; {passes} passes
  plain threshold  {} on the total or any row; {} on the total; {} on the kernel
  kernel's change  {} %
  runs a side      {}
  seconds          {}
  load average     {}",
        trials.len(),
        count(&|trial| trial.is_loaded),
        count(&|trial| trial.is_named),
        count(&|trial| trial.plain_any),
        count(&|trial| trial.plain_total),
        count(&|trial| trial.plain_kernel),
        spread(|trial| trial.kernel_pct),
        spread(|trial| Some(trial.runs)),
        spread(|trial| Some(trial.seconds)),
        spread(|trial| Some(trial.load_average)),
    )
}
