//! What fills a tab when no canvas does.

use crate::tabs::Action;
use crate::{Page, View};
use egui::{ProgressBar, RichText, ScrollArea, Ui};

const WIDTH: f32 = 640.0;

pub fn show(ui: &mut Ui, view: Option<&View>, known_apps: &[(String, String)]) -> Option<Action> {
    let contents = |ui: &mut Ui| match view.map(|view| (view, &view.page)) {
        None => column(ui, |ui| start(ui, known_apps)),
        Some((view, &Page::Loading(done, total))) => column(ui, |ui| loading(ui, view, done, total)),
        Some((_, Page::Ended(heading, details))) => column(ui, |ui| ended(ui, heading, details)),
        Some((_, Page::Text(text))) => {
            ScrollArea::vertical().auto_shrink(false).stick_to_bottom(true).show(ui, |ui| ui.monospace(text));
            None
        }
        Some((_, Page::Canvas)) => None,
    };
    egui::CentralPanel::default().show_inside(ui, contents).inner
}

fn column(ui: &mut Ui, contents: impl FnOnce(&mut Ui) -> Option<Action>) -> Option<Action> {
    let side = ((ui.available_width() - WIDTH) / 2.0).max(0.0);
    let area = ui.available_rect_before_wrap().shrink2(egui::vec2(side, 0.0));
    let scrolled = |ui: &mut Ui| {
        ui.add_space(56.0);
        ui.spacing_mut().item_spacing.y = 12.0;
        contents(ui)
    };
    ui.scope_builder(egui::UiBuilder::new().max_rect(area), |ui| {
        ScrollArea::vertical().auto_shrink(false).show(ui, scrolled).inner
    })
    .inner
}

fn start(ui: &mut Ui, known_apps: &[(String, String)]) -> Option<Action> {
    ui.label(RichText::new("Picodesk").size(28.0).strong());
    ui.label("Type a link above. Each app runs in a container of its own, with nothing to install.");
    let mut action = None;
    for (title, link) in known_apps {
        let name = link.trim_start_matches("pico://").split('#').next().unwrap_or_default();
        if ui
            .add(
                egui::Button::new(title.as_str())
                    .right_text(name)
                    .truncate()
                    .min_size(egui::vec2(ui.available_width(), 34.0)),
            )
            .clicked()
        {
            action = Some(Action::Open(link.clone()));
        }
    }
    action
}

fn loading(ui: &mut Ui, view: &View, done: u64, total: u64) -> Option<Action> {
    ui.heading(format!("Opening {}", view.name));
    if done < total {
        let mebibytes = |bytes: u64| bytes as f32 / (1 << 20) as f32;
        ui.add(ProgressBar::new(done as f32 / total as f32).text(format!(
            "{:.1} of {:.1} MiB",
            mebibytes(done),
            mebibytes(total)
        )));
    }
    None
}

fn ended(ui: &mut Ui, heading: &str, details: &str) -> Option<Action> {
    ui.label(RichText::new(heading).heading().strong());
    ui.label(details);
    ui.button("Open it again").clicked().then_some(Action::Reload)
}
