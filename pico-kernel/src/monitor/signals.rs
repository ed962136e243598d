//! The monitor's handler for CPU faults in its own process, and for alarms.

use pico_abi::Error;
use std::ffi::c_void;
use std::io;

const STACK_SIZE: usize = 64 << 10;

std::arch::global_asm!(
    ".globl pico_copy, pico_copy_failed",
    ".hidden pico_copy, pico_copy_failed",
    // The count arrives in rcx, so the one instruction that may fault is the first.
    "pico_copy: rep movsb",
    "mov eax, 1",
    "ret",
    "pico_copy_failed: xor eax, eax",
    "ret",
);

unsafe extern "sysv64" {
    fn pico_copy(to: *mut u8, from: *const u8, unused: usize, count: usize) -> bool;
    fn pico_copy_failed();
}

/// Copies bytes, and reports a fault as an error.
///
/// # Safety
/// Each side must be either valid or in the arena.
pub unsafe fn copy(to: *mut u8, from: *const u8, count: usize) -> Result<(), Error> {
    // SAFETY: the caller vouches for the ranges, and `on_signal` turns a fault into a return of false.
    if unsafe { pico_copy(to, from, 0, count) } { Ok(()) } else { Err(Error::BadAddress) }
}

pub fn install() -> io::Result<()> {
    let stack = Vec::<u8>::with_capacity(STACK_SIZE).leak();
    let stack = libc::stack_t { ss_sp: stack.as_mut_ptr().cast(), ss_flags: 0, ss_size: STACK_SIZE };
    // SAFETY: the stack is leaked, all zeroes is a valid `sigaction`, and the handler has the SA_SIGINFO type.
    let failed = unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = on_signal as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK | libc::SA_RESTART;
        libc::sigaltstack(&raw const stack, std::ptr::null_mut()) != 0
            || [
                libc::SIGSEGV,
                libc::SIGBUS,
                libc::SIGILL,
                libc::SIGFPE,
                libc::SIGTRAP,
                libc::SIGSYS,
                libc::SIGALRM,
            ]
            .into_iter()
            .any(|signal| libc::sigaction(signal, &raw const action, std::ptr::null_mut()) != 0)
    };
    if failed { Err(io::Error::last_os_error()) } else { Ok(()) }
}

extern "C" fn on_signal(signal: i32, info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: Linux passes the interrupted context, which is this handler's alone until it returns.
    let registers = unsafe { &mut (*context.cast::<libc::ucontext_t>()).uc_mcontext.gregs };
    let rip = &mut registers[libc::REG_RIP as usize];
    if signal == libc::SIGALRM {
        super::process::deliver_alarm(registers);
    } else if signal == libc::SIGSYS {
        // SAFETY: Linux passes the signal's details. For this signal, they have the call's architecture at this offset.
        let architecture = unsafe { info.cast::<u32>().byte_add(28).read() };
        super::process::deliver_system_call(registers, architecture);
    } else if *rip == pico_copy as *const () as i64 {
        *rip = pico_copy_failed as *const () as i64;
    } else {
        super::process::deliver_fault(registers);
    }
}
