//! What a name leads to, as Linux knows it.

use crate::translate;
use pico_services::files::Status;
use rustix::fs::{AtFlags, FileType, Statx, StatxAttributes, StatxFlags, makedev, statx};
use std::os::fd::AsFd;
use std::path::Path;

/// Tells one file or folder from all others, however a path spells it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Identity {
    pub device: u64,
    number: u64,
}

#[derive(Clone, Copy)]
pub struct Inode {
    pub identity: Identity,
    pub kind: FileType,
    /// Whether it is a file with more than one name.
    pub has_hard_links: bool,
    /// Whether it is mounted here, and so may lie in some other folder too.
    pub is_mounted: bool,
    /// When it last changed, or gained a name, in seconds since 1970.
    pub changed: i64,
    pub owner: u32,
    pub status: Status,
}

impl Inode {
    /// Doesn't follow a symbolic link at the end of `path`.
    pub fn at(folder: impl AsFd, path: impl AsRef<Path>) -> rustix::io::Result<Self> {
        statx(folder, path.as_ref(), AtFlags::SYMLINK_NOFOLLOW, StatxFlags::BASIC_STATS).map(Self::new)
    }

    pub fn of(file: impl AsFd) -> rustix::io::Result<Self> {
        statx(file, "", AtFlags::EMPTY_PATH, StatxFlags::BASIC_STATS).map(Self::new)
    }

    fn new(found: Statx) -> Self {
        let kind = FileType::from_raw_mode(found.stx_mode.into());
        Self {
            identity: Identity {
                device: makedev(found.stx_dev_major, found.stx_dev_minor),
                number: found.stx_ino,
            },
            kind,
            has_hard_links: kind != FileType::Directory && found.stx_nlink > 1,
            is_mounted: found.stx_attributes.contains(StatxAttributes::MOUNT_ROOT),
            changed: found.stx_ctime.tv_sec,
            owner: found.stx_uid,
            status: translate::status(&found),
        }
    }
}
