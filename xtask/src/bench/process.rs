//! A child process that cannot hold the benchmark up, or outlive it.

use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Error, Result, anyhow, bail, ensure};

const LOG_LINES_SHOWN: usize = 8;
const COMPILE_SECONDS: f64 = 60.0;

/// Runs the C compiler in `folder`, and returns the path of the file that it made there.
pub fn compile(folder: &Path, file: &str, args: &[&str]) -> Result<PathBuf> {
    let path = folder.join(file);
    let mut command = Command::new("cc");
    command.args(["-O2", "-o", file]).args(args).current_dir(folder);
    Process::spawn(&mut command, path.with_extension("log"))
        .and_then(|mut compiler| compiler.expect_success(COMPILE_SECONDS))
        .with_context(|| format!("cannot build {file}"))?;
    Ok(path)
}

/// The output of a command that must succeed. What else it says is shown only if it fails.
pub fn read_quietly(command: &mut Command) -> Result<String> {
    let program = command.get_program().to_owned();
    let output = command.output().with_context(|| format!("cannot run {}", program.display()))?;
    let stderr = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{} ({})", stderr.trim(), output.status);
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

pub struct Process {
    child: Child,
    log: PathBuf,
}

impl Process {
    /// Both of its output streams go to `log`.
    pub fn spawn(command: &mut Command, log: PathBuf) -> Result<Self> {
        let file = File::create(&log)?;
        command.stdin(Stdio::null()).stdout(file.try_clone()?).stderr(file).process_group(0);
        let program = command.get_program().to_owned();
        let child = command.spawn().with_context(|| format!("cannot run {}", program.display()))?;
        Ok(Self { child, log })
    }

    /// Polls for something that the process should do before it ends.
    pub fn wait_for<T>(&mut self, seconds: f64, poll: impl Fn() -> Option<T>) -> Result<T> {
        let found = self.poll(seconds, |child| match (poll(), child.try_wait()?) {
            (None, Some(status)) => bail!("it ended early ({status})"),
            (found, _) => Ok(found),
        });
        found.map_err(|error| self.explain(error))
    }

    pub fn expect_success(&mut self, seconds: f64) -> Result<()> {
        let ended = self.poll(seconds, |child| Ok(child.try_wait()?)).and_then(|status| {
            ensure!(status.success(), "it failed ({status})");
            Ok(())
        });
        ended.map_err(|error| self.explain(error))
    }

    /// Adds the end of the log.
    pub fn explain(&self, error: Error) -> Error {
        let bytes = fs::read(&self.log).unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);
        let lines: Vec<_> = text.lines().filter(|line| !line.trim().is_empty()).collect();
        let shown = &lines[lines.len().saturating_sub(LOG_LINES_SHOWN)..];
        let tail: Vec<_> = shown.iter().map(|line| format!("\n    | {line:.200}")).collect();
        anyhow!("{error:#}{}", tail.concat())
    }

    fn poll<T>(
        &mut self,
        seconds: f64,
        attempt: impl Fn(&mut Child) -> Result<Option<T>>,
    ) -> Result<T> {
        let start = Instant::now();
        loop {
            if let Some(found) = attempt(&mut self.child)? {
                return Ok(found);
            }
            ensure!(start.elapsed().as_secs_f64() < seconds, "it took over {seconds} s");
            std::thread::sleep(Duration::from_millis(20));
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if let Ok(None) = self.child.try_wait() {
            // SAFETY: it has no preconditions. The child is not reaped, so the group is its own.
            unsafe { libc::killpg(self.child.id() as i32, libc::SIGKILL) };
            let _ = self.poll(5.0, |child| Ok(child.try_wait()?));
        }
    }
}
