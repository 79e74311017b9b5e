//! How rank numbers run across the hosts of a plan: by a rule, or as listed.

use std::collections::VecDeque;
use std::fmt;
use std::num::NonZeroU32;

use super::{Distribution, Share};

/// Which host each rank is on. The ranks of one host always take its seats in rising order.
///
/// An order that a rule gives is never `Listed`, so comparing with a [`Distribution`] tells the truth.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum RankOrder {
    Regular(Distribution),
    /// The number and host position of each rank, by rising number. Only a plan with errors has gaps.
    Listed(Vec<(u32, u32)>),
}

impl RankOrder {
    /// The rule that numbers the ranks of these shares as listed, or else the list.
    pub(crate) fn of(listed: Vec<(u32, u32)>, shares: &[Share]) -> Self {
        // No turn is longer than the plane, and a host that runs out early takes no second one.
        let turns = listed.chunk_by(|one, next| one.1 == next.1);
        let cut_short =
            turns.take(shares.len()).find(|turn| turn.len() < shares[turn[0].1 as usize].ranks as usize);
        let plane = cut_short.and_then(|turn| NonZeroU32::new(turn.len() as u32));
        let rule = Self::Regular(plane.map_or(Distribution::Block, Distribution::Plane));
        let fits = rule.walk(shares).map(|(number, host, _)| (number, host)).eq(listed.iter().copied());
        if fits { rule } else { Self::Listed(listed) }
    }

    /// Block or a plane; `None` for an order that is neither.
    pub(crate) fn regular(&self) -> Option<Distribution> {
        match self {
            Self::Regular(distribution) => Some(*distribution),
            Self::Listed(_) => None,
        }
    }

    /// The number, host position and local rank of each rank.
    pub(crate) fn walk<'a>(&'a self, shares: &'a [Share]) -> impl Iterator<Item = (u32, u32, u32)> + use<'a> {
        let (turn, dealt, listed) = match self {
            Self::Regular(Distribution::Block) => (u32::MAX, shares.len(), &[][..]),
            Self::Regular(Distribution::Plane(size)) => (size.get(), shares.len(), &[][..]),
            Self::Listed(listed) => (0, 0, &listed[..]),
        };
        // Hosts take turns, and leave the queue once they have all their ranks.
        let mut waiting: VecDeque<(u32, u32)> = (0..dealt as u32).map(|host| (host, 0)).collect();
        let turns = std::iter::from_fn(move || {
            let (host, first) = waiting.pop_front()?;
            let ranks = shares[host as usize].ranks;
            let end = first.saturating_add(turn).min(ranks);
            if end < ranks {
                waiting.push_back((host, end));
            }
            Some((first..end).map(move |local_rank| (host, local_rank)))
        });
        let mut seated = vec![0; shares.len() - dealt];
        let listed = listed.iter().map(move |&(number, host)| {
            seated[host as usize] += 1;
            (number, host, seated[host as usize] - 1)
        });
        turns.flatten().zip(0..).map(|((host, local_rank), number)| (number, host, local_rank)).chain(listed)
    }
}

impl From<Distribution> for RankOrder {
    fn from(distribution: Distribution) -> Self {
        Self::Regular(distribution)
    }
}

impl PartialEq<Distribution> for RankOrder {
    fn eq(&self, distribution: &Distribution) -> bool {
        self.regular() == Some(*distribution)
    }
}

impl fmt::Display for RankOrder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Regular(distribution) => distribution.fmt(f),
            Self::Listed(_) => f.write_str("irregular"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_is_found_where_one_fits() {
        for (hosts, rule) in [
            ("0011", "block"),
            ("0101", "cyclic"),
            ("012022", "cyclic"),
            ("0112212", "plane=2"),
            ("0110", "irregular"),
            ("1100", "irregular"),
        ] {
            let listed: Vec<(u32, u32)> =
                (0..).zip(hosts.bytes().map(|host| u32::from(host - b'0'))).collect();
            let share = |host| Share { layout: 0, ranks: hosts.matches(host).count() as u32 };
            let shares: Vec<Share> =
                ['0', '1', '2'].map(share).into_iter().filter(|share| share.ranks > 0).collect();
            let order = RankOrder::of(listed.clone(), &shares);
            assert_eq!(order.to_string(), rule, "{hosts}");
            assert!(order.walk(&shares).map(|(number, host, _)| (number, host)).eq(listed));
        }
    }
}
