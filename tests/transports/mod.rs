//! End-to-end tests of transports.
