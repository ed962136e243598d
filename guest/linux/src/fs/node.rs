//! The tree of names: a cache of what the mounts hold, with the runtime's own files pinned into it.

use super::inode::{Attributes, Body, Inode};
use crate::clock;
use crate::contents::Contents;
use crate::errno::*;
use alloc::boxed::Box;
use alloc::collections::BTreeMap;
use alloc::rc::{Rc, Weak};
use alloc::vec::Vec;
use core::cell::{Cell, RefCell};
use core::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use linux_raw_sys::general::S_IFDIR;
use pico_os::time::MILLISECOND;
use pico_services::files::Times;

/// What has been learnt of a folder that the host shares is believed for this long, unless input comes first.
const BELIEF: u64 = 90 * MILLISECOND;
/// The clock may cost an exit, so it is read for that only after this many ticks: at most 10 ms.
const TICKS_BETWEEN_READINGS: u64 = 10_000_000;
/// After this many names of one such folder have been looked up singly, all of it is listed at once.
const LOOKUPS_BEFORE_LISTING: usize = 8;

static EPOCH: AtomicU32 = AtomicU32::new(0);
static EPOCH_START: AtomicU64 = AtomicU64::new(0);
static LAST_READING: AtomicU64 = AtomicU64::new(0);
static LAST_DEVICE: AtomicU64 = AtomicU64::new(0);

/// Something that holds files. The defaults are those of one that can't be changed.
pub trait Backend {
    fn look_up(&self, folder: &Node, name: &[u8]) -> Result<Attributes>;
    fn attributes(&self, node: &Node) -> Result<Attributes>;
    fn list(&self, folder: &Node) -> Result<Vec<(Vec<u8>, Attributes)>>;
    fn read_link(&self, node: &Node) -> Result<Vec<u8>>;
    fn open(&self, node: &Node, reads: bool, writes: bool) -> Result<Rc<dyn Contents>>;

    /// Returns what a link leads to, if that is not to be found by its text.
    fn follow(&self, _link: &Node) -> Option<Result<Rc<Node>>> {
        None
    }

    /// Opens the new file for reading and writing.
    fn create_file(&self, _folder: &Node, _name: &[u8], _mode: u16) -> Result<Rc<dyn Contents>> {
        Err(EROFS)
    }

    fn change(&self, _change: Change<'_>) -> Result {
        Err(EROFS)
    }

    fn sync_folder(&self, _folder: &Node) -> Result {
        Ok(())
    }
}

/// A name in a folder, which need not exist.
#[derive(Clone, Copy)]
pub struct Slot<'a> {
    pub folder: &'a Rc<Node>,
    pub name: &'a [u8],
}

#[derive(Clone, Copy)]
pub enum Change<'a> {
    CreateFolder { at: Slot<'a>, mode: u16 },
    CreateSymlink { at: Slot<'a>, target: &'a [u8] },
    Link { from: &'a Node, to: Slot<'a> },
    RemoveFile(Slot<'a>),
    RemoveFolder(Slot<'a>),
    Rename { from: Slot<'a>, to: Slot<'a> },
    SetMode(&'a Node, u16),
    SetTimes(&'a Node, Times),
}

/// How long what has been learnt of a mount holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Caching {
    /// Only this container changes it.
    Always,
    /// The host may change it.
    Briefly,
    Never,
}

pub struct Mount {
    pub backend: Box<dyn Backend>,
    pub caching: Caching,
    pub is_read_only: bool,
    /// Its kind, as `/proc/mounts` and `statfs` give it.
    pub kind: &'static str,
    pub device: u64,
    /// The files with several names, by number.
    linked: RefCell<BTreeMap<u64, Weak<Inode>>>,
}

pub struct Node {
    pub inode: Rc<Inode>,
    pub mount: Rc<Mount>,
    pub(super) name: RefCell<Rc<[u8]>>,
    pub(super) parent: RefCell<Option<Rc<Node>>>,
    pub(super) is_removed: Cell<bool>,
    pub(super) children: RefCell<Children>,
}

#[derive(Default)]
pub(super) struct Children {
    pub by_name: BTreeMap<Rc<[u8]>, Child>,
    /// The epoch in which all of them were listed.
    listed_in: Option<u32>,
    /// How many have been looked up singly, and in which epoch.
    lookups: (usize, u32),
    /// The epoch in which a folder among them was last found worth listing.
    walked_in: Option<u32>,
}

#[derive(Clone)]
pub(super) struct Child {
    /// `None` if the name is known not to exist.
    pub node: Option<Rc<Node>>,
    pub seen_in: u32,
}

/// What was learnt of the host's files in an earlier epoch is checked again.
pub fn epoch() -> u32 {
    EPOCH.load(Relaxed)
}

/// Call it when input has come, which may tell of a change that the host has made.
pub fn start_epoch() {
    EPOCH.fetch_add(1, Relaxed);
}

/// Call it before each system call, and never during one.
pub fn start_epoch_if_due() {
    let ticks = clock::ticks();
    if ticks.abs_diff(LAST_READING.load(Relaxed)) < TICKS_BETWEEN_READINGS {
        return;
    }
    LAST_READING.store(ticks, Relaxed);
    let now = clock::monotonic();
    if now - EPOCH_START.load(Relaxed) >= BELIEF {
        EPOCH_START.store(now, Relaxed);
        start_epoch();
    }
}

impl Mount {
    pub fn new(
        kind: &'static str,
        backend: impl Backend + 'static,
        caching: Caching,
        is_read_only: bool,
    ) -> Rc<Self> {
        let device = LAST_DEVICE.fetch_add(1, Relaxed) + 1;
        Rc::new(Self {
            backend: Box::new(backend),
            caching,
            is_read_only,
            kind,
            device,
            linked: RefCell::default(),
        })
    }

    pub(super) fn still_holds(&self, learnt_in: u32) -> bool {
        match self.caching {
            Caching::Always => true,
            Caching::Briefly => learnt_in == epoch(),
            Caching::Never => false,
        }
    }

    pub(super) fn note_link(&self, inode: &Rc<Inode>) {
        self.linked.borrow_mut().insert(inode.attributes.get().number, Rc::downgrade(inode));
    }

    pub(super) fn forget_links(&self) {
        self.linked.take();
    }

    fn inode_for(&self, attributes: Attributes) -> Rc<Inode> {
        if attributes.links < 2 || attributes.file_type() == S_IFDIR {
            return Inode::new(attributes, Body::Stored);
        }
        let known = self.linked.borrow().get(&attributes.number).and_then(Weak::upgrade);
        let inode = known.unwrap_or_else(|| Inode::new(attributes, Body::Stored));
        self.note_link(&inode);
        inode
    }
}

impl Node {
    /// Makes a node that is in no folder yet.
    pub fn new(name: &[u8], inode: Rc<Inode>, mount: Rc<Mount>) -> Rc<Self> {
        Rc::new(Self {
            inode,
            mount,
            name: RefCell::new(name.into()),
            parent: RefCell::new(None),
            is_removed: Cell::new(false),
            children: RefCell::default(),
        })
    }

    pub fn name(&self) -> Rc<[u8]> {
        self.name.borrow().clone()
    }

    pub fn parent(&self) -> Option<Rc<Self>> {
        self.parent.borrow().clone()
    }

    pub fn is_removed(&self) -> bool {
        self.is_removed.get()
    }

    pub fn is_top_of_mount(&self) -> bool {
        self.parent.borrow().as_ref().is_none_or(|parent| !Rc::ptr_eq(&parent.mount, &self.mount))
    }

    /// Whether its folder's backend knows nothing of it.
    pub(super) fn is_pinned(&self) -> bool {
        !self.inode.is_stored() || self.is_top_of_mount()
    }

    /// Returns its path from the root; or its name alone, if it is in no folder.
    pub fn path(&self) -> Vec<u8> {
        let Some(parent) = self.parent() else { return self.name().to_vec() };
        let mut path = parent.path();
        if !path.ends_with(b"/") {
            path.push(b'/');
        }
        path.extend_from_slice(&self.name());
        path
    }

    /// Returns the names that lead to it from the top of its mount.
    pub fn names_in_mount(&self) -> Vec<Rc<[u8]>> {
        let Some(parent) = self.parent().filter(|_| !self.is_top_of_mount()) else { return Vec::new() };
        let mut names = parent.names_in_mount();
        names.push(self.name());
        names
    }

    pub fn attributes(&self) -> Result<Attributes> {
        let is_current = self.inode.read_in.get().is_some_and(|epoch| self.mount.still_holds(epoch));
        if self.inode.is_stored() && !is_current && !self.is_removed() && self.inode.seals.get().is_none() {
            self.set_attributes(self.mount.backend.attributes(self)?);
        }
        Ok(self.inode.attributes.get())
    }

    pub fn set_attributes(&self, attributes: Attributes) {
        self.inode.attributes.set(attributes);
        self.inode.read_in.set(Some(epoch()));
    }

    pub fn link_target(&self) -> Result<Rc<[u8]>> {
        if let Some(target) = self.inode.target.borrow().clone() {
            return Ok(target);
        }
        let target: Rc<[u8]> = self.mount.backend.read_link(self)?.into();
        if self.mount.caching == Caching::Always {
            self.inode.target.replace(Some(target.clone()));
        }
        Ok(target)
    }

    pub fn child(self: &Rc<Self>, name: &[u8]) -> Result<Rc<Self>> {
        if let Some(known) = self.known_child(name) {
            return known.ok_or(ENOENT);
        }
        if self.mount.caching == Caching::Briefly && self.is_worth_listing() && self.list().is_ok() {
            return self.known_child(name).flatten().ok_or(ENOENT);
        }
        self.look_up(name)
    }

    /// Like [`child`](Self::child), but it asks the host even about a name that it has just seen.
    pub fn current_child(self: &Rc<Self>, name: &[u8]) -> Result<Rc<Self>> {
        match self.known_child(name) {
            Some(Some(node)) if node.is_pinned() => Ok(node),
            _ if self.mount.caching == Caching::Briefly && self.inode.is_stored() && !self.is_removed() => {
                self.look_up(name)
            }
            _ => self.child(name),
        }
    }

    fn known_child(&self, name: &[u8]) -> Option<Option<Rc<Self>>> {
        let children = self.children.borrow();
        match children.by_name.get(name) {
            Some(child) if self.mount.still_holds(child.seen_in) => Some(child.node.clone()),
            Some(Child { node: Some(node), .. }) if node.is_pinned() => Some(Some(node.clone())),
            _ if !self.inode.is_stored() || self.is_removed() => Some(None),
            None if children.listed_in.is_some_and(|epoch| self.mount.still_holds(epoch)) => Some(None),
            _ => None,
        }
    }

    fn is_worth_listing(&self) -> bool {
        let mut children = self.children.borrow_mut();
        let earlier = if children.lookups.1 == epoch() { children.lookups.0 } else { 0 };
        children.lookups = (earlier + 1, epoch());
        // A folder's size on the host says roughly how many names it has.
        let size = children.by_name.len().max(self.inode.attributes.get().size as usize / 32);
        let enough = LOOKUPS_BEFORE_LISTING.max(size / 16);
        // A program that has gone through one folder name by name is likely to go through those beside it too.
        let parent = self.parent();
        let is_on_a_walk =
            parent.as_ref().is_some_and(|parent| parent.children.borrow().walked_in == Some(epoch()));
        if earlier == 0 && is_on_a_walk && enough == LOOKUPS_BEFORE_LISTING {
            return true;
        }
        if earlier + 1 != enough {
            return false;
        }
        if let Some(parent) = parent {
            parent.children.borrow_mut().walked_in = Some(epoch());
        }
        true
    }

    pub(super) fn look_up(self: &Rc<Self>, name: &[u8]) -> Result<Rc<Self>> {
        match self.mount.backend.look_up(self, name) {
            Ok(attributes) => Ok(self.adopt(name, attributes)),
            Err(ENOENT) => {
                self.set_child(name, None);
                Err(ENOENT)
            }
            Err(errno) => Err(errno),
        }
    }

    /// Records what the backend has under a name.
    pub(super) fn adopt(self: &Rc<Self>, name: &[u8], attributes: Attributes) -> Rc<Self> {
        let is_same = |node: &Rc<Self>| {
            let known = node.inode.attributes.get();
            known.number == attributes.number && known.file_type() == attributes.file_type()
        };
        let known = self.children.borrow().by_name.get(name).and_then(|child| child.node.clone());
        let node = known
            .filter(is_same)
            .unwrap_or_else(|| Self::new(name, self.mount.inode_for(attributes), self.mount.clone()));
        node.set_attributes(attributes);
        self.set_child(name, Some(node.clone()));
        node
    }

    /// Puts a node under a name, in place of any other.
    pub fn set_child(self: &Rc<Self>, name: &[u8], node: Option<Rc<Self>>) {
        let name: Rc<[u8]> = name.into();
        if let Some(node) = &node {
            node.name.replace(name.clone());
            node.parent.replace(Some(self.clone()));
        }
        if self.mount.caching == Caching::Never {
            return;
        }
        let child = Child { node: node.clone(), seen_in: epoch() };
        let old = self.children.borrow_mut().by_name.insert(name, child).and_then(|child| child.node);
        if let Some(old) = old.filter(|old| node.is_none_or(|node| !Rc::ptr_eq(&node, old))) {
            old.mark_removed();
        }
    }

    pub(super) fn mark_removed(&self) {
        self.is_removed.set(true);
        // A folder and its children keep each other alive.
        let children = core::mem::take(&mut self.children.borrow_mut().by_name);
        for child in children.into_values().filter_map(|child| child.node) {
            child.mark_removed();
        }
    }

    /// Returns every child.
    pub fn list(self: &Rc<Self>) -> Result<Vec<Rc<Self>>> {
        let is_known = self.children.borrow().listed_in.is_some() && self.mount.caching == Caching::Always;
        if self.inode.is_stored() && !self.is_removed() && !is_known {
            let entries = self.mount.backend.list(self)?;
            if self.mount.caching == Caching::Never {
                return Ok(entries.iter().map(|(name, attributes)| self.adopt(name, *attributes)).collect());
            }
            self.adopt_all(&entries);
        }
        Ok(self.children.borrow().by_name.values().filter_map(|child| child.node.clone()).collect())
    }

    fn adopt_all(self: &Rc<Self>, entries: &[(Vec<u8>, Attributes)]) {
        let is_stored = |child: &Child| child.node.as_ref().is_none_or(|node| !node.is_pinned());
        let mut unlisted = self.children.borrow().by_name.clone();
        for (name, attributes) in entries {
            if unlisted.remove(&name[..]).is_none_or(|child| is_stored(&child)) {
                self.adopt(name, *attributes);
            }
        }
        for (name, child) in unlisted.into_iter().filter(|(_, child)| is_stored(child)) {
            child.node.inspect(|node| node.mark_removed());
            self.children.borrow_mut().by_name.remove(&name);
        }
        self.children.borrow_mut().listed_in = Some(epoch());
    }

    /// Reads the attributes of all that is known below this folder afresh, since the same files now have other numbers.
    pub(super) fn look_up_again(&self) -> Result {
        let known: Vec<Rc<Self>> =
            self.children.borrow().by_name.values().filter_map(|child| child.node.clone()).collect();
        for child in known.iter().filter(|child| !child.is_pinned()) {
            child.set_attributes(self.mount.backend.look_up(self, &child.name())?);
            child.look_up_again()?;
        }
        Ok(())
    }

    /// Takes the top of a mount out of its folder, which then shows whatever that was hiding.
    pub fn unmount(&self) {
        if let Some(parent) = self.parent().filter(|_| !self.is_removed()) {
            parent.remove_child(&self.name());
            parent.children.borrow_mut().listed_in = None;
        }
    }

    /// Forgets that a name exists, with no trace of it left in a folder that has been listed.
    pub(super) fn remove_child(self: &Rc<Self>, name: &[u8]) {
        self.set_child(name, None);
        self.children.borrow_mut().by_name.remove(name);
    }
}
