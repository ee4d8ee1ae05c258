//! Markers on Vulkan queues.
//!
//! [`Markers`] writes timestamps into a command buffer, with queries from a [`MarkerPool`]. Each
//! time that buffer is submitted, a [`Readback`] brings their readings to the host.

mod capability;
mod marker;
mod pool;
mod readback;

use vulkanalia::vk;

pub use capability::{Capabilities, QueueTiming, Readout, Untimed};
pub use marker::{Marker, Markers, Placement};
pub use pool::{MarkerPool, created};
pub use readback::{Readback, Readings};

/// A device, and the table through which to call it.
pub struct Gpu {
    pub handle: vk::Device,
    pub commands: vk::DeviceCommands,
    pub capabilities: Capabilities,
}

/// Turns a result code into a `Result`. Codes that are not errors count as success.
pub fn checked(result: vk::Result) -> Result<(), vk::Result> {
    if result.as_raw() < 0 { Err(result) } else { Ok(()) }
}
