//! The panel that the label opens: what is known of an app, and what the user lets it do.

use crate::panes::Pane;
use crate::tabs::Action;
use crate::{App, Command, Details};
use egui::{
    Area, Button, Checkbox, Frame, Grid, Id, Key, Label, Layout, Order, RichText, ScrollArea, Ui, pos2,
};
use pico_shell_services::files::grants::GrantKind;
use std::sync::{Arc, Weak};

const WIDTH: f32 = 520.0;

pub struct Panel {
    app: Weak<dyn App>,
    /// The user has asked to remove the app, and has yet to confirm it.
    is_removing: bool,
    /// The click that opened it is not one that dismisses it.
    is_new: bool,
}

impl Panel {
    pub fn open(pane: &Pane) -> Self {
        pane.app.command(Command::Inspect);
        Self { app: Arc::downgrade(&pane.app), is_removing: false, is_new: true }
    }

    pub fn is_about(&self, pane: &Pane) -> bool {
        self.app.upgrade().is_some_and(|app| pane.is(&app))
    }

    /// Returns whether it stays open, and what the user asked for. A click on the label is the label's to act on.
    pub fn show(
        &mut self,
        ui: &Ui,
        panes: &[Pane],
        top: f32,
        label_was_clicked: bool,
    ) -> (bool, Option<Action>) {
        let Some(pane) = panes.iter().find(|pane| self.is_about(pane) && !pane.view.facts.is_empty()) else {
            return (false, None);
        };
        let height = ui.max_rect().height() - top - 44.0;
        let contents = |ui: &mut Ui| {
            ui.set_width(WIDTH);
            ui.add(Label::new(RichText::new(&pane.view.name).heading().strong()).wrap());
            if pane.view.details.is_none() {
                ui.weak("Looking…");
            }
            self.details(ui, &*pane.app, pane.view.details.as_ref()?)
        };
        let scrolled = |ui: &mut Ui| {
            ScrollArea::vertical().max_height(height).min_scrolled_height(height).show(ui, contents).inner
        };
        let area = Area::new(Id::new("panel")).order(Order::Foreground).fixed_pos(pos2(8.0, top));
        let shown =
            area.show(ui.ctx(), |ui| Frame::popup(ui.style()).inner_margin(16).show(ui, scrolled).inner);
        let is_elsewhere =
            !std::mem::take(&mut self.is_new) && shown.response.clicked_elsewhere() && !label_was_clicked;
        let is_dismissed = is_elsewhere || ui.input(|input| input.key_pressed(Key::Escape));
        if is_dismissed {
            ui.ctx().request_repaint();
        }
        (!is_dismissed, shown.inner)
    }

    fn details(&mut self, ui: &mut Ui, app: &dyn App, details: &Details) -> Option<Action> {
        Grid::new("facts")
            .num_columns(2)
            .spacing([16.0, 6.0])
            .min_col_width(90.0)
            .max_col_width(WIDTH - 106.0)
            .show(ui, |ui| {
                for (name, value) in &details.rows {
                    ui.weak(*name);
                    ui.add(Label::new(value).wrap());
                    ui.end_row();
                }
            });
        ui.separator();
        if let Some(reach) = network(ui, details.network) {
            app.command(Command::Network(reach));
        }
        ui.separator();
        files(ui, app, details);
        ui.separator();
        let (mut is_kept, mut is_in_menu) = (details.is_kept, details.is_in_menu);
        let keep =
            ui.add_enabled(!(details.has_data && is_kept), Checkbox::new(&mut is_kept, "Keep offline"));
        if keep.on_disabled_hover_text("An app that has data is always kept.").changed() {
            app.command(Command::KeepOffline(is_kept));
        }
        if ui.checkbox(&mut is_in_menu, "Show in the desktop's menu").changed() {
            app.command(Command::AddToMenu(is_in_menu));
        }
        ui.separator();
        details.message.iter().for_each(|message| _ = ui.label(message));
        if self.is_removing {
            ui.label("Forget this app, and erase all that it has stored?");
        }
        ui.horizontal(|ui| self.buttons(ui, app, details)).inner
    }

    fn buttons(&mut self, ui: &mut Ui, app: &dyn App, details: &Details) -> Option<Action> {
        if self.is_removing {
            // Cancel goes first, so that the second click of a double click can't land on the other.
            self.is_removing = !ui.button("Cancel").clicked();
            if ui
                .add(Button::new(RichText::new("Remove it and its data").color(ui.visuals().error_fg_color)))
                .clicked()
            {
                app.command(Command::Remove);
                self.is_removing = false;
            }
            return None;
        }
        self.is_removing = ui.button("Remove…").clicked();
        match details.update {
            Some(release) => {
                return ui
                    .button(format!("Restart to update to release {release}"))
                    .clicked()
                    .then_some(Action::Reload(None));
            }
            None if ui.button("Check for an update").clicked() => app.command(Command::CheckForUpdate),
            None => {}
        }
        None
    }
}

/// Returns the reach that the user picks, numbered as in [`Details`].
pub fn network(ui: &mut Ui, present: usize) -> Option<usize> {
    let buttons = |ui: &mut Ui| {
        ui.weak("It may reach");
        let mut picked = None;
        for (index, name) in ["Nothing", "The Internet", "Local networks too"].into_iter().enumerate() {
            if ui.radio(present == index, name).clicked() {
                picked = Some(index);
            }
        }
        picked
    };
    ui.horizontal(buttons).inner
}

/// What the app has of the user's files, and the ways to move files in and out.
fn files(ui: &mut Ui, app: &dyn App, details: &Details) {
    if details.shares.is_empty() && details.files.is_empty() {
        ui.weak("It has none of your files");
    }
    if let Some(grant) = grants(ui, "Shared with this tab, until you reload it", &details.shares) {
        app.command(Command::Unshare(grant));
    }
    if let Some(grant) = grants(ui, "Files that you have granted it", &details.files) {
        app.command(Command::Revoke(grant));
    }
    ui.horizontal_wrapped(|ui| {
        for (name, command) in [
            ("Share a file…", Command::Share(GrantKind::File)),
            ("Share a folder…", Command::Share(GrantKind::Folder)),
            ("Show it a folder, read-only…", Command::Share(GrantKind::ReadOnlyFolder)),
            ("Copy its own files out…", Command::CopyFilesOut),
        ] {
            if ui.button(name).clicked() {
                app.command(command);
            }
        }
    });
}

/// Returns the number of the one that the user revokes.
pub fn grants(ui: &mut Ui, heading: &str, grants: &[(u32, String, bool)]) -> Option<u32> {
    if !grants.is_empty() {
        ui.weak(heading);
    }
    let mut revoked = None;
    for (grant, path, writable) in grants {
        let row = |ui: &mut Ui| {
            if ui.button("Revoke").clicked() {
                revoked = Some(*grant);
            }
            ui.weak(if *writable { "read and change" } else { "read" });
            ui.with_layout(Layout::left_to_right(egui::Align::Center), |ui| ui.add(Label::new(path).wrap()));
        };
        ui.horizontal(|ui| ui.with_layout(Layout::right_to_left(egui::Align::Center), row));
    }
    revoked
}
