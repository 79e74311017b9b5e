//! Why a rank is where it is, in a few words.

use std::collections::{BTreeMap, BTreeSet};

use super::Seat;
use super::layout::local_cpus;
use crate::CpuSet;
use crate::node::{Core, Node};
use crate::text::{counted, numbered};

pub(super) fn explain(node: &Node, seats: &mut [Seat]) {
    let caches: Vec<BTreeSet<u32>> =
        seats.iter().map(|seat| node.cores_of(&seat.cpus).filter_map(|core| core.l3).collect()).collect();
    let mut users: BTreeMap<u32, usize> = BTreeMap::new();
    caches.iter().flatten().for_each(|&cache| *users.entry(cache).or_default() += 1);
    let whole = node.without_reservation();

    for (seat, caches) in seats.iter_mut().zip(caches) {
        let near = local_cpus(node, &seat.gpus);
        let mut parts = vec![match (seat.gpus.len(), near.is_empty()) {
            (0, _) => format!("on {}", place(&whole, &seat.cpus, false)),
            (_, true) => {
                format!("no CPU is known to be near {}", numbered("GPU", seat.gpus.iter().map(|gpu| gpu.0)))
            }
            (1, _) => format!("GPU {} hangs off {}", seat.gpu_list(), place(&whole, &near, true)),
            _ => format!("GPUs {} hang off {}", seat.gpu_list(), place(&whole, &near, true)),
        }];
        let borrowed = seat.cpus.difference(&near);
        if !near.is_empty() && !borrowed.is_empty() {
            let cores = counted(node.cores_of(&borrowed).count(), "core");
            parts.push(format!("borrows {cores} from {}", place(&whole, &borrowed, false)));
        }
        if !caches.is_empty() {
            parts.push(
                if caches.iter().any(|cache| users[cache] > 1) { "shares an L3" } else { "own L3" }
                    .to_owned(),
            );
        }
        seat.reason = parts.join("; ");
    }
}

/// The part of the node that holds these CPUs. `whole` has no reserved cores, so core numbers count them all.
fn place(whole: &Node, cpus: &CpuSet, name_the_l3: bool) -> String {
    let own: Vec<&Core> = whole.cores_of(cpus).collect();
    let (packages, numa_nodes) = (whole.packages_of(cpus), whole.numa_nodes_of(cpus));
    let count = |belongs: &dyn Fn(&Core) -> bool| whole.cores().iter().filter(|core| belongs(core)).count();
    let in_numa = count(&|core| core.numa.is_some_and(|numa| numa_nodes.contains(&numa)));
    let in_packages = count(&|core| packages.contains(&core.package));
    let one_l3 =
        own.first().and_then(|first| first.l3).filter(|&l3| own.iter().all(|core| core.l3 == Some(l3)));
    match one_l3 {
        Some(l3) if name_the_l3 && count(&|core| core.l3 == Some(l3)) < in_numa => {
            format!("the L3 of {}", numbered("core", whole.logical_cores(cpus).map(|core| core.0)))
        }
        _ if (1..in_packages).contains(&in_numa) => numbered("NUMA node", numa_nodes),
        _ => numbered("socket", packages),
    }
}
