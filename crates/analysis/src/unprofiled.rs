//! The 32-bit programs that ran. The probe cannot enter one, so a stub leaves an empty file.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use crate::NoticeSummary;

/// What follows the program's name in that of its file.
pub const SUFFIX: &str = ".gpt-32-bit";

const MOST_NAMES: usize = 5;

fn program_of(file: &Path) -> Option<String> {
    file.file_name()?.to_string_lossy().strip_suffix(SUFFIX).map(String::from)
}

/// Whether an entry of a trace folder stands for such a program.
pub fn is_mark(file: &Path) -> bool {
    program_of(file).is_some() && file.is_file()
}

pub fn notice(traces: &[impl AsRef<Path>]) -> Option<NoticeSummary> {
    let entries = traces.iter().flat_map(fs::read_dir).flatten().flatten();
    let programs: BTreeSet<_> = entries.filter_map(|entry| program_of(&entry.path())).collect();
    let names = Vec::from_iter(programs.iter().take(MOST_NAMES).map(String::as_str)).join(", ");
    let text = match programs.len() {
        0 => return None,
        1 => format!("{names} is a 32-bit program, and was not profiled"),
        2..=MOST_NAMES => format!("{names} are 32-bit programs, and were not profiled"),
        all => format!("{all} programs are 32-bit, and were not profiled: {names} and more"),
    };
    let count = programs.len() as u64;
    Some(NoticeSummary { topic: "32_bit", count, text, remedy: None, minor: false })
}
