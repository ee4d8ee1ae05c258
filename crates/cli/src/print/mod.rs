//! Output for people and for programs.

mod bindings;
mod busy;
pub mod counters;
mod data;
mod health;
mod lines;
pub mod names;
mod notes;
pub mod page;
mod ranks;
mod readings;
mod shaders;
mod summary;
pub mod table;
pub mod text;

pub use bindings::bindings;
pub use data::{csv, json};
pub use health::health;
pub use names::row_names;
pub use notes::missing_data;
pub use readings::has_counters;
pub use summary::{grouped, summary, uses_only_streams};
pub use table::{ABSENT, interval as interval_cell, total as total_cell};
pub use text::{Sheet, counted, inert, shell_word, tell};
pub use text::{duration, number, shorten, width};
