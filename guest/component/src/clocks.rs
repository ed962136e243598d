//! `wasi:clocks`

use crate::app::{App, Handle, Interface, define};
use crate::poll::Pollable;
use pico_abi::Clock;
use pico_os::time::{self, SECOND};
use pico_sys::calls;
use wasmtime::component::{ComponentType, Lift, Linker, Lower};

#[derive(Clone, Copy, ComponentType, Lift, Lower)]
#[component(record)]
pub struct Datetime {
    seconds: u64,
    nanoseconds: u32,
}

impl Datetime {
    pub fn now() -> Self {
        Self::from_nanoseconds(calls::clock(Clock::Wall))
    }

    pub fn from_nanoseconds(time: u64) -> Self {
        Self { seconds: time / SECOND, nanoseconds: (time % SECOND) as u32 }
    }

    /// `None` if it is too late for that to fit.
    pub fn to_nanoseconds(self) -> Option<u64> {
        self.seconds.checked_mul(SECOND)?.checked_add(self.nanoseconds.into())
    }
}

pub fn link(linker: &mut Linker<App>) -> wasmtime::Result<()> {
    let mut monotonic = Interface::new(linker, "wasi:clocks/monotonic-clock")?;
    define!(monotonic, |app| {
        "now"() -> u64 => time::now();
        "resolution"() -> u64 => 1;
        "subscribe-instant"(when: u64) -> Handle => app.add(Pollable::Deadline(when));
        "subscribe-duration"(wait: u64) -> Handle => app.add(Pollable::Deadline(time::now().saturating_add(wait)));
    });
    let mut wall = Interface::new(linker, "wasi:clocks/wall-clock")?;
    define!(wall, |app| {
        "now"() -> Datetime => Datetime::now();
        "resolution"() -> Datetime => Datetime::from_nanoseconds(1);
    });
    Ok(())
}
