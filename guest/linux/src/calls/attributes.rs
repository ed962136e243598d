//! Reading and changing a file's attributes.

use super::paths::{find, read_path};
use super::time_values::{Timespec, Timeval};
use crate::clock;
use crate::contents::Contents;
use crate::errno::*;
use crate::fs::{Attributes, Node, OpenFile, Regular, USER, names};
use crate::memory::user;
use crate::process;
use alloc::rc::Rc;
use linux_raw_sys::general::*;
use pico_abi::PAGE;
use pico_services::files::Times;
use zerocopy::{FromZeros, Immutable, IntoBytes};

const SECTOR: u64 = 512;
const UNCHANGED: u32 = u32::MAX;
/// What `statfs` gives as any mount's size, in pages: no volume tells its own.
const NOMINAL_PAGES: u64 = 1 << 22;
const ST_VALID: u64 = 0x20;

/// Linux's `struct stat`.
#[derive(IntoBytes, Immutable)]
#[repr(C)]
struct Stat {
    device: u64,
    number: u64,
    links: u64,
    mode: u32,
    user: u32,
    group: u32,
    padding: u32,
    device_number: u64,
    size: u64,
    block_size: u64,
    sectors: u64,
    /// Of access, modification and change.
    times: [Timespec; 3],
    unused: [u64; 3],
}

/// Linux's `struct statx`.
#[derive(FromZeros, IntoBytes, Immutable)]
#[repr(C)]
struct ExtendedStat {
    mask: u32,
    block_size: u32,
    attributes: u64,
    links: u32,
    user: u32,
    group: u32,
    mode: u32,
    number: u64,
    size: u64,
    sectors: u64,
    attributes_mask: u64,
    /// Of access, birth, change and modification.
    times: [Timespec; 4],
    /// The major and minor numbers of the device that it is, and of the one that it is on.
    devices: [u32; 4],
    rest: [u64; 14],
}

/// Linux's `struct statfs`.
#[derive(FromZeros, IntoBytes, Immutable)]
#[repr(C)]
struct MountStat {
    magic: u64,
    block_size: u64,
    /// All blocks, the free ones and the available ones; then all inodes, and the free ones.
    counts: [u64; 5],
    id: u64,
    max_name: u64,
    fragment_size: u64,
    flags: u64,
    spare: [u64; 4],
}

/// A file that is named by a path or by a descriptor.
struct Target {
    node: Rc<Node>,
    open: Option<Rc<OpenFile>>,
}

impl Target {
    fn of(open: Rc<OpenFile>) -> Self {
        Self { node: open.node.clone(), open: Some(open) }
    }

    fn at(fd: i32, path: u64, flags: u32) -> Result<Self> {
        let path = read_path(path)?;
        if path.is_empty() && flags & AT_EMPTY_PATH != 0 && fd != AT_FDCWD {
            return Ok(Self::of(process::any_file(fd)?));
        }
        Ok(Self { node: find(fd, &path, flags)?, open: None })
    }

    fn attributes(&self) -> Result<Attributes> {
        self.open.as_ref().map_or_else(|| self.node.attributes(), |open| open.attributes())
    }

    fn contents(&self) -> Option<&dyn Contents> {
        Some(&*self.open.as_ref()?.kind::<Regular>()?.contents)
    }

    /// The system's own files are root's.
    fn owner(&self) -> u32 {
        if self.node.mount.kind == "root" && self.node.inode.is_stored() { 0 } else { USER }
    }

    fn write_stat(&self, out: u64) -> Result {
        let attributes = self.attributes()?;
        let stat = Stat {
            device: self.node.mount.device,
            number: attributes.number,
            links: attributes.links,
            mode: attributes.mode,
            user: self.owner(),
            group: self.owner(),
            padding: 0,
            device_number: attributes.device_number,
            size: attributes.size,
            block_size: PAGE,
            sectors: attributes.size.div_ceil(PAGE) * (PAGE / SECTOR),
            times: [attributes.accessed, attributes.modified, attributes.changed].map(Timespec::new),
            unused: [0; 3],
        };
        user::write(out, &stat)
    }

    fn change_owner(&self, user: u32, group: u32) -> Result {
        require([user, group].iter().all(|&id| id == UNCHANGED || id == self.owner()), EPERM)
    }
}

pub fn fstat(fd: i32, out: u64) -> Result {
    Target::of(process::any_file(fd)?).write_stat(out)
}

pub fn fstatat(fd: i32, path: u64, out: u64, flags: u32) -> Result {
    require(flags & !(AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH | AT_NO_AUTOMOUNT) == 0, EINVAL)?;
    Target::at(fd, path, flags)?.write_stat(out)
}

pub fn statx(fd: i32, path: u64, flags: u32, _wanted: u32, out: u64) -> Result {
    let target = Target::at(fd, path, flags)?;
    let attributes = target.attributes()?;
    let number = attributes.device_number as u32;
    let stat = ExtendedStat {
        mask: STATX_BASIC_STATS,
        block_size: PAGE as u32,
        links: attributes.links as u32,
        user: target.owner(),
        group: target.owner(),
        mode: attributes.mode,
        number: attributes.number,
        size: attributes.size,
        sectors: attributes.size.div_ceil(PAGE) * (PAGE / SECTOR),
        times: [attributes.accessed, 0, attributes.changed, attributes.modified].map(Timespec::new),
        devices: [
            number >> 8 & 0xfff,
            number & 0xff | number >> 12 & !0xff,
            0,
            target.node.mount.device as u32,
        ],
        ..ExtendedStat::new_zeroed()
    };
    user::write(out, &stat)
}

fn write_mount_stat(node: &Node, out: u64) -> Result {
    let magic = match node.mount.kind {
        _ if node.path().starts_with(b"/dev/pts") => DEVPTS_SUPER_MAGIC,
        "proc" => PROC_SUPER_MAGIC,
        "tmpfs" => TMPFS_MAGIC,
        _ => EXT4_SUPER_MAGIC,
    };
    let stat = MountStat {
        magic: magic.into(),
        block_size: PAGE,
        counts: [NOMINAL_PAGES; 5],
        id: node.mount.device,
        max_name: NAME_MAX.into(),
        fragment_size: PAGE,
        flags: ST_VALID | u64::from(node.mount.is_read_only),
        ..MountStat::new_zeroed()
    };
    user::write(out, &stat)
}

pub fn statfs(path: u64, out: u64) -> Result {
    write_mount_stat(&Target::at(AT_FDCWD, path, 0)?.node, out)
}

pub fn fstatfs(fd: i32, out: u64) -> Result {
    write_mount_stat(&process::any_file(fd)?.node, out)
}

pub fn faccessat(fd: i32, path: u64, wanted: u32, flags: u32) -> Result {
    require(wanted & !(R_OK | W_OK | X_OK) == 0, EINVAL)?;
    require(flags & !(AT_EACCESS | AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH) == 0, EINVAL)?;
    let node = Target::at(fd, path, flags)?.node;
    let is_on_mount = matches!(node.inode.file_type(), S_IFREG | S_IFDIR | S_IFLNK);
    require(wanted & W_OK == 0 || !is_on_mount || !node.mount.is_read_only, EROFS)?;
    node.inode.check_access(wanted)
}

pub fn fchmod(fd: i32, mode: u32) -> Result {
    let target = Target::of(process::file(fd)?);
    names::set_mode(&target.node, target.contents(), mode)
}

pub fn fchmodat(fd: i32, path: u64, mode: u32) -> Result {
    let node = Target::at(fd, path, 0)?.node;
    require(node.inode.file_type() != S_IFLNK, EOPNOTSUPP)?;
    names::set_mode(&node, None, mode)
}

pub fn fchown(fd: i32, user: u32, group: u32) -> Result {
    Target::of(process::file(fd)?).change_owner(user, group)
}

pub fn fchownat(fd: i32, path: u64, user: u32, group: u32, flags: u32) -> Result {
    Target::at(fd, path, flags)?.change_owner(user, group)
}

/// `times` are those of access and modification. Without them, both are now.
fn set_times(fd: i32, path: u64, flags: u32, times: Option<[Timespec; 2]>) -> Result {
    let target = if path == 0 && fd != AT_FDCWD {
        Target::of(process::file(fd)?)
    } else {
        Target::at(fd, path, flags)?
    };
    let convert = |time: Timespec| match u32::try_from(time.fraction) {
        Ok(UTIME_OMIT) => Ok(None),
        Ok(UTIME_NOW) => Ok(Some(clock::wall())),
        // No volume holds a time before 1970.
        _ => Timespec { seconds: time.seconds.max(0), ..time }.nanoseconds().map(Some),
    };
    let [accessed, modified] = times.unwrap_or([Timespec::new(clock::wall()); 2]);
    names::set_times(
        &target.node,
        target.contents(),
        Times { accessed: convert(accessed)?, modified: convert(modified)? },
    )
}

pub fn utimensat(fd: i32, path: u64, times: u64, flags: u32) -> Result {
    require(flags & !(AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH) == 0, EINVAL)?;
    set_times(fd, path, flags, user::read_optional(times)?)
}

pub fn futimesat(fd: i32, path: u64, times: u64) -> Result {
    let widen =
        |time: Timeval| Timespec { seconds: time.seconds, fraction: time.fraction.saturating_mul(1000) };
    set_times(fd, path, 0, user::read_optional::<[Timeval; 2]>(times)?.map(|times| times.map(widen)))
}

pub fn utime(path: u64, times: u64) -> Result {
    let widen = |seconds: i64| Timespec { seconds, fraction: 0 };
    set_times(AT_FDCWD, path, 0, user::read_optional::<[i64; 2]>(times)?.map(|times| times.map(widen)))
}
