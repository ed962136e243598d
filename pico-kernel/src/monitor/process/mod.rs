//! Runs the guest natively. It can reach all of this process, so nothing here is a wall: the jail is.

use super::calls::Monitor;
use super::{Entry, interrupt};
use pico_abi::{Frame, Gate};
use std::sync::atomic::{AtomicPtr, Ordering};

static MONITOR: AtomicPtr<Monitor> = AtomicPtr::new(std::ptr::null_mut());

pub(super) fn run(monitor: &'static mut Monitor, entry: &Entry) -> ! {
    MONITOR.store(monitor, Ordering::Relaxed);
    // SAFETY: this leaves Rust for good. What the guest then does to the process harms only itself.
    unsafe {
        std::arch::asm!(
            "mov rsp, {stack}",
            "jmp {entry}",
            stack = in(reg) entry.rsp,
            entry = in(reg) entry.rip,
            in("rdi") gate as Gate,
            in("rsi") entry.arguments[0],
            in("rdx") entry.arguments[1],
            in("rcx") entry.arguments[2],
            options(noreturn),
        )
    }
}

unsafe extern "C" fn gate(call: u64, a: u64, b: u64, c: u64, d: u64) -> i64 {
    // SAFETY: `run` stored the monitor, and the one thread is in at most one call at a time.
    unsafe { &mut *MONITOR.load(Ordering::Relaxed) }.call(call, [a, b, c, d])
}

/// Changes an interrupted context so that it resumes in the guest's handler.
pub(super) fn deliver_fault(registers: &mut [i64; 23]) {
    // SAFETY: the pointer is null or the leaked monitor. A call that faults is never resumed unless the
    // guest chooses to, which is as if it had written to the monitor itself.
    let Some(monitor) = (unsafe { MONITOR.load(Ordering::Relaxed).as_ref() }) else {
        // No guest runs natively, so the fault is the monitor's own.
        super::leave(libc::EFAULT)
    };
    let get = |register: i32| registers[register.cast_unsigned() as usize].cast_unsigned();
    let (cause, address) = interrupt::classify(get(libc::REG_TRAPNO), get(libc::REG_CR2));
    let (rip, rsp, rflags, segments) =
        (get(libc::REG_RIP), get(libc::REG_RSP), get(libc::REG_EFL), get(libc::REG_CSGSFS));
    let (rip, rsp) = monitor.interrupt(&Frame {
        cause,
        address,
        rip,
        cs: segments & 0xffff,
        rflags,
        rsp,
        ss: segments >> 48,
    });
    registers[libc::REG_RIP as usize] = rip.cast_signed();
    registers[libc::REG_RSP as usize] = rsp.cast_signed();
    registers[libc::REG_EFL as usize] = interrupt::CLEAN_FLAGS.cast_signed();
}
