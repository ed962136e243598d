//! Signals as data: sets, actions, and what is pending.

use crate::fs::USER;
use alloc::collections::VecDeque;
use linux_raw_sys::general::*;
use zerocopy::{FromBytes, FromZeros, Immutable, IntoBytes};

pub const LAST: u32 = 64;
const FIRST_REAL_TIME: u32 = 32;
/// The most that one thread or process has queued.
const MAX_QUEUED: usize = 4096;

pub const UNBLOCKABLE: u64 = bit(SIGKILL) | bit(SIGSTOP);
pub const STOPPING: u64 = bit(SIGSTOP) | bit(SIGTSTP) | bit(SIGTTIN) | bit(SIGTTOU);
const IGNORED_BY_DEFAULT: u64 = bit(SIGCHLD) | bit(SIGCONT) | bit(SIGURG) | bit(SIGWINCH);

pub const DEFAULT: u64 = 0;
pub const IGNORE: u64 = 1;

/// A signal's place in a set.
pub const fn bit(signal: u32) -> u64 {
    1 << (signal - 1)
}

/// Linux's `struct sigaction`.
#[derive(Clone, Copy, Default, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Action {
    pub handler: u64,
    pub flags: u64,
    pub restorer: u64,
    pub mask: u64,
}

/// Linux's `siginfo_t`.
#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Info {
    pub signal: u32,
    pub errno: i32,
    pub code: i32,
    pub padding: i32,
    /// The sender's id and user; a timer's id and overruns; or the halves of a fault's address.
    pub origin: [u32; 2],
    /// What was sent with it, or a child's status.
    pub value: u64,
    pub rest: [u64; 12],
}

/// Linux's `stack_t`.
#[derive(Clone, Copy, Default, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct AlternateStack {
    pub start: u64,
    pub flags: u32,
    pub padding: u32,
    pub size: u64,
}

#[derive(Default)]
pub struct Pending {
    set: u64,
    queue: VecDeque<Info>,
}

impl Action {
    pub fn has_flag(&self, flag: u32) -> bool {
        self.flags & u64::from(flag) != 0
    }

    pub fn ignores(&self, signal: u32) -> bool {
        self.handler == IGNORE || self.handler == DEFAULT && bit(signal) & IGNORED_BY_DEFAULT != 0
    }
}

impl Info {
    pub fn new(signal: u32, code: i32) -> Self {
        Self { signal, code, ..Self::new_zeroed() }
    }

    pub fn from_kernel(signal: u32) -> Self {
        Self::new(signal, SI_KERNEL as i32)
    }

    pub fn from_process(signal: u32, code: i32, pid: i32) -> Self {
        Self { origin: [pid as u32, USER], ..Self::new(signal, code) }
    }

    pub fn fault(signal: u32, code: u32, address: u64) -> Self {
        Self { origin: [address as u32, (address >> 32) as u32], ..Self::new(signal, code as i32) }
    }
}

impl AlternateStack {
    pub fn contains(&self, pointer: u64) -> bool {
        pointer > self.start && pointer - self.start <= self.size
    }

    /// Returns it as a thread with this stack pointer is told of it.
    pub fn as_seen_from(self, pointer: u64) -> Self {
        let state = match self.size {
            0 => SS_DISABLE,
            _ if self.contains(pointer) => SS_ONSTACK,
            _ => 0,
        };
        Self { flags: self.flags & SS_AUTODISARM | state, ..self }
    }
}

impl Pending {
    pub fn set(&self) -> u64 {
        self.set
    }

    /// Returns false if there is no room. Only real-time signals are queued more than once.
    pub fn add(&mut self, info: Info) -> bool {
        let is_pending = self.set & bit(info.signal) != 0;
        if is_pending && info.signal < FIRST_REAL_TIME {
            return true;
        }
        if is_pending && self.queue.len() >= MAX_QUEUED {
            return false;
        }
        self.set |= bit(info.signal);
        self.queue.push_back(info);
        true
    }

    /// Takes the first of the lowest-numbered of the `wanted` signals.
    pub fn take(&mut self, wanted: u64) -> Option<Info> {
        let signal = (self.set & wanted).trailing_zeros() + 1;
        let index = self.queue.iter().position(|info| info.signal == signal)?;
        let taken = self.queue.remove(index);
        if !self.queue.iter().any(|info| info.signal == signal) {
            self.set &= !bit(signal);
        }
        taken
    }

    pub fn discard(&mut self, signals: u64) {
        if self.set & signals != 0 {
            self.set &= !signals;
            self.queue.retain(|info| bit(info.signal) & signals == 0);
        }
    }

    /// Returns the signal that this timer has queued, if it has.
    pub fn of_timer(&mut self, id: i32) -> Option<&mut Info> {
        self.queue.iter_mut().find(|info| info.code == SI_TIMER && info.origin[0] == id as u32)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_real_time_signals_are_counted() {
        let mut pending = Pending::default();
        for signal in [40, SIGINT, 40, SIGINT] {
            pending.add(Info::from_kernel(signal));
        }
        let taken: Vec<u32> = core::iter::from_fn(|| pending.take(!0)).map(|info| info.signal).collect();
        assert_eq!(taken, [SIGINT, 40, 40]);
    }
}
