//! The end of a thread, and of a process with its last.

use super::signal::{IGNORE, Info};
use super::{Event, Process, Thread, futex, is_orphaned, send_to_group, table};
use alloc::rc::{Rc, Weak};
use linux_raw_sys::general::*;
use pico_os::tasks;

/// Call it last thing on the thread's own task.
pub fn finish(thread: &Thread) {
    let process = &thread.process;
    futex::release(thread);
    table::remove_thread(thread);
    if thread.tid.get() == process.pid {
        process.last_scheduling.set(thread.scheduling.get());
    }
    process.family.changes.notify();
    if process.threads.borrow().is_empty() {
        finish_process(process);
    } else {
        // This may have been the thread that was to take a signal.
        process.check_signals();
    }
}

fn finish_process(process: &Rc<Process>) {
    let descriptors = process.descriptors.take();
    if Rc::strong_count(&descriptors) == 1 {
        for descriptor in descriptors.numbers().into_iter().flat_map(|fd| descriptors.take(fd)) {
            process.discard(descriptor);
        }
    }
    process.timers.take();
    process.space.take();
    hang_up(process);
    give_up_children(process);
    process.report(Event::Ended(process.exit_status.get().unwrap_or(0)));
    process.signalled.notify();
    let is_awaited = |parent: Rc<Process>| {
        let action = parent.action(SIGCHLD);
        process.family.exit_signal.get() != SIGCHLD
            || action.handler != IGNORE && !action.has_flag(SA_NOCLDWAIT)
    };
    if !process.parent().is_some_and(is_awaited) {
        reap(process);
    }
    // The runtime's own tasks wait for the processes that they have started.
    tasks::notify_waiters();
}

/// Forgets a process that has ended.
pub fn reap(process: &Process) {
    if let Some(parent) = process.parent() {
        parent.family.children.borrow_mut().remove(&process.pid);
        parent.family.changed.borrow_mut().remove(&process.pid);
    }
    table::remove_process(process.pid);
}

/// A session loses its terminal with its leader.
fn hang_up(process: &Process) {
    let session = process.session();
    if session.id == process.pid && session.terminal.take().is_some() {
        send_to_group(session.foreground.take(), Some(Info::from_kernel(SIGHUP)));
    }
}

fn give_up_children(process: &Process) {
    let is_heir = |ancestor: &Rc<Process>| ancestor.settings.get().is_subreaper && !ancestor.has_ended();
    let heir = core::iter::successors(process.parent(), |ancestor| ancestor.parent()).find(is_heir);
    for child in process.family.children.take().into_values() {
        child.family.parent.replace(heir.as_ref().map_or_else(Weak::new, Rc::downgrade));
        child.family.exit_signal.set(SIGCHLD);
        match (&heir, child.family.event.get()) {
            (Some(heir), event) => {
                heir.family.children.borrow_mut().insert(child.pid, child.clone());
                event.inspect(|&event| child.report(event));
            }
            (None, Some(Event::Ended(_))) => reap(&child),
            (None, _) => {}
        }
        if child.family.parent_death_signal.get() != 0 {
            child.raise(child.family.parent_death_signal.get());
        }
        // Nobody is left to continue a stopped job.
        if child.is_stopped.get() && is_orphaned(child.group.get()) {
            send_to_group(child.group.get(), Some(Info::from_kernel(SIGHUP)));
            send_to_group(child.group.get(), Some(Info::from_kernel(SIGCONT)));
        }
    }
}
