//! The user's terminal, which the view borrows and always gives back.

use std::fs::File;
use std::io::{self, Write};
use std::mem;
use std::os::fd::AsRawFd;

use ratatui::backend::{Backend, CrosstermBackend};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use terminal_size::{Height, Width, terminal_size_of};

/// The alternate screen, with no cursor and no wrapping.
const ENTER: &[u8] = b"\x1b[?1049h\x1b[?25l\x1b[?7l";
const LEAVE: &[u8] = b"\x1b[0m\x1b[?7h\x1b[?25h\x1b[?1049l";
const CLEAR: &[u8] = b"\x1b[2J";
const USUAL_SIZE: (Width, Height) = (Width(80), Height(24));

pub fn modes_of(terminal: &File) -> io::Result<libc::termios> {
    // SAFETY: the modes are plain data, and valid for the call.
    unsafe {
        let mut modes = mem::zeroed();
        match libc::tcgetattr(terminal.as_raw_fd(), &mut modes) {
            0 => Ok(modes),
            _ => Err(io::Error::last_os_error()),
        }
    }
}

pub struct Terminal {
    pub file: File,
    /// While the view is up: the modes to restore.
    saved: Option<libc::termios>,
    shown: Buffer,
}

impl Terminal {
    /// Absent if there is none that can show a view.
    pub fn open() -> Option<Self> {
        let is_able = std::env::var_os("TERM").is_some_and(|name| name != "dumb");
        let file =
            File::options().read(true).write(true).open("/dev/tty").ok().filter(|_| is_able)?;
        Some(Self { file, saved: None, shown: Buffer::default() })
    }

    /// A job in the background must leave it alone, and nobody has one that has hung up.
    pub fn is_ours(&self) -> bool {
        // SAFETY: neither call touches memory.
        unsafe { libc::tcgetpgrp(self.file.as_raw_fd()) == libc::getpgrp() }
    }

    pub fn area(&self) -> Rect {
        let (Width(width), Height(height)) = terminal_size_of(&self.file).unwrap_or(USUAL_SIZE);
        Rect::new(0, 0, width, height)
    }

    pub fn has_view(&self) -> bool {
        self.saved.is_some()
    }

    pub fn needs_painting(&self) -> bool {
        self.shown.area != self.area()
    }

    /// Ctrl-C still sends its signal, to the program too. Ctrl-Z comes as a key.
    pub fn enter_view(&mut self) {
        if !self.has_view()
            && let Ok(mut modes) = modes_of(&self.file)
        {
            self.saved = Some(modes);
            modes.c_lflag = modes.c_lflag & !(libc::ICANON | libc::ECHO) | libc::NOFLSH;
            (modes.c_cc[libc::VMIN], modes.c_cc[libc::VTIME]) = (1, 0);
            modes.c_cc[libc::VSUSP] = libc::_POSIX_VDISABLE;
            self.set_modes(&modes);
            self.write(ENTER);
        }
    }

    pub fn leave_view(&mut self) {
        if let Some(modes) = self.saved.take() {
            self.write(LEAVE);
            self.set_modes(&modes);
            self.shown = Buffer::default();
        }
    }

    fn set_modes(&self, modes: &libc::termios) {
        // SAFETY: the modes are valid for the call.
        unsafe { libc::tcsetattr(self.file.as_raw_fd(), libc::TCSANOW, modes) };
    }

    /// A terminal that has hung up is no error: its signal says what to do.
    pub fn write(&mut self, bytes: &[u8]) {
        let _ = self.file.write_all(bytes);
    }

    pub fn paint(&mut self, next: Buffer) {
        let mut bytes = Vec::new();
        if self.shown.area != next.area {
            self.shown = Buffer::empty(next.area);
            bytes.extend(CLEAR);
        }
        let changes = self.shown.diff(&next).into_iter();
        CrosstermBackend::new(&mut bytes).draw(changes).expect("memory takes any bytes");
        self.write(&bytes);
        self.shown = next;
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.leave_view();
    }
}
