//! The records of a trace and their file.
//!
//! A trace is a directory of append-only files, one per process. `docs/trace-format.md`
//! describes the layout.

mod allowance;
mod bindings;
mod chunk;
mod columns;
mod counters;
mod executables;
mod named;
mod origin;
mod reader;
mod record;
mod rows;
mod secrets;
pub mod settings;
mod stacks;
mod units;
mod writer;

pub use bindings::*;
pub use counters::*;
pub use executables::*;
pub use origin::*;
pub use reader::{Integrity, ReadError, Reader};
pub use record::*;
pub use rows::*;
pub use secrets::{line_without_secrets, without_secrets};
pub use stacks::*;
pub use units::*;
pub use writer::{Encoder, file_header, is_segment_full};

/// The format version that this build writes, and the newest that it reads.
pub const FORMAT_VERSION: u32 = 1;

/// No shorter submission is taken for a spike. A wait this long measures its work to a few percent.
pub const SHORTEST_SPIKE: Nanos = Nanos(50_000_000);

/// The extension of the files in a trace directory.
pub const FILE_EXTENSION: &str = "gpt";

/// That of the file beside each, which has the names and lines of its native frames.
pub const SYMBOLS_EXTENSION: &str = "symbols";

/// That of a copy of one, until it is whole.
pub const UNFINISHED_EXTENSION: &str = "gpt-part";
