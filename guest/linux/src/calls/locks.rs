//! `flock`, and the locks of `fcntl`.

use crate::contents::Contents;
use crate::errno::*;
use crate::fs::locks::{END_OF_FILE, Owner};
use crate::fs::{self, Caching, OpenFile, Regular};
use crate::memory::user;
use crate::process::{self, Pid};
use crate::wait;
use alloc::collections::BTreeMap;
use alloc::rc::Rc;
use core::ops::Range;
use linux_raw_sys::general::*;
use pico_os::Local;
use pico_os::time::{MILLISECOND, NEVER};
use pico_services::files::LockKind;
use zerocopy::{FromBytes, Immutable, IntoBytes};

/// How often a lock that a program outside the container has is asked for again.
const HOST_RETRY: u64 = 10 * MILLISECOND;

/// For each process that waits for a lock, the process that has it.
static WAITING_FOR: Local<BTreeMap<Pid, Pid>> = Local::new(BTreeMap::new());

/// Linux's `struct flock`.
#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct Description {
    kind: u16,
    whence: u16,
    padding: u32,
    start: i64,
    length: i64,
    pid: Pid,
    more_padding: u32,
}

pub fn flock(fd: i32, operation: u32) -> Result {
    let open = process::file(fd)?;
    let kind = match operation & !LOCK_NB {
        LOCK_SH => LockKind::Shared,
        LOCK_EX => LockKind::Exclusive,
        LOCK_UN => LockKind::Unlock,
        _ => return Err(EINVAL),
    };
    let owner = Owner::Flock(open.identity());
    let locks = &open.node.inode.locks;
    // As on Linux, a lock that must wait to change its kind is given up meanwhile.
    if locks.conflict(owner, &(0..END_OF_FILE), kind).is_some() {
        locks.release(owner, 0..END_OF_FILE);
    }
    set(&open, owner, 0..END_OF_FILE, kind, operation & LOCK_NB == 0)
}

pub fn control(open: &OpenFile, command: u32, address: u64) -> Result {
    let mut description: Description = user::read(address)?;
    let is_of_file = matches!(command, F_OFD_GETLK | F_OFD_SETLK | F_OFD_SETLKW);
    require(!is_of_file || description.pid == 0, EINVAL)?;
    let owner =
        if is_of_file { Owner::OpenFile(open.identity()) } else { Owner::Process(process::this().pid) };
    let range = range_of(open, &description)?;
    let kind = match u32::from(description.kind) {
        F_RDLCK => LockKind::Shared,
        F_WRLCK => LockKind::Exclusive,
        F_UNLCK => LockKind::Unlock,
        _ => return Err(EINVAL),
    };
    if !matches!(command, F_GETLK | F_OFD_GETLK) {
        require(kind != LockKind::Shared || open.can_read(), EBADF)?;
        require(kind != LockKind::Exclusive || open.can_write(), EBADF)?;
        return set(open, owner, range, kind, matches!(command, F_SETLKW | F_OFD_SETLKW));
    }
    require(kind != LockKind::Unlock, EINVAL)?;
    let locks = &open.node.inode.locks;
    match locks
        .conflict(owner, &range, kind)
        .map_or_else(|| locks.conflict_on_host(&range, kind, || on_host(open)), |found| Ok(Some(found)))?
    {
        None => description.kind = F_UNLCK as u16,
        Some(conflict) => {
            description.kind = if conflict.kind == LockKind::Shared { F_RDLCK } else { F_WRLCK } as u16;
            description.whence = SEEK_SET as u16;
            description.start = conflict.range.start as i64;
            description.length = if conflict.range.end == END_OF_FILE {
                0
            } else {
                (conflict.range.end - conflict.range.start) as i64
            };
            description.pid = if let Owner::Process(pid) = conflict.owner { pid } else { -1 };
        }
    }
    user::write(address, &description)
}

fn range_of(open: &OpenFile, description: &Description) -> Result<Range<u64>> {
    let base = match u32::from(description.whence) {
        SEEK_SET => 0,
        SEEK_CUR => open.position.get(),
        SEEK_END => open.attributes()?.size,
        _ => return Err(EINVAL),
    };
    let start = (base as i64).checked_add(description.start).ok_or(EOVERFLOW)?;
    let other = start.checked_add(description.length).ok_or(EOVERFLOW)?;
    require(start >= 0 && other >= 0, EINVAL)?;
    Ok(if other == start {
        start as u64..END_OF_FILE
    } else {
        start.min(other) as u64..start.max(other) as u64
    })
}

/// Returns a handle through which the host can be told of the file's locks, if it is the host's.
fn on_host(open: &OpenFile) -> Result<Option<Rc<dyn Contents>>> {
    if open.node.mount.caching != Caching::Briefly || !open.node.inode.is_stored() {
        return Ok(None);
    }
    // Another of the container's processes may want either kind of lock through it.
    let reopened =
        fs::open_contents(&open.node, true, true).or_else(|_| fs::open_contents(&open.node, true, false));
    match open.kind::<Regular>() {
        Some(regular) if open.can_read() && open.can_write() || reopened.is_err() => {
            Ok(Some(regular.contents.clone()))
        }
        _ => reopened.map(Some),
    }
}

fn set(open: &OpenFile, owner: Owner, range: Range<u64>, kind: LockKind, may_wait: bool) -> Result {
    let locks = &open.node.inode.locks;
    let pid = process::this().pid;
    let mut attempt = || {
        let outcome = locks.set(owner, range.clone(), kind, || on_host(open));
        if may_wait
            && let (Owner::Process(_), Some(Owner::Process(holder))) =
                (owner, locks.conflict(owner, &range, kind).map(|found| found.owner))
            && kind != LockKind::Unlock
        {
            require(!waits_for(holder, pid), EDEADLK)?;
            WAITING_FOR.with(|waiting| waiting.insert(pid, holder));
        }
        outcome
    };
    let outcome = loop {
        let deadline = match (may_wait, open.node.mount.caching) {
            (false, _) => 0,
            (true, Caching::Briefly) => wait::deadline_after(HOST_RETRY),
            (true, _) => NEVER,
        };
        match locks.changes.retry(deadline, &mut attempt) {
            Err(EAGAIN) if may_wait => {}
            outcome => break outcome,
        }
    };
    WAITING_FOR.with(|waiting| waiting.remove(&pid));
    if open.node.mount.caching == Caching::Briefly {
        // Whoever had the lock may have changed the files that it guards.
        fs::node::start_epoch();
    }
    outcome
}

fn waits_for(waiter: Pid, holder: Pid) -> bool {
    WAITING_FOR.with(|waiting| {
        let chain = core::iter::successors(Some(waiter), |pid| waiting.get(pid).copied());
        chain.take(waiting.len() + 1).any(|pid| pid == holder)
    })
}
