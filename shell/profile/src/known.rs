//! The apps that a profile knows, and what the user has allowed each.

use anyhow::Result;
use pico_abi::AppId;
use pico_identity::{App, AppLink};
use pico_names::{Channel, Link};
use pico_profile_base::permissions::{self, Network};
use pico_profile_base::releases::{self, Choices};
use pico_profile_base::{files, known, layout, versioned};
use std::path::{Path, PathBuf};

/// `ID`: the files that the user has granted an app.
pub const GRANTS: &str = "grants";

/// Each permission, with the word for it in commands.
pub const NETWORKS: [(Network, &str); 3] =
    [(Network::Off, "off"), (Network::Internet, "internet"), (Network::Local, "local")];

pub struct KnownApps {
    /// The records themselves, which only the core writes.
    pub records: known::KnownApps,
}

impl KnownApps {
    pub fn new(profile: &Path) -> Self {
        Self { records: known::KnownApps { profile: profile.into() } }
    }

    /// The app that has a link's name, whoever publishes it.
    pub fn get(&self, link: &Link) -> Result<Option<App>> {
        self.records.get(&link.app_link())
    }

    /// The apps that had this name before another publisher did, and still have data.
    pub fn former(&self, link: &Link) -> Vec<App> {
        self.records.former(&link.app_link())
    }

    /// In order of name, leaving out any that can't be read.
    pub fn list(&self) -> Vec<App> {
        self.records.list()
    }

    /// An app under each of its names, present or former.
    pub fn with_id(&self, id: AppId) -> Vec<App> {
        self.records.with_id(id)
    }

    pub fn has_data(&self, app: AppId) -> bool {
        self.records.has_data(app)
    }

    /// Removes the record that has a link's name, and the user's choices for it. Returns whether there was either.
    pub fn remove(&self, link: &AppLink) -> Result<bool> {
        let had_choices = files::remove_with_empty_folders(&Choices::path(&self.records.profile, link), 2)?;
        Ok(files::remove_with_empty_folders(&self.records.path(link), 1)? || had_choices)
    }

    pub fn choices(&self, link: &Link) -> Result<Choices> {
        Choices::read(&self.records.profile, &link.app_link())
    }

    pub fn follow(&self, link: &Link, channel: &Channel) -> Result<()> {
        let channel = (!channel.is_stable()).then(|| channel.to_string());
        self.choose(link, &Choices { channel, ..self.choices(link)? })
    }

    /// Has the last release that worked start in place of this one. `None` undoes that.
    pub fn skip(&self, link: &Link, release: Option<u64>) -> Result<()> {
        let choices = self.choices(link)?;
        if choices.skipped == release {
            return Ok(());
        }
        self.choose(link, &Choices { skipped: release, ..choices })
    }

    /// The number of the release that would start if this one were skipped. `None` unless this one is the newest here.
    pub fn fallback_from(&self, link: &Link, release: u64) -> Result<Option<u64>> {
        let newest = self.get(link)?.filter(|newest| newest.release() == release);
        Ok(newest
            .and_then(|newest| releases::fallback(&self.records.profile, &newest))
            .map(|app| app.release()))
    }

    fn choose(&self, link: &Link, choices: &Choices) -> Result<()> {
        versioned::write(&Choices::path(&self.records.profile, &link.app_link()), choices)
    }

    pub fn network(&self, app: AppId) -> Result<Network> {
        permissions::network(&self.records.profile, app)
    }

    pub fn forget_permissions(&self, app: AppId) -> Result<()> {
        files::remove_with_empty_folders(
            &layout::app_path(&self.records.profile, layout::PERMISSIONS, app),
            1,
        )?;
        files::remove_with_empty_folders(&self.grants_path(app), 1).map(drop)
    }

    /// Takes back all that the user has allowed beyond the default. A network that is off stays off.
    pub fn withdraw_permissions(&self, app: AppId) -> Result<()> {
        if matches!(self.network(app), Ok(Network::Local)) {
            return self.forget_permissions(app);
        }
        files::remove_with_empty_folders(&self.grants_path(app), 1).map(drop)
    }

    pub(crate) fn grants_path(&self, app: AppId) -> PathBuf {
        layout::app_path(&self.records.profile, GRANTS, app)
    }
}
