//! The part that holds the terminal's fallback font: a bitmap for each character, in the order of their numbers.
//!
//! A bitmap is 16 rows of two bytes, with the leftmost dot in the first byte's highest bit. A narrow character uses only
//! the first byte of each row. All zeroes stand for a character that the font lacks.

use crate::proof::LEAF;

/// In dots.
pub const SIDE: usize = 16;
/// In bytes.
pub const GLYPH_SIZE: usize = SIDE * SIDE / 8;
/// Unicode's first two planes.
pub const GLYPHS: usize = 0x2_0000;
/// The font is fetched by the page, which is the least that an app can check.
pub const PAGE_GLYPHS: usize = LEAF as usize / GLYPH_SIZE;
