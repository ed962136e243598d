//! Which of an app's releases its user wants, and the earlier ones that the profile keeps beside the newest.

use crate::versioned::{self, Versioned};
use crate::{files, layout};
use anyhow::{Context, Result};
use pico_identity::audience::STABLE;
use pico_identity::{App, AppLink};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

/// The slot of the last release that worked on this computer. No channel can have this name.
pub const WORKING: &str = "last.working";

/// Only the user changes these, through a command or the window.
#[derive(Default, Serialize, Deserialize)]
pub struct Choices {
    /// The channel to follow, if it is not `stable`.
    pub channel: Option<String>,
    /// A release that has crashed. While it is the newest, the last one that worked is started in its place.
    pub skipped: Option<u64>,
}

impl Versioned for Choices {
    const FORMAT: u32 = 1;
}

impl Choices {
    pub fn read(profile: &Path, link: &AppLink) -> Result<Self> {
        let path = Self::path(profile, link);
        let choices = versioned::read(&path).with_context(|| format!("can't use {}", path.display()))?;
        Ok(choices.unwrap_or_default())
    }

    pub fn path(profile: &Path, link: &AppLink) -> PathBuf {
        profile.join(layout::CHOICES).join(link.name())
    }

    pub fn channel(&self) -> &str {
        self.channel.as_deref().unwrap_or(STABLE)
    }
}

/// Reads a boot block that is kept beside an app's newest. Its signature is checked again before it is started.
///
/// `slot` is [`WORKING`], or else a channel that the user has left, for the last release that was seen there.
pub fn read(profile: &Path, app: &App, slot: &str) -> Result<Option<App>> {
    let path = layout::app_path(profile, layout::RELEASES, app.id()).join(slot);
    let cannot_use = || format!("can't use {}", path.display());
    let boot = files::if_present(std::fs::read(&path)).with_context(cannot_use)?;
    boot.map(|boot| app.with_boot(&boot).context("it is damaged").with_context(cannot_use)).transpose()
}

pub fn write(profile: &Path, release: &App, slot: &str) -> Result<()> {
    files::replace(&layout::app_path(profile, layout::RELEASES, release.id()).join(slot), release.boot())
}

/// The last release that worked, if it is not `newest` and its publisher has not withdrawn it.
pub fn fallback(profile: &Path, newest: &App) -> Option<App> {
    let working = read(profile, newest, WORKING).inspect_err(|error| log::warn!("{error:#}")).ok()??;
    (working.release() != newest.release() && !newest.withdraws(working.release())).then_some(working)
}
