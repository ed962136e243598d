//! The files and folders that a program has open.

use crate::place::{Folder, PathAt};
use pico_services::files::{At, Errno, Handle};
use std::collections::HashMap;
use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::os::fd::{AsFd, BorrowedFd};

/// The most files and folders that an app may have open.
const MAX_OPEN: usize = 8192;

pub struct Handles {
    open: HashMap<Handle, Opened>,
    next: Handle,
    max_open: usize,
}

impl Default for Handles {
    fn default() -> Self {
        Self { open: HashMap::new(), next: 0, max_open: MAX_OPEN }
    }
}

struct Opened {
    thing: Thing,
    access: Access,
    /// The shared folder that it was opened through.
    share: Handle,
}

pub enum Thing {
    File(File),
    Folder(Folder),
}

/// How a folder was shared. All that is opened through it has the same.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Write,
    Read,
    /// A Linux program's read-only root, whose files it may map.
    Root,
}

impl Access {
    pub fn new(writable: bool) -> Self {
        if writable { Self::Write } else { Self::Read }
    }
}

impl AsFd for Thing {
    fn as_fd(&self) -> BorrowedFd<'_> {
        match self {
            Self::File(file) => file.as_fd(),
            Self::Folder(folder) => folder.dir.as_fd(),
        }
    }
}

impl Handles {
    pub fn check_room(&self) -> Result<(), Errno> {
        if self.open.len() < self.max_open { Ok(()) } else { Err(Errno::MFILE) }
    }

    pub fn limit(&mut self, max_open: usize) {
        self.max_open = self.max_open.min(max_open);
    }

    /// Makes the handles from here on unlike any that an earlier container had, which a snapshot may still hold.
    pub fn avoid_earlier_numbers(&mut self) {
        let random = RandomState::new().hash_one(());
        self.next = (random >> 34 | 1) << 32;
    }

    pub fn insert_share(&mut self, share: Handle, folder: Folder, access: Access) {
        self.open.insert(share, Opened { thing: Thing::Folder(folder), access, share });
        self.next = self.next.max(share + 1);
    }

    /// Closes a shared folder, and all that was opened through it.
    pub fn close_share(&mut self, share: Handle) {
        self.open.retain(|_, opened| opened.share != share);
    }

    /// Adds what was opened from the folder `start`.
    pub fn insert(&mut self, thing: Thing, start: Handle) -> Result<Handle, Errno> {
        let handle = self.next;
        self.next += 1;
        self.insert_as(handle, thing, start).map(|()| handle)
    }

    pub fn insert_as(&mut self, handle: Handle, thing: Thing, start: Handle) -> Result<(), Errno> {
        let &Opened { access, share, .. } = self.open.get(&start).ok_or(Errno::BADF)?;
        self.open.entry(handle).or_insert(Opened { thing, access, share });
        Ok(())
    }

    /// Gives each handle, the shared folder that it was opened through, and what it stands for.
    pub fn all(&self) -> impl Iterator<Item = (Handle, Handle, &Thing)> {
        self.open.iter().map(|(&handle, opened)| (handle, opened.share, &opened.thing))
    }

    pub fn close(&mut self, handle: Handle) -> Result<(), Errno> {
        self.open.remove(&handle).map(drop).ok_or(Errno::BADF)
    }

    pub fn access(&self, handle: Handle) -> Result<Access, Errno> {
        Ok(self.open.get(&handle).ok_or(Errno::BADF)?.access)
    }

    pub fn get(&self, handle: Handle, to_write: bool) -> Result<&Thing, Errno> {
        let opened = self.open.get(&handle).ok_or(Errno::BADF)?;
        match opened.access {
            Access::Read if to_write => Err(Errno::PERM),
            Access::Root if to_write => Err(Errno::ROFS),
            _ => Ok(&opened.thing),
        }
    }

    pub fn folder(&self, handle: Handle, to_write: bool) -> Result<&Folder, Errno> {
        let Thing::Folder(folder) = self.get(handle, to_write)? else { return Err(Errno::NOTDIR) };
        Ok(folder)
    }

    pub fn file(&self, handle: Handle, to_write: bool) -> Result<&File, Errno> {
        let Thing::File(file) = self.get(handle, to_write)? else { return Err(Errno::ISDIR) };
        Ok(file)
    }

    pub fn at<'a>(&'a self, at: At<'a>, to_write: bool) -> Result<PathAt<'a>, Errno> {
        Ok(PathAt { start: self.folder(at.folder, to_write)?, path: at.path })
    }
}
