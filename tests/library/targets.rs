//! The drivers that the library runs on.

use gputime_tests::{Driver, Program, Streams};

use crate::gl::stack::Stack;
use crate::opencl::platform::{Platform, Workshop};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Target {
    Vulkan,
    OldVulkan,
    Cuda,
    Hip,
    OpenCl,
    /// On queues that have profiling off.
    PlainOpenCl,
    OldOpenCl,
    Gl,
    RecentGl,
}

/// A program, and the folders that its drivers are found by.
pub struct Setup {
    pub program: Program,
    pub streams: Streams,
    pub workshop: Workshop,
}

pub fn is_software() -> bool {
    Driver::chosen() != Driver::Machine
}

impl Target {
    pub fn api(self) -> &'static str {
        match self {
            Self::Vulkan | Self::OldVulkan => "vulkan",
            Self::Cuda => "cuda",
            Self::Hip => "hip",
            Self::OpenCl | Self::OldOpenCl => "opencl",
            Self::PlainOpenCl => "plain-opencl",
            Self::Gl | Self::RecentGl => "gl",
        }
    }

    /// `gputime-workload library`, with these words after the API.
    pub fn workload(self, words: &str) -> Option<Setup> {
        self.run(Program::workload(&format!("library {} {words}", self.api())))
    }

    /// `None` is a skip. A machine's own driver has no older or newer twin.
    pub fn run(self, program: Program) -> Option<Setup> {
        let is_twin = matches!(self, Self::OldVulkan | Self::OldOpenCl | Self::RecentGl);
        (is_software() || !is_twin).then_some(())?;
        let (streams, workshop) = (Streams::new()?, Workshop::new());
        let program = match self {
            Self::Vulkan => program,
            // Its validation layer hangs on a semaphore that the host has yet to signal.
            Self::OldVulkan => program.driver(Driver::Old).without_validation(),
            Self::Cuda | Self::Hip => streams.run(program),
            Self::OpenCl | Self::PlainOpenCl => workshop.on(Platform::first()[0], program)?,
            Self::OldOpenCl => workshop.on(Platform::OldPocl, program)?,
            Self::Gl => Stack::usual().run(program)?,
            Self::RecentGl => Stack::Recent.run(program)?,
        };
        Some(Setup { program, streams, workshop })
    }
}
