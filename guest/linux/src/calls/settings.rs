//! A process's limits and scheduling, and what it may learn of the machine.

use super::time_values::Timespec;
use crate::errno::*;
use crate::memory::user;
use crate::proc::MEMORY_SIZE;
use crate::process::limits::Limit;
use crate::process::{self, Pid, Scheduling, signal, table};
use crate::{clock, random, repeatable, startup};
use alloc::rc::Rc;
use core::cell::Cell;
use linux_raw_sys::general::*;
use linux_raw_sys::prctl::*;
use pico_os::time::{MILLISECOND, SECOND};
use zerocopy::{FromBytes, FromZeros, Immutable, IntoBytes};

const NAME_SIZE: usize = 16;
const TIME_SLICE: u64 = 10 * MILLISECOND;
const TIMER_SLACK: u64 = 50_000;
const MAX_RANDOM: usize = 32 << 20;

/// Linux's `struct sysinfo`.
#[derive(FromZeros, IntoBytes, Immutable)]
#[repr(C)]
struct SystemInfo {
    uptime: u64,
    loads: [u64; 3],
    total_memory: u64,
    free_memory: u64,
    other_memory: [u64; 4],
    threads: u64,
    high_memory: [u64; 2],
    memory_unit: u64,
}

/// Linux's first `sched_attr`.
#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct SchedulingAttributes {
    size: u32,
    policy: u32,
    flags: u64,
    niceness: i32,
    priority: u32,
    deadlines: [u64; 3],
}

pub fn prlimit(pid: Pid, resource: u32, new: u64, old: u64) -> Result {
    let process = table::process_of(pid)?;
    let slot = process.limits.as_array_of_cells().get(resource as usize).ok_or(EINVAL)?;
    let previous = slot.get();
    if let Some(limit) = user::read_optional::<Limit>(new)? {
        require(limit.soft <= limit.hard, EINVAL)?;
        require(limit.hard <= previous.hard, EPERM)?;
        slot.set(limit);
    }
    user::write_optional(old, &previous)
}

pub fn prctl(option: u32, argument: u64) -> Result<u64> {
    let thread = process::current();
    let process = &thread.process;
    let mut settings = process.settings.get();
    match option {
        PR_SET_NAME => {
            let name = user::read_string(argument, NAME_SIZE)
                .or_else(|_| user::read_bytes(argument, NAME_SIZE - 1))?;
            thread.name.replace(name);
        }
        PR_GET_NAME => {
            let mut name = thread.name.borrow().clone();
            name.resize(NAME_SIZE, 0);
            user::write(argument, &name[..])?;
        }
        PR_SET_PDEATHSIG => {
            require(argument <= signal::LAST.into(), EINVAL)?;
            process.family.parent_death_signal.set(argument as u32);
        }
        PR_GET_PDEATHSIG => user::write(argument, &process.family.parent_death_signal.get())?,
        PR_SET_DUMPABLE if argument <= 1 => settings.is_not_dumpable = argument == 0,
        PR_GET_DUMPABLE => return Ok((!settings.is_not_dumpable).into()),
        PR_SET_NO_NEW_PRIVS if argument == 1 => settings.has_no_new_privileges = true,
        PR_GET_NO_NEW_PRIVS => return Ok(settings.has_no_new_privileges.into()),
        PR_SET_CHILD_SUBREAPER => settings.is_subreaper = argument != 0,
        PR_GET_CHILD_SUBREAPER => user::write(argument, &u32::from(settings.is_subreaper))?,
        PR_GET_TIMERSLACK => return Ok(TIMER_SLACK),
        PR_SET_TIMERSLACK | PR_GET_KEEPCAPS | PR_GET_SECCOMP => {}
        PR_CAPBSET_READ if argument <= CAP_LAST_CAP.into() => {}
        _ => return Err(EINVAL),
    }
    process.settings.set(settings);
    Ok(0)
}

/// Only Linux's own is supported.
pub fn personality(wanted: u32) -> Result {
    require(wanted == 0 || wanted == u32::MAX, EINVAL)
}

fn priority_target(which: u32, who: Pid) -> Result<Rc<Cell<Scheduling>>> {
    require(which <= PRIO_USER, EINVAL)?;
    if which == PRIO_USER || who == 0 {
        return Ok(process::current().scheduling.clone());
    }
    match table::thread(who) {
        Ok(thread) => Ok(thread.scheduling.clone()),
        Err(_) => Ok(table::process(who)?.last_scheduling.clone()),
    }
}

pub fn getpriority(which: u32, who: Pid) -> Result<i32> {
    Ok(20 - priority_target(which, who)?.get().niceness)
}

pub fn setpriority(which: u32, who: Pid, niceness: i32) -> Result {
    let target = priority_target(which, who)?;
    require(niceness >= target.get().niceness, EACCES)?;
    target.update(|scheduling| Scheduling { niceness: niceness.min(19), ..scheduling });
    Ok(())
}

fn scheduled(tid: Pid) -> Result<Rc<Cell<Scheduling>>> {
    require(tid >= 0, EINVAL)?;
    priority_target(PRIO_PROCESS, tid)
}

pub fn sched_getaffinity(pid: Pid, size: u32, out: u64) -> Result<usize> {
    require(size > 0 && size.is_multiple_of(8), EINVAL)?;
    table::process_of(pid)?;
    user::write(out, &1u64)?;
    Ok(size_of::<u64>())
}

pub fn sched_setaffinity(pid: Pid, size: u32, set: u64) -> Result {
    table::process_of(pid)?;
    require(size > 0 && user::read::<u8>(set)? & 1 != 0, EINVAL)
}

pub fn sched_getscheduler(pid: Pid) -> Result<u32> {
    if pid == process::INIT {
        return Ok(SCHED_NORMAL);
    }
    Ok(scheduled(pid)?.get().policy)
}

pub fn sched_setscheduler(pid: Pid, policy: u32, parameters: u64) -> Result {
    let target = scheduled(pid)?;
    match policy & !SCHED_RESET_ON_FORK {
        SCHED_NORMAL | SCHED_BATCH | SCHED_IDLE => sched_setparam(pid, parameters)?,
        SCHED_FIFO | SCHED_RR => return Err(EPERM),
        _ => return Err(EINVAL),
    }
    target.update(|scheduling| Scheduling { policy, ..scheduling });
    Ok(())
}

pub fn sched_getparam(pid: Pid, out: u64) -> Result {
    scheduled(pid)?;
    require(out != 0, EINVAL)?;
    user::write(out, &0i32)
}

pub fn sched_setparam(pid: Pid, parameters: u64) -> Result {
    scheduled(pid)?;
    require(user::read_optional::<i32>(parameters)? == Some(0), EINVAL)
}

pub fn sched_setattr(pid: Pid, address: u64) -> Result {
    let target = scheduled(pid)?;
    let SchedulingAttributes { policy, niceness, .. } = user::read(address)?;
    require(!matches!(policy, SCHED_FIFO | SCHED_RR | SCHED_DEADLINE), EPERM)?;
    require(matches!(policy, SCHED_NORMAL | SCHED_BATCH | SCHED_IDLE), EINVAL)?;
    require(niceness >= target.get().niceness, EPERM)?;
    target.set(Scheduling { policy, niceness: niceness.min(19) });
    Ok(())
}

pub fn sched_getattr(pid: Pid, out: u64, size: u32) -> Result {
    let Scheduling { policy, niceness } = scheduled(pid)?.get();
    let own_size = size_of::<SchedulingAttributes>() as u32;
    require(size >= own_size, EINVAL)?;
    let attributes =
        SchedulingAttributes { size: own_size, policy, niceness, ..SchedulingAttributes::new_zeroed() };
    user::write(out, &attributes)
}

/// `real_time` is the bound for the policies that have priorities.
pub fn priority_bound(policy: u32, real_time: u32) -> Result<u32> {
    match policy {
        SCHED_FIFO | SCHED_RR => Ok(real_time),
        SCHED_NORMAL | SCHED_BATCH | SCHED_IDLE | SCHED_DEADLINE => Ok(0),
        _ => Err(EINVAL),
    }
}

pub fn sched_rr_get_interval(pid: Pid, out: u64) -> Result {
    scheduled(pid)?;
    user::write(out, &Timespec::new(TIME_SLICE))
}

pub fn getcpu(cpu: u64, node: u64) -> Result {
    user::write_optional(cpu, &0u32)?;
    user::write_optional(node, &0u32)
}

pub fn sysinfo(out: u64) -> Result {
    let info = SystemInfo {
        uptime: clock::monotonic() / SECOND,
        total_memory: MEMORY_SIZE,
        free_memory: MEMORY_SIZE,
        threads: table::thread_count() as u64,
        memory_unit: 1,
        ..SystemInfo::new_zeroed()
    };
    user::write(out, &info)
}

pub fn getrandom(address: u64, length: usize, flags: u32) -> Result<usize> {
    require(flags & !(GRND_NONBLOCK | GRND_RANDOM | GRND_INSECURE) == 0, EINVAL)?;
    // With that flag, a program says that it wants no secret. Rust's hash tables do.
    let may_be_secret = length >= repeatable::SEED_LENGTH && flags & GRND_INSECURE == 0;
    if may_be_secret && repeatable::is_under_way() && !startup::is_expats_salt(address, length) {
        repeatable::before_unrepeatable()?;
    }
    user::with_bytes_mut(address, length.min(MAX_RANDOM), |out| {
        random::fill(out);
        Ok(out.len())
    })
}
