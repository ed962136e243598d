//! The files of `eventfd`, `timerfd_create` and `signalfd`.

use super::bits;
use crate::clock;
use crate::errno::*;
use crate::fs::{File, OpenFile, READABLE, WRITABLE};
use crate::process::signal::Info;
use crate::process::{self, Process};
use crate::timers::Timer;
use crate::wait::Notifier;
use alloc::rc::{Rc, Weak};
use core::cell::Cell;
use linux_raw_sys::general::{SI_TIMER, SIGCHLD};
use zerocopy::{FromZeros, Immutable, IntoBytes};

#[derive(Default)]
pub struct EventFile {
    count: Cell<u64>,
    is_semaphore: bool,
    notifier: Notifier,
}

pub struct TimerFile {
    pub timer: Rc<Timer>,
    pub clock: i32,
    pub expirations: Cell<u64>,
    notifier: Notifier,
}

pub struct SignalFile {
    pub mask: Cell<u64>,
    /// The process that made it, whose signals wake those who wait on it.
    maker: Rc<Process>,
}

/// Linux's `signalfd_siginfo`.
#[derive(FromZeros, IntoBytes, Immutable)]
#[repr(C)]
struct SignalRecord {
    signal: u32,
    errno: i32,
    code: i32,
    pid: u32,
    user: u32,
    fd: i32,
    timer: u32,
    band: u32,
    overruns: u32,
    trap: u32,
    status: u32,
    integer: u32,
    pointer: u64,
    rest: [u64; 9],
}

fn give_count(out: &mut [u8], count: u64) -> Result<usize> {
    let target: &mut [u8; 8] = out.first_chunk_mut().ok_or(EINVAL)?;
    require(count > 0, EAGAIN)?;
    *target = count.to_le_bytes();
    Ok(target.len())
}

impl EventFile {
    pub fn new(count: u64, is_semaphore: bool) -> Self {
        Self { count: Cell::new(count), is_semaphore, ..Self::default() }
    }
}

impl File for EventFile {
    fn read(&self, _: &OpenFile, out: &mut [u8]) -> Result<usize> {
        let taken = if self.is_semaphore { self.count.get().min(1) } else { self.count.get() };
        let length = give_count(out, taken)?;
        self.count.update(|count| count - taken);
        self.notifier.notify();
        Ok(length)
    }

    fn write(&self, _: &OpenFile, bytes: &[u8]) -> Result<usize> {
        let added = u64::from_le_bytes(*bytes.first_chunk().ok_or(EINVAL)?);
        require(added != u64::MAX, EINVAL)?;
        require(added < u64::MAX - self.count.get(), EAGAIN)?;
        self.count.update(|count| count + added);
        self.notifier.notify();
        Ok(size_of::<u64>())
    }

    fn readiness(&self) -> u32 {
        bits([(self.count.get() > 0, READABLE), (self.count.get() < u64::MAX - 1, WRITABLE)])
    }

    fn notifier(&self) -> Option<&Notifier> {
        Some(&self.notifier)
    }
}

impl TimerFile {
    pub fn new(clock: i32) -> Rc<Self> {
        Rc::new_cyclic(|this: &Weak<Self>| {
            let this = this.clone();
            let timer = Timer::new(move |count| {
                if let Some(file) = this.upgrade() {
                    file.expirations.update(|earlier| earlier.saturating_add(count));
                    file.notifier.notify();
                }
            });
            Self { timer, clock, expirations: Cell::new(0), notifier: Notifier::default() }
        })
    }
}

impl File for TimerFile {
    fn read(&self, _: &OpenFile, out: &mut [u8]) -> Result<usize> {
        self.timer.run_if_due(clock::monotonic());
        let length = give_count(out, self.expirations.get())?;
        self.expirations.set(0);
        Ok(length)
    }

    fn readiness(&self) -> u32 {
        bits([(self.expirations.get() > 0, READABLE)])
    }

    fn notifier(&self) -> Option<&Notifier> {
        Some(&self.notifier)
    }
}

impl SignalFile {
    pub fn new(mask: u64) -> Self {
        Self { mask: Cell::new(mask), maker: process::this() }
    }
}

impl File for SignalFile {
    fn read(&self, _: &OpenFile, out: &mut [u8]) -> Result<usize> {
        require(out.len() >= size_of::<SignalRecord>(), EINVAL)?;
        let thread = process::current();
        let mut length = 0;
        for slot in out.chunks_exact_mut(size_of::<SignalRecord>()) {
            let Some(info) = thread.take_signal(self.mask.get()) else { break };
            slot.copy_from_slice(SignalRecord::from(info).as_bytes());
            length += slot.len();
        }
        if length == 0 {
            // A process that has inherited the file waits for its own signals.
            thread.process.signalled.subscribe();
            return Err(EAGAIN);
        }
        Ok(length)
    }

    fn readiness(&self) -> u32 {
        let Some(thread) = process::table::try_current() else { return 0 };
        thread.process.signalled.subscribe();
        bits([(thread.all_pending() & self.mask.get() != 0, READABLE)])
    }

    fn notifier(&self) -> Option<&Notifier> {
        Some(&self.maker.signalled)
    }
}

impl From<Info> for SignalRecord {
    fn from(info: Info) -> Self {
        let mut record = Self { signal: info.signal, code: info.code, ..Self::new_zeroed() };
        if info.code == SI_TIMER {
            [record.timer, record.overruns] = info.origin;
        } else {
            [record.pid, record.user] = info.origin;
        }
        if info.signal == SIGCHLD && info.code > 0 {
            record.status = info.value as u32;
        } else {
            record.integer = info.value as u32;
            record.pointer = info.value;
        }
        record
    }
}
