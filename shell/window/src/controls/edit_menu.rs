//! The menu for text: for the window's own fields, and for an app's if it asks. Its items stand for the usual keys.
//!
//! The menu is the window's own, so a click on Paste is the user's word that the app may read the clipboard.

use super::{Scene, menu};
use crate::Command;
use crate::tabs::Action;
use egui::text::CCursorRange;
use egui::{Area, Context, Frame, Id, Key, Layout, Order, Pos2, TextEdit, Ui, vec2};

const WIDTH: f32 = 200.0;

#[derive(Default)]
pub struct EditMenu {
    /// Where it is, while it is open.
    corner: Option<Pos2>,
    /// The field that has the keyboard, and its selection, which egui would drop at a right click or a click elsewhere.
    field: Option<(Id, Option<CCursorRange>)>,
}

impl EditMenu {
    pub fn is_open(&self) -> bool {
        self.corner.is_some()
    }

    pub fn before_fields(&mut self, ui: &Ui) {
        if self.is_open() {
            self.restore_field(ui.ctx());
        } else {
            self.field = focused_field(ui.ctx());
        }
    }

    /// Call it after the fields.
    pub fn show(&mut self, ui: &Ui, scene: &Scene<'_>) -> Option<Action> {
        let was_open = self.is_open();
        self.open_if_asked(ui, scene);
        let corner = self.corner?;
        let items = [
            ("Cut", "Ctrl+X", Action::Edit('x')),
            ("Copy", "Ctrl+C", Action::Edit('c')),
            ("Paste", "Ctrl+V", Action::Edit('v')),
            ("Select all", "Ctrl+A", Action::Edit('a')),
        ];
        let contents = |ui: &mut Ui| {
            ui.set_width(WIDTH);
            egui::containers::menu::menu_style(ui.style_mut());
            ui.spacing_mut().button_padding = vec2(10.0, 6.0);
            ui.with_layout(Layout::top_down_justified(egui::Align::Min), |ui| menu::items(ui, items)).inner
        };
        let area =
            Area::new(Id::new("edit menu")).order(Order::Foreground).fixed_pos(corner + vec2(2.0, 2.0));
        let shown = area.show(ui.ctx(), |ui| Frame::menu(ui.style()).show(ui, contents).inner);
        let is_dismissed = ui.input(|input| {
            let is_outside = input.pointer.interact_pos().is_none_or(|at| !shown.response.rect.contains(at));
            input.key_pressed(Key::Escape) || input.pointer.any_pressed() && is_outside
        });
        if was_open && is_dismissed {
            self.corner = None;
            ui.ctx().request_repaint();
        }
        shown.inner
    }

    /// Returns whether it was about one of the window's own fields, which has the keyboard again.
    pub fn close(&mut self, context: &Context) -> bool {
        self.corner = None;
        self.restore_field(context);
        self.field.is_some()
    }

    fn open_if_asked(&mut self, ui: &Ui, scene: &Scene<'_>) {
        for pane in scene.panes.iter().filter(|pane| pane.view.wants_edit_menu) {
            pane.app.command(Command::ClearEditMenu);
            if let Some((x, y)) = scene.input.pointer.filter(|_| scene.input.has_keyboard(pane)) {
                self.corner = Some(egui::pos2(x as f32, y as f32) / ui.pixels_per_point());
                self.field = None;
            }
        }
        let is_right_click = ui.input(|input| input.pointer.secondary_pressed());
        if is_right_click && !self.is_open() && ui.output(|output| output.mutable_text_under_cursor) {
            let clicked = focused_field(ui.ctx());
            if clicked.map(|(id, _)| id) != self.field.map(|(id, _)| id) {
                self.field = clicked;
            }
            self.corner = ui.input(|input| input.pointer.interact_pos());
        }
    }

    fn restore_field(&self, context: &Context) {
        let Some((id, selection)) = self.field else { return };
        context.memory_mut(|memory| memory.request_focus(id));
        let mut state = TextEdit::load_state(context, id).unwrap_or_default();
        state.cursor.set_char_range(selection);
        state.store(context, id);
    }
}

fn focused_field(context: &Context) -> Option<(Id, Option<CCursorRange>)> {
    let id = context.memory(|memory| memory.focused())?;
    Some((id, TextEdit::load_state(context, id)?.cursor.char_range()))
}
