//! The terminal's fallback font: GNU Unifont 14.0.01, by Roman Czyborra, Paul Hardy and others, under the SIL Open Font
//! License 1.1.

/// The whole part.
pub static BYTES: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/font.bin"));
