//! Keeps each distinct stack once, for good, so that the collector reads them with no lock.

use std::ptr;

use gputime_trace::PythonLine;
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::modules::Loaded;

/// Past this many frames in all, new stacks are shortened; past the second, they are unknown.
const MAX_WHOLE_FRAMES: usize = 1 << 19;
const MAX_FRAMES: usize = 1 << 20;

/// What a shortened stack keeps: its innermost Python frames, or if it has none, native ones.
const SHORT_PYTHON: usize = 24;
const SHORT_NATIVE: usize = 8;

#[derive(Clone, Copy)]
pub enum Frame {
    /// With the address as the module's file numbers it.
    Native(&'static Loaded, usize),
    Python(&'static PythonLine),
    Generated,
    Cut,
}

impl Frame {
    pub fn identity(self) -> [usize; 2] {
        match self {
            Self::Native(module, address) => [ptr::from_ref(module).addr(), address],
            Self::Python(line) => [ptr::from_ref(line).addr(), 0],
            Self::Generated => [0, 0],
            Self::Cut => [0, 1],
        }
    }
}

/// Innermost first.
pub struct Stack(pub &'static [Frame]);

impl std::fmt::Debug for Stack {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "a stack of {} frames", self.0.len())
    }
}

pub static UNKNOWN: Stack = Stack(&[]);

#[derive(Default)]
pub struct Table {
    by_hash: FxHashMap<u64, &'static Stack>,
    frames: usize,
}

impl Table {
    pub fn intern(&mut self, frames: &mut Vec<Frame>) -> &'static Stack {
        self.find_or_add(frames, MAX_WHOLE_FRAMES).unwrap_or_else(|| {
            let is_python = |frame: &Frame| matches!(frame, Frame::Python(_));
            let has_python = frames.iter().any(is_python);
            frames.retain(|frame| is_python(frame) == has_python);
            frames.truncate(if has_python { SHORT_PYTHON } else { SHORT_NATIVE });
            frames.push(Frame::Cut);
            self.find_or_add(frames, MAX_FRAMES).unwrap_or(&UNKNOWN)
        })
    }

    fn find_or_add(&mut self, frames: &[Frame], limit: usize) -> Option<&'static Stack> {
        let mix = |hash, frame: &Frame| {
            xxh3_64_with_seed(frame.identity().map(usize::to_ne_bytes).as_flattened(), hash)
        };
        let hash = frames.iter().fold(0, mix);
        self.by_hash.get(&hash).copied().or_else(|| {
            self.frames = Some(self.frames + frames.len()).filter(|&all| all <= limit)?;
            Some(
                *self
                    .by_hash
                    .entry(hash)
                    .or_insert(Box::leak(Box::new(Stack(frames.to_vec().leak())))),
            )
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn endless_new_stacks_take_bounded_memory_and_keep_their_innermost_lines() {
        let line = |line| PythonLine { file: String::new(), function: String::new(), line };
        let lines = [1, 2].map(|number| Frame::Python(Box::leak(Box::new(line(number)))));
        let (mut table, mut rng) = (Table::default(), fastrand::Rng::with_seed(1));
        let mut lengths = Vec::new();
        for _ in 0..30_000 {
            let mut frames: Vec<_> = (0..100).map(|_| lines[rng.usize(..2)]).collect();
            let innermost = frames[0].identity();
            let Stack(kept) = table.intern(&mut frames);
            assert!(kept.first().is_none_or(|frame| frame.identity() == innermost));
            lengths.push(kept.len());
        }
        lengths.dedup();
        assert_eq!(lengths[..3], [100, SHORT_PYTHON + 1, 0]);
        assert!(table.frames <= MAX_FRAMES);
    }
}
