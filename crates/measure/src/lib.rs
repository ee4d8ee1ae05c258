//! GPU markers, and what each device can measure.
//!
//! Drivers are called through tables that the caller supplies, so a layer can use this crate
//! without re-entering its own hooks.

#[doc(hidden)]
pub mod sync;
pub mod vulkan;

/// How markers outside a pass behave on a device, relative to what an empty pair of them reads.
#[derive(Clone, Copy, Debug)]
pub struct MarkerModel {
    /// A pair round a command reads this many empty pairs too long. Call that one marker cost.
    pub beside_command: f32,
    /// The relative uncertainty of that.
    pub doubt: f32,
    /// The marker costs that timing one command adds to the run, its barriers included.
    pub per_command: f32,
    /// The marker costs that copying the readings on the GPU adds to a submission.
    pub per_copy: f32,
}
