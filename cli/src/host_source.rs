//! Hosts that come from a file or from a job's environment.

use std::path::Path;

use rankplan_core::env::Variables;
use rankplan_core::hosts::Hosts;
use rankplan_core::{Error, Result};

use crate::{input, live};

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
            path if path.is_file() => input::read(path),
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
