//! Does to the home folder what a recorded start-up did, if it still has what that start-up found.

use super::lookup::{self, Follow};
use super::names;
use super::node::Node;
use super::volume::VolumeBackend;
use super::watched_home::{Found, HomeFile, MAX_BYTES, Record, Sighting, path_in, read_whole};
use crate::errno::*;
use alloc::collections::BTreeMap;
use alloc::format;
use alloc::rc::{Rc, Weak};
use alloc::string::String;
use alloc::vec::Vec;
use linux_raw_sys::general::{S_IFDIR, S_IFLNK, S_IFMT};

pub struct Replay {
    sightings: BTreeMap<Vec<u8>, Sighting>,
    /// What the start-up left at each path that it changed, in the order of the paths.
    changes: Vec<(Vec<u8>, Option<Left>)>,
    open: Vec<Rc<HomeFile>>,
    /// The top of the tree that the programs use.
    home: Rc<Node>,
}

struct Left {
    /// With the bits of its type.
    mode: u32,
    /// A file's bytes, or a link's target.
    bytes: Vec<u8>,
}

/// A view of the home folder that has learnt nothing yet, and that has no grant in it.
struct Stored(Rc<Node>);

impl Replay {
    /// Ends the recording. An error is the reason why it can't be replayed.
    pub fn prepare() -> core::result::Result<Self, &'static str> {
        const UNREADABLE: &str = "what it has written in its home can't be read, or is too large";
        let Record { sightings, opened, .. } = Record::take();
        let open: Vec<Rc<HomeFile>> = opened.iter().filter_map(Weak::upgrade).collect();
        if open.iter().any(|file| file.path.borrow().is_none()) {
            return Err("it holds a file of its home that has no name");
        }
        let stored = Stored::new();
        let mut changes = Vec::new();
        let mut size = 0;
        for (path, sighting) in sightings.iter().filter(|(_, sighting)| sighting.is_changed) {
            let left = stored.read(path).map_err(|_| UNREADABLE)?;
            if !left.as_ref().map_or(sighting.before == Found::Nothing, |left| left.is(sighting.before)) {
                size += left.as_ref().map_or(0, |left| left.bytes.len() as u64);
                changes.push((path.clone(), left));
            }
            if size > MAX_BYTES {
                return Err(UNREADABLE);
            }
        }
        let home = lookup::root().and_then(|root| lookup::find(&root, super::HOME.as_bytes(), Follow::No));
        Ok(Self { sightings, changes, open, home: home.map_err(|_| UNREADABLE)? })
    }

    /// An error says what differs. The container must then end at once, so that no part of the changes is committed.
    pub fn apply(&self) -> core::result::Result<(), String> {
        let stored = Stored::new();
        for (path, sighting) in &self.sightings {
            if self.still_holds(&stored, path, sighting) != Ok(true) {
                return Err(format!("~/{} has changed", path.escape_ascii()));
            }
        }
        self.make_changes(&stored).map_err(|errno| format!("its home can't be written: error {}", errno.0))
    }

    fn still_holds(&self, stored: &Stored, path: &[u8], sighting: &Sighting) -> Result<bool> {
        let Some(node) = stored.find(path)? else { return Ok(sighting.before == Found::Nothing) };
        let found = match sighting.before {
            Found::Hashed { .. } => Found::hashed(&node, &read_whole(&*node.mount.backend, &node)?),
            _ => Found::dated(node.inode.attributes.get()),
        };
        let listed = if sighting.is_listed && found == Found::Folder { node.list()? } else { Vec::new() };
        let has_new_name =
            listed.iter().any(|child| !self.sightings.contains_key(&path_in(&node, &child.name())));
        Ok(found == sighting.before && !has_new_name)
    }

    fn make_changes(&self, stored: &Stored) -> Result {
        for (path, left) in self.changes.iter().rev() {
            stored.make_room(path, left.as_ref())?;
        }
        for (path, left) in &self.changes {
            if let Some(left) = left {
                stored.write(path, left)?;
            }
        }
        for file in &self.open {
            let node = stored.find(file.path.borrow().as_deref().ok_or(ENOENT)?)?.ok_or(ENOENT)?;
            let contents = node.mount.backend.open(&node, file.reads, file.writes)?;
            // The old handle is another container's, and closing it could close some other file.
            core::mem::forget(file.contents.replace(contents));
        }
        self.home.mount.forget_links();
        self.home.look_up_again()
    }
}

impl Left {
    fn is(&self, found: Found) -> bool {
        found == Found::Hashed { mode: self.mode, hash: blake3::hash(&self.bytes) }
    }
}

impl Stored {
    fn new() -> Self {
        Self(super::stored_home(VolumeBackend::of_data()))
    }

    fn find(&self, path: &[u8]) -> Result<Option<Rc<Node>>> {
        match lookup::find(&self.0, if path.is_empty() { b"." } else { path }, Follow::No) {
            Ok(node) => Ok(Some(node)),
            Err(ENOENT | ENOTDIR) => Ok(None),
            Err(errno) => Err(errno),
        }
    }

    fn read(&self, path: &[u8]) -> Result<Option<Left>> {
        let Some(node) = self.find(path)? else { return Ok(None) };
        let bytes =
            if node.inode.is_folder() { Vec::new() } else { read_whole(&*node.mount.backend, &node)? };
        Ok(Some(Left { mode: node.inode.attributes.get().mode, bytes }))
    }

    /// Removes what is at a path, unless it can be made into `wanted` where it is.
    fn make_room(&self, path: &[u8], wanted: Option<&Left>) -> Result {
        let Some(node) = self.find(path)? else { return Ok(()) };
        let kind = node.inode.file_type();
        if kind != S_IFLNK && wanted.is_some_and(|wanted| wanted.mode & S_IFMT == kind) {
            return Ok(());
        }
        let place = lookup::place(&self.0, path)?;
        if kind == S_IFDIR { names::remove_folder(&place) } else { names::remove_file(&place) }
    }

    fn write(&self, path: &[u8], left: &Left) -> Result {
        let place = lookup::place(&self.0, path)?;
        let permissions = left.mode & !S_IFMT;
        let contents = match (left.mode & S_IFMT, place.node()?) {
            (S_IFLNK, _) => return names::create_symlink(&place, &left.bytes),
            (S_IFDIR, None) => return names::create_folder(&place, permissions),
            (S_IFDIR, Some(node)) => return names::set_mode(&node, None, permissions),
            (_, None) => names::create_file(&place, permissions)?.1,
            (_, Some(node)) => node.mount.backend.open(&node, false, true)?,
        };
        contents.resize(0)?;
        contents.write_at(Some(0), &left.bytes)?;
        contents.set_mode(permissions as u16)
    }
}

impl Drop for Stored {
    fn drop(&mut self) {
        self.0.mark_removed();
    }
}
