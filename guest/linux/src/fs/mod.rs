//! The file system: one tree of names over the image, `/data`, memory and the host's folders; and open files.

mod file;
mod image;
mod inode;
mod loaded;
pub mod locks;
pub mod lookup;
pub mod names;
pub mod node;
mod recent_files;
mod regular;
mod replay;
pub mod small_files;
mod system_root;
mod volume;
mod watched_grant;
mod watched_home;

pub use file::{File, OpenFile, PathOnly, READABLE, Timeout, WRITABLE};
pub use image::Image;
pub use inode::{Attributes, Body, Inode, USER};
pub use lookup::{Follow, Place};
pub use node::{Backend, Caching, Mount, Node};
pub use regular::{Folder, Regular, open_contents};
pub use replay::Replay;
pub use system_root::SystemRoot;
pub use volume::VolumeBackend;
pub use watched_grant::{GrantRecord, WatchedGrant};
pub use watched_home::WatchedHome;

use crate::clock;
use crate::errno::*;
use alloc::rc::Rc;
use linux_raw_sys::general::S_IFDIR;
use pico_os::Local;
use pico_services::files::Request;

pub const HOME: &str = "/data";

/// A folder in memory that no path leads to. Pipes and sockets are on its mount, and it holds each memfd for a moment.
static HIDDEN: Local<Option<Rc<Node>>> = Local::new(None);

/// Returns the top of a new mount, which is still to be pinned somewhere.
pub fn top_of(mount: Rc<Mount>, attributes: Attributes) -> Rc<Node> {
    Node::new(b"/", Inode::new(attributes, Body::Stored), mount)
}

/// Returns the top of a new mount of `/data`. The volume is left alone until it is used, since only one instance of the
/// app can have it.
pub fn stored_home(backend: impl Backend + 'static) -> Rc<Node> {
    let assumed = Attributes { number: 1, mode: S_IFDIR | 0o755, links: 1, ..Attributes::default() };
    top_of(Mount::new("data", backend, Caching::Always, false), assumed)
}

pub fn memory_mount(mode: u16) -> Result<Rc<Node>> {
    let backend = VolumeBackend::new(pico_os::files::memory_volume(clock::wall), None);
    backend.request(Request::SetMode(0, mode))?;
    let attributes = backend.top_attributes()?;
    Ok(top_of(Mount::new("tmpfs", backend, Caching::Always, false), attributes))
}

pub fn hidden_folder() -> Result<Rc<Node>> {
    if let Some(folder) = HIDDEN.with(|hidden| hidden.clone()) {
        return Ok(folder);
    }
    let folder = memory_mount(0o700)?;
    HIDDEN.set(folder.clone());
    Ok(folder)
}

pub fn anonymous_node(label: &str, inode: Rc<Inode>) -> Result<Rc<Node>> {
    Ok(Node::new(label.as_bytes(), inode, hidden_folder()?.mount.clone()))
}

/// Returns the folder at an absolute path. Those on the way that don't exist are made up.
pub fn pinned_folder(path: &[u8]) -> Result<Rc<Node>> {
    let mut folder = lookup::root()?;
    for name in path.split(|&byte| byte == b'/').filter(|name| !name.is_empty()) {
        folder = match lookup::find(&folder, name, Follow::Yes) {
            Ok(node) if node.inode.is_folder() => node,
            _ => pin_in(&folder, name, Inode::local(S_IFDIR | 0o755)),
        };
    }
    Ok(folder)
}

/// Puts one of the runtime's own files in a folder, over whatever has that name.
pub fn pin_in(folder: &Rc<Node>, name: &[u8], inode: Rc<Inode>) -> Rc<Node> {
    let node = Node::new(name, inode, folder.mount.clone());
    folder.set_child(name, Some(node.clone()));
    node
}

/// Puts the top of a mount at an absolute path.
pub fn mount_at(path: &[u8], top: Rc<Node>) -> Result {
    let end = path.iter().rposition(|&byte| byte != b'/').ok_or(EBUSY)? + 1;
    let start = path[..end].iter().rposition(|&byte| byte == b'/').ok_or(EINVAL)? + 1;
    pinned_folder(&path[..start])?.set_child(&path[start..end], Some(top));
    Ok(())
}
