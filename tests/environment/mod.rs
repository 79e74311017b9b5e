//! End-to-end tests of environment.
