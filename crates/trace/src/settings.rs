//! The variables through which the command line configures the probe.

/// The trace directory, as an absolute path. Without it the probe does nothing.
pub const TRACE: &str = "GPUTIME_TRACE";

/// The probe's path, by which a program's copy of the library finds it.
pub const PROBE: &str = "GPUTIME_PROBE";

/// A [`Mode`](crate::Mode) by name.
pub const MODE: &str = "GPUTIME_MODE";

/// The most that sampling may add to the run, in percent.
pub const BUDGET: &str = "GPUTIME_BUDGET";

/// The [`Api`](crate::Api)s to record, by name and with commas between. Without it, all.
pub const APIS: &str = "GPUTIME_API";

/// The name of a label, range, mark, pipeline or kernel whose end is the end of a frame. A last `*` stands for any
/// text. A C++ kernel goes by its bare identifier.
pub const FRAME_MARKER: &str = "GPUTIME_FRAME_MARKER";

/// The first frame to record, and how many.
pub const START: &str = "GPUTIME_START";
pub const COUNT: &str = "GPUTIME_COUNT";

/// When to start recording, and for how long. These and all other times are in nanoseconds.
pub const DELAY: &str = "GPUTIME_DELAY";
pub const DURATION: &str = "GPUTIME_DURATION";

/// When the program started, on the wall clock. Without it, a delay counts from the probe's start.
pub const STARTED: &str = "GPUTIME_STARTED";

/// `always` or `auto`: whether upload-compute-readback cycles are frames, or are so only in a
/// program that has no others.
pub const FRAME_CYCLE: &str = "GPUTIME_FRAME_CYCLE";

/// The absolute path of the FIFO that asks for frames.
pub const CONTROL: &str = "GPUTIME_CONTROL";

/// Set to anything, it lets the program's `cuProfilerStart` ask for frames.
pub const PROFILER_API: &str = "GPUTIME_PROFILER_API";

/// How much a flight recorder keeps.
pub const KEEP_LAST: &str = "GPUTIME_KEEP_LAST";

/// The time of a frame that sets off a flight recorder or a capture.
pub const SLOWER_THAN: &str = "GPUTIME_SLOWER_THAN";

/// The name of a label that sets off a capture.
pub const LABEL: &str = "GPUTIME_LABEL";

/// The tool that gets the chosen frames, in place of recording them, and where it is to write.
pub const TOOL: &str = "GPUTIME_TOOL";
pub const TOOL_OUTPUT: &str = "GPUTIME_TOOL_OUTPUT";

/// `gpu` or `cpu`, for `gputime measure`: the clock of its rows. Frames then end at acquires.
pub const MEASURE: &str = "GPUTIME_MEASURE";

/// How many row starts share a pair of markers.
pub const INTERVAL: &str = "GPUTIME_INTERVAL";

/// The absolute path of a folder, in which each shader is saved under its id.
pub const DUMP_SHADERS: &str = "GPUTIME_DUMP_SHADERS";

/// Set to anything, it has the driver's statistics of each pipeline recorded.
pub const SHADER_STATS: &str = "GPUTIME_SHADER_STATS";

/// Set to anything, it has the buffers and images of each kernel recorded.
pub const BINDINGS: &str = "GPUTIME_BINDINGS";

/// Set to anything, it keeps call stacks from being taken.
pub const NO_STACKS: &str = "GPUTIME_NO_STACKS";

/// The counters and presets to collect, with commas between.
pub const COUNTERS: &str = "GPUTIME_COUNTERS";

/// The name of the kernels or pipelines that get counters. A last `*` stands for any text.
pub const COUNTERS_ONLY: &str = "GPUTIME_COUNTERS_ONLY";

/// A private folder, in which passes are kept from one run of the program to the next.
pub const COUNTERS_STATE: &str = "GPUTIME_COUNTERS_STATE";

/// Set to anything, it keeps the probe from acting in a process.
pub const DISABLE: &str = "GPUTIME_DISABLE";

pub const DEFAULT_BUDGET_PCT: f32 = 2.0;

pub const BUDGET_RANGE_PCT: std::ops::RangeInclusive<f32> = 0.01..=100.0;

/// The name of the Vulkan layer in its manifest.
pub const VULKAN_LAYER: &str = "VK_LAYER_GPUTIME_probe";
