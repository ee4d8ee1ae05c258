//! Runs the profiled program as a shell would have, and ends as it did.

use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitCode, ExitStatus};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{io, mem, ptr};

use libc::{SIGCHLD, SIGHUP, SIGINT, SIGPIPE, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, c_int};

/// Blocked while the program runs, and waited for. No handler is installed.
const WATCHED: [c_int; 7] = [SIGCHLD, SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2];

/// Rust's runtime ignores SIGPIPE before `main`, so what we inherited is read before that.
static INHERITED_SIGPIPE: AtomicUsize = AtomicUsize::new(libc::SIG_DFL);

#[used]
#[unsafe(link_section = ".init_array")]
static NOTE_SIGPIPE: extern "C" fn() = {
    extern "C" fn note() {
        INHERITED_SIGPIPE.store(set_disposition(SIGPIPE, libc::SIG_IGN), Ordering::Relaxed);
    }
    note
};

/// Sets a signal to its default or to be ignored, and returns which it was.
fn set_disposition(signal: c_int, disposition: libc::sighandler_t) -> libc::sighandler_t {
    // SAFETY: callers pass only SIG_DFL, SIG_IGN or a value that this function returned.
    unsafe { libc::signal(signal, disposition) }
}

fn signal_set(signals: &[c_int]) -> libc::sigset_t {
    // SAFETY: a set is plain data, and is valid for these calls.
    unsafe {
        let mut set = mem::zeroed();
        libc::sigemptyset(&mut set);
        for &signal in signals {
            libc::sigaddset(&mut set, signal);
        }
        set
    }
}

/// Returns the mask as it was.
fn change_mask(how: c_int, set: &libc::sigset_t) -> libc::sigset_t {
    let mut before = signal_set(&[]);
    // SAFETY: both sets are valid.
    unsafe { libc::sigprocmask(how, set, &mut before) };
    before
}

pub struct Ending {
    pub status: ExitStatus,
    /// Processes that the program started are still running.
    pub left_processes: bool,
    /// We were told to stop, whatever the program made of that.
    pub interrupted: bool,
}

impl Ending {
    pub fn is_clean(&self) -> bool {
        self.status.success() && !self.interrupted && !self.left_processes
    }
}

pub const STOPPING: [c_int; 4] = [SIGINT, SIGQUIT, SIGTERM, SIGHUP];

fn asks_to_stop(signal: c_int) -> bool {
    STOPPING.contains(&signal)
}

/// Threads that `work` leaves behind, as drivers do, cannot take the signals that [`run`] awaits.
pub fn shielded<R>(work: impl FnOnce() -> R) -> R {
    let mask = change_mask(libc::SIG_BLOCK, &signal_set(&WATCHED));
    let result = work();
    change_mask(libc::SIG_SETMASK, &mask);
    result
}

/// During `work`, a signal that would stop us runs `clean_up` first. It must not precede [`run`].
pub fn cleaning_up_if_stopped<R>(
    clean_up: impl FnOnce() + Send + 'static,
    work: impl FnOnce() -> R,
) -> R {
    let mut signals = STOPPING.to_vec();
    signals.retain(|&signal| {
        let before = set_disposition(signal, libc::SIG_IGN);
        set_disposition(signal, before);
        before == libc::SIG_DFL
    });
    let set = signal_set(&signals);
    let mask = change_mask(libc::SIG_BLOCK, &set);
    let wait = move || {
        let mut signal = 0;
        // SAFETY: the set and the number are valid for the call.
        unsafe { libc::sigwait(&set, &mut signal) };
        clean_up();
        end_like(ExitStatus::from_raw(signal));
        std::process::exit(128 + signal);
    };
    if std::thread::Builder::new().spawn(wait).is_err() {
        change_mask(libc::SIG_SETMASK, &mask);
    }
    let result = work();
    change_mask(libc::SIG_SETMASK, &mask);
    result
}

/// Runs `command` to its end. An error means that it could not be started.
pub fn run(mut command: Command, once_started: impl FnOnce()) -> io::Result<Ending> {
    // The program's orphans become our children, which is how we know of them.
    // SAFETY: it touches no memory, and the program does not inherit the setting.
    unsafe { libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1 as libc::c_ulong) };
    let watched = signal_set(&WATCHED);
    let mask = change_mask(libc::SIG_BLOCK, &watched);
    // If SIGCHLD were ignored, the kernel would discard the exit status.
    let sigchld = set_disposition(SIGCHLD, libc::SIG_DFL);
    let restore = move || {
        set_disposition(SIGCHLD, sigchld);
        set_disposition(SIGPIPE, INHERITED_SIGPIPE.load(Ordering::Relaxed));
        change_mask(libc::SIG_SETMASK, &mask);
        Ok(())
    };
    // SAFETY: the closure makes only async-signal-safe calls.
    unsafe { command.pre_exec(restore) };
    let mut ending = command.spawn().map(|child| {
        once_started();
        wait(child.id() as libc::pid_t, &watched)
    });

    // What came before the program ended was meant for it. From here on, signals stop us.
    let at_once = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the set and the time are valid, and the details may be null.
    while let signal @ 1.. = unsafe { libc::sigtimedwait(&watched, ptr::null_mut(), &at_once) } {
        ending.iter_mut().for_each(|ending| ending.interrupted |= asks_to_stop(signal));
    }
    change_mask(libc::SIG_SETMASK, &mask);
    ending
}

/// Reaps every child that has ended, and returns the program's ending if it is among them.
fn reap(program: libc::pid_t, interrupted: bool) -> Option<Ending> {
    let mut found = None;
    loop {
        let mut status = 0;
        // SAFETY: the status is valid for the call.
        match unsafe { libc::waitpid(-1, &mut status, libc::WNOHANG) } {
            pid if pid == program => found = Some(ExitStatus::from_raw(status)),
            1.. => {}
            last => {
                return found.map(|status| Ending {
                    status,
                    left_processes: last == 0,
                    interrupted,
                });
            }
        }
    }
}

fn wait(pid: libc::pid_t, watched: &libc::sigset_t) -> Ending {
    let mut interrupted = false;
    loop {
        if let Some(ending) = reap(pid, interrupted) {
            return ending;
        }
        // SAFETY: the details are plain data, for which zeros are valid.
        let (signal, code, sender) = unsafe {
            let mut details: libc::siginfo_t = mem::zeroed();
            (libc::sigwaitinfo(watched, &mut details), details.si_code, details.si_pid())
        };
        interrupted |= asks_to_stop(signal);
        // A terminal sends Ctrl-C to the program too, but a hang-up only to the session's leader.
        let is_for_program = if code == libc::SI_KERNEL { signal == SIGHUP } else { sender != pid };
        if signal > 0 && signal != SIGCHLD && is_for_program {
            // SAFETY: the child has not been reaped, so the id is still its own.
            unsafe { libc::kill(pid, signal) };
        }
    }
}

/// Returns the program's exit code, or dies by its signal without leaving a core of our own.
pub fn end_like(status: ExitStatus) -> ExitCode {
    let Some(signal) = status.signal() else {
        return ExitCode::from(status.code().unwrap_or(1) as u8);
    };
    set_disposition(signal, libc::SIG_DFL);
    change_mask(libc::SIG_UNBLOCK, &signal_set(&[signal]));
    // SAFETY: neither call touches memory.
    unsafe {
        libc::prctl(libc::PR_SET_DUMPABLE, 0 as libc::c_ulong);
        libc::raise(signal);
    }
    // The first process of a container cannot signal itself.
    ExitCode::from(128 + signal as u8)
}
