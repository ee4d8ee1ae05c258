//! A terminal of the program's own, in place of the one that the view is on.

use std::fs::File;
use std::io::{self, IsTerminal, Read, Write};
use std::os::fd::{AsRawFd, FromRawFd};
use std::process::{Command, Stdio};
use std::ptr;
use std::sync::LazyLock;

use regex_lite::Regex;

use super::terminal::{Terminal, modes_of};
use crate::print::inert;

/// Beyond this, the view steps aside for a moment to let the output into the scrollback.
const MOST_HELD: usize = 1 << 20;
/// The last lines are looked for in this much.
const TAIL_LEN: usize = 4096;

pub struct Console {
    pub master: File,
    /// Someone still has the other end.
    pub is_open: bool,
    pub takes_input: bool,
    end_of_input: u8,
    held: Vec<u8>,
    tail: Vec<u8>,
}

impl Console {
    /// Gives it to `program` for each stream that would have been a terminal.
    pub fn attach(program: &mut Command, terminal: &Terminal) -> io::Result<Self> {
        let (mut modes, area) = (modes_of(&terminal.file)?, terminal.area());
        // The real terminal does both.
        modes.c_oflag &= !libc::OPOST;
        modes.c_lflag &= !libc::ECHO;
        let size =
            libc::winsize { ws_row: area.height, ws_col: area.width, ws_xpixel: 0, ws_ypixel: 0 };
        let (mut master, mut slave) = (0, 0);
        // SAFETY: the pointers are valid or may be null, and the descriptors are new.
        let [master, slave] = unsafe {
            if libc::openpty(&mut master, &mut slave, ptr::null_mut(), &modes, &size) != 0 {
                return Err(io::Error::last_os_error());
            }
            libc::fcntl(master, libc::F_SETFL, libc::O_NONBLOCK);
            [master, slave].map(|descriptor| File::from_raw_fd(descriptor))
        };
        let takes_input = io::stdin().is_terminal();
        if takes_input {
            program.stdin(slave.try_clone()?);
        }
        if io::stdout().is_terminal() {
            program.stdout(slave.try_clone()?);
        }
        program.stderr(slave.try_clone()?);
        // Unlike the first, a clone is not inherited.
        let (master, end_of_input) = (master.try_clone()?, modes.c_cc[libc::VEOF]);
        Ok(Self { master, is_open: true, takes_input, end_of_input, held: vec![], tail: vec![] })
    }

    /// Returns whether there was any.
    pub fn read_output(&mut self) -> bool {
        let before = self.held.len();
        let read = (&self.master).take(MOST_HELD as u64).read_to_end(&mut self.held);
        self.is_open = !read.is_err_and(|error| error.kind() != io::ErrorKind::WouldBlock);
        self.tail.extend(&self.held[before..]);
        self.tail.drain(..self.tail.len().saturating_sub(TAIL_LEN));
        self.held.len() > before
    }

    /// Passes on what is held, unless the view is up and more can be held.
    pub fn relay(&mut self, terminal: &mut Terminal) {
        if self.held.len() >= MOST_HELD || !terminal.has_view() {
            terminal.leave_view();
            terminal.write(&self.held);
            self.held.clear();
        }
    }

    /// An empty line is the end of the input.
    pub fn type_line(&mut self, line: &[u8]) {
        let end = [self.end_of_input];
        let _ = self.master.write_all(if line.is_empty() { &end } else { line });
    }

    /// As plain text, with each line as its last carriage return leaves it.
    pub fn last_lines(&self, count: usize) -> Vec<String> {
        static CODES: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"\x1b(\[[ -?]*[@-~]|\][^\x07\x1b]*(\x07|\x1b\\))").expect("it is valid")
        });
        let text = String::from_utf8_lossy(&self.tail).replace('\t', "  ");
        let text = CODES.replace_all(&text, "");
        let lines = text.lines().filter_map(|line| line.rsplit('\r').find(|part| !part.is_empty()));
        let lines: Vec<_> = lines.collect();
        lines[lines.len().saturating_sub(count)..].iter().map(|line| inert(line)).collect()
    }

    /// Passes on the rest. Processes that outlive us keep their way to the terminal.
    pub fn finish(mut self, terminal: &mut Terminal) {
        self.read_output();
        self.relay(terminal);
        if self.is_open
            && let Ok(out) = terminal.file.try_clone()
        {
            // SAFETY: it touches no memory.
            unsafe { libc::fcntl(self.master.as_raw_fd(), libc::F_SETFL, 0) };
            let mut cat = Command::new("cat");
            let _ = cat.stdin(self.master).stdout(out).stderr(Stdio::null()).spawn();
        }
    }
}
