//! Counts an untimed command of the bound program, in a few cycles.
//!
//! A driver can take a draw in 35 ns, so this path has no lock, no call and no stack frame.

use std::cell::Cell;
use std::ptr;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use gputime_trace::Kind;

use super::command::Size;
use super::leases::{Remaining, Switchboard};
use crate::os::ThreadOffset;

#[repr(C, align(32))]
pub struct Local {
    /// The commands left in the batch: for draws, mesh draws and dispatches. Only the kind that
    /// `remaining` is for has any.
    left: [AtomicU32; 3],
    /// What the program last gave `glUseProgram`.
    pub program: Cell<u32>,
    remaining: Cell<*const Remaining>,
    board: Cell<*const Switchboard>,
}

#[inline(always)]
fn index(kind: Kind) -> usize {
    match kind {
        Kind::Draw => 0,
        Kind::Mesh => 1,
        _ => 2,
    }
}

thread_local! {
    static LOCAL: Local = const {
        Local {
            left: [const { AtomicU32::new(0) }; 3],
            program: Cell::new(0),
            remaining: Cell::new(ptr::null()),
            board: Cell::new(ptr::null()),
        }
    };
}

static OFFSET: ThreadOffset<Local> = ThreadOffset::new();

#[inline]
pub fn local() -> &'static Local {
    // SAFETY: it lasts as long as the thread, which a reference to it cannot leave.
    LOCAL.with(|local| unsafe { &*ptr::from_ref(local) })
}

/// For the collector's thread, before anything else.
pub fn witness_offset() {
    OFFSET.witness(local());
}

/// Returns whether the command was counted.
#[inline(always)]
pub fn count((kind, size): (Kind, Size)) -> bool {
    let Some(local) = OFFSET.get() else { return false };
    let Some(in_batch) = local.left[index(kind)].load(Relaxed).checked_sub(1) else { return false };
    // SAFETY: they are those of a live batch while any commands are left.
    let lease = &unsafe { &*local.remaining.get() }.0[size.class().index()];
    let Some(in_lease) = lease.load(Relaxed).checked_sub(1) else { return false };
    local.left[index(kind)].store(in_batch, Relaxed);
    lease.store(in_lease, Relaxed);
    true
}

/// What lets the next commands be counted quickly.
#[derive(Clone, Copy)]
pub struct Permit {
    pub kind: Kind,
    pub remaining: *const Remaining,
    pub board: *const Switchboard,
    pub left_in_batch: u32,
}

// SAFETY: what it points to is atomic.
unsafe impl Send for Permit {}

/// # Safety
/// The thread must [`close`] it before the leases go.
pub unsafe fn open(Permit { kind, remaining, board, left_in_batch }: Permit) {
    OFFSET.confirm(local());
    local().remaining.set(remaining);
    local().board.set(board);
    local().left[index(kind)].store(left_in_batch, Relaxed);
}

/// The next command takes the long way.
#[inline(always)]
pub fn close() {
    Remote(&local().left).close();
}

/// Closes one thread's quick path from another. A command that races with that may reopen it.
pub struct Remote(&'static [AtomicU32; 3]);

impl Remote {
    /// # Safety
    /// It must be dropped before the calling thread ends.
    pub unsafe fn of_this_thread() -> Self {
        Self(&local().left)
    }

    #[inline(always)]
    pub fn close(&self) {
        self.0.iter().for_each(|left| left.store(0, Relaxed));
    }
}

pub fn use_program(program: u32) {
    local().use_program(program);
}

/// Returns whether that could be done quickly.
#[inline(always)]
pub fn try_use_program(program: u32) -> bool {
    OFFSET.get().map(|local| local.use_program(program)).is_some()
}

impl Local {
    #[inline(always)]
    fn use_program(&self, program: u32) {
        if self.program.replace(program) != program {
            let is_drawing = self.left[index(Kind::Draw)].load(Relaxed) != 0;
            // SAFETY: it is that of a live batch while any commands are left.
            match is_drawing.then(|| unsafe { &*self.board.get() }.switch(program)).flatten() {
                Some(remaining) => self.remaining.set(remaining),
                None => self.left.iter().for_each(|left| left.store(0, Relaxed)),
            }
        }
    }
}
