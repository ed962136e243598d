//! Measures a monitor's memory each time that it has used a little CPU.
//!
//! Resource limits can't do this: guard regions defeat `RLIMIT_AS`, and `mprotect` defeats `RLIMIT_DATA`.
//! Taking memory takes CPU time, so timers on that clock miss nothing, and an idle app costs nothing.

use crate::PortId;
use rustix::process::Pid;
use std::fs::File;
use std::io;
use std::mem::zeroed;
use std::os::fd::{AsFd, BorrowedFd, FromRawFd, OwnedFd};
use std::os::unix::fs::FileExt;
use std::ptr::null_mut;

const PERIOD: libc::timespec = libc::timespec { tv_sec: 0, tv_nsec: 10_000_000 };

/// Receives the timers' signals, which are aimed at the thread that made it.
pub struct Watchdog(OwnedFd);

impl Watchdog {
    pub fn new() -> io::Result<Self> {
        // SAFETY: the set is initialised before use, and a descriptor from `signalfd` has no other owner.
        unsafe {
            let mut signals = zeroed();
            libc::sigemptyset(&raw mut signals);
            libc::sigaddset(&raw mut signals, libc::SIGRTMIN());
            libc::pthread_sigmask(libc::SIG_BLOCK, &raw const signals, null_mut());
            let descriptor = libc::signalfd(-1, &raw const signals, libc::SFD_CLOEXEC | libc::SFD_NONBLOCK);
            check(descriptor).map(|()| Self(OwnedFd::from_raw_fd(descriptor)))
        }
    }

    /// The next container whose timer has fired.
    pub fn next_due(&self) -> Option<PortId> {
        const VALUE: usize = std::mem::offset_of!(libc::signalfd_siginfo, ssi_ptr);
        let mut signal = [0; size_of::<libc::signalfd_siginfo>()];
        rustix::io::read(&self.0, &mut signal).ok()?;
        Some(PortId(u64::from_ne_bytes(*signal[VALUE..].first_chunk()?)))
    }
}

impl AsFd for Watchdog {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

/// The timer and the status file of one monitor.
pub struct Meter {
    timer: libc::timer_t,
    status: File,
}

impl Meter {
    /// Must be called on the watchdog's thread.
    pub fn new(pid: Pid, port: PortId) -> io::Result<Self> {
        let status = File::open(format!("/proc/{}/status", pid.as_raw_pid()))?;
        // SAFETY: all zeroes is a valid `sigevent`, and every pointer is to a local that outlives its call.
        unsafe {
            let mut clock = 0;
            if let error @ 1.. = libc::clock_getcpuclockid(pid.as_raw_pid(), &raw mut clock) {
                return Err(io::Error::from_raw_os_error(error));
            }
            let mut event: libc::sigevent = zeroed();
            event.sigev_notify = libc::SIGEV_THREAD_ID;
            event.sigev_notify_thread_id = rustix::thread::gettid().as_raw_pid();
            event.sigev_signo = libc::SIGRTMIN();
            event.sigev_value.sival_ptr = std::ptr::without_provenance_mut(port.0 as usize);
            let mut timer = null_mut();
            check(libc::timer_create(clock, &raw mut event, &raw mut timer))?;
            let meter = Self { timer, status };
            let schedule = libc::itimerspec { it_interval: PERIOD, it_value: PERIOD };
            check(libc::timer_settime(timer, 0, &raw const schedule, null_mut())).map(|()| meter)
        }
    }

    /// Resident private pages, swapped pages and page tables. Zero once the process has gone.
    pub fn private_bytes(&self) -> u64 {
        let mut text = [0; 8192];
        let length = self.status.read_at(&mut text, 0).unwrap_or(0);
        let kibibytes = |line: &str| -> Option<u64> {
            let (name, value) = line.split_once(':')?;
            matches!(name, "RssAnon" | "VmSwap" | "VmPTE")
                .then(|| value.trim_end_matches("kB").trim().parse().ok())?
        };
        String::from_utf8_lossy(&text[..length]).lines().filter_map(kibibytes).sum::<u64>() << 10
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        // SAFETY: the timer was made in `new`, and is deleted only here.
        unsafe { libc::timer_delete(self.timer) };
    }
}

fn check(result: i32) -> io::Result<()> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
