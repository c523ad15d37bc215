//! Databases and loopback listeners for Hookpost's tests. Nothing here depends on Hookpost, so that what it
//! verifies is verified independently.

use proptest::test_runner::{Config, RngSeed};

/// Property tests try the same cases on every run.
pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(2026), failure_persistence: None, ..Config::default() }
}
