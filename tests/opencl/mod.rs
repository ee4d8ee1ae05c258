//! OpenCL, on two versions of PoCL or on the machine's own platform.

mod commands;
mod disguise;
mod events;
mod lifetimes;
mod options;
mod platform;
mod queues;
mod run;
