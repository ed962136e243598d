//! Notices the end of the desktop session, so that the window can finish its work before the process ends.
//!
//! A session ends by signalling its processes, by closing their display, or by both at once.

use pico_shell_services::terminal::is_ignored;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use signal_hook::low_level;
use std::io;
use std::sync::atomic::{AtomicBool, Ordering};

static IS_WATCHING: AtomicBool = AtomicBool::new(false);

/// Once this is dropped, the process may exit in the ordinary way.
pub struct Logout(());

impl Logout {
    /// At a logout, calls `finish` on a thread of its own, and then lets the signal end the process.
    pub fn watch(finish: impl FnOnce() + Send + 'static) -> io::Result<Self> {
        // Whoever started the window with `nohup` wants it to outlast the terminal.
        let mut signals = Signals::new([SIGHUP, SIGINT].into_iter().filter(|&signal| !is_ignored(signal)))?;
        signals.add_signal(SIGTERM)?;
        std::thread::spawn(move || {
            let signal = signals.forever().next().unwrap_or(SIGTERM);
            finish();
            // It returns only for a signal that it doesn't know.
            let _ = low_level::emulate_default_handler(signal);
        });
        IS_WATCHING.store(true, Ordering::SeqCst);
        // SAFETY: the function is part of this program, so it is still there at the exit.
        unsafe { libc::atexit(hold_exit) };
        Ok(Self(()))
    }
}

impl Drop for Logout {
    fn drop(&mut self) {
        IS_WATCHING.store(false, Ordering::SeqCst);
    }
}

/// Xlib calls `exit` when its server goes. This holds that thread back, and leaves the ending to the one for signals.
extern "C" fn hold_exit() {
    if IS_WATCHING.load(Ordering::SeqCst) && low_level::raise(SIGTERM).is_ok() {
        loop {
            std::thread::sleep(std::time::Duration::MAX);
        }
    }
}
