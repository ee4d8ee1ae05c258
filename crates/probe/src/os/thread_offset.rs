//! Reaches a thread's variable with no call.
//!
//! Rust reaches one in a shared object through `__tls_get_addr`, and spills every argument for it.
//! If the object was loaded at the start, the variable lies at one offset from each thread's
//! pointer. If not, it lies anywhere, and no two threads have the same offset.

use std::marker::PhantomData;
use std::ptr;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// Of one `thread_local!` that has no destructor.
pub struct ThreadOffset<T> {
    /// Zero until it is known to be the same in all threads.
    fixed: AtomicUsize,
    /// Our own thread's pointer, and its offset.
    witness: AtomicUsize,
    witnessed: AtomicUsize,
    of: PhantomData<fn() -> T>,
}

#[inline(always)]
fn thread_pointer() -> usize {
    let pointer;
    // SAFETY: it only reads the register, or the word at it, that the ABI gives this use.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        std::arch::asm!("mov {}, fs:0", out(reg) pointer, options(pure, nomem, nostack, preserves_flags));
        #[cfg(target_arch = "aarch64")]
        std::arch::asm!("mrs {}, tpidr_el0", out(reg) pointer, options(pure, nomem, nostack, preserves_flags));
    }
    pointer
}

fn offset_of<T>(variable: &T) -> usize {
    ptr::from_ref(variable).expose_provenance().wrapping_sub(thread_pointer())
}

impl<T> ThreadOffset<T> {
    pub const fn new() -> Self {
        Self {
            fixed: AtomicUsize::new(0),
            witness: AtomicUsize::new(0),
            witnessed: AtomicUsize::new(0),
            of: PhantomData,
        }
    }

    /// For our own thread, with its variable.
    pub fn witness(&self, variable: &T) {
        self.witness.store(thread_pointer(), Relaxed);
        self.witnessed.store(offset_of(variable), Release);
    }

    /// For any thread, with its variable.
    #[inline]
    pub fn confirm(&self, variable: &T) {
        if self.fixed.load(Relaxed) == 0
            && self.witnessed.load(Acquire) == offset_of(variable)
            && self.witness.load(Relaxed) != thread_pointer()
        {
            self.fixed.store(offset_of(variable), Relaxed);
        }
    }

    /// The calling thread's, once the offset has been confirmed.
    #[inline(always)]
    pub fn get(&self) -> Option<&T> {
        let offset = self.fixed.load(Relaxed);
        // SAFETY: two threads had it at that offset, so all do, for as long as they run.
        (offset != 0).then(|| unsafe {
            &*ptr::with_exposed_provenance(thread_pointer().wrapping_add(offset))
        })
    }
}
