//! Timers on the monotonic clock. The event loop runs those that are due.

use crate::clock;
use alloc::boxed::Box;
use alloc::collections::BTreeMap;
use alloc::rc::{Rc, Weak};
use core::cell::Cell;
use pico_os::Local;
use pico_os::time::NEVER;

/// By deadline, and then by address.
static ARMED: Local<BTreeMap<(u64, usize), Weak<Timer>>> = Local::new(BTreeMap::new());

pub struct Timer {
    deadline: Cell<u64>,
    interval: Cell<u64>,
    /// Is told how many times the timer has expired since it was last called.
    action: Box<dyn Fn(u64)>,
}

/// A timer's state, as a program sees it. With nothing remaining, it is off.
#[derive(Clone, Copy, Default)]
pub struct Setting {
    pub interval: u64,
    pub remaining: u64,
}

impl Timer {
    pub fn new(action: impl Fn(u64) + 'static) -> Rc<Self> {
        Rc::new(Self { deadline: Cell::new(NEVER), interval: Cell::new(0), action: Box::new(action) })
    }

    pub fn set(self: &Rc<Self>, deadline: u64, interval: u64) {
        self.disarm();
        self.deadline.set(deadline);
        self.interval.set(interval);
        if deadline != NEVER {
            ARMED.with(|armed| armed.insert(self.key(), Rc::downgrade(self)));
        }
    }

    pub fn setting(self: &Rc<Self>) -> Setting {
        let now = clock::monotonic();
        self.run_if_due(now);
        let remaining = if self.deadline.get() == NEVER { 0 } else { self.deadline.get() - now };
        Setting { interval: self.interval.get(), remaining }
    }

    pub fn run_if_due(self: &Rc<Self>, now: u64) {
        let Some(lateness) = now.checked_sub(self.deadline.get()) else { return };
        let interval = self.interval.get();
        let count = 1 + lateness.checked_div(interval).unwrap_or(0);
        let next = if interval == 0 { NEVER } else { self.deadline.get().saturating_add(count * interval) };
        self.set(next, interval);
        (self.action)(count);
    }

    fn key(&self) -> (u64, usize) {
        (self.deadline.get(), core::ptr::from_ref(self).addr())
    }

    fn disarm(&self) {
        ARMED.with(|armed| armed.remove(&self.key()));
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        self.disarm();
    }
}

/// Runs the timers that are due, and returns when the next will be.
pub fn poll() -> u64 {
    let first = || ARMED.with(|armed| armed.first_key_value().and_then(|(_, timer)| timer.upgrade()));
    if first().is_none() {
        return NEVER;
    }
    let now = clock::monotonic();
    while let Some(timer) = first() {
        if timer.deadline.get() > now {
            return timer.deadline.get();
        }
        timer.run_if_due(now);
    }
    NEVER
}
