//! The command line.

mod compare;
mod counters;
mod export;
mod intel;
#[cfg(test)]
mod manual;
mod top;
mod values;
mod view;
mod window;

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::NonEmptyStringValueParser;
use clap::{Args, Parser, Subcommand, ValueEnum};
use gputime_analysis::{Dimension, Filter};
use gputime_measure::capture::Tool;
use gputime_trace::settings::DEFAULT_BUDGET_PCT;
use gputime_trace::{Api, Mode};

pub use compare::*;
pub use counters::{CounterApi, CounterDevice, CounterFormat, CountersCommand};
pub use export::{ExportArgs, ExportFormat};
pub use intel::IntelOptions;
pub use top::TopArgs;
use values::*;
pub use view::ViewArgs;
pub use window::Window;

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
    /// Watch a program, or a trace that is being written, in a live table or through Prometheus
    Top(TopArgs),
    /// Show traces as a page in the browser: one file, which works offline
    View(ViewArgs),
    /// Write traces in another tool's format
    Export(ExportArgs),
    /// Run two commands by turns, and say whether the second takes more GPU time
    Compare(CompareArgs),
    /// Say the same of runs that were recorded before
    Diff(DiffArgs),
    /// Keep runs in a small file for diff, to commit
    Baseline(BaselineArgs),
    /// Run a program, and write INTEL_MEASURE's rows while it runs
    Measure(MeasureArgs),
    /// Run a program, and hand chosen frames to a vendor's capture tool
    Capture(CaptureArgs),
    /// List a GPU's counters, or work out the passes that some of them need
    #[command(subcommand)]
    Counters(CountersCommand),
    /// List the GPUs of this machine and what can be measured on each
    Doctor,
    /// Print the variables that profile a program started some other way
    Env(EnvArgs),
    /// Print a shell's script for completing gputime's commands and options
    Completions { shell: clap_complete::Shell },
    /// Write the manual pages into a new folder, for packaging
    #[command(hide = true)]
    ManPages { folder: PathBuf },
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
    /// Add to TRACE, which other ranks of a job may be writing to, and print no summary
    #[arg(long, requires = "output", conflicts_with = "force")]
    pub join: bool,
    #[command(flatten)]
    pub settings: Settings,
}

/// What the probe is told.
#[derive(Args, Clone)]
pub struct Settings {
    /// Time a random sample of commands, or everything in pieces of this size (which can slow the
    /// program)
    #[arg(long, default_value = "sample", value_parser = one_of(Mode::ALL, Mode::name))]
    pub mode: Mode,
    /// The most that sampling may add to the run
    #[arg(long, value_name = "PERCENT", default_value_t = DEFAULT_BUDGET_PCT)]
    #[arg(value_parser = budget, allow_negative_numbers = true)]
    pub budget: f32,
    #[command(flatten)]
    pub program: ProgramSettings,
    /// Record from this frame on; the first is 0
    #[arg(long, value_name = "FRAME", value_parser = frame, allow_negative_numbers = true)]
    pub start: Option<u64>,
    /// Record only this many frames
    #[arg(long, value_name = "FRAMES", value_parser = frame_count, allow_negative_numbers = true)]
    pub count: Option<u64>,
    /// Record from this long after the program starts
    #[arg(long, value_name = "SECONDS", value_parser = time, allow_negative_numbers = true)]
    pub delay: Option<Duration>,
    /// Record only for this long; the program runs on
    #[arg(long, value_name = "SECONDS", value_parser = length, allow_negative_numbers = true)]
    pub duration: Option<Duration>,
    /// Sample, but time everything in the frames that this FIFO asks for: N, -1 for no end, 0 to stop
    #[arg(long, value_name = "FIFO")]
    pub control: Option<PathBuf>,
    /// Sample, but time everything between the program's cudaProfilerStart and cudaProfilerStop
    #[arg(long)]
    pub cuda_profiler_api: bool,
    /// Keep only this much of the run, and save the moments round a slow frame, a request to the
    /// FIFO or a lost device
    #[arg(long, value_name = "TIME", value_parser = kept_time)]
    pub keep_last: Option<Duration>,
    /// With --keep-last: the time of a slow frame [default: three times the usual, and 10ms more]
    #[arg(long, value_name = "TIME", value_parser = frame_time, requires = "keep_last")]
    pub slower_than: Option<Duration>,
    /// Save each shader under its id, with the driver's disassembly [default: TRACE/shaders]
    #[arg(long, value_name = "FOLDER", num_args = 0..=1)]
    pub dump_shaders: Option<Option<PathBuf>>,
    /// Record the driver's statistics of each Vulkan pipeline, for `report --by shader`
    #[arg(long)]
    pub shader_stats: bool,
    /// Record the buffers and images bound to each Vulkan and OpenCL kernel, for `report --bindings`
    /// (which can slow the program)
    #[arg(long)]
    pub bindings: bool,
    /// Take no call stacks, which `report --by line` needs
    #[arg(long)]
    pub no_stacks: bool,
    /// Collect these counters and presets, a pass at each repeat of a command (see `gputime
    /// counters list`)
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    #[arg(conflicts_with_all = ["control", "cuda_profiler_api"])]
    pub counters: Vec<String>,
    /// Collect counters only for kernels and pipelines of this name; a last * stands for any text
    #[arg(long, value_name = "PATTERN", requires = "counters")]
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    pub only: Option<String>,
    #[arg(skip)]
    pub counters_state: Option<PathBuf>,
    #[arg(skip)]
    pub purpose: Purpose,
}

/// Which of a program's APIs are followed, and what its frames are.
#[derive(Args, Clone, Default)]
pub struct ProgramSettings {
    /// Follow only these APIs [default: all]
    #[arg(long, value_name = "API,...", value_delimiter = ',')]
    #[arg(value_parser = one_of(Api::ALL, Api::name))]
    pub api: Vec<Api>,
    /// End a frame with each kernel, pipeline, label, debug group, or NVTX or ROCTx range or mark of
    /// this name; a last * stands for any text
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    pub frame_marker: Option<String>,
    /// Take each cycle of upload, compute and readback for a frame, even if the program presents
    #[arg(long, conflicts_with = "frame_marker")]
    pub frame_cycle: bool,
}

#[derive(Clone, Default)]
pub enum Purpose {
    #[default]
    Record,
    Measure {
        interval: u32,
        on_host: bool,
    },
    Capture {
        tool: Tool,
        label: Option<String>,
        output: Option<PathBuf>,
    },
}

impl Settings {
    /// The defaults for the rest.
    pub fn of(program: ProgramSettings) -> Self {
        Self {
            mode: Mode::Sample,
            budget: DEFAULT_BUDGET_PCT,
            program,
            start: None,
            count: None,
            delay: None,
            duration: None,
            control: None,
            cuda_profiler_api: false,
            keep_last: None,
            slower_than: None,
            dump_shaders: None,
            shader_stats: false,
            bindings: false,
            no_stacks: false,
            counters: Vec::new(),
            only: None,
            counters_state: None,
            purpose: Purpose::Record,
        }
    }

    /// The defaults, for one API.
    pub fn only(api: Api) -> Self {
        Self::of(ProgramSettings { api: vec![api], ..ProgramSettings::default() })
    }

    pub fn apis(&self) -> &[Api] {
        if self.program.api.is_empty() { Api::ALL } else { &self.program.api }
    }

    /// Whether a program that has no frames of its own should be given some.
    pub fn needs_frames(&self) -> bool {
        !matches!(self.purpose, Purpose::Record)
            || self.mode == Mode::Frame
            || self.start.or(self.count).is_some()
            || self.control.is_some()
            || self.keep_last.is_some()
    }
}

#[derive(Args)]
#[command(after_help = intel::HELP)]
pub struct MeasureArgs {
    #[command(flatten)]
    pub program: ProgramSettings,
    /// Save each shader under its id in this folder
    #[arg(long, value_name = "FOLDER")]
    pub dump_shaders: Option<PathBuf>,
    /// As for INTEL_MEASURE, such as draw,start=15,count=23,file=out.csv [default: $INTEL_MEASURE]
    #[arg(value_name = "OPTIONS")]
    pub options: Option<IntelOptions>,
    /// The program and its arguments
    #[arg(required = true, last = true, value_name = "PROGRAM")]
    pub command: Vec<OsString>,
}

#[derive(Args)]
pub struct CaptureArgs {
    /// For nsight, run gputime under `ncu --profile-from-start off` or
    /// `nsys profile --capture-range=cudaProfilerApi`
    #[arg(long, value_parser = one_of(Tool::ALL, Tool::name))]
    pub tool: Tool,
    /// For renderdoc: how the paths of its captures start [default: a fresh name]
    #[arg(short, long, value_name = "PREFIX")]
    pub output: Option<PathBuf>,
    #[command(flatten)]
    pub program: ProgramSettings,
    /// Capture from this frame on; the first is 0. Other triggers wait for it
    #[arg(long, value_name = "FRAME", value_parser = frame, allow_negative_numbers = true)]
    pub start: Option<u64>,
    /// Capture this many frames [default: 1; for rgp with no trigger, all]
    #[arg(long, value_name = "FRAMES", value_parser = frame_count, allow_negative_numbers = true)]
    pub count: Option<u64>,
    /// Capture from where a label, debug group or NVTX range of this name opens. Without
    /// --frame-marker, its end is the end of the frame
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    #[arg(conflicts_with = "frame_cycle")]
    pub label: Option<String>,
    /// Capture what follows the first frame that takes longer than this, such as 50ms
    #[arg(long, value_name = "TIME", value_parser = frame_time)]
    pub slower_than: Option<Duration>,
    /// Capture the frames that this FIFO asks for: N, -1 for no end, 0 to stop
    #[arg(long, value_name = "FIFO")]
    pub control: Option<PathBuf>,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    pub command: Vec<OsString>,
}

#[derive(Args)]
pub struct RecordArgs {
    #[command(flatten)]
    pub probe: ProbeArgs,
    /// Start the program again for the passes of counters that it ran too little work for
    #[arg(long, requires = "counters", conflicts_with_all = ["keep_last", "join"])]
    pub rerun: bool,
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
    /// For lines and functions: count libraries whose path matches this regular expression as your own code
    #[arg(long, value_name = "PATTERN")]
    pub own: Option<Filter>,
    #[command(flatten)]
    pub window: Window,
    /// Show this many rows of a table [default: 10 in the summary, else all]
    #[arg(long, value_name = "N")]
    pub top: Option<usize>,
    /// List the buffers and images of each kernel, from a trace of `record --bindings`
    #[arg(long)]
    pub bindings: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum ReportFormat {
    Table,
    Json,
    Csv,
}
