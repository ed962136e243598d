//! A process's timers: `alarm`, interval timers, POSIX timers and `timerfd`.

use super::clocks::Clock;
use super::descriptors::add_anonymous;
use super::time_values::Time;
use crate::clock;
use crate::devices::counters::TimerFile;
use crate::errno::*;
use crate::memory::user;
use crate::process::signal::{Info, LAST};
use crate::process::{self, CpuTimer, Pid, PosixTimer, Process, table};
use crate::timers::{Setting, Timer};
use alloc::rc::Rc;
use core::cell::Cell;
use linux_raw_sys::general::*;
use pico_os::time::{NEVER, SECOND};
use zerocopy::FromBytes;

const MAX_TIMERS: i32 = 4096;
/// For `ITIMER_VIRTUAL` and `ITIMER_PROF`.
const CPU_SIGNALS: [u32; 2] = [SIGVTALRM, SIGPROF];

/// The start of Linux's `sigevent`.
#[derive(Clone, Copy, FromBytes)]
#[repr(C)]
struct Notification {
    value: u64,
    signal: u32,
    how: u32,
    tid: Pid,
    padding: u32,
}

fn read_setting<const UNIT: u64>(address: u64) -> Result<Setting> {
    let [interval, remaining]: [Time<UNIT>; 2] = user::read(address)?;
    Ok(Setting { interval: interval.nanoseconds()?, remaining: remaining.nanoseconds()? })
}

fn write_setting<const UNIT: u64>(address: u64, setting: Setting) -> Result {
    // A timer that is still on must not read as off.
    let remaining = setting.remaining.next_multiple_of(UNIT);
    user::write(address, &[Time::<UNIT>::new(setting.interval), Time::new(remaining)])
}

fn arm(timer: &Rc<Timer>, clock: Clock, setting: Setting, flags: u32) -> Result {
    let deadline = if setting.remaining == 0 { NEVER } else { clock.deadline(setting.remaining, flags)? };
    timer.set(deadline, setting.interval);
    Ok(())
}

fn real_timer(process: &Rc<Process>) -> Rc<Timer> {
    let owner = Rc::downgrade(process);
    let make = || Timer::new(move |_| _ = owner.upgrade().inspect(|process| process.raise(SIGALRM)));
    process.timers.borrow_mut().real.get_or_insert_with(make).clone()
}

pub fn alarm(seconds: u32) -> Result<u64> {
    let timer = real_timer(&process::this());
    let remaining = timer.setting().remaining;
    arm(&timer, Clock::Monotonic, Setting { interval: 0, remaining: u64::from(seconds) * SECOND }, 0)?;
    Ok(((remaining + SECOND / 2) / SECOND).max(remaining.min(1)))
}

fn interval_timer(process: &Rc<Process>, which: u32) -> Result<Setting> {
    if which == ITIMER_REAL {
        return Ok(real_timer(process).setting());
    }
    let timer = *process.timers.borrow().on_cpu.get(which as usize - 1).ok_or(EINVAL)?;
    let left = timer.deadline.saturating_sub(clock::duration_of(process.ticks.get()));
    Ok(Setting { interval: timer.interval, remaining: left.max(timer.deadline.min(1)) })
}

pub fn getitimer(which: u32, out: u64) -> Result {
    write_setting::<1000>(out, interval_timer(&process::this(), which)?)
}

pub fn setitimer(which: u32, new: u64, old: u64) -> Result {
    let process = process::this();
    let previous = interval_timer(&process, which)?;
    let mut setting = if new == 0 { Setting::default() } else { read_setting::<1000>(new)? };
    if setting.remaining == 0 {
        setting.interval = 0;
    }
    if which == ITIMER_REAL {
        arm(&real_timer(&process), Clock::Monotonic, setting, 0)?;
    } else {
        let used = clock::duration_of(process.ticks.get());
        let deadline = if setting.remaining == 0 { 0 } else { used.saturating_add(setting.remaining) };
        process.timers.borrow_mut().on_cpu[which as usize - 1] =
            CpuTimer { deadline, interval: setting.interval };
    }
    if old == 0 { Ok(()) } else { write_setting::<1000>(old, previous) }
}

/// Runs the timers, and applies the limit, that count a process's CPU time.
pub fn check_cpu_time(process: &Process) {
    let mut timers = process.timers.borrow_mut();
    let limit = process.limits.get()[RLIMIT_CPU as usize];
    if limit.soft == u64::MAX && timers.on_cpu.iter().all(|timer| timer.deadline == 0) {
        return;
    }
    let used = clock::duration_of(process.ticks.get());
    for (timer, signal) in timers.on_cpu.iter_mut().zip(CPU_SIGNALS) {
        if (1..=used).contains(&timer.deadline) {
            timer.deadline = if timer.interval == 0 { 0 } else { used.saturating_add(timer.interval) };
            process.raise(signal);
        }
    }
    let seconds = used / SECOND;
    if seconds >= limit.hard {
        process.raise(SIGKILL);
    } else if seconds >= limit.soft && core::mem::replace(&mut timers.warned_at, seconds + 1) != seconds + 1 {
        process.raise(SIGXCPU);
    }
}

pub fn timer_create(clock: i32, notification: u64, out: u64) -> Result {
    Clock::from_id(clock)?.deadline(0, 0)?;
    let process = process::this();
    let id = (0..MAX_TIMERS).find(|id| !process.timers.borrow().posix.contains_key(id)).ok_or(EAGAIN)?;
    let by_default =
        Notification { value: id as u64, signal: SIGALRM, how: SIGEV_SIGNAL, tid: 0, padding: 0 };
    let notification = user::read_optional(notification)?.unwrap_or(by_default);
    match notification.how {
        SIGEV_NONE => {}
        SIGEV_THREAD_ID if !process.threads.borrow().contains_key(&notification.tid) => return Err(EINVAL),
        SIGEV_SIGNAL | SIGEV_THREAD_ID => require((1..=LAST).contains(&notification.signal), EINVAL)?,
        _ => return Err(EINVAL),
    }
    user::write(out, &id)?;
    let overruns = Rc::new(Cell::new(0));
    let counted = overruns.clone();
    let pid = process.pid;
    let timer = Timer::new(move |count| {
        if let Ok(missed) = notify(pid, id, &notification, count.min(i32::MAX as u64) as u32) {
            counted.set(missed);
        }
    });
    process.timers.borrow_mut().posix.insert(id, PosixTimer { timer, clock, overruns });
    Ok(())
}

/// Sends a timer's signal, unless that is queued already. Returns how many expirations the signal has missed.
fn notify(pid: Pid, id: i32, notification: &Notification, count: u32) -> Result<u32> {
    if notification.how == SIGEV_NONE {
        return Ok(0);
    }
    let process = table::process(pid)?;
    let thread =
        (notification.how == SIGEV_THREAD_ID).then(|| table::thread(notification.tid)).transpose()?;
    let pending = thread.as_ref().map_or(&process.pending, |thread| &thread.pending);
    if let Some(queued) = pending.borrow_mut().of_timer(id) {
        queued.origin[1] = queued.origin[1].saturating_add(count).min(i32::MAX as u32);
        return Ok(queued.origin[1]);
    }
    let info = Info {
        origin: [id as u32, count - 1],
        value: notification.value,
        ..Info::new(notification.signal, SI_TIMER)
    };
    thread.as_ref().map_or_else(|| process.send(info), |thread| thread.send(info))?;
    Ok(count - 1)
}

fn posix_timer(id: i32) -> Result<PosixTimer> {
    process::this().timers.borrow().posix.get(&id).cloned().ok_or(EINVAL)
}

fn replace_setting(timer: &Rc<Timer>, clock: i32, flags: u32, new: u64, old: u64) -> Result {
    let previous = timer.setting();
    arm(timer, Clock::from_id(clock)?, read_setting::<1>(new)?, flags)?;
    if old == 0 { Ok(()) } else { write_setting::<1>(old, previous) }
}

pub fn timer_settime(id: i32, flags: u32, new: u64, old: u64) -> Result {
    let posix = posix_timer(id)?;
    require(new != 0, EINVAL)?;
    replace_setting(&posix.timer, posix.clock, flags, new, old)
}

pub fn timer_gettime(id: i32, out: u64) -> Result {
    write_setting::<1>(out, posix_timer(id)?.timer.setting())
}

pub fn timer_getoverrun(id: i32) -> Result<u32> {
    Ok(posix_timer(id)?.overruns.get())
}

pub fn timer_delete(id: i32) -> Result {
    process::this().timers.borrow_mut().posix.remove(&id).map(drop).ok_or(EINVAL)
}

pub fn timerfd_create(clock: i32, flags: u32) -> Result<i32> {
    require(matches!(clock as u32, CLOCK_REALTIME | CLOCK_MONOTONIC | CLOCK_BOOTTIME), EINVAL)?;
    add_anonymous("timerfd", TimerFile::new(clock), flags)
}

pub fn timerfd_settime(fd: i32, flags: u32, new: u64, old: u64) -> Result {
    require(flags & !(TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET) == 0, EINVAL)?;
    let file = process::file(fd)?.shared_kind::<TimerFile>().ok_or(EINVAL)?;
    replace_setting(&file.timer, file.clock, flags, new, old)?;
    file.expirations.set(0);
    Ok(())
}

pub fn timerfd_gettime(fd: i32, out: u64) -> Result {
    write_setting::<1>(out, process::file(fd)?.kind::<TimerFile>().ok_or(EINVAL)?.timer.setting())
}
