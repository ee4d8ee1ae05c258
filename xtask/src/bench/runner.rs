//! Runs the workload bare and profiled, in pairs.

use std::path::PathBuf;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Options, recording};
use crate::setup::DriverVariables;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Variant {
    /// gputime's default mode
    Sample,
    /// gputime, timing every command
    Command,
    /// gputime's coarser exhaustive modes
    Shader,
    Pass,
    Submit,
    Frame,
    /// gputime, outside the frames that it is to time
    Waiting,
    /// The profiler that --peer-env switches on
    Peer,
}

impl Variant {
    pub fn mode(self) -> Option<&'static str> {
        match self {
            Self::Sample => Some("sample"),
            Self::Command => Some("command"),
            Self::Shader => Some("shader"),
            Self::Pass => Some("pass"),
            Self::Submit => Some("submit"),
            Self::Frame => Some("frame"),
            Self::Waiting => Some(recording::WAITING),
            Self::Peer => None,
        }
    }

    /// It can run many times slower than a bare run.
    pub fn is_slow(self) -> bool {
        matches!(self, Self::Command | Self::Peer)
    }
}

#[derive(Serialize)]
pub struct Run<T> {
    /// The line that the workload printed.
    pub figures: T,
    /// From start to exit, with gputime's own start and summary.
    pub process_ns: f64,
    pub report: Option<Value>,
}

#[derive(Serialize)]
pub struct Pair<T> {
    pub bare: Run<T>,
    pub profiled: Run<T>,
}

pub struct Runner<'a> {
    pub options: &'a Options,
    pub binaries: PathBuf,
    pub driver: DriverVariables,
}

impl Runner<'_> {
    /// The order alternates, so that a drift in clock speed favours neither side.
    pub fn pairs<T: DeserializeOwned>(&self, args: &str, variant: Variant) -> Result<Vec<Pair<T>>> {
        let (bare, profiled) = (|| self.run(args, None), || self.run(args, Some(variant)));
        (0..self.options.pairs)
            .map(|index| match index % 2 {
                0 => Ok(Pair { bare: bare()?, profiled: profiled()? }),
                _ => Ok(Pair { profiled: profiled()?, bare: bare()? }),
            })
            .collect()
    }

    pub fn run<T: DeserializeOwned>(&self, args: &str, variant: Option<Variant>) -> Result<Run<T>> {
        // The trace goes here, and whatever a peer writes.
        let folder = tempfile::tempdir()?;
        let gputime = self.binaries.join("gputime");
        let mode = variant.and_then(Variant::mode);
        let mut command = Command::new("timeout");
        command.args(["--verbose", "--kill-after=2", &self.options.timeout.to_string()]);
        command.current_dir(&folder).envs(self.driver.clone());
        if let Some(mode) = mode {
            command.args(recording::words(&gputime, mode));
        } else if variant.is_some() {
            command.envs(self.options.peer_env.clone());
        }
        command.arg(self.binaries.join("gputime-workload")).args(args.split(' '));

        let start = Instant::now();
        let output = command.output().context("cannot run `timeout`")?;
        let process_ns = start.elapsed().as_nanos() as f64;
        let stderr = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "`{args}`, {}: {}", output.status, stderr.trim());
        let stdout = String::from_utf8_lossy(&output.stdout);
        let line = stdout.lines().rfind(|line| line.starts_with('{'));
        let figures = serde_json::from_str(line.context("the workload printed no figures")?)?;

        let report = recording::leaves_trace(mode)
            .then(|| recording::report(&gputime, folder.path()))
            .transpose()?
            .map(|report| report.json);
        Ok(Run { figures, process_ns, report })
    }
}
