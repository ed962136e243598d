//! Every process and thread, by id.

use super::limits::MAX_THREADS;
use super::{INIT, Pid, Process, Thread};
use crate::errno::*;
use crate::wait;
use alloc::boxed::Box;
use alloc::collections::BTreeMap;
use alloc::rc::Rc;
use alloc::vec::Vec;
use pico_os::{Local, tasks};

pub const MAX_PID: Pid = 1 << 22;
/// The runtime's own stack, for each thread.
const STACK_SIZE: u64 = 256 << 10;

static TABLE: Local<Table> = Local::new(Table {
    processes: BTreeMap::new(),
    threads: BTreeMap::new(),
    by_task: Vec::new(),
    last_id: INIT,
});

struct Table {
    /// With those that have ended, and that their parents have yet to wait for.
    processes: BTreeMap<Pid, Rc<Process>>,
    threads: BTreeMap<Pid, Rc<Thread>>,
    by_task: Vec<Option<Rc<Thread>>>,
    last_id: Pid,
}

/// Returns the thread of the current task, unless that is one of the runtime's own.
pub fn try_current() -> Option<Rc<Thread>> {
    let task = tasks::current();
    TABLE.with(|table| table.by_task.get(task.index())?.clone())
}

pub fn current() -> Rc<Thread> {
    try_current().expect("a system call is made by a thread")
}

pub fn process(pid: Pid) -> Result<Rc<Process>> {
    TABLE.with(|table| table.processes.get(&pid).cloned()).ok_or(ESRCH)
}

pub fn thread(tid: Pid) -> Result<Rc<Thread>> {
    TABLE.with(|table| table.threads.get(&tid).cloned()).ok_or(ESRCH)
}

/// Returns the process that has a thread with this id, or the current one for 0.
pub fn process_of(id: Pid) -> Result<Rc<Process>> {
    if id == 0 { Ok(super::this()) } else { process(id).or_else(|_| Ok(thread(id)?.process.clone())) }
}

pub fn processes() -> Vec<Rc<Process>> {
    TABLE.with(|table| table.processes.values().cloned().collect())
}

pub fn thread_count() -> usize {
    TABLE.with(|table| table.threads.len())
}

/// Fails with `EAGAIN` if there are `limit` threads already.
pub fn new_id(limit: u64) -> Result<Pid> {
    TABLE.with(|table| {
        require(table.threads.len() < MAX_THREADS.min(limit as usize), EAGAIN)?;
        // Those that have ended count too, or a parent that never waits would fill the table.
        require(table.processes.len() < 4 * MAX_THREADS, EAGAIN)?;
        loop {
            table.last_id = if table.last_id + 1 < MAX_PID { table.last_id + 1 } else { INIT + 1 };
            if !table.processes.contains_key(&table.last_id) && !table.threads.contains_key(&table.last_id) {
                return Ok(table.last_id);
            }
        }
    })
}

/// Enters a thread and its process, and queues a task that runs `body` in the process's address space.
pub fn start(thread: &Rc<Thread>, body: impl FnOnce() + 'static) -> Result {
    let process = thread.process.clone();
    let run = move || {
        if let Some(space) = &*process.space.borrow() {
            space.enter();
        }
        drop(process);
        body();
    };
    let task = tasks::spawn(STACK_SIZE, Box::new(run))?;
    thread.task.set(task);
    // A new thread looks for signals before anything else.
    wait::set_interrupted(task, true);
    thread.process.threads.borrow_mut().insert(thread.tid.get(), thread.clone());
    TABLE.with(|table| {
        if table.by_task.len() <= task.index() {
            table.by_task.resize(task.index() + 1, None);
        }
        table.by_task[task.index()] = Some(thread.clone());
        table.threads.insert(thread.tid.get(), thread.clone());
        table.processes.insert(thread.process.pid, thread.process.clone());
    });
    Ok(())
}

/// Gives a thread its process's id, as `exec` does.
pub fn make_leader(thread: &Rc<Thread>) {
    let pid = thread.process.pid;
    let old = thread.tid.replace(pid);
    thread.process.threads.replace(BTreeMap::from([(pid, thread.clone())]));
    TABLE.with(|table| {
        table.threads.remove(&old);
        table.threads.insert(pid, thread.clone());
    });
}

pub(super) fn remove_thread(thread: &Thread) {
    thread.process.threads.borrow_mut().remove(&thread.tid.get());
    wait::set_interrupted(thread.task.get(), false);
    TABLE.with(|table| {
        table.threads.remove(&thread.tid.get());
        table.by_task[thread.task.get().index()] = None;
    });
}

pub(super) fn remove_process(pid: Pid) {
    drop(TABLE.with(|table| table.processes.remove(&pid)));
}
