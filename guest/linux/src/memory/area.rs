//! What a process has mapped, as it sees it.

use super::shared::SharedMemory;
use crate::contents::Contents;
use alloc::rc::Rc;
use alloc::vec::Vec;
use pico_abi::Access;

#[derive(Clone, PartialEq)]
pub struct Area {
    pub access: Access,
    pub backing: Backing,
    pub on_fork: OnFork,
}

/// Where an area's first contents come from. An address plus `shift`, wrapping, is an offset in the file or object.
#[derive(Clone)]
pub enum Backing {
    Zeroes(Usage),
    /// A private copy.
    File {
        file: Rc<MappedFile>,
        shift: u64,
    },
    Shared {
        object: Rc<SharedMemory>,
        shift: u64,
        may_write: bool,
    },
}

/// How much of some zeroes a program is likely to touch.
#[derive(Clone, Copy, PartialEq)]
pub enum Usage {
    Dense,
    Sparse,
    /// A process's first stack, which comes a piece at a time, so that `fork` needn't copy the rest.
    Stack,
}

#[derive(Clone, Copy, PartialEq)]
pub enum OnFork {
    Copy,
    Wipe,
    LeaveOut,
}

pub struct MappedFile {
    pub contents: Rc<dyn Contents>,
    pub size: u64,
    /// For `/proc/self/maps`.
    pub path: Vec<u8>,
    pub inode: u64,
}

impl Area {
    pub fn new(access: Access, backing: Backing) -> Self {
        Self { access, backing, on_fork: OnFork::Copy }
    }

    /// Returns the same area, for addresses that are `distance` higher.
    pub fn moved(mut self, distance: u64) -> Self {
        if let Backing::File { shift, .. } | Backing::Shared { shift, .. } = &mut self.backing {
            *shift = shift.wrapping_sub(distance);
        }
        self
    }

    pub fn is_shared(&self) -> bool {
        matches!(self.backing, Backing::Shared { .. })
    }
}

impl PartialEq for Backing {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Zeroes(one), Self::Zeroes(other)) => one == other,
            (Self::File { file, shift }, Self::File { file: other_file, shift: other_shift }) => {
                Rc::ptr_eq(file, other_file) && shift == other_shift
            }
            (
                Self::Shared { object, shift, may_write },
                Self::Shared { object: other_object, shift: other_shift, may_write: other_may_write },
            ) => Rc::ptr_eq(object, other_object) && shift == other_shift && may_write == other_may_write,
            _ => false,
        }
    }
}

/// Converts `PROT_*` bits. On x86, a page that can be written or run can also be read.
pub fn access_of(protection: u32) -> Access {
    use linux_raw_sys::general::{PROT_EXEC, PROT_READ, PROT_WRITE};
    match (protection & PROT_WRITE != 0, protection & PROT_EXEC != 0) {
        (true, true) => Access::All,
        (true, false) => Access::ReadWrite,
        (false, true) => Access::ReadExecute,
        (false, false) if protection & PROT_READ != 0 => Access::Read,
        (false, false) => Access::None,
    }
}
