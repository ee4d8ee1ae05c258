//! NVTX. Each copy of it in the program loads the library that `NVTX_INJECTION64_PATH` names, and
//! lets that fill in its tables.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr;

use gputime_measure::sync::Mutex;
use gputime_trace::Api;
use libc::wchar_t;

use crate::arguments::bytes_of;
use crate::options;
use crate::os::ForkLocal;

const CALLBACKS_TABLE: u32 = 1;
const CORE: u32 = 1;
const DOMAINS: u32 = 5;

/// What pushes and pops return without a tool.
const NO_DEPTH: c_int = -2;

/// XLA takes a domain as the sign of a profiler that replaces its own, and does more work for it.
const DECLINED_DOMAIN: &[u8] = b"TSL";

const MAX_REGISTERED: usize = 200_000;
static REGISTERED: ForkLocal<Mutex<BTreeSet<&'static CStr>>> = ForkLocal::new();

#[repr(C)]
struct Callbacks {
    size: usize,
    module: unsafe extern "C" fn(u32, &mut *const *mut *const (), &mut u32) -> c_int,
}

/// `nvtxEventAttributes_t`.
#[repr(C)]
struct Attributes {
    appearance: [u64; 4],
    message_type: i32,
    message: *const c_void,
}

/// The forms in which a name is given.
trait Name {
    unsafe fn text<'a>(self) -> Cow<'a, [u8]>;
}

impl Name for *const c_char {
    unsafe fn text<'a>(self) -> Cow<'a, [u8]> {
        // SAFETY: the program gives a string.
        unsafe { bytes_of(self) }.into()
    }
}

impl Name for *const wchar_t {
    unsafe fn text<'a>(self) -> Cow<'a, [u8]> {
        // SAFETY: the program gives a string.
        let units = (!self.is_null())
            .then(|| unsafe { std::slice::from_raw_parts(self, libc::wcslen(self)) });
        let decode = |&unit| char::from_u32(unit as u32).unwrap_or(char::REPLACEMENT_CHARACTER);
        units.into_iter().flatten().map(decode).collect::<String>().into_bytes().into()
    }
}

impl Name for Option<&Attributes> {
    unsafe fn text<'a>(self) -> Cow<'a, [u8]> {
        // SAFETY: the type says what the message is. Our registered strings are plain ones.
        unsafe {
            match self.map(|attributes| (attributes.message_type, attributes.message)) {
                Some((1 | 3, message)) => message.cast::<c_char>().text(),
                Some((2, message)) => message.cast::<wchar_t>().text(),
                _ => Cow::default(),
            }
        }
    }
}

unsafe extern "C" fn mark<N: Name>(name: N) {
    // SAFETY: the program gives a name.
    super::mark(&unsafe { name.text() });
}

unsafe extern "C" fn start<N: Name>(name: N) -> u64 {
    // SAFETY: the program gives a name.
    super::start(&unsafe { name.text() })
}

extern "C" fn end(id: u64) {
    super::end(id);
}

unsafe extern "C" fn push<N: Name>(name: N) -> c_int {
    // SAFETY: the program gives a name.
    unsafe { push_in(0, name) }
}

extern "C" fn pop() -> c_int {
    pop_in(0)
}

unsafe extern "C" fn mark_in(_: usize, name: Option<&Attributes>) {
    // SAFETY: the program gives a name.
    unsafe { mark(name) }
}

unsafe extern "C" fn start_in(_: usize, name: Option<&Attributes>) -> u64 {
    // SAFETY: the program gives a name.
    unsafe { start(name) }
}

extern "C" fn end_in(_: usize, id: u64) {
    end(id);
}

unsafe extern "C" fn push_in<N: Name>(domain: usize, name: N) -> c_int {
    // SAFETY: the program gives a name.
    super::push(domain, &unsafe { name.text() });
    NO_DEPTH
}

extern "C" fn pop_in(domain: usize) -> c_int {
    super::pop(domain);
    NO_DEPTH
}

/// A string's handle is a copy of it that is never freed.
unsafe extern "C" fn register<N: Name>(_: usize, name: N) -> *const c_char {
    // SAFETY: the program gives a name.
    let name = CString::new(unsafe { name.text() }).unwrap_or_default();
    let mut registered = REGISTERED.get().lock();
    if !registered.contains(&*name) && registered.len() < MAX_REGISTERED {
        registered.insert(Box::leak(name.clone().into_boxed_c_str()));
    }
    registered.get(&*name).copied().unwrap_or(c"(other labels)").as_ptr()
}

unsafe extern "C" fn create_domain<N: Name + Copy>(name: N) -> *const c_char {
    // SAFETY: the program gives a name.
    unsafe { if *name.text() == *DECLINED_DOMAIN { ptr::null() } else { register(0, name) } }
}

macro_rules! table {
    ($($id:literal => $function:expr),*) => { &[$(($id, $function as *const ())),*] };
}

#[unsafe(no_mangle)]
unsafe extern "C" fn InitializeInjectionNvtx2(
    export_table: unsafe extern "C" fn(u32) -> Option<&'static Callbacks>,
) -> c_int {
    type Narrow = *const c_char;
    type Wide = *const wchar_t;
    type Full = Option<&'static Attributes>;
    let core: &[(u32, *const ())] = table!(
        1 => mark::<Full>, 2 => mark::<Narrow>, 3 => mark::<Wide>,
        4 => start::<Full>, 5 => start::<Narrow>, 6 => start::<Wide>, 7 => end,
        8 => push::<Full>, 9 => push::<Narrow>, 10 => push::<Wide>, 11 => pop
    );
    let domains: &[(u32, *const ())] = table!(
        1 => mark_in, 2 => start_in, 3 => end_in, 4 => push_in::<Full>, 5 => pop_in,
        10 => register::<Narrow>, 11 => register::<Wide>,
        12 => create_domain::<Narrow>, 13 => create_domain::<Wide>
    );
    // SAFETY: NVTX gives a table of pointers to its own function pointers, and its last index.
    unsafe {
        let Some(callbacks) = export_table(CALLBACKS_TABLE).filter(|_| is_wanted()) else {
            return 0;
        };
        for (module, functions) in [(CORE, core), (DOMAINS, domains)] {
            let (mut slots, mut last) = (ptr::null(), 0);
            if (callbacks.module)(module, &mut slots, &mut last) != 0 {
                for &(id, function) in functions.iter().filter(|(id, _)| *id < last) {
                    slots.add(id as usize).read().write(function);
                }
            }
        }
    }
    1
}

const PAYLOAD_EXTENSION: u16 = 2;

/// `nvtxExtModuleInfo_t`.
#[repr(C)]
struct Extension {
    version_and_size: [u16; 2],
    id: u16,
    compatibility: u16,
    segment_count: usize,
    segments: *const Segment,
}

/// `nvtxExtModuleSegment_t`.
#[repr(C)]
struct Segment {
    id: usize,
    slot_count: usize,
    slots: *mut *const (),
}

/// Its name is in the payload, which only a schema could decode.
extern "C" fn push_payload(domain: usize) -> c_int {
    super::push(domain, b"(payload range)");
    NO_DEPTH
}

/// NCCL opens ranges with the plain calls and closes them with this extension's, whose further
/// arguments we ignore.
#[unsafe(no_mangle)]
unsafe extern "C" fn InitializeInjectionNvtxExtension(extension: &Extension) -> c_int {
    let functions: &[(usize, *const ())] = table!(3 => push_payload, 4 => pop_in, 6 => end_in);
    if extension.id == PAYLOAD_EXTENSION && extension.segment_count > 0 && is_wanted() {
        // SAFETY: NVTX gives its segments, and each has that many slots.
        unsafe {
            let Segment { slot_count, slots, .. } = *extension.segments;
            for &(id, function) in functions.iter().filter(|(id, _)| *id < slot_count) {
                slots.add(id).write(function);
            }
        }
    }
    1
}

/// PyTorch built for ROCm and for CUDA has the same calls, so ranges serve either.
fn is_wanted() -> bool {
    options::records(Api::Cuda) || options::records(Api::Hip)
}
