//! Open regular files and folders.

use super::file::{File, OpenFile};
use super::inode::{Attributes, Inode};
use super::node::{Caching, Node};
use super::small_files;
use crate::contents::{Contents, read_from};
use crate::errno::*;
use crate::memory::{self, SharedMemory};
use alloc::rc::{Rc, Weak};
use alloc::vec::Vec;
use core::cell::RefCell;
use linux_raw_sys::general::*;

pub struct Regular {
    pub contents: Rc<dyn Contents>,
}

#[derive(Default)]
pub struct Folder {
    /// The names as they were at the first read, or at the last from the start.
    entries: RefCell<Vec<FolderEntry>>,
}

pub struct FolderEntry {
    pub name: Rc<[u8]>,
    pub number: u64,
    pub file_type: u32,
}

/// Opens a regular file's contents.
pub fn open_contents(node: &Node, reads: bool, writes: bool) -> Result<Rc<dyn Contents>> {
    if let Some(constant) = node.inode.constant.borrow().clone() {
        return if writes && node.inode.seals.get().is_none() { Err(EROFS) } else { Ok(constant) };
    }
    node.mount.backend.open(node, reads, writes)
}

fn shared(inode: &Inode) -> Option<Rc<SharedMemory>> {
    inode.shared.borrow().upgrade()
}

impl Regular {
    pub fn attributes(&self, node: &Node) -> Result<Attributes> {
        // The host may be writing to a file that the program has open.
        let is_current = node.inode.read_in.get().is_some() && node.mount.caching == Caching::Always;
        if !is_current && let Some(status) = self.contents.status()? {
            node.set_attributes(status.into());
        }
        Ok(node.inode.attributes.get())
    }

    pub fn read_at(&self, open: &OpenFile, offset: u64, out: &mut [u8]) -> Result<usize> {
        if let Some(bytes) = small_files::bytes_of(&open.node, &*self.contents)? {
            return Ok(read_from(&bytes, offset, out));
        }
        let count = self.contents.read_at(offset, out)?;
        if let Some(shared) = shared(&open.node.inode) {
            shared.for_each_loaded(offset..offset + count as u64, |start, mapped| {
                out[start..][..mapped.len()].copy_from_slice(mapped);
            });
        }
        Ok(count)
    }

    /// Returns where the write ended.
    pub fn write_at(&self, open: &OpenFile, offset: u64, bytes: &[u8]) -> Result<u64> {
        let inode = &open.node.inode;
        require(!inode.is_sealed(F_SEAL_WRITE | F_SEAL_FUTURE_WRITE), EPERM)?;
        if inode.is_sealed(F_SEAL_GROW) {
            require(offset + bytes.len() as u64 <= self.contents.size()?, EPERM)?;
        }
        inode.mark_changed();
        let end = self.contents.write_at((!open.has_flag(O_APPEND)).then_some(offset), bytes)?;
        if let Some(shared) = shared(inode) {
            shared.follow_file(end.saturating_sub(bytes.len() as u64)..end, |start, mapped| {
                mapped.copy_from_slice(&bytes[start..][..mapped.len()]);
            });
        }
        if open.has_flag(O_DSYNC) {
            self.contents.sync()?;
        }
        Ok(end)
    }

    pub fn resize(&self, inode: &Inode, size: u64) -> Result {
        if inode.is_sealed(F_SEAL_GROW | F_SEAL_SHRINK) {
            let old = self.contents.size()?;
            require(
                size == old || !inode.is_sealed(if size > old { F_SEAL_GROW } else { F_SEAL_SHRINK }),
                EPERM,
            )?;
        }
        inode.mark_changed();
        self.contents.resize(size)?;
        if let Some(shared) = shared(inode) {
            shared.follow_file(size..u64::MAX, |_, mapped| pico_sys::clear(mapped));
        }
        for copy in inode.copies.borrow().iter().filter_map(Weak::upgrade) {
            memory::with(|memory| memory.discard_past(&copy, size))?;
        }
        Ok(())
    }

    /// Brings the file up to date with its shared mappings.
    pub fn write_back(&self, inode: &Inode) -> Result {
        shared(inode).map_or(Ok(()), |shared| shared.write_back())
    }

    /// Returns the memory that all of the file's shared mappings have.
    pub fn shared_memory(&self, inode: &Inode) -> Rc<SharedMemory> {
        let memory = shared(inode).unwrap_or_else(|| SharedMemory::of_file(self.contents.clone()));
        inode.mark_changed();
        inode.shared.replace(Rc::downgrade(&memory));
        memory
    }
}

impl File for Regular {
    fn read(&self, open: &OpenFile, out: &mut [u8]) -> Result<usize> {
        let count = self.read_at(open, open.position.get(), out)?;
        open.position.set(open.position.get() + count as u64);
        Ok(count)
    }

    fn write(&self, open: &OpenFile, bytes: &[u8]) -> Result<usize> {
        if !bytes.is_empty() {
            open.position.set(self.write_at(open, open.position.get(), bytes)?);
        }
        Ok(bytes.len())
    }

    fn available(&self, open: &OpenFile) -> Result<usize> {
        Ok(self.contents.size()?.saturating_sub(open.position.get()) as usize)
    }
}

impl Folder {
    /// Offers `take` the entries from the file's position on, with the position after each, until it declines one.
    pub fn read_entries(&self, open: &OpenFile, mut take: impl FnMut(&FolderEntry, u64) -> bool) -> Result {
        if open.position.get() == 0 || self.entries.borrow().is_empty() {
            self.entries.replace(entries_of(&open.node)?);
        }
        for entry in self.entries.borrow().iter().skip(open.position.get() as usize) {
            if !take(entry, open.position.get() + 1) {
                break;
            }
            open.position.set(open.position.get() + 1);
        }
        Ok(())
    }
}

fn entries_of(folder: &Rc<Node>) -> Result<Vec<FolderEntry>> {
    require(!folder.is_removed(), ENOENT)?;
    let entry = |name: Rc<[u8]>, node: &Node| {
        let attributes = node.inode.attributes.get();
        FolderEntry { name, number: attributes.number, file_type: attributes.file_type() }
    };
    let parent = folder.parent().unwrap_or_else(|| folder.clone());
    let mut entries = Vec::from([entry(b"."[..].into(), folder), entry(b".."[..].into(), &parent)]);
    entries.extend(folder.list()?.iter().map(|child| entry(child.name(), child)));
    Ok(entries)
}

impl File for Folder {
    fn read(&self, _: &OpenFile, _: &mut [u8]) -> Result<usize> {
        Err(EISDIR)
    }
}
