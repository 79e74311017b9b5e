//! What is poor in a layout that the `local` policy did not make.

use super::checks::{CORE_SHARED, RANK_FAR_FROM_GPU};
use super::layout::local_cpus;
use super::{Layout, Seat};
use crate::Finding;
use crate::text::numbered;

pub(super) fn layout(layout: &Layout) -> Vec<Finding> {
    let sharing = ranks_sharing_cores(layout);
    let shared = (!sharing.is_empty()).then(|| {
        CORE_SHARED.finding(format!("a core is split between ranks, for {}", numbered("local rank", sharing)))
    });
    let far = far_from_gpus(layout, |seat| !seat.cpus.is_subset(&local_cpus(&layout.node, &seat.gpus)));
    let far = far.map(|finding| finding.with_hint("`--policy local` keeps each rank on its GPU's cores"));
    shared.into_iter().chain(far).collect()
}

fn ranks_sharing_cores(layout: &Layout) -> Vec<u32> {
    let mut sharing = std::collections::BTreeSet::new();
    for core in layout.node.cores() {
        let users = layout.seats.iter().zip(0..).filter(|(seat, _)| seat.cpus.intersects(&core.cpus));
        let users: Vec<u32> = users.map(|(_, rank)| rank).collect();
        if users.len() > 1 {
            sharing.extend(users);
        }
    }
    sharing.into_iter().collect()
}

/// One finding for all the ranks with GPUs that `is_far` picks.
pub(super) fn far_from_gpus(layout: &Layout, is_far: impl Fn(&Seat) -> bool) -> Option<Finding> {
    let far: Vec<(&Seat, u32)> =
        layout.seats.iter().zip(0..).filter(|(seat, _)| !seat.gpus.is_empty() && is_far(seat)).collect();
    let &(seat, first) = far.first()?;
    let near = local_cpus(&layout.node, &seat.gpus);
    let near = if near.is_empty() { "no known CPU".to_owned() } else { near.to_string() };
    Some(RANK_FAR_FROM_GPU.finding(format!(
        "cores are not local to the GPU for {}: rank {first} has CPUs {}, and GPU {} is local to {near}",
        numbered("local rank", far.iter().map(|&(_, rank)| rank)),
        seat.cpus,
        seat.gpu_list(),
    )))
}
