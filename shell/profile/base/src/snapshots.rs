//! Where a profile keeps snapshots.

use crate::files::{self, TemporaryFile};
use crate::layout;
use anyhow::{Context, Result};
use pico_abi::AppId;
use pico_control::snapshots::holder_id;
use std::fs::File;
use std::path::{Path, PathBuf};

/// The folder, among those of apps, of the snapshots that are being written.
pub const DRAFTS: &str = "drafts";

/// Which of an app's snapshots.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    /// A suspended tab's, by that tab's number.
    Tab(u64),
    /// A capsule's, for the next launch.
    Loaded,
    /// The end of the app's start-up, for every launch of its kind.
    Start { has_grants: bool },
}

impl Slot {
    pub fn file_name(self) -> String {
        match self {
            Self::Tab(number) => format!("tab-{number:016x}"),
            Self::Loaded => "loaded".into(),
            Self::Start { has_grants: false } => "start".into(),
            Self::Start { has_grants: true } => "start-with-grants".into(),
        }
    }

    pub fn is_start(self) -> bool {
        matches!(self, Self::Start { .. })
    }

    /// The id under which the cache keeps the release of the snapshot in this slot.
    pub fn holder(self, app: AppId) -> [u8; 32] {
        holder_id(app, &self.file_name())
    }
}

pub fn path(profile: &Path, app: AppId, slot: Slot) -> PathBuf {
    layout::app_path(profile, layout::SNAPSHOTS, app).join(slot.file_name())
}

pub fn open(profile: &Path, app: AppId, slot: Slot) -> Result<Option<File>> {
    let path = path(profile, app, slot);
    files::if_present(File::open(&path)).with_context(|| format!("can't read {}", path.display()))
}

/// A file for a new snapshot, which vanishes unless it is [kept](keep).
pub fn draft(profile: &Path) -> Result<TemporaryFile> {
    let drafts = profile.join(layout::SNAPSHOTS).join(DRAFTS);
    TemporaryFile::new_in(&drafts).with_context(|| format!("can't write in {}", drafts.display()))
}

pub fn keep(profile: &Path, draft: TemporaryFile, app: AppId, slot: Slot) -> Result<()> {
    let path = path(profile, app, slot);
    let kept = match slot {
        // A snapshot of start-up that a power cut has damaged is only made again.
        Slot::Start { .. } => draft.rename(&path),
        _ => draft.rename_durably(&path).and_then(|()| files::sync_folder(&profile.join(layout::SNAPSHOTS))),
    };
    kept.with_context(|| format!("can't write {}", path.display()))
}
