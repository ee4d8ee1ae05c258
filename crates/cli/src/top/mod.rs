//! `gputime top`: the figures of a trace while it is written.

mod choices;
mod console;
mod grid;
mod keys;
mod lines;
mod metrics;
mod program;
mod screen;
mod server;
mod tables;
mod terminal;
mod view;
mod watch;

use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;
use std::{mem, thread};

use anyhow::{Context, Result};
use gputime_analysis::{Dimension, Error, Query, find_files};

use crate::args::TopArgs;
use crate::{child, print};
use choices::Choices;
use metrics::Metrics;
use screen::{Screen, Title};
use terminal::Terminal;
use view::View;
use watch::{Snapshot, Source, Watch};

/// With no terminal, the snapshot that is printed: the first that has two seconds of rates.
const PRINTED_SNAPSHOT: u64 = 3;
const WAIT_STEP: Duration = Duration::from_millis(100);

pub fn run(args: &TopArgs) -> Result<ExitCode> {
    match &args.trace {
        Some(trace) => watch_trace(args, trace).map(|()| ExitCode::SUCCESS),
        None => program::run(args),
    }
}

/// Starts the server, if one was asked for.
fn prepare(
    args: &TopArgs,
    trace: &Path,
    is_scratch: bool,
    subject: String,
) -> Result<(Source, Title)> {
    let (mut metrics, mut url) = (None, None);
    if let Some(address) = args.prometheus {
        let registry = metrics.insert(Metrics::new()).registry.clone();
        let served = url.insert(child::shielded(|| server::serve(address, registry))?);
        print::tell(&format!("serving {served}"));
    }
    // Each process is worked out alone.
    let within = args.by.iter().copied();
    let within = within.filter(|key| ![Dimension::Process, Dimension::Rank].contains(key));
    let query = Query { by: within.chain([Dimension::Name]).collect(), ..Query::default() };
    Ok((Source { trace: trace.to_owned(), is_scratch, query, metrics }, Title { subject, url }))
}

fn choices(args: &TopArgs) -> Choices {
    Choices::new(&args.by, args.filter.clone())
}

fn print_table(args: &TopArgs, title: &Title, snapshot: &Snapshot, out: &mut dyn Write) {
    let _ = write!(out, "\n{}", Screen { title, snapshot, choices: &mut choices(args) }.plain());
    snapshot.warnings.iter().for_each(|warning| print::tell(warning));
}

fn watch_trace(args: &TopArgs, trace: &Path) -> Result<()> {
    let hint = "to run a program, put -- before it";
    match find_files(&[trace]) {
        Ok(_) | Err(Error::NoFiles(_)) => {}
        Err(error) => anyhow::bail!("{error}; {hint}"),
    }
    let (source, title) = prepare(args, trace, false, print::shell_word(trace))?;
    let watch = child::shielded(|| Watch::start(source));
    let has_failed = || watch.latest.get().has_failed;
    if let Some(terminal) = Terminal::open().filter(|_| io::stdout().is_terminal()) {
        // A signal waits until the terminal has been given back.
        let mut view = View::new(terminal, None, title, choices(args));
        child::shielded(|| view.run(&watch.latest, || has_failed() || is_told_to_stop()));
    } else {
        let is_ready = |snapshot: &Snapshot| {
            let has_ended = snapshot.processes.iter().map(|one| one.process().ended).min();
            snapshot.serial >= PRINTED_SNAPSHOT || has_ended == Some(true)
        };
        while !has_failed() && (args.prometheus.is_some() || !is_ready(&watch.latest.get())) {
            thread::sleep(WAIT_STEP);
        }
        if !has_failed() {
            let snapshot = watch.latest.get();
            anyhow::ensure!(!snapshot.processes.is_empty(), Error::NoFiles(trace.to_owned()));
            print_table(args, &title, &snapshot, &mut io::stdout());
        }
    }
    match has_failed() {
        true if trace.is_file() => watch.finish().map(drop).context(hint),
        true => watch.finish().map(drop),
        false => Ok(()),
    }
}

fn is_told_to_stop() -> bool {
    // SAFETY: a set is plain data, and is valid for these calls.
    unsafe {
        let mut pending = mem::zeroed();
        libc::sigpending(&mut pending);
        child::STOPPING.iter().any(|&signal| libc::sigismember(&pending, signal) == 1)
    }
}
