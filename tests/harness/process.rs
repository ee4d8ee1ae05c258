//! Child processes that cannot hang a test or outlive it.

use std::io::Read;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

/// Only a hang takes this long, even on a busy machine with a cold shader cache.
const TIMEOUT: Duration = Duration::from_secs(180);

#[derive(Clone, Debug)]
pub struct Output {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    #[track_caller]
    pub fn expect_success(self) -> Self {
        assert!(self.status.success(), "{self}");
        self
    }
}

impl std::fmt::Display for Output {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{}\n--- stdout\n{}--- stderr\n{}", self.status, self.stdout, self.stderr)
    }
}

/// A process in a group of its own, all of which is killed on drop.
pub struct Running {
    child: Child,
    stdout: Capture,
    stderr: Capture,
    reaped: bool,
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0);
        let mut child =
            command.spawn().unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
        let stdout = Capture::start(child.stdout.take().unwrap());
        let stderr = Capture::start(child.stderr.take().unwrap());
        Self { child, stdout, stderr, reaped: false }
    }

    /// The whole lines printed so far.
    pub fn lines(&self) -> Vec<String> {
        let text = self.stdout.text();
        text[..text.rfind('\n').unwrap_or(0)].lines().map(String::from).collect()
    }

    /// Waits until the program has printed at least `count` lines, and returns them all.
    #[track_caller]
    pub fn wait_for_lines(&self, count: usize) -> Vec<String> {
        wait_until(|| self.stdout.is_closed() || self.lines().len() >= count);
        let lines = self.lines();
        assert!(lines.len() >= count, "expected {count} lines: {lines:?}\n{}", self.stderr.text());
        lines
    }

    /// Nothing that it started can print any more.
    pub fn has_ended(&self) -> bool {
        self.stdout.is_closed()
    }

    /// Sends a signal to the process and to all that it started.
    pub fn signal(&self, signal: i32) {
        // SAFETY: `kill` touches no memory, and the group is the one that we made.
        unsafe { libc::kill(-(self.child.id() as i32), signal) };
    }

    #[track_caller]
    pub fn finish(mut self) -> Output {
        let ended = wait_until(|| {
            self.stdout.is_closed()
                && self.stderr.is_closed()
                && self.child.try_wait().unwrap().is_some()
        });
        let (stdout, stderr) = (self.stdout.text(), self.stderr.text());
        assert!(ended, "still running after {TIMEOUT:?}\n{stdout}\n{stderr}");
        self.reaped = true;
        Output { status: self.child.wait().unwrap(), stdout, stderr }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if !self.reaped {
            self.signal(libc::SIGKILL);
            let _ = self.child.wait();
        }
    }
}

/// Polls until `done` holds. Returns false if it never does.
pub fn wait_until(mut done: impl FnMut() -> bool) -> bool {
    let deadline = Instant::now() + TIMEOUT;
    while Instant::now() < deadline {
        if done() {
            return true;
        }
        thread::sleep(Duration::from_millis(5));
    }
    false
}

/// Drains a pipe in the background, so that its writer never blocks.
pub(crate) struct Capture {
    bytes: Arc<Mutex<Vec<u8>>>,
    reader: JoinHandle<()>,
}

impl Capture {
    pub fn start(mut pipe: impl Read + Send + 'static) -> Self {
        let bytes = Arc::new(Mutex::new(Vec::new()));
        let filled = Arc::clone(&bytes);
        let reader = thread::spawn(move || {
            let mut block = [0; 4096];
            while let Ok(length @ 1..) = pipe.read(&mut block) {
                filled.lock().unwrap().extend_from_slice(&block[..length]);
            }
        });
        Self { bytes, reader }
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes.lock().unwrap()).into_owned()
    }

    pub fn is_closed(&self) -> bool {
        self.reader.is_finished()
    }
}
