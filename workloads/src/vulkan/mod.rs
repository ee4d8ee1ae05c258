//! Just enough of a wrapper to keep the workloads short. A [`Gpu`] destroys everything made
//! through it, and images stay in the general layout.

mod canvas;
mod commands;
mod device;
mod feature;
mod frames;
mod instance;
mod memory;
mod pipeline;

pub use vulkanalia::Version;
pub use vulkanalia::prelude::v1_3::*;

pub use self::canvas::*;
pub use self::commands::*;
pub use self::device::*;
pub use self::feature::*;
pub use self::frames::*;
pub use self::instance::*;
pub use self::memory::*;
pub use self::pipeline::*;

/// The machine lacks something that a workload needs.
#[derive(Debug)]
pub struct Unsupported(String);

impl std::fmt::Display for Unsupported {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "this needs {}", self.0)
    }
}

impl std::error::Error for Unsupported {}

pub fn unsupported(what: impl ToString) -> anyhow::Error {
    Unsupported(what.to_string()).into()
}

pub fn require(present: bool, what: impl ToString) -> anyhow::Result<()> {
    if present { Ok(()) } else { Err(unsupported(what)) }
}

pub fn bytes_of(words: &[u32]) -> &[u8] {
    unsafe { std::slice::from_raw_parts(words.as_ptr().cast(), size_of_val(words)) }
}
