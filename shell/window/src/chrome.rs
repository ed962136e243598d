//! The controls above the canvas: tabs, address bar and label.

use crate::tabs::{Action, Tabs};
use crate::{Label, View};
use egui::text::{CCursor, CCursorRange};
use egui::{Color32, Frame, Key, Margin, RichText, TextEdit, Ui};

/// In logical pixels. It is fixed, so that nothing an app does can move the canvas under the label.
pub const HEIGHT: f32 = 96.0;
const MAX_TITLE: usize = 24;

pub fn show(ui: &mut Ui, tabs: &mut Tabs, view: Option<&View>) -> Option<Action> {
    let frame = Frame::new().fill(ui.visuals().window_fill).inner_margin(Margin::symmetric(8, 6));
    let panel = egui::Panel::top("chrome").exact_size(HEIGHT).resizable(false).frame(frame);
    let rows = |ui: &mut Ui| {
        ui.spacing_mut().item_spacing.y = 6.0;
        let clicked = ui.horizontal(|ui| strip(ui, tabs)).inner;
        let entered = address_bar(ui, tabs, view);
        ui.horizontal(|ui| label(ui, view));
        clicked.or(entered)
    };
    panel.show_inside(ui, rows).inner
}

fn strip(ui: &mut Ui, tabs: &Tabs) -> Option<Action> {
    let mut action = None;
    // Titles shrink as tabs multiply, so that every tab stays in reach.
    let width = ui.available_width() / tabs.all.len() as f32;
    let room = (1..=MAX_TITLE).rfind(|&letters| 50.0 + 7.5 * letters as f32 <= width).unwrap_or(1);
    for (index, tab) in tabs.all.iter().enumerate() {
        let title = tab.view().map_or_else(|| "New tab".into(), |view| view.title);
        if ui.selectable_label(index == tabs.current, title.chars().take(room).collect::<String>()).clicked()
        {
            action = Some(Action::Select(index));
        }
        if ui.add(egui::Button::new("×").frame(false)).on_hover_text("Close tab (Ctrl+W)").clicked() {
            action = Some(Action::Close(index));
        }
        ui.separator();
    }
    if ui.button("+").on_hover_text("New tab (Ctrl+T)").clicked() { Some(Action::NewTab) } else { action }
}

fn address_bar(ui: &mut Ui, tabs: &mut Tabs, view: Option<&View>) -> Option<Action> {
    let focus = tabs.focus_address.take();
    let address = &mut tabs.all.get_mut(tabs.current)?.address;
    let id = egui::Id::new("address");
    let select_all = |ui: &Ui, length: usize| {
        let mut state = TextEdit::load_state(ui.ctx(), id).unwrap_or_default();
        state.cursor.set_char_range(Some(CCursorRange::two(CCursor::new(0), CCursor::new(length))));
        state.store(ui.ctx(), id);
    };
    // Before the field is drawn, so that it gets the keys that came in the same batch.
    match focus {
        Some(true) => {
            ui.memory_mut(|memory| memory.request_focus(id));
            select_all(ui, address.chars().count());
        }
        Some(false) => ui.memory_mut(|memory| memory.stop_text_input()),
        None => {}
    }
    let had_focus = ui.memory(|memory| memory.has_focus(id));
    let field = TextEdit::singleline(address)
        .id(id)
        .hint_text("pico://example.com/app")
        .desired_width(f32::INFINITY)
        .margin(Margin::symmetric(8, 5));
    let field = ui.add(field.char_limit(8192));
    if field.gained_focus() && field.contains_pointer() && focus.is_none() {
        select_all(ui, address.chars().count());
    }
    if had_focus && ui.input(|input| input.key_pressed(Key::Enter)) && !address.trim().is_empty() {
        return Some(Action::Open(address.clone()));
    }
    // The bar never goes on showing one link above another app.
    if let Some(view) = view.filter(|_| !ui.memory(|memory| memory.has_focus(id))) {
        address.clone_from(&view.link);
    }
    None
}

fn label(ui: &mut Ui, view: Option<&View>) {
    let Some(View { label: Some(Label { facts }), notice, .. }) = view else { return };
    let chip = |ui: &mut Ui, text: &str, warns: bool| {
        let (fill, ink) = if warns { (0xffe8b0, 0x5c3d00) } else { (0xd5f2dc, 0x0b4d1e) };
        let colour = |rgb: u32| Color32::from_rgb((rgb >> 16) as u8, (rgb >> 8) as u8, rgb as u8);
        let frame = Frame::new().fill(colour(fill)).corner_radius(4).inner_margin(Margin::symmetric(7, 2));
        frame.show(ui, |ui| ui.add(egui::Label::new(RichText::new(text).color(colour(ink))).truncate()));
    };
    facts.iter().for_each(|(text, warns)| chip(ui, text, *warns));
    notice.iter().for_each(|notice| chip(ui, notice, true));
}
