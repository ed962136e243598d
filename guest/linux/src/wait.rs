//! How a thread waits: for a change in some object, for a deadline, or for a signal.

use crate::clock;
use crate::errno::*;
use alloc::rc::Weak;
use alloc::vec::Vec;
use core::cell::RefCell;
use pico_os::tasks::{self, TaskId};
use pico_os::time::{MILLISECOND, NEVER};
use pico_os::{Local, event_loop};

/// By task: whether it has a signal to take, or has been told to stop or to end.
static INTERRUPTED: Local<Vec<bool>> = Local::new(Vec::new());
/// When [`breathe`] last turned the event loop.
static LAST_TURN: Local<u64> = Local::new(0);

/// Tells of changes in one object.
#[derive(Default)]
pub struct Notifier {
    /// Each is woken once. It may have stopped waiting, and is then woken for nothing.
    waiters: RefCell<Vec<TaskId>>,
    watchers: RefCell<Vec<Weak<dyn Watcher>>>,
}

/// Hears of every change, for as long as it lives.
pub trait Watcher {
    fn on_change(&self);
}

impl Notifier {
    /// Has the next change wake the current task.
    pub fn subscribe(&self) {
        let task = tasks::current();
        let mut waiters = self.waiters.borrow_mut();
        if !waiters.contains(&task) {
            waiters.push(task);
        }
    }

    pub fn watch(&self, watcher: Weak<dyn Watcher>) {
        let mut watchers = self.watchers.borrow_mut();
        watchers.retain(|watcher| watcher.strong_count() > 0);
        watchers.push(watcher);
    }

    pub fn notify(&self) {
        for task in self.waiters.borrow_mut().drain(..) {
            tasks::unpark(task);
        }
        for watcher in self.watchers.borrow().iter().filter_map(Weak::upgrade) {
            watcher.on_change();
        }
    }

    /// Repeats `attempt` after each change, for as long as it fails with `EAGAIN`. At the deadline, that is the result.
    pub fn retry<T>(&self, deadline: u64, attempt: impl FnMut() -> Result<T>) -> Result<T> {
        retry(deadline, || self.subscribe(), attempt)
    }
}

/// Like [`Notifier::retry`], for any number of objects.
pub fn retry<T>(
    deadline: u64,
    mut subscribe: impl FnMut(),
    mut attempt: impl FnMut() -> Result<T>,
) -> Result<T> {
    loop {
        match attempt() {
            Err(EAGAIN) => {}
            outcome => return outcome,
        }
        if has_passed(deadline) {
            return Err(EAGAIN);
        }
        if is_interrupted() {
            return Err(RESTART);
        }
        subscribe();
        tasks::park(deadline);
    }
}

pub fn has_passed(deadline: u64) -> bool {
    deadline == 0 || deadline != NEVER && clock::monotonic() >= deadline
}

pub fn deadline_after(duration: u64) -> u64 {
    if duration == 0 { 0 } else { clock::monotonic().saturating_add(duration) }
}

pub fn is_interrupted() -> bool {
    let task = tasks::current();
    INTERRUPTED.with(|flags| flags.get(task.index()) == Some(&true))
}

pub fn set_interrupted(task: TaskId, is_interrupted: bool) {
    INTERRUPTED.with(|flags| {
        if flags.len() <= task.index() {
            flags.resize(task.index() + 1, false);
        }
        flags[task.index()] = is_interrupted;
    });
    if is_interrupted {
        tasks::unpark(task);
    }
}

/// Lets the rest of the container move, for a thread that polls instead of waiting.
pub fn breathe() {
    let now = clock::monotonic();
    if now >= LAST_TURN.get() + MILLISECOND {
        LAST_TURN.with(|last| *last = now);
        event_loop::turn();
    }
    tasks::yield_now();
}
