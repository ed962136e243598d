//! Hears the signals that end, stop or continue the command, and that its terminal has a new size.

use super::{DEVICE, PATIENCE, release};
use signal_hook::consts::{SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGTTOU, SIGWINCH};
use signal_hook::iterator::Signals;
use signal_hook::low_level;
use std::ffi::c_int;
use std::mem::zeroed;
use std::ptr::{null, null_mut};
use std::sync::Once;

/// Begins to handle the signals, unless that has been done. A command that never changes its terminal needn't.
pub fn watch() {
    static STARTED: Once = Once::new();
    STARTED.call_once(|| {
        let heeded =
            [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP].into_iter().filter(|&signal| !is_ignored(signal));
        match Signals::new(heeded.chain([SIGCONT, SIGWINCH])) {
            Ok(mut signals) => _ = std::thread::spawn(move || signals.forever().for_each(handle)),
            Err(error) => log::warn!("can't watch for the signals that concern the terminal: {error}"),
        }
    });
}

fn handle(signal: c_int) {
    match signal {
        SIGWINCH => DEVICE.try_lock_for(PATIENCE).into_iter().for_each(|mut device| device.tell_watcher()),
        SIGCONT => DEVICE.try_lock_for(PATIENCE).into_iter().for_each(|mut device| device.resume()),
        SIGTSTP => {
            let mut device = DEVICE.try_lock_for(PATIENCE);
            device.iter_mut().for_each(|device| device.pause());
            stop();
            device.iter_mut().for_each(|device| device.resume());
        }
        _ => {
            release();
            // It returns only for a signal that it doesn't know.
            let _ = low_level::emulate_default_handler(signal);
        }
    }
}

/// Returns when the process is continued; or at once, if no shell is there to continue it.
fn stop() {
    // SAFETY: all zeroes is the default action, and the handler that it replaces is put back as it was.
    unsafe {
        let default: libc::sigaction = zeroed();
        let mut handler: libc::sigaction = zeroed();
        libc::sigaction(SIGTSTP, &raw const default, &raw mut handler);
        libc::raise(SIGTSTP);
        libc::sigaction(SIGTSTP, &raw const handler, null_mut());
    }
}

/// Linux would stop a job that changes its terminal from the background, as it may when its parent has stopped first.
pub fn even_in_background<R>(change: impl FnOnce() -> R) -> R {
    // SAFETY: all zeroes is an empty set of signals, and only this thread's mask is changed.
    let before = unsafe {
        let mut blocked: libc::sigset_t = zeroed();
        let mut before: libc::sigset_t = zeroed();
        libc::sigaddset(&raw mut blocked, SIGTTOU);
        libc::pthread_sigmask(libc::SIG_BLOCK, &raw const blocked, &raw mut before);
        before
    };
    let outcome = change();
    // SAFETY: this is the mask that the thread had.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &raw const before, null_mut()) };
    outcome
}

/// Whether whoever started this process wants it spared the signal, as `nohup` does.
pub fn is_ignored(signal: c_int) -> bool {
    // SAFETY: all zeroes is a valid `sigaction`. With no new action, the call only writes the present one there.
    unsafe {
        let mut action: libc::sigaction = zeroed();
        libc::sigaction(signal, null(), &raw mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}
