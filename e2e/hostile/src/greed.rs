//! Guests that take more than their share.

use crate::{Guest, SCRATCH, check};
use pico_abi::{ARENA_SIZE, Access, Address, BufferId, Error, MAX_BUFFERS, PAGE, Ready, Service, Source};
use pico_sys::calls;
use zerocopy::FromBytes;

pub fn spin(guest: &Guest) {
    check(guest.say(1, BufferId::NONE).is_ok(), 1);
    loop {
        core::hint::spin_loop();
    }
}

/// Floods the neighbour in the argument, itself and the cache, which never reads. Speaks up once it is refused.
pub fn flood(guest: &Guest) {
    let (own, neighbour) =
        (guest.start.address(), Address::read_from_bytes(guest.argument).unwrap_or_default());
    let mut refused = false;
    for round in 0.. {
        let [_, to_self, to_cache] =
            [neighbour, own, Service::CACHE.address()].map(|to| guest.send(own, to, round, BufferId::NONE));
        if !refused && (to_self, to_cache) == (Err(Error::Full), Err(Error::Full)) {
            refused = guest.say(round, BufferId::NONE).is_ok();
        }
        check(refused || round < 5000, 1);
    }
}

/// Not hostile: sends 2,000 numbers to the cache, and tells the shell when it first has to wait for room.
pub fn count(guest: &Guest) {
    let mut waited = false;
    for number in 0..2000 {
        while let Err(error) =
            guest.send(guest.start.address(), Service::CACHE.address(), number, BufferId::NONE)
        {
            check(error == Error::Full, 1);
            waited = waited || guest.say(number, BufferId::NONE).is_ok();
            calls::wait(Ready::ROOM, Ready::FOREVER);
        }
    }
}

/// Hides each page once it is written, which fools a limit on writable memory. Gives up at 512 MiB.
pub fn take_memory() {
    for address in (SCRATCH..SCRATCH + (512 << 20)).step_by(1 << 20) {
        // SAFETY: it is scratch memory.
        unsafe {
            check(calls::map_zeroes(address, 1 << 20, Access::ReadWrite).is_ok(), 1);
            (address..address + (1 << 20))
                .step_by(PAGE as usize)
                .for_each(|page| (page as *mut u8).write_volatile(1));
            check(calls::protect(address, 1 << 20, Access::Read).is_ok(), 2);
        }
    }
    check(false, 3);
}

/// Only reads, so it owns no page; but each read costs the host a page table.
pub fn take_page_tables() {
    let length = ARENA_SIZE / 2;
    // SAFETY: it is scratch memory.
    unsafe {
        check(calls::map_zeroes(SCRATCH, length, Access::Read).is_ok(), 1);
        (SCRATCH..SCRATCH + length)
            .step_by(2 << 20)
            .for_each(|page| check((page as *const u8).read_volatile() == 0, 2));
    }
    for _ in 0..2_000_000_000u32 {
        core::hint::spin_loop();
    }
    check(false, 3);
}

/// Keeps buffers alive by mapping them, and releases each to seem to hold none. Its limit is 32 MiB.
pub fn hoard_buffers() {
    let hoard = |length: u64, most: u64| {
        // SAFETY: it is all scratch memory.
        unsafe {
            check(calls::map_zeroes(SCRATCH, 64 << 20, Access::Read).is_ok(), 1);
            let keep = |index: u64| {
                let buffer =
                    calls::seal(core::slice::from_raw_parts(SCRATCH as *const u8, length as usize)).ok()?;
                let mapped = calls::map(
                    SCRATCH + (8 << 20) + index * PAGE,
                    PAGE,
                    Access::None,
                    (Source::Buffer, buffer, 0),
                );
                calls::release(buffer);
                mapped.ok()
            };
            (0..most).map_while(keep).count()
        }
    };
    check(hoard(7 << 20, 20) == 4, 2);
    // That unmapped the first hoard, so its charge has ended.
    check(hoard(1, 2000) == MAX_BUFFERS, 3);
}
