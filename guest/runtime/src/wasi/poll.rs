//! `poll_oneoff`: waiting for clocks and descriptors.

use super::descriptors::Descriptor;
use crate::app::App;
use crate::chores;
use crate::net::Socket;
use crate::wasm_memory::{Memory, Result};
use alloc::vec::Vec;
use pico_abi::{Clock, Ready};
use pico_services::files::Errno;
use pico_sys::calls;

const CLOCK: u64 = 0;
const READ: u64 = 1;
const WRITE: u64 = 2;

enum Condition {
    Deadline(u64),
    Input,
    Events,
    /// With whether it is to be read.
    Socket(Socket, bool),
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
    let now = calls::clock(Clock::Monotonic);
    let conditions = (0..count).map(|index| parse(app, memory.get(subscriptions, index)?, now));
    let conditions = conditions.collect::<Result<Vec<_>>>()?;
    let deadline = |(.., condition): &(u64, u64, Condition)| match *condition {
        Condition::Deadline(deadline) => Some(deadline),
        _ => None,
    };
    let holds = |app: &mut App, condition: &Condition| match *condition {
        Condition::Deadline(_) => false,
        Condition::Input => app.session.poll_input(),
        Condition::Events => app.display.as_mut().is_none_or(|display| display.poll() != Ok(false)),
        Condition::Socket(socket, for_reading) => socket.is_ready(for_reading),
    };
    let earliest = conditions.iter().filter_map(deadline).min().unwrap_or(Ready::FOREVER);
    chores::wait_until(earliest, || conditions.iter().any(|(.., condition)| holds(app, condition)));
    let (now, mut fired) = (calls::clock(Clock::Monotonic), 0);
    for entry @ &(user_data, kind, ref condition) in &conditions {
        if deadline(entry).is_some_and(|deadline| deadline <= now) || holds(app, condition) {
            memory.set_at(events, fired, &[user_data, kind << 16, u64::from(kind != CLOCK), 0])?;
            fired += 1;
        }
    }
    Ok(fired)
}

/// Reads a WASI `subscription`, and returns its user data, its kind and what it waits for.
fn parse(
    app: &mut App,
    [user_data, kind, subject, timeout, _, flags]: [u64; 6],
    now: u64,
) -> Result<(u64, u64, Condition)> {
    let (kind, subject) = (kind & 0xff, subject as u32);
    let condition = match kind {
        CLOCK => {
            let clock = super::clock(subject).map_err(|_| Errno::INVAL)?;
            // A child that may not know the time reads zero, and may not sleep either.
            let needs_time = flags & 1 != 0 || now == 0;
            let left = if needs_time { timeout.saturating_sub(super::time(clock)?) } else { timeout };
            Condition::Deadline(now.saturating_add(left))
        }
        READ | WRITE => match (kind, app.descriptors.get(subject)?) {
            (READ, Descriptor::Input) => Condition::Input,
            (READ, Descriptor::Events) => Condition::Events,
            (_, Descriptor::Socket(socket)) => Condition::Socket(*socket, kind == READ),
            // Files and output streams never make the app wait here.
            (WRITE, Descriptor::Output(_)) | (_, Descriptor::File(_)) => Condition::Deadline(0),
            _ => return Err(Errno::BADF),
        },
        _ => return Err(Errno::INVAL),
    };
    Ok((user_data, kind, condition))
}
