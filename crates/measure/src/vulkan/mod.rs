//! Markers on Vulkan queues.

mod capability;

pub use capability::{Capabilities, QueueTiming, Readout, Untimed};
