//! The page of known apps: the disk that each takes, what it may do, and its backups.

use super::{lists, panel};
use crate::{AppRecord, Chore, Overview};
use bytesize::ByteSize;
use egui::{Button, RichText, TextEdit, Ui, vec2};

#[derive(Default)]
pub struct AppsPage {
    /// The link of the app whose permissions are shown.
    opened: Option<String>,
    step: Option<Step>,
    passphrase: String,
    repeated: String,
}

/// What the user has begun, and has yet to confirm.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Step {
    BackUp,
    Restore,
    Remove,
}

impl AppsPage {
    pub fn show(&mut self, ui: &mut Ui, overview: &Overview) -> Option<Chore> {
        let Some(apps) = &overview.apps else {
            ui.weak("Looking…");
            return None;
        };
        ui.weak(if apps.is_empty() {
            "You have opened no apps yet."
        } else {
            "Apps share much of their bytes, so together they take less than the sum."
        });
        let mut chore = None;
        for app in apps.iter() {
            let is_open = self.opened.as_ref() == Some(&app.place.link);
            let data = app.data_size.map_or("unknown".into(), |size| ByteSize(size).to_string());
            if lists::row(ui, &app.place, is_open, Some(format!("App {}, data {data}", ByteSize(app.size))))
                .clicked()
            {
                *self = Self { opened: (!is_open).then(|| app.place.link.clone()), ..Self::default() };
            }
            if is_open {
                chore = ui.indent(&app.place.link, |ui| self.show_app(ui, app)).inner.or(chore);
            }
        }
        ui.separator();
        if self.step != Some(Step::Restore) {
            self.offer(ui, "Restore from a backup…", Step::Restore);
            return chore;
        }
        ui.label("The backup takes the place of all that its app has stored here.");
        self.ask_passphrase(ui, false).map(|passphrase| Chore::Restore { passphrase }).or(chore)
    }

    fn show_app(&mut self, ui: &mut Ui, app: &AppRecord) -> Option<Chore> {
        let link = app.place.link.clone();
        if let Some(reach) = panel::network(ui, app.details.network) {
            return Some(Chore::SetNetwork { link, reach });
        }
        if let Some(grant) = panel::grants(ui, "Files that you have granted it", &app.details.files) {
            return Some(Chore::Revoke { link, grant });
        }
        match self.step {
            Some(Step::BackUp) => {
                ui.label("The backup has the app's data and its live state. Without the passphrase, nobody can restore it.");
                self.ask_passphrase(ui, true).map(|passphrase| Chore::BackUp { link, passphrase })
            }
            Some(Step::Remove) => {
                ui.label("Forget this app, and erase all that it has stored?");
                let remove =
                    Button::new(RichText::new("Remove it and its data").color(ui.visuals().error_fg_color));
                self.confirm(ui, remove, true).then_some(Chore::Remove { link })
            }
            _ => {
                ui.horizontal(|ui| {
                    self.offer(ui, "Back up…", Step::BackUp);
                    self.offer(ui, "Remove…", Step::Remove);
                });
                None
            }
        }
    }

    fn offer(&mut self, ui: &mut Ui, name: &str, step: Step) {
        if ui.button(name).clicked() {
            *self = Self { opened: self.opened.take(), step: Some(step), ..Self::default() };
        }
    }

    /// A new one is typed twice.
    fn ask_passphrase(&mut self, ui: &mut Ui, is_new: bool) -> Option<String> {
        let fields = [("Passphrase", &mut self.passphrase), ("The same again", &mut self.repeated)];
        for (name, text) in fields.into_iter().take(1 + usize::from(is_new)) {
            let field =
                ui.add(TextEdit::singleline(text).password(true).hint_text(name).margin(vec2(8.0, 5.0)));
            ui.ctx().accesskit_node_builder(field.id, |node| node.set_label(name));
        }
        let is_ready = !self.passphrase.trim().is_empty() && (!is_new || self.repeated == self.passphrase);
        self.confirm(ui, Button::new("Choose the file…"), is_ready).then(|| {
            self.repeated.clear();
            std::mem::take(&mut self.passphrase)
        })
    }

    /// Cancel goes first, so that the second click of a double click can't land on the other.
    fn confirm(&mut self, ui: &mut Ui, button: Button<'_>, is_enabled: bool) -> bool {
        let (is_cancelled, is_confirmed) = ui
            .horizontal(|ui| (ui.button("Cancel").clicked(), ui.add_enabled(is_enabled, button).clicked()))
            .inner;
        self.step.take_if(|_| is_cancelled || is_confirmed);
        is_confirmed
    }
}
