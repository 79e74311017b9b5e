//! Ranks at run time: binding one to its place, observing where they landed, and comparing that with a plan.

mod observation;
mod variables;
mod verify;

pub use observation::Observation;
pub(crate) use variables::{rank_variables, suits_pytorch};
pub use verify::{Observed, Verification};
