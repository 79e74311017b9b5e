//! The largest inputs that are accepted. Anything larger is refused before it is expanded.

use crate::{Error, Result};

/// Hardware threads in one node. OS CPU numbers are below this too.
pub const CPUS: usize = 8192;
/// GPUs in one node.
pub const GPUS: usize = 256;
/// Hosts in one list.
pub const HOSTS: usize = 1 << 20;
/// Bytes in one host name.
pub const HOST_NAME_BYTES: usize = 255;
/// Ranks in one job.
pub const RANKS: usize = 1 << 24;
/// Bytes in one input to the command line.
pub const INPUT_BYTES: usize = 256 << 20;
/// Bytes in one input to the page.
pub const PAGE_INPUT_BYTES: usize = 32 << 20;
/// Levels of nesting in XML, JSON and the like.
pub const NESTING: usize = 128;

/// Refuses `count` things when `limit` is the most allowed. `things` reads like "GPUs a node".
pub(crate) fn enforce(count: u64, limit: usize, things: &str) -> Result<()> {
    if count <= limit as u64 {
        return Ok(());
    }
    Err(Error::new(format!("{count} is past the limit of {limit} {things}"))
        .with_hint("check the numbers for a typo, or split the input"))
}
