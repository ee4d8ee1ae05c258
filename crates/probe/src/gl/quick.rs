//! Counts an untimed command of the bound program, in about a nanosecond.
//!
//! A driver can take a draw in 45 ns, so this path has no lock, no call and no stack frame.

use std::cell::Cell;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use gputime_trace::{Kind, SizeClass};

use super::leases::{Remaining, Switchboard};

/// All zeroes to begin with.
#[repr(C)]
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

// Rust would reach a thread's variable through `__tls_get_addr`, and spill every argument for it.
#[cfg(target_arch = "x86_64")]
std::arch::global_asm!(
    ".pushsection .tbss, \"awT\", @nobits",
    ".balign 32",
    ".globl gputime_gl_local",
    ".hidden gputime_gl_local",
    ".type gputime_gl_local, @tls_object",
    "gputime_gl_local: .zero {}",
    ".popsection",
    const size_of::<Local>(),
);

#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub fn local() -> &'static Local {
    let address: *const Local;
    // SAFETY: this is the ABI's sequence for a TLS descriptor, whose function keeps the other
    // integer registers. The variable lasts as long as the thread, which a `&Local` cannot leave.
    unsafe {
        std::arch::asm!(
            "leaq gputime_gl_local@TLSDESC(%rip), %rax",
            "call *gputime_gl_local@TLSCALL(%rax)",
            "addq %fs:0, %rax",
            out("rax") address,
            // Before 2.40, glibc can lose these where a library was not loaded at the start.
            out("xmm0") _, out("xmm1") _, out("xmm2") _, out("xmm3") _,
            out("xmm4") _, out("xmm5") _, out("xmm6") _, out("xmm7") _,
            out("xmm8") _, out("xmm9") _, out("xmm10") _, out("xmm11") _,
            out("xmm12") _, out("xmm13") _, out("xmm14") _, out("xmm15") _,
            options(att_syntax, pure, nomem),
        );
        &*address
    }
}

#[cfg(not(target_arch = "x86_64"))]
#[inline(always)]
pub fn local() -> &'static Local {
    thread_local! {
        // SAFETY: its fields are numbers and a raw pointer.
        static LOCAL: Local = const { unsafe { std::mem::zeroed() } };
    }
    // SAFETY: it lasts as long as the thread, which a reference to it cannot leave.
    LOCAL.with(|local| unsafe { &*std::ptr::from_ref(local) })
}

/// Returns whether the command was counted.
#[inline(always)]
pub fn count((kind, size): (Kind, SizeClass)) -> bool {
    let local = local();
    let Some(in_batch) = local.left[index(kind)].load(Relaxed).checked_sub(1) else { return false };
    // SAFETY: they are those of a live batch while any commands are left.
    let lease = &unsafe { &*local.remaining.get() }.0[size.index()];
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

/// Returns true, as the call needs nothing more of us.
#[inline(always)]
pub fn use_program(program: u32) -> bool {
    let local = local();
    if local.program.replace(program) != program {
        let is_drawing = local.left[index(Kind::Draw)].load(Relaxed) != 0;
        // SAFETY: it is that of a live batch while any commands are left.
        match is_drawing.then(|| unsafe { &*local.board.get() }.switch(program)).flatten() {
            Some(remaining) => local.remaining.set(remaining),
            None => close(),
        }
    }
    true
}
