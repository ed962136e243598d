//! Runs the guest natively. It can reach all of this process, so nothing here is a wall: the jail is.

mod trapping;

pub(super) use trapping::{prepare_trapping, trap_system_calls};

use super::calls::Monitor;
use super::{Entry, arena, interrupt};
use pico_abi::{Cause, Frame, Gate};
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
    let _fs = trapping::MonitorFs::load();
    // SAFETY: `run` stored the monitor, and the one thread is in at most one call at a time.
    unsafe { &mut *MONITOR.load(Ordering::Relaxed) }.call(call, [a, b, c, d])
}

/// Changes an interrupted context so that it resumes in the guest's handler.
pub(super) fn deliver_fault(registers: &mut [i64; 23]) {
    let [vector, cr2] = [libc::REG_TRAPNO, libc::REG_CR2].map(|register| get(registers, register));
    deliver(registers, interrupt::classify(vector, cr2));
}

/// A 32-bit call, by `int 0x80`, is a forbidden instruction, as it is under KVM.
pub(super) fn deliver_system_call(registers: &mut [i64; 23], architecture: u32) {
    const X86_64: u32 = 0xc000_003e;
    if architecture == X86_64 {
        deliver(registers, (Cause::SystemCall as u64, 0));
    } else {
        registers[libc::REG_RIP as usize] -= 2;
        deliver(registers, interrupt::classify(interrupt::FORBIDDEN, 0));
    }
}

fn deliver(registers: &mut [i64; 23], cause: (u64, u64)) {
    // SAFETY: the pointer is null or the leaked monitor. A call that faults is never resumed unless the
    // guest chooses to, which is as if it had written to the monitor itself.
    let Some(monitor) = (unsafe { MONITOR.load(Ordering::Relaxed).as_ref() }) else {
        // No guest runs natively, so the fault is the monitor's own.
        super::leave(libc::EFAULT)
    };
    enter_handler(monitor, registers, cause);
}

/// An alarm that finds the monitor at work is dropped: another follows.
pub(super) fn deliver_alarm(registers: &mut [i64; 23]) {
    let rip = get(registers, libc::REG_RIP);
    if arena::check(rip, 1).is_ok()
        // SAFETY: the pointer is null or the leaked monitor, and no call is using it while the guest runs.
        && let Some(monitor) = unsafe { MONITOR.load(Ordering::Relaxed).as_ref() }
        && monitor.takes_alarm(rip)
    {
        enter_handler(monitor, registers, (Cause::Alarm as u64, 0));
    }
}

fn get(registers: &[i64; 23], register: i32) -> u64 {
    registers[register.cast_unsigned() as usize].cast_unsigned()
}

fn enter_handler(monitor: &Monitor, registers: &mut [i64; 23], (cause, address): (u64, u64)) {
    let _fs = trapping::MonitorFs::load();
    let [rip, rsp, rflags, segments] = [libc::REG_RIP, libc::REG_RSP, libc::REG_EFL, libc::REG_CSGSFS]
        .map(|register| get(registers, register));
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
