//! Turns a code object and one of its instructions into a file, a function and a line.

use gputime_trace::PythonLine;
use rustc_hash::{FxHashMap, FxHashSet};

use super::layout::{BYTES_DATA, LENGTH, Layout, OBJECT_TYPE, TEXT_STATE};
use super::line_table;
use crate::os::memory::Peek;

/// The start of a code object, with every field that we read.
pub type Header = [u8; 144];

const MAX_CHARACTERS: usize = 1024;
const MAX_LINE_TABLE_BYTES: usize = 4 << 20;

/// A cache that grows past this is emptied.
const MAX_CACHED: usize = 1 << 16;

/// Further lines are left out of stacks.
const MAX_TEXT_BYTES: usize = 16 << 20;

/// A freed code object's address is reused, but hardly with all of these.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Instruction {
    file: usize,
    name: usize,
    line_table: usize,
    first_line: i32,
    offset: usize,
}

#[derive(Default)]
pub struct Lines {
    cached: FxHashMap<(usize, Instruction), Option<&'static PythonLine>>,
    kept: FxHashSet<&'static PythonLine>,
    text_bytes: usize,
}

fn word(bytes: &[u8], offset: usize) -> Option<usize> {
    Some(usize::from_ne_bytes(*bytes.get(offset..)?.first_chunk()?))
}

pub fn type_of(header: &Header) -> Option<usize> {
    word(header, OBJECT_TYPE)
}

impl Lines {
    /// `None` for an instruction that the interpreter made up.
    pub fn at(
        &mut self,
        (layout, peek): (&Layout, Peek),
        (code, header): (usize, &Header),
        offset: usize,
    ) -> Option<&'static PythonLine> {
        let instruction = Instruction {
            file: word(header, layout.code_file)?,
            name: word(header, layout.code_name)?,
            line_table: word(header, layout.code_lines)?,
            first_line: i32::from_ne_bytes(*header[layout.code_first_line..].first_chunk()?),
            offset,
        };
        if let Some(&known) = self.cached.get(&(code, instruction)) {
            return known;
        }
        if self.cached.len() == MAX_CACHED {
            self.cached.clear();
        }
        let line = instruction.read(layout, peek).and_then(|line| self.keep(line));
        *self.cached.entry((code, instruction)).or_insert(line)
    }

    fn keep(&mut self, line: PythonLine) -> Option<&'static PythonLine> {
        self.kept.get(&line).copied().or_else(|| {
            let bytes = size_of::<PythonLine>() + line.file.len() + line.function.len();
            self.text_bytes = Some(self.text_bytes + bytes).filter(|&all| all <= MAX_TEXT_BYTES)?;
            let line: &PythonLine = Box::leak(Box::new(line));
            self.kept.insert(line);
            Some(line)
        })
    }
}

impl Instruction {
    #[cold]
    fn read(self, layout: &Layout, peek: Peek) -> Option<PythonLine> {
        let length = usize::from_ne_bytes(peek.array(self.line_table.wrapping_add(LENGTH))?);
        let mut table = vec![0; length.min(MAX_LINE_TABLE_BYTES)];
        peek.fill(self.line_table.wrapping_add(BYTES_DATA), &mut table)?;
        let find = if layout.minor == 10 { line_table::in_pairs } else { line_table::in_locations };
        let line = find(&table, self.offset)?.saturating_add(self.first_line.into());
        Some(PythonLine {
            file: text(layout, peek, self.file)?,
            function: text(layout, peek, self.name)?,
            line: line.try_into().ok()?,
        })
    }
}

/// A byte of a path that is not UTF-8 becomes U+FFFD.
fn text(layout: &Layout, peek: Peek, string: usize) -> Option<String> {
    let header = peek.array::<{ TEXT_STATE + 1 }>(string)?;
    let state = header[TEXT_STATE];
    let (width, is_compact, is_ascii) =
        (usize::from(state >> 2 & 7), state & 32 != 0, state & 64 != 0);
    if !is_compact || ![1, 2, 4].contains(&width) {
        return Some(String::new());
    }
    let mut units = vec![0; word(&header, LENGTH)?.min(MAX_CHARACTERS) * width];
    peek.fill(string + if is_ascii { layout.text_ascii } else { layout.text_other }, &mut units)?;
    let number = |unit: &[u8]| unit.iter().rfold(0, |value, &byte| value << 8 | u32::from(byte));
    let character = |unit| char::from_u32(number(unit)).unwrap_or(char::REPLACEMENT_CHARACTER);
    Some(units.chunks(width).map(character).collect())
}
