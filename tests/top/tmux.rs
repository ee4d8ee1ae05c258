//! A real terminal, on a tmux server of the test's own.

use std::process::Command;

use gputime_tests::{locate, wait_until};
use tempfile::TempDir;

/// The shell has job control, and brings back a job that stops when it is given a line.
const SHELL: &str = r#"
    set -m; trap : INT; before=$(stty -g)
    tell() { echo "status $1, modes $([ "$before" = "$(stty -g)" ] && echo restored)"; }
    "$@"; status=$?; tell $status
    [ $status = 148 ] && read -r line && { fg >/dev/null; tell $?; }
    read -r line"#;

pub struct Tmux(TempDir);

impl Tmux {
    pub fn run(command: &Command) -> Option<Self> {
        locate::on_path("tmux")?;
        let tmux = Self(TempDir::new().unwrap());
        let mut start = tmux.client();
        start.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
        start.env("TMPDIR", tmux.scratch());
        start.args(["start-server", ";", "set", "-g", "history-limit", "50000", ";"]);
        start.args(["new-session", "-d", "-x", "130", "-y", "30", "sh", "-c", SHELL, "sh"]);
        assert!(
            start.arg(command.get_program()).args(command.get_args()).status().unwrap().success()
        );
        Some(tmux)
    }

    /// Where the command's temporary files go.
    pub fn scratch(&self) -> std::path::PathBuf {
        let folder = self.0.path().join("tmp");
        std::fs::create_dir_all(&folder).unwrap();
        folder
    }

    fn client(&self) -> Command {
        let mut command = Command::new("tmux");
        command.args(["-u", "-f", "/dev/null", "-S"]).arg(self.0.path().join("socket"));
        command.env("LC_ALL", "C.UTF-8").env_remove("COLUMNS");
        command
    }

    #[track_caller]
    pub fn ask(&self, words: &[&str]) -> String {
        let output = self.client().args(words).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    pub fn press(&self, keys: &[&str]) {
        self.ask(&[&["send-keys"], keys].concat());
    }

    /// Returns the first screen of which `holds` is true.
    #[track_caller]
    pub fn wait(&self, holds: impl Fn(&str) -> bool) -> String {
        let mut screen = String::new();
        let came = wait_until(|| {
            std::thread::sleep(std::time::Duration::from_millis(40));
            screen = self.ask(&["capture-pane", "-p"]);
            holds(&screen)
        });
        assert!(came, "{screen}");
        screen
    }

    #[track_caller]
    pub fn wait_for(&self, text: &str) -> String {
        self.wait(|screen| screen.contains(text))
    }

    /// The terminal must be as it was. Returns all that it holds.
    #[track_caller]
    pub fn expect_status(&self, status: i32) -> String {
        let screen = self.wait_for(&format!("status {status}, modes"));
        assert!(screen.contains(&format!("status {status}, modes restored")), "{screen}");
        let state = self.ask(&["display", "-p", "#{alternate_on} #{cursor_flag} #{wrap_flag}"]);
        assert_eq!(state, "0 1 1\n");
        self.ask(&["capture-pane", "-p", "-J", "-S", "-"])
    }

    /// The process that the shell started.
    pub fn job(&self) -> i32 {
        let shell = self.ask(&["display", "-p", "#{pane_pid}"]);
        let children = format!("/proc/{0}/task/{0}/children", shell.trim());
        std::fs::read_to_string(children).unwrap().trim().parse().unwrap()
    }
}

impl Drop for Tmux {
    fn drop(&mut self) {
        let _ = self.client().arg("kill-server").output();
    }
}
