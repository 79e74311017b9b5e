//! Environments: reading dumps, describing the job behind them and diagnosing it.

mod variables;

pub use variables::Variables;

pub(crate) fn checks() -> Vec<crate::checks::Check> {
    Vec::new()
}
