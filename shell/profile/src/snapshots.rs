//! Lists and removes the snapshots in a profile. The core captures and resumes them.

use crate::drafts;
use anyhow::{Context, Result};
use pico_abi::AppId;
use pico_profile_base::{files, layout, snapshots};
use std::cmp::Reverse;
use std::fs::{self, File};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

pub use snapshots::Slot;

pub struct SnapshotStore {
    profile: PathBuf,
}

impl SnapshotStore {
    pub fn new(profile: &Path) -> Self {
        Self { profile: profile.into() }
    }

    pub fn folder(&self) -> PathBuf {
        self.profile.join(layout::SNAPSHOTS)
    }

    pub fn path(&self, app: AppId, slot: Slot) -> PathBuf {
        snapshots::path(&self.profile, app, slot)
    }

    pub fn open(&self, app: AppId, slot: Slot) -> Result<Option<File>> {
        snapshots::open(&self.profile, app, slot)
    }

    pub fn apps(&self) -> Vec<AppId> {
        files::names_in(&self.folder()).iter().filter_map(|name| layout::parse_app_id(name)).collect()
    }

    /// The slots in which an app has a snapshot, the newest first.
    pub fn slots(&self, app: AppId) -> Vec<Slot> {
        let names = files::names_in(&layout::app_path(&self.profile, layout::SNAPSHOTS, app));
        let mut slots: Vec<_> = names.iter().filter_map(|name| parse_slot(name)).collect();
        let modified = |slot: Slot| fs::metadata(self.path(app, slot)).and_then(|file| file.modified()).ok();
        slots.sort_by_cached_key(|&slot| Reverse(modified(slot)));
        slots
    }

    /// Makes an empty snapshot, to be written in place. It is for an id that nothing launches.
    pub fn create(&self, app: AppId, slot: Slot) -> Result<()> {
        let path = self.path(app, slot);
        let create = || {
            fs::create_dir_all(files::folder_of(&path))?;
            File::options().write(true).create_new(true).mode(0o600).open(&path)?;
            files::sync_folder(files::folder_of(&path))
        };
        create().with_context(|| format!("can't create {}", path.display()))
    }

    pub fn remove(&self, app: AppId, slot: Slot) -> Result<()> {
        files::remove_with_empty_folders(&self.path(app, slot), 0).map(drop)
    }

    /// Removes what a crash left half written. No core may be running.
    pub fn sweep(&self) {
        drafts::remove_or_warn(&self.folder().join(snapshots::DRAFTS));
    }
}

fn parse_slot(file_name: &str) -> Option<Slot> {
    match file_name.strip_prefix("tab-") {
        Some(number) => u64::from_str_radix(number, 16).ok().map(Slot::Tab),
        None => [Slot::Loaded, Slot::Start { has_grants: false }, Slot::Start { has_grants: true }]
            .into_iter()
            .find(|slot| slot.file_name() == file_name),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_slot_is_read_back_from_its_file_name() {
        for slot in [Slot::Tab(0xfe), Slot::Loaded, Slot::Start { has_grants: true }] {
            assert_eq!(parse_slot(&slot.file_name()), Some(slot));
        }
    }
}
