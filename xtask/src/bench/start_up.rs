//! `cargo xtask bench start-up`: what the probe costs a program that uses no GPU.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::results::{Results, align, verdict};
use super::spread::Spread;
use super::{gputime, positive, process};
use crate::shell;

/// The last has many shared libraries, and each of their symbols is looked up in the probe first.
const PROGRAMS: [&str; 4] = ["/bin/true", "sh -c :", "python3 -c pass", "ffmpeg -version"];
const MOST_RATIO: f64 = 1.1;
const MOST_ADDED_MS: f64 = 1.0;
const LEAST_ROUNDS: usize = 30;

const LEGEND: &str = "\
Median milliseconds from spawn to exit: bare, under an empty preloaded library, and with the
variables of `gputime env`. The limit is 1.1 x empty + 1 ms. A row fails if it leaves a trace file";

type Variables = BTreeMap<String, String>;

#[derive(clap::Args)]
pub struct Options {
    /// A command line, split at spaces; repeat it for each. One that is not installed is skipped
    #[arg(long = "program", value_name = "COMMAND", default_values = PROGRAMS)]
    programs: Vec<String>,
    /// The time for each program. Thirty rounds are always run
    #[arg(long, default_value_t = 3.0, value_parser = positive)]
    seconds: f64,
    /// Keep the time of every run in this file
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
}

pub fn run(options: &Options, binaries: Option<&Path>) -> Result<()> {
    let mut results = Results::new(options.json.clone())?;
    let (gputime, scratch) = (gputime(binaries)?, tempfile::tempdir()?);
    fs::write(scratch.path().join("empty.c"), "")?;
    let library = process::compile(scratch.path(), "libempty.so", &["-shared", "empty.c"])?;
    let empty = Variables::from([("LD_PRELOAD".into(), library.display().to_string())]);

    let headings = ["bare", "empty", "gputime", "limit", "runs"];
    println!("{LEGEND}\n{} {}", title("program"), columns(headings.map(Into::into)));
    for program in &options.programs {
        if time(program, &Variables::new()).is_err_and(|error| is_not_found(&error)) {
            println!("{} skipped: it is not installed", title(program));
            continue;
        }
        let row = leaving_no_file(&gputime, |probed| {
            compare(program, [&Variables::new(), &empty, probed], options.seconds)
        });
        results.add(&title(program), row)?;
    }
    results.add(&title("threads"), leaving_no_file(&gputime, expect_one_thread))?;
    results.finish()
}

fn is_not_found(error: &anyhow::Error) -> bool {
    error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == ErrorKind::NotFound)
}

/// Gives `work` the variables for a fresh trace, to which it must add nothing.
fn leaving_no_file<T>(gputime: &Path, work: impl FnOnce(&Variables) -> Result<T>) -> Result<T> {
    let scratch = tempfile::tempdir()?;
    let trace = scratch.path().join("run.gputime");
    let mut command = Command::new(gputime);
    let text = process::read_quietly(command.args(["env", "--format", "json", "-o"]).arg(&trace))?;
    let done = work(&serde_json::from_str(&text)?)?;
    let files = fs::read_dir(&trace)?.count();
    ensure!(files == 0, "it left {files} files in the trace");
    Ok(done)
}

fn compare(program: &str, variants: [&Variables; 3], seconds: f64) -> Result<(String, Value)> {
    let (start, mut order) = (Instant::now(), [0, 1, 2]);
    let mut rounds = Vec::new();
    while rounds.len() < LEAST_ROUNDS || start.elapsed().as_secs_f64() < seconds {
        fastrand::shuffle(&mut order);
        let mut round = [0.0; 3];
        for index in order {
            round[index] = time(program, variants[index])?;
        }
        rounds.push(round);
    }
    let [bare, empty, probed] = [0, 1, 2].map(|index| {
        Spread::of(&rounds, |round| Some(round[index])).expect("there are rounds").median
    });
    let limit = MOST_RATIO * empty + MOST_ADDED_MS;
    let [a, b, c, d] = [bare, empty, probed, limit].map(|ms| format!("{ms:.3}"));
    let cells = columns([a, b, c, d, rounds.len().to_string()]);
    let figures = json!({
        "program": program, "bare_ms": bare, "empty_ms": empty, "gputime_ms": probed,
        "limit_ms": limit, "rounds": rounds,
    });
    Ok((format!("{cells}  {}", verdict(probed <= limit)), figures))
}

/// In milliseconds.
fn time(program: &str, variables: &Variables) -> Result<f64> {
    let mut words = program.split_whitespace();
    let mut command = Command::new(words.next().context("the command line is empty")?);
    // Any variable makes `Command` copy the environment, which bare runs must pay for too.
    command.args(words).env("LD_PRELOAD", "").envs(variables);
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    let start = Instant::now();
    let status = command.status()?;
    let elapsed = start.elapsed();
    ensure!(status.success(), "it failed ({status})");
    Ok(1e3 * elapsed.as_secs_f64())
}

fn expect_one_thread(variables: &Variables) -> Result<(String, Value)> {
    let mut command = Command::new("cat");
    let text = shell::read(command.args(["/proc/self/maps", "/proc/self/status"]).envs(variables))?;
    // The loader skips a library that it cannot preload, which would look quick.
    ensure!(text.contains("libgputime_probe"), "the probe was not loaded");
    let threads = text.lines().find_map(|line| line.strip_prefix("Threads:"));
    let threads: u32 = threads.context("the kernel does not count them")?.trim().parse()?;
    ensure!(threads == 1, "`cat` has {threads}");
    Ok(("the probe is loaded into `cat`, and starts none".into(), json!({"threads": threads})))
}

fn title(program: &str) -> String {
    format!("{program:16}")
}

fn columns(cells: [String; 5]) -> String {
    align(cells, [8, 8, 8, 8, 6])
}
