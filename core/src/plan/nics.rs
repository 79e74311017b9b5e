//! Each rank gets the nearest fast NIC, with ties spread evenly.

use rustc_hash::FxHashMap;

use super::Seat;
use super::layout::local_cpus;
use crate::node::Node;

pub(super) fn assign(node: &Node, seats: &mut [Seat]) {
    let nics = node.fast_nics();
    if nics.is_empty() {
        return;
    }
    let nic_packages: Vec<_> = nics.iter().map(|nic| node.packages_of(&nic.cpus)).collect();
    let nearest_to = |seat: &Seat| {
        let home = if seat.gpus.is_empty() { seat.cpus.clone() } else { local_cpus(node, &seat.gpus) };
        let packages = node.packages_of(&home);
        let distance = |place: usize| {
            let from_gpus =
                seat.gpus.iter().filter_map(|&gpu| node.gpu(gpu)).map(|gpu| node.distance(gpu, nics[place]));
            (from_gpus.min(), !nics[place].cpus.intersects(&home), nic_packages[place].is_disjoint(&packages))
        };
        let distances: Vec<_> = (0..nics.len()).map(distance).collect();
        let least = distances.iter().min();
        (0..nics.len()).filter(|&place| Some(&distances[place]) == least).collect::<Vec<usize>>()
    };
    let mut known = FxHashMap::default();
    let mut choices: Vec<(Vec<usize>, &mut Seat)> = Vec::new();
    for seat in seats {
        let home = (seat.gpus.clone(), seat.gpus.is_empty().then(|| seat.cpus.clone()));
        choices.push((known.entry(home).or_insert_with(|| nearest_to(seat)).clone(), seat));
    }

    // Those with least choice go first, so that the others can even out the load.
    choices.sort_by_key(|(nearest, _)| nearest.len());
    let mut loads = vec![0; nics.len()];
    for (nearest, seat) in choices {
        if let Some(chosen) = nearest.into_iter().min_by_key(|&place| loads[place]) {
            loads[chosen] += 1;
            seat.nic = Some(nics[chosen].name.clone());
        }
    }
}
