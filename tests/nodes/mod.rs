//! End-to-end tests of nodes.
