//! A fallback font, as egui and the shaper each have it.
//!
//! Shaping gives glyphs by number, and egui draws only characters. So egui gets a second copy of the font, in which
//! each glyph is a character of a private-use plane.

use crate::Font;
use egui::epaint::text::{FontInsert, FontPriority, Glyph, InsertFontFamily};
use egui::{Color32, Context, FontData, FontFamily, FontId};
use harfrust::{Direction, FontRef, GlyphBuffer, ShaperData, UnicodeBuffer};

const FIRST_GLYPH: u32 = 0xf_0000;
/// Only fonts for Chinese, Japanese and Korean are longer, and those need no shaping.
const MAX_SHAPED_FONT: usize = 4 << 20;

pub struct Face {
    font: FontRef<'static>,
    data: ShaperData,
    by_number: FontFamily,
}

/// Gives egui the font, unless it is unreadable. Returns it if it can shape text.
pub fn add(context: &Context, Font { name, bytes, index }: Font) -> Option<Face> {
    // A font is kept to the end, and egui would copy bytes that it owns.
    let bytes: &'static [u8] = bytes.leak();
    let font = FontRef::from_index(bytes, index).ok()?;
    let insert = |name: &str, data: FontData, families: Vec<FontFamily>| {
        let lowest = |family| InsertFontFamily { family, priority: FontPriority::Lowest };
        context.add_font(FontInsert::new(name, data, families.into_iter().map(lowest).collect()));
    };
    let families = vec![FontFamily::Proportional, FontFamily::Monospace];
    insert(&name, FontData { index, ..FontData::from_static(bytes) }, families);

    let numbered = Some(bytes).filter(|bytes| bytes.len() <= MAX_SHAPED_FONT).and_then(numbered)?;
    let name = format!("{name}, by number");
    let by_number = FontFamily::Name(name.as_str().into());
    insert(&name, FontData::from_static(numbered.leak()), vec![by_number.clone()]);
    Some(Face { data: ShaperData::new(&font), font, by_number })
}

impl Face {
    /// egui has a font only from the pass after it was added.
    pub fn is_ready(&self, context: &Context) -> bool {
        context.fonts(|fonts| fonts.definitions().families.contains_key(&self.by_number))
    }

    pub fn has(&self, letter: char) -> bool {
        self.shape([(0, letter)].into_iter(), false).glyph_infos().iter().all(|glyph| glyph.glyph_id != 0)
    }

    /// The glyphs go from left to right. Each one's cluster is the index of its first character.
    pub fn shape(&self, letters: impl Iterator<Item = (usize, char)>, is_right_to_left: bool) -> GlyphBuffer {
        let mut buffer = UnicodeBuffer::new();
        for (index, letter) in letters {
            buffer.add(letter, index as u32);
        }
        buffer.set_direction(if is_right_to_left { Direction::RightToLeft } else { Direction::LeftToRight });
        buffer.guess_segment_properties();
        self.data.shaper(&self.font).build().shape(buffer, &[])
    }

    /// Points to each of the font's own units.
    pub fn scale(&self, size: f32) -> f32 {
        size / self.data.shaper(&self.font).build().units_per_em() as f32
    }

    /// Has egui put a glyph in its texture.
    pub fn glyph(&self, context: &Context, number: u32, size: f32) -> Option<Glyph> {
        draw(context, char::from_u32(FIRST_GLYPH + number)?, FontId::new(size, self.by_number.clone()))
    }
}

pub fn draw(context: &Context, letter: char, font: FontId) -> Option<Glyph> {
    let galley = context.fonts_mut(|fonts| fonts.layout_no_wrap(letter.into(), font, Color32::WHITE));
    galley.rows.first()?.glyphs.first().copied()
}

/// Returns the font with a new `cmap` table, which has one range: every glyph, in order. `None` for a collection.
fn numbered(font: &[u8]) -> Option<Vec<u8>> {
    const DIRECTORY: usize = 12;
    const RECORD: usize = 16;
    // The table's version and its count of encodings; Windows's full Unicode; where that is; then its format, 12.
    const HEADER: [u32; 4] = [1, 3 << 16 | 10, 12, 12 << 16];
    // The encoding's length, its language and its count of ranges; then the range, and its first glyph.
    const RANGES: [u32; 6] = [28, 0, 1, FIRST_GLYPH, FIRST_GLYPH + 0xfffd, 0];
    if font.starts_with(b"ttcf") {
        return None;
    }
    let count = usize::from(u16::from_be_bytes(*font.get(4..)?.first_chunk()?));
    let record = font
        .get(DIRECTORY..)?
        .chunks_exact(RECORD)
        .take(count)
        .position(|record| record.starts_with(b"cmap"))?;
    let table: Vec<u8> = HEADER.into_iter().chain(RANGES).flat_map(u32::to_be_bytes).collect();
    let mut copy = font.to_vec();
    copy.resize(font.len().next_multiple_of(4), 0);
    let place = [copy.len() as u32, table.len() as u32].map(u32::to_be_bytes);
    copy[DIRECTORY + RECORD * record + 8..][..8].copy_from_slice(place.as_flattened());
    copy.extend(table);
    Some(copy)
}
