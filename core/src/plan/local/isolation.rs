//! The search for the layout in which the fewest ranks share an L3 or span NUMA nodes.
//!
//! A promise is made to a rank: L3 groups of its own, a single NUMA node, or both. The search decides how
//! many ranks get each promise, and a flow shows whether the others can still have their cores. Equal ranks
//! and equal L3 groups are counted and not told apart, which keeps real nodes small. It is exhaustive
//! unless the budget runs out.

mod promises;

use self::promises::{CacheKind, Promise};
use super::cores::{Choice, Isolation, Part};
use super::flow::{Demand, Zones};
use super::needs::largest;

/// The best layout found, unless it is no better than `to_beat`.
pub(super) fn search(part: &Part<'_>, to_beat: Option<Isolation>, budget: usize) -> Option<Choice> {
    let ranks: u32 = part.classes.iter().map(|class| class.count).sum();
    if to_beat.is_some_and(|best| best.clean == ranks) {
        return None;
    }
    let zones = Zones::new(&part.cores, &part.classes);
    let kinds = promises::cache_kinds(part, &zones);
    let mut search = Search {
        part,
        promises: promises::all(part, &zones, &kinds),
        zones,
        kinds,
        most: Vec::new(),
        made: Vec::new(),
        best: to_beat.map(|isolation| (isolation, None)),
        work: 0,
        stop_at: None,
        budget,
    };
    search.most = (0..search.promises.len()).map(|promise| search.most_ranks(promise, ranks)).collect();
    search.descend(0, Isolation::default());
    let made = search.best.take()?.1?;
    Some(search.hand_out(&made))
}

/// Promises by their place in the list, each with how many ranks get it.
type Made = Vec<(usize, u32)>;

struct Search<'a> {
    part: &'a Part<'a>,
    zones: Zones,
    kinds: Vec<CacheKind>,
    /// The most valuable first.
    promises: Vec<Promise>,
    /// How many ranks could get each promise if it were the only one.
    most: Vec<u32>,
    made: Made,
    best: Option<(Isolation, Option<Made>)>,
    work: usize,
    /// Set once the first, greedy descent has ended.
    stop_at: Option<usize>,
    budget: usize,
}

/// Ranks of one class that take their cores from the common pool, perhaps in one NUMA node.
struct Pooled {
    class: usize,
    numa: Option<Option<u32>>,
    ranks: u32,
}

impl Search<'_> {
    fn descend(&mut self, first_open: usize, isolation: Isolation) {
        if self.best.as_ref().is_none_or(|(best, _)| isolation > *best) {
            self.best = Some((isolation, Some(self.made.clone())));
        }
        let unpromised = self.unpromised(&self.made);
        for promise in first_open..self.promises.len() {
            let most = self.most[promise].min(unpromised[self.promises[promise].class]);
            if most == 0 {
                continue;
            }
            if self.stop_at.is_some_and(|stop| self.work > stop)
                || !self.can_improve(promise, isolation, &unpromised)
            {
                break;
            }
            for ranks in (1..=self.most_ranks(promise, most)).rev() {
                self.made.push((promise, ranks));
                self.descend(promise + 1, isolation + self.promises[promise].isolation(ranks));
                self.made.pop();
            }
        }
        self.stop_at.get_or_insert(self.work + self.budget);
    }

    /// Whether the promises from `first` on could beat the best so far, if they did not hinder each other.
    fn can_improve(&mut self, first: usize, isolation: Isolation, unpromised: &[u32]) -> bool {
        let mut open = vec![Isolation::default(); unpromised.len()];
        for (promise, &most) in self.promises.iter().zip(&self.most).skip(first) {
            open[promise.class] = open[promise.class] + promise.isolation(most);
        }
        self.work += self.promises.len() - first;
        let bound = open.iter().zip(unpromised).fold(isolation, |bound, (open, &ranks)| {
            let clean = open.clean.min(ranks);
            bound + Isolation { clean, half_clean: open.half_clean.min(ranks - clean) }
        });
        self.best.as_ref().is_none_or(|(best, _)| bound > *best)
    }

    /// How many more ranks, up to `most`, can get a promise.
    fn most_ranks(&mut self, promise: usize, most: u32) -> u32 {
        let most = most.min(self.part.classes[self.promises[promise].class].count);
        let mut fits = |ranks| {
            let made = [&self.made[..], &[(promise, ranks)]].concat();
            self.work += made.len() + 16;
            self.capacity(&made).is_some_and(|capacity| {
                let demands = self.demands(&self.pooled(&made));
                self.work += demands.len() * (capacity.len() + 8);
                self.zones.can_supply(&demands, &capacity)
            })
        };
        // Most promises cannot be made at all, which one test shows.
        if fits(1) { largest(most, |ranks| ranks == 1 || fits(ranks)) } else { 0 }
    }

    fn unpromised(&self, made: &Made) -> Vec<u32> {
        let mut left: Vec<u32> = self.part.classes.iter().map(|class| class.count).collect();
        made.iter().for_each(|&(promise, ranks)| left[self.promises[promise].class] -= ranks);
        left
    }

    /// The cores of each zone outside the promised L3 groups; `None` if more groups are promised than exist.
    fn capacity(&self, made: &Made) -> Option<Vec<u32>> {
        let mut capacity = self.zones.sizes.clone();
        let mut promised = vec![0; self.kinds.len()];
        for &(promise, ranks) in made {
            for &(kind, count) in &self.promises[promise].caches {
                promised[kind] += count * ranks;
                if promised[kind] as usize > self.kinds[kind].caches.len() {
                    return None;
                }
                self.kinds[kind]
                    .zones
                    .iter()
                    .for_each(|&(zone, cores)| capacity[zone] -= cores * count * ranks);
            }
        }
        Some(capacity)
    }

    fn pooled(&self, made: &Made) -> Vec<Pooled> {
        let promised = made.iter().map(|&(promise, ranks)| (&self.promises[promise], ranks));
        let confined = promised.filter(|(promise, _)| promise.caches.is_empty());
        let confined =
            confined.map(|(promise, ranks)| Pooled { class: promise.class, numa: promise.numa, ranks });
        let free = self.unpromised(made).into_iter().enumerate().map(|(class, ranks)| Pooled {
            class,
            numa: None,
            ranks,
        });
        confined.chain(free).filter(|pooled| pooled.ranks > 0).collect()
    }

    /// The near cores of every group, then the borrowed ones in the same order.
    fn demands(&self, pooled: &[Pooled]) -> Vec<Demand> {
        let part = self.part;
        let kinds = [(&self.zones.near, part.near_width), (&self.zones.reach, part.width - part.near_width)];
        let demands = kinds.into_iter().filter(|&(_, each)| each > 0).flat_map(|(zones, each)| {
            pooled.iter().map(move |group| {
                let allowed = zones[group.class]
                    .iter()
                    .filter(|&&zone| group.numa.is_none_or(|numa| numa == self.zones.numa[zone]));
                Demand { zones: allowed.copied().collect(), cores: group.ranks * each }
            })
        });
        demands.collect()
    }

    /// Turns counts into cores, lowest first.
    fn hand_out(&self, made: &Made) -> Choice {
        let (part, zones) = (self.part, &self.zones);
        let mut choice: Choice = vec![Vec::new(); part.classes.len()];
        let mut is_promised = vec![false; part.cores.len()];
        let mut unused: Vec<_> = self.kinds.iter().map(|kind| kind.caches.iter()).collect();
        let promised = made
            .iter()
            .flat_map(|&(promise, ranks)| std::iter::repeat_n(&self.promises[promise], ranks as usize));
        for promise in promised.filter(|promise| !promise.caches.is_empty()) {
            let mut own = Vec::new();
            for &(kind, count) in &promise.caches {
                own.extend(unused[kind].by_ref().take(count as usize).flatten().copied());
            }
            own.iter().for_each(|&core| is_promised[core] = true);
            own.retain(|&core| promise.admits(zones, zones.of_core[core], &zones.reach));
            own.sort_by_key(|&core| (!promise.admits(zones, zones.of_core[core], &zones.near), core));
            own.truncate(part.width as usize);
            choice[promise.class].push(own);
        }

        let mut pools = vec![Vec::new(); zones.sizes.len()];
        (0..part.cores.len())
            .rev()
            .filter(|&core| !is_promised[core])
            .for_each(|core| pools[zones.of_core[core]].push(core));
        let pooled = self.pooled(made);
        let demands = self.demands(&pooled);
        let mut taken =
            zones.supply(&demands, &pools.iter().map(|pool| pool.len() as u32).collect::<Vec<_>>()).taken;
        for (index, group) in pooled.iter().enumerate() {
            for _ in 0..group.ranks {
                let mut own = Vec::new();
                for demand in (index..demands.len()).step_by(pooled.len()) {
                    let mut wanted = demands[demand].cores / group.ranks;
                    for &zone in &demands[demand].zones {
                        let cores = wanted.min(taken[demand][zone]);
                        taken[demand][zone] -= cores;
                        wanted -= cores;
                        own.extend((0..cores).filter_map(|_| pools[zone].pop()));
                    }
                }
                choice[group.class].push(own);
            }
        }
        choice.iter_mut().flatten().for_each(|own| own.sort_unstable());
        choice
    }
}
