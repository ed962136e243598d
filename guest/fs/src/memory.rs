//! A file system in memory, which fails as Linux's do.

use crate::contents::Contents;
use crate::path::{self, Place, Tree};
use alloc::collections::BTreeMap;
use alloc::string::String;
use pico_services::files::{
    At, Entry, Errno, Handle, Kind, MAX_PATH, Open, Outcome, Request, Stat, Times, Volume,
};

/// What each name is charged against the capacity.
const NAME_COST: u64 = 512;
const MAX_SIZE: u64 = i64::MAX as u64;

/// A handle is the number of a node, which lives while it has a name or is open.
pub struct MemoryVolume {
    nodes: BTreeMap<Handle, Node>,
    last_node: Handle,
    free_bytes: u64,
    now: fn() -> u64,
    /// The last name that was listed, so that a long listing goes on from there.
    cursor: Option<(Handle, u64, String)>,
}

struct Node {
    body: Body,
    names: u64,
    opens: u64,
    accessed: u64,
    modified: u64,
    changed: u64,
}

enum Body {
    File(Contents),
    Folder { children: BTreeMap<String, Handle>, parent: Handle },
    Symlink(String),
}

impl Tree for MemoryVolume {
    fn kind(&self, node: Handle) -> Result<Kind, Errno> {
        Ok(match self.node(node)?.body {
            Body::File(_) => Kind::File,
            Body::Folder { .. } => Kind::Folder,
            Body::Symlink(_) => Kind::Symlink,
        })
    }

    fn child(&self, folder: Handle, name: &str) -> Option<Handle> {
        self.children(folder).ok()?.get(name).copied()
    }

    fn link_target(&self, node: Handle) -> Option<&str> {
        let Body::Symlink(target) = &self.node(node).ok()?.body else { return None };
        Some(target)
    }
}

impl Volume for MemoryVolume {
    fn call(&mut self, request: Request<'_>, input: &[u8], out: &mut [u8]) -> Result<Outcome, Errno> {
        match request {
            Request::Shared(_) => return Err(Errno::NOENT),
            Request::Open(at, how) => return self.open(at, how),
            Request::Read { file, offset, .. } => {
                return Ok(Outcome::Count(self.file(file)?.read(offset, out) as u64));
            }
            Request::Write { file, offset } => return self.write(file, offset, input),
            Request::Stat(node) => return self.stat(node),
            Request::StatAt { at, follow } => return self.stat(path::find(self, at, follow)?),
            Request::List { folder, skip } => return self.list(folder, skip, out),
            Request::ReadLink(at) => {
                let target = self.link_target(path::find(self, at, false)?).ok_or(Errno::INVAL)?.as_bytes();
                let count = target.len().min(out.len());
                out[..count].copy_from_slice(&target[..count]);
                return Ok(Outcome::Count(count as u64));
            }
            Request::Close(node) => self.change(node, |node| node.opens = node.opens.saturating_sub(1)),
            Request::Sync(_) => {}
            Request::Resize(file, size) => self.resize(file, size)?,
            Request::SetTimes(node, times) => self.set_times(node, times),
            Request::SetTimesAt { at, follow, times } => self.set_times(path::find(self, at, follow)?, times),
            Request::MakeFolder(at) => {
                let place = self.vacancy(at, true)?;
                self.create(&place, Body::Folder { children: BTreeMap::new(), parent: place.folder })?;
            }
            Request::Symlink { target, at } => self.symlink(target, at)?,
            Request::Link { from, to } => self.link(from, to)?,
            Request::RemoveFolder(at) => self.remove_folder(at)?,
            Request::RemoveFile(at) => self.remove_file(at)?,
            Request::Rename { from, to } => self.rename(from, to)?,
        }
        Ok(Outcome::Done)
    }
}

impl MemoryVolume {
    /// An empty volume that holds up to `capacity` bytes. `now` gives nanoseconds since 1970.
    pub fn new(capacity: u64, now: fn() -> u64) -> Self {
        let body = Body::Folder { children: BTreeMap::new(), parent: 0 };
        let top = Node { body, names: 1, opens: 0, accessed: 0, modified: 0, changed: 0 };
        Self { nodes: BTreeMap::from([(0, top)]), last_node: 0, free_bytes: capacity, now, cursor: None }
    }

    fn open(&mut self, at: At<'_>, how: Open) -> Result<Outcome, Errno> {
        let node = if how.create {
            let place = path::resolve(self, at, how.follow && !how.exclusive && !at.path.ends_with('/'))?;
            match place.node()? {
                _ if place.slash && place.is_named() => return Err(Errno::ISDIR),
                Some(_) if how.exclusive => return Err(Errno::EXIST),
                Some(node) => node,
                None => self.create(&place, Body::File(Contents::default()))?,
            }
        } else {
            path::find(self, at, how.follow)?
        };
        let kind = self.kind(node)?;
        match kind {
            Kind::Folder if how.write || how.create || how.truncate => return Err(Errno::ISDIR),
            Kind::Folder => {}
            _ if how.folder => return Err(Errno::NOTDIR),
            Kind::Symlink => return Err(Errno::LOOP),
            _ if how.truncate => self.resize(node, 0)?,
            _ => {}
        }
        self.change(node, |node| node.opens += 1);
        Ok(Outcome::Opened(node, kind))
    }

    fn write(&mut self, file: Handle, offset: Option<u64>, bytes: &[u8]) -> Result<Outcome, Errno> {
        let free = self.free_bytes;
        let contents = self.file(file)?;
        let offset = offset.unwrap_or(contents.size());
        let end = offset.checked_add(bytes.len() as u64).filter(|&end| end <= MAX_SIZE).ok_or(Errno::FBIG)?;
        let left = free.checked_sub(contents.growth(offset, bytes.len())).ok_or(Errno::NOSPC)?;
        contents.write(offset, bytes);
        self.free_bytes = left;
        self.touch(file);
        Ok(Outcome::Count(end))
    }

    fn resize(&mut self, file: Handle, size: u64) -> Result<(), Errno> {
        if size > MAX_SIZE {
            return Err(Errno::INVAL);
        }
        let contents = self.file(file)?;
        let before = contents.footprint();
        contents.resize(size);
        self.free_bytes += before - self.file(file)?.footprint();
        self.touch(file);
        Ok(())
    }

    fn stat(&self, handle: Handle) -> Result<Outcome, Errno> {
        let &Node { ref body, names: links, accessed, modified, changed, .. } = self.node(handle)?;
        let size = match body {
            Body::File(contents) => contents.size(),
            Body::Folder { .. } => 0,
            Body::Symlink(target) => target.len() as u64,
        };
        Ok(Outcome::Stat(Stat {
            inode: handle + 1,
            kind: self.kind(handle)?,
            links,
            size,
            accessed,
            modified,
            changed,
        }))
    }

    fn set_times(&mut self, node: Handle, times: Times) {
        let now = (self.now)();
        self.change(node, |node| {
            node.accessed = times.accessed.unwrap_or(node.accessed);
            node.modified = times.modified.unwrap_or(node.modified);
            node.changed = now;
        });
    }

    fn list(&mut self, folder: Handle, skip: u64, out: &mut [u8]) -> Result<Outcome, Errno> {
        use core::ops::Bound::{Excluded, Unbounded};
        let cursor = self.cursor.take().filter(|cursor| (cursor.0, cursor.1) == (folder, skip));
        let (from, pass) =
            cursor.as_ref().map_or((Unbounded, skip), |cursor| (Excluded(cursor.2.as_str()), 0));
        let names = self.children(folder)?.range::<str, _>((from, Unbounded)).skip(pass as usize);
        let entries = names.map(|(name, &node)| Entry {
            name,
            inode: node + 1,
            kind: self.kind(node).unwrap_or_default(),
        });
        let outcome = Entry::encode(entries, out);
        if let Outcome::Count(length) = outcome {
            let last = (skip + 1..).zip(Entry::decode(&out[..length as usize])).last();
            self.cursor = last.map(|(count, entry)| (folder, count, entry.name.into()));
        }
        Ok(outcome)
    }

    fn symlink(&mut self, target: &str, at: At<'_>) -> Result<(), Errno> {
        match target {
            "" => return Err(Errno::NOENT),
            _ if target.starts_with('/') => return Err(Errno::PERM),
            _ if target.len() > MAX_PATH => return Err(Errno::NAMETOOLONG),
            _ => {}
        }
        let place = self.vacancy(at, false)?;
        self.create(&place, Body::Symlink(target.into())).map(drop)
    }

    fn link(&mut self, from: At<'_>, to: At<'_>) -> Result<(), Errno> {
        // A fault in either folder comes before one in either name.
        path::resolve(self, from, false).and(path::resolve(self, to, false))?;
        let (node, place) = (path::find(self, from, false)?, self.vacancy(to, false)?);
        if self.kind(node)? == Kind::Folder {
            return Err(Errno::PERM);
        }
        self.free_bytes = self.free_bytes.checked_sub(NAME_COST).ok_or(Errno::NOSPC)?;
        self.add_name(&place, node);
        Ok(())
    }

    fn remove_folder(&mut self, at: At<'_>) -> Result<(), Errno> {
        let place = path::resolve(self, at, false)?;
        if !place.is_named() {
            return Err(if place.name == "." { Errno::INVAL } else { Errno::NOTEMPTY });
        }
        if !self.children(place.node()?.ok_or(Errno::NOENT)?)?.is_empty() {
            return Err(Errno::NOTEMPTY);
        }
        self.remove_name(&place);
        Ok(())
    }

    fn remove_file(&mut self, at: At<'_>) -> Result<(), Errno> {
        let place = path::resolve(self, at, false)?;
        match self.kind(place.node()?.ok_or(Errno::NOENT)?)? {
            Kind::Folder => return Err(Errno::ISDIR),
            _ if place.slash => return Err(Errno::NOTDIR),
            _ => self.remove_name(&place),
        }
        Ok(())
    }

    fn rename(&mut self, from: At<'_>, to: At<'_>) -> Result<(), Errno> {
        let (from, to) = (path::resolve(self, from, false)?, path::resolve(self, to, false)?);
        if !from.is_named() || !to.is_named() {
            return Err(Errno::BUSY);
        }
        let node = from.node()?.ok_or(Errno::NOENT)?;
        let is_folder = self.kind(node)? == Kind::Folder;
        match to.node()? {
            _ if self.node(to.folder)?.names == 0 => return Err(Errno::NOENT),
            _ if !is_folder && (from.slash || to.slash) => return Err(Errno::NOTDIR),
            _ if self.contains(node, to.folder) => return Err(Errno::INVAL),
            Some(old) if self.contains(old, from.folder) => return Err(Errno::NOTEMPTY),
            Some(old) if old == node => return Ok(()),
            Some(old) if is_folder && !self.children(old)?.is_empty() => return Err(Errno::NOTEMPTY),
            Some(old) if !is_folder && self.kind(old)? == Kind::Folder => return Err(Errno::ISDIR),
            _ => {}
        }
        self.remove_name(&to);
        self.add_name(&to, node);
        self.remove_name(&from);
        self.free_bytes -= NAME_COST;
        Ok(())
    }

    /// Whether `folder` is `outer`, or lies under it.
    fn contains(&self, outer: Handle, folder: Handle) -> bool {
        let parent = |&folder: &Handle| match self.node(folder).ok()?.body {
            Body::Folder { parent, .. } if folder != 0 => Some(parent),
            _ => None,
        };
        core::iter::successors(Some(folder), parent).any(|above| above == outer)
    }

    /// A place for a new name.
    fn vacancy(&self, at: At<'_>, for_folder: bool) -> Result<Place, Errno> {
        let place = path::resolve(self, at, false)?;
        match place.node()? {
            Some(_) => Err(Errno::EXIST),
            None if place.slash && !for_folder || self.node(place.folder)?.names == 0 => Err(Errno::NOENT),
            None => Ok(place),
        }
    }

    fn create(&mut self, place: &Place, body: Body) -> Result<Handle, Errno> {
        if self.node(place.folder)?.names == 0 {
            return Err(Errno::NOENT);
        }
        self.free_bytes = self.free_bytes.checked_sub(NAME_COST).ok_or(Errno::NOSPC)?;
        self.last_node += 1;
        let now = (self.now)();
        self.nodes.insert(
            self.last_node,
            Node { body, names: 0, opens: 0, accessed: now, modified: now, changed: now },
        );
        self.add_name(place, self.last_node);
        Ok(self.last_node)
    }

    fn add_name(&mut self, place: &Place, node: Handle) {
        self.edit_folder(place.folder, |children| children.insert(place.name.clone(), node));
        self.change(node, |node| {
            node.names += 1;
            if let Body::Folder { parent, .. } = &mut node.body {
                *parent = place.folder;
            }
        });
    }

    fn remove_name(&mut self, place: &Place) {
        if let Some(node) = self.edit_folder(place.folder, |children| children.remove(&place.name)) {
            self.free_bytes += NAME_COST;
            self.change(node, |node| node.names -= 1);
        }
    }

    fn edit_folder(
        &mut self,
        folder: Handle,
        edit: impl FnOnce(&mut BTreeMap<String, Handle>) -> Option<Handle>,
    ) -> Option<Handle> {
        self.touch(folder);
        let Body::Folder { children, .. } = &mut self.nodes.get_mut(&folder)?.body else { return None };
        edit(children)
    }

    fn touch(&mut self, node: Handle) {
        let now = (self.now)();
        self.change(node, |node| (node.modified, node.changed) = (now, now));
    }

    /// Changes a node, and frees it if nothing then leads to it.
    fn change(&mut self, handle: Handle, change: impl FnOnce(&mut Node)) {
        let Some(node) = self.nodes.get_mut(&handle) else { return };
        change(node);
        if node.names + node.opens == 0
            && let Some(Node { body: Body::File(contents), .. }) = self.nodes.remove(&handle)
        {
            self.free_bytes += contents.footprint();
        }
    }

    fn node(&self, node: Handle) -> Result<&Node, Errno> {
        self.nodes.get(&node).ok_or(Errno::BADF)
    }

    fn children(&self, folder: Handle) -> Result<&BTreeMap<String, Handle>, Errno> {
        let Body::Folder { children, .. } = &self.node(folder)?.body else { return Err(Errno::NOTDIR) };
        Ok(children)
    }

    fn file(&mut self, file: Handle) -> Result<&mut Contents, Errno> {
        let Body::File(contents) = &mut self.nodes.get_mut(&file).ok_or(Errno::BADF)?.body else {
            return Err(Errno::ISDIR);
        };
        Ok(contents)
    }
}
