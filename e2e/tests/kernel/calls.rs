use crate::rig::{Rig, beside_a_neighbour, isolation};
use pico_abi::ARENA_START;
use pico_e2e::process::{eventually, kibibytes};
use pico_kernel::{Exit, Isolation};
use zerocopy::IntoBytes;

/// Natively the jail kills the process. Under KVM the instruction doesn't even exist.
fn is_stopped_at_the_call(exit: Exit) -> bool {
    if isolation() == Isolation::Kvm { matches!(exit, Exit::Fault(_)) } else { exit == Exit::ForbiddenCall }
}

#[test]
fn system_calls_outside_the_list_stop_the_guest() {
    use libc::*;
    let mmap = |flags: i32| [SYS_mmap, 0, 4096, 3, flags.into(), -1, 0];
    let plain = [
        SYS_openat,
        SYS_socket,
        SYS_clone,
        SYS_kill,
        SYS_execve,
        SYS_ptrace,
        SYS_memfd_create,
        SYS_ftruncate,
        SYS_mremap,
        SYS_sendmsg,
    ];
    let more = [SYS_ioctl, SYS_fcntl, SYS_prctl, SYS_madvise, SYS_getpid, SYS_writev | 0x4000_0000];
    let mappings = [MAP_SHARED, MAP_PRIVATE | MAP_GROWSDOWN, MAP_PRIVATE | MAP_POPULATE]
        .map(|flags| mmap(flags | MAP_ANONYMOUS));
    beside_a_neighbour(|rig, _| {
        // With arguments that could do nothing, should the filter ever let one through.
        for call in plain
            .into_iter()
            .chain(more)
            .map(|number| [number, i32::MAX.into(), -1, -1, -1, -1, -1])
            .chain(mappings)
        {
            let exit = rig.start("system-call", call.as_bytes()).exit();
            assert!(is_stopped_at_the_call(exit), "{call:?} ended with {exit:?}");
        }
    });
}

#[test]
fn the_32_bit_gate_is_closed() {
    let exit = Rig::new(1).start("legacy-system-call", b"").exit();
    // A host without 32-bit support faults before the filter runs.
    assert!(matches!(exit, Exit::Fault(_) | Exit::ForbiddenCall), "{exit:?}");
}

#[test]
fn ring_0_and_its_tables_are_out_of_reach() {
    beside_a_neighbour(|rig, _| {
        for attempt in
            ["halt", "page-tables", "fault-port", "page-fault-vector", "write-gate", "read-descriptors"]
        {
            let exit = rig.start("privileged", attempt.as_bytes()).exit();
            assert!(
                matches!(exit, Exit::Fault(at) if (ARENA_START..ARENA_START + (128 << 10)).contains(&at)),
                "{attempt}: {exit:?}"
            );
        }
    });
}

#[test]
fn a_spare_has_pages_cleared_ahead_which_are_out_of_reach_until_asked_for() {
    let rig = Rig::new(1);
    eventually("a container that was kept ready", || {
        let guest = rig.start("cleared-ahead", b"");
        assert_eq!(guest.hear(), 1);
        let pid = rig.0.usage(guest.container.address).unwrap().processes[0];
        let was_cleared = kibibytes(pid, "RssAnon") >= 4096;
        rig.0.kill(guest.container.port);
        guest.exit();
        was_cleared.then_some(())
    });
}

#[test]
fn wild_pointers_and_lengths_fail_every_call() {
    beside_a_neighbour(|rig, _| assert_eq!(rig.start("wild-pointers", b"").exit(), Exit::Status(0)));
}

#[test]
fn random_calls_harm_nothing() {
    beside_a_neighbour(|rig, _| {
        for seed in [1u64, 0x1234_5678_9abc, 0xfeed_f00d_dead_beef] {
            assert_eq!(rig.start("random-calls", seed.as_bytes()).exit(), Exit::Status(0), "seed {seed:#x}");
        }
    });
}

#[test]
fn access_is_enforced_and_faults_reach_the_handler() {
    assert_eq!(Rig::new(1).start("faults", b"").exit(), Exit::Status(0));
}
