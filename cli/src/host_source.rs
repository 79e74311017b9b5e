//! Hosts that come from flags, from a file or from a job's environment.

use std::path::{Path, PathBuf};

use rankplan_core::env::Variables;
use rankplan_core::hosts::Hosts;
use rankplan_core::node::Cluster;
use rankplan_core::{Error, Result};

use crate::{input, live, output};

// The flags that name a job's hosts.
#[derive(clap::Args)]
pub struct HostFlags {
    /// The job's hosts in order, such as n[01-04], or a:6,b:6 with the ranks of each
    #[arg(long, value_name = "LIST", group = "host_source")]
    hosts: Option<String>,

    /// Take the hosts from a host file
    #[arg(long, value_name = "FILE", group = "host_source")]
    hostfile: Option<PathBuf>,

    /// Take the hosts from the allocation in an environment dump
    #[arg(long, value_name = "DUMP", group = "host_source")]
    env: Option<PathBuf>,

    /// Use the first COUNT hosts; alone, any COUNT hosts
    #[arg(short = 'N', long = "nodes", value_name = "COUNT")]
    host_count: Option<u32>,
}

impl HostFlags {
    /// The hosts, if any of the flags was given.
    pub fn hosts(&self, nodes: Option<&Cluster>) -> Result<Option<Hosts>> {
        if let Some(name) = self.hosts.as_deref().filter(|name| Path::new(name).is_file()) {
            output::remark(&format!(
                "note: `{name}` is taken for a host; to read the file of that name, use --hostfile"
            ));
        }
        let named = match (&self.hosts, &self.hostfile, &self.env) {
            (Some(list), ..) => Some(Hosts::parse(list).map_err(|error| error.in_input("--hosts"))?),
            (_, Some(path), _) => Some(from_file(path)?),
            (.., Some(dump)) => Allocation::read(Some(dump))?.hosts()?,
            // Probes differ by host, so a count cannot stand for any hosts.
            _ => self.host_count.and(nodes).and_then(Cluster::hosts),
        };
        match (named, self.host_count) {
            (Some(hosts), Some(count)) => hosts.first(count).map(Some),
            (None, Some(count)) => Hosts::relative(count).map(Some).map_err(|error| error.in_input("-N")),
            (named, None) => Ok(named),
        }
    }
}

pub fn from_file(path: &Path) -> Result<Hosts> {
    Ok(input::parse(path, Hosts::parse_file)?.with_source(input::name(path)))
}

/// The environment of a job: a dump's, or this process's.
pub struct Allocation {
    variables: Variables,
    dump: Option<String>,
}

impl Allocation {
    pub fn read(dump: Option<&Path>) -> Result<Self> {
        let variables =
            dump.map_or_else(|| Ok(live::variables()), |path| input::parse(path, Variables::parse))?;
        Ok(Self { variables, dump: dump.map(input::name) })
    }

    /// The job's hosts. Being outside a job is no error, but a dump without hosts is.
    pub fn hosts(&self) -> Result<Option<Hosts>> {
        // A dump may name any path, and only an ordinary file is sure to end.
        let read_file = |path: &str| match Path::new(path) {
            path if path.is_file() => input::parse(path, |text| Ok(text.to_owned())),
            _ => Err(Error::new("there is no such file here")),
        };
        match (Hosts::of_allocation(&self.variables, &read_file)?, &self.dump) {
            (None, Some(dump)) => {
                Err(Error::new("the dump names no hosts of an LSF, Slurm, PBS, Grid Engine or Cobalt job")
                    .in_input(dump)
                    .with_hint("save `env` inside the job, or pass --hosts"))
            }
            (hosts, _) => Ok(hosts),
        }
    }
}
