//! Many tasks on the container's one CPU, each with a stack of its own.
//!
//! A task runs until it parks, waits in the event loop, or yields. No static of the runtime's may be borrowed at those
//! points. A personality yields for its program when an alarm has come, so that a spinning task starves no other.

pub use super::run_queue::TaskId;

use super::run_queue::RunQueue;
use super::stacks::{self, Pool, Stack};
use crate::local::Local;
use crate::time::{self, NEVER};
use crate::{Errno, Result};
use alloc::boxed::Box;
use alloc::vec::Vec;
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

pub const MAX_TASKS: usize = 4096;
/// Room below the stack pointer for the calls that clear the stack.
const CLEARING_DEPTH: u64 = 4096;

static SCHEDULER: Local<Scheduler> = Local::new(Scheduler {
    queue: RunQueue::new(),
    current: TaskId::FIRST,
    tasks: Vec::new(),
    pool: Pool::new(),
    ended: None,
    has_news: false,
    seen_packets: 0,
});
/// Whether a wait lets other tasks run. A program with one task never touches the scheduler.
static IS_SWITCHING: AtomicBool = AtomicBool::new(false);

struct Scheduler {
    queue: RunQueue,
    current: TaskId,
    tasks: Vec<Task>,
    pool: Pool,
    /// A task that has ended, and whose stack the next task must free.
    ended: Option<TaskId>,
    /// Something has happened that the listeners have yet to look at.
    has_news: bool,
    seen_packets: u32,
}

#[derive(Default)]
struct Task {
    stack: Stack,
    body: Option<Box<dyn FnOnce()>>,
}

/// Queues a new task, which ends when `body` returns. The size is whole pages.
pub fn spawn(stack_size: u64, body: Box<dyn FnOnce()>) -> Result<TaskId> {
    let task = SCHEDULER.with(|scheduler| {
        if scheduler.queue.count() >= MAX_TASKS {
            return Err(Errno::AGAIN);
        }
        let stack = scheduler.pool.take(stack_size, begin)?;
        let task = scheduler.queue.add();
        if scheduler.tasks.len() <= task.index() {
            scheduler.tasks.resize_with(task.index() + 1, Task::default);
        }
        scheduler.tasks[task.index()] = Task { stack, body: Some(body) };
        Ok(task)
    })?;
    IS_SWITCHING.store(true, Relaxed);
    super::start_alarms();
    Ok(task)
}

pub fn current() -> TaskId {
    SCHEDULER.with(|scheduler| scheduler.current)
}

/// Lets other tasks run, until [`unpark`] or the deadline. It may return sooner, so call it in a loop.
pub fn park(deadline: u64) {
    suspend(deadline, false);
}

/// Like [`park`], but it also returns after any packet or other event of the container's.
pub fn park_until_event(deadline: u64) {
    suspend(deadline, true);
}

/// Queues a task that is parked. For any other task, it does nothing.
pub fn unpark(task: TaskId) {
    SCHEDULER.with(|scheduler| scheduler.queue.unpark(task, false));
}

/// Like [`unpark`], but the task runs next.
pub fn unpark_first(task: TaskId) {
    SCHEDULER.with(|scheduler| scheduler.queue.unpark(task, true));
}

/// Makes every task in [`wait_until`](super::wait_until) look again, after a change that no packet has brought.
pub fn notify_waiters() {
    if is_switching() {
        SCHEDULER.with(|scheduler| scheduler.queue.unpark_listeners());
    }
}

/// Lets each other task that is ready have a turn.
pub fn yield_now() {
    if !is_switching() {
        return;
    }
    SCHEDULER.with(|scheduler| {
        if !scheduler.queue.has_ready() {
            scheduler.unpark_overdue();
        }
        scheduler.queue.requeue(scheduler.current);
    });
    run_next();
}

/// If an alarm has come, turns the event loop and then yields.
#[inline]
pub fn yield_if_overdue() {
    if super::is_overdue() {
        super::turn_if_overdue();
        yield_now();
    }
}

/// From now on only this task runs, since the container is ending.
pub(crate) fn stop_others() {
    IS_SWITCHING.store(false, Relaxed);
}

/// Zeroes the parts of the stacks that are not in use, so that a snapshot doesn't hold them.
pub(crate) fn clear_unused_stacks() {
    SCHEDULER.with(|scheduler| {
        scheduler.pool.clear();
        let here = &raw const scheduler as u64;
        for (index, task) in scheduler.tasks.iter().enumerate() {
            let is_current = index == scheduler.current.index();
            let pointer = if is_current { here - CLEARING_DEPTH } else { task.stack.pointer };
            // SAFETY: a task uses nothing below its stack pointer. If this runs on the interrupt handler's stack, that
            // pointer is outside the task's, and nothing is cleared.
            unsafe { task.stack.clear_below(pointer) };
        }
    });
}

pub(super) fn is_switching() -> bool {
    IS_SWITCHING.load(Relaxed)
}

/// Queues the tasks that a turn of the event loop may have given something to do.
pub(super) fn after_turn() {
    if is_switching() {
        SCHEDULER.with(|scheduler| {
            scheduler.queue.unpark_listeners();
            scheduler.unpark_overdue();
        });
    }
}

fn suspend(deadline: u64, is_listener: bool) {
    SCHEDULER.with(|scheduler| scheduler.queue.park(scheduler.current, deadline, is_listener));
    run_next();
}

/// Returns when the current task, which must be queued or parked, has its next turn.
fn run_next() {
    let next = loop {
        match SCHEDULER.with(|scheduler| scheduler.queue.take_next()) {
            Some(next) => break next,
            None => idle(),
        }
    };
    let pointers = SCHEDULER.with(|scheduler| {
        let previous = core::mem::replace(&mut scheduler.current, next);
        if previous == next {
            return None;
        }
        let to = scheduler.tasks[next.index()].stack.pointer;
        Some((&raw mut scheduler.tasks[previous.index()].stack.pointer, to))
    });
    if let Some((from, to)) = pointers {
        // SAFETY: `next` was queued, so its stack waits at that pointer. The table doesn't move before `from` is written.
        unsafe { stacks::switch(from, to) };
        free_ended();
    }
}

/// Does the event loop's work, and sleeps unless that has given a task something to do.
fn idle() {
    let next_due = super::poll_sources();
    let deadline = SCHEDULER.with(|scheduler| {
        let packets = pico_sys::packet_count();
        let has_packets = core::mem::replace(&mut scheduler.seen_packets, packets) != packets;
        if core::mem::take(&mut scheduler.has_news) || has_packets {
            scheduler.queue.unpark_listeners();
        }
        (!scheduler.queue.has_ready()).then(|| scheduler.queue.next_deadline())
    });
    let Some(deadline) = deadline else { return };
    super::sleep_until(deadline.min(next_due));
    SCHEDULER.with(|scheduler| {
        scheduler.has_news = true;
        scheduler.unpark_overdue();
    });
}

fn free_ended() {
    SCHEDULER.with(|scheduler| {
        if let Some(task) = scheduler.ended.take() {
            scheduler.pool.give(core::mem::take(&mut scheduler.tasks[task.index()].stack));
            scheduler.queue.remove(task);
        }
    });
}

/// Where each new task starts.
extern "C" fn begin() -> ! {
    free_ended();
    let body = SCHEDULER.with(|scheduler| scheduler.tasks[scheduler.current.index()].body.take());
    if let Some(body) = body {
        body();
    }
    SCHEDULER.with(|scheduler| scheduler.ended = Some(scheduler.current));
    run_next();
    unreachable!("a task that has ended is in no queue")
}

impl Scheduler {
    fn unpark_overdue(&mut self) {
        // Reading the clock is a call, which is dear under KVM.
        if self.queue.next_deadline() != NEVER {
            self.queue.unpark_overdue(time::now());
        }
    }
}
