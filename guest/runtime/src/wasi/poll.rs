//! `poll_oneoff`: waiting for clocks and descriptors.

use super::descriptors::Descriptor;
use crate::app::App;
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
    /// Files and output streams never make the app wait here.
    Always,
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
    let mut now = calls::clock(Clock::Monotonic);
    let conditions = (0..count).map(|index| parse(app, memory.get(subscriptions, index)?, now));
    let conditions = conditions.collect::<Result<Vec<_>>>()?;
    let deadline = |(_, _, condition): &(u64, u64, Condition)| match *condition {
        Condition::Deadline(deadline) => deadline,
        Condition::Input => Ready::FOREVER,
        Condition::Always => 0,
    };
    let earliest = conditions.iter().map(deadline).min().unwrap_or(0);
    loop {
        // Even with a deadline that has passed, input that has arrived must be seen.
        let holds = |app: &mut App| {
            conditions
                .iter()
                .any(|(.., condition)| matches!(condition, Condition::Input) && app.session.poll_input())
        };
        let input = holds(app) || pico_sys::pump(earliest) && holds(app);
        now = calls::clock(Clock::Monotonic).max(now);
        let due = conditions
            .iter()
            .filter(|entry| deadline(entry) <= now || input && matches!(entry.2, Condition::Input));
        let mut fired = 0;
        for &(user_data, kind, _) in due {
            memory.set_at(events, fired, &[user_data, kind << 16, u64::from(kind != CLOCK), 0])?;
            fired += 1;
        }
        if fired > 0 {
            return Ok(fired);
        }
    }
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
            let left = if flags & 1 == 0 { timeout } else { timeout.saturating_sub(calls::clock(clock)) };
            Condition::Deadline(now.saturating_add(left))
        }
        READ | WRITE => match (kind, app.descriptors.get(subject)?) {
            (READ, Descriptor::Input) => Condition::Input,
            (WRITE, Descriptor::Output(_)) | (_, Descriptor::File(_)) => Condition::Always,
            _ => return Err(Errno::BADF),
        },
        _ => return Err(Errno::INVAL),
    };
    Ok((user_data, kind, condition))
}
