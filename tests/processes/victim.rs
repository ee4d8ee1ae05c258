use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;

use gputime_tests::{Output, Report, Running};
use tempfile::TempDir;

use super::script;

/// A scenario that is being recorded. Its first line of output is its pid.
pub struct Victim {
    pub running: Running,
    pub trace: PathBuf,
    _folder: TempDir,
}

impl Victim {
    pub fn start(scenario: &str, mode: &str) -> Option<Self> {
        let folder = TempDir::new().unwrap();
        let trace = folder.path().join("trace");
        let text = format!("ulimit -c 0; echo $$; exec \"$WORKLOAD\" scenario {scenario}");
        let mut command = script(&text)?.mode(mode).record_command(&trace)?;
        Some(Self { running: Running::start(command.current_dir(&folder)), trace, _folder: folder })
    }

    pub fn pid(&self) -> i32 {
        self.running.wait_for_lines(1)[0].parse().unwrap()
    }

    pub fn kill(&self) {
        // SAFETY: `kill` touches no memory, and the process is our grandchild.
        assert_eq!(unsafe { libc::kill(self.pid(), libc::SIGKILL) }, 0);
    }

    /// `gputime record` must end as the program did, and the trace must not claim to be whole.
    pub fn died_of(self, signal: i32) -> (Output, Report) {
        let output = self.running.finish();
        assert_eq!(output.status.signal(), Some(signal), "{output}");
        let report = Report::of(&self.trace, &[]);
        assert!(!report.complete);
        (output, report)
    }
}
