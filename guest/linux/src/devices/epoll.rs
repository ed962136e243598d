//! The file of `epoll_create`. A wait costs as much as the files that have changed, however many are watched.

use super::bits;
use crate::errno::*;
use crate::fs::{File, OpenFile, READABLE};
use crate::wait::{Notifier, Watcher};
use alloc::collections::{BTreeMap, VecDeque};
use alloc::rc::{Rc, Weak};
use alloc::vec::Vec;
use core::cell::{Cell, RefCell};
use linux_raw_sys::general::*;
use zerocopy::{FromBytes, Immutable, IntoBytes};

const MAX_NESTING: usize = 4;
const FLAGS: u32 = EPOLLET | EPOLLONESHOT | EPOLLEXCLUSIVE | EPOLLWAKEUP;

/// Linux's `epoll_event`.
#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
#[repr(C, packed)]
pub struct Event {
    pub events: u32,
    pub data: u64,
}

#[derive(Default)]
pub struct Epoll {
    /// By descriptor, and then by open file.
    interests: RefCell<BTreeMap<(i32, usize), Rc<Interest>>>,
    /// Those that may be ready.
    candidates: RefCell<VecDeque<Weak<Interest>>>,
    notifier: Notifier,
}

struct Interest {
    this: Weak<Self>,
    epoll: Weak<Epoll>,
    open: Weak<OpenFile>,
    wanted: Cell<Event>,
    is_candidate: Cell<bool>,
}

impl Watcher for Interest {
    fn on_change(&self) {
        let Some(epoll) = self.epoll.upgrade() else { return };
        if !self.is_candidate.replace(true) {
            epoll.candidates.borrow_mut().push_back(self.this.clone());
        }
        epoll.notifier.notify();
    }
}

impl Interest {
    fn ready_events(&self) -> u32 {
        self.open.upgrade().map_or(0, |open| open.file.readiness() & self.wanted.get().events & !FLAGS)
    }

    fn want(&self, event: Event) {
        self.wanted.set(Event { events: event.events | EPOLLERR | EPOLLHUP, ..event });
        self.on_change();
    }
}

impl Epoll {
    pub fn add(self: &Rc<Self>, fd: i32, open: &Rc<OpenFile>, event: Event) -> Result {
        let notifier = open.file.notifier().ok_or(EPERM)?;
        if let Some(inner) = open.shared_kind::<Self>() {
            require(!Rc::ptr_eq(self, &inner), EINVAL)?;
            require(!inner.leads_to(self, MAX_NESTING), ELOOP)?;
        }
        let mut interests = self.interests.borrow_mut();
        require(!interests.contains_key(&(fd, open.identity())), EEXIST)?;
        // The files that had this descriptor before, and have been closed, are forgotten.
        interests
            .extract_if((fd, 0)..=(fd, usize::MAX), |_, interest| interest.open.strong_count() == 0)
            .for_each(drop);
        let interest = Rc::new_cyclic(|this| Interest {
            this: this.clone(),
            epoll: Rc::downgrade(self),
            open: Rc::downgrade(open),
            wanted: Cell::new(event),
            is_candidate: Cell::new(false),
        });
        notifier.watch(interest.this.clone());
        interest.want(event);
        interests.insert((fd, open.identity()), interest);
        Ok(())
    }

    pub fn modify(&self, fd: i32, open: &OpenFile, event: Event) -> Result {
        self.interests.borrow().get(&(fd, open.identity())).ok_or(ENOENT)?.want(event);
        Ok(())
    }

    pub fn remove(&self, fd: i32, open: &OpenFile) -> Result {
        self.interests.borrow_mut().remove(&(fd, open.identity())).map(drop).ok_or(ENOENT)
    }

    /// Whether this watches `other`, or nests more deeply than `depth`.
    fn leads_to(&self, other: &Rc<Self>, depth: usize) -> bool {
        let interests = self.interests.borrow();
        let mut nested =
            interests.values().filter_map(|interest| interest.open.upgrade()?.shared_kind::<Self>());
        nested.any(|inner| depth == 0 || Rc::ptr_eq(&inner, other) || inner.leads_to(other, depth - 1))
    }

    /// Fails with `EAGAIN` if there are none.
    pub fn take_events(&self, most: usize) -> Result<Vec<Event>> {
        let mut taken = Vec::new();
        let count = self.candidates.borrow().len();
        for _ in 0..count {
            if taken.len() == most {
                break;
            }
            let Some(interest) = self.candidates.borrow_mut().pop_front().and_then(|weak| weak.upgrade())
            else {
                continue;
            };
            let events = interest.ready_events();
            let wanted = interest.wanted.get();
            let stays = events != 0 && wanted.events & (EPOLLET | EPOLLONESHOT) == 0;
            interest.is_candidate.set(stays);
            if stays {
                self.candidates.borrow_mut().push_back(interest.this.clone());
            }
            if events != 0 {
                taken.push(Event { events, data: wanted.data });
                if wanted.events & EPOLLONESHOT != 0 {
                    interest.wanted.set(Event { events: 0, ..wanted });
                }
            }
        }
        if taken.is_empty() { Err(EAGAIN) } else { Ok(taken) }
    }
}

impl File for Epoll {
    fn readiness(&self) -> u32 {
        let candidates: Vec<Rc<Interest>> =
            self.candidates.borrow().iter().filter_map(Weak::upgrade).collect();
        bits([(candidates.iter().any(|interest| interest.ready_events() != 0), READABLE)])
    }

    fn notifier(&self) -> Option<&Notifier> {
        Some(&self.notifier)
    }
}
