//! The snapshots in the profile: which of them a launch resumes, and keeping and discarding them.

use super::capture::Capture;
use super::helper::{Damaged, Helpers, read_preamble};
use super::reader::{Reader, Source};
use crate::cache::Cache;
use crate::sync::Shared;
use anyhow::Result;
use pico_abi::AppId;
use pico_control::cache::{Command, Image};
use pico_identity::App;
use pico_messages::instance::{Beginning, Resume};
use pico_profile_base::files::{self, TemporaryFile};
use pico_profile_base::snapshots::{self, Slot};
use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Weak};

pub struct Snapshots {
    profile: &'static Path,
    cache: &'static Cache,
    /// The most that one snapshot may take.
    quota: u64,
    pub helpers: Helpers,
    /// The snapshots of start-up that running containers came from, by their files' ids.
    starts: Shared<HashMap<[u8; 16], Weak<Source>>>,
}

/// How a launch begins.
pub struct Selection {
    pub beginning: Beginning,
    pub resumed: Option<(Slot, Reader)>,
}

impl Snapshots {
    pub fn new(profile: &'static Path, cache: &'static Cache, quota: u64) -> Self {
        Self { profile, cache, quota, helpers: Helpers::default(), starts: Shared::default() }
    }

    pub fn select(&self, app: &App, app_key: &[u8; 32], resume: Resume) -> Result<Selection> {
        let slots = [resume.tab.map(Slot::Tab), resume.takes_loaded.then_some(Slot::Loaded)];
        for slot in slots.into_iter().flatten() {
            let Some(file) = snapshots::open(self.profile, app.id(), slot)? else { continue };
            return match Reader::open(&self.helpers, file, app, app_key, false) {
                // Even a withdrawn release is resumed, since the snapshot may hold unsaved work.
                Ok(reader) => Ok(Selection { beginning: Beginning::Resumed, resumed: Some((slot, reader)) }),
                Err(error) if error.is::<Damaged>() => {
                    log::warn!("{} starts afresh: {error}", app.name());
                    self.discard(app.id(), slot);
                    Ok(Selection { beginning: Beginning::Lost(error.to_string()), resumed: None })
                }
                Err(error) => {
                    let path = snapshots::path(self.profile, app.id(), slot);
                    Err(error.context(format!("can't resume {} from {}", app.name(), path.display())))
                }
            };
        }
        let start = Slot::Start { has_grants: resume.has_grants };
        match self.open_start(app, app_key, start) {
            Ok(Some(reader)) => {
                return Ok(Selection { beginning: Beginning::ShortCut, resumed: Some((start, reader)) });
            }
            Ok(None) => {}
            Err(error) => {
                log::info!("{} goes through its start-up again: {error:#}", app.name());
                self.discard(app.id(), start);
            }
        }
        Ok(Selection { beginning: Beginning::Fresh, resumed: None })
    }

    pub fn discard(&self, app: AppId, slot: Slot) {
        if let Err(error) = files::remove_with_empty_folders(&snapshots::path(self.profile, app, slot), 0) {
            log::warn!("{error:#}");
        }
        if !slot.is_start() {
            self.cache.advise(Command::Forget(slot.holder(app)));
        }
    }

    pub(super) fn capture(&self, release: &App, app_key: &[u8; 32]) -> Result<Capture> {
        Capture::begin(&self.helpers, snapshots::draft(self.profile)?, release, app_key, self.quota)
    }

    pub(super) fn keep(&self, draft: TemporaryFile, release: &App, slot: Slot) -> Result<()> {
        snapshots::keep(self.profile, draft, release.id(), slot)?;
        if !slot.is_start() {
            // The cache keeps the snapshot's release, whatever updates come.
            let holder = slot.holder(release.id());
            self.cache.advise(Command::Forget(holder));
            self.cache.advise(Command::Keep(Image { app: holder, ..Image::of(release) }));
        }
        Ok(())
    }

    /// Whether a later Picodesk has left a snapshot of the app's start-up, which is then left alone.
    pub(super) fn has_newer_start(&self, app: AppId, slot: Slot) -> bool {
        let Ok(Some(file)) = snapshots::open(self.profile, app, slot) else { return false };
        read_preamble(&file).is_ok_and(|preamble| preamble.newer_format().is_some())
    }

    /// The containers that resume the same file share its pages.
    fn open_start(&self, app: &App, app_key: &[u8; 32], slot: Slot) -> Result<Option<Reader>> {
        let Some(file) = snapshots::open(self.profile, app.id(), slot)? else { return Ok(None) };
        let preamble = read_preamble(&file)?;
        if preamble.newer_format().is_some() {
            return Ok(None);
        }
        // The caller holds the app's lock, so no other launch opens the same file meanwhile.
        let in_use = self.starts.lock().get(&preamble.id).and_then(Weak::upgrade);
        let reader = match in_use {
            Some(source) => Reader::join(source),
            None => Reader::open(&self.helpers, file, app, app_key, true)?,
        };
        anyhow::ensure!(reader.release().boot() == app.boot(), "its snapshot is of another release");
        let mut starts = self.starts.lock();
        starts.retain(|_, source| source.strong_count() > 0);
        starts.insert(preamble.id, Arc::downgrade(&reader.source));
        Ok(Some(reader))
    }
}
