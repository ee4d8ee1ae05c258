//! All end-to-end tests, as one binary that also runs from the GPU bundle.

mod drivers;
mod processes;
mod programs;
mod vulkan;
