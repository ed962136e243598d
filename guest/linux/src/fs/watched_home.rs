//! Records what a desktop app finds in its home while it starts, and what it changes there.

use super::inode::Attributes;
use super::node::{Backend, Change, Node};
use super::recent_files;
use super::volume::VolumeBackend;
use crate::contents::Contents;
use crate::errno::*;
use crate::repeatable;
use alloc::collections::BTreeMap;
use alloc::rc::{Rc, Weak};
use alloc::vec::Vec;
use core::cell::RefCell;
use linux_raw_sys::general::{S_IFDIR, S_IFLNK};
use pico_os::Local;
use pico_services::files::{LockKind, Status, Times};

/// Each later launch reads these again, so the snapshot is taken before a start-up reads or looks at more.
pub(super) const MAX_BYTES: u64 = 16 << 20;
const MAX_PATHS: usize = 16_384;

static RECORD: Local<Record> = Local::new(Record::new());

pub(super) struct Record {
    /// By the path from the home folder, so each folder comes before what is in it.
    pub sightings: BTreeMap<Vec<u8>, Sighting>,
    pub opened: Vec<Weak<HomeFile>>,
    hashed_bytes: u64,
}

#[derive(Default)]
pub(super) struct Sighting {
    /// What was there before the app changed anything.
    pub before: Found,
    /// The app has seen every name in this folder, and each has a sighting of its own.
    pub is_listed: bool,
    pub is_changed: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Found {
    #[default]
    Nothing,
    Folder,
    /// A file or a link that the app has not read.
    Dated {
        mode: u32,
        size: u64,
        modified: u64,
    },
    /// One that it has read. Programs write their settings again at each exit, so its time doesn't count.
    Hashed {
        mode: u32,
        hash: blake3::Hash,
    },
}

pub struct WatchedHome(pub VolumeBackend);

/// A file that was opened during the start-up. Each later launch opens it again.
pub(super) struct HomeFile {
    pub contents: RefCell<Rc<dyn Contents>>,
    /// `None` once it has lost its name.
    pub path: RefCell<Option<Vec<u8>>>,
    pub reads: bool,
    pub writes: bool,
}

impl Record {
    const fn new() -> Self {
        Self { sightings: BTreeMap::new(), opened: Vec::new(), hashed_bytes: 0 }
    }

    pub fn take() -> Self {
        RECORD.with(|record| core::mem::replace(record, Self::new()))
    }
}

impl Found {
    pub fn dated(attributes: Attributes) -> Self {
        if attributes.file_type() == S_IFDIR {
            return Self::Folder;
        }
        Self::Dated { mode: attributes.mode, size: attributes.size, modified: attributes.modified }
    }

    pub fn hashed(node: &Node, bytes: &[u8]) -> Self {
        let hash = if *node.name() == *recent_files::NAME {
            recent_files::hash_without_visits(bytes)
        } else {
            blake3::hash(bytes)
        };
        Self::Hashed { mode: node.inode.attributes.get().mode, hash }
    }
}

/// Returns a file's bytes, or a link's target.
pub(super) fn read_whole(backend: &dyn Backend, node: &Node) -> Result<Vec<u8>> {
    if node.inode.file_type() == S_IFLNK {
        return backend.read_link(node);
    }
    let contents = backend.open(node, true, false)?;
    let size = contents.size()?;
    require(size <= MAX_BYTES, EFBIG)?;
    let mut bytes = alloc::vec![0; size as usize];
    contents.read_at(0, &mut bytes)?;
    Ok(bytes)
}

pub(super) fn path_in(folder: &Node, name: &[u8]) -> Vec<u8> {
    let mut names = folder.names_in_mount();
    names.push(name.into());
    names.join(&b'/')
}

fn path_of(node: &Node) -> Vec<u8> {
    node.names_in_mount().join(&b'/')
}

/// Only the first sighting of a path counts.
fn note_found(path: Vec<u8>, before: Found) {
    RECORD.with(|record| {
        _ = record.sightings.entry(path).or_insert(Sighting { before, ..Sighting::default() })
    });
}

/// Nothing is changed without being looked up, unless a listing has shown that it isn't there.
fn note_change(path: Vec<u8>) {
    RECORD.with(|record| record.sightings.entry(path).or_default().is_changed = true);
}

/// Tells the open files that have the name `from` of their new one.
fn note_move(from: &[u8], to: Option<&[u8]>) {
    RECORD.with(|record| {
        for file in record.opened.iter().filter_map(Weak::upgrade) {
            if file.path.borrow().as_deref() == Some(from) {
                file.path.replace(to.map(Vec::from));
            }
        }
    });
}

/// An answer that a later launch can't check, such as that another instance has the data, rules the snapshot out.
fn unless_failed<T>(outcome: Result<T>) -> Result<T> {
    if outcome.as_ref().is_err_and(|errno| *errno != ENOENT) {
        repeatable::end();
    }
    outcome
}

/// Whether to record the call, which fails if the record is full.
fn is_recording() -> Result<bool> {
    if RECORD.with(|record| record.sightings.len() >= MAX_PATHS) {
        repeatable::before_unrepeatable()?;
    }
    Ok(repeatable::is_under_way())
}

fn reopenable(contents: Rc<dyn Contents>, path: Vec<u8>, reads: bool, writes: bool) -> Rc<dyn Contents> {
    if writes {
        note_change(path.clone());
    }
    let file =
        Rc::new(HomeFile { contents: RefCell::new(contents), path: RefCell::new(Some(path)), reads, writes });
    RECORD.with(|record| {
        record.opened.retain(|file| file.strong_count() > 0);
        record.opened.push(Rc::downgrade(&file));
    });
    file
}

impl WatchedHome {
    /// Has a file or a link judged by its contents, unless those are the app's own doing.
    fn note_contents(&self, node: &Node) -> Result {
        let path = path_of(node);
        let sighting =
            RECORD.with(|record| record.sightings.get(&path).map(|seen| (seen.before, seen.is_changed)));
        let Some((Found::Dated { size, .. }, false)) = sighting else { return Ok(()) };
        if RECORD.with(|record| record.hashed_bytes + size > MAX_BYTES) {
            return repeatable::before_unrepeatable();
        }
        let before = Found::hashed(node, &unless_failed(read_whole(&self.0, node))?);
        RECORD.with(|record| {
            record.hashed_bytes += size;
            record.sightings.entry(path).or_default().before = before;
        });
        Ok(())
    }

    /// Notes what the outcome of a change depends on, and which paths it may change.
    fn before_change(&self, change: &Change<'_>) -> Result {
        match *change {
            Change::CreateFolder { at, .. } | Change::CreateSymlink { at, .. } | Change::RemoveFile(at) => {
                note_change(path_in(at.folder, at.name));
            }
            Change::RemoveFolder(at) => {
                self.list(&*at.folder.child(at.name)?)?;
                note_change(path_in(at.folder, at.name));
            }
            Change::Rename { from, to } => {
                let moved = from.folder.child(from.name)?;
                if moved.inode.is_folder() {
                    return repeatable::before_unrepeatable();
                }
                self.note_contents(&moved)?;
                note_change(path_in(from.folder, from.name));
                note_change(path_in(to.folder, to.name));
            }
            Change::SetMode(node, _) | Change::SetTimes(node, _) => {
                self.note_contents(node)?;
                if !node.is_top_of_mount() {
                    note_change(path_of(node));
                }
            }
            Change::Link { .. } => repeatable::before_unrepeatable()?,
        }
        Ok(())
    }
}

impl Backend for WatchedHome {
    fn look_up(&self, folder: &Node, name: &[u8]) -> Result<Attributes> {
        if !is_recording()? {
            return self.0.look_up(folder, name);
        }
        let found = unless_failed(self.0.look_up(folder, name));
        note_found(path_in(folder, name), found.map_or(Found::Nothing, Found::dated));
        found
    }

    fn attributes(&self, node: &Node) -> Result<Attributes> {
        unless_failed(self.0.attributes(node))
    }

    fn list(&self, folder: &Node) -> Result<Vec<(Vec<u8>, Attributes)>> {
        if !is_recording()? {
            return self.0.list(folder);
        }
        let entries = unless_failed(self.0.list(folder))?;
        for (name, attributes) in &entries {
            note_found(path_in(folder, name), Found::dated(*attributes));
        }
        if folder.is_top_of_mount() {
            note_found(Vec::new(), Found::Folder);
        }
        RECORD.with(|record| record.sightings.entry(path_of(folder)).or_default().is_listed = true);
        Ok(entries)
    }

    fn read_link(&self, node: &Node) -> Result<Vec<u8>> {
        if is_recording()? {
            self.note_contents(node)?;
        }
        self.0.read_link(node)
    }

    fn open(&self, node: &Node, reads: bool, writes: bool) -> Result<Rc<dyn Contents>> {
        if !is_recording()? {
            return self.0.open(node, reads, writes);
        }
        // A change through one name would be a change at the others too.
        if writes && node.inode.attributes.get().links > 1 {
            repeatable::before_unrepeatable()?;
        }
        self.note_contents(node)?;
        Ok(reopenable(self.0.open(node, reads, writes)?, path_of(node), reads, writes))
    }

    fn create_file(&self, folder: &Node, name: &[u8], mode: u16) -> Result<Rc<dyn Contents>> {
        if !is_recording()? {
            return self.0.create_file(folder, name, mode);
        }
        let contents = unless_failed(self.0.create_file(folder, name, mode))?;
        Ok(reopenable(contents, path_in(folder, name), true, true))
    }

    fn change(&self, change: Change<'_>) -> Result {
        if !is_recording()? {
            return self.0.change(change);
        }
        self.before_change(&change)?;
        self.0.change(change)?;
        match change {
            Change::RemoveFile(at) => note_move(&path_in(at.folder, at.name), None),
            Change::Rename { from, to } => {
                let target = path_in(to.folder, to.name);
                note_move(&target, None);
                note_move(&path_in(from.folder, from.name), Some(&target));
            }
            _ => {}
        }
        Ok(())
    }

    fn sync_folder(&self, folder: &Node) -> Result {
        self.0.sync_folder(folder)
    }
}

impl Contents for HomeFile {
    fn size(&self) -> Result<u64> {
        self.contents.borrow().size()
    }

    fn read_at(&self, offset: u64, out: &mut [u8]) -> Result<usize> {
        self.contents.borrow().read_at(offset, out)
    }

    fn write_at(&self, offset: Option<u64>, bytes: &[u8]) -> Result<u64> {
        unless_failed(self.contents.borrow().write_at(offset, bytes))
    }

    fn resize(&self, size: u64) -> Result {
        self.contents.borrow().resize(size)
    }

    fn sync(&self) -> Result {
        self.contents.borrow().sync()
    }

    fn status(&self) -> Result<Option<Status>> {
        self.contents.borrow().status()
    }

    fn set_mode(&self, mode: u16) -> Result {
        if let Some(path) = self.path.borrow().clone().filter(|_| repeatable::is_under_way()) {
            note_change(path);
        }
        self.contents.borrow().set_mode(mode)
    }

    fn set_times(&self, times: Times) -> Result {
        self.contents.borrow().set_times(times)
    }

    fn lock(&self, kind: LockKind, range: Option<(u64, u64)>) -> Result {
        self.contents.borrow().lock(kind, range)
    }
}
