//! The bodies of the fuzz targets, which both cargo-fuzz and the seeded tests run; see `docs/fuzzing.md`.
//!
//! A body panics when a promise is broken.
#![allow(clippy::unwrap_used)]

mod borrowed;
mod examples;
mod kernel;
pub mod targets;

pub use kernel::NURSERY;

// The names by which the borrowed files know each other.
use borrowed::key::{self, PublisherKey};
use borrowed::text_file::read_text;

pub struct Target {
    pub name: &'static str,
    /// Sound inputs, for a fuzzer to start from.
    pub seeds: fn() -> Vec<Vec<u8>>,
    /// Returns whether the input was accepted.
    pub run: fn(&[u8]) -> bool,
    /// How many inputs the seeded test tries.
    pub rounds: u32,
}

impl Target {
    pub fn write_seeds(&self, folder: &std::path::Path) {
        std::fs::create_dir_all(folder).unwrap();
        for (number, seed) in (self.seeds)().iter().enumerate() {
            std::fs::write(folder.join(format!("seed-{number}")), seed).unwrap();
        }
    }
}
