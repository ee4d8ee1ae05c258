//! `gputime top -- PROGRAM`.

use std::fs::File;
use std::io::{self, IsTerminal};
use std::os::fd::AsFd;
use std::os::unix::fs::FileTypeExt;
use std::path::Path;
use std::process::ExitCode;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, TryRecvError};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::console::Console;
use super::screen::Title;
use super::terminal::Terminal;
use super::view::View;
use super::watch::{Latest, Watch};
use super::{choices, prepare, print_table};
use crate::args::TopArgs;
use crate::child::{self, Ending};
use crate::follow::scratch_trace;
use crate::launch::Launch;
use crate::print::{self, shell_word};
use crate::trace_dir::TraceDir;
use crate::{counter_names, record};

/// Between tables, where there is no view.
const PLAIN_PERIOD: Duration = Duration::from_secs(10);

pub fn run(args: &TopArgs) -> Result<ExitCode> {
    let settings = &args.probe.settings;
    ensure!(
        !args.probe.join,
        "start each rank with `gputime record --join`, and watch them all with `gputime top TRACE`"
    );
    counter_names::check(settings)?;
    let outcome = if args.probe.output.is_some() {
        let trace = TraceDir::create(&args.probe, &args.command[0])?;
        let outcome = watch_program(args, &trace.absolute, Some(&trace));
        match &outcome {
            Ok(Ok(ending)) => record::summarise(&trace, settings, ending),
            _ => trace.remove_if_empty(),
        }
        outcome
    } else {
        ensure!(
            settings.keep_last.is_none() && settings.dump_shaders != Some(None),
            "what --keep-last and --dump-shaders save goes in the trace; keep that with -o TRACE"
        );
        watch_program(args, scratch_trace()?.path(), None)
    };
    Ok(outcome?.map_or_else(|status| status, |ending| child::end_like(ending.status)))
}

/// What reads our output from a pipe may itself write to the terminal.
fn terminal_for_view() -> Option<Terminal> {
    let stdout = io::stdout().as_fd().try_clone_to_owned().and_then(|it| File::from(it).metadata());
    let is_piped = stdout.is_ok_and(|stdout| stdout.file_type().is_fifo());
    Terminal::open().filter(|_| io::stderr().is_terminal() && !is_piped)
}

/// The inner error is the status for a program that could not be started.
fn watch_program(
    args: &TopArgs,
    trace: &Path,
    kept: Option<&TraceDir>,
) -> Result<Result<Ending, ExitCode>> {
    let mut launch = Launch::new(&args.command, trace, &args.probe.settings)?;
    let subject = Vec::from_iter(args.command.iter().map(shell_word)).join(" ");
    let subject = gputime_trace::line_without_secrets(&subject);
    let (source, title) = prepare(args, trace, kept.is_none(), subject)?;
    let view = terminal_for_view().map(|terminal| {
        let console = Console::attach(launch.command(), &terminal)?;
        io::Result::Ok(View::new(terminal, Some(console), title.clone(), choices(args)))
    });
    let mut view = view.transpose().context("cannot make a terminal for the program")?;

    let ((stop, stopped), mut watch, title) = (mpsc::channel(), None, &title);
    let ending = thread::scope(|scope| {
        let (mut shower, view) = (None, view.as_mut());
        // From here a thread starts with the program's signals blocked, and an old trace may go.
        let ending = launch.run(|| {
            if let Some(Err(error)) = kept.map(TraceDir::remove_old_files) {
                print::tell(&format!("{error:#}"));
            }
            let latest = watch.insert(Watch::start(source)).latest.clone();
            shower = Some(scope.spawn(move || show(args, title, view, &latest, stopped)));
        });
        // A further Ctrl-C waits until the terminal has been given back.
        child::shielded(|| {
            drop(stop);
            shower.map(|shower| shower.join());
        });
        ending
    });
    view.into_iter().for_each(View::finish);
    if let (Ok(ending), Some(watch), None) = (&ending, watch, kept) {
        match watch.finish() {
            Ok(last) if last.processes.is_empty() => print::tell(
                "the program did no GPU work that was seen; `gputime record` says what may be why",
            ),
            Ok(last) => print_table(args, title, &last, &mut io::stderr()),
            Err(error) => print::tell(&format!("{error:#}")),
        }
        if ending.left_processes {
            print::tell(
                "processes that the program started are still running, and are not watched",
            );
        }
    }
    Ok(ending)
}

/// Until the other end of `stopped` is dropped.
fn show(
    args: &TopArgs,
    title: &Title,
    view: Option<&mut View>,
    latest: &Latest,
    stopped: Receiver<()>,
) {
    match view {
        Some(view) => view.run(latest, || stopped.try_recv() != Err(TryRecvError::Empty)),
        None if args.prometheus.is_some() => {}
        None => {
            while stopped.recv_timeout(PLAIN_PERIOD) == Err(RecvTimeoutError::Timeout) {
                print_table(args, title, &latest.get(), &mut io::stderr());
            }
        }
    }
}
