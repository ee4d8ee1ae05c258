//! A live program that takes steps on request. workloads/cuda/main.py has the protocol.

use std::io::{BufRead, BufReader, ErrorKind, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use serde::Serialize;

use super::process::Process;

pub struct Worker {
    connection: BufReader<UnixStream>,
    pub process: Process,
    /// The time in all its blocks.
    pub worked_ns: f64,
    /// The seconds that it may take beyond those that it was asked to.
    pub patience: f64,
}

#[derive(Clone, Copy, Serialize)]
pub struct Block {
    pub steps: u64,
    pub nanoseconds: f64,
}

impl Block {
    pub fn step_ns(self) -> f64 {
        self.nanoseconds / self.steps as f64
    }
}

impl Worker {
    /// Runs a program in `folder`, and gives it `timeout` seconds to connect.
    pub fn spawn(command: &mut Command, folder: &Path, timeout: f64) -> Result<Self> {
        // A socket's path must be short.
        let scratch = tempfile::tempdir()?;
        let socket = scratch.path().join("socket");
        let listener = UnixListener::bind(&socket)?;
        listener.set_nonblocking(true)?;
        command.arg("--socket").arg(socket).current_dir(folder);
        let mut process = Process::spawn(command, folder.join("log.txt"))?;
        let (stream, _) = process.wait_for(timeout, || listener.accept().ok())?;
        let connection = BufReader::new(stream);
        Ok(Self { connection, process, worked_ns: 0.0, patience: timeout / 4.0 })
    }

    /// Takes steps until there have been this many, and this much time has passed.
    pub fn run(&mut self, steps: u64, seconds: f64, core: Option<usize>) -> Result<Block> {
        let core = core.map_or("-1".into(), |core| core.to_string());
        let request = format!("run {steps} {seconds} {core}");
        let (steps, nanoseconds) = self.ask_for_pair(&request, seconds + self.patience)?;
        let block = Block { steps: steps.parse()?, nanoseconds: nanoseconds.parse()? };
        self.worked_ns += block.nanoseconds;
        Ok(block)
    }

    pub fn ask_for_pair(&mut self, request: &str, seconds: f64) -> Result<(String, String)> {
        let reply = self.ask(request, seconds)?;
        let (first, second) = reply.trim().split_once(' ').context("a reply lacks a figure")?;
        Ok((first.into(), second.into()))
    }

    pub fn ask(&mut self, request: &str, seconds: f64) -> Result<String> {
        let (stream, mut reply) = (self.connection.get_mut(), String::new());
        stream.set_read_timeout(Some(Duration::try_from_secs_f64(seconds)?))?;
        let sent = stream.write_all(format!("{request}\n").as_bytes());
        let error = match sent.and_then(|()| self.connection.read_line(&mut reply)) {
            Ok(1..) => return Ok(reply),
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                self.process.explain(anyhow!("no reply in {seconds} s"))
            }
            // It is ending, and has yet to say why.
            _ => self.process.expect_success(5.0).err().unwrap_or(anyhow!("it ended early")),
        };
        Err(error.context(format!("at `{request}`")))
    }
}
