//! End-to-end tests of launch.
