//! Starts a program with the probe in it, for every command that does so.

use std::ffi::OsString;
use std::fs::File;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::time::SystemTime;

use anyhow::{Context, Result};
use gputime_analysis::Remarks;
use gputime_measure::capture::Control;
use gputime_trace::settings;

use crate::args::{Purpose, Settings};
use crate::child::{self, Ending};
use crate::health::Watch;
use crate::inject::Probe;
use crate::print::{self, shell_word};

/// The statuses of our own failures, as `env` has them.
pub const FAILED: u8 = 125;
const CANNOT_RUN: u8 = 126;
const NOT_FOUND: u8 = 127;

pub const NO_FRAME_ENDED: &str =
    "no frame ended; give --frame-marker the name of a label or kernel that ends one";

pub struct Launch {
    command: Command,
    /// The trace that is to hold the GPUs' clocks.
    watched: Option<PathBuf>,
    /// It keeps what is written before the program opens the FIFO.
    _control: Option<Control>,
}

pub fn open_control(settings: &Settings) -> Result<Option<Control>> {
    let open = |path: &Path| {
        let remedy = || {
            format!(
                "cannot use {} as the control FIFO (name a new path in a writable folder)",
                path.display()
            )
        };
        Control::open(path).with_context(remedy)
    };
    settings.control.as_deref().map(open).transpose()
}

impl Launch {
    /// `words` are the program and its arguments.
    pub fn new(words: &[OsString], trace: &Path, settings: &Settings) -> Result<Self> {
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]);
        for (name, value) in Probe::install()?.recording(trace, settings)?.changes() {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        if settings.delay.or(settings.duration).is_some() {
            command
                .env(settings::STARTED, SystemTime::UNIX_EPOCH.elapsed()?.as_nanos().to_string());
        }
        let watched = matches!(settings.purpose, Purpose::Record).then(|| trace.to_owned());
        Ok(Self { command, watched, _control: open_control(settings)? })
    }

    /// The program gets no input, and both its streams of output go to `log`.
    pub fn writing_to(mut self, log: &File) -> Result<Self> {
        self.command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log.try_clone()?);
        Ok(self)
    }

    pub fn command(&mut self) -> &mut Command {
        &mut self.command
    }

    pub fn remove_variable(&mut self, name: &str) {
        self.command.env_remove(name);
    }

    /// If the program cannot be started it says why, and gives the status to exit with.
    pub fn run(self, once_started: impl FnOnce()) -> Result<Ending, ExitCode> {
        let program = shell_word(self.command.get_program());
        let mut watch = None;
        // Its thread starts here so that it has the signals blocked which we wait for.
        let started = || {
            once_started();
            watch = self.watched.as_deref().map(Watch::start);
        };
        child::run(self.command, started).map_err(|error| {
            let (status, remedy) = match error.kind() {
                ErrorKind::NotFound => (NOT_FOUND, "check its name, or give its path"),
                _ => (CANNOT_RUN, "check that it is an executable file"),
            };
            print::tell(&format!("cannot run {program}: {error}; {remedy}"));
            ExitCode::from(status)
        })
    }
}

/// Why nothing came of the chosen frames.
pub fn why_no_frames(remarks: &Remarks, settings: &Settings) -> String {
    let apis: Vec<_> = settings.apis().iter().map(|api| api.name()).collect();
    match remarks.frames() {
        _ if !remarks.has_work() => {
            format!(
                "the program gave no work to {}, or died within 0.1 s of its first (see `gputime doctor`)",
                apis.join(", ")
            )
        }
        _ if settings.control.is_some() && settings.start.is_none() => {
            "no request in the FIFO was followed by work".into()
        }
        0 => NO_FRAME_ENDED.into(),
        frames => format!("no work was in the chosen frames, of the {frames} that the program had"),
    }
}
