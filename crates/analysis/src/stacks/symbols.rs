//! The names and lines of one trace file's native frames, which are kept in a file beside it.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::{fs, io};

use gputime_trace::{Module, SYMBOLS_EXTENSION};
use rustc_hash::FxHashMap;

use super::debug_info::{Call, DebugInfo};
use super::own::is_library;
use super::{Frame, file_name};

/// A larger file is taken to be damaged.
const MOST_BYTES: u64 = 128 << 20;

type Calls = BTreeMap<u64, Vec<Call>>;

pub struct Symbols {
    path: PathBuf,
    known: FxHashMap<Module, Calls>,
    has_news: bool,
    opened: FxHashMap<Module, Option<DebugInfo>>,
    /// The user's modules that were needed and could not be read.
    pub missing: BTreeSet<String>,
}

impl Symbols {
    /// What a damaged file held is looked up afresh.
    pub fn beside(trace_file: &Path) -> Self {
        let path = trace_file.with_extension(SYMBOLS_EXTENSION);
        let is_usable = path.metadata().is_ok_and(|it| it.is_file() && it.len() <= MOST_BYTES);
        let bytes = is_usable.then(|| fs::read(&path).ok()).flatten().unwrap_or_default();
        let known: Vec<(Module, Calls)> = serde_json::from_slice(&bytes).unwrap_or_default();
        let known = known.into_iter().collect();
        Self {
            path,
            known,
            has_news: false,
            opened: FxHashMap::default(),
            missing: BTreeSet::new(),
        }
    }

    /// Innermost first.
    pub fn frames_at(&mut self, module: &Module, address: u64) -> Vec<Frame> {
        let path = String::from_utf8_lossy(&module.path).into_owned();
        let calls = self.calls_at(module, address).unwrap_or_else(|| {
            self.missing.extend((!is_library(&path)).then(|| path.clone()));
            vec![Call::default()]
        });
        let frame = |Call { function, source }| Frame {
            function: function.unwrap_or_else(|| format!("[{}]", file_name(&path))),
            source,
            code: Some((path.clone(), address)),
        };
        calls.into_iter().map(frame).collect()
    }

    fn calls_at(&mut self, module: &Module, address: u64) -> Option<Vec<Call>> {
        if let Some(calls) = self.known.get(module).and_then(|known| known.get(&address)) {
            return Some(calls.clone());
        }
        let opened = self.opened.entry(module.clone()).or_insert_with(|| DebugInfo::open(module));
        let calls = opened.as_ref()?.calls_at(address);
        self.known.entry(module.clone()).or_default().insert(address, calls.clone());
        self.has_news = true;
        Some(calls)
    }

    /// Keeps what has been looked up, so that the trace outlives the program's files.
    pub fn save(&self) -> io::Result<()> {
        if self.has_news {
            let folder = std::path::absolute(&self.path)?.with_file_name("");
            let mut file = tempfile::Builder::new().make_in(folder, crate::create_in_trace)?;
            file.write_all(&serde_json::to_vec(&Vec::from_iter(&self.known))?)?;
            file.persist(&self.path)?;
        }
        Ok(())
    }
}
