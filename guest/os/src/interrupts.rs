//! The entry that the kernel jumps to on a fault or an alarm. It saves the CPU's state, and calls a handler in Rust.

use crate::local::Local;
use crate::memory::{self, Kind};
use crate::personality;
use core::sync::atomic::{AtomicBool, AtomicPtr, Ordering::Relaxed};
use pico_abi::{Error, Frame};
use pico_sys::calls;

const STACK_SIZE: u64 = 256 << 10;
/// In ECX of CPUID's leaf 1: `xsave` may be used.
pub const OSXSAVE: u32 = 1 << 27;

/// The interrupted code goes on when the handler returns.
pub type Handler = extern "C" fn(frame: &Frame, frame_pointer: u64);

static INTERRUPTS: Interrupts = Interrupts {
    handler: AtomicPtr::new(core::ptr::null_mut()),
    has_xsave: AtomicBool::new(false),
    stack: Local::new(0),
};

/// `entry` reads the first two fields.
struct Interrupts {
    handler: AtomicPtr<()>,
    has_xsave: AtomicBool,
    /// The lowest address of the handler's stack.
    stack: Local<u64>,
}

pub fn install(handler: Handler) -> Result<(), Error> {
    let stack = memory::map_stack(STACK_SIZE, Kind::HandlerStack)?;
    INTERRUPTS.stack.with(|slot| *slot = stack);
    INTERRUPTS.handler.store(handler as *mut (), Relaxed);
    register()
}

/// Tells the kernel of the handler that was installed. Each new container must do so, and may have another CPU.
pub fn register() -> Result<(), Error> {
    let has_xsave = core::arch::x86_64::__cpuid(1).ecx & OSXSAVE != 0;
    INTERRUPTS.has_xsave.store(has_xsave, Relaxed);
    let stack = INTERRUPTS.stack.get();
    match personality::get().and_then(|personality| personality.system_call_trap()) {
        // SAFETY: the personality's entry expects a frame, and the stack serves nothing else.
        Some(trap) => unsafe { calls::trap_system_calls(trap, stack, STACK_SIZE) },
        // SAFETY: `entry` expects a frame, and the stack serves nothing else.
        None => unsafe { calls::on_interrupt(entry, stack, STACK_SIZE) },
    }
}

/// Saves the registers that Rust may change. Hashing uses AVX where the CPU has it, so those count too.
///
/// # Safety
/// Only the kernel, or an entry that it has jumped to, may jump here.
#[unsafe(naked)]
pub unsafe extern "C" fn entry() {
    core::arch::naked_asm!(
        "push rbp",
        "mov rbp, rsp",
        ".irp register, rax, rbx, rcx, rdx, rsi, rdi, r8, r9, r10, r11",
        "push \\register",
        ".endr",
        // 832 bytes hold x87, SSE and AVX; `xrstor` wants the header at 512 zeroed.
        "sub rsp, 832",
        "and rsp, -64",
        "mov bl, [rip + {state} + {has_xsave}]",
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
        "call qword ptr [rip + {state} + {handler}]",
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
        state = sym INTERRUPTS,
        has_xsave = const core::mem::offset_of!(Interrupts, has_xsave),
        handler = const core::mem::offset_of!(Interrupts, handler),
    )
}
