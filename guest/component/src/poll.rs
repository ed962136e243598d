//! `wasi:io/poll`

use crate::app::{App, Handle, Interface, Kind, Resource, define};
use alloc::boxed::Box;
use alloc::rc::Rc;
use alloc::vec::Vec;
use pico_os::time::{self, NEVER};
use pico_os::{SharedProcess, event_loop};
use wasmtime::component::Linker;

pub enum Pollable {
    /// It is ready from this time on.
    Deadline(u64),
    Condition(Box<dyn Fn(&mut SharedProcess) -> bool>),
}

impl Resource for Pollable {
    const KIND: Kind = Kind::Pollable;
}

pub fn link(linker: &mut Linker<App>) -> wasmtime::Result<()> {
    let mut poll = Interface::new(linker, "wasi:io/poll")?;
    define!(poll, |app| {
        "poll"(handles: Vec<Handle>) -> Vec<u32> => wait(app, &handles, NEVER);
    });
    poll.resource("pollable", Kind::Pollable)?;
    define!(poll, |app| {
        "ready"(this: Handle) -> bool => !wait(app, &[this], 0).is_empty();
        "block"(this: Handle) => drop(wait(app, &[this], NEVER));
    });
    Ok(())
}

/// Gives the app a pollable that is ready whenever `is_ready` says so.
pub fn subscribe(app: &mut App, is_ready: impl Fn(&mut SharedProcess) -> bool + 'static) -> Handle {
    app.add(Pollable::Condition(Box::new(is_ready)))
}

/// Returns the places of the pollables that are ready: at least one, unless the deadline passes.
fn wait(app: &mut App, handles: &[Handle], deadline: u64) -> Vec<u32> {
    if handles.is_empty() {
        app.trap("it polled an empty list");
    }
    let pollables: Vec<Rc<Pollable>> = handles.iter().map(|handle| app.get(handle)).collect();
    let earliest = pollables.iter().map(|pollable| pollable.deadline()).min().unwrap_or(NEVER);
    let process = &mut app.process;
    event_loop::wait_until(earliest.min(deadline), || {
        pollables.iter().any(|pollable| pollable.holds(process))
    });
    // Reading the clock is a call, which is dear under KVM.
    let now = if earliest == NEVER { 0 } else { time::now() };
    let ready =
        (0..).zip(&pollables).filter(|(_, pollable)| pollable.deadline() <= now || pollable.holds(process));
    ready.map(|(place, _)| place).collect()
}

impl Pollable {
    fn deadline(&self) -> u64 {
        if let Self::Deadline(deadline) = self { *deadline } else { NEVER }
    }

    fn holds(&self, process: &mut SharedProcess) -> bool {
        matches!(self, Self::Condition(is_ready) if is_ready(process))
    }
}
