//! Who a process is: its ids, its group and session, its user, and its machine.

use crate::errno::*;
use crate::fs::USER;
use crate::memory::user;
use crate::proc::{HOST_NAME, RELEASE};
use crate::process::{self, Pid, Session, table};
use alloc::rc::Rc;

const UNCHANGED: u32 = u32::MAX;
const CAPABILITY_VERSION: u32 = 0x2008_0522;
const NAME_FIELD: usize = 65;

pub fn getpid() -> Result<Pid> {
    Ok(process::current().process.pid)
}

pub fn gettid() -> Result<Pid> {
    Ok(process::current().tid.get())
}

pub fn getppid() -> Result<Pid> {
    Ok(process::this().parent_pid())
}

pub fn getpgid(pid: Pid) -> Result<Pid> {
    Ok(table::process_of(pid)?.group.get())
}

pub fn getsid(pid: Pid) -> Result<Pid> {
    Ok(table::process_of(pid)?.session().id)
}

pub fn setpgid(pid: Pid, group: Pid) -> Result {
    require(group >= 0, EINVAL)?;
    let caller = process::this();
    let target = table::process_of(pid)?;
    let session = caller.session();
    if !Rc::ptr_eq(&caller, &target) {
        require(target.parent_pid() == caller.pid, ESRCH)?;
        require(target.session().id == session.id, EPERM)?;
        require(!target.family.has_executed.get(), EACCES)?;
    }
    require(target.pid != session.id, EPERM)?;
    let group = if group == 0 { target.pid } else { group };
    let exists = || {
        table::processes().iter().any(|other| other.group.get() == group && other.session().id == session.id)
    };
    require(group == target.pid || exists(), EPERM)?;
    target.group.set(group);
    Ok(())
}

pub fn setsid() -> Result<Pid> {
    let process = process::this();
    require(!process::send_to_group(process.pid, None), EPERM)?;
    process.session.replace(Session::new(process.pid));
    process.group.set(process.pid);
    Ok(process.pid)
}

pub fn get_id() -> Result<u32> {
    Ok(USER)
}

pub fn get_ids(real: u64, effective: u64, saved: u64) -> Result {
    [real, effective, saved].into_iter().try_for_each(|address| user::write(address, &USER))
}

pub fn set_ids(real: u32, effective: u32, saved: u32) -> Result {
    require([real, effective, saved].iter().all(|&id| id == USER || id == UNCHANGED), EPERM)
}

pub fn getgroups(capacity: i32, out: u64) -> Result<u32> {
    require(capacity >= 0, EINVAL)?;
    if capacity > 0 {
        user::write(out, &USER)?;
    }
    Ok(1)
}

/// No process has any capability.
pub fn capget(header: u64, out: u64) -> Result {
    if user::read::<u32>(header)? != CAPABILITY_VERSION {
        user::write(header, &CAPABILITY_VERSION)?;
        return require(out == 0, EINVAL);
    }
    user::write_optional(out, &[0u32; 6])
}

pub fn uname(out: u64) -> Result {
    let fields = ["Linux", HOST_NAME, RELEASE, "Picodesk", "x86_64", "(none)"].map(|text| {
        let mut field = [0u8; NAME_FIELD];
        field[..text.len()].copy_from_slice(text.as_bytes());
        field
    });
    user::write(out, &fields)
}
