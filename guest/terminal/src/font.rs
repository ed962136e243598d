//! The glyphs of the font Hack, each rasterised to fit its cells when first needed.

use ab_glyph_rasterizer::{Point, Rasterizer, point};
use alloc::collections::BTreeMap;
use alloc::vec;
use alloc::vec::Vec;
use ttf_parser::{GlyphId, OutlineBuilder, RawFace, Tag, cmap, glyf, head, hhea, hmtx, loca, maxp};

/// Combining marks that the font lacks, each with the spacing accent that it has.
const ACCENTS: [(char, char); 10] = [
    ('\u{302}', 'ˆ'),
    ('\u{304}', '¯'),
    ('\u{306}', '˘'),
    ('\u{307}', '˙'),
    ('\u{308}', '¨'),
    ('\u{30a}', '˚'),
    ('\u{30b}', '˝'),
    ('\u{30c}', 'ˇ'),
    ('\u{327}', '¸'),
    ('\u{328}', '˛'),
];

pub struct Font {
    /// A cell's size in pixels.
    pub width: usize,
    pub height: usize,
    tables: Option<Tables>,
    /// By glyph and not by character, so that the font's size bounds it.
    cache: BTreeMap<(Option<GlyphId>, bool, bool), Vec<u8>>,
}

impl Font {
    pub fn new(width: usize, height: usize) -> Self {
        Self { width, height, tables: Tables::parse(), cache: BTreeMap::new() }
    }

    /// The thickness of a thin line.
    pub fn stroke(&self) -> usize {
        (self.height / 16).max(1)
    }

    pub fn has(&self, letter: char) -> bool {
        letter.is_whitespace() || self.find(letter).is_some()
    }

    /// The ink on each pixel of one cell, or of two side by side. A character that the font lacks is a box.
    pub fn glyph(&mut self, letter: char, wide: bool, bold: bool) -> &[u8] {
        let (id, stroke) = (self.find(if letter.is_whitespace() { ' ' } else { letter }), self.stroke());
        let (cell, width, height) = (self.width, self.width << usize::from(wide), self.height);
        self.cache.entry((id, wide, bold)).or_insert_with(|| {
            let mut ink = match (&self.tables, id) {
                (Some(tables), Some(id)) => tables.rasterise(id, cell, width, height),
                _ => empty_box(width, height, stroke),
            };
            // Smearing spares every app the download of a second font.
            for row in ink.chunks_mut(width).filter(|_| bold) {
                for x in (0..stroke).flat_map(|_| (1..width).rev()) {
                    row[x] = row[x].saturating_add(row[x - 1] - row[x - 1] / 4);
                }
            }
            ink
        })
    }

    fn find(&self, letter: char) -> Option<GlyphId> {
        let letter = ACCENTS.iter().find(|(mark, _)| *mark == letter).map_or(letter, |&(_, accent)| accent);
        self.tables.as_ref()?.characters.glyph_index(letter.into()).filter(|id| id.0 != 0)
    }
}

fn empty_box(width: usize, height: usize, stroke: usize) -> Vec<u8> {
    let within = |x: usize, y: usize, inset: usize| {
        (inset..width - inset).contains(&x) && (inset + stroke..height - inset - stroke).contains(&y)
    };
    let is_edge = |x: usize, y: usize| within(x, y, stroke) && !within(x, y, 2 * stroke);
    (0..width * height).map(|index| if is_edge(index % width, index / width) { 255 } else { 0 }).collect()
}

/// Only the tables that this font needs: parsing a whole face would link the code for every font format.
struct Tables {
    characters: cmap::Subtable<'static>,
    outlines: glyf::Table<'static>,
    advance: f32,
    ascent: f32,
    descent: f32,
}

impl Tables {
    fn parse() -> Option<Self> {
        let face = RawFace::parse(include_bytes!(concat!(env!("OUT_DIR"), "/font.ttf")), 0).ok()?;
        let table = |name: &[u8; 4]| face.table(Tag::from_bytes(name));
        let count = maxp::Table::parse(table(b"maxp")?)?.number_of_glyphs;
        let format = head::Table::parse(table(b"head")?)?.index_to_location_format;
        let line = hhea::Table::parse(table(b"hhea")?)?;
        let characters =
            cmap::Table::parse(table(b"cmap")?)?.subtables.into_iter().find(cmap::Subtable::is_unicode)?;
        let advances = hmtx::Table::parse(line.number_of_metrics, count, table(b"hmtx")?)?;
        Some(Self {
            characters,
            outlines: glyf::Table::parse(
                loca::Table::parse(count, format, table(b"loca")?)?,
                table(b"glyf")?,
            )?,
            advance: advances.advance(characters.glyph_index('M'.into())?)?.into(),
            ascent: line.ascender.into(),
            descent: line.descender.into(),
        })
    }

    /// Stretches the font's own cell to ours exactly, so that line-drawing characters join.
    fn rasterise(&self, id: GlyphId, cell: usize, width: usize, height: usize) -> Vec<u8> {
        // Outlines overhang their cell, so they are drawn in the middle of a larger sheet.
        let scale = point(cell as f32 / self.advance, height as f32 / (self.ascent - self.descent));
        let baseline = height + (self.ascent * scale.y + 0.5) as usize;
        let origin = point((width + (width - cell) / 2) as f32, baseline as f32);
        let sheet = Rasterizer::new(3 * width, 3 * height);
        let mut pen = Pen { sheet, scale, origin, at: origin };
        let bounds = self.outlines.outline(id, &mut pen);
        // A combining mark reaches back over the cell before it.
        let left =
            if bounds.is_some_and(|bounds| bounds.x_min < -bounds.x_max) { width - cell } else { width };
        let mut ink = vec![0; width * height];
        pen.sheet.for_each_pixel_2d(|x, y, coverage| {
            let (x, y) = ((x as usize).wrapping_sub(left), (y as usize).wrapping_sub(height));
            if x < width && y < height {
                ink[y * width + x] = (coverage * 255.0 + 0.5) as u8;
            }
        });
        ink
    }
}

struct Pen {
    sheet: Rasterizer,
    scale: Point,
    origin: Point,
    at: Point,
}

impl Pen {
    fn place(&self, x: f32, y: f32) -> Point {
        let (width, height) = self.sheet.dimensions();
        let within = |value: f32, side: usize| value.max(1.0).min(side as f32 - 2.0);
        point(
            within(self.origin.x + x * self.scale.x, width),
            within(self.origin.y - y * self.scale.y, height),
        )
    }
}

impl OutlineBuilder for Pen {
    fn move_to(&mut self, x: f32, y: f32) {
        self.at = self.place(x, y);
    }

    fn line_to(&mut self, x: f32, y: f32) {
        let from = self.at;
        self.move_to(x, y);
        self.sheet.draw_line(from, self.at);
    }

    fn quad_to(&mut self, x1: f32, y1: f32, x: f32, y: f32) {
        let from = self.at;
        self.move_to(x, y);
        self.sheet.draw_quad(from, self.place(x1, y1), self.at);
    }

    /// TrueType has no cubic curves.
    fn curve_to(&mut self, _: f32, _: f32, _: f32, _: f32, x: f32, y: f32) {
        self.line_to(x, y);
    }

    /// The parser has already led the contour back to its start.
    fn close(&mut self) {}
}
