//! Where the core's files are in a profile's folder.

use pico_abi::AppId;
use pico_control::storage::RESERVE_FILE;
use std::fs;
use std::path::{Path, PathBuf};

pub const HOST_KEY: &str = "host.key";
/// `HOST/APP`: the release that a link opens.
pub const APPS: &str = "apps";
/// `HOST/APP/ID`: an app that still has data, though its name has passed to another publisher.
pub const FORMER: &str = "former";
/// `HOST/APP`: which of an app's releases its user wants.
pub const CHOICES: &str = "choices";
/// `ID/SLOT`: the boot blocks of an app's earlier releases.
pub const RELEASES: &str = "releases";
/// `ID`: what an app may reach.
pub const PERMISSIONS: &str = "permissions";
/// `ID`: the keys of an app that came from a capsule.
pub const IMPORTED: &str = "imported";
/// `ID`: the kernel's register for an app that has data. `ID.STEP`: the marker of a change to that app.
pub const ANCHORS: &str = "anchors";
/// `ID/SLOT`
pub const SNAPSHOTS: &str = "snapshots";
/// The storage service's folder. It is untrusted, but unlike the cache it can't be fetched again.
pub const STORAGE: &str = "storage";
pub const LOG: &str = "log";
pub const OLD_LOG: &str = "log.old";

/// An app's entry in one of the folders that are indexed by id.
pub fn app_path(profile: &Path, folder: &str, app: AppId) -> PathBuf {
    profile.join(folder).join(blake3::Hash::from(app.0).to_string())
}

/// The app that a file is named after.
pub fn parse_app_id(name: &str) -> Option<AppId> {
    blake3::Hash::from_hex(name).ok().map(|id| AppId(id.into()))
}

/// Whether the storage service has any app's blocks.
pub fn has_blocks(profile: &Path) -> bool {
    profile.join(STORAGE).join(RESERVE_FILE).metadata().is_ok_and(|reserve| reserve.len() > 0)
}

/// Whether anything is stored that only the host key can open.
pub fn holds_data(profile: &Path) -> bool {
    has_blocks(profile)
        || fs::read_dir(profile.join(ANCHORS)).is_ok_and(|mut anchors| anchors.next().is_some())
}
