//! The checks that planning raises.

use crate::Severity::{Note, Warning};
use crate::checks::Check;

pub(crate) const RANK_FAR_FROM_GPU: Check = Check::new(
    "rank-far-from-gpu",
    Warning,
    "A rank has cores that are not local to its GPU, so copies to and from the GPU cross the link between \
     NUMA nodes or sockets.",
    "give the rank cores near its GPU; `rankplan node` lists them",
);
pub(crate) const CORE_SHARED: Check = Check::new(
    "core-shared",
    Warning,
    "Two ranks have threads of one core. They compete for it, and the slowest rank sets the job's pace.",
    "give each rank whole cores, as `--policy local` does",
);
pub(crate) const CORES_IDLE: Check = Check::new(
    "cores-idle",
    Note,
    "Ranks get equal numbers of cores, near their GPUs, so some cores may be left over.",
    "no flag would give every rank more; a rank count that divides the cores evenly would",
);
pub(crate) const GPUS_IDLE: Check = Check::new(
    "gpus-idle",
    Note,
    "Some GPUs of a host have no rank.",
    "`--gpus-per-rank all` deals out every GPU",
);
pub(crate) const GPUS_SHARED: Check = Check::new(
    "gpus-shared",
    Note,
    "Several ranks use one GPU. They take turns on it unless MPS is on, and NCCL refuses to run that way.",
    "on NVIDIA GPUs turn MPS on, or run one rank for each GPU",
);
pub(crate) const HOSTS_UNDERUSED: Check = Check::new(
    "hosts-underused",
    Note,
    "Hosts fill in order, so a small rank count leaves the last ones partly filled or empty.",
    "lower --ranks-per-node to spread the ranks and give each more cores",
);
pub(crate) const ALLOCATION_PARTIAL: Check = Check::new(
    "allocation-partial",
    Warning,
    "A plan assumes whole nodes. With fewer slots than cores, other jobs may own the cores that it names.",
    "ask for whole nodes (`bsub -x`, `sbatch --exclusive`), or let `rankplan exec` plan inside the job",
);
pub(crate) const LAUNCH_NODE_SUSPECTED: Check = Check::new(
    "launch-node-suspected",
    Warning,
    "A first host with one slot, before hosts with more, is how jsrun systems list their launch node. It is \
     kept unless CSM_ALLOCATION_ID or a JSM_ variable shows such a system, since plain LSF also grants single slots.",
    "if it is a launch node, remove it or pass --hosts",
);

pub(crate) fn checks() -> Vec<Check> {
    vec![
        RANK_FAR_FROM_GPU,
        CORE_SHARED,
        CORES_IDLE,
        GPUS_IDLE,
        GPUS_SHARED,
        HOSTS_UNDERUSED,
        ALLOCATION_PARTIAL,
        LAUNCH_NODE_SUSPECTED,
    ]
}
