//! Keeps what a file makes its readers hold in proportion to the file's size.
//!
//! Compression and repeat counts let a few bytes claim gigabytes. Samples are summed as they pass,
//! so they are free; definitions and frames are kept, so they are charged.

use std::collections::HashMap;

use crate::{Bindings, Key, ProgramId, ReadError, Record, SiteId, StackFrame, Stacks, Subject};

const FREE_BYTES: u64 = 16 << 20;
const BYTES_PER_STORED_BYTE: u64 = 1000;

/// Beyond a record's own bytes.
const PER_RECORD: usize = 128;
const PER_FRAME: usize = 64;

/// Of a record that is kept.
pub const MAX_DEFINITION_LEN: usize = 2 << 20;

/// Of a text that any number of rows can repeat. The probe cuts them at 1,024 bytes.
const MAX_TITLE_LEN: usize = 8 << 10;

/// Names in a program's code can be longer. Each key or stack that uses one is charged this part.
const PART_OF_NAME: usize = 8;

#[derive(Default)]
pub struct Allowance {
    spent: u64,
    /// The length of each label's whole path, in this segment.
    paths: Vec<usize>,
    /// The lengths of its modules, and of its stacks' frames with their modules.
    modules: Vec<usize>,
    stack_frames: Vec<usize>,
    long_names: HashMap<ProgramId, usize>,
    sites_with_long_names: HashMap<SiteId, usize>,
}

/// Whether a record is a list that readers use up as they go.
pub fn is_streamed(record: &Record) -> bool {
    matches!(
        record,
        Record::Timings(_)
            | Record::Runs(..)
            | Record::Rows(_)
            | Record::Counts(_)
            | Record::Bytes(_)
            | Record::Frames(_)
    )
}

impl Allowance {
    /// `length` is the record's, and `stored` that of the file so far.
    pub fn charge(&mut self, record: &Record, length: usize, stored: u64) -> Result<(), ReadError> {
        let title_length = match record {
            Record::Process(process) => process.host.len(),
            Record::Label(_)
            | Record::Pass(_)
            | Record::Device(_)
            | Record::Queue(_)
            | Record::Thread(_) => length,
            _ => 0,
        };
        if title_length > MAX_TITLE_LEN {
            return Err(ReadError::TooLarge("a label or a name of over 8 KiB"));
        }
        self.spent += self.cost(record, length) as u64;
        if self.spent > FREE_BYTES + stored * BYTES_PER_STORED_BYTE {
            return Err(ReadError::TooLarge("far more names or frames than its size allows"));
        }
        Ok(())
    }

    fn cost(&mut self, record: &Record, length: usize) -> usize {
        let repeated = match record {
            Record::Counts(counts)
            | Record::Bytes(counts)
            | Record::Bindings(Bindings::Counts(counts)) => {
                return counts.frames.saturating_sub(1) as usize * PER_FRAME;
            }
            Record::Frames(frames) => return frames.ends.len() * PER_FRAME,
            Record::Timings(_) | Record::Runs(..) | Record::Rows(_) | Record::Enqueued(_) => {
                return 0;
            }
            Record::Stacks(Stacks::OfSamples(_) | Stacks::Wait(_)) => return 0,
            Record::Stacks(definition) => self.repeated_in(definition, length),
            Record::Process(_) => {
                (self.paths, self.modules, self.stack_frames) = Default::default();
                0
            }
            Record::Label(label) => {
                let above = label.parent.and_then(|parent| self.paths.get(parent.0 as usize));
                let path = above.unwrap_or(&0) + label.text.len();
                self.paths.push(path);
                path
            }
            Record::Program(program) if length > MAX_TITLE_LEN => {
                self.long_names.insert(program.id, length);
                0
            }
            Record::Site(site) => {
                let name = self.long_names.get(&site.program);
                self.sites_with_long_names.extend(name.map(|&name| (site.id, name)));
                0
            }
            Record::Key(Key { subject: Subject::Command(site), .. }) => {
                self.sites_with_long_names.get(site).unwrap_or(&0) / PART_OF_NAME
            }
            _ => 0,
        };
        PER_RECORD + length + repeated
    }

    fn repeated_in(&mut self, definition: &Stacks, length: usize) -> usize {
        let find = |lengths: &[usize], id: u32| lengths.get(id as usize).copied().unwrap_or(0);
        match definition {
            Stacks::Module(_) => self.modules.push(length),
            Stacks::Frame(StackFrame::Native { module, .. }) => {
                let module = find(&self.modules, module.0);
                self.stack_frames.push(module);
                return module;
            }
            Stacks::Frame(_) => self.stack_frames.push(length),
            Stacks::Stack(frames) => {
                let names: usize = frames.iter().map(|id| find(&self.stack_frames, id.0)).sum();
                return names / PART_OF_NAME + frames.len() * size_of::<usize>();
            }
            Stacks::OfSamples(_) | Stacks::Wait(_) => {}
        }
        0
    }
}
