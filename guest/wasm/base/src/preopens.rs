//! The folders and variables that a WASI program finds at its start.
//!
//! WASI has no working folder. Go's library joins a relative path to `PWD`. That of C and Rust drops a path's leading
//! `/` or `./`, and looks for the folder whose name matches most of it, the later of two that tie. So those programs get
//! their working folder under the name `.`, and each mount under its own name.

use alloc::vec::Vec;
use pico_os::files::{Descriptor, Descriptors, Folder, Opened, Place, VolumeId};
use pico_os::{Errno, Result, setup};
use pico_services::files::{At, Open, Outcome, Request};
use pico_services::session::Setup;

/// Returns each `NAME=value`, with its closing NUL.
pub fn environment() -> impl Iterator<Item = &'static [u8]> {
    let lacks_home = !setup::environment().any(|variable| variable.starts_with(b"HOME="));
    let home = (lacks_home && is_packed()).then_some(&b"HOME=/data\0"[..]);
    setup::environment().chain(home)
}

/// Opens the folders, and returns their descriptors: the root, the shared folders, and the mounts if need be.
pub fn preopen(descriptors: &mut Descriptors) -> Vec<u32> {
    let mut folders = descriptors.shared_folders();
    let working_path = setup::working_folder().filter(|path| !path.trim_matches('/').is_empty());
    // An app from a link keeps its own folders, whatever it is granted.
    let has_root = folders.is_empty() || is_packed();
    // Such a folder gets every path that no other does, so it is the working folder already.
    let shares_root = folders.iter().any(|folder| matches!(name_of(folder), Some("" | ".")));
    if has_root {
        folders.insert(0, Folder::given(b"/", VolumeId::Root.top()));
    }
    if !has_root || working_path.is_some() {
        add_mounts(descriptors, &mut folders);
    }
    if let Some(path) = working_path.filter(|_| !shares_root) {
        match open_working_folder(descriptors, &folders, path) {
            Ok(opened) => folders.push(Folder::given(b".", opened)),
            Err(Errno(number)) => {
                log::warn!("the working folder {path} can't be opened: WASI's error {number}")
            }
        }
    }
    let mut numbers = Vec::new();
    for folder in folders {
        let Ok(fd) = descriptors.add(|| Ok(Descriptor::Folder(folder))) else {
            log::warn!("there are more shared folders than descriptors");
            break;
        };
        numbers.push(fd);
    }
    numbers
}

/// Whether the program has an `/app` and a `/data`, which one under `run` has not.
fn is_packed() -> bool {
    setup::has(Setup::STORAGE | Setup::RECORD)
}

/// Adds each mount whose place no shared folder takes.
fn add_mounts(descriptors: &mut Descriptors, folders: &mut Vec<Folder>) {
    if !folders.iter().any(|folder| supplies_tmp(descriptors, folder)) {
        folders.push(Folder::given(b"/tmp", VolumeId::Tmp.top()));
    }
    if !is_packed() {
        return;
    }
    for (path, volume) in [("/app", VolumeId::App), ("/data", VolumeId::Data)] {
        if !folders.iter().any(|folder| name_of(folder) == path.strip_prefix('/')) {
            folders.push(Folder::given(path.as_bytes(), volume.top()));
        }
    }
}

/// A folder's name, without the slashes at its ends.
fn name_of(folder: &Folder) -> Option<&str> {
    let name = str::from_utf8(folder.given_as.as_deref()?).ok()?;
    Some(name.trim_matches('/').trim_start_matches("./"))
}

/// Whether a shared folder takes the place of the `/tmp` in memory.
fn supplies_tmp(descriptors: &mut Descriptors, folder: &Folder) -> bool {
    match name_of(folder) {
        _ if folder.opened.volume != VolumeId::Shared => false,
        Some("" | "tmp") => true,
        // WASI's C library reads `tmp/x` and `/tmp/x` as one path, and the user's own files matter more.
        Some(".") => {
            let at = At { folder: folder.opened.handle, path: "tmp" };
            descriptors.stat_at(Place { volume: folder.opened.volume, at }, false).is_ok()
        }
        _ => false,
    }
}

/// In `/data` and `/tmp`, which begin empty, the folder is made if it is missing.
fn open_working_folder(descriptors: &mut Descriptors, folders: &[Folder], path: &str) -> Result<Opened> {
    let path = path.trim_matches('/');
    let holders = folders.iter().filter_map(|folder| {
        let rest = path.strip_prefix(name_of(folder)?)?;
        (rest.is_empty() || rest.starts_with('/')).then_some((folder.opened, rest.trim_start_matches('/')))
    });
    let (Opened { volume, handle }, rest) = holders.min_by_key(|(_, rest)| rest.len()).ok_or(Errno::NOENT)?;
    if rest.is_empty() && volume != VolumeId::Shared {
        return Ok(volume.top());
    }
    let how = Open { read: true, folder: true, follow: true, ..Open::default() };
    let open = Request::Open(At { folder: handle, path: if rest.is_empty() { "." } else { rest } }, how);
    let mut outcome = descriptors.request(volume, open);
    if outcome == Err(Errno::NOENT) && matches!(volume, VolumeId::Data | VolumeId::Tmp) {
        for end in rest.match_indices('/').map(|(index, _)| index).chain([rest.len()]) {
            match descriptors.request(volume, Request::MakeFolder(At { folder: handle, path: &rest[..end] }))
            {
                Ok(_) | Err(Errno::EXIST) => {}
                Err(errno) => return Err(errno),
            }
        }
        outcome = descriptors.request(volume, open);
    }
    let Outcome::Opened(handle, _) = outcome? else { return Err(Errno::IO) };
    Ok(Opened { volume, handle })
}
