//! The master end of a pseudo-terminal.

use super::pipe::take_bytes;
use super::terminal::Terminal;
use super::{bits, character_device};
use crate::errno::*;
use crate::fs::{self, File, Node, OpenFile, READABLE, WRITABLE};
use crate::memory::user;
use crate::process;
use crate::wait::Notifier;
use alloc::rc::Rc;
use alloc::string::ToString;
use linux_raw_sys::general::{O_ACCMODE, O_NONBLOCK, POLLHUP};
use linux_raw_sys::ioctl::{TIOCGPTN, TIOCGPTPEER, TIOCSPTLCK};

const MAX_TERMINALS: u32 = 1024;
const MAJOR: u64 = 136;

struct Master {
    terminal: Rc<Terminal>,
    number: u32,
    /// The other end's name in `/dev/pts`.
    node: Rc<Node>,
}

/// Gives a terminal the first free name in `/dev/pts`.
pub fn register(terminal: &Rc<Terminal>) -> Result<(u32, Rc<Node>)> {
    let folder = fs::pinned_folder(b"/dev/pts")?;
    let number = (0..MAX_TERMINALS)
        .find(|number| folder.child(number.to_string().as_bytes()).is_err())
        .ok_or(ENOSPC)?;
    let terminal = terminal.clone();
    let inode = character_device(MAJOR, number.into(), move |flags| terminal.open(flags));
    Ok((number, fs::pin_in(&folder, number.to_string().as_bytes(), inode)))
}

pub fn open_master() -> Result<Rc<dyn File>> {
    let terminal = Rc::<Terminal>::default();
    let (number, node) = register(&terminal)?;
    Ok(Rc::new(Master { terminal, number, node }))
}

impl Master {
    fn is_abandoned(&self) -> bool {
        self.terminal.opens.get() == Some(0)
    }
}

impl File for Master {
    fn read(&self, _: &OpenFile, out: &mut [u8]) -> Result<usize> {
        let count = take_bytes(&mut self.terminal.discipline.borrow_mut().output, out);
        if count == 0 && !out.is_empty() {
            return Err(if self.is_abandoned() { EIO } else { EAGAIN });
        }
        self.terminal.notifier.notify();
        Ok(count)
    }

    fn write(&self, _: &OpenFile, bytes: &[u8]) -> Result<usize> {
        let count = self.terminal.type_bytes(bytes);
        require(count > 0 || bytes.is_empty(), EAGAIN)?;
        Ok(count)
    }

    fn readiness(&self) -> u32 {
        let discipline = self.terminal.discipline.borrow();
        bits([
            (!discipline.output.is_empty(), READABLE),
            (discipline.has_room_for_input(), WRITABLE),
            (self.is_abandoned(), POLLHUP),
        ])
    }

    fn notifier(&self) -> Option<&Notifier> {
        Some(&self.terminal.notifier)
    }

    fn available(&self, _: &OpenFile) -> Result<usize> {
        Ok(self.terminal.discipline.borrow().output.len())
    }

    fn control(&self, request: u32, argument: u64) -> Result<u64> {
        match request {
            TIOCGPTN => user::write(argument, &self.number)?,
            // With one user, there is nobody to lock out.
            TIOCSPTLCK => {}
            TIOCGPTPEER => {
                let flags = argument as u32;
                let open = OpenFile::new(
                    self.node.clone(),
                    self.terminal.open(flags)?,
                    flags & (O_ACCMODE | O_NONBLOCK),
                );
                return Ok(process::this().add_descriptor(open, flags)? as u64);
            }
            _ => self.terminal.control(request, argument)?,
        }
        Ok(0)
    }
}

impl Drop for Master {
    fn drop(&mut self) {
        if let Some(folder) = self.node.parent() {
            folder.set_child(&self.node.name(), None);
        }
        self.terminal.hang_up();
    }
}
