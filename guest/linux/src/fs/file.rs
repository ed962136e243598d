//! An open file of any kind, which descriptors refer to.

use super::inode::{Attributes, Inode};
use super::node::Node;
use crate::errno::*;
use crate::wait::Notifier;
use alloc::rc::Rc;
use core::any::Any;
use core::cell::Cell;
use linux_raw_sys::general::*;

pub const READABLE: u32 = POLLIN | POLLRDNORM;
pub const WRITABLE: u32 = POLLOUT | POLLWRNORM;

/// What is particular to one kind of file. No method waits: `EAGAIN` says to try again once the notifier has told of a
/// change.
pub trait File: Any {
    fn read(&self, _open: &OpenFile, _out: &mut [u8]) -> Result<usize> {
        Err(EINVAL)
    }

    fn write(&self, _open: &OpenFile, _bytes: &[u8]) -> Result<usize> {
        Err(EINVAL)
    }

    /// Returns `POLL*` bits.
    fn readiness(&self) -> u32 {
        READABLE | WRITABLE
    }

    /// `None` for a file that is always ready.
    fn notifier(&self) -> Option<&Notifier> {
        None
    }

    /// How long a read, or else a write, may wait.
    fn timeout(&self, _is_reading: bool) -> Option<Timeout> {
        None
    }

    /// How many bytes a read would give.
    fn available(&self, _open: &OpenFile) -> Result<usize> {
        Err(ENOTTY)
    }

    fn control(&self, _request: u32, _argument: u64) -> Result<u64> {
        Err(ENOTTY)
    }
}

pub struct Timeout {
    pub duration: u64,
    /// What the call gives when the time is up.
    pub outcome: Result<usize>,
}

/// What a device's inode opens as.
pub trait Device {
    fn open(&self, flags: u32) -> Result<Rc<dyn File>>;
}

impl<F: Fn(u32) -> Result<Rc<dyn File>>> Device for F {
    fn open(&self, flags: u32) -> Result<Rc<dyn File>> {
        self(flags)
    }
}

pub struct OpenFile {
    pub node: Rc<Node>,
    pub file: Rc<dyn File>,
    /// `O_*` bits: the access, and those that `fcntl` can change.
    pub flags: Cell<u32>,
    pub position: Cell<u64>,
}

/// A file that was opened with `O_PATH`.
pub struct PathOnly;

impl File for PathOnly {
    fn readiness(&self) -> u32 {
        POLLNVAL
    }
}

impl OpenFile {
    pub fn new(node: Rc<Node>, file: Rc<dyn File>, flags: u32) -> Rc<Self> {
        let kept = flags & !(O_CREAT | O_EXCL | O_NOCTTY | O_TRUNC | O_CLOEXEC);
        Rc::new(Self { node, file, flags: Cell::new(kept), position: Cell::new(0) })
    }

    /// Opens something that has no name in the tree. `label` is what `/proc` shows for it.
    pub fn anonymous(label: &str, file_type: u32, file: Rc<dyn File>, flags: u32) -> Result<Rc<Self>> {
        Ok(Self::new(super::anonymous_node(label, Inode::local(file_type | 0o600))?, file, flags))
    }

    pub fn has_flag(&self, flag: u32) -> bool {
        self.flags.get() & flag != 0
    }

    pub fn can_read(&self) -> bool {
        matches!(self.flags.get() & (O_ACCMODE | O_PATH), O_RDONLY | O_RDWR)
    }

    pub fn can_write(&self) -> bool {
        matches!(self.flags.get() & (O_ACCMODE | O_PATH), O_WRONLY | O_RDWR)
    }

    /// Returns the file, if it is of this kind.
    pub fn kind<T: File>(&self) -> Option<&T> {
        (&*self.file as &dyn Any).downcast_ref()
    }

    pub fn shared_kind<T: File>(&self) -> Option<Rc<T>> {
        (self.file.clone() as Rc<dyn Any>).downcast().ok()
    }

    pub fn attributes(&self) -> Result<Attributes> {
        match self.kind::<super::Regular>() {
            Some(regular) => regular.attributes(&self.node),
            None => self.node.attributes(),
        }
    }

    /// Stands for this open file as the owner of a lock.
    pub fn identity(&self) -> usize {
        core::ptr::from_ref(self).addr()
    }
}

impl Drop for OpenFile {
    fn drop(&mut self) {
        self.node.inode.locks.release_open_file(self.identity());
    }
}
