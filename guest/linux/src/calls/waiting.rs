//! Waiting for children.

use super::clocks::write_usage;
use super::descriptors::add_anonymous;
use crate::devices::process_file::ProcessFile;
use crate::errno::*;
use crate::memory::user;
use crate::process::signal::Info;
use crate::process::{self, Event, Pid, Process, exit, table};
use alloc::rc::Rc;
use linux_raw_sys::general::*;
use pico_os::time::NEVER;

/// All children are of one kind here, so these flags change nothing.
const KINDS: u32 = __WALL | __WCLONE | __WNOTHREAD;
const STOPPED_STATUS: i32 = 0x7f;
const CONTINUED_STATUS: i32 = 0xffff;

#[derive(Clone, Copy)]
enum Which {
    Any,
    Process(Pid),
    Group(Pid),
}

impl Which {
    fn has(self, child: &Process) -> bool {
        match self {
            Self::Any => true,
            Self::Process(pid) => child.pid == pid,
            Self::Group(group) => child.group.get() == group,
        }
    }
}

/// Gives `None` if, with `WNOHANG`, nothing has happened.
fn wait_for_child(which: Which, flags: u32, usage: u64) -> Result<Option<(Rc<Process>, Event)>> {
    let parent = process::this();
    let deadline = if flags & WNOHANG != 0 { 0 } else { NEVER };
    let (child, event) = match parent.family.changes.retry(deadline, || find_event(&parent, which, flags)) {
        Err(EAGAIN) => return Ok(None),
        outcome => outcome?,
    };
    let ticks = child.ticks.get() + child.children_ticks.get();
    if flags & WNOWAIT == 0 {
        child.family.event.set(None);
        parent.family.changed.borrow_mut().remove(&child.pid);
        if matches!(event, Event::Ended(_)) {
            parent.children_ticks.update(|earlier| earlier + ticks);
            exit::reap(&child);
        }
    }
    if usage != 0 {
        write_usage(usage, ticks)?;
    }
    Ok(Some((child, event)))
}

fn find_event(parent: &Process, which: Which, flags: u32) -> Result<(Rc<Process>, Event)> {
    let children = parent.family.children.borrow();
    let is_wanted = |event: &Event| match event {
        Event::Ended(_) => flags & WEXITED != 0,
        Event::Stopped(_) => flags & WSTOPPED != 0,
        Event::Continued => flags & WCONTINUED != 0,
    };
    let event_of = |child: &Rc<Process>| Some((child.clone(), child.family.event.get().filter(is_wanted)?));
    if let Which::Process(pid) = which {
        return event_of(children.get(&pid).ok_or(ECHILD)?).ok_or(EAGAIN);
    }
    let changed = parent.family.changed.borrow();
    let found = changed
        .iter()
        .filter_map(|pid| children.get(pid))
        .filter(|child| which.has(child))
        .find_map(event_of);
    found.ok_or_else(|| if children.values().any(|child| which.has(child)) { EAGAIN } else { ECHILD })
}

pub fn wait4(pid: Pid, status: u64, flags: u32, usage: u64) -> Result<Pid> {
    require(flags & !(WNOHANG | WUNTRACED | WCONTINUED | KINDS) == 0, EINVAL)?;
    let which = match pid {
        -1 => Which::Any,
        0 => Which::Group(process::this().group.get()),
        1.. => Which::Process(pid),
        _ => Which::Group(pid.checked_neg().ok_or(ESRCH)?),
    };
    let Some((child, event)) = wait_for_child(which, flags | WEXITED, usage)? else { return Ok(0) };
    let encoded = match event {
        Event::Ended(status) => status,
        Event::Stopped(signal) => (signal as i32) << 8 | STOPPED_STATUS,
        Event::Continued => CONTINUED_STATUS,
    };
    user::write_optional(status, &encoded)?;
    Ok(child.pid)
}

pub fn pidfd_open(pid: Pid, flags: u32) -> Result<i32> {
    require(pid > 0 && flags & !O_NONBLOCK == 0, EINVAL)?;
    add_anonymous("pidfd", Rc::new(ProcessFile(table::process(pid)?)), flags | O_CLOEXEC)
}

pub fn process_behind(fd: i32) -> Result<Rc<Process>> {
    Ok(process::file(fd)?.kind::<ProcessFile>().ok_or(EBADF)?.0.clone())
}

pub fn waitid(kind: u32, id: Pid, info: u64, flags: u32, usage: u64) -> Result {
    let events = WEXITED | WSTOPPED | WCONTINUED;
    require(flags & events != 0 && flags & !(events | WNOHANG | WNOWAIT | KINDS) == 0, EINVAL)?;
    let which = match (kind, id) {
        (P_ALL, _) => Which::Any,
        (P_PID, 1..) => Which::Process(id),
        (P_PGID, 0) => Which::Group(process::this().group.get()),
        (P_PGID, 1..) => Which::Group(id),
        (P_PIDFD, _) => Which::Process(process_behind(id)?.pid),
        _ => return Err(EINVAL),
    };
    let found = wait_for_child(which, flags, usage)?;
    user::write_optional(info, &found.map_or(Info::new(0, 0), |(child, event)| child.describe(event)))
}
