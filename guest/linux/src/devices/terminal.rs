//! A terminal, as the programs on it see it. Its other end is a pseudo-terminal's master, or the console.

use super::bits;
use super::line_discipline::{Discipline, Termios};
use crate::errno::*;
use crate::fs::{File, OpenFile, READABLE, Timeout, WRITABLE};
use crate::memory::user;
use crate::process::signal::{IGNORE, Info, bit};
use crate::process::{self, Pid, Process, Session, table};
use crate::wait::Notifier;
use alloc::rc::{Rc, Weak};
use core::cell::{Cell, RefCell};
use linux_raw_sys::general::*;
use linux_raw_sys::ioctl::*;
use pico_os::time::{MILLISECOND, NEVER};
use zerocopy::FromZeros;

/// The most output that waits to be shown.
const MAX_OUTPUT: usize = 16 << 10;

/// Linux's `winsize`: rows, columns, and the two sizes in pixels.
pub type WindowSize = [u16; 4];

#[derive(Default)]
pub struct Terminal {
    pub(super) discipline: RefCell<Discipline>,
    pub(super) size: Cell<WindowSize>,
    session: RefCell<Weak<Session>>,
    /// How many times it is open, or `None` if it never has been.
    pub(super) opens: Cell<Option<u32>>,
    pub(super) is_hung_up: Cell<bool>,
    /// While this is set, the user's own terminal edits input and ends lines. It lasts until a program sets a mode.
    pub(super) is_passing_through: Cell<bool>,
    pub(super) notifier: Notifier,
}

pub struct TerminalFile(Rc<Terminal>);

pub fn open_controlling() -> Result<Rc<dyn File>> {
    let terminal = process::this().session().terminal.borrow().as_ref().and_then(Weak::upgrade);
    let terminal: Rc<Terminal> = terminal.and_then(|any| any.downcast().ok()).ok_or(ENXIO)?;
    terminal.open(O_NOCTTY)
}

impl Terminal {
    pub fn open(self: &Rc<Self>, flags: u32) -> Result<Rc<dyn File>> {
        require(!self.is_hung_up.get(), EIO)?;
        self.opens.set(Some(self.opens.get().unwrap_or(0) + 1));
        if flags & O_NOCTTY == 0
            && let Some(thread) = table::try_current()
        {
            // Only a session's leader with no terminal yet acquires one, and for any other that is no error.
            let _ = self.become_controlling(&thread.process);
        }
        Ok(Rc::new(TerminalFile(self.clone())))
    }

    pub fn become_controlling(self: &Rc<Self>, process: &Process) -> Result {
        let session = process.session();
        require(session.id == process.pid, EPERM)?;
        if let Some(owner) = self.session() {
            return require(Rc::ptr_eq(&owner, &session), EPERM);
        }
        require(session.terminal.borrow().is_none(), EPERM)?;
        let weak: Weak<Self> = Rc::downgrade(self);
        session.terminal.replace(Some(weak));
        session.foreground.set(process.group.get());
        self.session.replace(Rc::downgrade(&session));
        Ok(())
    }

    /// Returns the session that it controls.
    fn session(&self) -> Option<Rc<Session>> {
        self.session.borrow().upgrade().filter(|session| session.terminal.borrow().is_some())
    }

    fn own_session(&self) -> Result<Rc<Session>> {
        self.session().filter(|session| Rc::ptr_eq(session, &process::this().session())).ok_or(ENOTTY)
    }

    pub(super) fn signal_foreground(&self, signal: u32) {
        if let Some(session) = self.session() {
            process::send_to_group(session.foreground.get(), Some(Info::from_kernel(signal)));
        }
    }

    /// Takes what is typed, as far as there is room. Returns how much that was.
    pub(super) fn type_bytes(&self, bytes: &[u8]) -> usize {
        let mut count = 0;
        while count < bytes.len() && self.discipline.borrow().has_room_for_input() {
            let signal = self.discipline.borrow_mut().type_byte(bytes[count]);
            signal.inspect(|&signal| self.signal_foreground(signal));
            count += 1;
        }
        if count > 0 {
            self.notifier.notify();
        }
        count
    }

    pub(super) fn resize(&self, size: WindowSize) {
        if self.size.replace(size) != size {
            self.signal_foreground(SIGWINCH);
        }
    }

    pub(super) fn hang_up(&self) {
        self.is_hung_up.set(true);
        if let Some(session) = self.session()
            && let Ok(leader) = table::process(session.id)
        {
            leader.raise(SIGHUP);
            leader.raise(SIGCONT);
        }
        self.notifier.notify();
    }

    /// Stops a background job that uses the terminal, with `signal`.
    fn check_foreground(&self, signal: u32) -> Result {
        let Some(thread) = table::try_current() else { return Ok(()) };
        let group = thread.process.group.get();
        if self.own_session().map_or(true, |session| session.foreground.get() == group) {
            return Ok(());
        }
        if thread.mask.get() & bit(signal) != 0 || thread.process.action(signal).handler == IGNORE {
            return require(signal != SIGTTIN, EIO);
        }
        require(!process::is_orphaned(group), EIO)?;
        process::send_to_group(group, Some(Info::from_kernel(signal)));
        Err(RESTART)
    }

    /// Answers the requests that mean the same at both ends.
    pub(super) fn control(&self, request: u32, argument: u64) -> Result {
        match request {
            TCGETS => user::write(argument, &self.discipline.borrow().termios())?,
            TCGETA => user::write(argument, &self.discipline.borrow().termios().narrowed())?,
            TCSETS | TCSETSW | TCSETSF => self.set_termios(user::read(argument)?, request == TCSETSF),
            TCSETA | TCSETAW | TCSETAF => {
                let termios = self.discipline.borrow().termios().with(&user::read(argument)?);
                self.set_termios(termios, request == TCSETAF);
            }
            // No setting is locked.
            TIOCGLCKTRMIOS => user::write(argument, &Termios::new_zeroed())?,
            TIOCSLCKTRMIOS => return Err(EPERM),
            TIOCGWINSZ => user::write(argument, &self.size.get())?,
            TIOCSWINSZ => self.resize(user::read(argument)?),
            TIOCGPGRP => {
                user::write(argument, &self.session().map_or(0, |session| session.foreground.get()))?
            }
            TIOCGSID => user::write(argument, &self.session().ok_or(ENOTTY)?.id)?,
            TIOCOUTQ | TIOCGETD => user::write(argument, &0i32)?,
            TCFLSH => {
                require(argument <= TCIOFLUSH.into(), EINVAL)?;
                if argument != TCOFLUSH.into() {
                    self.discipline.borrow_mut().discard_input();
                }
                self.notifier.notify();
            }
            TCXONC => {
                require(argument <= TCION.into(), EINVAL)?;
                if argument <= TCOON.into() {
                    self.discipline.borrow_mut().is_output_stopped = argument == TCOOFF.into();
                    self.notifier.notify();
                }
            }
            // There is no line to send a break on, and output counts as sent once it is queued.
            TCSBRK | TCSBRKP => {}
            _ => return Err(ENOTTY),
        }
        Ok(())
    }

    fn set_termios(&self, termios: Termios, discards_input: bool) {
        if discards_input {
            self.discipline.borrow_mut().discard_input();
        }
        self.discipline.borrow_mut().set_termios(termios);
        self.is_passing_through.set(false);
        self.notifier.notify();
    }

    fn can_write(&self) -> bool {
        let discipline = self.discipline.borrow();
        !discipline.is_output_stopped && discipline.output.len() < MAX_OUTPUT
    }
}

impl TerminalFile {
    fn set_foreground(&self, group: Pid) -> Result {
        let session = self.0.own_session()?;
        require(group >= 0, EINVAL)?;
        let member =
            table::processes().into_iter().find(|process| process.group.get() == group).ok_or(ESRCH)?;
        require(Rc::ptr_eq(&member.session(), &session), EPERM)?;
        session.foreground.set(group);
        Ok(())
    }
}

impl File for TerminalFile {
    fn read(&self, _: &OpenFile, out: &mut [u8]) -> Result<usize> {
        self.0.check_foreground(SIGTTIN)?;
        let mut discipline = self.0.discipline.borrow_mut();
        if out.is_empty() || !discipline.can_read(out.len()) {
            super::console::ask_for_input();
            return if out.is_empty() || self.0.is_hung_up.get() { Ok(0) } else { Err(EAGAIN) };
        }
        let count = discipline.read(out);
        self.0.notifier.notify();
        Ok(count)
    }

    fn write(&self, _: &OpenFile, bytes: &[u8]) -> Result<usize> {
        require(!self.0.is_hung_up.get(), EIO)?;
        if self.0.discipline.borrow().termios().has_local(TOSTOP) {
            self.0.check_foreground(SIGTTOU)?;
        }
        require(self.0.can_write(), EAGAIN)?;
        let taken = &bytes[..bytes.len().min(MAX_OUTPUT)];
        let mut discipline = self.0.discipline.borrow_mut();
        if self.0.is_passing_through.get() {
            discipline.output.extend(taken)
        } else {
            discipline.write(taken)
        }
        self.0.notifier.notify();
        Ok(taken.len())
    }

    fn readiness(&self) -> u32 {
        let can_read = self.0.discipline.borrow().can_read(1);
        if !can_read {
            super::console::ask_for_input();
        }
        bits([
            (can_read, READABLE),
            (self.0.can_write(), WRITABLE),
            (self.0.is_hung_up.get(), READABLE | WRITABLE | POLLHUP | POLLERR),
        ])
    }

    fn notifier(&self) -> Option<&Notifier> {
        Some(&self.0.notifier)
    }

    fn timeout(&self, is_reading: bool) -> Option<Timeout> {
        let termios = self.0.discipline.borrow().termios();
        let is_timed = is_reading && !termios.has_local(ICANON) && termios.characters[VMIN as usize] == 0;
        let tenths = u64::from(termios.characters[VTIME as usize]);
        is_timed.then_some(Timeout { duration: tenths * 100 * MILLISECOND, outcome: Ok(0) })
    }

    fn available(&self, _: &OpenFile) -> Result<usize> {
        Ok(self.0.discipline.borrow().available())
    }

    fn control(&self, request: u32, argument: u64) -> Result<u64> {
        let terminal = &self.0;
        require(!terminal.is_hung_up.get(), EIO)?;
        let sets_mode = matches!(request, TCSETS | TCSETSW | TCSETSF | TCSETA | TCSETAW | TCSETAF);
        if sets_mode || matches!(request, TIOCSPGRP | TCFLSH | TCXONC) {
            terminal.check_foreground(SIGTTOU)?;
        }
        if sets_mode && terminal.is_passing_through.get() {
            // What was written for the user's terminal to finish must reach it before that stops doing so.
            terminal
                .notifier
                .retry(NEVER, || require(terminal.discipline.borrow().output.is_empty(), EAGAIN))?;
        }
        match request {
            TIOCSCTTY => terminal.become_controlling(&process::this())?,
            TIOCNOTTY => {
                let session = terminal.own_session()?;
                if session.id == process::this().pid {
                    session.terminal.take();
                }
            }
            TIOCGPGRP => user::write(argument, &terminal.own_session()?.foreground.get())?,
            TIOCSPGRP => self.set_foreground(user::read(argument)?)?,
            _ => terminal.control(request, argument)?,
        }
        Ok(0)
    }
}

impl Drop for TerminalFile {
    fn drop(&mut self) {
        self.0.opens.update(|opens| opens.map(|count| count - 1));
        self.0.notifier.notify();
    }
}
