//! Environments: reading dumps, describing the job behind them and diagnosing it.

mod nccl_filter;
mod rules;
mod secrets;
mod variables;

pub(crate) use nccl_filter::{NcclFilter, nccl_int};
pub(crate) use secrets::masked;
pub use variables::Variables;

pub(crate) fn checks() -> Vec<crate::checks::Check> {
    rules::network::CHECKS.to_vec()
}
