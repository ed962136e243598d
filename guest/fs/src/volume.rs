//! A writable file system that fails as Linux's do, on any medium. Its operations on names are in `names.rs`.

use crate::medium::{Medium, Node, Result, usual_mode};
use crate::path::{self, Tree};
use alloc::collections::BTreeMap;
use alloc::string::String;
use alloc::vec::Vec;
use pico_services::files::{
    At, Detail, Errno, Handle, Kind, MAX_PATH, Open, Outcome, Request, Stat, Status, Times, Volume, escape,
};

const MAX_SIZE: u64 = i64::MAX as u64;
/// A long write is made in steps of this size, each a change of its own.
const STEP: u64 = 256 << 10;

/// A handle is the number of a node, which lives while it has a name or is open.
pub struct FileSystem<M> {
    pub medium: M,
    pub(crate) now: fn() -> u64,
    pub(crate) opens: BTreeMap<Handle, u64>,
    /// The last name that was listed, so that a long listing goes on from there.
    pub(crate) cursor: Option<(Handle, u64, String)>,
}

impl<M: Medium> Tree for FileSystem<M> {
    fn kind(&mut self, node: Handle) -> Result<Kind> {
        Ok(self.medium.node(node)?.kind)
    }

    fn child(&mut self, folder: Handle, name: &str) -> Result<Option<Handle>> {
        self.medium.child(folder, name)
    }

    fn link_target(&mut self, number: Handle) -> Result<Option<String>> {
        Ok(self.target_bytes(number)?.map(|target| escape(&target).collect()))
    }
}

impl<M: Medium> Volume for FileSystem<M> {
    fn call(&mut self, request: Request<'_>, input: &[u8], out: &mut [u8]) -> Result<Outcome> {
        match request {
            Request::Shared(_) => return Err(Errno::NOENT),
            Request::Open(at, how) => return self.open(at, how, usual_mode(Kind::File)),
            Request::Create { at, mode } => {
                let how = Open { read: true, write: true, create: true, exclusive: true, ..Open::default() };
                return self.open(at, how, mode);
            }
            Request::Read { file, offset, .. } => {
                let count = out.len().min(self.file(file)?.size.saturating_sub(offset) as usize);
                return self
                    .medium
                    .read(file, offset, &mut out[..count])
                    .map(|()| Outcome::Count(count as u64));
            }
            Request::Write { file, offset } => return self.write(file, offset, input).map(Outcome::Count),
            Request::Stat(node) => return Ok(Outcome::Stat(self.status(node)?.stat)),
            Request::StatAt { at, follow } => {
                let node = path::find(self, at, follow)?;
                return Ok(Outcome::Stat(self.status(node)?.stat));
            }
            Request::Status(node) => return self.status(node).map(Outcome::Status),
            Request::StatusAt(at) => {
                let node = path::find(self, at, false)?;
                return self.status(node).map(Outcome::Status);
            }
            Request::List { folder, skip } => return self.list(folder, skip, Detail::Names, out),
            Request::ListStatus { folder, skip } => return self.list(folder, skip, Detail::Status, out),
            Request::ReadLink(at) | Request::ReadTarget(at) => {
                let node = path::find(self, at, false)?;
                let target = self.target_bytes(node)?.ok_or(Errno::INVAL)?;
                if matches!(request, Request::ReadLink(_)) && target.starts_with(b"/") {
                    return Err(Errno::PERM);
                }
                let count = target.len().min(out.len());
                out[..count].copy_from_slice(&target[..count]);
                return Ok(Outcome::Count(count as u64));
            }
            Request::Close(node) => self.close(node),
            Request::Sync(_) => self.medium.sync(),
            Request::Resize(file, size) => self.resize(file, size),
            Request::SetTimes(node, times) => self.set_times(node, times),
            Request::SetTimesAt { at, follow, times } => {
                path::find(self, at, follow).and_then(|node| self.set_times(node, times))
            }
            Request::SetMode(node, mode) => self.set_mode(node, mode),
            Request::SetModeAt { at, mode } => {
                path::find(self, at, false).and_then(|node| self.set_mode(node, mode))
            }
            Request::Lock { .. } => Ok(()),
            Request::Map(_) | Request::Load { .. } | Request::ListAll(_) => Err(Errno::NOTSUP),
            Request::MakeFolder(at) => self.make_folder(at, usual_mode(Kind::Folder)),
            Request::CreateFolder { at, mode } => self.make_folder(at, mode),
            Request::Symlink { target, .. } if target.starts_with('/') => Err(Errno::PERM),
            Request::Symlink { target, at } | Request::CreateSymlink { target, at } => {
                self.symlink(target, at)
            }
            Request::Link { from, to } => self.link(from, to),
            Request::RemoveFolder(at) => self.remove_folder(at),
            Request::RemoveFile(at) => self.remove_file(at),
            Request::Rename { from, to } => self.rename(from, to),
        }
        .map(|()| Outcome::Done)
    }
}

impl<M: Medium> FileSystem<M> {
    pub(crate) fn on(medium: M, now: fn() -> u64) -> Self {
        Self { medium, now, opens: BTreeMap::new(), cursor: None }
    }

    /// `mode` is for a file that it makes.
    fn open(&mut self, at: At<'_>, how: Open, mode: u16) -> Result<Outcome> {
        let node = if how.create {
            let place = path::resolve(self, at, how.follow && !how.exclusive && !at.path.ends_with('/'))?;
            match place.node()? {
                _ if place.slash && place.is_named() => return Err(Errno::ISDIR),
                Some(_) if how.exclusive => return Err(Errno::EXIST),
                Some(node) => node,
                None => self.create(&place, Kind::File, mode, &[])?,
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
        *self.opens.entry(node).or_default() += 1;
        Ok(Outcome::Opened(node, kind))
    }

    fn close(&mut self, number: Handle) -> Result {
        match self.opens.get_mut(&number) {
            Some(opens @ 2..) => *opens -= 1,
            _ => _ = self.opens.remove(&number),
        }
        if self.medium.node(number)?.names == 0 { self.change(number, |_| {}) } else { Ok(()) }
    }

    /// Returns where the write ended.
    fn write(&mut self, file: Handle, offset: Option<u64>, mut bytes: &[u8]) -> Result<u64> {
        let mut offset = offset.unwrap_or(self.file(file)?.size);
        offset.checked_add(bytes.len() as u64).filter(|&end| end <= MAX_SIZE).ok_or(Errno::FBIG)?;
        // The first step asks for all the room, so that a write which can't fit changes nothing.
        let mut growth = self.medium.growth(file, offset, bytes.len())?;
        while !bytes.is_empty() {
            let step;
            (step, bytes) = bytes.split_at(bytes.len().min((STEP - offset % STEP) as usize));
            self.medium.admit(core::mem::take(&mut growth))?;
            self.medium.write(file, offset, step)?;
            offset += step.len() as u64;
            self.touch(file, |node| node.size = node.size.max(offset))?;
        }
        Ok(offset)
    }

    fn resize(&mut self, file: Handle, size: u64) -> Result {
        if size > MAX_SIZE {
            return Err(Errno::INVAL);
        }
        self.file(file)?;
        self.medium.admit(0)?;
        self.medium.cut(file, size)?;
        self.touch(file, |node| node.size = size)
    }

    fn status(&mut self, number: Handle) -> Result<Status> {
        let node = self.medium.node(number)?;
        let Node { kind, names: links, size, accessed, modified, changed, .. } = node;
        let stat = Stat { inode: number.wrapping_add(1), kind, links, size, accessed, modified, changed };
        Ok(Status { stat, mode: node.mode() })
    }

    /// `None` if the node is not a symbolic link.
    fn target_bytes(&mut self, number: Handle) -> Result<Option<Vec<u8>>> {
        let Node { kind: Kind::Symlink, size, .. } = self.medium.node(number)? else { return Ok(None) };
        let mut target = alloc::vec![0; MAX_PATH.min(size as usize)];
        self.medium.read(number, 0, &mut target)?;
        Ok(Some(target))
    }

    fn set_mode(&mut self, node: Handle, mode: u16) -> Result {
        if self.kind(node)? == Kind::Symlink {
            return Err(Errno::NOTSUP);
        }
        let now = (self.now)();
        self.medium.admit(0)?;
        self.change(node, |node| {
            node.set_mode(mode);
            node.changed = now;
        })
    }

    fn set_times(&mut self, node: Handle, times: Times) -> Result {
        let now = (self.now)();
        self.medium.admit(0)?;
        self.change(node, |node| {
            node.accessed = times.accessed.unwrap_or(node.accessed);
            node.modified = times.modified.unwrap_or(node.modified);
            node.changed = now;
        })
    }

    fn list(&mut self, folder: Handle, skip: u64, detail: Detail, out: &mut [u8]) -> Result<Outcome> {
        if self.kind(folder)? != Kind::Folder {
            return Err(Errno::NOTDIR);
        }
        let cursor = self.cursor.take().filter(|cursor| (cursor.0, cursor.1) == (folder, skip));
        let ((_, mut passed, mut last), mut length) = (cursor.unwrap_or_default(), 0);
        while let Some((name, child)) = self.medium.child_after(folder, &last)? {
            if passed >= skip {
                let status = self.status(child)?;
                let Some(more) = detail.encode(&name, status, &mut out[length..]) else { break };
                length += more;
            }
            (passed, last) = (passed + 1, name);
        }
        self.cursor = Some((folder, passed, last));
        Ok(Outcome::Count(length as u64))
    }

    /// Changes a node whose contents have changed.
    pub(crate) fn touch(&mut self, number: Handle, change: impl FnOnce(&mut Node)) -> Result {
        let now = (self.now)();
        self.change(number, |node| {
            (node.modified, node.changed) = (now, now);
            change(node);
        })
    }

    /// Changes a node, and frees it if nothing then leads to it.
    pub(crate) fn change(&mut self, number: Handle, change: impl FnOnce(&mut Node)) -> Result {
        let mut node = self.medium.node(number)?;
        change(&mut node);
        if node.names == 0 && !self.opens.contains_key(&number) {
            self.medium.remove_node(number)
        } else {
            self.medium.set_node(number, node)
        }
    }

    fn file(&mut self, file: Handle) -> Result<Node> {
        Some(self.medium.node(file)?).filter(|node| node.kind == Kind::File).ok_or(Errno::ISDIR)
    }
}
