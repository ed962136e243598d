//! A file, whatever its names.

use super::file::Device;
use super::locks::Locks;
use crate::clock;
use crate::contents::Contents;
use crate::errno::*;
use crate::memory::{MappedFile, SharedMemory};
use alloc::rc::{Rc, Weak};
use alloc::vec::Vec;
use core::any::Any;
use core::cell::{Cell, RefCell};
use linux_raw_sys::general::*;
use pico_os::Local;
use pico_services::files::{Kind, Status};

/// The user and the group that every program runs as.
pub const USER: u32 = 1000;

/// The numbers of inodes that exist only in the runtime start here, above those of any volume.
static LAST_LOCAL_NUMBER: Local<u64> = Local::new(1 << 40);

/// Times are in nanoseconds since 1970.
#[derive(Clone, Copy, Default)]
pub struct Attributes {
    pub number: u64,
    /// With the bits of its type.
    pub mode: u32,
    pub links: u64,
    pub size: u64,
    pub accessed: u64,
    pub modified: u64,
    pub changed: u64,
    /// For a device.
    pub device_number: u64,
}

pub struct Inode {
    pub attributes: Cell<Attributes>,
    /// The [epoch](super::node::epoch) in which the attributes were read, or `None` if they have changed since.
    pub read_in: Cell<Option<u32>>,
    pub body: Body,
    /// What is mapped of it as shared.
    pub shared: RefCell<Weak<SharedMemory>>,
    /// Its private mappings, if it may change.
    pub copies: RefCell<Vec<Weak<MappedFile>>>,
    /// The pipe of a FIFO, or the socket that is bound here.
    pub attachment: RefCell<Option<Weak<dyn Any>>>,
    /// The contents that every open shares: those of a file that can't change, or of a memfd.
    pub constant: RefCell<Option<Rc<dyn Contents>>>,
    /// All of a [small file](super::small_files), until it changes.
    pub kept_bytes: RefCell<Option<Rc<[u8]>>>,
    /// The target of a link, once it has been read.
    pub target: RefCell<Option<Rc<[u8]>>>,
    pub locks: Locks,
    /// `F_SEAL_*` bits, for a memfd.
    pub seals: Cell<Option<u32>>,
}

pub enum Body {
    /// It is on its mount's backend.
    Stored,
    /// It exists only in the runtime, and has nothing but what the other fields hold.
    Local,
    Device(Rc<dyn Device>),
}

impl Attributes {
    pub fn file_type(&self) -> u32 {
        self.mode & S_IFMT
    }
}

impl From<Status> for Attributes {
    fn from(status: Status) -> Self {
        let stat = status.stat;
        let file_type = match stat.kind {
            Kind::Folder => S_IFDIR,
            Kind::File => S_IFREG,
            Kind::Symlink => S_IFLNK,
            Kind::BlockDevice => S_IFBLK,
            Kind::CharacterDevice => S_IFCHR,
            Kind::DatagramSocket | Kind::StreamSocket => S_IFSOCK,
            Kind::Unknown => S_IFIFO,
        };
        Self {
            number: stat.inode,
            mode: file_type | u32::from(status.mode) & !S_IFMT,
            links: stat.links,
            size: stat.size,
            accessed: stat.accessed,
            modified: stat.modified,
            changed: stat.changed,
            device_number: 0,
        }
    }
}

impl Inode {
    pub fn new(attributes: Attributes, body: Body) -> Rc<Self> {
        Rc::new(Self {
            attributes: Cell::new(attributes),
            read_in: Cell::new(None),
            body,
            shared: RefCell::default(),
            copies: RefCell::default(),
            attachment: RefCell::default(),
            constant: RefCell::default(),
            kept_bytes: RefCell::default(),
            target: RefCell::default(),
            locks: Locks::default(),
            seals: Cell::new(None),
        })
    }

    pub fn local(mode: u32) -> Rc<Self> {
        Self::new(local_attributes(mode), Body::Local)
    }

    pub fn device(mode: u32, device_number: u64, device: Rc<dyn Device>) -> Rc<Self> {
        Self::new(Attributes { device_number, ..local_attributes(mode) }, Body::Device(device))
    }

    pub fn link(target: &[u8]) -> Rc<Self> {
        let inode = Self::local(S_IFLNK | 0o777);
        inode.update(|attributes| attributes.size = target.len() as u64);
        inode.target.replace(Some(target.into()));
        inode
    }

    pub fn text(text: Vec<u8>) -> Rc<Self> {
        let inode = Self::local(S_IFREG | 0o444);
        inode.update(|attributes| attributes.size = text.len() as u64);
        inode.constant.replace(Some(Rc::new(text)));
        inode
    }

    pub fn is_stored(&self) -> bool {
        matches!(self.body, Body::Stored)
    }

    pub fn file_type(&self) -> u32 {
        self.attributes.get().file_type()
    }

    pub fn is_folder(&self) -> bool {
        self.file_type() == S_IFDIR
    }

    pub fn update(&self, change: impl FnOnce(&mut Attributes)) {
        let mut attributes = self.attributes.get();
        change(&mut attributes);
        self.attributes.set(attributes);
    }

    /// Has the attributes and the bytes read again when they are next wanted.
    pub fn mark_changed(&self) {
        self.read_in.set(None);
        self.kept_bytes.take();
    }

    /// `wanted` has bits of `R_OK`, `W_OK` and `X_OK`. There is one user, so the owner's bits decide.
    pub fn check_access(&self, wanted: u32) -> Result {
        require(self.attributes.get().mode >> 6 & wanted == wanted, EACCES)
    }

    pub fn attached<T: 'static>(&self) -> Option<Rc<T>> {
        self.attachment.borrow().as_ref()?.upgrade()?.downcast().ok()
    }

    pub fn attach<T: 'static>(&self, object: &Rc<T>) {
        let weak: Weak<T> = Rc::downgrade(object);
        self.attachment.replace(Some(weak));
    }

    pub fn is_sealed(&self, seals: u32) -> bool {
        self.seals.get().is_some_and(|own| own & seals != 0)
    }
}

fn local_attributes(mode: u32) -> Attributes {
    let number = LAST_LOCAL_NUMBER.with(|last| {
        *last += 1;
        *last
    });
    let now = clock::wall();
    Attributes { number, mode, links: 1, accessed: now, modified: now, changed: now, ..Attributes::default() }
}
