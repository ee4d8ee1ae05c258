//! The arguments of `gputime export`.

use std::path::PathBuf;

use clap::{Args, ValueEnum};

use super::{IntelOptions, Window};

#[derive(Args)]
pub struct ExportArgs {
    /// Trace folders, or files from them
    #[arg(required = true, value_name = "TRACE")]
    pub traces: Vec<PathBuf>,
    #[arg(long, value_enum)]
    pub format: ExportFormat,
    /// The file to create, or for parquet the folder [default: standard output]
    #[arg(short, long, value_name = "PATH")]
    pub output: Option<PathBuf>,
    /// Replace PATH
    #[arg(long, requires = "output")]
    pub force: bool,
    #[command(flatten)]
    pub window: Window,
    /// For intel-measure, those of `gputime measure` that apply afterwards: start, count, interval, header and nogl
    #[arg(long, value_name = "OPTIONS")]
    pub options: Option<IntelOptions>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum ExportFormat {
    /// A timeline for ui.perfetto.dev, on the clock of system traces
    Perfetto,
    /// The CSV of `gputime measure`, from a trace of any mode but sample
    IntelMeasure,
    /// GPU time by call stack, as text for flame graph tools
    Folded,
    /// The same, for `go tool pprof` and other readers of its profiles
    Pprof,
    /// A folder of tables, for DuckDB or Spark
    Parquet,
}
