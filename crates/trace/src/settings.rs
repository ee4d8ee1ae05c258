//! The variables through which the command line configures the probe.

/// The trace directory, as an absolute path. Without it the probe does nothing.
pub const TRACE: &str = "GPUTIME_TRACE";

/// A [`Mode`](crate::Mode) by name.
pub const MODE: &str = "GPUTIME_MODE";

/// The most that sampling may add to the run, in percent.
pub const BUDGET: &str = "GPUTIME_BUDGET";

pub const DEFAULT_BUDGET_PCT: f32 = 2.0;

pub const BUDGET_RANGE_PCT: std::ops::RangeInclusive<f32> = 0.01..=100.0;

/// The name of the Vulkan layer in its manifest.
pub const VULKAN_LAYER: &str = "VK_LAYER_GPUTIME_probe";
