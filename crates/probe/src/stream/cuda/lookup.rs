//! `cuGetProcAddress`, by which the runtime library finds every other function.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int};

use gputime_measure::stream::Status;
use gputime_trace::LossCause;

use super::LIBRARY;
use crate::os::hook::Hook;
use crate::session::Session;
use crate::stream::call::{Call, hooks, is_per_thread};

/// The newest version whose functions the tables describe.
const KNOWN_VERSION: c_int = 13000;
const PER_THREAD_STREAMS: u64 = 2;

/// The version from which a plain name means the function whose name ends in `_v2`. For the rest
/// it is older than `cuGetProcAddress`.
const SECOND_VERSIONS: [(&str, c_int); 6] = [
    ("cuGetProcAddress", 12000),
    ("cuGraphExecKernelNodeSetParams", 12000),
    ("cuGraphExecUpdate", 12000),
    ("cuCtxSynchronize", 13000),
    ("cuMemcpyBatchAsync", 13000),
    ("cuMemcpy3DBatchAsync", 13000),
];

type Found<'a> = Option<&'a Cell<usize>>;

hooks! { HOOKS, |call|
    cuGetProcAddress (name: *const c_char, found: Found, version: c_int, flags: u64)
        => look_up(call, name, found, version, flags);
    cuGetProcAddress_v2 (name: *const c_char, found: Found, version: c_int, flags: u64, why: usize)
        => look_up(call, name, found, version, flags);
}

fn look_up(call: Call, name: *const c_char, found: Found, version: c_int, flags: u64) -> Status {
    let status = call.pass();
    if let Some(found) = found.filter(|found| status == 0 && found.get() != 0) {
        // SAFETY: the driver has just found a function by it.
        let name = unsafe { CStr::from_ptr(name) };
        let named = || Some(by_name(name, found.get(), version, flags)?.stand_ins[0].addr());
        LIBRARY.stand_in_for(found.get()).or_else(named).inspect(|&stand_in| found.set(stand_in));
    }
    status
}

/// For a driver that answers with another address than that of the function which it exports.
fn by_name(symbol: &CStr, address: usize, version: c_int, flags: u64) -> Option<&'static Hook> {
    let name = symbol.to_str().ok()?;
    let too_old = SECOND_VERSIONS.iter().any(|&(plain, since)| plain == name && version < since);
    let rank = |hook: &Hook| {
        let (per_thread, rest) = (is_per_thread(hook.name), hook.name.strip_prefix(name)?);
        let second = match &rest[..rest.len().checked_sub(if per_thread { 5 } else { 0 })?] {
            "" => false,
            "_v2" if !too_old => true,
            _ => return None,
        };
        let usable =
            hook.first_original().is_some() && (flags == PER_THREAD_STREAMS || !per_thread);
        usable.then_some((second, per_thread))
    };
    let (_, hook) =
        LIBRARY.hooks().filter_map(|hook| Some((rank(hook)?, hook))).max_by_key(|it| it.0)?;
    if version > KNOWN_VERSION && address_at_known_version(symbol, flags) != Some(address) {
        Session::running()?.lose(LossCause::Unhooked(format!("a newer {name}")), 1);
        return None;
    }
    Some(hook)
}

fn address_at_known_version(name: &CStr, flags: u64) -> Option<usize> {
    type LookUp = unsafe extern "C" fn(*const c_char, &mut usize, c_int, u64) -> Status;
    let (original, mut address) = (LIBRARY.pin()?.original("cuGetProcAddress")?, 0);
    // SAFETY: that is the function's type.
    let status = unsafe {
        let look_up = std::mem::transmute::<*mut std::ffi::c_void, LookUp>(original.as_ptr());
        look_up(name.as_ptr(), &mut address, KNOWN_VERSION, flags)
    };
    (status == 0).then_some(address)
}
