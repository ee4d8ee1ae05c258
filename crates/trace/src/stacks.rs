//! Where in the program commands were given, and where it waited.

use serde::{Deserialize, Serialize};

use crate::{HostCall, ModuleId, Nanos, Slice, StackFrameId, StackId};

/// No stack has more frames.
pub const MAX_STACK_FRAMES: usize = 1024;

/// A stack is never less likely to be taken than one in two to this power.
pub const MAX_HALVINGS: u8 = 24;

/// The first three define the next id of their kind in the segment.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Stacks {
    Module(Module),
    Frame(StackFrame),
    /// Innermost first. It is empty if it could not be read.
    Stack(Vec<StackFrameId>),
    /// One for each sample of the next [`Timings`](crate::Timings), unless its draw failed.
    OfSamples(Vec<Option<Taken<StackId>>>),
    Wait(Wait<StackId>),
}

/// A program or library, as it was loaded.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Module {
    pub path: Vec<u8>,
    pub build: Build,
}

/// Tells a file from others that have had its path.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Build {
    Id(Vec<u8>),
    /// For a file that has no build id.
    Stamp {
        bytes: u64,
        modified_unix_ns: u64,
    },
    Unknown,
}

impl Build {
    pub fn stamp(file: &std::fs::Metadata) -> Self {
        let age = file.modified().ok().and_then(|at| at.duration_since(std::time::UNIX_EPOCH).ok());
        Self::Stamp {
            bytes: file.len(),
            modified_unix_ns: age.unwrap_or_default().as_nanos() as u64,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum StackFrame {
    /// The address is inside the call instruction, as the module's file numbers it.
    Native {
        module: ModuleId,
        address: u64,
    },
    Python(PythonLine),
    /// Code that is in no module, as a JIT's is.
    Generated,
    /// Frames that were left out, as there were too many.
    Cut,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct PythonLine {
    pub file: String,
    pub function: String,
    pub line: u32,
}

/// The stack of a timed command.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Taken<S> {
    pub stack: S,
    /// Once the command was to be timed, its stack had a chance of one in two to this power.
    pub halvings: u8,
    /// That draw was made once for all the executions of a recorded command.
    pub is_lasting: bool,
}

impl<S> Taken<S> {
    pub fn chance(&self) -> f64 {
        0.5f64.powi(self.halvings.into())
    }
}

/// One of the calls that a [`HostTime`](crate::HostTime) sums up.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Wait<S> {
    pub stack: S,
    pub call: HostCall,
    pub slice: Slice,
    pub frame: u64,
    pub took: Nanos,
    /// With which it was drawn. Never zero.
    pub probability: f32,
}
