//! One conformance suite for the event library, and a rig for each API to run it on.
//!
//! The table of outcomes is printed. The other parts check themselves, and print what they found.

mod benches;
mod cost;
mod counters;
mod events;
mod foreign;
mod gl;
mod load;
mod opencl;
mod rig;
mod streams;
mod table;
mod tasks;
mod tools;
mod vulkan;

use anyhow::Result;
use clap::{Args, ValueEnum};

use self::rig::Rig;
use crate::streams::Api as Streams;

#[derive(Args)]
pub struct Options {
    api: Api,
    part: Part,
    /// For `across`, the API that waits. For `capture`, the tool. For `counters`, the check
    other: Option<String>,
    #[command(flatten, next_help_heading = "For `load`")]
    load: load::Load,
}

#[derive(Clone, Copy, ValueEnum)]
enum Api {
    Vulkan,
    Cuda,
    Hip,
    Opencl,
    /// On queues that have profiling off
    PlainOpencl,
    Gl,
}

#[derive(Clone, Copy, ValueEnum)]
enum Part {
    /// The outcome of each call in each state
    Table,
    /// The same from the driver's own events, on CUDA and HIP
    NativeTable,
    Waits,
    Mistakes,
    Times,
    Churn,
    /// A queue of another API waits
    Across,
    Tasks,
    /// Tasks that are pending at a reset
    ResetTasks,
    Bench,
    /// Counter sessions
    Counters,
    /// What only this API has
    Peculiar,
    /// Work in scopes and frames, to be recorded
    Scopes,
    /// Frames 2 and 3 of 6 go to a tool
    Capture,
    /// Print as JSON what events cost beside the API's own
    Cost,
    /// Print as JSON what `bench` reads beside the API's own figures
    Accuracy,
    /// The second process of CUDA's `peculiar`
    Opener,
    /// Heavy and plain use, for the stress tests
    Load,
}

fn rig(api: Api) -> Result<Box<dyn Rig>> {
    Ok(match api {
        Api::Vulkan => Box::new(vulkan::Vulkan::new()?),
        Api::Cuda => Box::new(streams::Streams::new(Streams::Cuda)?),
        Api::Hip => Box::new(streams::Streams::new(Streams::Hip)?),
        Api::Opencl => Box::new(opencl::OpenCl::new(true)?),
        Api::PlainOpencl => Box::new(opencl::OpenCl::new(false)?),
        Api::Gl => Box::new(gl::Gl::new()?),
    })
}

pub fn run(options: &Options) -> Result<()> {
    if let Part::Load = options.part {
        return options.load.run(|| match options.api {
            Api::Gl => Ok(Box::new(gl::Gl::without_stalls()?)),
            api => rig(api),
        });
    }
    let (rig_of_api, other) = (rig(options.api)?, options.other.as_deref().unwrap_or_default());
    let one = &*rig_of_api;
    match options.part {
        Part::Table => table::print(one, &table::Library),
        Part::NativeTable => table::print(one, &*one.native_events()?),
        Part::Waits => events::waits(one),
        Part::Mistakes => events::mistakes(one),
        Part::Times => events::times(one),
        Part::Churn => events::churn(one),
        Part::Across => {
            events::across(one, &*rig(Api::from_str(other, true).map_err(anyhow::Error::msg)?)?)
        }
        Part::Tasks => tasks::life(one),
        Part::ResetTasks => tasks::reset(one),
        Part::Bench => benches::check(one),
        Part::Counters => counters::check(one, other),
        Part::Peculiar => one.check_peculiarities(),
        Part::Scopes => tools::scopes(one),
        Part::Capture => tools::capture(one, other),
        Part::Cost => cost::print(one),
        Part::Accuracy => benches::print_accuracy(one),
        Part::Opener => streams::open_event(one, other),
        Part::Load => unreachable!("it makes its own rigs"),
    }
}
