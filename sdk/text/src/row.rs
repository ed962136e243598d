//! Shapes one row that egui has laid out, and puts its parts in the order of Unicode's bidirectional algorithm.
//!
//! The row keeps one entry for each character, which now says where the caret goes before that character.

use crate::face::{self, Face};
use egui::epaint::text::{Glyph, Row};
use egui::{Context, FontId, Rect, Vec2, pos2, vec2};
use std::ops::Range;
use unicode_bidi::ParagraphBidiInfo;

const MIRRORED: [[char; 2]; 5] = [['(', ')'], ['[', ']'], ['{', '}'], ['<', '>'], ['«', '»']];

struct Pen<'a> {
    context: &'a Context,
    source: &'a Row,
    row: Row,
    size: f32,
    x: f32,
    /// Where the caret goes after the last character.
    end: f32,
}

/// A row that has been shaped no longer has pictures of its own for such characters.
pub fn needs_shaping(row: &Row) -> bool {
    row.glyphs.iter().any(|glyph| is_complex(glyph.chr) && !glyph.uv_rect.is_nothing())
}

/// Whether a character's form or place depends on its neighbours: the scripts from Hebrew to Myanmar, and Khmer.
fn is_complex(letter: char) -> bool {
    matches!(u32::from(letter), 0x0590..=0x109f | 0x1780..=0x17ff | 0xfb1d..=0xfdff | 0xfe70..=0xfefc)
}

pub fn shape(context: &Context, faces: &[Face], source: &Row, size: f32) -> Row {
    let mut face_of: Vec<Option<usize>> = Vec::new();
    for glyph in &source.glyphs {
        let last = face_of.last().copied().flatten();
        let is_joiner = matches!(glyph.chr, '\u{200c}' | '\u{200d}');
        let fits = |&index: &usize| {
            is_complex(glyph.chr) && faces[index].is_ready(context) && faces[index].has(glyph.chr)
        };
        face_of.push(if is_joiner { last } else { last.into_iter().chain(0..faces.len()).find(fits) });
    }
    let x = source.glyphs.first().map_or(0.0, |first| first.pos.x);
    let mut pen = Pen { context, source, row: source.clone(), size, x, end: x };
    for (run, is_right_to_left) in visual_runs(&source.text()) {
        let indices: Vec<usize> = run.collect();
        let mut pieces: Vec<&[usize]> = indices
            .chunk_by(|&one, &other| face_of[one].is_some() && face_of[one] == face_of[other])
            .collect();
        if is_right_to_left {
            pieces.reverse();
        }
        for piece in pieces {
            match face_of[piece[0]] {
                Some(face) => {
                    pen.add_shaped(&faces[face], piece[0]..piece[0] + piece.len(), is_right_to_left)
                }
                None => pen.add_plain(piece[0], is_right_to_left),
            }
        }
    }
    let Pen { mut row, end, .. } = pen;
    // egui puts the last caret at the row's width.
    row.size.x = end;
    row.visuals.glyph_vertex_range.end = row.visuals.mesh.vertices.len();
    row.visuals.mesh_bounds = row.visuals.mesh.calc_bounds();
    row
}

/// From left to right: the indices of each run's characters, and whether it goes from right to left.
fn visual_runs(text: &str) -> Vec<(Range<usize>, bool)> {
    let (levels, runs) = ParagraphBidiInfo::new(text, None).visual_runs(0..text.len());
    let starts: Vec<usize> = text.char_indices().map(|(offset, _)| offset).collect();
    let index_at = |offset: usize| starts.partition_point(|&start| start < offset);
    runs.into_iter().map(|run| (index_at(run.start)..index_at(run.end), levels[run.start].is_rtl())).collect()
}

impl Pen<'_> {
    /// Moves egui's own picture of a character.
    fn add_plain(&mut self, index: usize, is_right_to_left: bool) {
        let glyph = self.source.glyphs[index];
        let pair = MIRRORED.iter().find(|pair| is_right_to_left && pair.contains(&glyph.chr));
        let mirror = pair.and_then(|pair| pair.iter().find(|&&other| other != glyph.chr));
        if let Some(mirror) =
            mirror.and_then(|&letter| face::draw(self.context, letter, FontId::proportional(self.size)))
        {
            self.draw(&mirror, index, Vec2::ZERO);
            self.erase(index);
        } else {
            let shift = self.round(self.x) - glyph.pos.x;
            self.corners_of(index).iter_mut().for_each(|corner| corner.pos.x += shift);
        }
        if is_complex(glyph.chr) {
            // No font has it, and its box must not make the row seem unshaped.
            self.row.glyphs[index].uv_rect = Default::default();
        }
        self.advance(index..index + 1, glyph.advance_width, is_right_to_left);
    }

    fn add_shaped(&mut self, face: &Face, indices: Range<usize>, is_right_to_left: bool) {
        let shaped =
            face.shape(indices.clone().map(|index| (index, self.source.glyphs[index].chr)), is_right_to_left);
        let scale = face.scale(self.size);
        let glyphs: Vec<_> = shaped.glyph_infos().iter().zip(shaped.glyph_positions()).collect();
        let mut cluster_starts: Vec<usize> = glyphs.iter().map(|(glyph, _)| glyph.cluster as usize).collect();
        cluster_starts.sort_unstable();
        for cluster in glyphs.chunk_by(|one, other| one.0.cluster == other.0.cluster) {
            let first = cluster[0].0.cluster as usize;
            let mut width = 0.0;
            for (glyph, position) in cluster {
                if let Some(picture) = face.glyph(self.context, glyph.glyph_id, self.size) {
                    let offset =
                        vec2(width + position.x_offset as f32 * scale, -position.y_offset as f32 * scale);
                    self.draw(&picture, first, offset);
                }
                width += position.x_advance as f32 * scale;
            }
            let next = cluster_starts.get(cluster_starts.partition_point(|&start| start <= first));
            self.advance(first..next.copied().unwrap_or(indices.end), width, is_right_to_left);
        }
        indices.for_each(|index| self.erase(index));
    }

    /// Draws at the pen, on the baseline and in the colour of the character at `index`.
    fn draw(&mut self, picture: &Glyph, index: usize, offset: Vec2) {
        let visuals = &self.source.visuals;
        let nearest = (self.source.glyphs[index].first_vertex as usize)
            .min(visuals.glyph_vertex_range.end.saturating_sub(1));
        let Some(colour) = visuals.mesh.vertices.get(nearest).map(|corner| corner.color) else { return };
        let uv = picture.uv_rect;
        let corner = pos2(self.x, self.source.glyphs[index].pos.y) + offset + uv.offset;
        let place = Rect::from_min_size(pos2(self.round(corner.x), self.round(corner.y)), uv.size);
        let [min, max] = [uv.min, uv.max].map(|[x, y]| pos2(x.into(), y.into()));
        self.row.visuals.mesh.add_rect_with_uv(place, Rect { min, max }, colour);
    }

    /// Shares a width among these characters, and moves the pen past them.
    fn advance(&mut self, indices: Range<usize>, width: f32, is_right_to_left: bool) {
        let share = width / indices.len() as f32;
        let (mut caret, step) = if is_right_to_left { (self.x + width, -share) } else { (self.x, share) };
        for glyph in &mut self.row.glyphs[indices.clone()] {
            glyph.pos.x = caret;
            glyph.advance_width = step;
            caret += step;
        }
        if indices.end == self.row.glyphs.len() {
            self.end = caret;
        }
        self.x += width;
    }

    fn erase(&mut self, index: usize) {
        let place = pos2(self.x, self.source.glyphs[index].pos.y);
        self.corners_of(index).iter_mut().for_each(|corner| corner.pos = place);
        self.row.glyphs[index].uv_rect = Default::default();
    }

    /// Those of egui's own picture of a character, if it has one.
    fn corners_of(&mut self, index: usize) -> &mut [egui::epaint::Vertex] {
        let glyph = &self.source.glyphs[index];
        let first = glyph.first_vertex as usize;
        let count = if glyph.uv_rect.is_nothing() { 0 } else { 4 };
        self.row.visuals.mesh.vertices.get_mut(first..first + count).unwrap_or_default()
    }

    fn round(&self, points: f32) -> f32 {
        let scale = self.context.pixels_per_point();
        (points * scale).round() / scale
    }
}
