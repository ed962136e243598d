//! Between the host's terms and WASI's.

use cap_fs_ext::SystemTimeSpec;
use cap_std::fs::FileTypeExt;
use pico_services::files::{Errno, Kind, MODE_BITS, Stat, Status, Times};
use rustix::fs::{FileType, Mode, Statx, StatxTimestamp};
use rustix::io::Errno as Host;
use std::fs::FileTimes;
use std::io;
use std::time::{Duration, SystemTime};

pub fn errno(error: io::Error) -> Errno {
    match Host::from_io_error(&error) {
        Some(Host::ACCESS) => Errno::ACCES,
        Some(Host::AGAIN) => Errno::AGAIN,
        Some(Host::BADF) => Errno::BADF,
        Some(Host::BUSY) => Errno::BUSY,
        Some(Host::DQUOT) => Errno::DQUOT,
        Some(Host::EXIST) => Errno::EXIST,
        Some(Host::FBIG) => Errno::FBIG,
        Some(Host::ILSEQ) => Errno::ILSEQ,
        Some(Host::INVAL) => Errno::INVAL,
        Some(Host::ISDIR) => Errno::ISDIR,
        Some(Host::LOOP) => Errno::LOOP,
        Some(Host::MFILE | Host::NFILE) => Errno::MFILE,
        Some(Host::MLINK) => Errno::MLINK,
        Some(Host::NAMETOOLONG) => Errno::NAMETOOLONG,
        Some(Host::NOENT) => Errno::NOENT,
        Some(Host::NOMEM) => Errno::NOMEM,
        Some(Host::NOSPC) => Errno::NOSPC,
        Some(Host::NOTDIR) => Errno::NOTDIR,
        Some(Host::NOTEMPTY) => Errno::NOTEMPTY,
        Some(Host::NOTSUP | Host::NXIO) => Errno::NOTSUP,
        Some(Host::PERM) => Errno::PERM,
        Some(Host::ROFS) => Errno::ROFS,
        Some(Host::XDEV) => Errno::XDEV,
        // How cap-std refuses a path that leads out.
        None if error.kind() == io::ErrorKind::PermissionDenied => Errno::PERM,
        None if error.kind() == io::ErrorKind::InvalidInput => Errno::INVAL,
        _ => Errno::IO,
    }
}

pub fn kind(host: cap_std::fs::FileType) -> Kind {
    match host {
        _ if host.is_file() => Kind::File,
        _ if host.is_dir() => Kind::Folder,
        _ if host.is_symlink() => Kind::Symlink,
        _ if host.is_block_device() => Kind::BlockDevice,
        _ if host.is_char_device() => Kind::CharacterDevice,
        _ => Kind::Unknown,
    }
}

pub fn status(host: &Statx) -> Status {
    let time = |time: StatxTimestamp| {
        let nanoseconds = time.tv_sec.saturating_mul(1_000_000_000).saturating_add(time.tv_nsec.into());
        u64::try_from(nanoseconds).unwrap_or(0)
    };
    let kind = match FileType::from_raw_mode(host.stx_mode.into()) {
        FileType::RegularFile => Kind::File,
        FileType::Directory => Kind::Folder,
        FileType::Symlink => Kind::Symlink,
        FileType::BlockDevice => Kind::BlockDevice,
        FileType::CharacterDevice => Kind::CharacterDevice,
        _ => Kind::Unknown,
    };
    let stat = Stat {
        inode: host.stx_ino,
        kind,
        links: host.stx_nlink.into(),
        size: host.stx_size,
        accessed: time(host.stx_atime),
        modified: time(host.stx_mtime),
        changed: time(host.stx_ctime),
    };
    Status { stat, mode: host.stx_mode & MODE_BITS }
}

/// Leaves out the set-ID bits, with which a program's file would run with the user's rights for anyone.
pub fn mode(wanted: u16) -> Mode {
    Mode::from_raw_mode((wanted & MODE_BITS).into()) - Mode::SUID - Mode::SGID
}

pub fn time(nanoseconds: Option<u64>) -> Option<SystemTimeSpec> {
    nanoseconds.map(|nanoseconds| {
        SystemTimeSpec::Absolute(cap_std::time::SystemTime::from_std(since_1970(nanoseconds)))
    })
}

pub fn file_times(times: Times) -> FileTimes {
    let accessed =
        times.accessed.map_or(FileTimes::new(), |time| FileTimes::new().set_accessed(since_1970(time)));
    times.modified.map_or(accessed, |time| accessed.set_modified(since_1970(time)))
}

fn since_1970(nanoseconds: u64) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_nanos(nanoseconds)
}
