//! Finds the object that holds an address, without the loader's locks.
//!
//! `dl_iterate_phdr` will not do on the program's threads. Its lock can be held by a thread that
//! waits for the GIL, and a child that is forked meanwhile inherits it held.

use std::ffi::{c_char, c_int};
use std::mem::{self, offset_of};
use std::ops::Range;

use super::elf::Object;
use super::memory::Peek;

/// Declares symbols that the process may lack, as a struct of nullable pointers in a static.
macro_rules! weak_symbols {
    ($table:ident: $type:ident { $($field:ident = $symbol:literal: $pointer:ty,)* }) => {
        #[repr(C)]
        struct $type { $($field: Option<$pointer>,)* }

        std::arch::global_asm!(
            ".pushsection .data.rel.ro, \"aw\"",
            ".balign 8",
            concat!(".globl gputime_", stringify!($table)),
            concat!(".hidden gputime_", stringify!($table)),
            concat!("gputime_", stringify!($table), ":"),
            $(concat!(".weak ", $symbol), concat!(".8byte ", $symbol),)*
            ".popsection",
        );

        unsafe extern "C" {
            #[link_name = concat!("gputime_", stringify!($table))]
            safe static $table: $type;
        }
    };
}
pub(crate) use weak_symbols;

weak_symbols!(LOADER: Loader {
    find_object = "_dl_find_object": unsafe extern "C" fn(usize, &mut Found) -> c_int,
});

/// glibc's `struct dl_find_object`.
#[repr(C)]
#[derive(Default)]
pub struct Found {
    flags: u64,
    start: usize,
    end: usize,
    link_map: usize,
    /// The address of its `.eh_frame_hdr`, or zero.
    pub unwind_index: usize,
    reserved: [u64; 7],
}

/// The start of `struct link_map`.
#[repr(C)]
struct LinkMap {
    base: u64,
    name: *const c_char,
    dynamic: usize,
}

/// It came with glibc 2.35.
pub fn can_find() -> bool {
    LOADER.find_object.is_some()
}

pub fn find(address: usize) -> Option<Found> {
    let mut found = Found::default();
    // SAFETY: it takes any address, and fills in the struct.
    (unsafe { LOADER.find_object?(address, &mut found) } == 0).then_some(found)
}

impl Found {
    pub fn span(&self) -> Range<usize> {
        self.start..self.end
    }

    /// # Safety
    /// The object must stay loaded while the result is used.
    pub unsafe fn path(&self) -> &std::ffi::CStr {
        // SAFETY: the loader keeps both for as long as the object.
        unsafe { std::ffi::CStr::from_ptr((*(self.link_map as *const LinkMap)).name) }
    }

    /// What [`Object::described`] needs, if the object's headers are in memory.
    ///
    /// # Safety
    /// As for [`Self::path`].
    pub unsafe fn describe(&self, peek: Peek) -> Option<libc::dl_phdr_info> {
        // SAFETY: the caller vouches for the object, and the struct is plain data.
        let (link, mut info, is_program) = unsafe {
            let link = &*(self.link_map as *const LinkMap);
            (link, mem::zeroed::<libc::dl_phdr_info>(), self.path().is_empty())
        };
        let [headers, count] = match is_program {
            true => {
                // SAFETY: it has no preconditions.
                [libc::AT_PHDR, libc::AT_PHNUM].map(|key| unsafe { libc::getauxval(key) as usize })
            }
            false => program_headers(peek, self.start)?,
        };
        peek.fill(headers, &mut vec![0; count * size_of::<libc::Elf64_Phdr>()])?;
        (info.dlpi_addr, info.dlpi_name) = (link.base, link.name);
        (info.dlpi_phdr, info.dlpi_phnum) = (headers as *const _, count as u16);
        // `patchelf` can move the headers to where their offset in the file is not that in memory.
        let is_right = || {
            // SAFETY: they can be read, and nothing that they point to is.
            unsafe { Object::described(&info) }
                .segments(libc::PT_DYNAMIC)
                .any(|(at, _)| at.start == link.dynamic)
        };
        (headers.is_multiple_of(align_of::<libc::Elf64_Phdr>()) && is_right()).then_some(info)
    }
}

/// Their address and number, from the file header at the start of a library.
fn program_headers(peek: Peek, start: usize) -> Option<[usize; 2]> {
    type Header = libc::Elf64_Ehdr;
    let header =
        peek.array::<{ size_of::<Header>() }>(start).filter(|it| it.starts_with(b"\x7fELF"))?;
    let offset = usize::from_ne_bytes(*header[offset_of!(Header, e_phoff)..].first_chunk()?);
    let count = u16::from_ne_bytes(*header[offset_of!(Header, e_phnum)..].first_chunk()?);
    Some([start.checked_add(offset)?, count.into()])
}

impl Object<'_> {
    /// The bytes from an address to the end of its segment.
    ///
    /// # Safety
    /// They must be used only while the object is loaded.
    pub unsafe fn bytes_from(&self, address: usize) -> Option<&'static [u8]> {
        let (segment, _) = self
            .segments(libc::PT_LOAD)
            .find(|(range, flags)| range.contains(&address) && flags & libc::PF_R != 0)?;
        // SAFETY: the loader has mapped the segment.
        Some(unsafe { std::slice::from_raw_parts(address as *const u8, segment.end - address) })
    }

    /// # Safety
    /// As for [`Self::bytes_from`].
    pub unsafe fn build_id(&self) -> Option<&'static [u8]> {
        const GNU_BUILD_ID: usize = 3;
        self.segments(libc::PT_NOTE).find_map(|(range, _)| {
            // SAFETY: the caller's contract is the same.
            let mut notes = unsafe { self.bytes_from(range.start) }?.get(..range.len())?;
            loop {
                let (header, rest) = notes.split_first_chunk::<12>()?;
                let [name_len, len, kind] =
                    [0, 1, 2].map(|at| u32::from_ne_bytes(header.as_chunks().0[at]) as usize);
                let (name, rest) = rest.split_at_checked(name_len.next_multiple_of(4))?;
                if kind == GNU_BUILD_ID && name == b"GNU\0" {
                    return rest.get(..len);
                }
                notes = rest.get(len.next_multiple_of(4)..)?;
            }
        })
    }
}
