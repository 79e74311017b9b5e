//! Priorities 2 and 3: where each rank may have cores, and how many all can have.

use std::collections::BTreeMap;

use super::flow::{Demand, Zones};
use super::teams::Team;
use crate::CpuSet;
use crate::node::{Core, Node};
use crate::plan::layout::local_cpus;
use crate::plan::{Locality, Options};

/// How far from its GPUs a rank looks for cores.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Distance {
    Local,
    NumaNode,
    Socket,
    Anywhere,
}

/// The open CPUs within each distance of each team.
pub(super) struct Surroundings<'a> {
    node: &'a Node,
    pub cores: &'a [&'a Core],
    known: BTreeMap<(Team, Distance), CpuSet>,
}

impl<'a> Surroundings<'a> {
    pub fn new(node: &'a Node, cores: &'a [&'a Core]) -> Self {
        Self { node, cores, known: BTreeMap::new() }
    }

    pub fn cpus(&mut self, team: &Team, distance: Distance) -> CpuSet {
        let find = || {
            let local = local_cpus(self.node, team);
            let (numa_nodes, packages) = match distance {
                Distance::Local | Distance::Anywhere => Default::default(),
                _ => (self.node.numa_nodes_of(&local), self.node.packages_of(&local)),
            };
            let is_within = |core: &Core| match distance {
                _ if team.is_empty() || core.cpus.intersects(&local) => true,
                Distance::Local => false,
                Distance::NumaNode => {
                    packages.contains(&core.package)
                        && core.numa.is_some_and(|numa| numa_nodes.contains(&numa))
                }
                Distance::Socket => packages.contains(&core.package),
                Distance::Anywhere => true,
            };
            self.cores.iter().filter(|core| is_within(core)).flat_map(|core| core.cpus.iter()).collect()
        };
        self.known.entry((team.clone(), distance)).or_insert_with(find).clone()
    }

    pub fn core_count(&self, cpus: &CpuSet) -> usize {
        self.cores.iter().filter(|core| core.cpus.intersects(cpus)).count()
    }
}

/// Ranks that may have the same cores.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Class {
    /// Where each has at least [`Needs::near_width`] of its cores.
    pub near: CpuSet,
    /// Where each has all of them. It includes `near`.
    pub reach: CpuSet,
    pub count: u32,
}

/// What the ranks of a node need. It can always be met.
pub(super) struct Needs {
    pub classes: Vec<Class>,
    /// The class of each rank.
    pub class_of: Vec<usize>,
    /// Cores for each rank.
    pub width: u32,
    /// How many of them are near: as many as strict locality would give.
    pub near_width: u32,
    /// How many ranks had to look beyond the chosen locality.
    pub displaced: usize,
}

impl Needs {
    /// The ranks, at their asked number of cores, must fit on the node.
    pub fn of(teams: &[Team], around: &mut Surroundings<'_>, options: &Options) -> Self {
        let chosen = match options.locality {
            Locality::Strict => Distance::Local,
            Locality::Socket => Distance::Socket,
        };
        let mut near = vec![Distance::Local; teams.len()];
        widen_until_all_fit(teams, &mut near, 1, around);
        let mut reach: Vec<Distance> = near.iter().map(|&near| near.max(chosen)).collect();
        let width = options.cores_per_rank;
        if let Some(width) = width {
            widen_until_all_fit(teams, &mut reach, width, around);
        }
        let displaced = reach.iter().filter(|&&reach| reach > chosen).count();
        let mut best = Self::within(teams, &near, &reach, width, around);
        // A rank that has left its locality anyway goes further, if that keeps it off the own cores of others.
        for least in
            [Distance::Socket, Distance::Anywhere].into_iter().filter(|_| width.is_some() && displaced > 0)
        {
            let further: Vec<_> =
                reach.iter().map(|&own| if own > chosen { own.max(least) } else { own }).collect();
            let needs = Self::within(teams, &near, &further, width, around);
            best = std::cmp::max_by_key(needs, best, |needs| needs.near_width);
        }
        if best.near_width == 0 {
            // Those that stayed have taken all that is near the others. They at least keep their own.
            let near: Vec<_> = near
                .iter()
                .zip(&reach)
                .map(|(&near, &reach)| if reach > chosen { reach } else { near })
                .collect();
            best = Self::within(teams, &near, &reach, width, around);
        }
        Self { displaced, ..best }
    }

    /// As many cores as possible, or `width` of them, at these distances.
    fn within(
        teams: &[Team],
        near: &[Distance],
        reach: &[Distance],
        width: Option<u32>,
        around: &mut Surroundings<'_>,
    ) -> Self {
        let (classes, class_of) = classify(teams, near, reach, around);
        let zones = Zones::new(around.cores, &classes);
        let fits =
            |near_width, width| zones.can_supply(&zones.demands(&classes, near_width, width), &zones.sizes);
        let even_share = (around.cores.len() / teams.len()) as u32;
        let (near_width, width) = match width {
            Some(width) => (largest(width, |near_width| fits(near_width, width)), width),
            None => {
                let near_width = largest(even_share, |width| fits(width, width));
                (near_width, largest(even_share, |width| fits(near_width.min(width), width)))
            }
        };
        Self { classes, class_of, width, near_width, displaced: 0 }
    }
}

/// The largest count up to `most` that fits, given that 0 does and that smaller counts fit too.
pub(super) fn largest(most: u32, mut fits: impl FnMut(u32) -> bool) -> u32 {
    let (mut low, mut high) = (0, most);
    while low < high {
        let middle = (low + high).div_ceil(2);
        if fits(middle) { low = middle } else { high = middle - 1 }
    }
    low
}

fn classify(
    teams: &[Team],
    near: &[Distance],
    reach: &[Distance],
    around: &mut Surroundings<'_>,
) -> (Vec<Class>, Vec<usize>) {
    let mut classes: Vec<Class> = Vec::new();
    let mut class_of = Vec::new();
    for ((team, &near), &reach) in teams.iter().zip(near).zip(reach) {
        let (near, reach) = (around.cpus(team, near), around.cpus(team, reach));
        let place = classes
            .iter()
            .position(|class| class.near == near && class.reach == reach)
            .unwrap_or_else(|| {
                classes.push(Class { near, reach, count: 0 });
                classes.len() - 1
            });
        classes[place].count += 1;
        class_of.push(place);
    }
    (classes, class_of)
}

/// Lets the ranks that cannot get `width` cores look a step further, until all can.
fn widen_until_all_fit(
    teams: &[Team],
    distances: &mut [Distance],
    width: u32,
    around: &mut Surroundings<'_>,
) {
    loop {
        let (classes, class_of) = classify(teams, distances, distances, around);
        let zones = Zones::new(around.cores, &classes);
        // Earlier demands are served first, so a rank that stays near is not crowded out by one that left.
        let mut order: Vec<usize> = (0..classes.len()).collect();
        order.sort_by_key(|&class| zones.near[class].len());
        let demand =
            |&class: &usize| Demand { zones: zones.near[class].clone(), cores: classes[class].count * width };
        let supply = zones.supply(&order.iter().map(demand).collect::<Vec<_>>(), &zones.sizes);
        let mut unserved = vec![0; classes.len()];
        order
            .iter()
            .zip(&supply.shortfalls)
            .for_each(|(&class, short)| unserved[class] = short.div_ceil(width));
        if unserved.iter().all(|&ranks| ranks == 0) {
            return;
        }
        // Those that have already left go on first, and the load falls on each GPU's last ranks.
        let mut ranks: Vec<usize> = (0..teams.len()).rev().collect();
        ranks
            .sort_by_key(|&rank| (distances[rank] == Distance::Anywhere, std::cmp::Reverse(distances[rank])));
        for rank in ranks {
            if let Some(fewer) = unserved[class_of[rank]].checked_sub(1) {
                unserved[class_of[rank]] = fewer;
                distances[rank] = match distances[rank] {
                    Distance::Local => Distance::NumaNode,
                    Distance::NumaNode => Distance::Socket,
                    Distance::Socket | Distance::Anywhere => Distance::Anywhere,
                };
            }
        }
    }
}
