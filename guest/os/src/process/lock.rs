//! A value that tasks take turns with, even across their waits.

use crate::event_loop::{self, tasks};
use crate::time::NEVER;
use alloc::rc::Rc;
use core::cell::{Cell, UnsafeCell};
use core::ops::{Deref, DerefMut};

/// One task's handle on a shared value. Its first use takes the value, waiting if another handle has that. The handle
/// keeps the value until [`release`](Self::release).
pub struct Lock<T> {
    shared: Rc<Shared<T>>,
    is_held: Cell<bool>,
}

struct Shared<T> {
    value: UnsafeCell<T>,
    is_taken: Cell<bool>,
    /// A handle has found the value taken, and must be woken when that ends.
    is_wanted: Cell<bool>,
}

impl<T> Lock<T> {
    pub fn new(value: T) -> Self {
        let value = UnsafeCell::new(value);
        let shared = Shared { value, is_taken: Cell::new(false), is_wanted: Cell::new(false) };
        Self { shared: Rc::new(shared), is_held: Cell::new(false) }
    }

    #[inline]
    pub fn release(&mut self) {
        if self.is_held.replace(false) {
            self.shared.is_taken.set(false);
            if self.shared.is_wanted.replace(false) {
                tasks::notify_waiters();
            }
        }
    }

    /// Uses the value and releases it. Returns `None` if another handle has it; its release wakes the event loop.
    pub fn try_with<R>(&mut self, work: impl FnOnce(&mut T) -> R) -> Option<R> {
        if !self.try_acquire() {
            return None;
        }
        let outcome = work(self);
        self.release();
        Some(outcome)
    }

    #[inline]
    fn acquire(&self) {
        if !self.try_acquire() {
            self.await_turn();
        }
    }

    #[cold]
    fn await_turn(&self) {
        event_loop::wait_until(NEVER, || self.try_acquire());
    }

    fn try_acquire(&self) -> bool {
        if !self.is_held.get() && self.shared.is_taken.replace(true) {
            self.shared.is_wanted.set(true);
            return false;
        }
        self.is_held.set(true);
        true
    }
}

impl<T> Clone for Lock<T> {
    fn clone(&self) -> Self {
        Self { shared: self.shared.clone(), is_held: Cell::new(false) }
    }
}

impl<T> Deref for Lock<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.acquire();
        // SAFETY: only this handle holds the value, and it can't be released while the result borrows it.
        unsafe { &*self.shared.value.get() }
    }
}

impl<T> DerefMut for Lock<T> {
    fn deref_mut(&mut self) -> &mut T {
        self.acquire();
        // SAFETY: only this handle holds the value, and the result is the handle's only borrow.
        unsafe { &mut *self.shared.value.get() }
    }
}

impl<T> Drop for Lock<T> {
    fn drop(&mut self) {
        self.release();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_that_one_handle_has_used_is_kept_from_others_until_its_release() {
        let mut first = Lock::new(1);
        let mut second = first.clone();
        *first += 1;
        assert_eq!(second.try_with(|value| *value), None);
        first.release();
        assert_eq!(second.try_with(|value| *value), Some(2));
    }
}
