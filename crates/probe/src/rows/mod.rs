//! The rows of an exhaustive mode, for every API.
//!
//! The [`Splitter`] says where one starts. A row is timed in *parts*, as a pair of markers cannot
//! cross some lines: a subpass, a label where commands are to keep theirs, a piece of a batch.

mod log;
mod splitter;

use gputime_trace::{EventType, Mode};

pub use log::{Entry, Part, RowLog};
pub use splitter::{Splitter, Start};

use crate::catalog::Program;

#[derive(Clone, Copy)]
pub struct Rules {
    pub mode: Mode,
    /// How many row starts are merged.
    pub interval: u32,
    /// Rows have the time at which they were recorded, and nothing is timed.
    pub on_host: bool,
}

/// What gets a pair of markers.
#[derive(Clone, Copy, PartialEq)]
pub enum Grain {
    Command,
    /// Consecutive commands of one program, which are one sample.
    Run,
    /// A pass, or some of the work between two, which stands in for its commands.
    Pass,
    /// A row, which is no sample.
    Row,
    /// A batch, so nothing is added inside one.
    Batch,
    Nothing,
}

impl Rules {
    pub fn grain(self) -> Grain {
        match self.mode {
            _ if self.on_host => Grain::Nothing,
            Mode::Submit | Mode::Frame => Grain::Batch,
            _ if self.interval > 1 => Grain::Row,
            Mode::Shader => Grain::Run,
            Mode::Pass => Grain::Pass,
            Mode::Command | Mode::Sample => Grain::Command,
        }
    }
}

impl Grain {
    pub fn is_inside_batches(self) -> bool {
        !matches!(self, Self::Batch | Self::Nothing)
    }
}

/// A draw, dispatch or transfer.
#[derive(Clone, Copy)]
pub struct Event {
    pub kind: EventType,
    pub count: u64,
    pub program: &'static Program,
    pub in_pass: bool,
}
