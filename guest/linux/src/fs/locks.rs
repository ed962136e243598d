//! Advisory locks on one file: those of `flock`, and those of `fcntl` on ranges.
//!
//! The container's processes are told apart here. To the host they are one holder, whose locks are the strongest that
//! any of them has.

use crate::contents::Contents;
use crate::errno::*;
use crate::range_map::{RangeMap, overlap};
use crate::wait::Notifier;
use alloc::rc::Rc;
use alloc::vec::Vec;
use core::cell::RefCell;
use core::ops::Range;
use pico_services::files::LockKind;

/// The end of a lock that covers the rest of its file, however that grows.
pub const END_OF_FILE: u64 = u64::MAX;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Owner {
    Process(i32),
    /// An open file, for a range.
    OpenFile(usize),
    /// An open file, for `flock`, whose locks meet only each other.
    Flock(usize),
}

#[derive(Default)]
pub struct Locks {
    holders: RefCell<Vec<Holder>>,
    /// The handle through which the host's locks are held.
    host: RefCell<Option<Rc<dyn Contents>>>,
    pub changes: Notifier,
}

struct Holder {
    owner: Owner,
    ranges: RangeMap<LockKind>,
}

pub struct Conflict {
    pub owner: Owner,
    pub range: Range<u64>,
    pub kind: LockKind,
}

impl Owner {
    fn is_flock(self) -> bool {
        matches!(self, Self::Flock(_))
    }
}

impl Locks {
    pub fn conflict(&self, owner: Owner, range: &Range<u64>, kind: LockKind) -> Option<Conflict> {
        let holders = self.holders.borrow();
        let mut others =
            holders.iter().filter(|other| other.owner != owner && other.owner.is_flock() == owner.is_flock());
        others.find_map(|other| {
            let mut held = other.ranges.within(range.clone());
            let (part, _) =
                held.find(|(_, held)| kind == LockKind::Exclusive || **held == LockKind::Exclusive)?;
            let (range, &kind) = other.ranges.get(part.start)?;
            Some(Conflict { owner: other.owner, range, kind })
        })
    }

    /// Fails with `EAGAIN` if another has the range. `open_on_host` is called if the host has yet to hear of a lock.
    pub fn set(
        &self,
        owner: Owner,
        range: Range<u64>,
        kind: LockKind,
        open_on_host: impl FnOnce() -> Result<Option<Rc<dyn Contents>>>,
    ) -> Result {
        if kind == LockKind::Unlock {
            self.release(owner, range);
            return Ok(());
        }
        require(self.conflict(owner, &range, kind).is_none(), EAGAIN)?;
        if self.holders.borrow().is_empty() {
            self.host.replace(open_on_host()?);
        }
        self.tell_host(owner, &range, kind)?;
        let mut holders = self.holders.borrow_mut();
        let index = holders.iter().position(|holder| holder.owner == owner).unwrap_or(holders.len());
        if index == holders.len() {
            holders.push(Holder { owner, ranges: RangeMap::new() });
        }
        holders[index].ranges.insert(range, kind);
        self.changes.notify();
        Ok(())
    }

    pub fn release(&self, owner: Owner, range: Range<u64>) {
        let mut holders = self.holders.borrow_mut();
        let Some(holder) = holders.iter_mut().find(|holder| holder.owner == owner) else { return };
        holder.ranges.remove(range.clone());
        holders.retain(|holder| !holder.ranges.is_empty());
        let mut still_held = RangeMap::new();
        for holder in holders.iter().filter(|holder| holder.owner.is_flock() == owner.is_flock()) {
            holder.ranges.iter().for_each(|(held, _)| still_held.insert(overlap(&held, &range), ()));
        }
        for freed in still_held.gaps(range) {
            if let Err(errno) = self.tell_host(owner, &freed, LockKind::Unlock) {
                log::warn!("the host kept a lock that a program gave up: error {}", errno.0);
            }
        }
        if holders.is_empty() {
            self.host.take();
        }
        self.changes.notify();
    }

    pub fn release_open_file(&self, identity: usize) {
        self.release(Owner::OpenFile(identity), 0..END_OF_FILE);
        self.release(Owner::Flock(identity), 0..END_OF_FILE);
    }

    /// Asks whether a program outside the container has a range, by taking for a moment what none inside has.
    pub fn conflict_on_host(
        &self,
        range: &Range<u64>,
        kind: LockKind,
        open_on_host: impl FnOnce() -> Result<Option<Rc<dyn Contents>>>,
    ) -> Result<Option<Conflict>> {
        let prober = Owner::OpenFile(0);
        if self.conflict(prober, range, LockKind::Exclusive).is_some() {
            return Ok(None);
        }
        let outcome = self.set(prober, range.clone(), kind, open_on_host);
        self.release(prober, range.clone());
        match outcome {
            Err(EAGAIN) => {
                Ok(Some(Conflict { owner: prober, range: range.clone(), kind: LockKind::Exclusive }))
            }
            _ => Ok(None),
        }
    }

    fn tell_host(&self, owner: Owner, range: &Range<u64>, kind: LockKind) -> Result {
        let length = if range.end == END_OF_FILE { 0 } else { range.end - range.start };
        let range = (!owner.is_flock()).then_some((range.start, length));
        self.host.borrow().as_ref().map_or(Ok(()), |host| host.lock(kind, range))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_is_free_once_its_owner_has_unlocked_it() {
        let locks = Locks::default();
        let set = |pid, range, kind| locks.set(Owner::Process(pid), range, kind, || Ok(None));
        set(1, 0..100, LockKind::Exclusive).unwrap();
        assert_eq!(set(2, 40..50, LockKind::Shared), Err(EAGAIN));
        set(1, 30..60, LockKind::Unlock).unwrap();
        assert_eq!(set(2, 40..50, LockKind::Shared), Ok(()));
        assert_eq!(set(2, 50..61, LockKind::Shared), Err(EAGAIN));
    }
}
