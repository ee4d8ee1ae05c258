//! Everything that needs the operating system.

pub mod elf;
mod fork_local;
pub mod hook;
pub mod interpose;
pub mod loaded;
pub mod memory;
mod thread_offset;

use std::ffi::{CStr, c_void};
use std::fs::{File, OpenOptions};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{AcqRel, Acquire};
use std::{io, ptr};

pub use fork_local::ForkLocal;
pub use gputime_measure::os::{at_exit, shared_words, spawn_without_signals};
use gputime_trace::ThreadId;
pub use thread_offset::ThreadOffset;

pub fn host_name() -> String {
    let mut name = [0u8; 256];
    // SAFETY: the length leaves the last byte zero.
    unsafe { libc::gethostname(name.as_mut_ptr().cast(), name.len() - 1) };
    text_before_nul(&name)
}

pub fn current_thread() -> (ThreadId, String) {
    let mut name = [0u8; 16];
    // SAFETY: PR_GET_NAME writes at most 16 bytes, and gettid takes no argument.
    let id = unsafe {
        libc::prctl(libc::PR_GET_NAME, name.as_mut_ptr());
        libc::syscall(libc::SYS_gettid)
    };
    (ThreadId(id as u32), text_before_nul(&name))
}

pub fn monotonic_ns() -> u64 {
    clock_ns(libc::CLOCK_MONOTONIC)
}

pub fn since_boot_ns() -> u64 {
    clock_ns(libc::CLOCK_BOOTTIME)
}

fn clock_ns(clock: libc::clockid_t) -> u64 {
    let mut now = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the struct is valid for the call.
    unsafe { libc::clock_gettime(clock, &mut now) };
    now.tv_sec as u64 * 1_000_000_000 + now.tv_nsec as u64
}

/// Tells live threads apart. A later thread often has the same.
pub fn thread_handle() -> usize {
    // SAFETY: it has no preconditions.
    unsafe { libc::pthread_self() as usize }
}

pub fn keeping_errno<R>(work: impl FnOnce() -> R) -> R {
    // SAFETY: it has no preconditions, and gives a place that lasts as long as the thread.
    let errno = unsafe { &*libc::__errno_location().cast::<std::cell::Cell<libc::c_int>>() };
    let (before, result) = (errno.get(), work());
    errno.set(before);
    result
}

fn text_before_nul(bytes: &[u8]) -> String {
    CStr::from_bytes_until_nul(bytes).unwrap_or_default().to_string_lossy().into_owned()
}

/// Runs a function as threads exit, after the destructors of C++ and Rust. A destructor that comes
/// later still can ask for it again.
pub struct AtThreadExit {
    handler: unsafe extern "C" fn(*mut c_void),
    key: AtomicU32,
}

impl AtThreadExit {
    const NO_KEY: u32 = u32::MAX;

    pub const fn new(handler: unsafe extern "C" fn(*mut c_void)) -> Self {
        Self { handler, key: AtomicU32::new(Self::NO_KEY) }
    }

    /// For the calling thread.
    pub fn ask(&self) {
        let mut new = 0;
        // SAFETY: this library is never unloaded, and a key that was not made is only refused.
        unsafe {
            if self.key.load(Acquire) == Self::NO_KEY
                && libc::pthread_key_create(&mut new, Some(self.handler)) == 0
                && self.key.compare_exchange(Self::NO_KEY, new, AcqRel, Acquire).is_err()
            {
                libc::pthread_key_delete(new);
            }
            libc::pthread_setspecific(self.key.load(Acquire), ptr::dangling());
        }
    }
}

pub fn in_forked_child(handler: unsafe extern "C" fn()) {
    // SAFETY: this library is never unloaded, so the handler stays valid.
    unsafe { libc::pthread_atfork(None, None, Some(handler)) };
}

/// Opens a trace file for writing, without following a link or reusing another's file. Whatever
/// the umask, only its owner may change it.
pub fn open_trace_file(path: &Path, create: bool) -> io::Result<File> {
    OpenOptions::new()
        .read(true)
        .write(true)
        .create_new(create)
        .mode(0o644)
        .custom_flags(libc::O_NOFOLLOW)
        .open(path)
}
