//! Uses the parts of egui that most apps do, so that its code is a good base for their deltas. It is never run.
//!
//! A client downloads all of it with its first egui app. So a widget that few apps have doesn't belong here.

use pico_egui::egui::{self, Ui};

#[derive(Default)]
struct Form {
    text: String,
    is_checked: bool,
    choice: usize,
    amount: f32,
    colour: egui::Color32,
}

fn main() -> std::io::Result<()> {
    let mut form = Form { text: std::fs::read_to_string("/data/text")?, ..Form::default() };
    let mut is_open = true;
    pico_egui::run(|ui| {
        egui::Panel::top("menus").show_inside(ui, |ui| {
            egui::MenuBar::new().ui(ui, |ui| ui.menu_button("File", |ui| form.show_choices(ui)));
        });
        egui::Panel::left("list").show_inside(ui, |ui| form.show_choices(ui));
        egui::CentralPanel::default().show_inside(ui, |ui| {
            egui::ScrollArea::vertical().show(ui, |ui| form.show(ui));
        });
        egui::Window::new("Settings").open(&mut is_open).show(ui, |ui| form.show_settings(ui));
    })
}

impl Form {
    fn show(&mut self, ui: &mut Ui) {
        ui.heading(format!("{} letters, at {:.1}", self.text.len(), ui.pixels_per_point()));
        ui.separator();
        ui.text_edit_multiline(&mut self.text);
        ui.horizontal(|ui| {
            ui.checkbox(&mut self.is_checked, "Checked");
            ui.hyperlink(&self.text);
            if ui.button("Save").on_hover_text("Saves the text").clicked()
                && let Err(error) = std::fs::write("/data/text", &self.text)
            {
                eprintln!("Can't save: {error}");
            }
        });
        egui::Grid::new("grid").show(ui, |ui| {
            ui.label(egui::RichText::new(&self.text).strong());
            ui.end_row();
        });
    }

    fn show_settings(&mut self, ui: &mut Ui) {
        egui::widgets::global_theme_preference_switch(ui);
        ui.add(egui::Slider::new(&mut self.amount, 0.0..=1.0));
        ui.add(egui::ProgressBar::new(self.amount));
        ui.add(egui::DragValue::new(&mut self.amount));
        ui.color_edit_button_srgba(&mut self.colour);
        ui.image(self.text.to_lowercase());
        ui.spinner();
        ui.code_editor(&mut self.text);
        let shortcut = egui::KeyboardShortcut::new(egui::Modifiers::COMMAND, egui::Key::S);
        ui.add(egui::Button::new("Save").shortcut_text(ui.ctx().format_shortcut(&shortcut)));
        ui.hyperlink_to("Help", self.text.to_uppercase());
        ui.toggle_value(&mut self.is_checked, "On").context_menu(|ui| self.show_choices(ui));
        ui.radio_value(&mut self.choice, 0, "First");
        ui.collapsing("More", |ui| {
            egui::ComboBox::from_label("Choice").show_ui(ui, |ui| self.show_choices(ui));
        });
    }

    fn show_choices(&mut self, ui: &mut Ui) {
        for choice in 0..3 {
            ui.selectable_value(&mut self.choice, choice, choice.to_string());
        }
    }
}
