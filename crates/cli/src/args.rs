//! The command line, and the checks on its values.

use std::ffi::OsString;
use std::ops::Range;
use std::path::PathBuf;

use clap::builder::{NonEmptyStringValueParser, PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand, ValueEnum};
use gputime_analysis::{Dimension, Filter};
use gputime_trace::settings::{BUDGET_RANGE_PCT, DEFAULT_BUDGET_PCT};
use gputime_trace::{Api, Mode};

/// perf for GPUs: where an unmodified program spends GPU time
#[derive(Parser)]
#[command(name = "gputime", version, after_help = "Start with: gputime record -- PROGRAM ARG...")]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run a program, write a trace of its GPU work, and print a summary
    Record(RecordArgs),
    /// Summarise traces, or group their time by name, label, pass, frame and more
    Report(ReportArgs),
    /// List the GPUs of this machine and what can be measured on each
    Doctor,
    /// Print the variables that profile a program started some other way
    Env(EnvArgs),
}

/// Where to record, and what.
#[derive(Args)]
pub struct ProbeArgs {
    /// The trace folder to create [default: a fresh name ending in .gputime]
    #[arg(short, long, value_name = "TRACE")]
    pub output: Option<PathBuf>,
    /// Replace TRACE, if it holds nothing but trace files
    #[arg(long, requires = "output")]
    pub force: bool,
    #[command(flatten)]
    pub settings: Settings,
}

/// What the probe is told.
#[derive(Args)]
pub struct Settings {
    /// Time a random sample of commands, or every command (which slows the program)
    #[arg(long, default_value = "sample", value_parser = one_of(Mode::ALL, Mode::name))]
    pub mode: Mode,
    /// The most that sampling may add to the run
    #[arg(long, value_name = "PERCENT", default_value_t = DEFAULT_BUDGET_PCT)]
    #[arg(value_parser = budget, allow_negative_numbers = true)]
    pub budget: f32,
    /// Profile only these APIs [default: all]
    #[arg(long, value_name = "API,...", value_delimiter = ',')]
    #[arg(value_parser = one_of(Api::ALL, Api::name))]
    pub api: Vec<Api>,
    /// End a frame at each kernel, NVTX or ROCTx range or mark, or OpenGL debug group of this name;
    /// a last * stands for any text
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    pub frame_marker: Option<String>,
    /// Record from this frame on; the first is 0
    #[arg(long, value_name = "FRAME", value_parser = frame, allow_negative_numbers = true)]
    pub start: Option<u64>,
    /// Record only this many frames
    #[arg(long, value_name = "FRAMES", value_parser = frame_count, allow_negative_numbers = true)]
    pub count: Option<u64>,
    /// Save each shader under its id, with the driver's disassembly [default: TRACE/shaders]
    #[arg(long, value_name = "FOLDER", num_args = 0..=1)]
    pub dump_shaders: Option<Option<PathBuf>>,
    /// Record the driver's statistics of each Vulkan pipeline, for `report --by shader`
    #[arg(long)]
    pub shader_stats: bool,
}

impl Settings {
    /// The defaults, for one API.
    pub fn only(api: Api) -> Self {
        let (mode, budget) = (Mode::Sample, DEFAULT_BUDGET_PCT);
        Self {
            mode,
            budget,
            api: vec![api],
            frame_marker: None,
            start: None,
            count: None,
            dump_shaders: None,
            shader_stats: false,
        }
    }

    pub fn apis(&self) -> &[Api] {
        if self.api.is_empty() { Api::ALL } else { &self.api }
    }
}

#[derive(Args)]
pub struct RecordArgs {
    #[command(flatten)]
    pub probe: ProbeArgs,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    pub command: Vec<OsString>,
}

#[derive(Args)]
pub struct EnvArgs {
    #[command(flatten)]
    pub probe: ProbeArgs,
    #[arg(long, value_enum, default_value = "sh")]
    pub format: EnvFormat,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum EnvFormat {
    /// Quoted export lines, for eval
    Sh,
    /// NAME=VALUE lines, for docker --env-file
    Plain,
    /// One object
    Json,
}

#[derive(Args)]
pub struct ReportArgs {
    /// Trace folders, or files from them
    #[arg(required = true, value_name = "TRACE")]
    pub traces: Vec<PathBuf>,
    /// Group rows by these keys, in place of the summary
    #[arg(long, value_name = "KEY,...", value_delimiter = ',')]
    #[arg(value_parser = one_of(Dimension::ALL, Dimension::name))]
    pub by: Vec<Dimension>,
    #[arg(long, value_enum, default_value = "table")]
    pub format: ReportFormat,
    /// Keep only commands whose name, label path or pass matches this regular expression
    #[arg(long, value_name = "PATTERN")]
    pub filter: Option<Filter>,
    /// Leave out work submitted before this time, counted from the first use of a GPU API
    #[arg(long, value_name = "SECONDS", value_parser = seconds, allow_negative_numbers = true)]
    pub from: Option<f64>,
    /// Leave out work submitted after this time
    #[arg(long, value_name = "SECONDS", value_parser = seconds, allow_negative_numbers = true)]
    pub to: Option<f64>,
    /// Keep frames from A up to but not including B; either can be left out
    #[arg(long, value_name = "A..B", value_parser = frames)]
    pub frames: Option<Range<u64>>,
    /// Show this many rows of a table [default: 10 in the summary, else all]
    #[arg(long, value_name = "N")]
    pub top: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum ReportFormat {
    Table,
    Json,
    Csv,
}

fn one_of<T: Copy + Send + Sync>(
    all: &'static [T],
    name: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(all.iter().map(|&value| name(value))).try_map(move |given| {
        all.iter().copied().find(|&value| name(value) == given).ok_or("unknown")
    })
}

fn budget(text: &str) -> Result<f32, String> {
    let (least, most) = BUDGET_RANGE_PCT.into_inner();
    let percent = text.strip_suffix('%').unwrap_or(text).parse().ok();
    percent
        .filter(|percent| BUDGET_RANGE_PCT.contains(percent))
        .ok_or_else(|| format!("give a percentage from {least} to {most}"))
}

fn seconds(text: &str) -> Result<f64, &'static str> {
    let seconds = text.strip_suffix('s').unwrap_or(text).parse().ok();
    seconds.filter(|&seconds| seconds >= 0.0).ok_or("give seconds from the start, such as 1.5")
}

fn frame(text: &str) -> Result<u64, &'static str> {
    text.parse().map_err(|_| "give a frame's number, from 0")
}

fn frame_count(text: &str) -> Result<u64, &'static str> {
    text.parse().ok().filter(|&count| count > 0).ok_or("give a number of frames, 1 or more")
}

fn frames(text: &str) -> Result<Range<u64>, &'static str> {
    let number = |text: &str, or| if text.is_empty() { Some(or) } else { text.parse().ok() };
    let range = || {
        let (first, end) = text.split_once("..")?;
        Some(number(first, 0)?..number(end, u64::MAX)?)
    };
    range()
        .filter(|range| !range.is_empty())
        .ok_or("give A..B with A less than B, such as 100..200")
}
