//! Makes the dynamic loader and NVTX load the probe, which is how it reaches all but Vulkan.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::unpack::LIBRARY;
use super::{Variables, current, platforms};
use crate::print::{self, shell_word};

const PRELOAD: &str = "LD_PRELOAD";
const NVTX_TOOL: &str = "NVTX_INJECTION64_PATH";
const ASAN_OPTIONS: &str = "ASAN_OPTIONS";

/// Without it, AddressSanitizer stops a program in which its library is not the first.
const ANY_LINK_ORDER: &str = "verify_asan_link_order=0";

/// Preloads the probe that was unpacked in `dir`.
pub fn activate(dir: &Path, variables: &mut Variables) {
    let for_each_platform = dir.join(platforms::FOLDER).join(LIBRARY);
    // Ours comes last, as a sanitizer or an allocator must keep its place.
    variables.set(PRELOAD, append(users_preloads(), for_each_platform.as_os_str()));

    let options = match current(ASAN_OPTIONS) {
        Some(options) if options.as_bytes().ends_with(ANY_LINK_ORDER.as_bytes()) => options,
        options => append(options, ANY_LINK_ORDER.as_ref()),
    };
    variables.set(ASAN_OPTIONS, options);

    match current(NVTX_TOOL).filter(|tool| !is_probe(tool)) {
        None => variables.set(NVTX_TOOL, dir.join(LIBRARY)),
        Some(tool) => print::tell(&format!(
            "NVTX ranges go to {} and will not be labels or frames; to have them, unset \
             {NVTX_TOOL}",
            shell_word(&tool)
        )),
    }
}

/// Takes out the probe of an outer run.
pub fn deactivate(variables: &mut Variables) {
    let others = users_preloads();
    if others != current(PRELOAD) {
        variables.set_or_unset(PRELOAD, others);
    }
    if current(NVTX_TOOL).is_some_and(|tool| is_probe(&tool)) {
        variables.unset(NVTX_TOOL);
    }
}

fn is_probe(library: &OsStr) -> bool {
    Path::new(library).ends_with(LIBRARY)
}

fn users_preloads() -> Option<OsString> {
    let all = current(PRELOAD)?;
    let entries = all.as_bytes().split(|byte| b" :".contains(byte)).map(OsStr::from_bytes);
    entries
        .filter(|entry| !entry.is_empty() && !is_probe(entry))
        .fold(None, |list, entry| Some(append(list, entry)))
}

fn append(list: Option<OsString>, entry: &OsStr) -> OsString {
    list.map_or_else(|| entry.into(), |list| [&list, entry].join(":".as_ref()))
}
