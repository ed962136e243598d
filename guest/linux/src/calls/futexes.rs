//! `futex`, and the list of robust mutexes.

use super::time_values::{Timespec, wait_for};
use crate::clock;
use crate::errno::*;
use crate::memory::user;
use crate::process::futex::{self, ANY, Key};
use crate::process::{self, Pid, table};
use linux_raw_sys::general::*;
use pico_os::time::NEVER;

const ROBUST_LIST_SIZE: u64 = 24;

/// `extra` is a timeout's address, or a second count.
pub fn futex(address: u64, operation: u32, value: u32, extra: u64, second: u64, third: u32) -> Result<usize> {
    let is_private = operation & FUTEX_PRIVATE_FLAG != 0;
    let is_wall = operation & FUTEX_CLOCK_REALTIME != 0;
    let key = futex::key(address, is_private)?;
    let check = |expected: u32| require(user::read::<u32>(address)? == expected, EAGAIN);
    match operation & !(FUTEX_PRIVATE_FLAG | FUTEX_CLOCK_REALTIME) {
        FUTEX_WAIT => {
            let timeout = Timespec::read_timeout(extra)?;
            let wait = |deadline| check(value).and_then(|()| futex::wait(key, ANY, deadline));
            if timeout == NEVER { wait(NEVER)? } else { wait_for(timeout, wait).0? }
        }
        FUTEX_WAIT_BITSET => {
            require(third != 0, EINVAL)?;
            let deadline = read_deadline(extra, is_wall)?;
            check(value)?;
            let is_timed = deadline != NEVER;
            futex::wait(key, third, deadline)
                .map_err(|errno| if errno == RESTART && is_timed { RESTART_UNLESS_HANDLED } else { errno })?;
        }
        FUTEX_WAKE => return Ok(futex::wake(key, ANY, value.max(1) as usize)),
        FUTEX_WAKE_BITSET => {
            return require(third != 0, EINVAL).map(|()| futex::wake(key, third, value.max(1) as usize));
        }
        command @ (FUTEX_REQUEUE | FUTEX_CMP_REQUEUE) => {
            let target = futex::key(second, is_private)?;
            if command == FUTEX_CMP_REQUEUE {
                check(third)?;
            }
            return Ok(
                futex::wake(key, ANY, value as usize) + futex::requeue(key, target, extra as u32 as usize)
            );
        }
        FUTEX_WAKE_OP => {
            let target = futex::key(second, is_private)?;
            let also =
                if apply(second, third)? { futex::wake(target, ANY, extra as u32 as usize) } else { 0 };
            return Ok(futex::wake(key, ANY, value as usize) + also);
        }
        FUTEX_LOCK_PI => lock(address, key, Some(read_deadline(extra, true)?))?,
        FUTEX_LOCK_PI2 => lock(address, key, Some(read_deadline(extra, is_wall)?))?,
        FUTEX_TRYLOCK_PI => lock(address, key, None)?,
        FUTEX_UNLOCK_PI => {
            require(
                user::read::<u32>(address)? & FUTEX_TID_MASK == process::current().tid.get() as u32,
                EPERM,
            )?;
            // With waiters, the word stays nonzero, so that the next to lock it comes here too.
            user::write(address, &if futex::has_waiters(key) { FUTEX_WAITERS } else { 0 })?;
            futex::wake(key, ANY, 1);
        }
        _ => return Err(ENOSYS),
    }
    Ok(0)
}

fn read_deadline(address: u64, is_wall: bool) -> Result<u64> {
    let deadline = Timespec::read_timeout(address)?;
    Ok(if is_wall && deadline != NEVER { clock::monotonic_of(deadline) } else { deadline })
}

/// Takes a mutex that would inherit priority. All threads have the same, so it is only a mutex.
fn lock(address: u64, key: Key, deadline: Option<u64>) -> Result {
    let thread = process::current();
    let tid = thread.tid.get() as u32;
    loop {
        let word: u32 = user::read(address)?;
        let owner = word & FUTEX_TID_MASK;
        require(owner != tid, EDEADLK)?;
        if owner == 0 {
            let waiters = if futex::has_waiters(key) { FUTEX_WAITERS } else { 0 };
            return user::write(address, &(word & FUTEX_OWNER_DIED | waiters | tid));
        }
        table::thread(owner as Pid)?;
        let deadline = deadline.ok_or(EAGAIN)?;
        user::write(address, &(word | FUTEX_WAITERS))?;
        futex::wait(key, ANY, deadline)
            .map_err(|errno| if errno == RESTART { RESTART_ALWAYS } else { errno })?;
    }
}

/// Carries out `FUTEX_WAKE_OP`'s change. Returns whether its comparison holds.
fn apply(address: u64, encoded: u32) -> Result<bool> {
    let twelve_bits = |shift: u32| (encoded << (20 - shift)) as i32 >> 20;
    let operand =
        if encoded >> 28 & FUTEX_OP_OPARG_SHIFT != 0 { 1 << (twelve_bits(12) & 31) } else { twelve_bits(12) };
    let old: i32 = user::read(address)?;
    let new = match encoded >> 28 & !FUTEX_OP_OPARG_SHIFT {
        FUTEX_OP_SET => operand,
        FUTEX_OP_ADD => old.wrapping_add(operand),
        FUTEX_OP_OR => old | operand,
        FUTEX_OP_ANDN => old & !operand,
        FUTEX_OP_XOR => old ^ operand,
        _ => return Err(ENOSYS),
    };
    user::write(address, &new)?;
    let order = old.cmp(&twelve_bits(0));
    Ok(match encoded >> 24 & 15 {
        FUTEX_OP_CMP_EQ => order.is_eq(),
        FUTEX_OP_CMP_NE => order.is_ne(),
        FUTEX_OP_CMP_LT => order.is_lt(),
        FUTEX_OP_CMP_LE => order.is_le(),
        FUTEX_OP_CMP_GT => order.is_gt(),
        FUTEX_OP_CMP_GE => order.is_ge(),
        _ => return Err(ENOSYS),
    })
}

pub fn set_robust_list(head: u64, size: u64) -> Result {
    require(size == ROBUST_LIST_SIZE, EINVAL)?;
    process::current().robust_list.set(head);
    Ok(())
}

pub fn get_robust_list(tid: Pid, head: u64, size: u64) -> Result {
    let thread = if tid == 0 { process::current() } else { table::thread(tid)? };
    user::write(size, &ROBUST_LIST_SIZE)?;
    user::write(head, &thread.robust_list.get())
}
