//! Reading a folder.
//!
//! Names are fetched only as the app asks for them, since some programs open a large folder again after each few that
//! they remove. A volume remembers its place in one listing only, and a new name might turn up in that listing. So the
//! rest of it is fetched before another begins, and before a name is added anywhere.

use super::count_of;
use super::descriptors::Descriptors;
use crate::{Errno, Result};
use alloc::vec::Vec;
use pico_services::MAX_TAIL;
use pico_services::files::{Entry, Kind, Request, unescape};

/// Every listing starts with these, which volumes don't give.
const DOTS: [&str; 2] = [".", ".."];

/// The names that have been fetched since reading began. They keep their places, so removing them as they come skips none.
#[derive(Default)]
pub(super) struct Cursor {
    names: Vec<Name>,
    /// How many of the first names are not the volume's: the dots, and the grants.
    added: usize,
    /// How many names the volume has given. A grant hides one that is the same as its own.
    fetched: u64,
    /// Why the rest can't be had.
    failure: Option<Errno>,
}

pub struct Name {
    pub bytes: Vec<u8>,
    pub inode: u64,
    pub kind: Kind,
}

impl Descriptors {
    /// Returns a folder's names from number `start` on: at least `wanted`, if it has so many. From 0, it is read afresh.
    pub fn list(&mut self, fd: u32, start: usize, wanted: usize) -> Result<&[Name]> {
        if self.folder(fd)?.cursor.names.is_empty() || start == 0 {
            self.begin_listing(fd)?;
        }
        if self.unfinished_listing == Some(fd) {
            self.continue_listing(start.saturating_add(wanted));
        }
        let cursor = &self.folder(fd)?.cursor;
        match cursor.failure {
            Some(errno) => Err(errno),
            None => Ok(cursor.names.get(start..).unwrap_or_default()),
        }
    }

    /// Fetches the rest of the listing that is under way, if there is one.
    pub(super) fn finish_listing(&mut self) {
        self.continue_listing(usize::MAX);
    }

    fn begin_listing(&mut self, fd: u32) -> Result {
        let inode = self.stat(fd)?.inode;
        if self.unfinished_listing != Some(fd) {
            self.finish_listing();
        }
        let opened = self.folder(fd)?.opened;
        let granted = self.mounts.granted_in(opened).map(|(name, _)| name);
        let folder = |name: &str| Name { bytes: name.into(), inode, kind: Kind::Folder };
        let names: Vec<Name> = DOTS.into_iter().chain(granted).map(folder).collect();
        self.folder(fd)?.cursor = Cursor { added: names.len(), names, fetched: 0, failure: None };
        self.unfinished_listing = Some(fd);
        Ok(())
    }

    /// Goes on with the listing that is under way, until it has this many names or is whole.
    fn continue_listing(&mut self, total: usize) {
        let Some(fd) = self.unfinished_listing.take() else { return };
        if let Err(errno) = self.fetch_names(fd, total)
            && let Ok(folder) = self.folder(fd)
        {
            folder.cursor.failure = Some(errno);
        }
    }

    fn fetch_names(&mut self, fd: u32, total: usize) -> Result {
        let opened = self.folder(fd)?.opened;
        let mut batch = Vec::new();
        loop {
            let cursor = &self.folder(fd)?.cursor;
            let skip = cursor.fetched;
            if cursor.names.len() >= total {
                self.unfinished_listing = Some(fd);
                return Ok(());
            }
            if batch.is_empty() {
                batch = alloc::vec![0; MAX_TAIL];
            }
            let request = Request::List { folder: opened.handle, skip };
            let length = count_of(self.call(opened.volume, request, &[], &mut batch)?)?;
            let cursor = &mut self.folder(fd)?.cursor;
            for Entry { name, inode, kind } in Entry::decode(&batch[..length as usize]) {
                cursor.fetched += 1;
                let bytes: Vec<u8> = unescape(name).collect();
                if !cursor.names[..cursor.added].iter().any(|added| added.bytes == bytes) {
                    cursor.names.push(Name { bytes, inode, kind });
                }
            }
            if cursor.fetched == skip {
                return Ok(());
            }
        }
    }
}
