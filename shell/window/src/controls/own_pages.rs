//! The window's own pages, and what each remembers while it is shown.

use super::apps_page::AppsPage;
use super::lists::Lists;
use super::tasks_page::TasksPage;
use super::{pages, settings_page};
use crate::tabs::{Action, OwnPage};
use crate::{Chore, Shell};
use egui::Ui;

#[derive(Default)]
pub struct OwnPages {
    lists: Lists,
    apps: AppsPage,
    tasks: TasksPage,
    /// The shell has been asked for what the page shows.
    has_asked: bool,
}

impl OwnPages {
    /// With no page, it shows the first.
    pub fn show(&mut self, ui: &mut Ui, shell: &dyn Shell, page: Option<OwnPage>) -> Option<Action> {
        let page = match page {
            None | Some(OwnPage::History) => return self.lists.show(ui, shell, page.is_some()),
            Some(page) => page,
        };
        let overview = shell.overview();
        pages::heading(ui, page.title());
        if overview.is_busy {
            ui.weak("Working…");
        } else if let Some(message) = &overview.message {
            ui.label(message);
        }
        let contents = |ui: &mut Ui| match page {
            OwnPage::Apps => self.apps.show(ui, &overview),
            OwnPage::Tasks => self.tasks.show(ui, &overview),
            _ => settings_page::show(ui, shell, &overview),
        };
        let chosen = ui.add_enabled_ui(!overview.is_busy, contents).inner;
        let first = match page {
            OwnPage::Apps => Chore::ListApps,
            OwnPage::Tasks => Chore::MeasureTasks,
            _ => Chore::ReadConfig,
        };
        let is_new = !std::mem::replace(&mut self.has_asked, true);
        if let Some(chore) = chosen.or(is_new.then_some(first)) {
            shell.begin_chore(chore);
        }
        None
    }
}
