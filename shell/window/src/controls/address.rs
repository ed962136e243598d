//! The address bar, and its suggestions.

use super::lists;
use super::style::Palette;
use crate::tabs::Action;
use crate::{Destination, Place, Shell};
use egui::text::{CCursor, CCursorRange};
use egui::{Area, Frame, Id, Key, Modifiers, Order, Rect, StrokeKind, TextEdit, Ui, vec2};

const MAX_SUGGESTIONS: usize = 8;

#[derive(Default)]
pub struct Address {
    text: String,
    suggestions: Vec<Place>,
    chosen: Option<usize>,
    /// It takes the keyboard in the next pass.
    is_wanted: bool,
    /// Whether it had the keyboard at the end of the last pass.
    is_editing: bool,
}

impl Address {
    pub fn reset(&mut self, takes_keyboard: bool) {
        *self = Self { is_wanted: takes_keyboard, ..Self::default() };
    }

    pub fn has_suggestions(&self) -> bool {
        !self.suggestions.is_empty()
    }

    pub fn show(&mut self, ui: &mut Ui, rect: Rect, shell: &dyn Shell, link: &str) -> Option<Action> {
        let (id, palette) = (Id::new("address"), Palette::of(ui));
        let clicked = self.show_suggestions(ui, rect);
        // The bar never goes on showing one link above another app.
        if !ui.memory(|memory| memory.has_focus(id)) || self.is_wanted {
            self.text = link.into();
        }
        // Before the field is drawn, so that it gets the keys that came in the same batch.
        if std::mem::take(&mut self.is_wanted) {
            ui.memory_mut(|memory| memory.request_focus(id));
            self.select_all(ui, id);
        }
        let had_keyboard = ui.memory(|memory| memory.has_focus(id));
        self.take_arrows(ui);
        ui.painter().rect(
            rect,
            14,
            palette.field,
            (1.5, if had_keyboard { palette.accent } else { palette.field }),
            StrokeKind::Inside,
        );
        let field = TextEdit::singleline(&mut self.text)
            .id(id)
            .frame(Frame::NONE)
            .vertical_align(egui::Align::Center);
        let field = field
            .hint_text("Type a link, such as example.com/notes")
            .char_limit(8192)
            .desired_width(f32::INFINITY);
        let field = ui.place(rect.shrink2(vec2(14.0, 2.0)), field);
        ui.ctx().accesskit_node_builder(id, |node| node.set_label("Address"));
        let was_editing = std::mem::replace(&mut self.is_editing, ui.memory(|memory| memory.has_focus(id)));
        if self.is_editing && !was_editing && !field.changed() {
            self.select_all(ui, id);
        }
        if field.changed() {
            self.suggestions = shell.suggest(&self.text);
            self.suggestions.truncate(MAX_SUGGESTIONS);
            // With no dot it is no link, so the best match is what Enter opens.
            self.chosen = (self.has_suggestions() && !self.text.contains('.')).then_some(0);
            ui.ctx().request_repaint();
        }
        let typed =
            (had_keyboard && ui.input(|input| input.key_pressed(Key::Enter)) && !self.text.trim().is_empty())
                .then(|| self.chosen.map_or(self.text.clone(), |index| self.suggestions[index].link.clone()));
        let wanted = clicked.or(typed);
        // A press on a suggestion takes the keyboard away before it becomes a click.
        if wanted.is_some() || !self.is_editing && !ui.input(|input| input.pointer.any_down()) {
            (self.suggestions, self.chosen) = Default::default();
        }
        let destination =
            if ui.input(|input| input.modifiers.alt) { Destination::Beside } else { Destination::Here };
        wanted.map(|link| Action::Open(link, destination))
    }

    fn take_arrows(&mut self, ui: &Ui) {
        let count = self.suggestions.len();
        for (key, step) in [(Key::ArrowDown, 1), (Key::ArrowUp, count)] {
            if count > 0 && ui.input_mut(|input| input.consume_key(Modifiers::NONE, key)) {
                // One place past the last stands for what was typed.
                self.chosen =
                    Some((self.chosen.unwrap_or(count) + step) % (count + 1)).filter(|&index| index < count);
                ui.ctx().request_repaint();
            }
        }
    }

    fn show_suggestions(&self, ui: &Ui, field: Rect) -> Option<String> {
        self.suggestions.first()?;
        let rows = |ui: &mut Ui| {
            ui.set_width(field.width() - 14.0);
            ui.spacing_mut().item_spacing.y = 0.0;
            let rows = self.suggestions.iter().enumerate();
            rows.fold(None, |clicked, (index, place)| {
                lists::row(ui, place, self.chosen == Some(index), None)
                    .clicked()
                    .then(|| place.link.clone())
                    .or(clicked)
            })
        };
        let area = Area::new(Id::new("suggestions"))
            .order(Order::Foreground)
            .fixed_pos(field.left_bottom() + vec2(0.0, 3.0));
        area.show(ui.ctx(), |ui| Frame::popup(ui.style()).show(ui, rows).inner).inner
    }

    fn select_all(&self, ui: &Ui, id: Id) {
        let mut state = TextEdit::load_state(ui.ctx(), id).unwrap_or_default();
        state.cursor.set_char_range(Some(CCursorRange::two(
            CCursor::new(self.text.chars().count()),
            CCursor::new(0),
        )));
        state.store(ui.ctx(), id);
    }
}
