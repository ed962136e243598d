//! Copies the font out of its crate, which would bring `std` into the runtime.
//!
//! Every app downloads the font. Its hints are half of that, and the terminal uses none, so they become zeroes.

use std::ops::Range;
use ttf_parser::{GlyphId, RawFace, Tag, head, loca, maxp};

/// The programs for hinting, and the glyphs' names.
const UNUSED_TABLES: [&[u8; 4]; 5] = [b"TTFA", b"cvt ", b"fpgm", b"post", b"prep"];
/// A glyph begins with its number of contours, and its bounds.
const GLYPH_HEADER: usize = 10;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    let mut font = epaint_default_fonts::HACK_REGULAR.to_vec();
    for range in unused_ranges(&font).ok_or("the font is not TrueType")? {
        font[range].fill(0);
    }
    let out = std::path::PathBuf::from(std::env::var("OUT_DIR")?);
    Ok(std::fs::write(out.join("font.ttf"), font)?)
}

fn unused_ranges(font: &[u8]) -> Option<Vec<Range<usize>>> {
    let face = RawFace::parse(font, 0).ok()?;
    let place_of = |name: &[u8; 4]| {
        let record = face.table_records.into_iter().find(|record| record.tag == Tag::from_bytes(name))?;
        Some(record.offset as usize..(record.offset + record.length) as usize)
    };
    let mut unused: Vec<_> = UNUSED_TABLES.into_iter().filter_map(place_of).collect();

    let count = maxp::Table::parse(&font[place_of(b"maxp")?])?.number_of_glyphs;
    let format = head::Table::parse(&font[place_of(b"head")?])?.index_to_location_format;
    let places = loca::Table::parse(count, format, &font[place_of(b"loca")?])?;
    let outlines = place_of(b"glyf")?.start;
    for glyph in (0..count.get()).filter_map(|id| places.glyph_range(GlyphId(id))) {
        unused.extend(hints_of(font, outlines + glyph.start));
    }
    Some(unused)
}

/// The hints follow a number for each contour, and their own length. `None` for a glyph that is made of others.
fn hints_of(font: &[u8], glyph: usize) -> Option<Range<usize>> {
    let number_at = |place: usize| usize::try_from(i16::from_be_bytes(*font[place..].first_chunk()?)).ok();
    let length_place = glyph + GLYPH_HEADER + 2 * number_at(glyph)?;
    let start = length_place + 2;
    Some(start..start + number_at(length_place)?)
}
