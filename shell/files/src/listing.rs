//! Lists a folder a packet at a time, reading no more of it than the app asks for.

use crate::place::Folder;
use crate::private::PrivatePaths;
use crate::resolve::look_up;
use crate::translate::kind;
use cap_std::fs::{Dir, DirEntry, ReadDir};
use pico_services::files::{Detail, Handle, Outcome, Stat, Status, escape};
use rustix::fs::DirEntryExt;
use std::io;
use std::os::unix::ffi::OsStrExt;

pub struct Listing {
    handle: Handle,
    unread: ReadDir,
    /// The entry that didn't fit in the last packet.
    held: Option<DirEntry>,
    /// How many entries have been given or skipped.
    position: u64,
}

impl Listing {
    pub fn begin(handle: Handle, folder: &Dir) -> io::Result<Self> {
        Ok(Self { handle, unread: folder.entries()?, held: None, position: 0 })
    }

    /// Whether a request to list this folder after `skip` entries goes on from here.
    pub fn is_at(&self, handle: Handle, skip: u64) -> bool {
        self.handle == handle && self.position == skip && skip > 0
    }

    /// Whether the last [`read`](Self::read) ran out of room.
    pub fn was_cut_short(&self) -> bool {
        self.held.is_some()
    }

    /// Encodes as many entries as fit, after the first `skip`. Names are escaped, and hidden ones left out.
    pub fn read(
        &mut self,
        folder: &Folder,
        skip: u64,
        detail: Detail,
        private: &mut PrivatePaths,
        out: &mut [u8],
    ) -> io::Result<Outcome> {
        let mut length = 0;
        while let Some(entry) = self.held.take().map(Ok).or_else(|| self.unread.next()) {
            let entry = entry?;
            let host_name = entry.file_name();
            let Some(name) = folder.view.guest_name(&host_name) else { continue };
            let Some(status) = status_if_shown(folder, &entry, detail, private)? else { continue };
            if self.position >= skip {
                let name: String = escape(name.as_bytes()).collect();
                let Some(more) = detail.encode(&name, status, &mut out[length..]) else {
                    self.held = Some(entry);
                    break;
                };
                length += more;
            }
            self.position += 1;
        }
        Ok(Outcome::Count(length as u64))
    }
}

/// For [`Detail::Names`], the status may have only the inode and the kind.
fn status_if_shown(
    folder: &Folder,
    entry: &DirEntry,
    detail: Detail,
    private: &mut PrivatePaths,
) -> io::Result<Option<Status>> {
    let name = entry.file_name();
    if detail == Detail::Status || !folder.view.is_whole() {
        match look_up(&folder.dir, &folder.view, &name, private) {
            Ok(found) => return Ok(found.map(|inode| inode.status)),
            Err(_) if !folder.view.is_whole() => return Ok(None),
            // A folder that may be read but not searched still has names.
            Err(_) => {}
        }
    }
    if private.hides(&folder.dir, &name) {
        return Ok(None);
    }
    let stat = Stat { inode: entry.ino(), kind: kind(entry.file_type()?), ..Stat::default() };
    Ok(Some(Status { stat, mode: 0 }))
}
