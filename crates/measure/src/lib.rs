//! GPU markers, and what each device can measure.
//!
//! Drivers are called through tables that the caller supplies, so a layer can use this crate
//! without re-entering its own hooks.

pub mod vulkan;
