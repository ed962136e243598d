//! The list of notes, with its search.

use crate::store::Note;
use egui::{Align2, FontId, Id, Key, Modifiers, Response, ScrollArea, Sense, TextEdit, Ui, vec2};

const ROW: f32 = 50.0;

#[derive(Default)]
pub struct List {
    pub search: String,
}

impl List {
    /// Returns the note that the user chose.
    pub fn show(&mut self, ui: &mut Ui, notes: &[Note], current: usize) -> Option<usize> {
        let id = Id::new("search");
        if ui.input_mut(|input| input.consume_key(Modifiers::COMMAND, Key::F)) {
            self.search.clear();
            ui.memory_mut(|memory| memory.request_focus(id));
        }
        let field = TextEdit::singleline(&mut self.search).id(id).hint_text("Search").margin(vec2(8.0, 5.0));
        let entered = ui.add(field.desired_width(f32::INFINITY)).lost_focus()
            && ui.input_mut(|input| input.consume_key(Modifiers::NONE, Key::Enter));
        ui.add_space(4.0);
        let words: Vec<_> = self.search.split_whitespace().map(str::to_lowercase).collect();
        let found: Vec<_> = (0..notes.len()).filter(|&index| notes[index].has_all(&words)).collect();
        if found.is_empty() {
            ui.weak("No note has those words.");
        }
        let mut chosen = found.first().copied().filter(|_| entered);
        ScrollArea::vertical().auto_shrink(false).show_rows(ui, ROW, found.len(), |ui, rows| {
            for &index in &found[rows] {
                if row(ui, &notes[index], &words, index == current).clicked() {
                    chosen = Some(index);
                }
            }
        });
        chosen
    }
}

fn row(ui: &mut Ui, note: &Note, words: &[String], is_current: bool) -> Response {
    let (rect, response) = ui.allocate_exact_size(vec2(ui.available_width(), ROW), Sense::CLICK);
    let visuals = ui.visuals();
    if is_current || response.hovered() {
        let fill = if is_current {
            visuals.selection.bg_fill.gamma_multiply(0.5)
        } else {
            visuals.widgets.inactive.bg_fill
        };
        ui.painter().rect_filled(rect, 6, fill);
    }
    let (inner, summary) = (rect.shrink2(vec2(10.0, 6.0)), note.summary(words));
    let painter = ui.painter_at(inner);
    painter.text(
        inner.left_top(),
        Align2::LEFT_TOP,
        note.title(),
        FontId::proportional(15.0),
        visuals.strong_text_color(),
    );
    let summary = summary[..summary.floor_char_boundary(120)].replace(['*', '`'], "");
    painter.text(
        inner.left_bottom(),
        Align2::LEFT_BOTTOM,
        summary,
        FontId::proportional(13.0),
        visuals.text_color(),
    );
    response
}
