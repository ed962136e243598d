//! What the kernel gives a runtime for Linux programs opens no way out.

use crate::rig::{Rig, isolation};
use pico_kernel::{Exit, Isolation};
use zerocopy::IntoBytes;

#[test]
fn a_trapped_call_never_reaches_the_host() {
    assert_eq!(Rig::new(1).start("trapped-calls", b"").exit(), Exit::Status(0));
}

#[test]
fn a_guest_that_dodges_the_trap_meets_the_jail() {
    let rig = Rig::new(1);
    // Under KVM the guest finds no such instruction to borrow.
    let expected = if isolation() == Isolation::Kvm { Exit::Status(0) } else { Exit::ForbiddenCall };
    for number in [libc::SYS_prctl, libc::SYS_arch_prctl, libc::SYS_openat, libc::SYS_memfd_create] {
        assert_eq!(rig.start("borrowed-call", number.as_bytes()).exit(), expected, "call {number}");
    }
}

#[test]
fn the_guests_fs_survives_a_call_that_fails() {
    assert_eq!(Rig::new(1).start("own-fs", b"").exit(), Exit::Status(0));
}

#[test]
fn the_low_range_has_both_its_bounds() {
    assert_eq!(Rig::new(1).start("low-range", b"").exit(), Exit::Status(0));
}

#[test]
fn shared_memory_stays_in_its_container() {
    assert_eq!(Rig::new(1).start("shared-memory", b"").exit(), Exit::Status(0));
}

#[test]
fn shared_memory_counts_against_the_limit() {
    let exit = Rig::new(1).start_limited("take-shared-memory", b"", 64 << 20).exit();
    assert!(matches!(exit, Exit::OutOfMemory | Exit::Status(0)), "{exit:?}");
}
