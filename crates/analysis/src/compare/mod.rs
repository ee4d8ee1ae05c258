//! Decides whether the runs of one side take more GPU time than those of another.
//! `docs/compare.md` explains the method.
//!
//! Each run is reduced to a few figures a row (`measure`), and a side's runs are kept together
//! (`side`). Rows are then paired (`matching`), turned into one value a run (`series`), and judged
//! by how those values differ between the sides and within them (`shift`, `gate`).

mod baseline;
mod basis;
mod error;
mod gate;
mod judge;
mod load;
mod matching;
mod measure;
mod notes;
mod order;
mod outcome;
mod precedence;
mod risk;
mod row;
mod series;
mod shift;
mod side;
mod summary;
mod sums;

pub use basis::Basis;
pub use error::Error;
pub use judge::{Options, compare};
pub use load::{load, load_both};
pub use outcome::*;
pub use risk::{Look, Risk, looks};
pub use side::{Code, Device, Reading, Row, Run, Side, Size};

/// The base's, and then the new side's.
pub type Both<T> = [T; 2];
