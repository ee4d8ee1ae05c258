//! Reads names and lines from a program or library on this machine, and from its debug files.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use addr2line::Loader;
use gputime_trace::{Build, Module};
use memmap2::Mmap;
use object::{Object, ObjectSymbol, SymbolIndex, SymbolKind};
use serde::{Deserialize, Serialize};

use super::own::{is_condas, is_library};
use crate::names::function_name;

/// Where distributions install debug files.
const DEBUG_FOLDER: &str = "/usr/lib/debug";

/// One of the calls at an address, which may have been inlined into others.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Call {
    pub function: Option<String>,
    pub source: Option<(String, u32)>,
}

pub struct DebugInfo {
    /// The module, or its debug file.
    file: Mmap,
    /// The start, size and index of each function's symbol, in order.
    functions: Vec<(u64, u32, u32)>,
    /// Absent for a library: its lines are not asked for, and can take seconds to read.
    lines: Option<Loader>,
}

fn map(path: &Path) -> Option<Mmap> {
    // Opening a pipe would hang.
    path.is_file().then_some(())?;
    // SAFETY: linkers and installers replace such files, and do not change them in place.
    unsafe { Mmap::map(&File::open(path).ok()?) }.ok()
}

fn build_id(file: &[u8]) -> Option<&[u8]> {
    object::File::parse(file).ok()?.build_id().ok()?
}

impl DebugInfo {
    /// `None` if the file is gone, or is no longer the one that was loaded.
    pub fn open(module: &Module) -> Option<Self> {
        let path = Path::new(OsStr::from_bytes(&module.path));
        let file = map(path).filter(|file| match &module.build {
            Build::Id(id) => build_id(file) == Some(id),
            stamp => fs::metadata(path).is_ok_and(|now| Build::stamp(&now) == *stamp),
        })?;
        let wants_lines = !is_library(&path.to_string_lossy()) && !is_condas(path);
        let separate = wants_lines.then(|| debug_file(path, &file)).flatten();
        let (path, file) = separate.unwrap_or((path.into(), file));
        let object = object::File::parse(&*file).ok()?;
        let load = || Loader::new_with_sup(&path, shared_debug_file(&path, &object)).ok();
        let lines = (wants_lines && object.has_debug_symbols()).then(load).flatten();
        let symbols = if object.symbol_table().is_some() {
            object.symbols()
        } else {
            object.dynamic_symbols()
        };
        let functions =
            symbols.filter(|symbol| symbol.kind() == SymbolKind::Text && symbol.size() > 0);
        let mut functions: Vec<_> =
            functions.map(|it| (it.address(), it.size() as u32, it.index().0 as u32)).collect();
        functions.sort_unstable();
        Some(Self { file, functions, lines })
    }

    /// Innermost first. There is always one.
    pub fn calls_at(&self, address: u64) -> Vec<Call> {
        let mut calls = Vec::new();
        let mut frames = self.lines.as_ref().and_then(|lines| lines.find_frames(address).ok());
        while let Some(frame) = frames.as_mut().and_then(|frames| frames.next().ok()?) {
            calls.push(Call {
                function: frame
                    .function
                    .and_then(|name| Some(function_name(&name.raw_name().ok()?))),
                source: frame.location.and_then(|at| Some((at.file?.into(), at.line?))),
            });
        }
        let mut outermost = calls.pop().unwrap_or_default();
        // Line tables alone give a function no namespace.
        outermost.function = self.symbol_at(address).or(outermost.function);
        calls.push(outermost);
        calls
    }

    fn symbol_at(&self, address: u64) -> Option<String> {
        use object::ObjectSymbolTable;
        let before = self.functions.partition_point(|&(start, ..)| start <= address);
        let (start, size, index) = self.functions[before.checked_sub(1)?];
        let object =
            object::File::parse(&*self.file).ok().filter(|_| address - start < size.into())?;
        let table = object.symbol_table().or_else(|| object.dynamic_symbol_table())?;
        let name = table.symbol_by_index(SymbolIndex(index as usize)).ok()?.name_bytes().ok()?;
        Some(function_name(&String::from_utf8_lossy(name)))
    }
}

/// Looks where GDB does, for a module that was stripped.
fn debug_file(path: &Path, file: &[u8]) -> Option<(PathBuf, Mmap)> {
    let object = object::File::parse(file).ok().filter(|object| !object.has_debug_symbols())?;
    let (id, link) = (build_id(file), object.gnu_debuglink().ok().flatten());
    let by_id = id.and_then(<[u8]>::split_first).map(|(first, rest)| {
        let rest: String = rest.iter().map(|byte| format!("{byte:02x}")).collect();
        PathBuf::from(format!("{DEBUG_FOLDER}/.build-id/{first:02x}/{rest}.debug"))
    });
    let folder = path.canonicalize().ok()?.with_file_name("");
    let installed = Path::new(DEBUG_FOLDER).join(folder.strip_prefix("/").ok()?);
    let folders = [folder.join(".debug"), folder, installed];
    let by_link = folders.iter().filter_map(|folder| Some(folder.join(OsStr::from_bytes(link?.0))));
    let is_its = |debug: &Mmap| match id {
        Some(_) => build_id(debug) == id,
        None => link.is_some_and(|(_, checksum)| crc32fast::hash(debug) == checksum),
    };
    by_id
        .into_iter()
        .chain(by_link)
        .find_map(|path| map(&path).filter(is_its).map(|debug| (path, debug)))
}

/// What `dwz` has moved out of several debug files.
fn shared_debug_file(path: &Path, object: &object::File) -> Option<PathBuf> {
    let (name, id) = object.gnu_debugaltlink().ok()??;
    let shared = path.with_file_name("").join(OsStr::from_bytes(name));
    (build_id(&map(&shared)?) == Some(id)).then_some(shared)
}
