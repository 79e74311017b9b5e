//! Lists of numbers in rankfiles, and the CPUs that they stand for.

use std::ops::RangeInclusive;

use crate::node::Core;
use crate::plan::Layout;
use crate::text::quoted;
use crate::{CpuSet, OsCpu};

/// A value, or why its line cannot be read.
pub(super) type Parsed<T> = Result<T, String>;

pub(super) fn number(text: &str) -> Parsed<u32> {
    let text = text.trim();
    let is_number = !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    text.parse().ok().filter(|_| is_number).ok_or_else(|| match text {
        "" => "a number is missing".to_owned(),
        _ if is_number => format!("{} is too large a number", quoted(text)),
        _ => format!("{} is not a number", quoted(text)),
    })
}

/// The items of a list such as `0-3,8,12:4`, where the last is a start and a length, in the order given.
pub(super) fn spans(list: &str) -> impl Iterator<Item = Parsed<RangeInclusive<u32>>> {
    list.split(',').map(|item| {
        let (first, last) = match (item.split_once('-'), item.split_once(':')) {
            (Some((first, last)), _) => (number(first)?, Some(number(last)?)),
            (None, Some((start, length))) => {
                let start = number(start)?;
                (start, number(length)?.checked_sub(1).and_then(|more| start.checked_add(more)))
            }
            (None, None) => number(item).map(|only| (only, Some(only)))?,
        };
        let span = last.filter(|&last| first <= last).map(|last| first..=last);
        span.ok_or_else(|| format!("the range {} is empty or reversed", quoted(item.trim())))
    })
}

/// A set of numbers as a file gives them, not yet tied to a node.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Numbers {
    /// Rising and apart, so that no list costs more than the node is large.
    spans: Vec<RangeInclusive<u32>>,
}

impl Numbers {
    pub(super) fn parse(list: &str) -> Parsed<Self> {
        let mut spans: Vec<_> = spans(list).collect::<Parsed<_>>()?;
        spans.sort_by_key(|span| *span.start());
        spans.dedup_by(|next, kept| {
            let overlaps = next.start() <= kept.end();
            if overlaps {
                *kept = *kept.start()..=*kept.end().max(next.end());
            }
            overlaps
        });
        Ok(Self { spans })
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = u32> + '_ {
        self.spans.iter().cloned().flatten()
    }

    /// The items at these positions, and the first position past the end, if there is one.
    pub(super) fn pick<'a, T>(&self, items: &'a [T]) -> (Vec<&'a T>, Option<u32>) {
        let picked: Vec<&T> = self.iter().map_while(|number| items.get(number as usize)).collect();
        let beyond = self.iter().nth(picked.len());
        (picked, beyond)
    }
}

/// What a CPU number counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Numbering {
    /// The usable cores, in topology order.
    Cores,
    /// The threads in use of the usable cores.
    Threads,
    /// OS CPUs.
    Os,
    /// OS CPUs, each for its whole core.
    OsCores,
}

/// The CPUs that numbers stand for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Resolved {
    pub(super) cpus: CpuSet,
    /// Words for a number that stands for nothing, to follow "rank 3 has".
    pub(super) lacking: Option<String>,
}

impl Resolved {
    /// Every CPU that the job has.
    pub(super) fn everything(layout: &Layout) -> Self {
        Self { cpus: threads(layout.node.cores(), layout), lacking: None }
    }

    pub(super) fn join(self, other: Self) -> Self {
        Self { cpus: self.cpus.union(&other.cpus), lacking: self.lacking.or(other.lacking) }
    }
}

/// The threads in use of these cores.
pub(super) fn threads<'a>(cores: impl IntoIterator<Item = &'a Core>, layout: &Layout) -> CpuSet {
    cores.into_iter().flat_map(|core| core.cpus.iter().take(layout.smt as usize)).collect()
}

impl Numbering {
    /// OS numbers are kept even if the node lacks them, for the audit to name.
    pub(super) fn resolve(self, numbers: &Numbers, layout: &Layout) -> Resolved {
        let node = &layout.node;
        match self {
            Self::Cores => {
                let (cores, beyond) = numbers.pick(node.cores());
                let last = node.cores().len() - 1;
                let lacking = beyond.map(|core| format!("core {core}, but the usable cores are 0-{last}"));
                Resolved { cpus: threads(cores, layout), lacking }
            }
            Self::Threads => {
                let all: Vec<OsCpu> = node.numbered_cpus(layout.smt).map(|(_, cpu)| cpu).collect();
                let (cpus, beyond) = numbers.pick(&all);
                let (last, smt) = (all.len() - 1, layout.smt);
                let lacking =
                    beyond.map(|cpu| format!("logical CPU {cpu}, but at SMT level {smt} they are 0-{last}"));
                Resolved { cpus: cpus.into_iter().copied().collect(), lacking }
            }
            Self::Os => {
                let cpus: CpuSet = numbers.iter().map_while(|number| OsCpu::new(number).ok()).collect();
                let lacking =
                    numbers.iter().nth(cpus.len()).map(|cpu| format!("OS CPU {cpu}, which no node has"));
                Resolved { cpus, lacking }
            }
            Self::OsCores => {
                let Resolved { cpus, lacking } = Self::Os.resolve(numbers, layout);
                Resolved { cpus: threads(node.cores_of(&cpus), layout).union(&cpus), lacking }
            }
        }
    }
}
