//! The shared object that runs inside the profiled program.
//!
//! Hooks, one folder per API, describe each submission as [`work`] and hand it to the session.
//! One [`sampler`] decides what they time, and one collector thread writes the trace.

mod catalog;
mod collector;
mod handle_map;
mod inbox;
mod os;
pub mod sampler;
mod session;
mod submission;
mod tally;
mod vulkan;
mod work;
