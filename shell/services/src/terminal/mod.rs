//! The user's own terminal, as a headless app has it: its input mode, its size, and putting it back.
//!
//! | When | The terminal is restored by |
//! |---|---|
//! | The container ends | Dropping its [`TerminalService`] |
//! | The command gives up on the container | [`release`] |
//! | A signal ends or stops the command | `signals` |
//! | The command is killed, or crashes | `janitor` |

mod device;
mod janitor;
mod signals;

pub use janitor::{JANITOR_ARGUMENT, janitor_main};
pub use signals::is_ignored;

use crate::pending::PendingReply;
use device::Device;
use parking_lot::Mutex;
use pico_client::Outlet;
use pico_services::session::{Setup, Stream};
use pico_services::terminal::{InputMode, Request, TerminalState};
use pico_services::{Exchange, Refusal};
use rustix::stdio::{stderr, stdin, stdout};
use std::io::{self, IsTerminal};
use std::os::fd::BorrowedFd;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

/// How long restoring waits for a terminal that takes no output. The janitor then has a last try.
const PATIENCE: Duration = Duration::from_secs(1);
const CONTROL_Z: u8 = 26;

/// It is held while the terminal is written to, so that nothing of the app's follows the restoring.
static DEVICE: LazyLock<Mutex<Device>> = LazyLock::new(Mutex::default);
static HAS_TYPED_STOP: AtomicBool = AtomicBool::new(false);

/// One container's use of the terminal.
pub(crate) struct TerminalService {
    /// Whether any of the app's streams is the terminal.
    has_terminal: bool,
    has_keyboard: bool,
}

impl TerminalService {
    /// `flags` are bits of [`Setup`].
    pub fn new(flags: u32, has_input: bool) -> Self {
        let has_terminal = (0..3).any(|stream| flags & Setup::TERMINAL << stream != 0);
        if has_terminal {
            DEVICE.lock().claim();
        }
        Self { has_terminal, has_keyboard: has_input && flags & Setup::TERMINAL != 0 }
    }

    pub fn serve(&self, outlet: &Outlet, exchange: Exchange, request: Request) -> Result<(), Refusal> {
        match request {
            Request::SetMode(mode) => self.set_mode(mode)?,
            Request::Watch(known) => {
                self.watch(known, PendingReply::new(outlet, exchange));
                return Ok(());
            }
            Request::StopJob => self.stop_job()?,
        }
        outlet.reply(exchange, &(), &[]);
        Ok(())
    }

    fn set_mode(&self, mode: InputMode) -> Result<(), Refusal> {
        if !self.has_keyboard {
            return Err(Refusal::Closed);
        }
        signals::watch();
        DEVICE.lock().set_mode(mode);
        Ok(())
    }

    /// Answers the request once the terminal's state is not the `known` one.
    fn watch(&self, known: Option<TerminalState>, request: PendingReply) {
        if self.has_terminal {
            signals::watch();
            DEVICE.lock().watch(known, request);
        } else if known != Some(TerminalState::default()) {
            request.send_value(&TerminalState::default());
        }
    }

    /// A command that was started in the background is not told when it comes to the foreground.
    pub fn before_read(&self) {
        if self.has_keyboard {
            DEVICE.lock().apply_mode();
        }
    }

    /// Stops the command's job, if the user has just asked for that.
    fn stop_job(&self) -> Result<(), Refusal> {
        if !self.has_keyboard || !HAS_TYPED_STOP.swap(false, Ordering::Relaxed) {
            return Err(Refusal::Denied);
        }
        rustix::process::kill_current_process_group(rustix::process::Signal::TSTP)
            .map_err(|_| Refusal::Failed)
    }
}

impl Drop for TerminalService {
    fn drop(&mut self) {
        if self.has_terminal {
            release();
        }
    }
}

/// Restores the terminal, and drops whatever more the app writes to it.
pub fn release() {
    match DEVICE.try_lock_for(PATIENCE) {
        Some(mut device) => device.release(),
        None => log::info!("the terminal takes no output, so it can't be restored yet"),
    }
}

/// Gives `write` what may reach the terminal of the app's output.
pub(crate) fn filter(
    stream: Stream,
    bytes: &[u8],
    write: impl FnOnce(&[u8]) -> io::Result<()>,
) -> io::Result<()> {
    let mut device = DEVICE.lock();
    let text = device.filter(stream, bytes);
    if device.needs_restoring() {
        signals::watch();
    }
    write(&text)
}

/// Whether a progress bar would spoil what the app shows.
pub(crate) fn is_taken() -> bool {
    DEVICE.try_lock().is_none_or(|device| device.needs_restoring())
}

/// Looks at what the user has typed for the app.
pub(crate) fn note_input(bytes: &[u8]) {
    if bytes.contains(&CONTROL_Z) {
        HAS_TYPED_STOP.store(true, Ordering::Relaxed);
    }
}

/// One of the standard streams that is the terminal.
fn any_descriptor() -> BorrowedFd<'static> {
    [stdout(), stderr()].into_iter().find(IsTerminal::is_terminal).unwrap_or(stdin())
}
