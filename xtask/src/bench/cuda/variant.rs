//! The ways in which a workload is run.

use clap::ValueEnum;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Variant {
    #[value(hide = true)]
    Bare,
    /// gputime's default mode
    Sample,
    /// The same, without call stacks
    NoStacks,
    /// gputime, timing every command
    Command,
    /// gputime, outside the frames that it is to time
    Waiting,
    /// Nsight Systems, tracing CUDA and nothing else
    Nsys,
    /// Triton's profiler
    Proton,
    /// torch.profiler, with GPU activity only
    TorchProfiler,
    /// torch.profiler, with Python's stacks
    TorchStacks,
    /// CUPTI's records of kernels and nothing else, which is the reference
    Cupti,
    /// The default mode and the reference in one process
    SampleCupti,
    /// The default mode and torch.profiler in one process
    SampleTorch,
    /// `--mode command` in a process that later starts torch.profiler
    CommandTorch,
}

impl Variant {
    pub const PEERS: [Self; 3] = [Self::Nsys, Self::Proton, Self::TorchProfiler];

    /// The mode of gputime, if it is in use.
    pub fn mode(self) -> Option<&'static str> {
        match self {
            Self::Sample | Self::SampleCupti | Self::SampleTorch => Some("sample"),
            Self::NoStacks => Some("sample --no-stacks"),
            Self::Command | Self::CommandTorch => Some("command"),
            Self::Waiting => Some(crate::bench::recording::WAITING),
            _ => None,
        }
    }

    /// The profiler that the program itself switches on.
    pub fn inner_peer(self) -> Option<&'static str> {
        match self {
            Self::TorchProfiler | Self::SampleTorch | Self::CommandTorch => Some("torch-profiler"),
            Self::TorchStacks => Some("torch-stacks"),
            Self::Proton => Some("proton"),
            _ => None,
        }
    }

    pub fn has_reference(self) -> bool {
        matches!(self, Self::Cupti | Self::SampleCupti)
    }
}
