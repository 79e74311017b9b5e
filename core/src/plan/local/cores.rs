//! Priority 4: which cores each rank gets. Parts of the node that do not affect each other are solved apart.

use std::collections::BTreeSet;
use std::ops::Add;

use rustc_hash::FxHashMap;

use super::needs::{Class, Needs};
use super::{contiguous, isolation};
use crate::CpuSet;
use crate::node::Core;

/// The work that the search may spend on one node, beyond its first answer. It counts steps and not time,
/// so that equal input gives equal output everywhere.
const BUDGET: usize = 600_000;

/// How well ranks are kept apart. More is better.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Isolation {
    /// Ranks that neither share an L3 nor span NUMA nodes.
    pub clean: u32,
    /// Ranks that do only one of the two.
    pub half_clean: u32,
}

impl Isolation {
    pub fn of_ranks(count: u32, shares_l3: bool, spans_numa: bool) -> Self {
        Self {
            clean: count * u32::from(!shares_l3 && !spans_numa),
            half_clean: count * u32::from(shares_l3 != spans_numa),
        }
    }
}

impl Add for Isolation {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { clean: self.clean + other.clean, half_clean: self.half_clean + other.half_clean }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Merit {
    pub isolation: Isolation,
    /// Where cores may be borrowed, a rank's own come first.
    pub near_cores: u32,
}

impl Add for Merit {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { isolation: self.isolation + other.isolation, near_cores: self.near_cores + other.near_cores }
    }
}

/// Classes that compete for cores or L3 groups, and those cores.
pub(super) struct Part<'a> {
    pub cores: Vec<&'a Core>,
    pub classes: Vec<Class>,
    pub width: u32,
    pub near_width: u32,
}

/// For each class, the cores of each of its ranks, by their places in a list of cores.
pub(super) type Choice = Vec<Vec<Vec<usize>>>;

impl Part<'_> {
    /// Where the L3 groups are unknown, every rank counts as sharing one, so only NUMA nodes decide.
    fn merit(&self, choice: &Choice) -> Merit {
        let caches = |own: &[usize]| own.iter().map(|&core| self.cores[core].l3).collect::<BTreeSet<_>>();
        let mut users: FxHashMap<Option<u32>, u32> = FxHashMap::default();
        choice
            .iter()
            .flatten()
            .flat_map(|own| caches(own))
            .for_each(|cache| *users.entry(cache).or_default() += 1);
        let ranks = self
            .classes
            .iter()
            .zip(choice)
            .flat_map(|(class, ranks)| ranks.iter().map(move |own| (class, own)));
        let merits = ranks.map(|(class, own)| {
            let shares = caches(own).iter().any(|cache| cache.is_none() || users[cache] > 1);
            let spans = own.iter().any(|&core| self.cores[core].numa != self.cores[own[0]].numa);
            let near_cores =
                own.iter().filter(|&&core| self.cores[core].cpus.intersects(&class.near)).count() as u32;
            Merit { isolation: Isolation::of_ranks(1, shares, spans), near_cores }
        });
        merits.fold(Merit::default(), Add::add)
    }

    fn solve(&self, budget: usize) -> (Merit, Choice) {
        let rated = |choice: Choice| (self.merit(&choice), choice);
        let contiguous = contiguous::best(self).map(rated);
        let all_near: u32 = self.classes.iter().map(|class| class.count * self.width).sum();
        let to_beat = contiguous
            .as_ref()
            .filter(|(merit, _)| merit.near_cores == all_near)
            .map(|(merit, _)| merit.isolation);
        let searched = isolation::search(self, to_beat, budget).map(rated);
        // The last of equals wins.
        searched
            .into_iter()
            .chain(contiguous)
            .max_by_key(|(merit, _)| *merit)
            .expect("with nothing to beat, the search succeeds")
    }
}

/// Chooses cores for each way to deal out the GPUs, and remembers the parts that they have in common.
pub(super) struct Chooser<'a> {
    cores: &'a [&'a Core],
    budget: usize,
    solved: FxHashMap<(Vec<Class>, u32), (Merit, Choice)>,
}

impl<'a> Chooser<'a> {
    pub fn new(cores: &'a [&'a Core], candidates: usize) -> Self {
        Self { cores, budget: BUDGET / candidates, solved: FxHashMap::default() }
    }

    /// The cores of each rank.
    pub fn choose(&mut self, needs: &Needs) -> (Merit, Vec<Vec<usize>>) {
        let parts = self.independent_parts(&needs.classes);
        let budget = self.budget / parts.len();
        let mut total = Merit::default();
        let mut by_class = vec![Vec::new(); needs.classes.len()];
        for members in parts {
            let classes: Vec<Class> = members.iter().map(|&class| needs.classes[class].clone()).collect();
            let (merit, choice) =
                self.solved.entry((classes, needs.near_width)).or_insert_with_key(|(classes, _)| {
                    let reach: CpuSet = classes.iter().map(|class| &class.reach).collect();
                    let places: Vec<usize> = (0..self.cores.len())
                        .filter(|&core| self.cores[core].cpus.intersects(&reach))
                        .collect();
                    let cores = places.iter().map(|&core| self.cores[core]).collect();
                    let part = Part {
                        cores,
                        classes: classes.clone(),
                        width: needs.width,
                        near_width: needs.near_width,
                    };
                    let (merit, mut choice) = part.solve(budget);
                    choice.iter_mut().flatten().flatten().for_each(|core| *core = places[*core]);
                    (merit, choice)
                });
            total = total + *merit;
            members.iter().zip(choice).for_each(|(&class, ranks)| by_class[class].clone_from(ranks));
        }
        // Within a class, lower GPUs get lower cores.
        by_class.iter_mut().for_each(|ranks: &mut Vec<Vec<usize>>| ranks.sort_by(|a, b| b.cmp(a)));
        (total, needs.class_of.iter().filter_map(|&class| by_class[class].pop()).collect())
    }

    fn independent_parts(&self, classes: &[Class]) -> Vec<Vec<usize>> {
        let mut parts: Vec<(CpuSet, BTreeSet<u32>, Vec<usize>)> = Vec::new();
        for (index, class) in classes.iter().enumerate() {
            let caches = self
                .cores
                .iter()
                .filter(|core| core.cpus.intersects(&class.reach))
                .filter_map(|core| core.l3);
            let (mut cpus, mut caches, mut members) =
                (class.reach.clone(), caches.collect::<BTreeSet<_>>(), vec![index]);
            let touching: Vec<_> = parts
                .extract_if(.., |part| part.0.intersects(&cpus) || !part.1.is_disjoint(&caches))
                .collect();
            for (other_cpus, other_caches, other_members) in touching {
                cpus = cpus.union(&other_cpus);
                caches.extend(other_caches);
                members.extend(other_members);
            }
            members.sort_unstable();
            parts.push((cpus, caches, members));
        }
        parts.into_iter().map(|(.., members)| members).collect()
    }
}
