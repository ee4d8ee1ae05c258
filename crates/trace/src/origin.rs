//! Where a process stands among others: in its job, and on its machine's clock.

use serde::{Deserialize, Serialize};

/// It follows each [`Record::Process`](crate::Record::Process) that opens work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Origin {
    /// `CLOCK_BOOTTIME` when the probe started, which is the clock of system traces.
    pub started_boot_ns: u64,
    pub rank: Option<u32>,
}

/// The variables in which launchers give a rank: torchrun, Open MPI, MVAPICH, MPICH, PMIx, Slurm.
/// The innermost launcher comes first, as `srun torchrun` sets both.
const RANK_VARIABLES: &[&str] = &[
    "RANK",
    "OMPI_COMM_WORLD_RANK",
    "MV2_COMM_WORLD_RANK",
    "PMI_RANK",
    "PMIX_RANK",
    "SLURM_PROCID",
];

/// The rank of a process that has these variables.
pub fn rank_in(variable: impl Fn(&str) -> Option<String>) -> Option<u32> {
    RANK_VARIABLES.iter().find_map(|name| variable(name)?.trim().parse().ok())
}

/// Parts of the names of collective kernels: NCCL's, RCCL's, NVSHMEM's, MSCCL's, vLLM's own
/// reduction, and those of PyTorch's symmetric memory.
const COLLECTIVES: &[&str] =
    &["nccl", "rccl", "nvshmem", "msccl", "cross_device_reduce", "shot_all_reduce", "multimem_"];

/// Whether a kernel of this name waits for other ranks.
pub fn is_collective(name: &str) -> bool {
    COLLECTIVES.iter().any(|part| name.contains(part))
}
