//! `gputime measure`: records into a scratch trace, and exports that as it grows.

use std::fs::OpenOptions;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use gputime_analysis::Remarks;
use gputime_analysis::intel::{Converter, Layout};
use gputime_trace::{Api, Mode, Topic};

use crate::args::{IntelOptions, MeasureArgs, Purpose, Settings};
use crate::follow::{Follower, scratch_trace};
use crate::launch::{Launch, why_no_frames};
use crate::{child, print};

const POLL_PERIOD: Duration = Duration::from_millis(25);

pub fn run(args: &MeasureArgs) -> Result<ExitCode> {
    let options = args.options.clone().unwrap_or_default();
    options.warning.iter().for_each(|warning| print::tell(warning));
    let (trace, settings) = (scratch_trace()?, settings(args, &options)?);
    let launch = Launch::new(&args.command, trace.path(), &settings)?;
    let open = |path: &Path| {
        let file = OpenOptions::new().write(true).create(true).truncate(false).open(path);
        file.with_context(|| {
            format!("cannot write {} (give file= a writable path)", path.display())
        })
    };
    let file = options.file.as_deref().map(open).transpose()?;
    // The probe chooses the frames, and the FIFO can override them.
    let layout = Layout { frames: 0..u64::MAX, ..options.layout() };

    let ((stop, stopped), path) = (mpsc::channel(), trace.path());
    let outcome = thread::scope(|scope| {
        let mut writer = None;
        // From here a thread starts with the program's signals blocked, and an old file may go.
        let ending = launch.run(|| {
            writer = Some(scope.spawn(move || match file {
                Some(mut file) => {
                    // A pipe or a device has no length.
                    let _ = file.set_len(0);
                    write_rows(path, &layout, &mut file, stopped)
                }
                None => write_rows(path, &layout, &mut io::stderr(), stopped),
            }));
        });
        drop(stop);
        ending.map(|ending| (ending, writer.and_then(|writer| writer.join().ok())))
    });
    drop(trace);
    let (ending, written) = match outcome {
        Ok(outcome) => outcome,
        Err(status) => return Ok(status),
    };
    let warnings =
        written.context("the rows were not written")?.context("not all rows were written")?;
    warnings.iter().for_each(|warning| print::tell(warning));
    if ending.left_processes {
        print::tell(
            "processes that the program started are still running, and are no longer measured",
        );
    }
    Ok(child::end_like(ending.status))
}

fn settings(args: &MeasureArgs, options: &IntelOptions) -> Result<Settings> {
    let mut settings = Settings {
        mode: options.mode.unwrap_or(Mode::Command),
        start: options.start,
        count: options.count,
        control: options.control.clone(),
        dump_shaders: args.dump_shaders.clone().map(Some),
        purpose: Purpose::Measure { interval: options.layout().interval, on_host: options.cpu },
        ..Settings::of(args.program.clone())
    };
    if options.nogl {
        settings.program.api =
            settings.apis().iter().copied().filter(|&api| api != Api::Gl).collect();
        ensure!(
            !settings.program.api.is_empty(),
            "nogl with --api gl leaves nothing to measure; drop one"
        );
    }
    Ok(settings)
}

/// Until the other end of `stopped` is dropped. Returns what the user should be told.
fn write_rows(
    trace: &Path,
    layout: &Layout,
    out: &mut dyn Write,
    stopped: Receiver<()>,
) -> Result<Vec<String>> {
    out.write_all(layout.header.text().as_bytes())?;
    let (mut follower, mut remarks, mut lines, mut any) =
        (Follower::new(trace), Remarks::default(), Vec::new(), false);
    loop {
        let is_last = stopped.recv_timeout(POLL_PERIOD) != Err(RecvTimeoutError::Timeout);
        follower.poll(
            is_last,
            || Converter::new(layout.clone()),
            |converter, record| {
                match record.inspect(|record| remarks.take(record)) {
                    Some(record) => converter.take(record, &mut lines)?,
                    None => converter.finish(&mut lines)?,
                }
                any |= !lines.is_empty();
                // Whole lines, as the program may share the stream.
                out.write_all(&lines)?;
                lines.clear();
                Ok(())
            },
        )?;
        if is_last {
            let why = || {
                format!(
                    "there are no rows: {}",
                    why_no_frames(remarks.count(&Topic::SkippedFrames))
                )
            };
            return Ok(remarks.warnings().into_iter().chain((!any).then(why)).collect());
        }
    }
}
