//! Names and frames for `gputime record`, which do nothing in a program that is not recorded.

use std::ffi::{CString, c_void};
use std::marker::PhantomData;
use std::os::unix::ffi::OsStringExt;

use gputime_trace::settings;

use crate::os::{self, Library};
use crate::sync::Lazy;

/// What the probe exports as `gputime_probe_v1`. A program's copy of this library can be of any
/// release, so it never changes. A command buffer of 0 stands for the calling thread.
#[repr(C)]
pub struct ProbeV1 {
    pub push: unsafe extern "C" fn(command_buffer: usize, name: *const u8, length: usize),
    pub pop: unsafe extern "C" fn(command_buffer: usize),
    pub end_frame: extern "C" fn(),
}

/// By its path, as with `--api vulkan` it is not loaded until the first instance is made.
static PROBE: Lazy<Option<&ProbeV1>> = Lazy::new(|| {
    let path = std::env::var_os(settings::PROBE).filter(|_| !os::is_privileged())?;
    let table = Library::open(&CString::new(path.into_vec()).ok()?)?.find("gputime_probe_v1")?;
    // SAFETY: the name gives the type, and the probe is never unloaded.
    Some(unsafe { table.cast().as_ref() })
});

/// A name that lasts until this is dropped. Scopes nest, and end in the reverse order.
#[must_use = "the scope ends when this is dropped"]
pub struct Scope {
    command_buffer: usize,
    on_one_thread: PhantomData<*const ()>,
}

/// Labels what this thread launches, draws or submits, for `gputime report --by label`.
///
/// It also serves `--frame-marker` and `capture --label`. Outside `gputime` it costs a branch.
#[inline]
pub fn scope(name: impl AsRef<[u8]>) -> Scope {
    // SAFETY: null stands for the thread.
    unsafe { scope_in(std::ptr::null_mut(), name) }
}

/// As [`scope()`], for what is recorded into a Vulkan command buffer. It needs no extension.
///
/// # Safety
/// The `VkCommandBuffer` must be recording, and this thread's to use, now and at the drop.
#[inline]
pub unsafe fn scope_in(command_buffer: *mut c_void, name: impl AsRef<[u8]>) -> Scope {
    let (command_buffer, name) = (command_buffer.addr(), name.as_ref());
    // SAFETY: the caller vouches for the buffer, and the name is a slice.
    PROBE.inspect(|probe| unsafe { (probe.push)(command_buffer, name.as_ptr(), name.len()) });
    Scope { command_buffer, on_one_thread: PhantomData }
}

impl Scope {
    /// Takes back a scope that was forgotten, for a language that has no guards.
    ///
    /// # Safety
    /// As for [`scope_in`].
    #[doc(hidden)]
    pub unsafe fn innermost(command_buffer: *mut c_void) -> Self {
        Self { command_buffer: command_buffer.addr(), on_one_thread: PhantomData }
    }
}

impl Drop for Scope {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: whoever opened it vouches for the buffer.
        PROBE.inspect(|probe| unsafe { (probe.pop)(self.command_buffer) });
    }
}

/// Ends a frame in `gputime`'s eyes. From the first call on, presents end none.
#[inline]
pub fn end_frame() {
    PROBE.inspect(|probe| (probe.end_frame)());
}
