//! Choosing frames, and handing them to a capture tool.
//!
//! A [`Window`] opens once its [`Trigger`]s have fired. A [`Cycle`] finds frames in a program that
//! never presents. [`Tool`] lists what can be told of them.

mod control;
mod cycle;
mod tools;
mod window;

pub use control::{Control, Request};
pub use cycle::Cycle;
pub use tools::{CudaProfiler, PROFILER_ENTRY_POINTS, RenderDoc, RgpLabels, Tool};
pub use window::{Happening, Length, Name, Trigger, Window};
