//! Turns a guest's `syscall` instructions into signals, and lends it the FS register.
//!
//! This is a service to the guest, and not a wall: the guest could undo it, and would then meet the jail.

use pico_abi::{ARENA_SIZE, ARENA_START, Error};
use std::arch::asm;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

/// From Linux's `prctl.h` and `hwcap2.h`.
const PR_SET_SYSCALL_USER_DISPATCH: i32 = 59;
const PR_SYS_DISPATCH_ON: u64 = 1;
const HWCAP2_FSGSBASE: u64 = 2;
const END_OF_ADDRESSES: u64 = 1 << 47;

/// Linux reads this byte at each call that is made from below the arena's end.
static IS_TRAPPING: AtomicBool = AtomicBool::new(false);
/// The monitor's own FS, which leads to the C library's `errno`. It is 0 if calls can't be trapped.
static MONITOR_FS: AtomicU64 = AtomicU64::new(0);

/// Call it before the jail, which forbids `prctl`.
pub fn prepare_trapping() {
    let start = ARENA_START + ARENA_SIZE;
    let length = END_OF_ADDRESSES - start;
    // SAFETY: the selector is a static byte that holds 0 or 1. Linux has said that FS may be read.
    unsafe {
        if libc::getauxval(libc::AT_HWCAP2) & HWCAP2_FSGSBASE != 0
            && libc::prctl(
                PR_SET_SYSCALL_USER_DISPATCH,
                PR_SYS_DISPATCH_ON,
                start,
                length,
                IS_TRAPPING.as_ptr(),
            ) == 0
        {
            MONITOR_FS.store(read_fs(), Relaxed);
        }
    }
}

pub fn trap_system_calls() -> Result<(), Error> {
    if MONITOR_FS.load(Relaxed) == 0 {
        return Err(Error::Unsupported);
    }
    IS_TRAPPING.store(true, Relaxed);
    Ok(())
}

/// While it lives, FS is the monitor's. It holds the guest's.
pub struct MonitorFs(u64);

impl MonitorFs {
    pub fn load() -> Option<Self> {
        // SAFETY: trapping is on only where FS may be read and written, and the value is this thread's own.
        IS_TRAPPING.load(Relaxed).then(|| unsafe {
            let guest_fs = read_fs();
            write_fs(MONITOR_FS.load(Relaxed));
            Self(guest_fs)
        })
    }
}

impl Drop for MonitorFs {
    fn drop(&mut self) {
        // SAFETY: the monitor runs none of the C library between here and the guest.
        unsafe { write_fs(self.0) };
    }
}

/// # Safety
/// Linux must have enabled the instruction.
unsafe fn read_fs() -> u64 {
    let base;
    // SAFETY: the caller's promise.
    unsafe { asm!("rdfsbase {}", out(reg) base, options(nostack, preserves_flags)) };
    base
}

/// # Safety
/// As for `read_fs`; and the code that runs next must expect this value.
unsafe fn write_fs(base: u64) {
    // SAFETY: the caller's promise.
    unsafe { asm!("wrfsbase {}", in(reg) base, options(nostack, preserves_flags)) };
}
