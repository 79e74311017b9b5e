//! What the unit tests share.

use proptest::test_runner::{Config, RngSeed};

/// Settings that make a property test repeatable.
pub(crate) fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(2026), failure_persistence: None, ..Config::default() }
}
