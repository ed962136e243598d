//! Gives an app that is resumed the files that it had open when it was suspended.

use crate::handles::{Handles, Thing};
use crate::inode::Inode;
use crate::paths;
use crate::private::PrivatePaths;
use pico_services::files::{At, Errno, Handle, Open, escape};
use rustix::fs::{OFlags, fcntl_getfl};
use serde::{Deserialize, Serialize};
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OpenFile {
    handle: Handle,
    /// The shared folder that it lies in.
    share: Handle,
    /// From that folder, as the app spells it.
    path: String,
    inode: u64,
    read: bool,
    write: bool,
}

/// Leaves out the shared folders themselves, and whatever no longer has a name in them.
pub fn list(handles: &Handles) -> Vec<OpenFile> {
    let describe = |(handle, share, thing): (Handle, Handle, &Thing)| {
        let top = handles.folder(share, false).ok().filter(|_| handle != share)?;
        let host_path = paths::host_path(thing.as_fd()).ok()?;
        let inside = host_path.strip_prefix(paths::host_path(top.dir.as_fd()).ok()?).ok()?;
        let path =
            if inside == Path::new("") { ".".as_ref() } else { top.view.guest_name(inside.as_ref())? };
        let access = fcntl_getfl(thing).ok()? & OFlags::RWMODE;
        Some(OpenFile {
            handle,
            share,
            path: escape(path.as_bytes()).collect(),
            inode: Inode::of(thing).ok()?.status.stat.inode,
            read: access != OFlags::WRONLY,
            write: access != OFlags::RDONLY,
        })
    };
    handles.all().filter_map(describe).collect()
}

/// Opens it as the app itself would, so that no record can give the app more than its shares do.
pub fn reopen(handles: &mut Handles, file: &OpenFile, private: &mut PrivatePaths) -> Result<(), Errno> {
    handles.check_room()?;
    let at = handles.at(At { folder: file.share, path: &file.path }, file.write)?;
    let how = Open { read: file.read, write: file.write, ..Open::default() };
    let thing = paths::open(at, how, private).map_err(crate::translate::errno)?;
    if !Inode::of(&thing).is_ok_and(|inode| inode.status.stat.inode == file.inode) {
        return Err(Errno::STALE);
    }
    handles.insert_as(file.handle, thing, file.share)
}
