//! The threads that wait at an address of the shared memory.

use alloc::collections::BTreeMap;
use pico_os::Local;
use pico_os::tasks::{self, TaskId};
use pico_os::time::{self, NEVER};

/// Results of `memory.atomic.wait`.
const WOKEN: u32 = 0;
const TIMED_OUT: u32 = 2;

static WAITERS: Local<Waiters> = Local::new(Waiters { tasks: BTreeMap::new(), last_ticket: 0 });

struct Waiters {
    tasks: BTreeMap<Place, TaskId>,
    last_ticket: u64,
}

/// A place in the queue at an address.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    address: u32,
    ticket: u64,
}

/// A negative timeout never ends.
pub fn wait(address: u32, timeout: i64) -> u32 {
    let deadline = time::deadline(timeout);
    let place = WAITERS.with(|waiters| {
        waiters.last_ticket += 1;
        let place = Place { address, ticket: waiters.last_ticket };
        waiters.tasks.insert(place, tasks::current());
        place
    });
    loop {
        tasks::park(deadline);
        if !WAITERS.with(|waiters| waiters.tasks.contains_key(&place)) {
            return WOKEN;
        }
        if deadline != NEVER && time::now() >= deadline {
            WAITERS.with(|waiters| waiters.tasks.remove(&place));
            return TIMED_OUT;
        }
    }
}

/// Wakes up to `most` threads, those that have waited longest first. Returns how many it woke.
pub fn notify(address: u32, most: u32) -> u32 {
    let queue = Place { address, ticket: 0 }..=Place { address, ticket: u64::MAX };
    WAITERS.with(|waiters| {
        let mut woken = 0;
        while woken < most
            && let Some((&place, &task)) = waiters.tasks.range(queue.clone()).next()
        {
            waiters.tasks.remove(&place);
            tasks::unpark(task);
            woken += 1;
        }
        woken
    })
}
