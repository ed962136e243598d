//! Sending signals, and stopping, continuing and killing processes.

use super::signal::{self, DEFAULT, Info, STOPPING, UNBLOCKABLE, bit};
use super::{Event, Pid, Process, Thread, table};
use crate::errno::*;
use crate::wait;
use linux_raw_sys::general::*;

impl Thread {
    /// Fails with `EAGAIN` if too many are queued.
    pub fn send(&self, info: Info) -> Result {
        if self.process.prepare_for(info.signal, self.mask.get()) {
            require(self.pending.borrow_mut().add(info), EAGAIN)?;
            self.check_signals();
            self.process.signalled.notify();
        }
        Ok(())
    }

    /// Sends the signal of a fault, which ends the process if it is blocked or ignored.
    pub fn force(&self, info: Info) {
        let mut actions = self.process.actions.borrow_mut();
        let action = &mut actions[info.signal as usize - 1];
        if action.handler == signal::IGNORE || self.mask.get() & bit(info.signal) != 0 {
            action.handler = DEFAULT;
            self.mask.set(self.mask.get() & !bit(info.signal));
        }
        self.pending.borrow_mut().add(info);
        self.check_signals();
    }

    pub fn all_pending(&self) -> u64 {
        self.pending.borrow().set() | self.process.pending.borrow().set()
    }

    pub fn take_signal(&self, wanted: u64) -> Option<Info> {
        self.pending.borrow_mut().take(wanted).or_else(|| self.process.pending.borrow_mut().take(wanted))
    }

    pub fn set_mask(&self, mask: u64) {
        let newly_blocked = mask & !self.mask.replace(mask & !UNBLOCKABLE);
        self.check_signals();
        if self.process.pending.borrow().set() & newly_blocked != 0 {
            self.process.check_signals();
        }
    }

    /// Interrupts the thread if it has something to attend to, and else lets it wait.
    pub fn check_signals(&self) {
        let has_signal = self.all_pending() & !self.mask.get() != 0;
        wait::set_interrupted(
            self.task.get(),
            has_signal || self.is_killed.get() || self.process.is_stopped.get(),
        );
    }

    pub fn kill(&self) {
        self.is_killed.set(true);
        self.check_signals();
    }
}

impl Process {
    /// Fails with `EAGAIN` if too many are queued.
    pub fn send(&self, info: Info) -> Result {
        let Some(first) = self.threads.borrow().values().next().cloned() else { return Ok(()) };
        if self.prepare_for(info.signal, first.mask.get()) {
            require(self.pending.borrow_mut().add(info), EAGAIN)?;
            self.check_signals();
            self.signalled.notify();
        }
        Ok(())
    }

    /// Sends a signal of the kernel's own, which is never queued twice.
    pub fn raise(&self, signal: u32) {
        self.send_or_drop(Info::from_kernel(signal));
    }

    pub fn send_or_drop(&self, info: Info) {
        if self.send(info).is_err() {
            log::debug!("signal {} was dropped, since too many are queued", info.signal);
        }
    }

    /// Interrupts one thread for each pending signal: the first that doesn't block it.
    pub(super) fn check_signals(&self) {
        let mut untaken = self.pending.borrow().set();
        for thread in self.threads.borrow().values().filter(|thread| !thread.is_killed.get()) {
            if untaken & !thread.mask.get() != 0 {
                untaken &= thread.mask.get();
                thread.check_signals();
            }
        }
    }

    /// Does what a signal does as it is sent. Returns whether it is then to be queued.
    fn prepare_for(&self, signal: u32, mask: u64) -> bool {
        if signal == SIGKILL {
            self.end(SIGKILL as i32);
            return false;
        }
        if signal == SIGCONT {
            self.discard_pending(STOPPING);
            self.resume();
        } else if bit(signal) & STOPPING != 0 {
            self.discard_pending(bit(SIGCONT));
        }
        mask & bit(signal) != 0 || !self.action(signal).ignores(signal)
    }

    pub fn discard_pending(&self, signals: u64) {
        self.pending.borrow_mut().discard(signals);
        for thread in self.threads.borrow().values() {
            thread.pending.borrow_mut().discard(signals);
        }
    }

    /// Tells every thread to end. `status` is as `wait4` gives it, and the first one counts.
    pub fn end(&self, status: i32) {
        self.exit_status.set(self.exit_status.get().or(Some(status)));
        self.is_stopped.set(false);
        for thread in self.threads.borrow().values() {
            thread.kill();
        }
    }

    pub(super) fn stop(&self, signal: u32) {
        if !self.is_stopped.replace(true) {
            self.threads.borrow().values().for_each(|thread| thread.check_signals());
            self.report(Event::Stopped(signal));
        }
    }

    fn resume(&self) {
        if self.is_stopped.replace(false) {
            for thread in self.threads.borrow().values() {
                wait::set_interrupted(thread.task.get(), true);
            }
            self.report(Event::Continued);
        }
    }

    /// Tells the parent.
    pub(super) fn report(&self, event: Event) {
        self.family.event.set(Some(event));
        let Some(parent) = self.parent() else { return };
        parent.family.changed.borrow_mut().insert(self.pid);
        parent.family.changes.notify();
        let signal = match event {
            Event::Ended(_) => self.family.exit_signal.get(),
            _ if parent.action(SIGCHLD).has_flag(SA_NOCLDSTOP) => 0,
            _ => SIGCHLD,
        };
        if signal != 0 {
            parent.send_or_drop(Info { signal, ..self.describe(event) });
        }
    }

    /// Returns an event as `SIGCHLD` and `waitid` give it.
    pub fn describe(&self, event: Event) -> Info {
        let (code, status) = match event {
            Event::Ended(status) if status & 0x7f == 0 => (CLD_EXITED, status as u32 >> 8),
            Event::Ended(status) => (CLD_KILLED, status as u32 & 0x7f),
            Event::Stopped(signal) => (CLD_STOPPED, signal),
            Event::Continued => (CLD_CONTINUED, SIGCONT),
        };
        let mut info = Info::from_process(SIGCHLD, code as i32, self.pid);
        info.value = status.into();
        info
    }
}

/// Returns whether the group has any process.
pub fn send_to_group(group: Pid, info: Option<Info>) -> bool {
    let mut members = table::processes();
    members.retain(|process| process.group.get() == group);
    if let Some(info) = info {
        members.iter().for_each(|process| process.send_or_drop(info));
    }
    !members.is_empty()
}

/// Whether no process of a group has a parent that could continue it.
pub fn is_orphaned(group: Pid) -> bool {
    !table::processes().iter().any(|process| {
        let can_continue = |parent: alloc::rc::Rc<Process>| {
            parent.group.get() != group && parent.session().id == process.session().id
        };
        process.group.get() == group && !process.has_ended() && process.parent().is_some_and(can_continue)
    })
}
