//! Where ranks landed, against where they were meant to.

/// Observed ranks, compared with a plan or audited against a node.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Verification {}

/// The `whereami` lines of one job.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Observed {}
