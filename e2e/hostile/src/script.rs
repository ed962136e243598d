//! Guests for the fuzz targets.

use crate::{Guest, SCRATCH, check};
use pico_abi::{ARENA_SIZE, ARENA_START, Access, Address, Call, Header, PAGE, Ready, Service};
use pico_sys::calls;

/// Room for ids and a packet. No argument that leads here is a whole page, so no script can unmap it.
const DESK: u64 = SCRATCH - 64 * PAGE;
const SLOTS: u64 = DESK + PAGE + 8;

/// Makes the calls in the argument, and exits 1 if any failed. None can reach the guest's own code or stack.
///
/// A call is its number, then two bytes for each of three arguments: a kind and a value. `map` has instead the
/// first five fields of its mapping, and the slot that holds its buffer's id.
pub fn follow(guest: &Guest) {
    // SAFETY: nothing is there.
    check(unsafe { calls::map_zeroes(DESK, 48 * PAGE, Access::ReadWrite) }.is_ok(), 2);
    let (mut script, mut all_succeeded) = (guest.argument.iter().copied(), true);
    while let Some(call) = script.next().map(|number| u64::from(number % 32)) {
        let mut next = || [(); 2].map(|()| script.next().unwrap_or(0));
        let (mut mapping, mut arguments) = ([0; 7], [(); 3].map(|()| argument(guest, next())));
        if call == Call::Map as u64 {
            mapping[..3].copy_from_slice(&arguments);
            mapping[3..5].fill_with(|| argument(guest, next()));
            // SAFETY: the slots are on the desk.
            mapping[5..].copy_from_slice(&unsafe { (slot(next()[1]) as *const [u64; 2]).read_volatile() });
            arguments[0] = mapping.as_ptr() as u64;
        } else if call == Call::Wait as u64 {
            arguments[1] = 0;
        }
        // SAFETY: no argument leads to the boot area, except for a mapping that is only read.
        all_succeeded &= call == Call::Exit as u64 || unsafe { calls::raw(call, arguments) }.is_ok();
    }
    check(all_succeeded, 1);
}

/// Takes every packet, and keeps every buffer.
pub fn listen() -> ! {
    loop {
        calls::wait(Ready::PACKET, Ready::FOREVER);
        let _ = calls::receive(&mut [0; 64]);
    }
}

fn argument(guest: &Guest, [kind, value]: [u8; 2]) -> u64 {
    let number = u64::from(value);
    match kind % 9 {
        0 => number,
        1 => number % 32 * PAGE,
        2 => SCRATCH + number % 16 * PAGE,
        3 => slot(value),
        4 => packet(guest, value),
        5 => SCRATCH + (1 + number / 16) * PAGE - number % 16,
        6 => ARENA_START + ARENA_SIZE - number % 4 * PAGE,
        7 => 1 << (number % 19 + 45),
        _ => (!number).wrapping_mul(if value.is_multiple_of(2) { 1 } else { PAGE }),
    }
}

fn slot(number: u8) -> u64 {
    SLOTS + u64::from(number % 8) * 16
}

/// Writes the header of a 48-byte packet between two of the addresses that there are.
fn packet(guest: &Guest, choice: u8) -> u64 {
    let addresses =
        [Service::SHELL.address(), guest.start.address(), Service::CACHE.address(), Address::container(1)];
    let [from, to] = [(choice / 4) ^ 1, choice].map(|index| addresses[usize::from(index % 4)]);
    // SAFETY: the desk stays mapped.
    unsafe { ((DESK + 8) as *mut Header).write_volatile(Header::new(from, to, Header::NO_NEXT_HEADER, 8)) };
    DESK + 8
}
