//! The plan file.

use std::io::{self, Write};

use serde::Serialize;

use super::{GpuVisibility, Layout, Plan, Policy};
use crate::Finding;
use crate::hosts::fold;

const SCHEMA: &str = "rankplan.plan/1";

/// Everything but the list of ranks, which follows from it and is streamed after it.
#[derive(Serialize)]
struct Head<'a> {
    schema: &'a str,
    policy: Policy,
    distribution: String,
    gpu_visibility: GpuVisibility,
    host_source: &'a str,
    relative_hosts: bool,
    hosts: Vec<HostRun>,
    layouts: &'a [Layout],
    findings: &'a [Finding],
}

/// Neighbouring hosts that use one layout for the same number of ranks.
#[derive(Serialize)]
struct HostRun {
    names: String,
    layout: u32,
    ranks: u32,
}

impl Plan {
    /// Streams the plan file: JSON with a line for each rank.
    pub fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut names = self.host_names.iter();
        let runs = self.shares.chunk_by(|a, b| a == b).map(|run| HostRun {
            names: fold(names.by_ref().take(run.len())),
            layout: run[0].layout,
            ranks: run[0].ranks,
        });
        let head = serde_json::to_string(&Head {
            schema: SCHEMA,
            policy: self.policy,
            distribution: self.distribution.to_string(),
            gpu_visibility: self.gpu_visibility,
            host_source: &self.host_source,
            relative_hosts: self.relative_hosts,
            hosts: runs.collect(),
            layouts: &self.layouts,
            findings: &self.findings,
        })?;
        write!(out, "{},\"ranks\":[", &head[..head.len() - 1])?;

        let seats = self.for_each_seat(|_, seat| {
            Ok(serde_json::to_string(seat).expect("plain data").replacen('{', ",", 1))
        });
        let seats = seats.map_err(io::Error::other)?;
        let (mut number, mut local) = (itoa::Buffer::new(), itoa::Buffer::new());
        self.write_ranks(out, |text, rank| {
            let opening = if rank.number() == 0 { "\n{\"rank\":" } else { ",\n{\"rank\":" };
            // Host names hold nothing that JSON escapes.
            text.extend([
                opening,
                number.format(rank.number()),
                ",\"host\":\"",
                rank.host(),
                "\",\"local_rank\":",
            ]);
            text.extend([local.format(rank.local_rank()), rank.entry(&seats)]);
        })?;
        writeln!(out, "\n]}}")
    }
}
