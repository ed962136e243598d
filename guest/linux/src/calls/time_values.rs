//! Times as programs pass them.

use crate::errno::*;
use crate::memory::user;
use crate::{process, wait};
use pico_os::time::{MILLISECOND, NEVER, SECOND};
use zerocopy::{FromBytes, Immutable, IntoBytes};

/// Seconds, and a fraction in units of `UNIT` nanoseconds.
#[derive(Clone, Copy, Default, FromBytes, IntoBytes, Immutable)]
#[repr(C, packed)]
pub struct Time<const UNIT: u64> {
    pub seconds: i64,
    pub fraction: i64,
}

pub type Timespec = Time<1>;
pub type Timeval = Time<1000>;

impl<const UNIT: u64> Time<UNIT> {
    pub fn new(nanoseconds: u64) -> Self {
        Self { seconds: (nanoseconds / SECOND) as i64, fraction: (nanoseconds % SECOND / UNIT) as i64 }
    }

    pub fn nanoseconds(self) -> Result<u64> {
        require(self.seconds >= 0 && (0..(SECOND / UNIT) as i64).contains(&{ self.fraction }), EINVAL)?;
        Ok((self.seconds as u64).saturating_mul(SECOND).saturating_add(self.fraction as u64 * UNIT))
    }

    /// A null pointer means no limit.
    pub fn read_timeout(address: u64) -> Result<u64> {
        user::read_optional::<Self>(address)?.map_or(Ok(NEVER), Self::nanoseconds)
    }
}

/// A negative number means no limit.
pub fn from_milliseconds(timeout: i32) -> u64 {
    u64::try_from(timeout).map_or(NEVER, |milliseconds| milliseconds * MILLISECOND)
}

/// Runs a wait that a signal ends with `EINTR`. If the process is only stopped, it goes on to the same deadline.
pub fn wait_for<T>(timeout: u64, wait: impl FnOnce(u64) -> Result<T>) -> (Result<T>, u64) {
    let thread = process::current();
    let fresh = || if timeout == NEVER { NEVER } else { wait::deadline_after(timeout) };
    let deadline = thread.restart_deadline.take().unwrap_or_else(fresh);
    match wait(deadline) {
        Err(RESTART) => {
            thread.restart_deadline.set(Some(deadline));
            (Err(RESTART_UNLESS_HANDLED), deadline)
        }
        outcome => (outcome, deadline),
    }
}
