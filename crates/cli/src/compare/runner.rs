//! Runs a command under the probe, and adds what it measured to a side.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use gputime_analysis::Error::{NoFiles, NoWork};
use gputime_analysis::compare::{self, Error, Side};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::args::{RunningArgs, Settings};
use crate::follow::scratch_trace;
use crate::launch::Launch;
use crate::print::text::inert;

/// Of the output of a command that failed.
const BYTES_SHOWN: u64 = 2000;

pub struct Subject {
    words: Vec<OsString>,
    shown: String,
    /// The folder for its traces, if they are kept.
    keep: Option<PathBuf>,
    pub side: Side,
}

impl Subject {
    pub fn new(words: Vec<OsString>, shown: String, keep: Option<PathBuf>) -> Self {
        Self {
            words,
            shown: gputime_trace::line_without_secrets(&shown),
            keep,
            side: Side::default(),
        }
    }
}

pub struct Runner {
    settings: Settings,
    pub progress: ProgressBar,
}

impl Runner {
    pub fn new(args: &RunningArgs, runs: u16, commands: u64) -> Self {
        let style = ProgressStyle::with_template("run {pos} of at most {len} {wide_bar} {elapsed}");
        let progress = ProgressBar::new(commands * (u64::from(runs) + u64::from(args.warmup)))
            .with_style(style.expect("the template is valid"))
            .with_finish(ProgressFinish::AndClear);
        Self { settings: args.settings(), progress }
    }

    pub fn warm_up(&self, subject: &Subject) -> Result<Side> {
        self.record(subject, scratch_trace()?.path())
    }

    pub fn add_run(&self, subject: &mut Subject) -> Result<()> {
        let run = match &subject.keep {
            Some(folder) => {
                let trace = folder.join(format!("{:03}.gputime", subject.side.runs.len() + 1));
                fs::create_dir_all(&trace)
                    .with_context(|| format!("cannot make {}", trace.display()))?;
                self.record(subject, &std::path::absolute(trace)?)?
            }
            None => self.record(subject, scratch_trace()?.path())?,
        };
        Ok(subject.side.append(run)?)
    }

    fn record(&self, Subject { words, shown, .. }: &Subject, trace: &Path) -> Result<Side> {
        self.progress.inc(1);
        let log = tempfile::tempfile()?;
        let launch = Launch::new(words, trace, &self.settings)?.writing_to(&log)?;
        let ending = launch.run(|| ()).ok().context("nothing was measured")?;
        ensure!(!ending.interrupted, "interrupted, so there is no result");
        let failure = if ending.status.success() {
            match compare::load(&[trace]).map_err(Error::without_path) {
                Ok(side) => return Ok(Side { command: shown.clone(), ..side }),
                Err(Error::Trace(NoFiles(_) | NoWork)) => {
                    "gave no work to a GPU; `gputime record` says what may be the cause".into()
                }
                Err(error) => format!("left a trace that is of no use: {error}"),
            }
        } else {
            format!("failed ({}); every run must succeed", ending.status)
        };
        self.progress.suspend(|| show_end(log))?;
        bail!("`{shown}` {failure}")
    }
}

fn show_end(mut log: File) -> io::Result<()> {
    log.seek(SeekFrom::Start(log.metadata()?.len().saturating_sub(BYTES_SHOWN)))?;
    let mut end = Vec::new();
    log.take(BYTES_SHOWN).read_to_end(&mut end)?;
    let end = String::from_utf8_lossy(&end);
    end.lines().try_for_each(|line| writeln!(io::stderr(), "| {}", inert(line)))
}
