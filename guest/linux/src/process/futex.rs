//! The queues of threads that wait on a word of memory.

use super::Thread;
use crate::errno::*;
use crate::memory::{self, SpaceId, user};
use crate::wait;
use alloc::collections::{BTreeMap, VecDeque};
use alloc::rc::Rc;
use alloc::vec::Vec;
use core::cell::Cell;
use linux_raw_sys::general::{FUTEX_OWNER_DIED, FUTEX_TID_MASK, FUTEX_WAITERS, ROBUST_LIST_LIMIT};
use pico_os::Local;
use pico_os::tasks::{self, TaskId};
use zerocopy::FromBytes;

pub const ANY: u32 = u32::MAX;

static QUEUES: Local<BTreeMap<Key, VecDeque<Rc<Waiter>>>> = Local::new(BTreeMap::new());

/// Names a word, in the same way in every process that has it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Key {
    Private { space: SpaceId, address: u64 },
    Shared { object: usize, offset: u64 },
}

struct Waiter {
    task: TaskId,
    bits: u32,
    /// The queue that it is in, until it is woken.
    key: Cell<Option<Key>>,
}

/// Linux's `robust_list_head`.
#[derive(FromBytes)]
#[repr(C)]
struct RobustList {
    first: u64,
    futex_offset: u64,
    pending: u64,
}

pub fn key(address: u64, is_private: bool) -> Result<Key> {
    require(address.is_multiple_of(4), EINVAL)?;
    Ok(memory::with(|memory| match (!is_private).then(|| memory.shared_at(address)).flatten() {
        Some((object, offset)) => Key::Shared { object: Rc::as_ptr(&object).addr(), offset },
        None => Key::Private { space: memory.active_space(), address },
    }))
}

/// Waits to be woken with any of `bits`.
pub fn wait(key: Key, bits: u32, deadline: u64) -> Result {
    let waiter = Rc::new(Waiter { task: tasks::current(), bits, key: Cell::new(Some(key)) });
    QUEUES.with(|queues| queues.entry(key).or_default().push_back(waiter.clone()));
    let outcome = wait::retry(deadline, || {}, || require(waiter.key.get().is_none(), EAGAIN));
    if let Some(key) = waiter.key.get() {
        take(key, 1, |other| Rc::ptr_eq(other, &waiter));
    }
    outcome.map_err(|errno| if errno == EAGAIN { ETIMEDOUT } else { errno })
}

/// Returns how many it woke.
pub fn wake(key: Key, bits: u32, most: usize) -> usize {
    let woken = take(key, most, |waiter| waiter.bits & bits != 0);
    for waiter in &woken {
        waiter.key.set(None);
        tasks::unpark(waiter.task);
    }
    woken.len()
}

/// Returns how many it moved.
pub fn requeue(from: Key, to: Key, most: usize) -> usize {
    let moved = take(from, most, |_| true);
    for waiter in &moved {
        waiter.key.set(Some(to));
        QUEUES.with(|queues| queues.entry(to).or_default().push_back(waiter.clone()));
    }
    moved.len()
}

pub fn has_waiters(key: Key) -> bool {
    QUEUES.with(|queues| queues.contains_key(&key))
}

fn take(key: Key, most: usize, is_wanted: impl Fn(&Rc<Waiter>) -> bool) -> Vec<Rc<Waiter>> {
    QUEUES.with(|queues| {
        let mut taken = Vec::new();
        let Some(queue) = queues.get_mut(&key) else { return taken };
        while taken.len() < most
            && let Some(index) = queue.iter().position(&is_wanted)
        {
            taken.extend(queue.remove(index));
        }
        if queue.is_empty() {
            queues.remove(&key);
        }
        taken
    })
}

/// Tells those who wait for the current thread, or for its robust mutexes, that it is leaving its address space.
pub fn release(thread: &Thread) {
    // As on Linux, a list or a word that can't be reached is the program's own loss.
    let _ = release_robust_list(thread, thread.robust_list.take());
    let address = thread.clear_on_exit.take();
    if address != 0
        && user::write(address, &0u32).is_ok()
        && let Ok(key) = key(address, false)
    {
        wake(key, ANY, 1);
    }
}

fn release_robust_list(thread: &Thread, head: u64) -> Result {
    let Some(list) = user::read_optional::<RobustList>(head)? else { return Ok(()) };
    // The lowest bit of each link marks a mutex that inherits priority.
    let release = |entry: u64| release_mutex(thread, (entry & !1).wrapping_add(list.futex_offset));
    let mut entry = list.first;
    for _ in 0..ROBUST_LIST_LIMIT {
        if entry == head {
            break;
        }
        release(entry)?;
        entry = user::read(entry & !1)?;
    }
    if list.pending == 0 { Ok(()) } else { release(list.pending) }
}

fn release_mutex(thread: &Thread, address: u64) -> Result {
    let word: u32 = user::read(address)?;
    if word & FUTEX_TID_MASK == thread.tid.get() as u32 {
        user::write(address, &(word & FUTEX_WAITERS | FUTEX_OWNER_DIED))?;
        wake(key(address, false)?, ANY, 1);
    }
    Ok(())
}
