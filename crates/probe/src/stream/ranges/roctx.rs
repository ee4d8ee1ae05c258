//! ROCTx, which two libraries provide. Their own functions still run, for other tools' sake.

use std::ffi::{c_char, c_int};

use gputime_measure::sync::Mutex;
use rustc_hash::FxHashMap;

use crate::arguments::bytes_of;
use crate::os::ForkLocal;
use crate::os::hook::{hook, hook_table};
use crate::os::interpose::Library;

/// A stack apart from NVTX's default one.
const DOMAIN: usize = 1;

/// Ranges that are never ended cannot pile up past this.
const MAX_STARTED: usize = 100_000;

/// The library's id of each open range, and ours.
static STARTED: ForkLocal<Mutex<FxHashMap<u64, u64>>> = ForkLocal::new();

/// For [`hook_table`]: the body runs after the call, and has its result.
macro_rules! after {
    ($name:ident, $returned:ident, {($($argument:ident: $type:ty),*) -> $result:ty, $body:expr}) => {
        hook!(several, $name($($argument: $type),*) -> $result, |original| {
            // SAFETY: it is the function that the program meant to call, with its arguments.
            let $returned = unsafe { original($($argument),*) };
            $body;
            $returned
        })
    };
}

hook_table! { HOOKS, after, |returned|
    roctxRangePushA (name: Text) -> c_int => super::push(DOMAIN, name.bytes());
    roctxRangePop () -> c_int => super::pop(DOMAIN);
    roctxMarkA (name: Text) -> () => super::mark(name.bytes());
    roctxRangeStartA (name: Text) -> u64 => start(returned, name.bytes());
    roctxRangeStop (id: u64) -> () => stop(id);
}

pub static LIBRARY: Library = Library::new(&["libroctx64", "librocprofiler-sdk-roctx"], &[HOOKS]);

/// A string that the program has just passed.
#[derive(Clone, Copy)]
#[repr(transparent)]
struct Text(*const c_char);

impl Text {
    fn bytes(&self) -> &[u8] {
        // SAFETY: it lasts until the hook returns.
        unsafe { bytes_of(self.0) }
    }
}

fn start(id: u64, name: &[u8]) {
    let mut started = STARTED.get().lock();
    if started.len() < MAX_STARTED {
        started.insert(id, super::start(name));
    }
}

fn stop(id: u64) {
    let ours = STARTED.get().lock().remove(&id);
    ours.into_iter().for_each(super::end);
}
