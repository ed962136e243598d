//! The calls about signals.

use super::descriptors::add_anonymous;
use super::time_values::{Timespec, wait_for};
use crate::devices::counters::SignalFile;
use crate::errno::*;
use crate::memory::user;
use crate::process::signal::{Action, AlternateStack, Info, LAST, UNBLOCKABLE, bit};
use crate::process::{self, INIT, Pid, delivery, table};
use crate::wait;
use alloc::rc::Rc;
use linux_raw_sys::general::*;
use pico_os::time::NEVER;

fn check_set_size(size: usize) -> Result {
    require(size == size_of::<u64>(), EINVAL)
}

pub fn sigaction(signal: u32, new: u64, old: u64, set_size: usize) -> Result {
    check_set_size(set_size)?;
    require((1..=LAST).contains(&signal), EINVAL)?;
    let process = process::this();
    let previous = process.action(signal);
    if let Some(action) = user::read_optional::<Action>(new)? {
        require(bit(signal) & UNBLOCKABLE == 0, EINVAL)?;
        process.actions.borrow_mut()[signal as usize - 1] =
            Action { mask: action.mask & !UNBLOCKABLE, ..action };
        if action.ignores(signal) {
            process.discard_pending(bit(signal));
        }
    }
    user::write_optional(old, &previous)
}

pub fn sigprocmask(how: u32, new: u64, old: u64, set_size: usize) -> Result {
    check_set_size(set_size)?;
    let thread = process::current();
    let previous = thread.mask.get();
    if let Some(set) = user::read_optional::<u64>(new)? {
        thread.set_mask(match how {
            SIG_BLOCK => previous | set,
            SIG_UNBLOCK => previous & !set,
            SIG_SETMASK => set,
            _ => return Err(EINVAL),
        });
    }
    user::write_optional(old, &previous)
}

/// Waits with the mask at `address`, if that isn't 0. A signal that ends the wait is handled under that mask.
pub fn with_mask<T>(address: u64, wait: impl FnOnce() -> Result<T>) -> Result<T> {
    let Some(mask) = user::read_optional::<u64>(address)? else { return wait() };
    let thread = process::current();
    let previous = thread.mask.get();
    thread.set_mask(mask);
    let outcome = wait();
    if matches!(outcome, Err(RESTART_UNLESS_HANDLED)) {
        thread.saved_mask.set(Some(previous));
    } else {
        thread.set_mask(previous);
    }
    outcome
}

pub fn sigreturn() -> Result<u64> {
    let thread = process::current();
    delivery::leave_handler(&thread).inspect_err(|_| thread.process.end(SIGSEGV as i32))
}

pub fn sigpending(out: u64) -> Result {
    let thread = process::current();
    user::write(out, &(thread.all_pending() & thread.mask.get()))
}

pub fn pause() -> Result {
    wait::retry(NEVER, || {}, || Err::<(), _>(EAGAIN)).map_err(|_| RESTART_UNLESS_HANDLED)
}

pub fn sigsuspend(mask: u64, set_size: usize) -> Result {
    check_set_size(set_size)?;
    require(mask != 0, EFAULT)?;
    with_mask(mask, pause)
}

pub fn sigtimedwait(set: u64, out: u64, timeout: u64, set_size: usize) -> Result<u32> {
    check_set_size(set_size)?;
    let wanted = user::read::<u64>(set)? & !UNBLOCKABLE;
    let thread = process::current();
    let wait =
        |deadline| thread.process.signalled.retry(deadline, || thread.take_signal(wanted).ok_or(EAGAIN));
    let info = wait_for(Timespec::read_timeout(timeout)?, wait).0?;
    thread.check_signals();
    user::write_optional(out, &info)?;
    Ok(info.signal)
}

pub fn sigaltstack(new: u64, old: u64) -> Result {
    let thread = process::current();
    let pointer = thread.context.borrow().registers.rsp;
    let previous = thread.alternate_stack.get();
    if let Some(stack) = user::read_optional::<AlternateStack>(new)? {
        require(!previous.contains(pointer), EPERM)?;
        match stack.flags & !SS_AUTODISARM {
            SS_DISABLE => _ = thread.alternate_stack.take(),
            0 | SS_ONSTACK => {
                require(stack.size >= MINSIGSTKSZ.into(), ENOMEM)?;
                thread.alternate_stack.set(stack);
            }
            _ => return Err(EINVAL),
        }
    }
    user::write_optional(old, &previous.as_seen_from(pointer))
}

/// Gives `None` for signal 0, which only asks whether the target exists.
fn own_signal(signal: u32, code: i32) -> Result<Option<Info>> {
    require(signal <= LAST, EINVAL)?;
    Ok((signal != 0).then(|| Info::from_process(signal, code, process::this().pid)))
}

pub fn kill(pid: Pid, signal: u32) -> Result {
    let info = own_signal(signal, SI_USER as i32)?;
    let own = process::this();
    match pid {
        INIT => Err(EPERM),
        2.. => table::process_of(pid).map(|target| _ = info.inspect(|&info| target.send_or_drop(info))),
        -1 => {
            let mut others = table::processes();
            others.retain(|other| other.pid != own.pid);
            info.inspect(|&info| others.iter().for_each(|other| other.send_or_drop(info)));
            require(!others.is_empty(), ESRCH)
        }
        0 => require(process::send_to_group(own.group.get(), info), ESRCH),
        _ => require(process::send_to_group(pid.wrapping_neg(), info), ESRCH),
    }
}

fn send_to_thread(pid: Option<Pid>, tid: Pid, info: Option<Info>) -> Result {
    require(tid > 0 && pid.is_none_or(|pid| pid > 0), EINVAL)?;
    let thread = table::thread(tid)?;
    require(pid.is_none_or(|pid| pid == thread.process.pid), ESRCH)?;
    info.map_or(Ok(()), |info| thread.send(info))
}

pub fn tgkill(pid: Option<Pid>, tid: Pid, signal: u32) -> Result {
    send_to_thread(pid, tid, own_signal(signal, SI_TKILL)?)
}

fn read_queued(target: Pid, signal: u32, address: u64) -> Result<Option<Info>> {
    let info: Info = user::read(address)?;
    require(signal <= LAST, EINVAL)?;
    require(info.code < 0 && info.code != SI_TKILL || target == process::this().pid, EPERM)?;
    Ok((signal != 0).then_some(Info { signal, ..info }))
}

pub fn sigqueueinfo(pid: Pid, signal: u32, info: u64) -> Result {
    let info = read_queued(pid, signal, info)?;
    let target = table::process(pid)?;
    info.map_or(Ok(()), |info| target.send(info))
}

pub fn tgsigqueueinfo(pid: Pid, tid: Pid, signal: u32, info: u64) -> Result {
    send_to_thread(Some(pid), tid, read_queued(pid, signal, info)?)
}

pub fn pidfd_send_signal(fd: i32, signal: u32, info: u64, flags: u32) -> Result {
    require(flags == 0, EINVAL)?;
    let target = super::waiting::process_behind(fd)?;
    require(table::process(target.pid).is_ok_and(|found| Rc::ptr_eq(&found, &target)), ESRCH)?;
    if info == 0 { kill(target.pid, signal) } else { sigqueueinfo(target.pid, signal, info) }
}

pub fn signalfd4(fd: i32, mask: u64, set_size: usize, flags: u32) -> Result<i32> {
    check_set_size(set_size)?;
    let mask = user::read::<u64>(mask)? & !UNBLOCKABLE;
    if fd == -1 {
        return add_anonymous("signalfd", Rc::new(SignalFile::new(mask)), flags);
    }
    process::file(fd)?.kind::<SignalFile>().ok_or(EINVAL)?.mask.set(mask);
    Ok(fd)
}
