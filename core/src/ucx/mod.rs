//! Which UCX transports and NCCL devices a job's settings enable.

pub(crate) fn checks() -> Vec<crate::checks::Check> {
    Vec::new()
}
