//! The ways out of a process that run no exit handlers. Python's workers take them.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use crate::os::hook::{Hook, notifying_hooks};
use crate::os::interpose::{self, Library};
use crate::session;

const EXITS: &[Hook] = notifying_hooks!(session::before_exit: "_exit", "_Exit");
const ABORTS: &[Hook] = notifying_hooks!(session::before_abort: "abort", "__assert_fail");
const EXECS: &[Hook] = notifying_hooks!(session::before_exec:
    "execl", "execle", "execlp", "execv", "execve", "execveat", "execvp", "execvpe", "fexecve");

static LIBC: Library = Library::new(&["libc.so"], &[EXITS, ABORTS, EXECS]);

/// If this is forbidden, the report says that the process's file has no end.
pub fn watch() {
    static WATCHING: AtomicBool = AtomicBool::new(false);
    if !WATCHING.swap(true, Relaxed) {
        interpose::with_loader_idle(|| _ = LIBC.attach());
    }
}
