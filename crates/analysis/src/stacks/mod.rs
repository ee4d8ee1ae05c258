//! Call stacks: their names and lines, and which frame of each is the user's own.

mod debug_info;
mod own;
mod symbols;
mod times;

use std::path::Path;
use std::sync::Arc;

use gputime_trace::PythonLine;
pub use own::own_frame;
pub use symbols::Symbols;
pub use times::{StackTime, stack_times};

/// What a row has for a line or a function where its commands have no stack.
pub const UNKNOWN: &str = "(unknown)";

/// Outermost first, with a frame for each inlined call.
pub type CallStack = Arc<[Arc<Frame>]>;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Frame {
    /// Without parameters and template arguments. Where it is unknown, its module in brackets.
    pub function: String,
    /// The source file and the line.
    pub source: Option<(String, u32)>,
    /// Of native code: the path of its program or library, and the call's address in that file.
    pub code: Option<(String, u64)>,
}

impl Frame {
    pub(crate) fn python(PythonLine { file, function, line }: PythonLine) -> Self {
        Self { function, source: Some((file, line)), code: None }
    }

    /// `file:line`, or for want of that `function (module+0xaddress)`.
    pub fn line(&self) -> String {
        match (&self.source, &self.code) {
            (Some((file, line)), _) => format!("{file}:{line}"),
            (None, Some((module, address))) => {
                let place = format!("{}+{address:#x}", file_name(module));
                if self.has_name() { format!("{} ({place})", self.function) } else { place }
            }
            (None, None) => self.function.clone(),
        }
    }

    /// For a flame graph: the function, with the line if that is known.
    pub fn title(&self) -> String {
        match &self.source {
            Some((file, line)) => format!("{} ({}:{line})", self.function, file_name(file)),
            None => self.function.clone(),
        }
    }

    pub fn has_name(&self) -> bool {
        !self.function.starts_with('[')
    }
}

fn file_name(path: &str) -> &str {
    Path::new(path).file_name().and_then(|name| name.to_str()).unwrap_or(path)
}
