//! `compare`, `diff` and `baseline`, and the GPU's clocks.

mod clocks;
mod commands;
mod formats;
mod programs;

use std::path::PathBuf;
use std::process::Command;

use gputime_tests::{Output, Program, Running, Streams, locate, skip_anywhere};
use serde_json::Value;
use tempfile::TempDir;

/// A folder to run `gputime` in.
struct Bench {
    folder: TempDir,
    gputime: Program,
    streams: Option<Streams>,
}

impl Bench {
    /// `prepare` gives `gputime` the variables that its programs need.
    fn new(prepare: impl FnOnce(Program) -> Program) -> Option<Self> {
        let gputime = prepare(Program::new(locate::built("gputime")?));
        Some(Self { folder: TempDir::new().unwrap(), gputime, streams: None })
    }

    /// With `./turns TURNS NAME:BLOCKS:NANOS...`, whose kernels take exactly that long.
    fn simulated() -> Option<Self> {
        if !Streams::are_simulated() {
            return skip_anywhere("it needs the simulated driver");
        }
        let streams = Streams::new()?;
        let bench = Self::new(|gputime| streams.run(gputime))?;
        let source = include_str!("../streams/c/turns.c");
        crate::streams::linking::build("cuda", source, bench.path("turns"), &[])?;
        Some(Self { streams: Some(streams), ..bench })
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = self.gputime.command().unwrap();
        command.args(args).current_dir(&self.folder).env_remove("COLUMNS");
        command
    }

    fn run(&self, args: &[&str]) -> Output {
        Running::start(&mut self.command(args)).finish()
    }

    #[track_caller]
    fn ending(&self, status: i32, args: &[&str]) -> Output {
        let output = self.run(args);
        assert_eq!(output.status.code(), Some(status), "{output}");
        output
    }

    #[track_caller]
    fn json(&self, status: i32, args: &[&str]) -> Value {
        serde_json::from_str(&self.ending(status, &[args, &["--format", "json"]].concat()).stdout)
            .unwrap()
    }

    #[track_caller]
    fn expect_error(&self, args: &[&str], reason: &str) {
        let output = self.ending(2, args);
        assert!(output.stderr.contains(reason) && output.stdout.is_empty(), "{output}");
    }
}

fn at_fault(result: &Value) -> Vec<&str> {
    let rows = result["regressions"].as_array().unwrap();
    rows.iter().map(|row| row["name"].as_str().unwrap()).collect()
}
