//! Reads and changes the dynamic tables of loaded objects. Only 64-bit ELF is handled.

use std::ffi::{CStr, c_int, c_void};
use std::ops::{ControlFlow, Range};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{ptr, slice};

const DT_PLTRELSZ: u64 = 2;
const DT_HASH: u64 = 4;
const DT_STRTAB: u64 = 5;
const DT_SYMTAB: u64 = 6;
const DT_RELA: u64 = 7;
const DT_RELASZ: u64 = 8;
const DT_SONAME: u64 = 14;
const DT_JMPREL: u64 = 23;
const DT_GNU_HASH: u64 = 0x6fff_fef5;
/// That many relocations come first and name no symbol.
const DT_RELACOUNT: u64 = 0x6fff_fff9;

const STT_FUNC: u8 = 2;

/// The relocations that store a symbol's address in one word.
const ADDRESSES: &[u64] =
    if cfg!(target_arch = "aarch64") { &[257, 1025, 1026] } else { &[1, 6, 7] };

#[repr(C)]
struct Relocation {
    offset: u64,
    info: u64,
    addend: i64,
}

/// It is valid only during the visit that gave it.
pub struct Object<'a>(&'a libc::dl_phdr_info);

/// Visits the loaded objects in order. None is added or removed meanwhile, and no other thread
/// visits, so a visit is also a lock. Visits may nest.
pub fn each_object(mut visit: impl FnMut(&Object) -> ControlFlow<()>) {
    type Visit<'a> = &'a mut dyn FnMut(&Object) -> ControlFlow<()>;
    unsafe extern "C" fn call(info: *mut libc::dl_phdr_info, _: usize, data: *mut c_void) -> c_int {
        // SAFETY: the loader describes an object, and `data` is the visitor from below.
        unsafe { (*data.cast::<Visit>())(&Object(&*info)).is_break().into() }
    }
    let mut visit: Visit = &mut visit;
    // SAFETY: the visitor outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(call), (&raw mut visit).cast()) };
}

/// Whether the object that called the probe exports a function of this name.
pub fn caller_exports(name: &CStr) -> bool {
    let (mut stack, ours) = ([ptr::null_mut(); 32], own_span());
    // SAFETY: that is the array's length.
    unsafe { libc::backtrace(stack.as_mut_ptr(), stack.len() as c_int) };
    // A sanitizer's `backtrace` puts a frame of its own first.
    let mut from_ours = stack.iter().map(|at| at.addr()).skip_while(|at| !ours.contains(at));
    let exports = |caller| with_holder(caller, |it| it.exports().any(|export| export.name == name));
    from_ours.find(|at| !ours.contains(at)).and_then(exports) == Some(true)
}

/// The addresses of the probe itself.
pub fn own_span() -> Range<usize> {
    with_holder(own_span as *const () as usize, |probe| probe.span()).unwrap_or_default()
}

/// Visits the object that holds an address.
pub fn with_holder<R>(address: usize, visit: impl Fn(&Object) -> R) -> Option<R> {
    let mut result = None;
    each_object(|object| {
        result = object.holds(address).then(|| visit(object));
        if result.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    result
}

impl<'a> Object<'a> {
    /// # Safety
    /// It must describe an object that stays loaded, as the loader would.
    pub unsafe fn described(info: &'a libc::dl_phdr_info) -> Self {
        Self(info)
    }

    /// How many objects the process has ever loaded.
    pub fn loads(&self) -> u64 {
        self.0.dlpi_adds
    }

    pub fn path(&self) -> &CStr {
        // SAFETY: the loader gives a string, which is empty for the program itself.
        if self.0.dlpi_name.is_null() { c"" } else { unsafe { CStr::from_ptr(self.0.dlpi_name) } }
    }

    pub fn soname(&self) -> Option<&CStr> {
        self.string(self.value(DT_SONAME)?)
    }

    pub fn holds(&self, address: usize) -> bool {
        self.segment_at(address, libc::PT_LOAD).is_some()
    }

    /// From its first byte to its last.
    pub fn span(&self) -> Range<usize> {
        let segments = self.segments(libc::PT_LOAD).map(|(range, _)| range);
        segments.reduce(|first, later| first.start..later.end).unwrap_or_default()
    }

    pub fn base(&self) -> usize {
        self.0.dlpi_addr as usize
    }

    pub(super) fn segments(&self, kind: u32) -> impl Iterator<Item = (Range<usize>, u32)> {
        // SAFETY: the loader gives the headers' place and number.
        let headers = unsafe { slice::from_raw_parts(self.0.dlpi_phdr, self.0.dlpi_phnum.into()) };
        headers.iter().filter(move |header| header.p_type == kind).map(|header| {
            let start = self.base() + header.p_vaddr as usize;
            (start..start + header.p_memsz as usize, header.p_flags)
        })
    }

    fn segment_at(&self, address: usize, kind: u32) -> Option<u32> {
        self.segments(kind).find(|(range, _)| range.contains(&address)).map(|(_, flags)| flags)
    }

    fn value(&self, tag: u64) -> Option<usize> {
        let (dynamic, _) = self.segments(libc::PT_DYNAMIC).next()?;
        // SAFETY: the section is a list of tags and values.
        let entries: &[[u64; 2]] =
            unsafe { slice::from_raw_parts(dynamic.start as *const _, dynamic.len() / 16) };
        let mut entries = entries.iter().take_while(|entry| entry[0] != 0);
        entries.find(|entry| entry[0] == tag).map(|entry| entry[1] as usize)
    }

    /// glibc makes most of these absolute, and musl does not.
    fn address(&self, tag: u64) -> Option<usize> {
        self.value(tag).map(|at| if self.holds(at) { at } else { self.base().wrapping_add(at) })
    }

    fn string(&self, offset: usize) -> Option<&CStr> {
        // SAFETY: offsets come from the object's own tables.
        self.address(DT_STRTAB).map(|table| unsafe { CStr::from_ptr((table + offset) as *const _) })
    }

    /// Only the hash tables say how many symbols there are.
    fn symbol_count(&self) -> Option<usize> {
        // SAFETY: every index is one that the table itself gives.
        let word = |table: usize, index| unsafe { *(table as *const u32).add(index) as usize };
        if let Some(table) = self.address(DT_HASH) {
            return Some(word(table, 1));
        }
        let table = self.address(DT_GNU_HASH)?;
        let (buckets, first_hashed) = (word(table, 0), word(table, 1));
        let buckets_at = 4 + 2 * word(table, 2);
        let last_chain = (0..buckets).map(|bucket| word(table, buckets_at + bucket)).max()?;
        let chain = last_chain.checked_sub(first_hashed)?..;
        let mut chain =
            chain.skip_while(|index| word(table, buckets_at + buckets + index) & 1 == 0);
        chain.next().map(|last| first_hashed + last + 1)
    }

    /// The functions that it exports.
    pub fn exports(&self) -> impl Iterator<Item = Export<'_>> {
        let table = self.address(DT_SYMTAB).zip(self.address(DT_STRTAB)).zip(self.symbol_count());
        let ((symbols, strings), count) = table.unwrap_or_default();
        (0..count).filter_map(move |index| {
            let symbol = (symbols as *mut libc::Elf64_Sym).wrapping_add(index);
            // SAFETY: the index is within the table, and the name within the strings.
            unsafe {
                let defined = (*symbol).st_shndx != 0 && (*symbol).st_info & 0xF == STT_FUNC;
                defined.then(|| Export {
                    name: CStr::from_ptr((strings + (*symbol).st_name as usize) as *const _),
                    address: self.base().wrapping_add((*symbol).st_value as usize),
                    value: (&raw mut (*symbol).st_value).addr(),
                })
            }
        })
    }

    /// For changing its tables. Their pages are protected again when the result is dropped.
    pub fn unseal(&self) -> Unsealed<'_> {
        Unsealed { object: self, opened: Vec::new() }
    }

    /// Replaces the addresses of other objects' symbols that the loader has stored in this one.
    ///
    /// # Safety
    /// Each replacement must be able to stand in, and the loader must be done with the object.
    pub unsafe fn repoint_imports(&self, replacement: impl Fn(usize) -> Option<usize>) {
        let table = |start, size| match self.address(start).zip(self.value(size)) {
            // SAFETY: the dynamic section gives the table's place and size.
            Some((at, size)) => unsafe {
                slice::from_raw_parts(at as *const Relocation, size / size_of::<Relocation>())
            },
            None => &[],
        };
        let data = table(DT_RELA, DT_RELASZ).iter().skip(self.value(DT_RELACOUNT).unwrap_or(0));
        let mut unsealed = self.unseal();
        for relocation in data.chain(table(DT_JMPREL, DT_PLTRELSZ)) {
            let slot = self.base() + relocation.offset as usize;
            if ADDRESSES.contains(&(relocation.info & 0xFFFF_FFFF))
                && slot.is_multiple_of(align_of::<usize>())
                // SAFETY: the loader wrote a word there.
                && let Some(address) = replacement(unsafe { ptr::read_volatile(slot as *const _) })
            {
                // SAFETY: the caller vouches for the replacement.
                unsafe { unsealed.overwrite(slot, address) };
            }
        }
    }
}

pub struct Unsealed<'a> {
    object: &'a Object<'a>,
    /// The pages that were made writable, each with its usual protection.
    opened: Vec<(usize, c_int)>,
}

fn page_size() -> usize {
    // SAFETY: it has no preconditions.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

impl Unsealed<'_> {
    /// Makes every later lookup of the export find `address`. Returns whether that was allowed.
    ///
    /// # Safety
    /// `address` must be a function that can stand in for it.
    pub unsafe fn repoint_export(&mut self, export: &Export, address: usize) -> bool {
        // SAFETY: the loader adds the base to this word, and the caller vouches for the sum.
        unsafe { self.overwrite(export.value, address.wrapping_sub(self.object.base())) }
    }

    unsafe fn overwrite(&mut self, at: usize, value: usize) -> bool {
        let Some(flags) = self.object.segment_at(at, libc::PT_LOAD) else { return false };
        let page_of = |address: usize| address & !(page_size() - 1);
        let mut sealed = self.object.segments(libc::PT_GNU_RELRO);
        let writable = flags & libc::PF_W != 0
            && !sealed.any(|(all, _)| (page_of(all.start)..page_of(all.end)).contains(&at));
        let usual = libc::PROT_READ | if flags & libc::PF_X != 0 { libc::PROT_EXEC } else { 0 };
        let page = (page_of(at), usual);
        if !writable && !self.opened.contains(&page) {
            // SAFETY: the page is this object's.
            if unsafe {
                libc::mprotect(page.0 as *mut c_void, page_size(), usual | libc::PROT_WRITE)
            } != 0
            {
                return false;
            }
            self.opened.push(page);
        }
        // SAFETY: the word is writable, and the caller vouches for its value.
        unsafe { AtomicUsize::from_ptr(at as *mut usize) }.store(value, Ordering::Release);
        true
    }
}

impl Drop for Unsealed<'_> {
    fn drop(&mut self) {
        for &(page, usual) in &self.opened {
            // SAFETY: that is how the loader left the page.
            unsafe { libc::mprotect(page as *mut c_void, page_size(), usual) };
        }
    }
}

pub struct Export<'a> {
    pub name: &'a CStr,
    pub address: usize,
    /// Where its entry keeps that address.
    value: usize,
}
