//! A handler for `_exit`, by which forked workers such as Python's leave.
//!
//! A layer is loaded too late to interpose a symbol, so we repoint the imports of the objects that
//! are loaded now. Only 64-bit ELF is handled; elsewhere nothing is changed.

use std::ffi::{CStr, c_int, c_void};
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{ptr, slice};

static HANDLER: OnceLock<fn()> = OnceLock::new();

const DT_PLTRELSZ: u64 = 2;
const DT_STRTAB: u64 = 5;
const DT_SYMTAB: u64 = 6;
const DT_RELA: u64 = 7;
const DT_RELASZ: u64 = 8;
const DT_PLTREL: u64 = 20;
const DT_JMPREL: u64 = 23;
/// That many relocations come first and name no symbol.
const DT_RELACOUNT: u64 = 0x6fff_fff9;

/// The relocations that fill a slot of the global offset table.
const IMPORTS: &[u64] = if cfg!(target_arch = "x86_64") {
    &[6, 7]
} else if cfg!(target_arch = "aarch64") {
    &[1025, 1026]
} else {
    &[]
};

#[repr(C)]
struct Relocation {
    offset: u64,
    info: u64,
    addend: i64,
}

/// The handler must be safe to run inside a signal handler.
pub fn at_immediate_exit(handler: fn()) {
    if !IMPORTS.is_empty() && HANDLER.set(handler).is_ok() {
        // SAFETY: the callback has the type that is asked for, and takes no data.
        unsafe { libc::dl_iterate_phdr(Some(repoint_imports), ptr::null_mut()) };
    }
}

extern "C" fn handle_and_exit(status: c_int) -> ! {
    HANDLER.get().inspect(|handler| handler());
    // SAFETY: it has no preconditions. Our own import is left as it was.
    unsafe { libc::_exit(status) }
}

unsafe extern "C" fn repoint_imports(
    object: *mut libc::dl_phdr_info,
    _: usize,
    _: *mut c_void,
) -> c_int {
    // SAFETY: the loader describes a loaded object, whose headers stay valid during the call.
    let (base, headers) = unsafe {
        (
            (*object).dlpi_addr as usize,
            slice::from_raw_parts((*object).dlpi_phdr, (*object).dlpi_phnum.into()),
        )
    };
    let segments = |kind: u32, flags: u32| {
        let wanted = headers
            .iter()
            .filter(move |header| header.p_type == kind && header.p_flags & flags == flags);
        wanted.map(|header| {
            base + header.p_vaddr as usize..base + (header.p_vaddr + header.p_memsz) as usize
        })
    };
    let replacement = handle_and_exit as *const () as usize;
    if segments(libc::PT_LOAD, 0).any(|segment| segment.contains(&replacement)) {
        return 0;
    }
    for dynamic in segments(libc::PT_DYNAMIC, 0) {
        // SAFETY: it is the dynamic section of the object at `base`.
        for slot in unsafe { exit_slots(base, dynamic) } {
            if segments(libc::PT_LOAD, libc::PF_W).any(|segment| segment.contains(&slot)) {
                // SAFETY: the slot holds a function of the same type.
                unsafe { overwrite(slot, replacement, segments(libc::PT_GNU_RELRO, 0).next()) };
            }
        }
    }
    0
}

unsafe fn exit_slots(base: usize, dynamic: Range<usize>) -> Vec<usize> {
    // SAFETY: the section is a list of tags and values.
    let entries: &[[u64; 2]] =
        unsafe { slice::from_raw_parts(dynamic.start as *const _, dynamic.len() / 16) };
    let value = |tag| {
        let entries = entries.iter().take_while(|entry| entry[0] != 0);
        entries.filter(|entry| entry[0] == tag).map(|entry| entry[1] as usize).next()
    };
    // glibc makes these addresses absolute, and musl does not.
    let address = |tag| value(tag).map(|at| if at < base { base + at } else { at });
    let Some((symbols, strings)) = address(DT_SYMTAB).zip(address(DT_STRTAB)) else {
        return Vec::new();
    };
    let table = |start, size| match address(start).zip(value(size)) {
        // SAFETY: the dynamic section gives the table's place and size.
        Some((at, size)) => unsafe {
            slice::from_raw_parts(at as *const Relocation, size / size_of::<Relocation>())
        },
        None => &[],
    };
    let data = table(DT_RELA, DT_RELASZ).iter().skip(value(DT_RELACOUNT).unwrap_or(0));
    let calls = if value(DT_PLTREL) == Some(DT_RELA as usize) {
        table(DT_JMPREL, DT_PLTRELSZ)
    } else {
        &[]
    };
    let imports_exit = |relocation: &&Relocation| {
        // SAFETY: an import names a symbol of this object's table.
        let (symbol, name) = unsafe {
            let symbol =
                &*(symbols as *const libc::Elf64_Sym).add((relocation.info >> 32) as usize);
            (symbol, CStr::from_ptr((strings + symbol.st_name as usize) as *const _))
        };
        // Where the symbol has a value, our own import may lead back through this slot.
        symbol.st_value == 0 && [c"_exit", c"_Exit"].contains(&name)
    };
    let slots = data
        .chain(calls)
        .filter(|one| IMPORTS.contains(&(one.info & 0xFFFF_FFFF)))
        .filter(imports_exit);
    slots.map(|relocation| base + relocation.offset as usize).collect()
}

/// `protected` is the part of the object whose whole pages the loader has made read-only.
unsafe fn overwrite(slot: usize, value: usize, protected: Option<Range<usize>>) {
    // SAFETY: the caller vouches for the slot, and its page is left as it was found.
    unsafe {
        let page_size = libc::sysconf(libc::_SC_PAGESIZE) as usize;
        let page_of = |address: usize| address & !(page_size - 1);
        let read_only =
            protected.is_some_and(|all| (page_of(all.start)..page_of(all.end)).contains(&slot));
        let protect = |flags| libc::mprotect(page_of(slot) as *mut c_void, page_size, flags) == 0;
        if !read_only || protect(libc::PROT_READ | libc::PROT_WRITE) {
            AtomicUsize::from_ptr(slot as *mut usize).store(value, Ordering::Relaxed);
        }
        if read_only {
            protect(libc::PROT_READ);
        }
    }
}
