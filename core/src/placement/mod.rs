//! Ranks at run time: binding one to its place, observing where they landed, and comparing that with a plan.

mod observation;
mod verify;

pub use observation::Observation;
pub use verify::{Observed, Verification};
