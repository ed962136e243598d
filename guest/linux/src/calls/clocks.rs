//! Reading clocks, and sleeping.

use super::time_values::{Timespec, Timeval, wait_for};
use crate::errno::*;
use crate::exec::CLOCK_TICKS_PER_SECOND;
use crate::memory::user;
use crate::process::{self, table};
use crate::{clock, wait};
use linux_raw_sys::general::*;
use pico_os::time::SECOND;

/// In a negative clock's id: it is a thread's CPU time, and not a process's.
const OF_THREAD: i32 = 4;
/// How many numbers follow the two times in `struct rusage`.
const USAGE_COUNTERS: usize = 14;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Clock {
    Wall,
    Monotonic,
    /// With the ticks that have been used.
    Cpu(u64),
}

impl Clock {
    pub fn from_id(id: i32) -> Result<Self> {
        if id < 0 {
            let owner = !(id >> 3);
            let ticks = match id & OF_THREAD {
                0 => table::process_of(owner).map(|process| process.ticks.get()),
                _ if owner == 0 => Ok(process::current().ticks.get()),
                _ => table::thread(owner).map(|thread| thread.ticks.get()),
            };
            return ticks.map(Self::Cpu).map_err(|_| EINVAL);
        }
        match id as u32 {
            CLOCK_REALTIME | CLOCK_REALTIME_COARSE | CLOCK_TAI => Ok(Self::Wall),
            CLOCK_MONOTONIC | CLOCK_MONOTONIC_RAW | CLOCK_MONOTONIC_COARSE | CLOCK_BOOTTIME => {
                Ok(Self::Monotonic)
            }
            CLOCK_PROCESS_CPUTIME_ID => Ok(Self::Cpu(process::this().ticks.get())),
            CLOCK_THREAD_CPUTIME_ID => Ok(Self::Cpu(process::current().ticks.get())),
            _ => Err(EINVAL),
        }
    }

    fn now(self) -> u64 {
        match self {
            Self::Wall => clock::wall(),
            Self::Monotonic => clock::monotonic(),
            Self::Cpu(ticks) => clock::duration_of(ticks),
        }
    }

    /// Converts a time on this clock, or with no `TIMER_ABSTIME` a duration, to a deadline.
    pub fn deadline(self, time: u64, flags: u32) -> Result<u64> {
        match self {
            Self::Cpu(_) => Err(EOPNOTSUPP),
            _ if flags & TIMER_ABSTIME == 0 => Ok(clock::monotonic().saturating_add(time)),
            Self::Wall => Ok(clock::monotonic_of(time)),
            Self::Monotonic => Ok(time),
        }
    }
}

pub fn clock_gettime(id: i32, out: u64) -> Result {
    user::write(out, &Timespec::new(Clock::from_id(id)?.now()))
}

pub fn clock_getres(id: i32, out: u64) -> Result {
    Clock::from_id(id)?;
    user::write_optional(out, &Timespec::new(1))
}

pub fn gettimeofday(time: u64, zone: u64) -> Result {
    user::write_optional(time, &Timeval::new(clock::wall()))?;
    user::write_optional(zone, &[0i32; 2])
}

pub fn time(out: u64) -> Result<u64> {
    let seconds = clock::wall() / SECOND;
    user::write_optional(out, &seconds)?;
    Ok(seconds)
}

pub fn clock_nanosleep(id: i32, flags: u32, time: u64, left: u64) -> Result {
    let clock = Clock::from_id(id)?;
    let end = clock.deadline(user::read::<Timespec>(time)?.nanoseconds()?, flags)?;
    let duration = end.saturating_sub(clock::monotonic());
    if duration == 0 {
        wait::breathe();
    }
    match wait_for(duration, |deadline| wait::retry(deadline, || {}, || Err::<(), _>(EAGAIN))) {
        (Err(EAGAIN), _) => Ok(()),
        (outcome, deadline) => {
            if flags & TIMER_ABSTIME == 0 {
                user::write_optional(left, &Timespec::new(deadline.saturating_sub(clock::monotonic())))?;
            }
            outcome
        }
    }
}

pub fn times(out: u64) -> Result<u64> {
    let in_clock_ticks = |time: u64| time / (SECOND / CLOCK_TICKS_PER_SECOND);
    let process = process::this();
    let used = [process.ticks.get(), 0, process.children_ticks.get(), 0];
    user::write_optional(out, &used.map(|ticks| in_clock_ticks(clock::duration_of(ticks))))?;
    Ok(in_clock_ticks(clock::monotonic()))
}

/// Only the time in a program's own code is counted.
pub fn write_usage(out: u64, ticks: u64) -> Result {
    let times = [Timeval::new(clock::duration_of(ticks)), Timeval::default()];
    user::write(out, &times)?;
    user::write(out + size_of_val(&times) as u64, &[0u64; USAGE_COUNTERS])
}

pub fn getrusage(who: i32, out: u64) -> Result {
    let thread = process::current();
    let ticks = match who {
        RUSAGE_CHILDREN => &thread.process.children_ticks,
        _ if who as u32 == RUSAGE_SELF => &thread.process.ticks,
        _ if who as u32 == RUSAGE_THREAD => &thread.ticks,
        _ => return Err(EINVAL),
    };
    write_usage(out, ticks.get())
}
