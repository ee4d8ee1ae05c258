//! Someone who is not root, and has nothing but a home folder and the distribution's drivers.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::{MetadataExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use gputime_tests::{Driver, Program, Report, Running, Xvfb, locate};
use tempfile::TempDir;

use super::{after_set_up, read};

const NOBODY: u32 = 65534;

pub struct User {
    pub home: PathBuf,
    /// It holds the home folder, and is the user's temporary one.
    pub outside: TempDir,
    /// Whom root becomes. Anyone else stays who they are.
    id: Option<u32>,
}

impl User {
    pub fn with_home(name: &str) -> Option<Self> {
        after_set_up()?;
        let outside = TempDir::new().unwrap();
        let id = (outside.path().metadata().unwrap().uid() == 0).then_some(NOBODY);
        chown(&outside, id, id).unwrap();
        let user = Self { home: outside.path().join(name), outside, id };
        fs::create_dir(&user.home).unwrap();
        chown(&user.home, id, id).unwrap();
        assert_ne!(read(user.command("id").arg("-u")), "0");
        Some(user)
    }

    /// Copies a file into the home folder, as the checkout may be closed to this user.
    pub fn download(&self, file: &Path) -> PathBuf {
        let copy = self.home.join(file.file_name().unwrap());
        // A child forked by another test could hold a descriptor of ours open for writing.
        read(Command::new("cp").args([file, &copy]));
        chown(&copy, self.id, self.id).unwrap();
        copy
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().current_dir(&self.home).env("HOME", &self.home);
        command.env("PATH", "/usr/bin:/bin").env("TMPDIR", self.outside.path());
        if let Some(id) = self.id {
            command.uid(id).gid(id);
        }
        command
    }

    /// Runs `gputime record -o TRACE -- WORDS` with a display, and reads the trace.
    #[track_caller]
    pub fn profile(&self, gputime: &Path, trace: &Path, words: &[&str]) -> Option<Report> {
        let server = Xvfb::start()?;
        let shown = server.show(Program::new(gputime)).driver(Driver::Old).command()?;
        let mut record = self.command(gputime);
        record.envs(shown.get_envs().filter_map(|(name, value)| Some((name, value?))));
        record.args(["record", "-o"]).arg(trace).arg("--").args(words);
        let output = Running::start(&mut record).finish().expect_success();
        assert!(
            output.stderr.contains("\nFrames ") && !output.stderr.contains("ld.so"),
            "{output}"
        );

        let json = read(self.command(gputime).args(["report", "--format", "json"]).arg(trace));
        let report = Report::from_json(serde_json::from_str(&json).unwrap()).unwrap();
        assert!(report.complete && report.busy_ns > Some(0.0), "{json}");
        Some(report)
    }

    #[track_caller]
    pub fn profiles_vkcube(&self, gputime: &Path, trace: &Path, launcher: &[&str]) -> Option<()> {
        locate::on_path("vkcube")?;
        let report =
            self.profile(gputime, trace, &[launcher, &["vkcube", "--c", "10"]].concat())?;
        assert_eq!((report.count("draw"), report.frames), (10, Some(10)));
        Some(())
    }
}
