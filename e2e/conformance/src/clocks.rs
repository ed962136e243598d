//! The calls that need no files.

use crate::CREATE;
use conformance::{Fd, Result, give_way, poll, random, resolution, time};
use wasi::{CLOCKID_MONOTONIC, CLOCKID_REALTIME, Clockid, Subscription, SubscriptionU, SubscriptionUU};

const MOMENT: u64 = 2_000_000;
const HOUR: u64 = 3_600_000_000_000;
const READABLE: u8 = 1;
const WRITABLE: u8 = 2;

pub fn check(folder: Fd) -> Result {
    for clock in [CLOCKID_REALTIME, CLOCKID_MONOTONIC] {
        let start = time(clock, 0)?;
        show!(resolution(clock)? > 0, time(clock, 1)? >= start);
        show!(poll(&[timer(clock, MOMENT, 0)]), time(clock, 0)? >= start + MOMENT);
        let deadline = time(clock, 0)? + MOMENT;
        show!(poll(&[timer(clock, HOUR, 0), timer(clock, deadline, 1)])?.len(), time(clock, 0)? >= deadline);
        show!(poll(&[timer(clock, 1, 1)]));
    }
    show!(time(CLOCKID_REALTIME, 0)? > 400_000 * HOUR);
    show!(time(wasi::CLOCKID_PROCESS_CPUTIME_ID, 0), resolution(wasi::CLOCKID_THREAD_CPUTIME_ID));

    let (file, later) = (folder.open("file", CREATE)?, timer(CLOCKID_MONOTONIC, HOUR, 0));
    for wanted in [(WRITABLE, Fd(1)), (WRITABLE, Fd(2)), (READABLE, file), (WRITABLE, file)] {
        show!(poll(&[later, ready(wanted)]));
    }
    for wanted in [(READABLE, Fd(1)), (WRITABLE, Fd(0)), (READABLE, folder), (READABLE, Fd(9999))] {
        show!(poll(&[ready(wanted)]));
    }
    // Either may come first.
    let events = poll(&[timer(CLOCKID_MONOTONIC, MOMENT, 0), ready((READABLE, Fd(0)))])?;
    show!(events.is_empty(), events.iter().all(|event| [(MOMENT, 0, 0), (u64::MAX, 1, 0)].contains(event)));
    show!(poll(&[]), give_way(), random(0), random(32)? == random(32)?);
    show!(random(100_000)?.chunks(32).any(|piece| piece == [0; 32]));
    file.close()
}

fn timer(id: Clockid, timeout: u64, flags: u16) -> Subscription {
    let clock = wasi::SubscriptionClock { id, timeout, precision: 0, flags };
    Subscription { userdata: timeout, u: SubscriptionU { tag: 0, u: SubscriptionUU { clock } } }
}

fn ready((tag, Fd(file_descriptor)): (u8, Fd)) -> Subscription {
    let fd_read = wasi::SubscriptionFdReadwrite { file_descriptor };
    Subscription { userdata: u64::MAX, u: SubscriptionU { tag, u: SubscriptionUU { fd_read } } }
}
