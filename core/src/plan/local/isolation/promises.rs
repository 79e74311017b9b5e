//! The promises that the search can make to a rank.

use std::collections::BTreeMap;

use crate::plan::local::cores::{Isolation, Part};
use crate::plan::local::flow::Zones;

/// Ways to pick L3 groups that are tried for one class in one place. Real nodes have a handful.
const MOST_COVERS: usize = 32;
/// A node cut into more zones than this gets no promises, since listing them would take too long.
const MOST_ZONES: usize = 512;

/// L3 groups that are interchangeable.
pub(super) struct CacheKind {
    /// How many cores each has in each zone.
    pub zones: Vec<(usize, u32)>,
    /// The cores of each.
    pub caches: Vec<Vec<usize>>,
}

pub(super) struct Promise {
    pub class: usize,
    /// The NUMA node that holds all the rank's cores; `None` if it may span several.
    pub numa: Option<Option<u32>>,
    /// How many L3 groups of each kind the rank has to itself; none if it may share.
    pub caches: Vec<(usize, u32)>,
}

impl Promise {
    pub fn isolation(&self, ranks: u32) -> Isolation {
        Isolation::of_ranks(ranks, self.caches.is_empty(), self.numa.is_none())
    }

    /// Whether the zone is in the promised NUMA node and in the class's entry of `by_class`.
    pub fn admits(&self, zones: &Zones, zone: usize, by_class: &[Vec<usize>]) -> bool {
        self.numa.is_none_or(|numa| numa == zones.numa[zone]) && by_class[self.class].contains(&zone)
    }
}

pub(super) fn cache_kinds(part: &Part<'_>, zones: &Zones) -> Vec<CacheKind> {
    let mut caches: BTreeMap<u32, Vec<usize>> = BTreeMap::new();
    for (index, core) in part.cores.iter().enumerate() {
        core.l3.into_iter().for_each(|l3| caches.entry(l3).or_default().push(index));
    }
    let mut kinds: Vec<CacheKind> = Vec::new();
    for cores in caches.into_values() {
        let mut counts = BTreeMap::new();
        cores.iter().for_each(|&core| *counts.entry(zones.of_core[core]).or_default() += 1);
        let zones: Vec<(usize, u32)> = counts.into_iter().collect();
        match kinds.iter_mut().rfind(|kind| kind.zones == zones) {
            Some(kind) => kind.caches.push(cores),
            None => kinds.push(CacheKind { zones, caches: vec![cores] }),
        }
    }
    kinds
}

/// Every promise that could be kept to some rank, the most valuable first.
pub(super) fn all(part: &Part<'_>, zones: &Zones, kinds: &[CacheKind]) -> Vec<Promise> {
    let mut promises = Vec::new();
    for class in (0..part.classes.len()).filter(|_| zones.sizes.len() <= MOST_ZONES) {
        let mut places = Vec::new();
        for place in zones.reach[class].iter().map(|&zone| Some(zones.numa[zone])) {
            if !places.contains(&place) {
                places.push(place);
            }
        }
        if places.len() > 1 {
            places.push(None);
        }
        for numa in places {
            let shared = Promise { class, numa, caches: Vec::new() };
            let covers = Covers::of(part, zones, kinds, &shared);
            promises.extend(covers.into_iter().map(|caches| Promise { class, numa, caches }));
            promises.extend(numa.map(|_| shared));
        }
    }
    promises.sort_by_key(|promise| (std::cmp::Reverse(promise.isolation(1)), promise.numa.is_none()));
    promises
}

/// What one L3 group of a kind offers to a rank.
#[derive(Clone, Copy)]
struct Offer {
    kind: usize,
    available: u32,
    /// Its near cores, and all that the rank may use.
    cores: [u32; 2],
}

/// The sets of L3 groups that hold a rank's cores and have no group to spare.
struct Covers {
    offers: Vec<Offer>,
    wanted: [u32; 2],
    picked: Vec<(Offer, u32)>,
    found: Vec<Vec<(usize, u32)>>,
    steps_left: usize,
}

impl Covers {
    fn of(part: &Part<'_>, zones: &Zones, kinds: &[CacheKind], place: &Promise) -> Vec<Vec<(usize, u32)>> {
        let offer = |(kind, of_kind): (usize, &CacheKind)| {
            let admitted = |by_class| {
                of_kind.zones.iter().filter(move |&&(zone, _)| place.admits(zones, zone, by_class))
            };
            let cores =
                [&zones.near, &zones.reach].map(|by_class| admitted(by_class).map(|&(_, cores)| cores).sum());
            Offer { kind, available: of_kind.caches.len() as u32, cores }
        };
        let mut offers: Vec<Offer> =
            kinds.iter().enumerate().map(offer).filter(|offer| offer.cores[1] > 0).collect();
        let preference = |zone: usize| zones.reach[place.class].iter().position(|&known| known == zone);
        offers.sort_by_cached_key(|offer| {
            kinds[offer.kind].zones.iter().filter_map(|&(zone, _)| preference(zone)).min()
        });
        let wanted = [part.near_width, part.width];
        let mut covers =
            Self { offers, wanted, picked: Vec::new(), found: Vec::new(), steps_left: 64 * MOST_COVERS };
        covers.extend(0, [0, 0]);
        covers.found
    }

    fn extend(&mut self, first_open: usize, held: [u32; 2]) {
        let wanted = self.wanted;
        let is_enough = |held: [u32; 2]| held[0] >= wanted[0] && held[1] >= wanted[1];
        let plus = |held: [u32; 2], offer: &Offer, count: u32| {
            [0, 1].map(|part| held[part] + offer.cores[part] * count)
        };
        if is_enough(held) {
            if self
                .picked
                .iter()
                .all(|(offer, _)| !is_enough([0, 1].map(|part| held[part] - offer.cores[part])))
            {
                self.found.push(self.picked.iter().map(|&(offer, count)| (offer.kind, count)).collect());
            }
            return;
        }
        for index in first_open..self.offers.len() {
            if !is_enough(
                self.offers[index..].iter().fold(held, |held, offer| plus(held, offer, offer.available)),
            ) {
                return;
            }
            let offer = self.offers[index];
            let useful = [0, 1].map(|part| match offer.cores[part] {
                0 => 0,
                each => wanted[part].saturating_sub(held[part]).div_ceil(each),
            });
            for count in (1..=offer.available.min(useful[0].max(useful[1]))).rev() {
                if self.found.len() == MOST_COVERS || self.steps_left == 0 {
                    return;
                }
                self.steps_left -= 1;
                self.picked.push((offer, count));
                self.extend(index + 1, plus(held, &offer, count));
                self.picked.pop();
            }
        }
    }
}
