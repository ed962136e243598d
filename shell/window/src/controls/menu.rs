//! A popup from which the user picks an action.

use crate::tabs::Action;
use egui::{Button, Popup, Ui, vec2};

const WIDTH: f32 = 260.0;

/// It closes once something is picked.
pub fn show(popup: Popup<'_>, contents: impl FnOnce(&mut Ui) -> Option<Action>) -> Option<Action> {
    let shown = popup.width(WIDTH).show(|ui| {
        ui.spacing_mut().button_padding = vec2(10.0, 6.0);
        let action = contents(ui);
        if action.is_some() {
            ui.close();
            super::release_keyboard(ui.ctx());
        }
        action
    });
    shown?.inner
}

/// Each is a name, its shortcut and what it does.
pub fn items<const N: usize>(ui: &mut Ui, items: [(&str, &str, Action); N]) -> Option<Action> {
    let mut picked = None;
    for (name, keys, action) in items {
        if ui.add(Button::new(name).shortcut_text(keys)).clicked() {
            picked = Some(action);
        }
    }
    picked
}
