//! The bitmap font for the characters that Hack lacks. Its pages are asked for as they are needed.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use pico_image::font::{GLYPH_SIZE, GLYPHS, PAGE_GLYPHS, SIDE};

#[derive(Default)]
pub struct Fallback {
    /// By number. A page that has been wanted, and has yet to come, is `None`.
    pages: BTreeMap<usize, Option<Vec<u8>>>,
}

/// Rows from the top, with the leftmost dot in the highest bit.
#[derive(Clone, Copy)]
pub struct Bitmap([u16; SIDE]);

impl Fallback {
    /// If the character's page isn't here, it becomes wanted.
    pub fn find(&mut self, letter: char) -> Option<Bitmap> {
        let index = Some(letter as usize).filter(|&index| index < GLYPHS && !is_invisible(letter))?;
        let page = self.pages.entry(index / PAGE_GLYPHS).or_default().as_ref()?;
        let bytes = page.chunks_exact(GLYPH_SIZE).nth(index % PAGE_GLYPHS)?;
        let rows = core::array::from_fn(|row| u16::from_be_bytes([bytes[2 * row], bytes[2 * row + 1]]));
        (rows != [0; SIDE]).then_some(Bitmap(rows))
    }

    pub fn wanted_page(&self) -> Option<usize> {
        self.pages.iter().find(|(_, page)| page.is_none()).map(|(&number, _)| number)
    }

    pub fn add_page(&mut self, number: usize, bytes: &[u8]) {
        self.pages.insert(number, Some(bytes.into()));
    }
}

impl Bitmap {
    /// The ink on each pixel of one cell, or of two side by side: the share of the pixel that dots cover.
    pub fn scaled(&self, width: usize, height: usize, is_wide: bool) -> Vec<u8> {
        let has_right_half = self.0.iter().any(|row| row & 0xff != 0);
        let columns = if is_wide || has_right_half { SIDE } else { SIDE / 2 };
        let mut ink = Vec::with_capacity(width * height);
        for y in 0..height {
            for x in 0..width {
                let mut covered = 0;
                for (row, tall) in overlaps(y, height, SIDE) {
                    let dots =
                        overlaps(x, width, columns).filter(|(dot, _)| self.0[row] & 0x8000 >> dot != 0);
                    covered += tall * dots.map(|(_, broad)| broad).sum::<usize>();
                }
                ink.push((255 * covered / (columns * SIDE)) as u8);
            }
        }
        ink
    }
}

/// Along one side: each dot that a pixel touches, with the length that they share. A whole pixel's length is `dots`.
fn overlaps(pixel: usize, pixels: usize, dots: usize) -> impl Iterator<Item = (usize, usize)> {
    let start = pixel * dots;
    let end = start + dots;
    let shared = move |dot: usize| end.min((dot + 1) * pixels) - start.max(dot * pixels);
    (start / pixels..end.div_ceil(pixels)).map(move |dot| (dot, shared(dot)))
}

/// The font draws the names of these, which only join, steer or vary their neighbours.
fn is_invisible(letter: char) -> bool {
    matches!(
        letter,
        '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{180b}'..='\u{180f}' | '\u{200b}'..='\u{200f}'
            | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{206f}' | '\u{fe00}'..='\u{fe0f}' | '\u{feff}'
    )
}
