//! The options of `compare`, `diff` and `baseline`.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Args, ValueEnum, value_parser};
use gputime_analysis::Filter;
use gputime_analysis::compare::{Basis, Options, Side};
use gputime_trace::Mode;

use super::values::{budget, frame, frame_count, one_of};
use super::{ProgramSettings, Settings};

/// Both sides pay it alike, and a pass needs many samples.
const BUDGET_PCT: f32 = 10.0;

const STATUSES: &str =
    "Exit status: 0 for no regression, 1 for a regression, 2 for an error, 3 for inconclusive";
const MOST_RUNS: i64 = Side::MOST_RUNS as i64;

#[derive(Args)]
#[command(after_help = STATUSES)]
pub struct CompareArgs {
    /// The shell command to compare against
    #[arg(value_name = "COMMAND A")]
    pub base: OsString,
    /// The shell command that may be slower
    #[arg(value_name = "COMMAND B")]
    pub new: OsString,
    /// The most runs of each; it stops sooner once the answer is clear
    #[arg(long, value_name = "N", default_value_t = 20)]
    #[arg(value_parser = value_parser!(u16).range(1..=MOST_RUNS))]
    pub runs: u16,
    /// Keep the traces in this new folder, under base/ and new/
    #[arg(long, value_name = "FOLDER")]
    pub keep: Option<PathBuf>,
    #[command(flatten)]
    pub verdict: VerdictArgs,
    #[command(flatten)]
    pub running: RunningArgs,
}

#[derive(Args)]
#[command(after_help = STATUSES)]
#[command(override_usage = "gputime diff [OPTIONS] <BASE> <NEW>
       gputime diff [OPTIONS] --base <PATH>... --new <PATH>...")]
pub struct DiffArgs {
    /// BASE and NEW: each a trace, a baseline, the JSON of a report, or a folder of those
    #[arg(value_name = "PATH", required_unless_present = "base", conflicts_with_all = ["base", "new"])]
    pub sides: Vec<PathBuf>,
    /// Several of those, in place of BASE
    #[arg(long, value_name = "PATH", num_args = 1.., requires = "new")]
    pub base: Vec<PathBuf>,
    /// Several of those, in place of NEW
    #[arg(long, value_name = "PATH", num_args = 1.., requires = "base")]
    pub new: Vec<PathBuf>,
    #[command(flatten)]
    pub verdict: VerdictArgs,
}

#[derive(Args)]
pub struct BaselineArgs {
    /// Traces or baselines, or folders of those
    #[arg(value_name = "TRACE", required_unless_present = "command")]
    #[arg(conflicts_with_all = ["command", "runs", "RunningArgs", "api", "frame_marker", "frame_cycle"])]
    pub traces: Vec<PathBuf>,
    /// The file to create [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Replace FILE
    #[arg(long, requires = "output")]
    pub force: bool,
    /// How often to run the program
    #[arg(long, value_name = "N", default_value_t = 10)]
    #[arg(value_parser = value_parser!(u16).range(1..=MOST_RUNS))]
    pub runs: u16,
    #[command(flatten)]
    pub running: RunningArgs,
    /// In place of traces: a program to run, and its arguments
    #[arg(last = true, value_name = "PROGRAM")]
    pub command: Vec<OsString>,
}

#[derive(Args)]
pub struct VerdictArgs {
    /// The smallest slowdown that matters
    #[arg(long, value_name = "PERCENT", default_value_t = Options::default().threshold_pct)]
    #[arg(value_parser = threshold, allow_negative_numbers = true)]
    threshold: f64,
    /// Judge only the rows whose name or label matches this regular expression
    #[arg(long, value_name = "PATTERN")]
    only: Option<Filter>,
    /// Compare the time of one of these [default: frame if there are frames, execution if the
    /// program runs for a fixed time, else run]
    #[arg(long, value_name = "UNIT", value_parser = one_of(Basis::ALL, Basis::name))]
    per: Option<Basis>,
    /// [default: what FILE's name ends in, else table]
    #[arg(long, value_enum)]
    format: Option<VerdictFormat>,
    /// Write the result to this new file, and the table to standard output
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Replace FILE
    #[arg(long, requires = "output")]
    pub force: bool,
    /// Show this many rows [default: 10, or all at fault; on a page, 200]
    #[arg(long, value_name = "N")]
    pub top: Option<usize>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum VerdictFormat {
    Table,
    Json,
    /// For a pull request
    #[value(alias = "md")]
    Markdown,
    /// One page that needs no other file
    Html,
}

/// How each run is recorded.
#[derive(Args)]
pub struct RunningArgs {
    /// Runs of each command that come first, to fill caches, and are left out
    #[arg(long, value_name = "N", default_value_t = 1)]
    pub warmup: u8,
    /// As for record
    #[arg(long, default_value = "sample", value_parser = one_of(Mode::ALL, Mode::name))]
    mode: Mode,
    /// As for record; more gives narrower intervals
    #[arg(long, value_name = "PERCENT", default_value_t = BUDGET_PCT)]
    #[arg(value_parser = budget, allow_negative_numbers = true)]
    budget: f32,
    #[command(flatten)]
    program: ProgramSettings,
    /// Record from this frame on; the first is 0
    #[arg(long, value_name = "FRAME", value_parser = frame, allow_negative_numbers = true)]
    start: Option<u64>,
    /// Record only this many frames
    #[arg(long, value_name = "FRAMES", value_parser = frame_count, allow_negative_numbers = true)]
    count: Option<u64>,
}

impl VerdictArgs {
    pub fn options(&self) -> Options {
        Options { threshold_pct: self.threshold, only: self.only.clone(), per: self.per }
    }

    pub fn format(&self) -> VerdictFormat {
        let named = self.ending().and_then(|ending| VerdictFormat::from_str(ending, true).ok());
        self.format.or(named).unwrap_or(VerdictFormat::Table)
    }

    pub fn seems_to_want_csv(&self) -> bool {
        self.format.is_none() && self.ending().is_some_and(|it| it.eq_ignore_ascii_case("csv"))
    }

    fn ending(&self) -> Option<&str> {
        self.output.as_ref()?.extension()?.to_str()
    }
}

impl RunningArgs {
    pub fn settings(&self) -> Settings {
        let Self { mode, budget, start, count, .. } = *self;
        let defaults = Settings::of(self.program.clone());
        Settings { mode, budget, start, count, shader_stats: true, ..defaults }
    }
}

fn threshold(text: &str) -> Result<f64, &'static str> {
    let percent = text.strip_suffix('%').unwrap_or(text).parse().ok();
    percent
        .filter(|percent| (0.1..=1000.0).contains(percent))
        .ok_or("give a percentage from 0.1 to 1000, such as 3")
}
