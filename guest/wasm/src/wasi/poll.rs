//! `poll_oneoff`: waiting for clocks and descriptors.

use super::clocks;
use super::types::{Event, Subscription};
use crate::app::App;
use crate::memory::Memory;
use alloc::vec::Vec;
use pico_os::files::Descriptor;
use pico_os::net::Socket;
use pico_os::time::{self, NEVER};
use pico_os::{Errno, Result, SharedProcess, event_loop, tasks};

/// WASI's `eventtype`.
const CLOCK: u8 = 0;
const READ: u8 = 1;
const WRITE: u8 = 2;
/// In `subclockflags`: the timeout is a time, not a duration.
const ABSOLUTE: u16 = 1;

struct Watch {
    user_data: u64,
    kind: u8,
    condition: Condition,
}

#[derive(Clone, Copy)]
enum Condition {
    Deadline(u64),
    Input,
    Events,
    Readable(Socket),
    Writable(Socket),
}

/// Returns how many events it wrote.
pub fn wait(
    app: &mut App,
    memory: &mut Memory<'_>,
    subscriptions: u32,
    events: u32,
    count: u32,
) -> Result<u32> {
    if count == 0 {
        return Err(Errno::INVAL);
    }
    let has_threads = app.has_threads();
    let process = &mut app.process;
    let began = time::now();
    let mut watches = Vec::new();
    for index in 0..count {
        let subscription: Subscription = memory.get_at(subscriptions, index)?;
        let condition = Condition::of(&subscription, process, began)?;
        watches.push(Watch { user_data: subscription.user_data, kind: subscription.kind, condition });
    }
    let earliest = watches.iter().map(|watch| watch.condition.deadline()).min().unwrap_or(NEVER);
    process.release();
    // A thread that only sleeps need not be woken for each packet.
    if has_threads && watches.iter().all(|watch| watch.kind == CLOCK) {
        while time::now() < earliest {
            tasks::park(earliest);
        }
    }
    event_loop::wait_until(earliest, || watches.iter().any(|watch| watch.condition.is_ready(process)));
    let now = time::now();
    let mut fired = 0;
    for Watch { user_data, kind, condition } in watches {
        if condition.deadline() <= now || condition.is_ready(process) {
            let bytes_ready = u64::from(kind != CLOCK);
            let event = Event { user_data, error: 0, kind: kind.into(), padding: 0, bytes_ready, flags: 0 };
            memory.set_at(events, fired, &event)?;
            fired += 1;
        }
    }
    Ok(fired)
}

impl Condition {
    fn of(subscription: &Subscription, process: &mut SharedProcess, now: u64) -> Result<Self> {
        match subscription.kind {
            CLOCK => deadline_of(subscription, now).map(Self::Deadline),
            kind @ (READ | WRITE) => match (kind, process.descriptors.get(subscription.subject)?) {
                (READ, Descriptor::Input | Descriptor::Terminal(_)) => Ok(Self::Input),
                (READ, Descriptor::Events) => Ok(Self::Events),
                (READ, Descriptor::Socket(socket)) => Ok(Self::Readable(*socket)),
                (WRITE, Descriptor::Socket(socket)) => Ok(Self::Writable(*socket)),
                // Files and output streams never make the app wait here.
                (WRITE, Descriptor::Output(_) | Descriptor::Terminal(_)) | (_, Descriptor::File(_)) => {
                    Ok(Self::Deadline(0))
                }
                _ => Err(Errno::BADF),
            },
            _ => Err(Errno::INVAL),
        }
    }

    fn deadline(self) -> u64 {
        if let Self::Deadline(deadline) = self { deadline } else { NEVER }
    }

    fn is_ready(self, process: &mut SharedProcess) -> bool {
        match self {
            Self::Deadline(_) => false,
            Self::Input => process.has_input(),
            Self::Events => process.has_events(),
            Self::Readable(socket) => socket.is_readable(),
            Self::Writable(socket) => socket.is_writable(),
        }
    }
}

fn deadline_of(subscription: &Subscription, now: u64) -> Result<u64> {
    let clock = clocks::by_id(subscription.subject).map_err(|_| Errno::INVAL)?;
    let mut duration = subscription.timeout;
    // A child that may not know the time reads zero, and may not sleep either.
    if subscription.clock_flags & ABSOLUTE != 0 || now == 0 {
        duration = duration.saturating_sub(clocks::read(clock)?);
    }
    Ok(now.saturating_add(duration))
}
