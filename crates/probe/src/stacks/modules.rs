//! The programs and libraries that stacks have passed through.

use std::ffi::{CString, OsStr};
use std::ops::Range;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::{env, fs, path};

use framehop::ExplicitModuleSectionInfo;
use gputime_trace::{Build, Module};
use rustc_hash::FxHashMap;

use crate::os::elf::Object;
use crate::os::loaded::{self, Found};
use crate::os::memory::Peek;

/// Code in any further one counts as generated.
const MAX_MODULES: usize = 10_000;

/// How every linker starts `.eh_frame_hdr`: its version, and that a relative pointer follows.
const INDEX_START: [u8; 2] = [1, 0x1b];

pub struct Loaded {
    pub record: Module,
    pub base: usize,
    pub span: Range<usize>,
    /// Its frames are left out: it is the probe, or CPython, whose own frames stand for them.
    pub is_hidden: bool,
    /// These two point into the module, and are read only while it is on the stack.
    pub tables: framehop::Module<&'static [u8]>,
    build_id: Option<&'static [u8]>,
    name: CString,
}

#[derive(Default)]
pub struct Modules {
    /// By their span and unwind tables.
    known: FxHashMap<(Range<usize>, usize), &'static Loaded>,
    made: usize,
    /// Those that are on this stack, and so cannot be unloaded.
    current: Vec<&'static Loaded>,
}

impl Modules {
    pub fn start_stack(&mut self) {
        self.current.clear();
    }

    /// # Safety
    /// If a module holds the address, the calling thread must be running it.
    #[inline]
    pub unsafe fn holder(&mut self, address: usize, peek: Peek) -> Option<&'static Loaded> {
        let met = self.current.iter().rev().find(|module| module.span.contains(&address));
        // SAFETY: the caller's contract is the same.
        met.copied().or_else(|| unsafe { self.look_up(address, peek) })
    }

    unsafe fn look_up(&mut self, address: usize, peek: Peek) -> Option<&'static Loaded> {
        let found = loaded::find(address)?;
        // SAFETY: the caller vouches that the module stays loaded.
        let (key, name) = ((found.span(), found.unwind_index), unsafe { found.path() });
        // A library that takes the place of an unloaded one can have the same layout.
        let is_same = |known: &&Loaded| {
            let has_id = |id: &[u8]| matches!(&known.record.build, Build::Id(ours) if ours == id);
            known.name.as_c_str() == name && known.build_id.is_none_or(has_id)
        };
        let module = match self.known.get(&key).copied().filter(is_same) {
            Some(known) => known,
            None if self.made == MAX_MODULES => return None,
            None => {
                // SAFETY: as above.
                let new: &Loaded = Box::leak(Box::new(unsafe { Loaded::new(&found, peek) }?));
                self.made += 1;
                self.known.insert(key, new);
                new
            }
        };
        self.current.push(module);
        Some(module)
    }
}

impl Loaded {
    #[cold]
    unsafe fn new(found: &Found, peek: Peek) -> Option<Self> {
        // SAFETY: the caller vouches that the module is loaded.
        let info = unsafe { found.describe(peek) }?;
        // SAFETY: as above, and its bytes are read only while it is.
        let (object, build_id, sections) = unsafe {
            let object = Object::described(&info);
            let (build_id, sections) = (object.build_id(), unwind_sections(&object, found));
            (object, build_id, sections.unwrap_or_default())
        };
        let path = match object.path().to_bytes() {
            [] => env::current_exe(),
            name => path::absolute(OsStr::from_bytes(name)),
        };
        let path: PathBuf = path.unwrap_or_default();
        let stamp = || fs::metadata(&path).map_or(Build::Unknown, |file| Build::stamp(&file));
        let build = build_id.map_or_else(stamp, |id| Build::Id(id.into()));
        let (base, span) = (object.base(), found.span());
        let addresses = span.start as u64..span.end as u64;
        Some(Self {
            is_hidden: span.contains(&(is_cpython as *const ()).addr()) || is_cpython(&path),
            tables: framehop::Module::new(String::new(), addresses, base as u64, sections),
            record: Module { path: path.into_os_string().into_vec(), build },
            name: object.path().into(),
            base,
            span,
            build_id,
        })
    }
}

fn is_cpython(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().as_bytes();
    let version = name.strip_prefix(b"lib").unwrap_or(name).strip_prefix(b"python");
    version.is_some_and(|version| version.first().is_none_or(u8::is_ascii_digit))
}

/// The index is searched where it lies, so even a huge library needs no parsing in advance.
unsafe fn unwind_sections(
    object: &Object,
    found: &Found,
) -> Option<ExplicitModuleSectionInfo<&'static [u8]>> {
    // SAFETY: the caller's contract is the same.
    let bytes_from = |address| unsafe { object.bytes_from(address) };
    let index = bytes_from(found.unwind_index).filter(|index| index.starts_with(&INDEX_START))?;
    let distance = i32::from_ne_bytes(*index.get(4..)?.first_chunk()?);
    let entries = bytes_from((found.unwind_index + 4).checked_add_signed(distance as isize)?)?;
    let in_file = |bytes: &[u8]| {
        let start = (bytes.as_ptr().addr() - object.base()) as u64;
        Some(start..start + bytes.len() as u64)
    };
    Some(ExplicitModuleSectionInfo {
        eh_frame_hdr_svma: in_file(index),
        eh_frame_hdr: Some(index),
        eh_frame_svma: in_file(entries),
        eh_frame: Some(entries),
        ..Default::default()
    })
}
