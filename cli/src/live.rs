//! What this process can see of itself.

use rankplan_core::env::Variables;
use rankplan_core::placement::Worker;
use rankplan_core::{CpuSet, Error, Result};

use crate::affinity;

pub fn variables() -> Variables {
    std::env::vars_os()
        .map(|(name, value)| (name.to_string_lossy().into_owned(), value.to_string_lossy().into_owned()))
        .collect()
}

pub fn host_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

/// The CPUs that this process may run on.
pub fn cpus() -> Result<CpuSet> {
    affinity::cpus().map_err(|error| {
        Error::new(format!("the kernel does not say which CPUs this process has: {error}"))
            .with_hint("allow the call sched_getaffinity, if a container forbids it")
    })
}

/// This process as a rank of a job.
pub fn worker() -> Result<Worker> {
    Ok(Worker::new(host_name(), variables(), cpus()?))
}
