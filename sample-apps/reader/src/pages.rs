//! The pages in a column, which scrolls and zooms.

use crate::pdf::Pdf;
use egui::{
    Color32, Key, Modifiers, Pos2, Rect, ScrollArea, TextureHandle, TextureOptions, Ui, Vec2, pos2, vec2,
};
use std::collections::HashMap;

const GAP: f32 = 14.0;
/// A page is drawn in squares of this many pixels, so that memory doesn't grow with the zoom.
const TILE: u32 = 1536;
const ZOOMS: std::ops::RangeInclusive<f32> = 0.1..=8.0;
/// A PDF has 72 points to the inch, and a screen 96.
const LIFE_SIZE: f32 = 96.0 / 72.0;

/// A page, and a corner on it.
type Tile = (usize, [u32; 2]);

pub struct Pages {
    pdf: Pdf,
    /// `None` fits the widest page to the tab.
    pub zoom: Option<f32>,
    pub current: usize,
    /// Where to scroll to: a page's number, with the share of it that is above the view.
    wanted: Option<(usize, f32)>,
    top: (usize, f32),
    /// Of the last pass: logical pixels to the point, and the display's own scale.
    scale: (f32, f32),
    tiles: HashMap<Tile, TextureHandle>,
}

impl Pages {
    pub fn new(pdf: Pdf, page: usize) -> Self {
        let mut pages = Self {
            pdf,
            zoom: None,
            current: 0,
            wanted: None,
            top: (0, 0.0),
            scale: (0.0, 0.0),
            tiles: HashMap::new(),
        };
        pages.go_to(page);
        pages
    }

    pub fn count(&self) -> usize {
        self.pdf.sizes.len()
    }

    pub fn go_to(&mut self, page: usize) {
        self.current = page.min(self.count() - 1);
        self.wanted = Some((self.current, 0.0));
    }

    pub fn magnification(&self) -> f32 {
        self.zoom.unwrap_or(self.scale.0 / LIFE_SIZE)
    }

    pub fn magnify(&mut self, factor: f32) {
        self.zoom = Some((self.magnification() * factor).clamp(*ZOOMS.start(), *ZOOMS.end()));
    }

    pub fn show(&mut self, ui: &mut Ui) {
        let travel = if ui.ctx().text_edit_focused() { 0.0 } else { self.take_keys(ui) };
        let widest = self.pdf.sizes.iter().map(|size| size.x).fold(1.0, f32::max);
        let fitted = ((ui.available_width() - 2.0 * GAP) / widest).clamp(*ZOOMS.start(), 2.0 * LIFE_SIZE);
        let scale = self.zoom.map_or(fitted, |zoom| zoom * LIFE_SIZE);
        if std::mem::replace(&mut self.scale, (scale, ui.pixels_per_point())) != self.scale {
            self.tiles.clear();
            self.wanted = self.wanted.or(Some(self.top));
            ui.ctx().request_repaint();
        }
        let mut tops = vec![0.0];
        self.pdf.sizes.iter().for_each(|size| tops.push(tops[tops.len() - 1] + size.y * scale + GAP));
        let offset = |(page, share): (usize, f32)| tops[page] + share * (tops[page + 1] - tops[page]);
        let jump =
            self.wanted.take().map(offset).or((travel != 0.0).then(|| (offset(self.top) + travel).max(0.0)));
        let mut area = ScrollArea::both().auto_shrink(false);
        if let Some(offset) = jump {
            area = area.vertical_scroll_offset(offset);
            ui.ctx().request_repaint();
        }
        area.show_viewport(ui, |ui, view| {
            let whole = vec2((widest * scale + 2.0 * GAP).max(view.width()), tops[self.count()] + GAP);
            let origin = ui.allocate_space(whole).1.min;
            let page_at = |y: f32| tops.partition_point(|&top| top <= y).clamp(1, tops.len() - 1) - 1;
            let (first, last) = (page_at(view.min.y + 1.0), page_at(view.max.y));
            let top = (first, (view.min.y - tops[first]) / (tops[first + 1] - tops[first]));
            if std::mem::replace(&mut self.top, top) != top && (jump.is_none() || travel != 0.0) {
                self.current = page_at(view.min.y + view.height() / 3.0);
            }
            let mut old = std::mem::take(&mut self.tiles);
            for (page, top) in tops.iter().enumerate().take(last + 1).skip(first) {
                let corner = origin + vec2((whole.x - self.pdf.sizes[page].x * scale) / 2.0, top + GAP);
                self.draw(ui, page, corner, &mut old);
            }
            // Those just out of sight may soon be back.
            self.tiles.extend(
                old.into_iter()
                    .filter(|((page, _), _)| (first.saturating_sub(1)..=last + 1).contains(page))
                    .take(4),
            );
        });
    }

    /// Returns how far to scroll.
    fn take_keys(&mut self, ui: &mut Ui) -> f32 {
        let screenful = ui.available_height() * 0.9;
        ui.input_mut(|input| {
            let mut pressed = |modifiers: Modifiers, key: Key| input.consume_key(modifiers, key);
            for (key, factor) in [(Key::Plus, 1.25), (Key::Equals, 1.25), (Key::Minus, 0.8)] {
                if pressed(Modifiers::COMMAND, key) {
                    self.magnify(factor);
                }
            }
            self.zoom = self.zoom.filter(|_| !pressed(Modifiers::COMMAND, Key::Num0));
            let pages = [
                (Key::Home, 0),
                (Key::End, usize::MAX),
                (Key::ArrowLeft, self.current.saturating_sub(1)),
                (Key::ArrowRight, self.current + 1),
            ];
            pages
                .into_iter()
                .filter(|&(key, _)| pressed(Modifiers::NONE, key))
                .for_each(|(_, page)| self.go_to(page));
            let steps = [
                (Key::ArrowUp, -60.0),
                (Key::ArrowDown, 60.0),
                (Key::PageUp, -screenful),
                (Key::PageDown, screenful),
                (Key::Space, screenful),
            ];
            let travel = steps
                .into_iter()
                .filter(|&(key, _)| pressed(Modifiers::NONE, key))
                .map(|(_, step)| step)
                .sum();
            if input.zoom_delta() != 1.0 {
                self.magnify(input.zoom_delta());
            }
            travel
        })
    }

    fn draw(&mut self, ui: &Ui, page: usize, corner: Pos2, old: &mut HashMap<Tile, TextureHandle>) {
        let (scale, density) = self.scale;
        // On whole pixels, or it would blur.
        let (corner, size) = ((corner * density).round(), (self.pdf.sizes[page] * scale * density).round());
        let outline = Rect::from_min_size(corner, size) / density;
        ui.painter().rect_stroke(outline, 0, (1.0, Color32::from_black_alpha(70)), egui::StrokeKind::Outside);
        let starts = |length: f32| (0..length as u32).step_by(TILE as usize);
        let tiles = starts(size.y).flat_map(|top| starts(size.x).map(move |left| [left, top])).map(|at| {
            let start = vec2(at[0] as f32, at[1] as f32);
            let part = (size - start).min(Vec2::splat(TILE as f32));
            (at, part, Rect::from_min_size(corner + start, part) / density)
        });
        let tiles: Vec<_> = tiles.filter(|&(.., place)| ui.is_rect_visible(place)).collect();
        // With a pixel to spare, the renderer copies rows and doesn't sample them.
        let padded = |part: Vec2| part + Vec2::splat(1.0);
        let missing = tiles.iter().filter(|&&(at, ..)| !old.contains_key(&(page, at)));
        let missing: Vec<_> =
            missing.map(|&(at, part, _)| (at, [padded(part).x as u16, padded(part).y as u16])).collect();
        for (&(at, _), image) in missing.iter().zip(self.pdf.render(page, scale * density, &missing)) {
            old.insert((page, at), ui.ctx().load_texture("page", image, TextureOptions::NEAREST));
        }
        for (at, part, place) in tiles {
            if let Some(texture) = old.remove(&(page, at)) {
                ui.painter().image(
                    texture.id(),
                    place,
                    Rect::from_min_size(pos2(0.0, 0.0), part / padded(part)),
                    Color32::WHITE,
                );
                self.tiles.insert((page, at), texture);
            }
        }
        if let Some(reason) = self.pdf.failures.get(&page) {
            let (text, place) =
                (format!("This page can't be shown: {reason}."), outline.intersect(ui.clip_rect()).center());
            let font = egui::TextStyle::Body.resolve(ui.style());
            ui.painter().text(
                place,
                egui::Align2::CENTER_CENTER,
                text,
                font,
                ui.visuals().strong_text_color(),
            );
        }
    }
}
