//! An X server for programs that need a window.

use std::process::Command;

use crate::{Program, Running, locate};

pub struct Xvfb {
    server: Option<Running>,
    display: String,
}

impl Xvfb {
    pub fn start() -> Option<Self> {
        let mut xvfb = Command::new(locate::on_path("Xvfb")?);
        let server = Running::start(xvfb.args(["-displayfd", "1", "-nolisten", "tcp", "-noreset"]));
        let display = format!(":{}", server.wait_for_lines(1)[0]);
        Some(Self { server: Some(server), display })
    }

    /// The program opens its windows here, even on a desktop.
    pub fn show(&self, program: Program) -> Program {
        program.env("DISPLAY", &self.display).env("WAYLAND_DISPLAY", "")
    }
}

impl Drop for Xvfb {
    fn drop(&mut self) {
        if let Some(server) = self.server.take() {
            // Unlike a kill, this lets the server remove its socket.
            server.signal(libc::SIGTERM);
            server.finish();
        }
    }
}
