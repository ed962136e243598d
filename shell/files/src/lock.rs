//! Locks that the host's other programs see. Each belongs to one handle, and ends when that is closed.

use pico_services::files::LockKind;
use rustix::fs::{FlockOperation, flock};
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};

/// Never waits. `range` is a start and a length, where 0 means all the rest. With none, it is the lock of `flock`.
pub fn lock(file: BorrowedFd<'_>, kind: LockKind, range: Option<(u64, u64)>) -> io::Result<()> {
    if let Some((start, length)) = range {
        return lock_range(file, kind, start, length);
    }
    let operation = match kind {
        LockKind::Shared => FlockOperation::NonBlockingLockShared,
        LockKind::Exclusive => FlockOperation::NonBlockingLockExclusive,
        LockKind::Unlock => FlockOperation::NonBlockingUnlock,
    };
    Ok(flock(file, operation)?)
}

fn lock_range(file: BorrowedFd<'_>, kind: LockKind, start: u64, length: u64) -> io::Result<()> {
    let signed = |number: u64| i64::try_from(number).map_err(|_| io::ErrorKind::InvalidInput);
    let kind = match kind {
        LockKind::Shared => libc::F_RDLCK,
        LockKind::Exclusive => libc::F_WRLCK,
        LockKind::Unlock => libc::F_UNLCK,
    };
    let range = libc::flock {
        l_type: kind as i16,
        l_whence: libc::SEEK_SET as i16,
        l_start: signed(start)?,
        l_len: signed(length)?,
        l_pid: 0,
    };
    // SAFETY: the command reads one `flock`, which outlives the call.
    match unsafe { libc::fcntl(file.as_raw_fd(), libc::F_OFD_SETLK, &raw const range) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}
