//! Follows a path through the tree.

use super::node::{Node, Slot};
use crate::errno::*;
use alloc::rc::Rc;
use alloc::vec::Vec;
use linux_raw_sys::general::{NAME_MAX, S_IFLNK, X_OK};
use pico_os::Local;

const MAX_LINKS: u32 = 40;

static ROOT: Local<Option<Rc<Node>>> = Local::new(None);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Follow {
    Yes,
    /// A symbolic link at the path's end is itself the result.
    No,
}

/// Where a path's last name is, or would be.
pub struct Place {
    pub folder: Rc<Node>,
    /// It is empty for the root.
    pub name: Vec<u8>,
    pub has_slash: bool,
}

/// One walk, which follows a limited number of links.
#[derive(Default)]
pub struct Walk {
    links: u32,
}

pub fn set_root(root: Rc<Node>) {
    ROOT.set(root);
}

pub fn root() -> Result<Rc<Node>> {
    ROOT.with(|root| root.clone()).ok_or(ENOENT)
}

pub fn find(start: &Rc<Node>, path: &[u8], follow: Follow) -> Result<Rc<Node>> {
    Walk::default().find(start, path, follow)
}

pub fn place(start: &Rc<Node>, path: &[u8]) -> Result<Place> {
    Walk::default().place(start, path)
}

impl Place {
    pub fn slot(&self) -> Slot<'_> {
        Slot { folder: &self.folder, name: &self.name }
    }

    /// Whether the name is one that a file can be given.
    pub fn is_plain(&self) -> bool {
        !matches!(&self.name[..], b"" | b"." | b"..")
    }

    /// Returns what is there, and doesn't follow a link. The answer is never a remembered one of the host's.
    pub fn node(&self) -> Result<Option<Rc<Node>>> {
        let found = if self.is_plain() {
            self.folder.current_child(&self.name)
        } else {
            step(&self.folder, &self.name)
        };
        match found {
            Ok(node) => Ok(Some(node)),
            Err(ENOENT) => Ok(None),
            Err(errno) => Err(errno),
        }
    }
}

impl Walk {
    pub fn find(&mut self, start: &Rc<Node>, path: &[u8], follow: Follow) -> Result<Rc<Node>> {
        require(!path.is_empty(), ENOENT)?;
        let has_slash = path.ends_with(b"/");
        let mut node = if path.starts_with(b"/") { root()? } else { start.clone() };
        let mut names = path.split(|&byte| byte == b'/').filter(|name| !name.is_empty()).peekable();
        while let Some(name) = names.next() {
            check_searchable(&node, name)?;
            let child = step(&node, name)?;
            let is_followed = names.peek().is_some() || has_slash || follow == Follow::Yes;
            node = if is_followed && child.inode.file_type() == S_IFLNK {
                self.follow(&node, &child)?
            } else {
                child
            };
        }
        require(!has_slash || node.inode.is_folder(), ENOTDIR)?;
        Ok(node)
    }

    pub fn place(&mut self, start: &Rc<Node>, path: &[u8]) -> Result<Place> {
        require(!path.is_empty(), ENOENT)?;
        let end = path.iter().rposition(|&byte| byte != b'/').map_or(0, |last| last + 1);
        if end == 0 {
            return Ok(Place { folder: root()?, name: Vec::new(), has_slash: true });
        }
        let name_start = path[..end].iter().rposition(|&byte| byte == b'/').map_or(0, |slash| slash + 1);
        let folder =
            if name_start == 0 { start.clone() } else { self.find(start, &path[..name_start], Follow::Yes)? };
        let name = &path[name_start..end];
        check_searchable(&folder, name)?;
        Ok(Place { folder, name: name.into(), has_slash: end < path.len() })
    }

    pub fn follow(&mut self, folder: &Rc<Node>, link: &Rc<Node>) -> Result<Rc<Node>> {
        self.count_link()?;
        if let Some(target) = link.mount.backend.follow(link) {
            return target;
        }
        self.find(folder, &link.link_target()?, Follow::Yes)
    }

    pub fn count_link(&mut self) -> Result {
        self.links += 1;
        require(self.links <= MAX_LINKS, ELOOP)
    }
}

fn check_searchable(folder: &Node, name: &[u8]) -> Result {
    require(folder.inode.is_folder(), ENOTDIR)?;
    folder.inode.check_access(X_OK)?;
    require(name.len() <= NAME_MAX as usize, ENAMETOOLONG)
}

fn step(folder: &Rc<Node>, name: &[u8]) -> Result<Rc<Node>> {
    match name {
        b"" | b"." => Ok(folder.clone()),
        b".." => Ok(folder.parent().unwrap_or_else(|| folder.clone())),
        _ => folder.child(name),
    }
}
