//! The project's chores, run as `cargo xtask COMMAND`.

mod bench;
mod bundle;
mod demo;
mod dist;
mod page;
mod registry;
mod setup;
mod shell;
mod test;

use std::process::ExitCode;

use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask", about)]
enum Task {
    /// Profile a bundled program, on this machine's GPU or else on a software driver
    Demo,
    /// Install what the tests need, then run the format and lint checks and all tests
    Test(test::Options),
    /// Measure what profiling costs, in paired runs
    Bench(Box<bench::Options>),
    /// Build an archive of the command and the C library, and the Python wheel, into dist/
    Dist(dist::Options),
    /// Make target/gpu-bundle: the tests and benchmarks, for a GPU machine with no Rust
    GpuBundle(bundle::Options),
    /// Regenerate the probe's table of Vulkan commands
    Registry(registry::Options),
}

fn main() -> ExitCode {
    let outcome = match Task::parse() {
        Task::Demo => demo::run(),
        Task::Test(options) => test::run(&options),
        Task::Bench(options) => bench::run(&options),
        Task::Dist(options) => dist::run(&options),
        Task::GpuBundle(options) => bundle::run(&options),
        Task::Registry(options) => registry::run(&options),
    };
    if let Err(error) = &outcome {
        eprintln!("xtask: {error:#}");
    }
    ExitCode::from(u8::from(outcome.is_err()))
}
