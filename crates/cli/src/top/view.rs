//! The loop of the live view: keys and the program's output in, pictures out.

use std::io::Read;
use std::os::fd::AsRawFd;
use std::sync::Arc;
use std::time::{Duration, Instant};

use ratatui::buffer::Buffer;

use super::choices::{Action, Choices};
use super::console::Console;
use super::keys;
use super::screen::{Screen, Title};
use super::terminal::Terminal;
use super::watch::{Latest, Snapshot};

const TICK: Duration = Duration::from_millis(100);
const OUTPUT_LINES: usize = 3;

const DETACHED: &[u8] = b"gputime: the program runs on with no view; Ctrl-C stops it\n";

pub struct View {
    terminal: Terminal,
    /// Present if we run a program.
    console: Option<Console>,
    title: Title,
    choices: Choices,
    snapshot: Arc<Snapshot>,
    /// The user has not closed it.
    is_wanted: bool,
    is_stale: bool,
    /// When the program's output may next cause a new picture.
    next_echo: Instant,
}

impl View {
    pub fn new(
        terminal: Terminal,
        console: Option<Console>,
        title: Title,
        choices: Choices,
    ) -> Self {
        let (snapshot, next_echo) = (Arc::default(), Instant::now());
        Self {
            terminal,
            console,
            title,
            choices,
            snapshot,
            is_wanted: true,
            is_stale: true,
            next_echo,
        }
    }

    /// With no program, it also ends when the user quits.
    pub fn run(&mut self, latest: &Latest, is_over: impl Fn() -> bool) {
        while !is_over() && (self.is_wanted || self.console.is_some()) {
            let has_input = self.wait();
            if self.is_wanted && self.terminal.is_ours() {
                self.terminal.enter_view();
            }
            if has_input {
                self.read_input();
            }
            if let Some(console) = &mut self.console {
                self.is_stale |= console.read_output();
                console.relay(&mut self.terminal);
            }
            let newest = latest.get();
            if !self.choices.is_paused && newest.serial != self.snapshot.serial {
                (self.snapshot, self.is_stale) = (newest, true);
            }
            let is_due = has_input || self.is_stale && Instant::now() >= self.next_echo;
            if self.terminal.has_view() && (is_due || self.terminal.needs_painting()) {
                self.paint();
            }
        }
        self.terminal.leave_view();
    }

    /// Gives the rest of the program's output.
    pub fn finish(mut self) {
        if let Some(console) = self.console {
            console.finish(&mut self.terminal);
        }
    }

    /// Returns whether something was typed for us.
    fn wait(&self) -> bool {
        let console = self.console.as_ref();
        let wants_input = self.terminal.has_view()
            || !self.is_wanted && console.is_some_and(|console| console.takes_input);
        let files = [
            (wants_input && self.terminal.is_ours()).then_some(&self.terminal.file),
            console.filter(|console| console.is_open).map(|console| &console.master),
        ];
        let mut polled = files.map(|file| libc::pollfd {
            fd: file.map_or(-1, AsRawFd::as_raw_fd),
            events: libc::POLLIN,
            revents: 0,
        });
        // SAFETY: the list is valid for the call.
        unsafe { libc::poll(polled.as_mut_ptr(), polled.len() as _, TICK.as_millis() as _) };
        polled[0].revents != 0 && self.terminal.is_ours()
    }

    fn read_input(&mut self) {
        let mut bytes = [0; 4096];
        let Ok(length) = self.terminal.file.read(&mut bytes) else { return };
        if let (false, Some(console)) = (self.is_wanted, &mut self.console) {
            return console.type_line(&bytes[..length]);
        }
        for key in keys::decode(&bytes[..length]) {
            match self.choices.press(key) {
                Some(Action::Detach) if self.console.is_none() => {}
                Some(action) => return self.act(action),
                None => {}
            }
        }
    }

    fn act(&mut self, action: Action) {
        self.terminal.leave_view();
        self.is_wanted = matches!(action, Action::Suspend | Action::Repaint);
        self.console.iter_mut().for_each(|console| console.relay(&mut self.terminal));
        match action {
            // The thread that waits for the program passes it on.
            Action::Quit if self.console.is_some() => {
                signal(std::process::id() as _, libc::SIGTERM)
            }
            Action::Detach => self.terminal.write(DETACHED),
            Action::Suspend => {
                signal(0, libc::SIGTSTP);
                // Another thread may take the signal, and the view must not be back before it does.
                std::thread::sleep(TICK);
            }
            Action::Quit | Action::Repaint => {}
        }
    }

    fn paint(&mut self) {
        let output = self.console.as_ref().map(|console| console.last_lines(OUTPUT_LINES));
        let mut picture = Buffer::empty(self.terminal.area());
        Screen { title: &self.title, snapshot: &self.snapshot, choices: &mut self.choices }
            .draw(output.as_deref(), &mut picture);
        self.terminal.paint(picture);
        (self.is_stale, self.next_echo) = (false, Instant::now() + TICK);
    }
}

/// To a process, or with 0 to our whole job.
fn signal(to: libc::pid_t, signal: libc::c_int) {
    // SAFETY: it touches no memory.
    unsafe { libc::kill(to, signal) };
}
