//! The instructions that pass the CPU between the runtime and a program.

use super::{CLEAN_FLAGS, Context, DEFAULT_MXCSR, Registers};
use core::arch::naked_asm;
use core::mem::offset_of;
use core::sync::atomic::{AtomicU64, Ordering::Relaxed};
use pico_abi::Frame;
use pico_os::memory::layout;

const TRAP_FLAG: u64 = 0x100;

/// The context of the thread whose own code is running, or 0.
static RUNNING: AtomicU64 = AtomicU64::new(0);
/// The runtime's stack pointer meanwhile.
static RUNTIME_STACK: AtomicU64 = AtomicU64::new(0);
static CODE_START: AtomicU64 = AtomicU64::new(0);
static CODE_LENGTH: AtomicU64 = AtomicU64::new(0);
/// The mask for `xsave`, or 0 if the CPU has only `fxsave`.
static FEATURES: AtomicU64 = AtomicU64::new(0);
static RUNTIME_MXCSR: u32 = DEFAULT_MXCSR;

pub fn init(features: u64) {
    let code = layout::code();
    CODE_START.store(code.start, Relaxed);
    CODE_LENGTH.store(code.end - code.start, Relaxed);
    FEATURES.store(features, Relaxed);
}

pub fn saved_features() -> u64 {
    FEATURES.load(Relaxed)
}

/// Moves the first fifteen of [`Registers`] but r11, which points to them. In `instruction`, `\name` is the register
/// and `place` is its offset.
macro_rules! each_register {
    ($instruction:literal) => {
        concat!(
            ".set place, 0\n",
            ".irp name, r8, r9, r10, r11, r12, r13, r14, r15, rdi, rsi, rbp, rbx, rdx, rax, rcx\n",
            ".ifnc \\name, r11\n",
            $instruction,
            "\n.endif\n",
            ".set place, place + 8\n",
            ".endr",
        )
    };
}

/// Runs the program from `context`, and returns at its next trap, with `context` brought up to date.
///
/// # Safety
/// The vector state must be one that `xrstor` accepts.
#[unsafe(naked)]
pub unsafe extern "C" fn run(context: *mut Context) {
    naked_asm!(
        ".irp name, rbp, rbx, r12, r13, r14, r15",
        "push \\name",
        ".endr",
        "mov [rip + {runtime_stack}], rsp",
        "mov [rip + {running}], rdi",
        "mov r11, rdi",
        "mov eax, [rip + {features}]",
        "xor edx, edx",
        "test eax, eax",
        "jz 2f",
        "xrstor64 [r11 + {vectors}]",
        "jmp 3f",
        "2: fxrstor64 [r11 + {vectors}]",
        // After a system call rcx holds the address to go on at, and a jump does. Otherwise it takes `iretq`.
        "3: mov rax, [r11 + {rip}]",
        "cmp rax, [r11 + {rcx}]",
        "jne 4f",
        "test dword ptr [r11 + {rflags}], {trap_flag}",
        "jnz 4f",
        "push qword ptr [r11 + {rflags}]",
        "popfq",
        each_register!("mov \\name, [r11 + place]"),
        "mov rsp, [r11 + {rsp}]",
        "mov r11, [r11 + {r11}]",
        "jmp rcx",
        "4: mov eax, ss",
        "push rax",
        "push qword ptr [r11 + {rsp}]",
        "push qword ptr [r11 + {rflags}]",
        "mov eax, cs",
        "push rax",
        "push qword ptr [r11 + {rip}]",
        each_register!("mov \\name, [r11 + place]"),
        "mov r11, [r11 + {r11}]",
        "iretq",
        runtime_stack = sym RUNTIME_STACK,
        running = sym RUNNING,
        features = sym FEATURES,
        vectors = const offset_of!(Context, vectors),
        r11 = const offset_of!(Registers, r11),
        rcx = const offset_of!(Registers, rcx),
        rsp = const offset_of!(Registers, rsp),
        rip = const offset_of!(Registers, rip),
        rflags = const offset_of!(Registers, rflags),
        trap_flag = const TRAP_FLAG,
    )
}

/// Where a patched call site jumps, with its return address in rcx. Like `syscall`, it may change r11.
///
/// # Safety
/// Only a program may jump here.
#[unsafe(naked)]
pub unsafe extern "C" fn system_call_entry() {
    naked_asm!(
        "mov r11, [rip + {running}]",
        "mov [r11 + {rsp}], rsp",
        "mov rsp, [rip + {runtime_stack}]",
        "pushfq",
        "pop qword ptr [r11 + {rflags}]",
        "mov [r11 + {rip}], rcx",
        "mov qword ptr [r11 + {cause}], 0",
        "jmp {leave}",
        running = sym RUNNING,
        runtime_stack = sym RUNTIME_STACK,
        leave = sym leave,
        cause = const offset_of!(Context, cause),
        rsp = const offset_of!(Registers, rsp),
        rip = const offset_of!(Registers, rip),
        rflags = const offset_of!(Registers, rflags),
    )
}

/// Where the kernel jumps on a fault, an alarm or a system call. What interrupts the runtime goes on to the OS.
///
/// # Safety
/// Only the kernel may jump here.
#[unsafe(naked)]
pub unsafe extern "C" fn interrupt_entry() {
    naked_asm!(
        "cmp qword ptr [rip + {running}], 0",
        "je {os_entry}",
        "push r11",
        "mov r11, [rsp + 8 + {frame_rip}]",
        "sub r11, [rip + {code_start}]",
        "cmp r11, [rip + {code_length}]",
        "jae 2f",
        "pop r11",
        "jmp {os_entry}",
        // The frame is copied while the stack pointer is below it, so that an alarm can't overwrite it.
        "2: mov r11, [rip + {running}]",
        "pop qword ptr [r11 + {r11}]",
        "pop qword ptr [r11 + {cause}]",
        "pop qword ptr [r11 + {address}]",
        "pop qword ptr [r11 + {rip}]",
        "add rsp, 8",
        "pop qword ptr [r11 + {rflags}]",
        "pop qword ptr [r11 + {rsp}]",
        "mov rsp, [rip + {runtime_stack}]",
        "jmp {leave}",
        running = sym RUNNING,
        runtime_stack = sym RUNTIME_STACK,
        code_start = sym CODE_START,
        code_length = sym CODE_LENGTH,
        os_entry = sym pico_os::interrupt_entry,
        leave = sym leave,
        frame_rip = const offset_of!(Frame, rip),
        cause = const offset_of!(Context, cause),
        address = const offset_of!(Context, address),
        r11 = const offset_of!(Registers, r11),
        rsp = const offset_of!(Registers, rsp),
        rip = const offset_of!(Registers, rip),
        rflags = const offset_of!(Registers, rflags),
    )
}

/// Saves the rest of the program's registers at r11, and returns from `run`.
#[unsafe(naked)]
unsafe extern "C" fn leave() {
    naked_asm!(
        "push {clean_flags}",
        "popfq",
        each_register!("mov [r11 + place], \\name"),
        "mov qword ptr [rip + {running}], 0",
        "mov eax, [rip + {features}]",
        "xor edx, edx",
        "test eax, eax",
        "jz 2f",
        "xsave64 [r11 + {vectors}]",
        "jmp 3f",
        "2: fxsave64 [r11 + {vectors}]",
        "3: ldmxcsr [rip + {mxcsr}]",
        ".irp name, r15, r14, r13, r12, rbx, rbp",
        "pop \\name",
        ".endr",
        "ret",
        clean_flags = const CLEAN_FLAGS,
        running = sym RUNNING,
        features = sym FEATURES,
        mxcsr = sym RUNTIME_MXCSR,
        vectors = const offset_of!(Context, vectors),
    )
}
