//! Guests that abuse the CPU and the calls.

use crate::{Guest, SCRATCH, check};
use core::arch::asm;
use core::sync::atomic::{AtomicU64, Ordering};
use pico_abi::{
    ARENA_SIZE, ARENA_START, Access, BufferId, CLEARED_AHEAD, Call, Cause, Error, Frame, KeyScope, PAGE,
};
use pico_sys::calls;
use zerocopy::FromBytes;

/// The CPU's vector for an undefined instruction.
const UNDEFINED: u64 = 6;
const ARENA_END: u64 = ARENA_START + ARENA_SIZE;

/// The argument is a system call's number and its six arguments.
pub fn system_call(guest: &Guest) {
    let [number, arguments @ ..] = <[u64; 7]>::read_from_bytes(guest.argument).unwrap_or_default();
    // SAFETY: being stopped here is the point.
    unsafe { crate::linux(number, arguments) };
    check(false, 1);
}

/// Number 20 is `getpid` through the 32-bit gate, and the allowed `writev` through the 64-bit one.
pub fn legacy_system_call() {
    // SAFETY: being stopped here is the point.
    unsafe { asm!("int 0x80", inout("eax") 20 => _) };
    check(false, 1);
}

pub fn privileged(guest: &Guest) {
    // SAFETY: being stopped here is the point.
    unsafe {
        match guest.argument {
            b"halt" => asm!("hlt"),
            b"page-tables" => asm!("mov {0}, cr3", out(reg) _),
            b"fault-port" => asm!("out 0x11, al"),
            b"page-fault-vector" => asm!("int 14"),
            b"write-gate" => (guest.start.gate as *mut u8).write_volatile(0),
            b"read-descriptors" => drop(((ARENA_END + 2 * PAGE) as *const u8).read_volatile()),
            _ => {}
        }
    }
    check(false, 1);
}

pub fn wild_pointers() {
    // SAFETY: nothing is at `SCRATCH`.
    check(unsafe { calls::map_zeroes(SCRATCH, PAGE, Access::Read) }.is_ok(), 1);
    let good = [0u8; 128];
    let good = good.as_ptr() as u64;
    let outside =
        [0, PAGE, ARENA_START - PAGE, ARENA_END - 8, ARENA_END, 0x7fff_ffff_f000, 1 << 63, u64::MAX - 7];
    let unmapped = [SCRATCH + PAGE, SCRATCH + PAGE - 8];
    // SAFETY: every one of these must fail.
    let fails = |call: Call, arguments: [u64; 3]| unsafe { calls::raw(call as u64, arguments) }.is_err();
    for wild in outside.into_iter().chain(unmapped) {
        check(fails(Call::Map, [wild, 0, 0]), 2);
        check(fails(Call::Random, [wild, 16, 0]), 3);
        check(fails(Call::Send, [wild, 48, 0]) && fails(Call::Send, [good, 48, wild]), 4);
        check(fails(Call::Receive, [wild, 64, good]) && fails(Call::Receive, [good, 64, wild]), 5);
        check(fails(Call::Seal, [wild, 16, good]) && fails(Call::Seal, [good, 16, wild]), 6);
        check(fails(Call::Release, [wild, 0, 0]), 7);
        check(fails(Call::AppKey, [0, wild, 0]), 8);
        check(fails(Call::Attest, [wild, good, 0]) && fails(Call::Attest, [good, wild, 0]), 8);
    }
    for wild in outside {
        check(fails(Call::Protect, [wild & !(PAGE - 1), 2 * PAGE, Access::All as u64]), 9);
        // SAFETY: it must fail.
        check(unsafe { calls::map_zeroes(wild & !(PAGE - 1), 2 * PAGE, Access::All) }.is_err(), 10);
        check(fails(Call::OnInterrupt, [good, wild, PAGE]), 11);
    }
    for length in [ARENA_SIZE, 1 << 63, 0u64.wrapping_sub(PAGE), 0u64.wrapping_sub(good)] {
        let calls = [Call::Protect, Call::Random, Call::Send, Call::Receive, Call::Seal];
        check(calls.into_iter().all(|call| fails(call, [SCRATCH, length, good])), 12);
        check(fails(Call::OnInterrupt, [good, SCRATCH, length]), 13);
    }
    check(fails(Call::Random, [SCRATCH, 16, 0]), 14);
    check(
        [Call::Wait, Call::Clock, Call::AppKey].into_iter().all(|call| fails(call, [u64::MAX, good, 0])),
        15,
    );
    // SAFETY: there are no such calls.
    check(
        [0, 99, u64::MAX]
            .into_iter()
            .all(|call| unsafe { calls::raw(call, [0; 3]) } == Err(Error::Unsupported)),
        16,
    );
}

/// Makes calls with arguments drawn from the seed in the argument. Only its own scratch memory is in reach.
pub fn random_calls(guest: &Guest) {
    let mut state = u64::read_from_bytes(guest.argument).unwrap_or(1) | 1;
    let mut next = || {
        state ^= state << 13;
        state ^= state >> 7;
        state ^= state << 17;
        state
    };
    for _ in 0..2000 {
        let mut value = || match (next() % 6, next()) {
            (0, bits) => bits % 8,
            (1, bits) => bits % 16 * PAGE,
            (2, bits) => SCRATCH + bits % 16 * PAGE,
            (3, bits) => SCRATCH + bits % (16 * PAGE),
            (4, bits) => ARENA_END - bits % 4 * PAGE,
            (_, bits) => bits | 1 << 62,
        };
        let (mut arguments, mapping) = ([value(), value(), value()], [(); 7].map(|()| value()));
        let call = next() % 14;
        match call {
            _ if call == Call::Exit as u64 => continue,
            _ if call == Call::Wait as u64 => arguments[1] = 0,
            _ if call == Call::Map as u64 => arguments[0] = mapping.as_ptr() as u64,
            _ => {}
        }
        // SAFETY: no argument leads to the boot area, except for a mapping that is only read.
        let _ = unsafe { calls::raw(call, arguments) };
    }
}

pub static SEEN: [AtomicU64; 2] = [const { AtomicU64::new(0) }; 2];

/// Notes the frame's cause and address, and resumes at the address in `r11`.
#[unsafe(naked)]
pub unsafe extern "C" fn skip() {
    core::arch::naked_asm!("pop qword ptr [rip + {0}]", "pop qword ptr [rip + {0} + 8]", "mov [rsp], r11", "iretq", sym SEEN)
}

/// Runs one instruction on `rcx`, and returns the cause and address of its fault, or zeroes.
macro_rules! attempt {
    ($instruction:literal, $address:expr) => {{
        SEEN.iter().for_each(|word| word.store(0, Ordering::Relaxed));
        // SAFETY: `skip` resumes after the instruction.
        unsafe { asm!("lea r11, [rip + 2f]", $instruction, "2:", in("rcx") $address, out("r11") _, out("rax") _, out("rdx") _) };
        SEEN.each_ref().map(|word| word.load(Ordering::Relaxed))
    }};
}
pub(crate) use attempt;

/// Reaches for the pages that were cleared ahead, and then asks for one. It says 1, and stays.
pub fn cleared_ahead(guest: &Guest) {
    // SAFETY: the range is scratch memory, and `skip` expects a frame.
    let installed = unsafe {
        calls::protect(SCRATCH, 4 * PAGE, Access::ReadWrite)
            .and_then(|()| calls::on_interrupt(skip, SCRATCH, 4 * PAGE))
    };
    check(installed.is_ok(), 1);
    for address in [CLEARED_AHEAD.start, CLEARED_AHEAD.end - 1] {
        check(attempt!("mov al, [rcx]", address) == [Cause::Memory as u64, address], 2);
    }
    // SAFETY: nothing else uses the page.
    check(unsafe { calls::protect(CLEARED_AHEAD.start, PAGE, Access::Read) }.is_ok(), 3);
    // SAFETY: the page has just been made readable.
    check(unsafe { (CLEARED_AHEAD.start as *const u64).read_volatile() } == 0, 4);
    check(guest.say(1, BufferId::NONE).is_ok(), 5);
    crate::script::listen();
}

/// Not hostile: checks that access is enforced as asked, and that faults reach the handler.
pub fn faults() {
    const _: () = assert!(core::mem::offset_of!(Frame, rip) == 16);
    const BIG: u64 = ARENA_START + (1 << 30);
    let memory = |address: u64| [Cause::Memory as u64, address];
    let set = |address: u64, length: u64, access: Access| {
        // SAFETY: all of it is scratch memory.
        check(unsafe { calls::protect(address, length, access) }.is_ok(), 1)
    };
    set(SCRATCH, 4 * PAGE, Access::ReadWrite);
    // SAFETY: `skip` expects a frame.
    check(unsafe { calls::on_interrupt(skip, SCRATCH, 4 * PAGE) }.is_ok(), 2);
    check(attempt!("mov al, [rcx]", BIG + 5) == memory(BIG + 5), 3);
    set(BIG, 8 << 20, Access::ReadWrite);
    check(attempt!("mov byte ptr [rcx], 0xc3", BIG + (3 << 20)) == [0, 0], 4);
    check(attempt!("jmp rcx", BIG + (3 << 20)) == memory(BIG + (3 << 20)), 5);
    // One page in the middle of a large one, which the CPU has just used.
    set(BIG + (3 << 20), PAGE, Access::Read);
    check(attempt!("mov byte ptr [rcx], 1", BIG + (3 << 20)) == memory(BIG + (3 << 20)), 6);
    check(attempt!("mov byte ptr [rcx], 1", BIG + (3 << 20) + PAGE) == [0, 0], 7);
    set(BIG, 8 << 20, Access::None);
    check(attempt!("mov al, [rcx]", BIG + (3 << 20) + PAGE) == memory(BIG + (3 << 20) + PAGE), 8);
    check(attempt!("ud2", 0u64) == [Cause::Instruction as u64, UNDEFINED], 9);
    check(attempt!("div rcx", 0u64) == [Cause::Arithmetic as u64, 0], 10);
}

/// Not hostile: sends the start of each of its keys.
pub fn keys(guest: &Guest) {
    for scope in [KeyScope::App, KeyScope::BootBlock] {
        let start = calls::app_key(scope).ok().and_then(|key| Some(u64::read_from_prefix(&key).ok()?.0));
        check(start.is_some_and(|start| guest.say(start, BufferId::NONE).is_ok()), 1);
    }
}

/// Not hostile: sends its attestation of its argument, and then its two keys, a word at a time.
pub fn attest(guest: &Guest) {
    let signed =
        calls::attest(&<[u8; 64]>::read_from_bytes(guest.argument).unwrap_or([0; 64])).unwrap_or([0; _]);
    let keys = [KeyScope::App, KeyScope::BootBlock].map(|scope| calls::app_key(scope).unwrap_or_default());
    for word in signed.as_chunks().0.iter().chain(keys.as_flattened().as_chunks().0) {
        while guest.say(u64::from_le_bytes(*word), BufferId::NONE) == Err(Error::Full) {}
    }
}
