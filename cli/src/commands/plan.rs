//! `rankplan plan`.

use std::path::PathBuf;

use rankplan_core::hosts::Hosts;
use rankplan_core::node::Cluster;
use rankplan_core::plan::{self, Distribution, Policy};
use rankplan_core::{Error, Result};

use super::Outcome;
use crate::host_source::{self, Allocation};
use crate::launcher_flags::OutputFlags;
use crate::plan_flags::{LayoutFlags, value};
use crate::{live, node_source, output, timing};

/// Place ranks; print a table, JSON, or a launcher's file or command
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  rankplan plan --node summit --hosts 'a01n[01-02]' --format erf -o job.erf"
)]
pub struct Plan {
    /// A preset, a file, or a shape such as sockets=2,cores=44,threads=4,gpus=6 [default: probe this machine]
    #[arg(long, value_name = "SOURCE")]
    node: Option<String>,

    /// Hosts such as a:6,b:6 or n[01-04]; slots are ranks [default: the live allocation, else this host]
    #[arg(long, value_name = "LIST", group = "host_source")]
    hosts: Option<String>,

    /// Take the hosts from a host file
    #[arg(long, value_name = "FILE", group = "host_source")]
    hostfile: Option<PathBuf>,

    /// Take the hosts from the allocation in an environment dump
    #[arg(long, value_name = "DUMP", group = "host_source")]
    env: Option<PathBuf>,

    /// Use the first COUNT hosts; alone, plan for any COUNT hosts
    #[arg(short = 'N', long = "nodes", value_name = "COUNT")]
    host_count: Option<u32>,

    /// Ranks in the job; hosts fill in order [default: every host is full]
    #[arg(short = 'n', long, value_name = "RANKS")]
    ranks: Option<u32>,

    /// Ranks on a full host [default: one for each GPU, or else for each NUMA node]
    #[arg(long, value_name = "K")]
    ranks_per_node: Option<u32>,

    /// How rank numbers run across hosts
    #[arg(long, value_name = "block|cyclic|plane=K", default_value_t, value_parser = value::<Distribution>)]
    distribution: Distribution,

    /// Whole cores near each GPU; or Horovod's even split, byte for byte
    #[arg(long, value_name = "local|horovod", default_value_t, value_parser = value::<Policy>)]
    policy: Policy,

    #[command(flatten)]
    layout: LayoutFlags,

    #[command(flatten)]
    output: OutputFlags,
}

impl Plan {
    pub fn run(self) -> Result<Outcome> {
        let cluster = self.node.as_deref().map_or_else(probe_this_machine, node_source::load_cluster)?;
        let hosts = timing::stage("hosts", || self.hosts(&cluster))?;
        let mut options = self.layout.options(self.output.usual_gpu_visibility());
        options.ranks = self.ranks;
        options.ranks_per_node = self.ranks_per_node;
        options.distribution = self.distribution;
        options.policy = self.policy;
        self.output.write(&timing::stage("plan", || plan::Plan::new(&cluster, hosts, &options))?)?;
        Ok(Outcome::Done)
    }

    fn hosts(&self, cluster: &Cluster) -> Result<Hosts> {
        let probed = || cluster.hosts().filter(|_| cluster.only_node().is_none());
        let hosts = match (&self.hosts, &self.hostfile, self.host_count) {
            (Some(list), ..) => Hosts::parse(list).map_err(|error| error.in_input("--hosts"))?,
            (_, Some(path), _) => host_source::from_file(path)?,
            (.., Some(count)) if self.env.is_none() => {
                return Hosts::relative(count).map_err(|error| error.in_input("-N"));
            }
            _ => match Allocation::read(self.env.as_deref())?.hosts()?.or_else(probed) {
                Some(hosts) => hosts,
                None => {
                    Hosts::parse(&live::host_name())?.with_source("this host, since no others were given")
                }
            },
        };
        match self.host_count {
            Some(count) => hosts.first(count),
            None => Ok(hosts),
        }
    }
}

fn probe_this_machine() -> Result<Cluster> {
    let here = live::host_name();
    let job = Allocation::read(None)?.hosts().ok().flatten();
    let short = |name: &str| name.split('.').next().map(str::to_lowercase);
    if job.as_ref().and_then(Hosts::launch_node).is_some_and(|launch_node| short(launch_node) == short(&here))
    {
        return Err(Error::new(format!("{here} is the job's launch node, whose hardware is not that of the compute nodes"))
            .with_hint("pass --node with a preset, or with the output of `jsrun -n1 -c ALL_CPUS -g ALL_GPUS -b rs rankplan probe --format json`"));
    }
    let node = node_source::this_machine()?;
    output::remark(&format!(
        "note: no --node was given, so every host is taken to be like this machine ({})",
        node.summary()
    ));
    Ok(node.into())
}
