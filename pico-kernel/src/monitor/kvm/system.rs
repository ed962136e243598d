//! The memory that the virtual CPU needs and the guest can't write: descriptor tables and a little ring 0 code.
//!
//! It lies at guest-physical 0. Its first three pages are also mapped, at `BASE`; the page tables follow them.

use super::page_tables;
use crate::monitor::interrupt::CLEAN_FLAGS;
use pico_abi::{ARENA_SIZE, ARENA_START, Cause, PAGE};
use rustix::mm::{MapFlags, ProtFlags, mmap_anonymous};
use std::io;
use zerocopy::{FromBytes, Immutable, IntoBytes};

/// The first address past the arena.
pub const BASE: u64 = ARENA_START + ARENA_SIZE;
pub const SIZE: u64 = page_tables::END;

/// The gate and the exception entries. Ring 3 may read and run it.
pub const CODE: u64 = 0;
/// A copy of `CODE` for ring 0, so that no page serves both rings.
pub const KERNEL_CODE: u64 = PAGE;
/// The tables below, and the ring 0 stack at its top.
pub const DATA: u64 = 2 * PAGE;
pub const GDT: u64 = DATA;
pub const TSS: u64 = DATA + 0x100;
pub const IDT: u64 = DATA + 0x200;
const STACK_TOP: u64 = DATA + PAGE;
const EXCEPTION: u64 = STACK_TOP - size_of::<Exception>() as u64;
/// The ring 0 stack pointer while the monitor handles a fault from ring 3.
pub const EXCEPTION_ADDRESS: u64 = BASE + EXCEPTION;

/// The one port that ring 3 may write.
pub const CALL_PORT: u16 = 0x10;
pub const FAULT_PORT: u16 = 0x11;
const EXCEPTIONS: u64 = 32;
const BREAKPOINT: u64 = 3;
/// The address that the guest calls, and the one in it that follows its breakpoint.
pub const GATE: u64 = BASE + CODE + EXCEPTIONS * 16;
const GATE_RETURN: u64 = GATE + 7;
/// Where a new CPU starts. It writes to `rcx` pages from `rax` on, exits, and then jumps to `rax`.
pub const WARM_UP: u64 = BASE + CODE + WARM_UP_OFFSET as u64;
const WARM_UP_OFFSET: usize = 36 * 16;
/// Where a paravirtual KVM sends `syscall`, still in ring 3, though that is switched off. The code there enters the
/// guest's handler with no exit. It finds that, and the top of its stack, in the two words at `HANDLER`.
pub const SYSTEM_CALL: u64 = BASE + CODE + SYSTEM_CALL_OFFSET as u64;
const SYSTEM_CALL_OFFSET: usize = WARM_UP_OFFSET + 16;
pub const HANDLER: u64 = CODE + CODE_SIZE as u64;

/// The selectors are Linux's own, so a guest sees the same ones under both isolations.
pub const KERNEL_CS: u16 = 0x10;
pub const USER_SS: u16 = 0x2b;
pub const USER_CS: u16 = 0x33;
pub const TSS_SELECTOR: u16 = 0x40;
pub const GDT_LIMIT: u16 = TSS_SELECTOR + 15;
pub const IDT_LIMIT: u16 = EXCEPTIONS as u16 * 16 - 1;
const IO_BITMAP: u16 = 104;
/// The CPU reads two bytes of the bitmap at a time, so it ends with a spare one.
pub const TSS_LIMIT: u16 = IO_BITMAP + 3;

// Each piece starts at a multiple of 16 bytes: the 32 exceptions, the gate, the exceptions' shared end, the warm-up,
// and the entry for `syscall`.
// The gate flushes the TLB by way of a breakpoint, since not every KVM delivers other software interrupts.
std::arch::global_asm!(
    ".pushsection .rodata",
    ".globl pico_system_code",
    ".hidden pico_system_code",
    ".balign 16",
    "pico_system_code:",
    ".set pico_vector, 0",
    ".rept 32",
    // The mask holds the vectors for which the CPU pushes an error code itself.
    ".if ((0x60227d00 >> pico_vector) & 1) == 0",
    "push 0",
    ".endif",
    ".byte 0x6a, pico_vector", // push pico_vector
    "jmp 3f",
    ".balign 16",
    ".set pico_vector, pico_vector + 1",
    ".endr",
    "out {call}, al",
    "test edx, edx",
    "jz 2f",
    "int3",
    "2: ret",
    ".balign 16",
    "3: cmp dword ptr [rsp + 16], {gate_return}",
    "je 4f",
    "push rax",
    "mov rax, cr2",
    "push rax",
    "out {fault}, al",
    "pop rax",
    "pop rax",
    "jmp 5f",
    "4: mov rcx, cr3",
    "mov cr3, rcx",
    "5: add rsp, 16",
    "iretq",
    ".org pico_system_code + {warm_up}",
    "6: mov byte ptr [rax], 0",
    "add rax, {page}",
    "loop 6b",
    "out {call}, al",
    "jmp rax",
    ".org pico_system_code + {system_call}",
    "mov r11, rsp",
    "mov rsp, [rip + 7f + 8]",
    "push {user_ss}",
    "push r11",
    "pushfq",
    "push {user_cs}",
    "push rcx",
    "push 0",
    "push {cause}",
    "push {clean_flags}",
    "popfq",
    "jmp [rip + 7f]",
    ".org pico_system_code + {size}",
    "7:",
    ".popsection",
    call = const CALL_PORT,
    fault = const FAULT_PORT,
    gate_return = const GATE_RETURN as u32,
    warm_up = const WARM_UP_OFFSET,
    system_call = const SYSTEM_CALL_OFFSET,
    user_ss = const USER_SS,
    user_cs = const USER_CS,
    cause = const Cause::SystemCall as u64,
    clean_flags = const CLEAN_FLAGS,
    page = const PAGE,
    size = const CODE_SIZE,
);
const CODE_SIZE: usize = SYSTEM_CALL_OFFSET + 48;

unsafe extern "C" {
    safe static pico_system_code: [u8; CODE_SIZE];
}

/// The ring 0 stack during a fault.
#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Exception {
    pub cr2: u64,
    rax: u64,
    pub vector: u64,
    error_code: u64,
    pub rip: u64,
    pub cs: u64,
    pub rflags: u64,
    pub rsp: u64,
    pub ss: u64,
}

/// The host's view of that memory. It is never unmapped, and is touched only while the CPU is stopped.
#[derive(Clone, Copy)]
pub struct System(*mut u8);

impl System {
    pub fn new() -> io::Result<Self> {
        let (access, flags) = (ProtFlags::READ | ProtFlags::WRITE, MapFlags::PRIVATE | MapFlags::NORESERVE);
        // SAFETY: a fresh mapping, at an address of Linux's choice. Huge pages would waste most of themselves.
        let system = unsafe {
            let memory = mmap_anonymous(std::ptr::null_mut(), SIZE as usize, access, flags)?;
            let _ = rustix::mm::madvise(memory, SIZE as usize, rustix::mm::Advice::LinuxNoHugepage);
            Self(memory.cast())
        };
        system.write(CODE, &pico_system_code);
        system.write(KERNEL_CODE, &pico_system_code);
        system.write_descriptors();
        Ok(system)
    }

    pub fn host_address(self) -> u64 {
        self.0 as u64
    }

    pub fn exception(self) -> Exception {
        self.read(EXCEPTION)
    }

    pub fn set_exception(self, exception: &Exception) {
        self.write(EXCEPTION, exception);
    }

    pub fn read<T: FromBytes>(self, offset: u64) -> T {
        // SAFETY: `at` checks the range, and any bytes make a `T`.
        unsafe { self.at::<T>(offset).read_unaligned() }
    }

    pub fn write<T: IntoBytes + Copy>(self, offset: u64, value: &T) {
        // SAFETY: `at` checks the range, and no reference into this memory exists.
        unsafe { self.at::<T>(offset).write_unaligned(*value) }
    }

    fn at<T>(self, offset: u64) -> *mut T {
        if offset > SIZE - size_of::<T>() as u64 {
            crate::monitor::leave(libc::EFAULT);
        }
        self.0.wrapping_add(offset as usize).cast()
    }

    /// The formats are in the Intel SDM, volume 3, sections 3.4.5, 7.14.1 and 9.7.
    fn write_descriptors(self) {
        let slot = |selector: u16| GDT + u64::from(selector & !7);
        self.write(slot(KERNEL_CS), &0x00af_9b00_0000_ffff_u64);
        self.write(slot(USER_SS), &0x00cf_f300_0000_ffff_u64);
        self.write(slot(USER_CS), &0x00af_fb00_0000_ffff_u64);
        let tss = BASE + TSS;
        let low = u64::from(TSS_LIMIT) | (tss & 0xff_ffff) << 16 | 0x8b << 40 | (tss >> 24 & 0xff) << 56;
        self.write(slot(TSS_SELECTOR), &[low, tss >> 32]);
        self.write(TSS + 4, &(BASE + STACK_TOP));
        self.write(TSS + 102, &IO_BITMAP);
        self.write(TSS + u64::from(IO_BITMAP), &!(1u32 << CALL_PORT));
        for vector in 0..EXCEPTIONS {
            let entry = BASE + KERNEL_CODE + vector * 16;
            // Ring 3 may raise only the breakpoint, as on Linux.
            let kind = if vector == BREAKPOINT { 0xee } else { 0x8e };
            let low = entry & 0xffff | u64::from(KERNEL_CS) << 16 | kind << 40 | (entry >> 16 & 0xffff) << 48;
            self.write(IDT + vector * 16, &[low, entry >> 32]);
        }
    }
}
