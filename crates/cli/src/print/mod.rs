//! Output for people and for programs.

mod bindings;
mod busy;
pub mod counters;
mod data;
mod names;
mod notes;
pub mod page;
mod ranks;
mod readings;
mod shaders;
mod summary;
mod table;
mod text;

pub use bindings::bindings;
pub use data::{csv, json};
pub use notes::missing_data;
pub use readings::has_counters;
pub use summary::{grouped, summary, uses_only_streams};
pub use text::{Sheet, counted, inert, shell_word, tell};
