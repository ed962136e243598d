//! Carries out what the user asks for on the pages for apps, tasks and settings. Each chore has a thread.

use super::details::{self, NETWORKS, describe};
use super::window::Window;
use super::{config, devices, tools};
use crate::{AppRecord, Chore, Details, Overview};
use anyhow::{Context, Result};
use pico_identity::App;
use pico_messages::requests::{KeepAlive, Reach};
use pico_names::Link;
use pico_shell_services::menu;
use std::ffi::OsStr;

impl Window {
    pub(super) fn run_chore(&self, chore: Chore) {
        let is_a_change = !matches!(chore, Chore::ListApps | Chore::MeasureTasks | Chore::ReadConfig);
        self.change_overview(|overview| {
            overview.is_busy |= is_a_change;
            overview.message.take_if(|_| !matches!(chore, Chore::MeasureTasks));
        });
        let window = self.clone();
        std::thread::spawn(move || {
            let message = window.carry_out(&chore).unwrap_or_else(|error| Some(describe(&error)));
            let message = message.or(window.look_again(&chore).err().as_ref().map(describe));
            window.change_overview(|overview| {
                overview.is_busy &= !is_a_change;
                overview.message = message.or(overview.message.take());
            });
        });
    }

    /// Returns what to tell the user, if anything.
    fn carry_out(&self, chore: &Chore) -> Result<Option<String>> {
        let setup = &self.setup;
        match chore {
            Chore::ListApps | Chore::MeasureTasks | Chore::ReadConfig => {}
            Chore::ChangeConfig(change) => config::change(setup, *change)?,
            Chore::EmptyCache => return tools::run(setup, &["cache", "prune"].map(OsStr::new)).map(Some),
            Chore::EndTask(id) => {
                self.all_tabs().iter().filter(|tab| tab.id == *id).for_each(|tab| tab.end_for_restart())
            }
            Chore::SetNetwork { link, reach } => {
                let link = link.parse::<Link>()?.app_link();
                pico_client::ask(setup, Reach { link, set: NETWORKS.get(*reach).copied() })?;
            }
            Chore::Revoke { link, grant } => {
                let app = pico_data::owner(setup, &link.parse()?)?;
                setup.profile.known_apps().revoke(app.id(), *grant)?;
            }
            Chore::Remove { link } => {
                menu::remove(&link.parse()?)?;
                pico_data::remove(setup, &link.parse()?)?;
            }
            Chore::BackUp { link, passphrase } => {
                let app = link.parse::<Link>()?;
                let title = format!("Back up {} as", app.name());
                let Some(file) = devices::pick_new_file(&title, &format!("{}.capsule", app.app)) else {
                    return Ok(None);
                };
                let words = ["capsule".as_ref(), "save".as_ref(), link.as_ref(), file.as_os_str()];
                return tools::run_with_passphrase(setup, &words, passphrase).map(Some);
            }
            Chore::Restore { passphrase } => {
                let Some(file) = devices::pick_any_file("Restore an app from") else { return Ok(None) };
                let words = ["capsule".as_ref(), "load".as_ref(), file.as_os_str()];
                return tools::run_with_passphrase(setup, &words, passphrase).map(Some);
            }
        }
        Ok(None)
    }

    /// Brings up to date the page that the chore is from.
    fn look_again(&self, chore: &Chore) -> Result<()> {
        match chore {
            Chore::MeasureTasks | Chore::EndTask(_) => {
                let tasks = self.shared.meter.lock().measure(&self.all_tabs());
                self.change_overview(|overview| overview.tasks = tasks.into());
            }
            Chore::ReadConfig | Chore::ChangeConfig(_) | Chore::EmptyCache => {
                let config = config::read(&self.setup)?;
                self.change_overview(|overview| overview.config = Some(config));
            }
            _ => {
                let _core = pico_client::connect(&self.setup, KeepAlive)?;
                let record = |app: &App| {
                    self.record_of(app)
                        .inspect_err(|error| log::warn!("{} is not listed: {error:#}", app.name()))
                        .ok()
                };
                let apps = self.setup.profile.known_apps().list().iter().filter_map(record).collect();
                self.change_overview(|overview| overview.apps = Some(apps));
            }
        }
        Ok(())
    }

    fn record_of(&self, app: &App) -> Result<AppRecord> {
        let usage = pico_data::inspect(&self.setup, app)?;
        let details: Details = details::permissions(&self.setup, app.id())?;
        let (place, _) = Self::describe_app(app).context("its manifest can't be read")?;
        Ok(AppRecord { place, size: usage.image.size, data_size: usage.data, details })
    }

    fn change_overview(&self, change: impl FnOnce(&mut Overview)) {
        change(&mut self.shared.overview.lock());
        self.remote.view_changed();
    }
}
