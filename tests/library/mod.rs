//! The event library: one suite on every driver, and then its packages.

mod conformance;
mod counters;
mod packages;
pub mod targets;
mod tools;
