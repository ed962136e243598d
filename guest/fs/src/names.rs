//! Making, moving and removing names, with Linux's errors in Linux's order.

use crate::FileSystem;
use crate::medium::{Medium, NAME_COST, Node, Result, usual_mode};
use crate::path::{self, Place, Tree};
use alloc::vec::Vec;
use pico_services::files::{At, Errno, Handle, Kind, MAX_PATH, unescape};

impl<M: Medium> FileSystem<M> {
    pub(crate) fn make_folder(&mut self, at: At<'_>, mode: u16) -> Result {
        let place = self.vacancy(at, true)?;
        self.create(&place, Kind::Folder, mode, &[]).map(drop)
    }

    /// `target` is escaped. The link holds the bytes that it stands for.
    pub(crate) fn symlink(&mut self, target: &str, at: At<'_>) -> Result {
        match target {
            "" => return Err(Errno::NOENT),
            _ if path::is_longer(target, MAX_PATH) => return Err(Errno::NAMETOOLONG),
            _ => path::check_spelling(target)?,
        }
        let place = self.vacancy(at, false)?;
        let bytes: Vec<u8> = unescape(target).collect();
        self.create(&place, Kind::Symlink, usual_mode(Kind::Symlink), &bytes)?;
        if target.starts_with('/') || path::has_escapes(target) {
            self.medium.note_linux_feature();
        }
        Ok(())
    }

    pub(crate) fn link(&mut self, from: At<'_>, to: At<'_>) -> Result {
        // A fault in either folder comes before one in either name.
        path::resolve(self, from, false).and(path::resolve(self, to, false))?;
        let (node, place) = (path::find(self, from, false)?, self.vacancy(to, false)?);
        if self.kind(node)? == Kind::Folder {
            return Err(Errno::PERM);
        }
        self.medium.admit(NAME_COST)?;
        self.add_name(&place, node)
    }

    pub(crate) fn remove_folder(&mut self, at: At<'_>) -> Result {
        let place = path::resolve(self, at, false)?;
        if !place.is_named() {
            return Err(if place.name == "." { Errno::INVAL } else { Errno::NOTEMPTY });
        }
        let folder = place.node()?.ok_or(Errno::NOENT)?;
        self.check_empty(folder)?;
        self.medium.admit(0)?;
        self.remove_name(&place, folder)
    }

    pub(crate) fn remove_file(&mut self, at: At<'_>) -> Result {
        let place = path::resolve(self, at, false)?;
        let node = place.node()?.ok_or(Errno::NOENT)?;
        match self.kind(node)? {
            Kind::Folder => Err(Errno::ISDIR),
            _ if place.slash => Err(Errno::NOTDIR),
            _ => self.medium.admit(0).and_then(|()| self.remove_name(&place, node)),
        }
    }

    pub(crate) fn rename(&mut self, from: At<'_>, to: At<'_>) -> Result {
        let (from, to) = (path::resolve(self, from, false)?, path::resolve(self, to, false)?);
        if !from.is_named() || !to.is_named() {
            return Err(Errno::BUSY);
        }
        let (node, old) = (from.node()?.ok_or(Errno::NOENT)?, to.node()?);
        let is_folder = self.kind(node)? == Kind::Folder;
        match old {
            _ if self.medium.node(to.folder)?.names == 0 => return Err(Errno::NOENT),
            _ if !is_folder && (from.slash || to.slash) => return Err(Errno::NOTDIR),
            _ if self.contains(node, to.folder)? => return Err(Errno::INVAL),
            Some(old) if self.contains(old, from.folder)? => return Err(Errno::NOTEMPTY),
            Some(old) if old == node => return Ok(()),
            Some(old) if is_folder => self.check_empty(old)?,
            Some(old) if self.kind(old)? == Kind::Folder => return Err(Errno::ISDIR),
            _ => {}
        }
        let longer_by = to.name.len().saturating_sub(from.name.len());
        self.medium.admit(if old.is_some() { 0 } else { longer_by as u64 })?;
        old.map_or(Ok(()), |old| self.remove_name(&to, old))?;
        self.add_name(&to, node)?;
        self.remove_name(&from, node)
    }

    pub(crate) fn create(&mut self, place: &Place, kind: Kind, mode: u16, contents: &[u8]) -> Result<Handle> {
        if self.medium.node(place.folder)?.names == 0 {
            return Err(Errno::NOENT);
        }
        let size = contents.len() as u64;
        self.medium.admit(NAME_COST + size)?;
        let number = self.medium.new_number();
        let mut node = Node { size, ..Node::new(kind, place.folder, (self.now)()) };
        node.set_mode(mode);
        self.medium.set_node(number, node)?;
        self.medium.write(number, 0, contents)?;
        self.edit_folder(place, Some(number)).map(|()| number)
    }

    fn check_empty(&mut self, folder: Handle) -> Result {
        if self.kind(folder)? != Kind::Folder {
            return Err(Errno::NOTDIR);
        }
        self.medium.child_after(folder, "")?.map_or(Ok(()), |_| Err(Errno::NOTEMPTY))
    }

    /// Whether `folder` is `outer`, or lies under it.
    fn contains(&mut self, outer: Handle, mut folder: Handle) -> Result<bool> {
        if self.kind(outer)? != Kind::Folder {
            return Ok(false);
        }
        while folder != outer && folder != 0 {
            folder = self.medium.node(folder)?.parent;
        }
        Ok(folder == outer)
    }

    /// A place for a new name.
    fn vacancy(&mut self, at: At<'_>, for_folder: bool) -> Result<Place> {
        let place = path::resolve(self, at, false)?;
        match place.node()? {
            Some(_) => Err(Errno::EXIST),
            None if place.slash && !for_folder || self.medium.node(place.folder)?.names == 0 => {
                Err(Errno::NOENT)
            }
            None => Ok(place),
        }
    }

    fn add_name(&mut self, place: &Place, node: Handle) -> Result {
        let now = (self.now)();
        self.edit_folder(place, Some(node))?;
        self.change(node, |node| {
            (node.names, node.parent, node.changed) = (node.names.saturating_add(1), place.folder, now)
        })
    }

    fn remove_name(&mut self, place: &Place, node: Handle) -> Result {
        let now = (self.now)();
        self.edit_folder(place, None)?;
        self.change(node, |node| (node.names, node.changed) = (node.names.saturating_sub(1), now))
    }

    fn edit_folder(&mut self, place: &Place, child: Option<Handle>) -> Result {
        if path::has_escapes(&place.name) {
            self.medium.note_linux_feature();
        }
        self.medium.set_child(place.folder, &place.name, child)?;
        self.touch(place.folder, |_| {})
    }
}
