//! What a program sees of a folder: all of it, the system's public files, or one file.

mod one_file;
mod system;

pub use one_file::OneFile;
pub use system::System;

use crate::inode::Inode;
use rustix::fs::FileType;
use std::ffi::{OsStr, OsString};
use std::sync::Arc;

#[derive(Clone)]
pub enum View {
    Whole,
    /// It is always read-only.
    System(System),
    OneFile(Arc<OneFile>),
}

impl View {
    /// The host's name for what the program calls `name`. `None` if there can be no such thing.
    pub fn host_name(&self, name: OsString) -> Option<OsString> {
        match self {
            Self::Whole => Some(name),
            Self::System(system) => system.enter(&name).map(|_| name),
            Self::OneFile(file) => file.host_name(&name),
        }
    }

    /// What the program calls a name of the host's. `None` if it is hidden.
    pub fn guest_name<'a>(&'a self, name: &'a OsStr) -> Option<&'a OsStr> {
        match self {
            Self::Whole => Some(name),
            Self::System(system) => system.enter(name).map(|_| name),
            Self::OneFile(file) => file.guest_name(name),
        }
    }

    /// Whether the program sees a thing whose name it sees.
    pub fn shows(&self, inode: &Inode) -> bool {
        match self {
            Self::Whole => true,
            Self::System(system) => system.shows(inode),
            Self::OneFile(_) => inode.kind == FileType::RegularFile,
        }
    }

    /// The view of a folder inside this one, by its name on the host.
    pub fn enter(&self, name: &OsStr) -> Self {
        match self {
            _ if name == "." => self.clone(),
            Self::Whole => Self::Whole,
            Self::System(system) => Self::System(system.enter(name).unwrap_or(System::NOTHING)),
            Self::OneFile(_) => Self::System(System::NOTHING),
        }
    }

    /// Whether the folder itself is the program's, so that it may change its mode and times, and put more than plain
    /// files in it.
    pub fn is_whole(&self) -> bool {
        matches!(self, Self::Whole)
    }
}
