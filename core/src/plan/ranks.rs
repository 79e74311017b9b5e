//! The ranks of a plan in order, made one at a time so that a large job needs no memory for them.

use super::{Distribution, Layout, Plan, Seat};
use crate::CpuSet;
use crate::node::GpuIndex;

/// One rank of a [`Plan`].
#[derive(Clone, Copy, Debug)]
pub struct Rank<'a> {
    plan: &'a Plan,
    number: u32,
    pub(crate) host_position: u32,
    local_rank: u32,
    /// Its place in its layout.
    seat: u32,
}

impl<'a> Rank<'a> {
    /// Its number in the job.
    pub fn number(&self) -> u32 {
        self.number
    }

    /// Its host.
    pub fn host(&self) -> &'a str {
        self.plan.host_names.get(self.host_position as usize)
    }

    /// Its number on its host.
    pub fn local_rank(&self) -> u32 {
        self.local_rank
    }

    /// Its CPUs.
    pub fn cpus(&self) -> &'a CpuSet {
        &self.seat().cpus
    }

    /// Its GPUs.
    pub fn gpus(&self) -> &'a [GpuIndex] {
        &self.seat().gpus
    }

    /// The NUMA nodes of its CPUs.
    pub fn numa_nodes(&self) -> &'a [u32] {
        &self.seat().numa
    }

    /// Its network adapter, if the node has a fast one.
    pub fn nic(&self) -> Option<&'a str> {
        self.seat().nic.as_deref()
    }

    /// Why it is there, in a few words.
    pub fn reason(&self) -> &'a str {
        &self.seat().reason
    }

    pub(crate) fn layout_index(&self) -> usize {
        self.plan.shares[self.host_position as usize].layout as usize
    }

    pub(crate) fn layout(&self) -> &'a Layout {
        &self.plan.layouts[self.layout_index()]
    }

    pub(crate) fn seat(&self) -> &'a Seat {
        &self.layout().seats[self.seat as usize]
    }

    /// Its entry in a table that [`Plan::for_each_seat`] made.
    pub(crate) fn entry<'t>(&self, table: &'t [Vec<String>]) -> &'t str {
        &table[self.layout_index()][self.seat as usize]
    }
}

impl Plan {
    /// Every rank, in order of number.
    pub fn ranks(&self) -> impl Iterator<Item = Rank<'_>> {
        self.distribution.walk(&self.shares).map(|(number, host_position, local_rank)| Rank {
            plan: self,
            number,
            host_position,
            local_rank,
            seat: local_rank,
        })
    }

    /// The one seat of an [`Excerpt`](super::Excerpt), under the numbers that it has in the whole plan.
    pub(super) fn only_rank(&self, number: u32, local_rank: u32) -> Rank<'_> {
        Rank { plan: self, number, host_position: 0, local_rank, seat: 0 }
    }

    /// A table with an entry for each seat, so that writers work once for a seat and not for every rank.
    pub(crate) fn for_each_seat(
        &self,
        mut entry: impl FnMut(&Layout, &Seat) -> crate::Result<String>,
    ) -> crate::Result<Vec<Vec<String>>> {
        self.layouts
            .iter()
            .map(|layout| layout.seats.iter().map(|seat| entry(layout, seat)).collect())
            .collect()
    }

    /// Streams the text that `line` appends for each rank.
    pub(crate) fn write_ranks(
        &self,
        out: &mut dyn std::io::Write,
        mut line: impl FnMut(&mut String, Rank<'_>),
    ) -> std::io::Result<()> {
        const CHUNK: usize = 1 << 14;
        let mut text = String::with_capacity(2 * CHUNK);
        let mut add = |rank| {
            line(&mut text, rank);
            if text.len() >= CHUNK {
                out.write_all(text.as_bytes())?;
                text.clear();
            }
            std::io::Result::Ok(())
        };
        if self.distribution == Distribution::Block {
            // The usual order needs none of the general walk's bookkeeping, which costs as much as a line's text.
            let mut number = 0;
            for (share, host_position) in self.shares.iter().zip(0..) {
                for local_rank in 0..share.ranks {
                    add(Rank { plan: self, number, host_position, local_rank, seat: local_rank })?;
                    number += 1;
                }
            }
        } else {
            self.ranks().try_for_each(add)?;
        }
        out.write_all(text.as_bytes())
    }
}
