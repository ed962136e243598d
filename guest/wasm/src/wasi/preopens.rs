//! The folders that a WASI program finds open at its start.

use crate::app::App;
use pico_os::files::{Descriptor, Descriptors, Folder, Place, VolumeId};
use pico_os::{Errno, Result, setup};
use pico_services::files::At;
use pico_services::session::Setup;

/// Opens the shared folders and `/tmp`, or else the root with its mounts.
pub fn preopen(descriptors: &mut Descriptors) {
    let mut folders = descriptors.shared_folders();
    // An app from a link keeps its own folders, whatever it is granted.
    if folders.is_empty() || setup::has(Setup::STORAGE) {
        folders.insert(0, Folder::given(b"/", VolumeId::Root.top()));
    } else if !folders.iter().any(|folder| supplies_tmp(descriptors, folder)) {
        folders.push(Folder::given(b"/tmp", VolumeId::Tmp.top()));
    }
    for folder in folders {
        if descriptors.add(|| Ok(Descriptor::Folder(folder))).is_err() {
            log::warn!("there are more shared folders than descriptors");
            break;
        }
    }
}

pub fn name(app: &mut App, fd: u32) -> Result<&[u8]> {
    let folder = app.process.descriptors.folder(fd).map_err(|_| Errno::BADF)?;
    folder.given_as.as_deref().ok_or(Errno::BADF)
}

/// Whether a shared folder takes the place of the `/tmp` in memory.
fn supplies_tmp(descriptors: &mut Descriptors, folder: &Folder) -> bool {
    let Some(Ok(name)) = folder.given_as.as_deref().map(str::from_utf8) else { return false };
    match name.trim_matches('/').trim_start_matches("./") {
        "" | "tmp" => true,
        // WASI's C library reads `tmp/x` and `/tmp/x` as one path, and the user's own files matter more.
        "." => {
            let at = At { folder: folder.opened.handle, path: "tmp" };
            descriptors.stat_at(Place { volume: folder.opened.volume, at }, false).is_ok()
        }
        _ => false,
    }
}
