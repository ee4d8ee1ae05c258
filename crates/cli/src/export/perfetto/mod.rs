//! `gputime export --format perfetto`. `docs/perfetto.md` describes the tracks.

mod arguments;
mod hosts;
mod lanes;
mod process;
mod proto;
mod queue;
mod rate;
mod writer;

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::thread;

use anyhow::{Result, ensure};
use gputime_analysis::events::{Event, replay};
use gputime_analysis::{Query, analyse, find_files, window_start};
use gputime_trace::Mode;

use crate::args::ExportArgs;
use crate::output::progress_bar;
use crate::print;
use hosts::Hosts;
use process::ProcessTracks;
use writer::Writer;

/// A browser gives Perfetto a few gigabytes, which about twice as many slices fill.
const MANY_SLICES: u64 = 5_000_000;

pub fn write(args: &ExportArgs, out: &mut dyn Write) -> Result<()> {
    ensure!(
        args.output.is_some() || !io::stdout().is_terminal(),
        "this format is binary; name a file with -o, such as -o run.pftrace"
    );
    let (query, files) = (args.window.query()?, oldest_first(find_files(&args.traces)?)?);
    // The report says what is missing, or why there is nothing to export.
    let (report, slices) = thread::scope(|scope| {
        let report = scope.spawn(|| analyse(&files, &query));
        let slices = export(&files, &query, out);
        (report.join().expect("the analysis does not panic"), slices)
    });
    let (report, slices) = (report?, slices?);
    let _ = io::stderr().write_all(print::missing_data(&report).as_bytes());
    if slices > MANY_SLICES {
        print::tell(&format!(
            "{} may be too many for a browser; choose a part with --from, --to or --frames, or \
             serve the file with `trace_processor --httpd`",
            print::counted(slices, "slice")
        ));
    }
    Ok(())
}

/// Returns the number of slices.
fn export(files: &[PathBuf], query: &Query, out: &mut dyn Write) -> Result<u64> {
    let (first_started, bar) = (window_start(files, query)?, progress_bar("exporting", files));
    // The names of trace files have a random part.
    let seed = BuildHasherDefault::<DefaultHasher>::new().hash_one(format!("{files:?}{query:?}"));
    let mut export = Export { out: Writer::new(out, seed), hosts: None, process: None };
    for path in files {
        replay(path, first_started, query, |event| {
            if let Event::Read(bytes) = event {
                bar.inc(bytes);
            }
            anyhow::Ok(export.take(event)?)
        })?;
        export.process.take().map_or(Ok(()), |process| process.finish(&mut export.out))?;
    }
    Ok(export.out.slices)
}

fn oldest_first(files: Vec<PathBuf>) -> Result<Vec<PathBuf>> {
    let any_time = Query { seconds: Some(0.0..f64::INFINITY), ..Query::default() };
    let dated = |path| Ok((window_start(std::slice::from_ref(&path), &any_time)?, path));
    let mut dated = files.into_iter().map(dated).collect::<Result<Vec<_>>>()?;
    dated.sort();
    Ok(dated.into_iter().map(|(_, path)| path).collect())
}

struct Export<'a> {
    out: Writer<'a>,
    hosts: Option<Hosts>,
    /// That of the file that is being read.
    process: Option<ProcessTracks>,
}

impl Export<'_> {
    fn take(&mut self, event: Event) -> io::Result<()> {
        let out = &mut self.out;
        match (event, &mut self.process) {
            (Event::Process(process, origin), _) => {
                let is_first = self.hosts.is_none();
                let hosts = self.hosts.get_or_insert_with(|| Hosts::new(process, origin));
                if is_first {
                    out.clocks(hosts.boot_ns, hosts.unix_ns)?;
                }
                let (zero, is_sampled) =
                    (hosts.start_of(process, origin), process.mode == Mode::Sample);
                let described = hosts.describe(process, origin);
                self.process = Some(ProcessTracks::new(out, described, zero, is_sampled)?);
            }
            (Event::Segment, Some(tracks)) => tracks.start_segment(out)?,
            (Event::Timed(work, timed), Some(tracks)) => tracks.time(out, work, timed)?,
            (Event::Counted(work, counted), Some(tracks)) => tracks.count(out, work, &counted)?,
            (Event::Frame { number, start: Some(start), end }, Some(tracks)) => {
                tracks.frame(out, number, start, end)?
            }
            (Event::Host(time, thread), Some(tracks)) => tracks.host_call(time, thread),
            _ => {}
        }
        Ok(())
    }
}
