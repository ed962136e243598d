//! Guests that use what the kernel gives a runtime for Linux programs: trapped calls, FS, the low range, shared memory.

use crate::calls::{SEEN, attempt, skip};
use crate::{Guest, SCRATCH, check};
use core::arch::asm;
use core::sync::atomic::Ordering;
use pico_abi::{Access, Cause, Error, LOW_RANGE, PAGE, Source};
use pico_sys::calls;
use zerocopy::FromBytes;

const SYSCALL: [u8; 2] = [0x0f, 0x05];
const EXIT_GROUP: u64 = 231;

fn trap_system_calls(handler: unsafe extern "C" fn()) {
    // SAFETY: nothing is at `SCRATCH`, and the handler expects a frame.
    unsafe {
        check(calls::map_zeroes(SCRATCH, 4 * PAGE, Access::ReadWrite).is_ok(), 100);
        check(calls::trap_system_calls(handler, SCRATCH, 4 * PAGE).is_ok(), 101);
    }
}

/// Notes the frame's cause, and resumes where the frame says.
#[unsafe(naked)]
unsafe extern "C" fn note() {
    core::arch::naked_asm!("pop qword ptr [rip + {0}]", "add rsp, 8", "iretq", sym SEEN)
}

fn was_trapped() -> bool {
    SEEN[0].swap(0, Ordering::Relaxed) == Cause::SystemCall as u64
}

/// Even a call that the jail allows must come back to the guest, from the arena and from the low range.
pub fn trapped_calls() {
    trap_system_calls(note);
    // SAFETY: if it reached the host, the container would end with this status.
    unsafe { crate::linux(EXIT_GROUP, [1, 0, 0, 0, 0, 0]) };
    check(was_trapped(), 2);
    // SAFETY: the page is the guest's own, and gets `syscall` and `ret`.
    unsafe {
        check(calls::map_zeroes(LOW_RANGE.start, PAGE, Access::All).is_ok(), 3);
        (LOW_RANGE.start as *mut [u8; 3]).write([SYSCALL[0], SYSCALL[1], 0xc3]);
        asm!("call {}", in(reg) LOW_RANGE.start, inout("rax") EXIT_GROUP => _, in("rdi") 4, clobber_abi("C"));
    }
    check(was_trapped(), 5);
    trap_system_calls(skip);
    check(attempt!("int 0x80", 0u64)[0] == Cause::Instruction as u64, 6);
}

/// Runs a `syscall` of the monitor's own, which is not trapped. The argument is the call's number.
pub fn borrowed_call(guest: &Guest) {
    trap_system_calls(note);
    let number = u64::read_from_bytes(guest.argument).unwrap_or(0);
    let mut site = guest.start.gate as *const [u8; 2];
    // SAFETY: being stopped here is the point. Under KVM, the search itself leaves the gate's page.
    unsafe {
        check(calls::on_interrupt(stop, SCRATCH, 4 * PAGE).is_ok(), 2);
        while site.read_unaligned() != SYSCALL {
            site = site.byte_add(1);
        }
        asm!("jmp {}", in(reg) site, in("rax") number, in("rdi") i32::MAX, options(noreturn));
    }
}

unsafe extern "C" fn stop() {
    calls::exit(0)
}

/// The monitor's C library reports an error through FS, which must not be the guest's.
pub fn own_fs() {
    const UNMAPPED: u64 = 0x1234_5000;
    trap_system_calls(note);
    let kept: u64;
    // SAFETY: this guest keeps nothing at FS. Nothing is mapped where `protect` is aimed, so that fails.
    unsafe {
        asm!("wrfsbase {}", in(reg) UNMAPPED);
        let _ = calls::protect(LOW_RANGE.start, PAGE, Access::Read);
        crate::linux(EXIT_GROUP, [1, 0, 0, 0, 0, 0]);
        asm!("rdfsbase {}", out(reg) kept);
    }
    check(kept == UNMAPPED, 2);
}

pub fn low_range() {
    // SAFETY: nothing of this guest's is at a low address.
    let map = |address: u64, length: u64| unsafe { calls::map_zeroes(address, length, Access::ReadWrite) };
    for outside in [0, LOW_RANGE.start - PAGE, LOW_RANGE.end - PAGE, LOW_RANGE.end] {
        check(map(outside, 2 * PAGE) == Err(Error::BadAddress), 1);
    }
    for inside in [LOW_RANGE.start, LOW_RANGE.end - PAGE] {
        check(map(inside, PAGE).is_ok(), 2);
        // SAFETY: the page has just been mapped.
        unsafe { (inside as *mut u64).write_volatile(inside) };
    }
    // SAFETY: the page is still mapped.
    check(unsafe { (LOW_RANGE.start as *const u64).read_volatile() } == LOW_RANGE.start, 3);
}

/// Shared memory is the same at two addresses, and can't leave the container.
pub fn shared_memory(guest: &Guest) {
    let Ok(buffer) = calls::share(PAGE) else { calls::exit(1) };
    let places = [SCRATCH, LOW_RANGE.start];
    // SAFETY: nothing is at either place until it is mapped here.
    unsafe {
        for place in places {
            check(calls::map(place, PAGE, Access::ReadWrite, (Source::Shared, buffer, 0)).is_ok(), 2);
        }
        (places[0] as *mut u64).write_volatile(7);
        check((places[1] as *const u64).read_volatile() == 7, 3);
    }
    check(guest.say(0, buffer).is_err(), 4);
}

/// Fills shared memory, and unmaps it, until the container is ended or refused more.
pub fn take_shared_memory() {
    const SIZE: u64 = 16 << 20;
    for _ in 0..64 {
        let Ok(buffer) = calls::share(SIZE) else { return };
        // SAFETY: nothing is at `SCRATCH` but the last of these.
        unsafe {
            check(calls::map(SCRATCH, SIZE, Access::ReadWrite, (Source::Shared, buffer, 0)).is_ok(), 1);
            (SCRATCH as *mut u8).write_bytes(1, SIZE as usize);
        }
    }
    check(false, 2);
}
