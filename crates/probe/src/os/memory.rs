//! Reads of the process's own memory that cannot fault.

use std::cell::Cell;
use std::ffi::c_void;
use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::{mem, ptr};

/// No page is smaller.
const WINDOW: usize = 4096;

/// With no limit on its size, a stack is said to reach down to whatever else is mapped.
const LARGEST_STACK: usize = 128 << 20;

/// Copies through the kernel, which answers a bad address with an error.
#[derive(Clone, Copy)]
pub struct Peek {
    pid: u32,
    /// A seccomp filter may kill the process for `process_vm_readv`, and cannot be asked first.
    is_filtered: bool,
}

impl Peek {
    pub fn new(pid: u32) -> Self {
        // SAFETY: this request takes no arguments.
        Self { pid, is_filtered: unsafe { libc::prctl(libc::PR_GET_SECCOMP) } > 0 }
    }

    /// Fills `into` from pieces of memory. Returns how many bytes could be read.
    fn copy(self, from: &[libc::iovec], into: &mut [u8]) -> usize {
        if self.is_filtered {
            return copy_from_file(from, into);
        }
        let to = libc::iovec { iov_base: into.as_mut_ptr().cast(), iov_len: into.len() };
        let (pid, one, no_flags) = (self.pid as usize, 1usize, 0usize);
        // SAFETY: the kernel checks the sources, and writes only to `into`.
        let read = unsafe {
            libc::syscall(
                libc::SYS_process_vm_readv,
                pid,
                &to,
                one,
                from.as_ptr(),
                from.len(),
                no_flags,
            )
        };
        read.max(0) as usize
    }

    pub fn fill(self, address: usize, into: &mut [u8]) -> Option<()> {
        (self.copy(&[piece(address, into.len())], into) == into.len()).then_some(())
    }

    pub fn array<const N: usize>(self, address: usize) -> Option<[u8; N]> {
        let mut bytes = [0; N];
        self.fill(address, &mut bytes).map(|()| bytes)
    }

    /// The bytes at each address, up to the first that cannot be read.
    pub fn gather<const N: usize>(self, addresses: impl Iterator<Item = usize>) -> Vec<[u8; N]> {
        let from: Vec<_> = addresses.map(|address| piece(address, N)).collect();
        let mut all = vec![[0; N]; from.len()];
        let read = self.copy(&from, all.as_flattened_mut());
        all.truncate(read / N);
        all
    }

    /// A sandbox may forbid either way.
    pub fn is_allowed(self) -> bool {
        self.array::<1>(ptr::from_ref(&self).addr()).is_some()
    }
}

/// The file is not kept open, as the program may close any descriptor, or fork.
fn copy_from_file(from: &[libc::iovec], into: &mut [u8]) -> usize {
    let Ok(file) = File::open("/proc/thread-self/mem") else { return 0 };
    let mut done = 0;
    for piece in from {
        let place = &mut into[done..done + piece.iov_len];
        if file.read_exact_at(place, piece.iov_base.addr() as u64).is_err() {
            break;
        }
        done += piece.iov_len;
    }
    done
}

fn piece(address: usize, len: usize) -> libc::iovec {
    libc::iovec { iov_base: address as *mut c_void, iov_len: len }
}

/// Reads small values that lie close together, while they do not change.
pub struct Memory {
    pub peek: Peek,
    /// The part of the calling thread's own stack that is in use, which is read directly.
    stack: Range<usize>,
    window: Box<[u8]>,
    window_start: Option<usize>,
}

impl Memory {
    pub fn new(peek: Peek) -> Self {
        Self { peek, stack: 0..0, window: vec![0; WINDOW].into(), window_start: None }
    }

    /// Forgets what it has read. On a coroutine's stack, whose end is unknown, no read is direct.
    ///
    /// # Safety
    /// Until the next call, only this thread may read, in or below the frame that has the pointer.
    pub unsafe fn start(&mut self, stack_pointer: usize) {
        let whole = thread_stack();
        self.stack = if whole.contains(&stack_pointer) { stack_pointer..whole.end } else { 0..0 };
        self.window_start = None;
    }

    pub fn word(&mut self, address: usize) -> Option<usize> {
        self.array(address).map(usize::from_ne_bytes)
    }

    #[inline]
    pub fn array<const N: usize>(&mut self, address: usize) -> Option<[u8; N]> {
        if self.stack.start <= address && address.checked_add(N)? <= self.stack.end {
            // SAFETY: a thread's stack is mapped from its pointer to its end.
            return Some(unsafe { ptr::read_volatile(address as *const [u8; N]) });
        }
        let start = address - address % WINDOW;
        if self.window_start.take() != Some(start) {
            self.peek.fill(start, &mut self.window)?;
        }
        self.window_start = Some(start);
        self.window[address - start..].first_chunk().copied()
    }
}

/// The stack that the calling thread was given. It is empty if that is unknown.
pub fn thread_stack() -> Range<usize> {
    thread_local! {
        static KNOWN: Cell<Option<[usize; 2]>> = const { Cell::new(None) };
    }
    let [start, end] = KNOWN.get().unwrap_or_else(ask_for_stack);
    KNOWN.set(Some([start, end]));
    start..end
}

#[cold]
fn ask_for_stack() -> [usize; 2] {
    let (mut lowest, mut size) = (ptr::null_mut(), 0);
    // SAFETY: the attributes are plain data, and are used only once they are filled in.
    unsafe {
        let mut attributes = mem::zeroed();
        if libc::pthread_getattr_np(libc::pthread_self(), &mut attributes) == 0 {
            libc::pthread_attr_getstack(&attributes, &mut lowest, &mut size);
            libc::pthread_attr_destroy(&mut attributes);
        }
    }
    let end = lowest.addr() + size;
    [end - size.min(LARGEST_STACK), end]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bad_addresses_give_nothing() {
        for is_filtered in [false, true] {
            let peek = Peek { pid: std::process::id(), is_filtered };
            let value = Box::new(0x1122_3344_usize);
            let (mut memory, good) = (Memory::new(peek), ptr::from_ref(&*value).addr());
            for bad in [0, 8, usize::MAX - 3, 1 << 62] {
                assert_eq!(memory.word(bad), None);
                assert_eq!(memory.word(good), Some(*value));
                assert_eq!(peek.gather([good, bad, good].into_iter()), [value.to_ne_bytes()]);
            }
        }
    }
}
