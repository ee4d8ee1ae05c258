//! Learns of each GPU library as it is loaded, before the program can call it.

use std::ffi::{c_char, c_void};
use std::ops::ControlFlow::{Break, Continue};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use gputime_trace::Api;

use crate::arguments::bytes_of;

use crate::os::elf::each_object;
use crate::os::hook::{Caught, tail_jump};
use crate::os::interpose::{self, Library, Miss};
use crate::stream::thread::Inside;
use crate::stream::{cuda, hip, opencl, ranges, tracing};
use crate::{gl, options, per_session};

/// How many objects had been loaded when we last looked.
static LOADS_SEEN: AtomicU64 = AtomicU64::new(0);

pub static WATCHED: [(&Library, Api); 6] = [
    (&cuda::LIBRARY, Api::Cuda),
    (&tracing::CUPTI, Api::Cuda),
    (&hip::LIBRARY, Api::Hip),
    (&ranges::roctx::LIBRARY, Api::Hip),
    (&opencl::LIBRARY, Api::OpenCl),
    (&gl::LIBRARY, Api::Gl),
];

/// The start-up code of every shared object calls this if it exists, ahead of its constructors.
#[unsafe(no_mangle)]
extern "C" fn __gmon_start__() {
    look_without_unwinding();
}

/// A program built with `-pg` has its own function of that name.
#[used]
#[unsafe(link_section = ".init_array")]
static AT_START: extern "C" fn() = look_without_unwinding;

extern "C" fn look_without_unwinding() {
    let _ = std::panic::catch_unwind(look_for_libraries);
}

tail_jump!(
    /// For a library that lacks that start-up code, and a program that has its own function.
    #[unsafe(no_mangle)]
    dlsym,
    before_dlsym
);

extern "C" fn before_dlsym(_: *mut c_void, name: *const c_char) -> usize {
    // SAFETY: `dlsym` is given a string.
    let name = unsafe { bytes_of(name) };
    // Allocators and sanitizers look up symbols before anything else may run.
    let after = |start: &str| name.strip_prefix(start.as_bytes()).and_then(<[u8]>::first);
    let starts = ["cu", "cupti", "hip", "roctx", "cl", "gl", "egl"];
    if starts.into_iter().filter_map(after).any(u8::is_ascii_uppercase) {
        look_without_unwinding();
    }
    next_dlsym()
}

/// Another preloaded library's, or else libc's.
fn next_dlsym() -> usize {
    type Dlsym = unsafe extern "C" fn(*mut c_void, *const c_char) -> *mut c_void;
    static NEXT: AtomicUsize = AtomicUsize::new(0);
    if NEXT.load(Relaxed) == 0 {
        let version = if cfg!(target_arch = "aarch64") { c"GLIBC_2.17" } else { c"GLIBC_2.2.5" };
        // SAFETY: glibc has had `dlsym` under this version from the start.
        let next = unsafe {
            let libc = libc::dlvsym(libc::RTLD_NEXT, c"dlsym".as_ptr(), version.as_ptr());
            std::mem::transmute::<*mut c_void, Dlsym>(libc)(libc::RTLD_NEXT, c"dlsym".as_ptr())
        };
        NEXT.store(next.addr(), Relaxed);
    }
    NEXT.load(Relaxed)
}

fn look_for_libraries() {
    let loads = interpose::loads();
    if loads == LOADS_SEEN.load(Relaxed) {
        return;
    }
    let mut any = false;
    each_object(|object| {
        any = WATCHED.iter().any(|(library, _)| library.is(object));
        if any { Break(()) } else { Continue(()) }
    });
    let loads = if any { interpose::with_loader_idle(attach) } else { loads };
    LOADS_SEEN.store(loads, Relaxed);
}

fn attach() {
    for &(library, api) in WATCHED.iter().filter(|(_, api)| options::records(*api)) {
        match library.attach() {
            // Under WSL, the libcuda that programs call loads a second one.
            Err(Miss::TooManyCopies) if api == Api::Cuda => {}
            Err(miss) => per_session::note_miss(api, miss),
            Ok(()) => {}
        }
    }
}

/// For an API's own way to look a function up. What one hooked call looks up for itself stays bare.
pub fn hook_lookup(library: &Library, api: Api, call: Caught<usize>, name: *const c_char) -> usize {
    let (outermost, found) = (Inside::enter(), (call.pass)());
    // SAFETY: the library has just found a function by it.
    let hook = outermost
        .filter(|_| found != 0)
        .and_then(|_| library.hook_named(unsafe { bytes_of(name) }));
    hook.map_or(found, |hook| {
        hook.stand_in_for(found).unwrap_or_else(|| {
            per_session::note_miss(api, Miss::TooManyCopies);
            found
        })
    })
}

/// AddressSanitizer refuses to start behind a preloaded library, unless it is told that it may.
#[unsafe(no_mangle)]
extern "C" fn __asan_default_options() -> *const c_char {
    c"verify_asan_link_order=0".as_ptr()
}

/// ThreadSanitizer sees our allocations but not our locks, and would take them for races.
#[unsafe(no_mangle)]
extern "C" fn __tsan_default_suppressions() -> *const c_char {
    c"called_from_lib:libgputime_probe.so".as_ptr()
}
