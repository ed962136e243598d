//! A process whose threads are tasks.

use super::Process;
use super::lock::Lock;
use crate::display::Display;
use crate::files::Descriptors;
use crate::services::Client;
use crate::stdio::Stdio;
use crate::time::NEVER;
use crate::{Errno, Result, event_loop};
use pico_services::MAX_TAIL;
use pico_services::session::Stream;

/// One thread's handle on a [`Process`]. A clone is another thread's.
///
/// A thread holds each part that it uses until [`release`](Self::release). So it must release them before it goes back
/// to the program's code, and before a long wait.
#[derive(Clone)]
pub struct SharedProcess {
    pub descriptors: Lock<Descriptors>,
    pub stdio: Lock<Stdio>,
    pub services: Client,
    display: Lock<Option<Display>>,
}

impl SharedProcess {
    pub fn new(process: Process) -> Self {
        Self {
            descriptors: Lock::new(process.descriptors),
            stdio: Lock::new(process.stdio),
            services: process.services,
            display: Lock::new(process.display),
        }
    }

    pub fn display(&mut self) -> Result<&mut Display> {
        self.display.as_mut().ok_or(Errno::NOTSUP)
    }

    #[inline]
    pub fn release(&mut self) {
        self.descriptors.release();
        self.stdio.release();
        self.display.release();
    }

    /// Whether reading standard input would return at once. If not, input is asked for.
    pub fn has_input(&mut self) -> bool {
        self.stdio.try_with(Stdio::poll_input) == Some(true)
    }

    /// Whether reading the display's events would return at once, if only with an error. If not, they are asked for.
    pub fn has_events(&mut self) -> bool {
        let is_ready = |display: &mut Option<Display>| {
            display.as_mut().is_none_or(|display| display.poll_events() != Ok(false))
        };
        self.display.try_with(is_ready) == Some(true)
    }

    /// Like [`Stdio::read`], but other threads may use the process while it waits.
    pub fn read_input(&mut self, out: &mut [u8]) -> Result<usize> {
        self.release();
        event_loop::wait_until(NEVER, || self.has_input());
        self.stdio.read(out)
    }

    /// Like [`Stdio::write`], but other threads may use the process while it waits.
    pub fn write_output(&mut self, stream: Stream, bytes: &[u8]) -> Result {
        for piece in bytes.chunks(MAX_TAIL) {
            self.release();
            event_loop::wait_until(NEVER, || self.stdio.try_with(|stdio| stdio.can_write()) == Some(true));
            self.stdio.write(stream, piece)?;
        }
        Ok(())
    }

    /// As [`Process::crash`].
    pub fn crash(&mut self, cause: &str) -> ! {
        super::crash(cause, || {
            self.stdio.try_with(Stdio::send_recent_output);
        })
    }
}
