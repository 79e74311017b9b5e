//! The variables that give a rank its threads, GPUs and network adapter.

use crate::env::{CUDA, HIP, ROCR};
use crate::node::{GpuIndex, GpuVendor, NicKind, Node};
use crate::plan::{GpuVisibility, Layout, Seat};

/// The CPUs that `rankplan exec` has bound a process to, so that a dump of its environment shows the binding.
pub(crate) const BOUND_CPUS: &str = "RANKPLAN_CPUS";
pub(super) const THREADS: &str = "OMP_NUM_THREADS";
const PLACES: &str = "OMP_PLACES";

/// The variables of the rank in this seat.
pub(crate) fn rank_variables(
    layout: &Layout,
    seat: &Seat,
    visibility: GpuVisibility,
) -> Vec<(&'static str, String)> {
    // OpenMP finds its places among the CPUs that the rank is bound to.
    let mut variables = vec![(THREADS, seat.cpus.len().to_string()), (PLACES, "threads".to_owned())];
    if !seat.gpus.is_empty() {
        let mask = gpu_variable(&layout.node);
        if mask == CUDA {
            // Without it CUDA counts the fastest GPU first, and nvidia-smi does not.
            variables.push(("CUDA_DEVICE_ORDER", "PCI_BUS_ID".to_owned()));
        }
        if visibility == GpuVisibility::Own {
            variables.push((
                mask,
                seat.gpus
                    .iter()
                    .map(|&gpu| driver_number(&layout.node, gpu).to_string())
                    .collect::<Vec<_>>()
                    .join(","),
            ));
        }
    }
    variables.extend(nic_variable(layout, seat));
    variables
}

/// With places set, OpenMP pins the main thread to one CPU, and PyTorch's data loaders inherit that CPU.
pub(crate) fn suits_pytorch(variable: &str) -> bool {
    variable != PLACES
}

pub(super) const GPU_MASKS: [&str; 4] = [CUDA, ROCR, HIP, "GPU_DEVICE_ORDINAL"];

/// CUDA does not count a GPU that has failed, which a probe leaves out too.
fn counts_by_place(node: &Node) -> bool {
    node.has_failed_gpu() && gpu_variable(node) == CUDA
}

/// A GPU's number in a mask.
pub(super) fn driver_number(node: &Node, index: GpuIndex) -> u32 {
    let place = node.gpus().iter().position(|gpu| gpu.index == index);
    place.filter(|_| counts_by_place(node)).map_or(index.0, |place| place as u32)
}

/// The GPU that has this number in a mask.
pub(super) fn gpu_numbered(node: &Node, number: u32) -> Option<GpuIndex> {
    if counts_by_place(node) {
        node.gpus().get(number as usize).map(|gpu| gpu.index)
    } else {
        Some(GpuIndex(number))
    }
}

/// HIP reads CUDA's variable too, so that is the one for GPUs of unknown make.
pub(super) fn gpu_variable(node: &Node) -> &'static str {
    let is_amd = node.gpus().iter().any(|gpu| gpu.vendor == Some(GpuVendor::Amd));
    if is_amd { ROCR } else { CUDA }
}

/// Nothing is set where there is no choice. NCCL is left alone: it pairs GPUs with NICs itself, and needs
/// to see them all.
fn nic_variable(layout: &Layout, seat: &Seat) -> Option<(&'static str, String)> {
    let nics = Some(layout.node.fast_nics()).filter(|nics| nics.len() > 1)?;
    let nic = nics.into_iter().find(|nic| Some(&nic.name) == seat.nic.as_ref())?;
    if nic.kind == NicKind::Slingshot {
        // Cray MPICH aborts under this policy if the rank spans NUMA nodes.
        return (seat.numa.len() == 1).then(|| ("MPICH_OFI_NIC_POLICY", "NUMA".to_owned()));
    }
    let port = nic.ports.iter().find(|port| port.up != Some(false)).map_or(1, |port| port.number);
    Some(("UCX_NET_DEVICES", format!("{}:{port}", nic.name)))
}
