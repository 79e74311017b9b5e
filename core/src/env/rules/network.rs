//! Checks of the interfaces, adapters and transports that NCCL, Gloo, UCX and Open MPI are told to use.

use crate::Severity::{Error, Warning};
use crate::checks::Check;

const IFNAME_LOOPBACK: Check = Check::new(
    "ifname-loopback",
    Error,
    "Any value of NCCL_SOCKET_IFNAME replaces NCCL's own order of preference, so a list that only excludes \
     lets the loopback interface in. Peers on other nodes are then told to connect to 127.0.0.1.",
    "name the interface, or exclude loopback too: `^lo,docker`",
)
.with_examples("NNODES=2\nNCCL_SOCKET_IFNAME=^docker0", "NNODES=2\nNCCL_SOCKET_IFNAME=^lo,docker0");

const IFNAME_SYNTAX: Check = Check::new(
    "ifname-syntax",
    Error,
    "NCCL takes names between commas, after one optional `^` and one optional `=`. Gloo takes exact names \
     only. An address, a wildcard, a space or a quote becomes part of a name that nothing has.",
    "write plain names with commas between them, such as `eth0,eth1`",
)
.with_examples("NCCL_SOCKET_IFNAME=eth*", "NCCL_SOCKET_IFNAME=^=lo,docker0");

const IFNAME_NO_MATCH: Check = Check::new(
    "ifname-no-match",
    Error,
    "Without an interface, start-up fails. Without an adapter, traffic falls back to TCP.",
    "use names that the node has; `rankplan probe` lists them",
)
.with_examples("# --node dgx-a100\nNCCL_IB_HCA=mlx4_0", "# --node dgx-a100\nNCCL_IB_HCA=mlx4_0,mlx5_0");

const HCA_PREFIX: Check = Check::new(
    "hca-prefix",
    Warning,
    "Without a leading `=`, each entry of NCCL_IB_HCA is a prefix: mlx5_1 also stands for mlx5_10 to mlx5_19, \
     which may be on another fabric.",
    "put `=` before the names, as in `NCCL_IB_HCA==mlx5_0,mlx5_1`",
)
.with_examples("NCCL_IB_HCA=mlx5_0,mlx5_1", "NCCL_IB_HCA==mlx5_0,mlx5_1");

const NCCL_RDMA_OFF: Check = Check::new(
    "nccl-rdma-off",
    Warning,
    "With InfiniBand and RoCE switched off, traffic between nodes goes over TCP, which is much slower. On \
     nodes without a working RDMA fabric that is the right setting.",
    "remove the setting, unless the nodes have no RDMA",
)
.with_examples("NNODES=2\nNCCL_IB_DISABLE=1", "NNODES=1\nNCCL_IB_DISABLE=1");

const UCX_TLS_NO_CUDA: Check = Check::new(
    "ucx-tls-no-cuda",
    Error,
    "UCX recognises GPU memory through its cuda_copy transport. Without it, GPU buffers are taken for host \
     memory, and the first transfer crashes.",
    "add `cuda_copy` to UCX_TLS",
)
.with_examples("UCX_TLS=rc,gdr_copy", "UCX_TLS=rc,gdr_copy,cuda_copy");

const UCX_TLS_NO_NETWORK: Check = Check::new(
    "ucx-tls-no-network",
    Error,
    "Shared memory and GPU transports work within a node. With nothing else, UCX reports \"Destination is \
     unreachable\" for every other node.",
    "add `rc` or `tcp` to UCX_TLS",
)
.with_examples("NNODES=2\nUCX_TLS=self,sm", "NNODES=2\nUCX_TLS=self,sm,tcp");

const UCX_SYNTAX: Check = Check::new(
    "ucx-syntax",
    Warning,
    "UCX reads `^` only at the start of UCX_TLS, and releases before 2026 know an RDMA device only with its \
     port. Anything else is taken as an unknown name.",
    "put one `^` before the whole list, and write devices like `mlx5_0:1`",
)
.with_examples("UCX_TLS=rc,^tcp", "UCX_TLS=^tcp,cma");

pub(in crate::env) const CHECKS: [Check; 8] = [
    IFNAME_LOOPBACK,
    IFNAME_SYNTAX,
    IFNAME_NO_MATCH,
    HCA_PREFIX,
    NCCL_RDMA_OFF,
    UCX_TLS_NO_CUDA,
    UCX_TLS_NO_NETWORK,
    UCX_SYNTAX,
];
