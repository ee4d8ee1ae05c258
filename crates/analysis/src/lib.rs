//! Turns traces into estimates and groups. `docs/estimates.md` explains the method.
//!
//! Each file is scanned into sums (`scan`), which are settled into one process's rows (`settle`);
//! the processes are then merged into a [`Report`] (`merge`).

mod bindings;
mod by_frame;
pub mod compare;
mod context;
mod counters;
pub mod estimate;
pub mod events;
mod files;
mod frames;
mod gpu;
mod grouping;
mod health;
mod hints;
mod histogram;
pub mod intel;
mod limit;
mod lines;
pub mod live;
mod merge;
mod names;
mod query;
mod ranks;
mod read_ahead;
mod remarks;
mod report;
mod row_limit;
mod rows;
mod scan;
mod settle;
mod shaders;
mod shares;
pub mod stacks;
mod steady;
pub mod unprofiled;
mod waits;

pub use counters::Counters;
pub use files::{Error, analyse, create_in_trace, find_files, is_trace_file, window_start};
pub use frames::{SLOW_FACTOR, lead_up};
pub use health::{Clock, HEALTH_EXTENSION, Health, Maker, Monitored, is_health_file};
pub use histogram::Histogram;
pub use limit::{Evidence, Limit};
pub use names::{short_name, short_names};
pub use query::{Dimension, Filter, Query};
pub use remarks::Remarks;
pub use report::*;
pub use shaders::Statistics;
