//! The policy's promises, on random nodes and against an exhaustive search that shares no code with it.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use proptest::prelude::*;

use crate::hosts::Hosts;
use crate::node::{Core, Description, Gpu, GpuIndex, Node};
use crate::plan::{GpusPerRank, Locality, Options, Order, Plan, Seat};
use crate::{CpuSet, OsCpu};

/// Nodes with uneven L3 groups, reserved cores, interleaved numbering and GPUs anywhere.
fn nodes(cores: std::ops::Range<usize>, most_gpus: usize) -> impl Strategy<Value = Node> {
    let core = (0..12u32, prop::bool::weighted(0.12));
    let gpu = (any::<prop::sample::Index>(), 0..3u32);
    let shape = (
        prop::collection::vec(core, cores),
        prop::collection::vec(gpu, 0..=most_gpus),
        1..3u32,
        any::<bool>(),
    );
    shape.prop_map(|(boundaries, gpus, threads, interleaved)| {
        let mut node = Description::default();
        let (mut package, mut numa, mut l3) = (0, 0, 0);
        let count = boundaries.len() as u32;
        let mut reserved = CpuSet::default();
        for ((boundary, is_reserved), index) in boundaries.into_iter().zip(0..) {
            // 0 starts a socket, 1 a NUMA node with its own L3, 2 one that shares an L3, and 3 to 5 an L3.
            package += u32::from(boundary == 0);
            numa += u32::from(boundary <= 2);
            l3 += u32::from(boundary <= 5 && boundary != 2);
            let first = if interleaved { index % 2 * count.div_ceil(2) + index / 2 } else { index };
            let cpus: CpuSet =
                (0..threads).map(|thread| OsCpu::new(first + thread * count).unwrap()).collect();
            reserved.extend(cpus.first().filter(|_| is_reserved && index > 0));
            node.cores.push(Core { cpus, package, numa: Some(numa), l3: Some(l3) });
        }
        for ((anchor, level), index) in gpus.into_iter().zip(0..) {
            let anchor = anchor.get(&node.cores);
            let is_local = |core: &&Core| match level {
                0 => core.package == anchor.package,
                1 => core.numa == anchor.numa,
                _ => core.numa == anchor.numa && core.l3 == anchor.l3,
            };
            let cpus = node.cores.iter().filter(is_local).map(|core| &core.cpus).collect();
            node.gpus.push(Gpu { index: GpuIndex(index), cpus, ..Gpu::default() });
        }
        node.reserve(&reserved);
        Node::new(node).unwrap()
    })
}

fn seats(node: &Node, options: &Options) -> Vec<Seat> {
    let plan = Plan::new(&node.clone().into(), Hosts::parse("n").unwrap(), options).unwrap();
    plan.layouts[0].seats.clone()
}

fn options(ranks: usize, socket: bool, order: Order) -> Options {
    let locality = if socket { Locality::Socket } else { Locality::Strict };
    Options { ranks_per_node: Some(ranks as u32), locality, order, ..Options::default() }
}

/// Sets of cores as bits.
struct Bits<'a>(&'a Node);

impl Bits<'_> {
    fn of(&self, belongs: impl Fn(&Core) -> bool) -> u32 {
        self.0.cores().iter().enumerate().map(|(index, core)| u32::from(belongs(core)) << index).sum()
    }

    /// The GPU's own cores, and those that the locality allows.
    fn around(&self, gpu: Option<GpuIndex>, socket: bool) -> (u32, u32) {
        let Some(gpu) = gpu.and_then(|gpu| self.0.gpu(gpu)) else {
            return (self.of(|_| true), self.of(|_| true));
        };
        let packages = self.0.packages_of(&gpu.cpus);
        let near = self.of(|core| core.cpus.intersects(&gpu.cpus));
        (near, if socket { self.of(|core| packages.contains(&core.package)) } else { near })
    }

    /// Priority 4: ranks that share an L3 or span NUMA nodes, then the two counted apart.
    fn faults(&self, ranks: &[u32]) -> (usize, usize) {
        let cores = |own: u32| {
            self.0
                .cores()
                .iter()
                .enumerate()
                .filter(move |(index, _)| own >> index & 1 == 1)
                .map(|(_, core)| core)
        };
        let everyone: u32 = ranks.iter().sum();
        let faults = ranks.iter().map(|&own| {
            let shares = cores(own).any(|core| cores(everyone - own).any(|other| other.l3 == core.l3));
            usize::from(shares)
                + usize::from(cores(own).map(|core| core.numa).collect::<BTreeSet<_>>().len() > 1)
        });
        faults.fold((0, 0), |(ranks, total), faults| (ranks + faults.min(1), total + faults))
    }

    /// The fewest faults of all layouts with `width` cores a rank, `near_width` of them near.
    fn fewest_faults(
        &self,
        areas: &[(u32, u32)],
        near_width: u32,
        width: u32,
        chosen: &mut Vec<u32>,
    ) -> Option<(usize, usize)> {
        let Some(&(near, reach)) = areas.get(chosen.len()) else { return Some(self.faults(chosen)) };
        let free = reach & !chosen.iter().sum::<u32>();
        // Equal ranks are tried in one order only.
        let twin = areas[..chosen.len()]
            .iter()
            .rposition(|&area| area == (near, reach))
            .map_or(0, |twin| chosen[twin]);
        let subsets = std::iter::successors(Some(free), |&set| (set > 0).then(|| (set - 1) & free));
        let fitting = subsets.filter(|&own| {
            own > twin && own.count_ones() == width && (own & near).count_ones() >= near_width
        });
        let results = fitting.filter_map(|own| {
            chosen.push(own);
            let result = self.fewest_faults(areas, near_width, width, chosen);
            chosen.pop();
            result
        });
        results.min()
    }

    /// The best width and faults over every even load of the GPUs; `None` if some rank cannot be near.
    fn optimum(&self, ranks: usize, socket: bool) -> Option<(u32, Reverse<(usize, usize)>)> {
        let gpus = self.0.gpus().len();
        let extras =
            (0u32..1 << gpus).filter(|extras| gpus == 0 || extras.count_ones() as usize == ranks % gpus);
        let results = extras.filter_map(|extras| {
            let load = |gpu: usize| {
                std::iter::repeat_n(Some(GpuIndex(gpu as u32)), ranks / gpus + (extras >> gpu & 1) as usize)
            };
            let teams: Vec<_> =
                if gpus == 0 { vec![None; ranks] } else { (0..gpus).flat_map(load).collect() };
            let areas: Vec<_> = teams.iter().map(|&gpu| self.around(gpu, socket)).collect();
            let widths = || (1..=(self.0.cores().len() / ranks) as u32).rev();
            let near_width = widths()
                .find(|&width| self.fewest_faults(&areas, width, width, &mut Vec::new()).is_some())?;
            widths().find_map(|width| {
                Some((width, Reverse(self.fewest_faults(&areas, near_width, width, &mut Vec::new())?)))
            })
        });
        results.max()
    }
}

proptest! {
    #![proptest_config(crate::testing::seeded(400))]

    #[test]
    fn layouts_hold_the_invariants(
        node in nodes(2..48, 8),
        ranks in any::<prop::sample::Index>(),
        each in prop::option::of(0..4u32),
        width in prop::option::weighted(0.3, any::<prop::sample::Index>()),
        socket in any::<bool>(),
        order in prop::sample::select(&[Order::Gpu, Order::Cpu][..]),
    ) {
        let (ranks, gpus) = (1 + ranks.index(node.cores().len().min(14)), node.gpus().len());
        let each = each.map(|each| each.min(gpus as u32));
        let width = width.map(|width| 1 + width.index(node.cores().len() / ranks));
        let options = Options {
            gpus_per_rank: Some(each.map_or(GpusPerRank::All, GpusPerRank::Count)),
            cores_per_rank: width.map(|width| width as u32),
            ..options(ranks, socket, order)
        };
        let plan = Plan::new(&node.clone().into(), Hosts::parse("n").unwrap(), &options).unwrap();
        let seats = &plan.layouts[0].seats;
        prop_assert_eq!(seats.len(), ranks);

        let used: CpuSet = seats.iter().map(|seat| &seat.cpus).collect();
        prop_assert!(used.is_subset(&node.usable_cpus()));
        prop_assert_eq!(used.len(), seats.iter().map(|seat| seat.cpus.len()).sum::<usize>(), "a CPU is shared");
        for seat in seats {
            prop_assert!(node.cores_of(&seat.cpus).all(|core| core.cpus.is_subset(&seat.cpus)), "a core is split");
            prop_assert_eq!(seat.core_count(&node), width.unwrap_or(seats[0].core_count(&node)).max(1));
            prop_assert!(each.is_none_or(|each| seat.gpus.iter().collect::<BTreeSet<_>>().len() == each as usize));
        }

        let loads = || node.gpus().iter().map(|gpu| seats.iter().filter(|seat| seat.gpus.contains(&gpu.index)).count());
        prop_assert!(loads().max() <= loads().min().map(|least| least + 1), "uneven GPU loads");
        prop_assert!(each.is_some() || loads().min() != Some(0), "`all` left a GPU idle");

        let is_far = |seat: &Seat| {
            let near = crate::plan::layout::local_cpus(&node, &seat.gpus);
            let in_socket = node.packages_of(&seat.cpus).is_subset(&node.packages_of(&near));
            !seat.gpus.is_empty() && if socket { !in_socket } else { !seat.cpus.is_subset(&near) }
        };
        let warned = plan.findings().iter().any(|finding| finding.check == "rank-far-from-gpu");
        prop_assert_eq!(seats.iter().any(is_far), warned);
        let firsts: Vec<_> = seats.iter().map(|seat| node.logical_cores(&seat.cpus).next()).collect();
        let is_ordered = if order == Order::Cpu { firsts.is_sorted() } else { seats.is_sorted_by_key(|seat| &seat.gpus) };
        prop_assert!(is_ordered);
    }

    #[test]
    fn exhaustive_search_finds_nothing_better(node in nodes(3..11, 3), ranks in 1..5usize, socket in any::<bool>()) {
        let ranks = ranks.min(node.cores().len());
        let bits = Bits(&node);
        if let Some(optimum) = bits.optimum(ranks, socket) {
            let seats = seats(&node, &options(ranks, socket, Order::Cpu));
            let own: Vec<u32> = seats.iter().map(|seat| bits.of(|core| core.cpus.intersects(&seat.cpus))).collect();
            for (seat, own) in seats.iter().zip(&own) {
                prop_assert_eq!(own & !bits.around(seat.gpus.first().copied(), socket).1, 0, "a rank left its locality");
            }
            let ours = (own[0].count_ones(), Reverse(bits.faults(&own)));
            prop_assert!(ours >= optimum, "{:?} against {:?}: {:?}", ours, optimum, seats);
        }
    }
}
