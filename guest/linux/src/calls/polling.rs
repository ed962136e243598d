//! `poll`, `select` and `epoll`.

use super::descriptors::add_anonymous;
use super::signals::with_mask;
use super::time_values::{Time, Timespec, from_milliseconds, wait_for};
use crate::devices::epoll::{Epoll, Event};
use crate::errno::*;
use crate::fs::{OpenFile, READABLE, WRITABLE};
use crate::memory::user;
use crate::{clock, process, wait};
use alloc::rc::Rc;
use alloc::vec::Vec;
use linux_raw_sys::general::*;
use pico_os::time::NEVER;
use zerocopy::{FromBytes, Immutable, IntoBytes};

const ALWAYS_REPORTED: u32 = POLLERR | POLLHUP | POLLNVAL;
/// What each of `select`'s three sets waits for.
const SET_EVENTS: [u32; 3] = [READABLE | POLLHUP | POLLERR, WRITABLE | POLLERR, POLLPRI];

/// Linux's `pollfd`.
#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct PollEntry {
    fd: i32,
    wanted: u16,
    ready: u16,
}

struct Watch {
    /// `None` for a descriptor that is not open.
    open: Option<Rc<OpenFile>>,
    wanted: u32,
}

impl Watch {
    fn ready(&self) -> u32 {
        self.open.as_ref().map_or(POLLNVAL, |open| open.file.readiness()) & self.wanted
    }
}

/// Repeats `attempt` until the timeout. Returns its result, and the deadline.
fn wait_ready<T>(
    timeout: u64,
    subscribe: impl FnMut(),
    mut attempt: impl FnMut() -> Result<T>,
) -> (Result<T>, u64) {
    wait_for(timeout, |deadline| match wait::retry(deadline, subscribe, &mut attempt) {
        // A program that polls in a loop must let its input come.
        Err(EAGAIN) if timeout == 0 => {
            wait::breathe();
            attempt()
        }
        outcome => outcome,
    })
}

/// Waits for any of the files. What is left of the timeout is written at `left`, unless that is 0.
fn wait_for_any<const UNIT: u64>(watches: &[Watch], timeout: u64, left: u64) -> Result {
    let subscribe = || {
        let notifiers = watches.iter().filter_map(|watch| watch.open.as_ref()?.file.notifier());
        notifiers.for_each(|notifier| notifier.subscribe());
    };
    let (outcome, deadline) =
        wait_ready(timeout, subscribe, || require(watches.iter().any(|watch| watch.ready() != 0), EAGAIN));
    if left != 0 && timeout != 0 && deadline != NEVER {
        // As on Linux, a timeout that can't be written is no error.
        let _ = user::write(left, &Time::<UNIT>::new(deadline.saturating_sub(clock::monotonic())));
    }
    outcome.or_else(|errno| require(errno == EAGAIN, errno))
}

fn poll_for(address: u64, count: u32, timeout: u64, left: u64) -> Result<usize> {
    require(u64::from(count) <= process::this().limit(RLIMIT_NOFILE), EINVAL)?;
    let mut entries: Vec<PollEntry> = user::read_array(address, count as usize)?;
    let watch = |entry: &PollEntry| Watch {
        open: process::any_file(entry.fd).ok(),
        wanted: if entry.fd < 0 { 0 } else { u32::from(entry.wanted) | ALWAYS_REPORTED },
    };
    let watches: Vec<Watch> = entries.iter().map(watch).collect();
    wait_for_any::<1>(&watches, timeout, left)?;
    for (entry, watch) in entries.iter_mut().zip(&watches) {
        entry.ready = watch.ready() as u16;
    }
    user::write(address, &entries[..])?;
    Ok(entries.iter().filter(|entry| entry.ready != 0).count())
}

pub fn poll(address: u64, count: u32, timeout: i32) -> Result<usize> {
    poll_for(address, count, from_milliseconds(timeout), 0)
}

pub fn ppoll(address: u64, count: u32, timeout: u64, mask: u64) -> Result<usize> {
    let duration = Timespec::read_timeout(timeout)?;
    with_mask(mask, || poll_for(address, count, duration, timeout))
}

fn select_in<const UNIT: u64>(count: i32, addresses: [u64; 3], timeout: u64) -> Result<usize> {
    let count = u64::try_from(count).map_err(|_| EINVAL)?.min(process::this().limit(RLIMIT_NOFILE).max(1024))
        as usize;
    let words = count.div_ceil(64);
    let mut sets: [Vec<u64>; 3] = Default::default();
    for (set, address) in sets.iter_mut().zip(addresses) {
        *set = if address == 0 { alloc::vec![0; words] } else { user::read_array(address, words)? };
    }
    let has = |set: &[u64], fd: usize| set[fd / 64] >> (fd % 64) & 1 != 0;
    let mut descriptors = Vec::new();
    let mut watches = Vec::new();
    for fd in (0..count).filter(|&fd| sets.iter().any(|set| has(set, fd))) {
        let wanted = sets
            .iter()
            .zip(SET_EVENTS)
            .filter(|(set, _)| has(set, fd))
            .fold(0, |all, (_, events)| all | events);
        watches.push(Watch { open: Some(process::file(fd as i32)?), wanted });
        descriptors.push(fd);
    }
    wait_for_any::<UNIT>(&watches, Time::<UNIT>::read_timeout(timeout)?, timeout)?;
    let ready: Vec<u32> = watches.iter().map(Watch::ready).collect();
    let mut total = 0;
    for ((set, events), address) in sets.iter().zip(SET_EVENTS).zip(addresses) {
        let mut result = alloc::vec![0u64; words];
        for (&fd, _) in
            descriptors.iter().zip(&ready).filter(|&(&fd, ready)| has(set, fd) && ready & events != 0)
        {
            result[fd / 64] |= 1 << (fd % 64);
            total += 1;
        }
        if address != 0 {
            user::write(address, &result[..])?;
        }
    }
    Ok(total)
}

pub fn select(count: i32, readable: u64, writable: u64, exceptional: u64, timeout: u64) -> Result<usize> {
    select_in::<1000>(count, [readable, writable, exceptional], timeout)
}

/// `mask` leads to the mask's address, and its size.
pub fn pselect(
    count: i32,
    readable: u64,
    writable: u64,
    exceptional: u64,
    timeout: u64,
    mask: u64,
) -> Result<usize> {
    with_mask(user::read_optional(mask)?.unwrap_or(0), || {
        select_in::<1>(count, [readable, writable, exceptional], timeout)
    })
}

pub fn epoll_create(size: i32) -> Result<i32> {
    require(size > 0, EINVAL)?;
    epoll_create1(0)
}

pub fn epoll_create1(flags: u32) -> Result<i32> {
    require(flags & !EPOLL_CLOEXEC == 0, EINVAL)?;
    add_anonymous("eventpoll", Rc::new(Epoll::default()), flags)
}

pub fn epoll_ctl(epoll: i32, operation: u32, fd: i32, event: u64) -> Result {
    let epoll = process::file(epoll)?;
    let open = process::file(fd)?;
    require(open.file.notifier().is_some(), EPERM)?;
    let epoll = epoll.shared_kind::<Epoll>().ok_or(EINVAL)?;
    match operation {
        EPOLL_CTL_ADD => epoll.add(fd, &open, user::read(event)?),
        EPOLL_CTL_MOD => epoll.modify(fd, &open, user::read(event)?),
        EPOLL_CTL_DEL => epoll.remove(fd, &open),
        _ => Err(EINVAL),
    }
}

fn wait_for_events(fd: i32, out: u64, most: i32, timeout: u64, mask: u64) -> Result<usize> {
    require(most > 0, EINVAL)?;
    let open = process::file(fd)?;
    let epoll = open.kind::<Epoll>().ok_or(EINVAL)?;
    let subscribe = || _ = open.file.notifier().inspect(|notifier| notifier.subscribe());
    let events: Vec<Event> =
        with_mask(mask, || match wait_ready(timeout, subscribe, || epoll.take_events(most as usize)).0 {
            Err(EAGAIN) => Ok(Vec::new()),
            outcome => outcome,
        })?;
    user::write(out, &events[..])?;
    Ok(events.len())
}

pub fn epoll_pwait(fd: i32, out: u64, most: i32, timeout: i32, mask: u64) -> Result<usize> {
    wait_for_events(fd, out, most, from_milliseconds(timeout), mask)
}

pub fn epoll_pwait2(fd: i32, out: u64, most: i32, timeout: u64, mask: u64) -> Result<usize> {
    wait_for_events(fd, out, most, Timespec::read_timeout(timeout)?, mask)
}
