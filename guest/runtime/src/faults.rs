//! The interrupt handler: a fault is a page to fetch, a Wasm trap, or the end; an alarm is time for chores.

use crate::local::Local;
use crate::regions::Kind;
use crate::{chores, pager, snapshot, space, spare_copy};
use core::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use pico_abi::{Cause, Error, Frame};
use pico_services::session::Report;
use pico_sys::calls;

const STACK: u64 = 256 << 10;

/// Wasmtime's handler. It returns only if the fault is not in Wasm code.
pub type TrapHandler = extern "C" fn(ip: usize, fp: usize, has_address: bool, address: usize);
pub static TRAP_HANDLER: Local<Option<TrapHandler>> = Local::new(None);

static HAS_XSAVE: AtomicBool = AtomicBool::new(false);
static STACK_AT: AtomicU64 = AtomicU64::new(0);

/// Call it again in each new container.
pub fn install() -> Result<(), Error> {
    HAS_XSAVE.store(core::arch::x86_64::__cpuid(1).ecx & 1 << 27 != 0, Ordering::Relaxed);
    if STACK_AT.load(Ordering::Relaxed) == 0 {
        STACK_AT.store(space::map_stack(STACK, Kind::HandlerStack)?, Ordering::Relaxed);
    }
    // SAFETY: `entry` expects a frame, and the stack serves nothing else.
    unsafe { calls::on_interrupt(entry, STACK_AT.load(Ordering::Relaxed), STACK) }
}

/// Saves the registers that Rust may change. Hashing uses AVX where the CPU has it, so those count too.
#[unsafe(naked)]
unsafe extern "C" fn entry() {
    core::arch::naked_asm!(
        "push rbp",
        "mov rbp, rsp",
        ".irp register, rax, rbx, rcx, rdx, rsi, rdi, r8, r9, r10, r11",
        "push \\register",
        ".endr",
        // 832 bytes hold x87, SSE and AVX; `xrstor` wants the header at 512 zeroed.
        "sub rsp, 832",
        "and rsp, -64",
        "mov bl, [rip + {xsave}]",
        "test bl, bl",
        "jz 2f",
        "lea rdi, [rsp + 512]",
        "xor eax, eax",
        "mov ecx, 8",
        "rep stosq",
        "mov eax, 7",
        "xor edx, edx",
        "xsave64 [rsp]",
        "jmp 3f",
        "2: fxsave64 [rsp]",
        "3: lea rdi, [rbp + 8]",
        "mov rsi, [rbp]",
        "call {handle}",
        "test bl, bl",
        "jz 4f",
        "mov eax, 7",
        "xor edx, edx",
        "xrstor64 [rsp]",
        "jmp 5f",
        "4: fxrstor64 [rsp]",
        "5: lea rsp, [rbp - 80]",
        ".irp register, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rbx, rax, rbp",
        "pop \\register",
        ".endr",
        "add rsp, 16",
        // The frame may be from another isolation, by way of a snapshot.
        "mov word ptr [rsp + 8], cs",
        "mov word ptr [rsp + 32], ss",
        "iretq",
        xsave = sym HAS_XSAVE,
        handle = sym handle,
    )
}

extern "C" fn handle(frame: &Frame, frame_pointer: usize) {
    if frame.cause == Cause::Alarm as u64 {
        return chores::on_alarm(frame.rip);
    }
    let is_memory = frame.cause == Cause::Memory as u64;
    let pagers = [spare_copy::page_in, snapshot::page_in, pager::page_in];
    if is_memory && pagers.iter().any(|page_in| page_in(frame.address)) {
        return;
    }
    if let Some(trap) = TRAP_HANDLER.with(|handler| *handler) {
        trap(frame.rip as usize, frame_pointer, is_memory, frame.address as usize);
    }
    crate::finish(
        Report::Trapped,
        format_args!("its runtime crashed at {:#x}, touching {:#x}", frame.rip, frame.address),
    )
}
