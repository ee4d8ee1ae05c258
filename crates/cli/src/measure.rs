//! `gputime measure`: records into a scratch trace, and exports that as it grows.

use std::env;
use std::fs::{File, Metadata, OpenOptions};
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::ExitCode;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use gputime_analysis::intel::{Converter, Layout};
use gputime_trace::{Api, Mode};

use crate::args::{IntelOptions, MeasureArgs, Purpose, Settings};
use crate::follow::{Follower, scratch_trace};
use crate::launch::{Launch, NO_FRAME_ENDED, why_no_frames};
use crate::{child, print};

const VARIABLE: &str = "INTEL_MEASURE";
const POLL_PERIOD: Duration = Duration::from_millis(25);

pub fn run(args: &MeasureArgs) -> Result<ExitCode> {
    let inherited = env::var(VARIABLE).ok().filter(|_| args.options.is_none());
    let inherited = inherited
        .map(|text| text.parse().map_err(|error| anyhow!("in {VARIABLE}: {error}")))
        .transpose()?;
    let options = args.options.clone().or(inherited).unwrap_or_default();
    options.warning.iter().for_each(|warning| print::tell(warning));
    let (trace, settings) = (scratch_trace()?, settings(args, &options)?);
    let mut launch = Launch::new(&args.command, trace.path(), &settings)?;
    // Mesa would add markers of its own, and write the same file.
    launch.remove_variable(VARIABLE);
    let (mut out, is_replaced) = open(options.file.as_deref())?;
    // The probe chooses the frames, and the FIFO can override them.
    let layout = Layout { frames: 0..u64::MAX, ..options.layout() };

    let ((stop, stopped), path, settings) = (mpsc::channel(), trace.path(), &settings);
    let outcome = thread::scope(|scope| {
        let mut writer = None;
        // From here a thread starts with the program's signals blocked, and an old file may go.
        let ending = launch.run(|| {
            writer = Some(scope.spawn(move || {
                if is_replaced {
                    out.set_len(0)?;
                }
                write_rows(path, &layout, settings, &mut out, stopped)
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

/// Also gives whether it holds old contents, to be dropped.
fn open(path: Option<&Path>) -> Result<(File, bool)> {
    let [stdout, stderr] = [io::stdout().as_fd(), io::stderr().as_fd()]
        .map(|stream| stream.try_clone_to_owned().map(File::from));
    let path = match path {
        None => return Ok((stderr?, false)),
        Some(path) if path == Path::new("-") => return Ok((stdout?, false)),
        Some(path) => path,
    };
    // The program writes to these too, so its place in them must be shared.
    let identity = |found: Metadata| (found.dev(), found.ino());
    let is_same = |stream: &File| {
        path.metadata()
            .is_ok_and(|named| stream.metadata().ok().map(identity) == Some(identity(named)))
    };
    if let Some(stream) = [stdout, stderr].into_iter().flatten().find(is_same) {
        return Ok((stream, false));
    }
    let file = OpenOptions::new().write(true).create(true).truncate(false).open(path);
    let file = file
        .with_context(|| format!("cannot write {} (give file= a writable path)", path.display()))?;
    let is_regular = file.metadata()?.is_file();
    Ok((file, is_regular))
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
    settings: &Settings,
    out: &mut dyn Write,
    stopped: Receiver<()>,
) -> Result<Vec<String>> {
    out.write_all(layout.header.text().as_bytes())?;
    let (mut follower, mut lines, mut any) = (Follower::new(trace), Vec::new(), false);
    loop {
        let is_last = stopped.recv_timeout(POLL_PERIOD) != Err(RecvTimeoutError::Timeout);
        follower.poll(
            is_last,
            || Converter::new(layout.clone()),
            |converter, record| {
                converter.take(record, &mut lines)?;
                any |= !lines.is_empty();
                // Whole lines, as the program may share the stream.
                out.write_all(&lines)?;
                lines.clear();
                Ok(())
            },
        )?;
        if is_last {
            let remarks = follower.remarks;
            let wants_frames = settings.mode == Mode::Frame
                || settings.count.is_some()
                || settings.program.frame_marker.is_some();
            let last = match any {
                false => Some(format!("there are no rows: {}", why_no_frames(&remarks, settings))),
                true => (wants_frames && remarks.frames() == 0).then(|| NO_FRAME_ENDED.into()),
            };
            return Ok(remarks.warnings().into_iter().chain(last).collect());
        }
    }
}
