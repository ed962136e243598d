//! A guest's first instructions: it relocates itself, then calls the `guest_main` that it defines.

use pico_abi::boot::BootBlock;
use pico_abi::{ARENA_START, Address, Gate};

/// What the kernel passes in registers, and the boot block passes on to the runtime.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Start {
    pub gate: Gate,
    pub boot_length: usize,
    pub address: [u64; 2],
}

impl Start {
    pub fn address(&self) -> Address {
        zerocopy::transmute!(self.address)
    }

    /// # Safety
    /// The boot area must stay mapped while the result is in use.
    pub unsafe fn boot_block(&self) -> Option<BootBlock<'static>> {
        // SAFETY: the kernel put this many bytes there. Relocation changed some of the code, which isn't read.
        let bytes = unsafe { core::slice::from_raw_parts(ARENA_START as *const u8, self.boot_length) };
        Some(BootBlock::parse(bytes).ok()?.0)
    }
}

// A static PIE has only R_X86_64_RELATIVE relocations, found through DT_RELA (7) and DT_RELASZ (8).
core::arch::global_asm!(
    ".globl _start",
    "_start:",
    "lea r8, [rip + __ehdr_start]",
    "lea rax, [rip + _DYNAMIC]",
    "xor r9d, r9d",
    "xor r10d, r10d",
    "2: cmp qword ptr [rax], 7",
    "cmove r9, [rax + 8]",
    "cmp qword ptr [rax], 8",
    "cmove r10, [rax + 8]",
    "add rax, 16",
    "cmp qword ptr [rax - 16], 0",
    "jne 2b",
    "add r9, r8",
    "add r10, r9",
    "3: cmp r9, r10",
    "jae 4f",
    "mov rax, [r9 + 16]",
    "add rax, r8",
    "mov r11, [r9]",
    "mov [r8 + r11], rax",
    "add r9, 24",
    "jmp 3b",
    "4: mov [rip + {gate}], rdi",
    "and rsp, -16",
    "push rcx",
    "push rdx",
    "push rsi",
    "push rdi",
    "mov rdi, rsp",
    "xor ebp, ebp",
    "call guest_main",
    // The prebuilt `core` and `alloc` name these, though nothing unwinds.
    ".globl rust_eh_personality, _Unwind_Resume",
    "rust_eh_personality:",
    "_Unwind_Resume: ud2",
    gate = sym crate::calls::GATE,
);
