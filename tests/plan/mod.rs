//! End-to-end tests of plan.
