//! Names, files and plans, on a device that exists only as a list of counters.

mod device;
mod files;
mod fuzz;
mod names;
mod plans;
