//! What fills a tab or a frame when no canvas does.

use super::style::Palette;
use crate::panes::Pane;
use crate::tabs::Action;
use crate::{Command, Page};
use egui::{Frame, ProgressBar, Rect, RichText, ScrollArea, Ui, UiBuilder, vec2};

const WIDTH: f32 = 680.0;

/// A column down the middle of an area.
pub fn within(ui: &mut Ui, area: Rect, contents: impl FnOnce(&mut Ui) -> Option<Action>) -> Option<Action> {
    super::fill(ui, area, Palette::of(ui).page);
    let column = area.shrink2(vec2(((area.width() - WIDTH) / 2.0).max(12.0), 0.0));
    let mut page =
        ui.new_child(UiBuilder::new().id_salt((area.min.x.to_bits(), area.min.y.to_bits())).max_rect(column));
    page.set_clip_rect(area);
    let scrolled = |ui: &mut Ui| {
        ui.add_space(area.height() / 10.0);
        ui.spacing_mut().item_spacing.y = 12.0;
        contents(ui)
    };
    ScrollArea::vertical().auto_shrink(false).show(&mut page, scrolled).inner
}

pub fn heading(ui: &mut Ui, text: &str) {
    ui.label(RichText::new(text).size(24.0).strong());
}

pub fn show(ui: &mut Ui, pane: &Pane) -> Option<Action> {
    if let Some(offer) = &pane.view.offer {
        return super::offers::show(ui, offer);
    }
    let name = &pane.view.name;
    match &pane.view.page {
        Page::Canvas => {}
        Page::Resolving => {
            heading(ui, &format!("Opening {name}"));
            waiting(ui, pane, "Finding its publisher, and its newest release.");
        }
        Page::Loading(download) => {
            heading(ui, &format!("Opening {name}"));
            ui.add(ProgressBar::new(download.fraction()).desired_height(8.0).fill(Palette::of(ui).accent));
            waiting(ui, pane, &format!("Fetched {download}."));
        }
        Page::Starting => {
            heading(ui, &format!("Opening {name}"));
            waiting(ui, pane, "It is starting.");
        }
        Page::Asleep => {
            heading(ui, &format!("Resuming {name}"));
            waiting(ui, pane, "It comes back as you left it.");
        }
        Page::Blank => {
            heading(ui, &format!("{name} is running"));
            waiting(ui, pane, "It has shown nothing yet.");
        }
        Page::Text(text) => _ = ui.monospace(text),
        Page::Hung => {
            heading(ui, "The app is not responding");
            ui.label(format!(
                "{name} has taken no input and drawn nothing for some seconds. It may only be busy."
            ));
            ui.label("Wait for it, or restart it. A restart keeps what it has saved.");
            let [waits, restarts] =
                ui.horizontal(|ui| ["Wait", "Restart it"].map(|name| ui.button(name).clicked())).inner;
            if waits {
                pane.app.command(Command::Wait);
            }
            return restarts.then_some(Action::Reload(None));
        }
        Page::Ended { heading: title, cause, advice, trace } => {
            heading(ui, title);
            [cause, advice].into_iter().filter(|text| !text.is_empty()).for_each(|text| _ = ui.label(text));
            let mut again = ui.button("Open it again").clicked().then_some(Action::Reload(None));
            if let Some(release) = pane.view.fallback {
                ui.label(format!(
                    "This release has never worked here, and release {release} did. You can use that until there is a newer one."
                ));
                if ui.button(format!("Go back to release {release}")).clicked() {
                    pane.app.command(Command::SkipRelease);
                    again = Some(Action::Reload(None));
                }
            }
            if !trace.is_empty() {
                let frame = Frame::new().fill(Palette::of(ui).field).corner_radius(8).inner_margin(12);
                frame.show(ui, |ui| ui.label(RichText::new(trace).monospace().size(12.0)));
            }
            return again;
        }
    }
    None
}

fn waiting(ui: &mut Ui, pane: &Pane, state: &str) {
    ui.weak(state);
    if ui.button("Stop").clicked() {
        pane.app.command(Command::End);
    }
}
