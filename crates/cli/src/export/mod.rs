//! `gputime export`.

mod folded;
mod intel;
mod parquet;
mod perfetto;
mod pprof;

use std::io::Write;

use anyhow::{Result, ensure};

use crate::args::{ExportArgs, ExportFormat};
use crate::output::create_file;

pub fn run(args: &ExportArgs, stdout: &mut dyn Write) -> Result<()> {
    if args.format == ExportFormat::IntelMeasure {
        ensure!(
            !args.window.query()?.is_windowed(),
            "choose this format's frames with --options start=N,count=N"
        );
    } else {
        ensure!(args.options.is_none(), "--options is for --format intel-measure; drop it");
    }
    let write = match args.format {
        ExportFormat::IntelMeasure => intel::write,
        ExportFormat::Folded => folded::write,
        ExportFormat::Pprof => pprof::write,
        ExportFormat::Parquet => return parquet::write(args),
        ExportFormat::Perfetto => perfetto::write,
    };
    match &args.output {
        Some(path) => create_file(path, args.force, |out| write(args, out)),
        None => write(args, stdout),
    }
}
