//! Draws a title bar: a line of text, and a cross to close the window.

use crate::cursor::blend;
use ab_glyph_rasterizer::{Point, Rasterizer, point};
use alloc::vec;
use alloc::vec::Vec;
use ttf_parser::{OutlineBuilder, RawFace, Tag, cmap, glyf, head, hhea, hmtx, loca, maxp};

pub const COLOUR: u32 = 0x3c_4048;

/// Returns the bar's pixels. The square at its right end is the close button.
pub fn draw(font: &[u8], title: &str, width: usize, height: usize) -> Vec<u32> {
    let mut pen = Pen {
        sheet: Rasterizer::new(width, height),
        scale: 1.0,
        origin: point(0.0, 0.0),
        at: point(0.0, 0.0),
    };
    // In less room there is none for the outlines' margins.
    if width >= height && height >= 4 {
        if let Some(font) = Font::parse(font) {
            font.write(&mut pen, title, (width - height) as f32, height as f32);
        }
        draw_cross(&mut pen, (width - height) as f32, height as f32);
    }
    let mut pixels = vec![0; width * height];
    pen.sheet.for_each_pixel(|index, coverage| {
        let white = (coverage.min(1.0) * 255.0) as u32 * 0x0101_0101;
        pixels[index] = blend(white, COLOUR);
    });
    pixels
}

/// Draws in the square of that `side` which begins at `left`.
fn draw_cross(pen: &mut Pen, left: f32, side: f32) {
    pen.origin = point(left + side / 2.0, side / 2.0);
    pen.scale = side / 48.0;
    pen.move_to(0.0, 2.0);
    let mut arm = [(7.0, 9.0), (9.0, 7.0), (2.0, 0.0)];
    for _ in 0..4 {
        for (x, y) in arm {
            pen.line_to(x, y);
        }
        arm = arm.map(|(x, y)| (y, -x));
    }
}

/// Only the tables of a TrueType font: parsing a whole face would link the code for every font format.
struct Font<'a> {
    characters: cmap::Subtable<'a>,
    outlines: glyf::Table<'a>,
    advances: hmtx::Table<'a>,
    units_per_em: f32,
}

impl<'a> Font<'a> {
    fn parse(file: &'a [u8]) -> Option<Self> {
        let face = RawFace::parse(file, 0).ok()?;
        let table = |name: &[u8; 4]| face.table(Tag::from_bytes(name));
        let glyphs = maxp::Table::parse(table(b"maxp")?)?.number_of_glyphs;
        let header = head::Table::parse(table(b"head")?)?;
        let metrics = hhea::Table::parse(table(b"hhea")?)?.number_of_metrics;
        let locations = loca::Table::parse(glyphs, header.index_to_location_format, table(b"loca")?)?;
        let mut maps = cmap::Table::parse(table(b"cmap")?)?.subtables.into_iter();
        Some(Self {
            characters: maps.find(cmap::Subtable::is_unicode)?,
            outlines: glyf::Table::parse(locations, table(b"glyf")?)?,
            advances: hmtx::Table::parse(metrics, glyphs, table(b"hmtx")?)?,
            units_per_em: header.units_per_em.into(),
        })
    }

    /// Writes as much of the text as fits.
    fn write(&self, pen: &mut Pen, text: &str, width: f32, height: f32) {
        pen.scale = 0.55 * height / self.units_per_em;
        pen.origin = point(0.25 * height, (0.67 * height) as u32 as f32);
        for character in text.chars() {
            let glyph = self.characters.glyph_index(character.into()).unwrap_or_default();
            let advance = f32::from(self.advances.advance(glyph).unwrap_or(0)) * pen.scale;
            if pen.origin.x + advance > width {
                return;
            }
            self.outlines.outline(glyph, pen);
            pen.origin.x += advance;
        }
    }
}

/// Takes outlines whose y runs upwards from the origin.
struct Pen {
    sheet: Rasterizer,
    scale: f32,
    origin: Point,
    at: Point,
}

impl OutlineBuilder for Pen {
    /// The rasteriser must not be led off its sheet.
    fn move_to(&mut self, x: f32, y: f32) {
        let (width, height) = self.sheet.dimensions();
        self.at.x = (self.origin.x + x * self.scale).max(0.0).min(width as f32 - 2.0);
        self.at.y = (self.origin.y - y * self.scale).max(0.0).min(height as f32 - 1.0);
    }

    fn line_to(&mut self, x: f32, y: f32) {
        let start = self.at;
        self.move_to(x, y);
        self.sheet.draw_line(start, self.at);
    }

    fn quad_to(&mut self, control_x: f32, control_y: f32, x: f32, y: f32) {
        let start = self.at;
        self.move_to(control_x, control_y);
        let control = self.at;
        self.move_to(x, y);
        self.sheet.draw_quad(start, control, self.at);
    }

    /// Only fonts of other formats have cubic curves.
    fn curve_to(&mut self, _: f32, _: f32, _: f32, _: f32, x: f32, y: f32) {
        self.line_to(x, y);
    }

    /// Each contour already ends where it began.
    fn close(&mut self) {}
}
