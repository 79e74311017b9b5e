//! The checks of an environment.

pub(super) mod network;
