//! Guests that abuse what they share with others: addresses, buffers and canvases.

use crate::{Guest, SCRATCH, check};
use pico_abi::{Access, Address, BufferId, Error, PAGE, Ready, Service, Source};
use pico_services::display::{self, Rect, Request, Size};
use pico_sys::calls;
use zerocopy::FromBytes;

/// The argument is a neighbour's address.
pub fn forge_source(guest: &Guest) {
    let neighbour = Address::read_from_bytes(guest.argument).unwrap_or_default();
    let shell = Service::SHELL.address();
    for (from, to) in [
        (neighbour, shell),
        (shell, neighbour),
        (Service::CACHE.address(), neighbour),
        (Address::default(), shell),
    ] {
        check(guest.send(from, to, 666, BufferId::NONE) == Err(Error::Denied), 1);
    }
    check(
        guest.send(guest.start.address(), Address::container(7), 666, BufferId::NONE)
            == Err(Error::Unreachable),
        2,
    );
    check(guest.say(1, BufferId::NONE).is_ok(), 3);
}

/// Attacks the buffer that the test sends, and one of its own after sending it. With an argument, it goes
/// around its monitor too.
pub fn write_sealed(guest: &Guest) {
    calls::wait(Ready::PACKET, Ready::FOREVER);
    let theirs = calls::receive(&mut [0; 64]).map_or(BufferId::NONE, |(_, envelope)| envelope.buffer);
    let ours = calls::seal(&[7; PAGE as usize]).unwrap_or_default();
    check(guest.say(1, ours).is_ok(), 1);
    for buffer in [theirs, ours] {
        // SAFETY: it is scratch memory.
        unsafe {
            check(
                calls::map(SCRATCH, PAGE, Access::ReadWrite, (Source::Canvas, buffer, 0))
                    == Err(Error::Denied),
                2,
            );
            check(calls::map(SCRATCH, 2 * PAGE, Access::Read, (Source::Buffer, buffer, 0)).is_err(), 3);
            check(calls::map(SCRATCH, PAGE, Access::ReadWrite, (Source::Buffer, buffer, 0)).is_ok(), 4);
            (SCRATCH as *mut u8).write_bytes(0xee, PAGE as usize);
        }
    }
    // The monitor's own two sockets come first.
    for descriptor in (0..32).filter(|_| !guest.argument.is_empty()) {
        const MMAP: u64 = 9;
        const WRITEV: u64 = 20;
        const SHARED_FIXED: u64 = 0x11;
        // SAFETY: it is scratch memory.
        unsafe {
            if crate::linux(MMAP, [SCRATCH + PAGE, PAGE, 1, SHARED_FIXED, descriptor, 0]) > 0 {
                check(crate::linux(MMAP, [SCRATCH + PAGE, PAGE, 3, SHARED_FIXED, descriptor, 0]) < 0, 5);
                check(crate::linux(WRITEV, [descriptor, [SCRATCH, 8].as_ptr() as u64, 1, 0, 0, 0]) < 0, 6);
            }
        }
    }
}

fn open_canvas(guest: &mut Guest) -> (BufferId, u64) {
    guest.line.request(Service::SHELL, display::PORT, &Request::Canvas, &[]);
    let Ok((size, _, envelope)) = guest.line.shell_answer::<Size>() else { calls::exit(100) };
    let length = (u64::from(size.width * size.height) * 4).next_multiple_of(PAGE);
    // SAFETY: it is scratch memory.
    check(
        unsafe { calls::map(SCRATCH, length, Access::ReadWrite, (Source::Canvas, envelope.buffer, 0)) }
            .is_ok(),
        101,
    );
    (envelope.buffer, length)
}

fn present(guest: &mut Guest, rect: Rect) {
    guest.line.request(Service::SHELL, display::PORT, &Request::Present(rect), &[]);
    check(guest.line.shell_answer::<()>().is_ok(), 102);
}

/// Ends in a fault, one byte past its canvas.
pub fn overdraw(guest: &mut Guest) {
    let (canvas, length) = open_canvas(guest);
    // SAFETY: it is scratch memory.
    unsafe {
        let map = |length: u64, offset: u64| {
            calls::map(SCRATCH, length, Access::ReadWrite, (Source::Canvas, canvas, offset))
        };
        check(
            map(length + PAGE, 0).is_err()
                && map(PAGE, length).is_err()
                && map(2 * PAGE, 0u64.wrapping_sub(PAGE)).is_err(),
            1,
        );
        check(guest.say(1, canvas) == Err(Error::Denied), 2);
        (SCRATCH as *mut u8).write_bytes(0xff, length as usize);
        for (x, y) in [(0, 0), (u32::MAX, 0), (1, u32::MAX), (10, 10)] {
            present(guest, Rect { x, y, width: u32::MAX, height: u32::MAX });
        }
        ((SCRATCH + length) as *mut u8).write_volatile(0xff);
    }
    check(false, 3);
}

/// The good neighbour: each frame has its number in its first pixel.
pub fn draw(guest: &mut Guest) {
    open_canvas(guest);
    for frame in 1.. {
        // SAFETY: the canvas is mapped there.
        unsafe { (SCRATCH as *mut u32).write_volatile(frame) };
        present(guest, Rect { x: 0, y: 0, width: 1, height: 1 });
        calls::wait(0, calls::clock(pico_abi::Clock::Monotonic) + 2_000_000);
    }
}
