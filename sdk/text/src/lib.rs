//! Text in any script, for egui. The shell and apps both use it.
//!
//! egui draws one glyph for each character, from left to right, in the fonts that it has. At the end of each pass, this
//! asks for a font for each character that was missing, and has HarfBuzz's rules shape and order each row that needs it.

mod face;
mod row;

use egui::epaint::text::Row;
use egui::layers::ShapeIdx;
use egui::{Context, FontId, Galley, LayerId, Plugin, Shape, Ui};
use face::Face;
use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex, PoisonError};

/// A TrueType or OpenType font.
pub struct Font {
    pub name: String,
    pub bytes: Vec<u8>,
    /// Which one it is, in a collection.
    pub index: u32,
}

pub trait FontSource: Send + Sync + 'static {
    /// It is asked in each pass that draws a character which no font has.
    fn font_for(&mut self, character: char) -> Option<Font>;
}

struct Typesetter {
    source: Box<dyn FontSource>,
    shaper: SharedShaper,
}

/// It is apart from the plug-in, which is locked while egui calls that.
#[derive(Clone, Default)]
struct SharedShaper(Arc<Mutex<Shaper>>);

#[derive(Default)]
struct Shaper {
    faces: Vec<Face>,
    /// By the address of the row that egui laid out, which is kept so that no other gets that address.
    rows: HashMap<usize, ShapedRow>,
}

struct ShapedRow {
    _source: Arc<Row>,
    shaped: Arc<Row>,
    is_in_use: bool,
}

pub fn install(context: &Context, source: impl FontSource) {
    let shaper = SharedShaper::default();
    context.data_mut(|data| data.insert_temp(egui::Id::NULL, shaper.clone()));
    context.add_plugin(Typesetter { source: Box::new(source), shaper });
}

/// Shapes text now. A text field needs that, or its caret would be placed by the unshaped widths.
pub fn shape(context: &Context, galley: Arc<Galley>) -> Arc<Galley> {
    match context.data(|data| data.get_temp::<SharedShaper>(egui::Id::NULL)) {
        Some(shaper) => shaper.with(|shaper| shaper.shape(context, &galley)).unwrap_or(galley),
        None => galley,
    }
}

impl Plugin for Typesetter {
    fn debug_name(&self) -> &'static str {
        "pico-text"
    }

    fn on_end_pass(&mut self, ui: &mut Ui) {
        let context = ui.ctx();
        let mut characters = BTreeSet::new();
        for (layer, index, galley) in texts_beyond_ascii(context) {
            characters
                .extend(galley.text().chars().filter(|letter| !letter.is_ascii() && !letter.is_whitespace()));
            let Some(shaped) = self.shaper.with(|shaper| shaper.shape(context, &galley)) else { continue };
            context.graphics_mut(|graphics| {
                graphics.entry(layer).mutate_shape(index, |clipped| {
                    if let Shape::Text(text) = &mut clipped.shape {
                        text.galley = shaped;
                    }
                });
            });
        }
        self.shaper.with(|shaper| shaper.rows.retain(|_, row| std::mem::take(&mut row.is_in_use)));
        // egui takes a new font only as the next pass begins, so one is added in each.
        let is_missing =
            |letter: &char| !context.fonts_mut(|fonts| fonts.has_glyph(&FontId::default(), *letter));
        if let Some(font) =
            characters.into_iter().filter(is_missing).find_map(|letter| self.source.font_for(letter))
        {
            self.shaper.with(|shaper| shaper.faces.extend(face::add(context, font)));
            context.request_repaint();
        }
    }
}

fn texts_beyond_ascii(context: &Context) -> Vec<(LayerId, ShapeIdx, Arc<Galley>)> {
    let mut layers: Vec<_> = context.memory(|memory| memory.layer_ids().collect());
    layers.extend(Some(LayerId::background()).filter(|background| !layers.contains(background)));
    let mut texts = Vec::new();
    context.graphics(|graphics| {
        for (layer, list) in layers.into_iter().filter_map(|layer| Some((layer, graphics.get(layer)?))) {
            for (index, clipped) in list.all_entries().enumerate() {
                if let Shape::Text(text) = &clipped.shape
                    && !text.galley.text().is_ascii()
                {
                    texts.push((layer, ShapeIdx(index), text.galley.clone()));
                }
            }
        }
    });
    texts
}

impl SharedShaper {
    fn with<R>(&self, work: impl FnOnce(&mut Shaper) -> R) -> R {
        work(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl Shaper {
    /// `None` if nothing in it needs shaping.
    fn shape(&mut self, context: &Context, galley: &Galley) -> Option<Arc<Galley>> {
        if self.faces.is_empty() || !galley.rows.iter().any(|placed| row::needs_shaping(placed)) {
            return None;
        }
        let mut shaped = galley.clone();
        let mut offset = 0;
        for placed in &mut shaped.rows {
            let start = offset;
            offset += placed.glyphs.iter().map(|glyph| glyph.chr.len_utf8()).sum::<usize>();
            offset += usize::from(placed.ends_with_newline);
            if !row::needs_shaping(placed) {
                continue;
            }
            let known = self.rows.entry(Arc::as_ptr(&placed.row).addr()).or_insert_with(|| {
                let section = galley.job.sections.iter().find(|section| section.byte_range.contains(&start));
                let size = section.map_or(FontId::default().size, |section| section.format.font_id.size);
                let shaped = Arc::new(row::shape(context, &self.faces, placed, size));
                ShapedRow { _source: placed.row.clone(), shaped, is_in_use: true }
            });
            known.is_in_use = true;
            placed.row = known.shaped.clone();
            shaped.mesh_bounds |= placed.visuals.mesh_bounds.translate(placed.pos.to_vec2());
        }
        Some(Arc::new(shaped))
    }
}
