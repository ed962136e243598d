//! Making, moving and removing names, and changing attributes.

use super::inode::Inode;
use super::lookup::Place;
use super::node::{Change, Node};
use crate::clock;
use crate::contents::Contents;
use crate::errno::*;
use alloc::rc::Rc;
use linux_raw_sys::general::{S_IFMT, W_OK, X_OK};
use pico_services::files::Times;

/// Fails unless names may be added to a folder, or taken from it.
fn check_writable(folder: &Node) -> Result {
    require(!folder.is_removed(), ENOENT)?;
    require(folder.inode.is_stored() && !folder.mount.is_read_only, EROFS)?;
    folder.inode.check_access(W_OK | X_OK)
}

fn check_vacant(place: &Place, is_for_folder: bool) -> Result {
    require(place.node()?.is_none(), EEXIST)?;
    require(is_for_folder || !place.has_slash, ENOENT)?;
    check_writable(&place.folder)
}

/// Makes a change on the backend that adds a name.
fn add(place: &Place, change: Change<'_>) -> Result {
    place.folder.mount.backend.change(change)?;
    place.folder.inode.mark_changed();
    place.folder.look_up(&place.name).map(drop)
}

/// The caller has found the place vacant.
pub fn create_file(place: &Place, mode: u32) -> Result<(Rc<Node>, Rc<dyn Contents>)> {
    check_writable(&place.folder)?;
    let contents = place.folder.mount.backend.create_file(&place.folder, &place.name, mode as u16)?;
    place.folder.inode.mark_changed();
    let status = contents.status()?.ok_or(EIO)?;
    Ok((place.folder.adopt(&place.name, status.into()), contents))
}

pub fn create_folder(place: &Place, mode: u32) -> Result {
    check_vacant(place, true)?;
    add(place, Change::CreateFolder { at: place.slot(), mode: mode as u16 })
}

pub fn create_symlink(place: &Place, target: &[u8]) -> Result {
    require(!target.is_empty(), ENOENT)?;
    check_vacant(place, false)?;
    add(place, Change::CreateSymlink { at: place.slot(), target })
}

/// Makes a FIFO or a socket. No volume holds those, so it lasts only as long as the container.
pub fn create_special(place: &Place, mode: u32) -> Result<Rc<Node>> {
    check_vacant(place, false)?;
    let node = Node::new(&place.name, Inode::local(mode), place.folder.mount.clone());
    place.folder.set_child(&place.name, Some(node.clone()));
    Ok(node)
}

pub fn link(node: &Rc<Node>, place: &Place) -> Result {
    check_vacant(place, false)?;
    require(Rc::ptr_eq(&node.mount, &place.folder.mount), EXDEV)?;
    require(!node.inode.is_folder(), EPERM)?;
    require(!node.is_removed(), ENOENT)?;
    if node.inode.is_stored() {
        node.mount.backend.change(Change::Link { from: node, to: place.slot() })?;
        node.mount.note_link(&node.inode);
    }
    node.inode.update(|attributes| attributes.links += 1);
    node.inode.mark_changed();
    place.folder.inode.mark_changed();
    place.folder.set_child(&place.name, Some(Node::new(&place.name, node.inode.clone(), node.mount.clone())));
    Ok(())
}

pub fn remove_file(place: &Place) -> Result {
    let node = place.node()?.ok_or(ENOENT)?;
    require(!node.inode.is_folder(), EISDIR)?;
    require(!place.has_slash, ENOTDIR)?;
    remove(place, &node, Change::RemoveFile(place.slot()))
}

pub fn remove_folder(place: &Place) -> Result {
    match &place.name[..] {
        b"" => return Err(EBUSY),
        b"." => return Err(EINVAL),
        b".." => return Err(ENOTEMPTY),
        _ => {}
    }
    let node = place.node()?.ok_or(ENOENT)?;
    require(node.inode.is_folder(), ENOTDIR)?;
    check_replaceable(&node)?;
    remove(place, &node, Change::RemoveFolder(place.slot()))
}

fn remove(place: &Place, node: &Node, change: Change<'_>) -> Result {
    check_writable(&place.folder)?;
    if node.inode.is_stored() {
        node.mount.backend.change(change)?;
    }
    note_removal(node);
    place.folder.inode.mark_changed();
    place.folder.remove_child(&place.name);
    Ok(())
}

fn note_removal(node: &Node) {
    node.inode.update(|attributes| attributes.links = attributes.links.saturating_sub(1));
    node.inode.mark_changed();
}

/// Checks what the backend can't know: that nothing is mounted on a node, or pinned in it.
fn check_replaceable(node: &Node) -> Result {
    require(!node.is_top_of_mount(), EBUSY)?;
    let children = node.children.borrow();
    require(
        !children.by_name.values().flat_map(|child| &child.node).any(|child| child.is_pinned()),
        ENOTEMPTY,
    )
}

pub fn rename(from: &Place, to: &Place, may_replace: bool) -> Result {
    require(Rc::ptr_eq(&from.folder.mount, &to.folder.mount), EXDEV)?;
    require(from.is_plain() && to.is_plain(), EBUSY)?;
    let node = from.node()?.ok_or(ENOENT)?;
    let is_folder = node.inode.is_folder();
    require(is_folder || !from.has_slash && !to.has_slash, ENOTDIR)?;
    require(!node.is_top_of_mount(), EBUSY)?;
    let replaced = to.node()?;
    if let Some(replaced) = &replaced {
        require(may_replace, EEXIST)?;
        if Rc::ptr_eq(&replaced.inode, &node.inode) {
            return Ok(());
        }
        require(is_folder == replaced.inode.is_folder(), if is_folder { ENOTDIR } else { EISDIR })?;
        check_replaceable(replaced)?;
    }
    check_writable(&from.folder)?;
    check_writable(&to.folder)?;
    let backend = &node.mount.backend;
    if node.inode.is_stored() {
        backend.change(Change::Rename { from: from.slot(), to: to.slot() })?;
    } else if is_folder {
        return Err(EBUSY);
    } else if replaced.as_ref().is_some_and(|replaced| replaced.inode.is_stored()) {
        backend.change(Change::RemoveFile(to.slot()))?;
    }
    if let Some(replaced) = &replaced {
        note_removal(replaced);
    }
    from.folder.children.borrow_mut().by_name.remove(&from.name[..]);
    to.folder.set_child(&to.name, Some(node.clone()));
    for changed in [&node, &from.folder, &to.folder] {
        changed.inode.mark_changed();
    }
    Ok(())
}

/// `contents` is given for a file that is open, which may have lost its name.
pub fn set_mode(node: &Node, contents: Option<&dyn Contents>, mode: u32) -> Result {
    let mode = mode & 0o7777;
    if node.inode.is_stored() {
        require(!node.mount.is_read_only, EROFS)?;
        match contents {
            Some(contents) => contents.set_mode(mode as u16)?,
            None if node.is_removed() => {}
            None => node.mount.backend.change(Change::SetMode(node, mode as u16))?,
        }
    }
    node.inode.update(|attributes| attributes.mode = attributes.mode & S_IFMT | mode);
    node.inode.mark_changed();
    Ok(())
}

pub fn set_times(node: &Node, contents: Option<&dyn Contents>, times: Times) -> Result {
    if node.inode.is_stored() {
        require(!node.mount.is_read_only, EROFS)?;
        match contents {
            Some(contents) => contents.set_times(times)?,
            None if node.is_removed() => {}
            None => node.mount.backend.change(Change::SetTimes(node, times))?,
        }
    }
    node.inode.update(|attributes| {
        attributes.accessed = times.accessed.unwrap_or(attributes.accessed);
        attributes.modified = times.modified.unwrap_or(attributes.modified);
        attributes.changed = clock::wall();
    });
    node.inode.mark_changed();
    Ok(())
}
