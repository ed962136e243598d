//! Which task runs next. It switches no stack and reads no clock, so it is tested on the host.

use crate::time::NEVER;
use alloc::collections::{BTreeSet, VecDeque};
use alloc::vec::Vec;

/// Names a task. The number is used again once its task has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TaskId(u32);

impl TaskId {
    /// The task that the container starts with.
    pub const FIRST: Self = Self(0);

    /// A small number, for tables of what each task owns.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Free,
    /// It is running, or is in the queue.
    Ready,
    Parked {
        deadline: u64,
    },
}

pub struct RunQueue {
    /// By task. It is empty until there is a second task.
    states: Vec<State>,
    free: Vec<TaskId>,
    ready: VecDeque<TaskId>,
    deadlines: BTreeSet<(u64, TaskId)>,
    /// The parked tasks that wait for something outside the container, and must look again after each event.
    listeners: BTreeSet<TaskId>,
}

impl RunQueue {
    pub const fn new() -> Self {
        Self {
            states: Vec::new(),
            free: Vec::new(),
            ready: VecDeque::new(),
            deadlines: BTreeSet::new(),
            listeners: BTreeSet::new(),
        }
    }

    pub fn count(&self) -> usize {
        self.states.len().max(1) - self.free.len()
    }

    /// Adds a task at the end of the queue.
    pub fn add(&mut self) -> TaskId {
        self.make_first();
        let task = self.free.pop().unwrap_or_else(|| {
            self.states.push(State::Free);
            TaskId(self.states.len() as u32 - 1)
        });
        self.states[task.index()] = State::Ready;
        self.ready.push_back(task);
        task
    }

    /// Frees the number of a task that is in no queue.
    pub fn remove(&mut self, task: TaskId) {
        self.states[task.index()] = State::Free;
        self.free.push(task);
    }

    /// Parks the running task.
    pub fn park(&mut self, task: TaskId, deadline: u64, is_listener: bool) {
        self.make_first();
        self.states[task.index()] = State::Parked { deadline };
        if deadline != NEVER {
            self.deadlines.insert((deadline, task));
        }
        if is_listener {
            self.listeners.insert(task);
        }
    }

    /// Queues a task if it is parked. With `is_urgent`, it goes before those that wait already.
    pub fn unpark(&mut self, task: TaskId, is_urgent: bool) {
        let Some(&State::Parked { deadline }) = self.states.get(task.index()) else { return };
        self.states[task.index()] = State::Ready;
        self.deadlines.remove(&(deadline, task));
        self.listeners.remove(&task);
        if is_urgent {
            self.ready.push_front(task);
        } else {
            self.ready.push_back(task);
        }
    }

    /// Returns whether there was any.
    pub fn unpark_listeners(&mut self) -> bool {
        let had_any = !self.listeners.is_empty();
        while let Some(task) = self.listeners.pop_first() {
            self.unpark(task, false);
        }
        had_any
    }

    pub fn unpark_overdue(&mut self, now: u64) {
        while let Some(&(deadline, task)) = self.deadlines.first()
            && deadline <= now
        {
            self.unpark(task, false);
        }
    }

    pub fn next_deadline(&self) -> u64 {
        self.deadlines.first().map_or(NEVER, |&(deadline, _)| deadline)
    }

    /// Puts the running task at the end of the queue.
    pub fn requeue(&mut self, task: TaskId) {
        self.ready.push_back(task);
    }

    pub fn take_next(&mut self) -> Option<TaskId> {
        self.ready.pop_front()
    }

    pub fn has_ready(&self) -> bool {
        !self.ready.is_empty()
    }

    fn make_first(&mut self) {
        if self.states.is_empty() {
            self.states.push(State::Ready);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_parked_task(deadline: u64, is_listener: bool) -> (RunQueue, TaskId) {
        let mut queue = RunQueue::new();
        let task = queue.add();
        assert_eq!(queue.take_next(), Some(task));
        queue.park(task, deadline, is_listener);
        (queue, task)
    }

    #[test]
    fn a_parked_task_is_queued_at_its_deadline() {
        let (mut queue, task) = with_parked_task(10, false);
        queue.unpark_overdue(9);
        assert_eq!(queue.take_next(), None);
        queue.unpark_overdue(10);
        assert_eq!(queue.take_next(), Some(task));
    }

    #[test]
    fn a_task_that_is_woken_in_every_way_is_queued_once() {
        let (mut queue, task) = with_parked_task(10, true);
        queue.unpark(task, false);
        queue.unpark_listeners();
        queue.unpark_overdue(10);
        assert_eq!([queue.take_next(), queue.take_next()], [Some(task), None]);
    }

    #[test]
    fn an_event_wakes_only_listeners() {
        let (mut queue, _) = with_parked_task(NEVER, false);
        assert!(!queue.unpark_listeners());
        assert_eq!(queue.take_next(), None);
    }
}
