//! A process's table of descriptors.

use crate::errno::*;
use crate::fs::OpenFile;
use alloc::rc::Rc;
use alloc::vec::Vec;
use core::cell::{Cell, RefCell};

#[derive(Clone, Default)]
pub struct Descriptors {
    slots: RefCell<Vec<Option<Descriptor>>>,
    /// No slot below this one is free.
    first_free: Cell<usize>,
}

#[derive(Clone)]
pub struct Descriptor {
    pub open: Rc<OpenFile>,
    pub closes_on_exec: bool,
}

impl Descriptors {
    pub fn get(&self, fd: i32) -> Result<Descriptor> {
        self.slots.borrow().get(fd as usize).cloned().flatten().ok_or(EBADF)
    }

    /// Returns the lowest number from `least` on that is free, if that is below `limit`.
    pub fn free_number(&self, least: usize, limit: u64) -> Result<i32> {
        let slots = self.slots.borrow();
        let mut fd = least.max(self.first_free.get());
        while slots.get(fd).is_some_and(Option::is_some) {
            fd += 1;
        }
        if least <= self.first_free.get() {
            self.first_free.set(fd);
        }
        if (fd as u64) < limit { Ok(fd as i32) } else { Err(EMFILE) }
    }

    /// Returns what had that number before.
    pub fn set(&self, fd: i32, descriptor: Descriptor) -> Option<Descriptor> {
        let mut slots = self.slots.borrow_mut();
        if slots.len() <= fd as usize {
            slots.resize(fd as usize + 1, None);
        }
        slots[fd as usize].replace(descriptor)
    }

    pub fn take(&self, fd: i32) -> Result<Descriptor> {
        let taken = self.slots.borrow_mut().get_mut(fd as usize).and_then(Option::take).ok_or(EBADF)?;
        self.first_free.set(self.first_free.get().min(fd as usize));
        Ok(taken)
    }

    pub fn set_closes_on_exec(&self, fd: i32, closes_on_exec: bool) -> Result {
        let mut slots = self.slots.borrow_mut();
        slots.get_mut(fd as usize).and_then(Option::as_mut).ok_or(EBADF)?.closes_on_exec = closes_on_exec;
        Ok(())
    }

    pub fn numbers(&self) -> Vec<i32> {
        (0..).zip(self.slots.borrow().iter()).filter(|(_, slot)| slot.is_some()).map(|(fd, _)| fd).collect()
    }
}
