//! Runs a program's own code until it traps.

mod switch;

pub use switch::{interrupt_entry, system_call_entry};

use core::arch::asm;
use core::arch::x86_64::{__cpuid, __cpuid_count, _xgetbv};
use pico_abi::Cause;
use zerocopy::{FromBytes, FromZeros, Immutable, IntoBytes};

/// What `xsave` writes for x87, SSE, AVX and AVX-512.
pub const VECTOR_STATE_SIZE: usize = 2688;
/// The bits of XCR0 for those.
const VECTOR_FEATURES: u64 = 0xe7;
const AVX_512: u64 = 0xe0;
/// Offsets in that state.
const MXCSR: usize = 24;
const HEADER: usize = 512;
const DEFAULT_X87_CONTROL: u16 = 0x37f;
const DEFAULT_MXCSR: u32 = 0x1f80;

/// Interrupts on, and the bit that is always set.
pub const CLEAN_FLAGS: u64 = 0x202;
/// The flags that a program may set: carry, parity, adjust, zero, sign, trap, direction, overflow and alignment.
pub const USER_FLAGS: u64 = 0x4_0dd5;
pub const SYSCALL: [u8; 2] = [0x0f, 0x05];

/// In the order of Linux's `sigcontext`.
#[derive(Clone, Copy, Default, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Registers {
    pub r8: u64,
    pub r9: u64,
    pub r10: u64,
    pub r11: u64,
    pub r12: u64,
    pub r13: u64,
    pub r14: u64,
    pub r15: u64,
    pub rdi: u64,
    pub rsi: u64,
    pub rbp: u64,
    pub rbx: u64,
    pub rdx: u64,
    pub rax: u64,
    pub rcx: u64,
    pub rsp: u64,
    pub rip: u64,
    pub rflags: u64,
}

/// The x87 and vector registers, as `xsave` writes them.
#[derive(Clone, FromBytes, IntoBytes, Immutable)]
#[repr(C, align(64))]
pub struct VectorState([u8; VECTOR_STATE_SIZE]);

/// All of a thread's CPU.
#[derive(Clone)]
#[repr(C)]
pub struct Context {
    pub registers: Registers,
    pub fs: u64,
    pub gs: u64,
    /// The `cause` and `address` of the last trap. The cause is 0 for a call that came with no interrupt.
    cause: u64,
    address: u64,
    pub vectors: VectorState,
}

pub enum Trap {
    /// A system call from a site that has been patched.
    DirectCall,
    /// A `syscall` instruction.
    SystemCall,
    Alarm,
    Memory {
        address: u64,
    },
    Arithmetic,
    Instruction {
        vector: u64,
    },
}

/// Learns what the CPU has. Each container must, since a snapshot may resume on another. Returns false if programs
/// can't have their FS register.
pub fn init() -> bool {
    const OSXSAVE: u32 = 1 << 27;
    const FSGSBASE: u32 = 1;
    // SAFETY: OSXSAVE says that the instruction is available.
    let features = if __cpuid(1).ecx & OSXSAVE != 0 { unsafe { _xgetbv(0) } } else { 0 };
    switch::init(features & VECTOR_FEATURES);
    __cpuid_count(7, 0).ebx & FSGSBASE != 0
}

pub fn has_avx_512() -> bool {
    switch::saved_features() & AVX_512 != 0
}

impl Context {
    pub fn new(entry: u64, stack: u64) -> Self {
        let registers = Registers { rip: entry, rsp: stack, rflags: CLEAN_FLAGS, ..Registers::default() };
        Self { registers, fs: 0, gs: 0, cause: 0, address: 0, vectors: VectorState::initial() }
    }

    /// The thread's address space must be the active one.
    pub fn run(&mut self) -> Trap {
        self.vectors.drop_missing_features();
        // SAFETY: `init` has found the instructions, the runtime uses neither register, and `arch_prctl` accepts only
        // canonical addresses. The program can harm the runtime, as it can anything in its container.
        unsafe {
            asm!("wrfsbase {}", "wrgsbase {}", in(reg) self.fs, in(reg) self.gs, options(nostack));
            switch::run(self);
            asm!("rdfsbase {}", "rdgsbase {}", out(reg) self.fs, out(reg) self.gs, options(nostack));
        }
        let trap = match self.cause {
            0 => Trap::DirectCall,
            cause if cause == Cause::SystemCall as u64 => Trap::SystemCall,
            cause if cause == Cause::Alarm as u64 => Trap::Alarm,
            cause if cause == Cause::Memory as u64 => Trap::Memory { address: self.address },
            cause if cause == Cause::Arithmetic as u64 => Trap::Arithmetic,
            _ => Trap::Instruction { vector: self.address },
        };
        self.registers.rflags = self.registers.rflags & USER_FLAGS | CLEAN_FLAGS;
        if matches!(trap, Trap::DirectCall | Trap::SystemCall) {
            // As the instruction itself leaves them.
            self.registers.rcx = self.registers.rip;
            self.registers.r11 = self.registers.rflags;
        }
        trap
    }
}

impl VectorState {
    pub fn initial() -> Self {
        const SSE_IN_USE: u8 = 2;
        let mut state = Self::new_zeroed();
        state.0[..2].copy_from_slice(&DEFAULT_X87_CONTROL.to_le_bytes());
        state.0[MXCSR..MXCSR + 4].copy_from_slice(&DEFAULT_MXCSR.to_le_bytes());
        state.0[HEADER] = SSE_IN_USE;
        state
    }

    /// How many of the bytes this CPU uses.
    pub fn used_size() -> usize {
        const WITH_AVX: usize = 832;
        if has_avx_512() { VECTOR_STATE_SIZE } else { WITH_AVX }
    }

    /// Clears the bits that would make `xrstor` fault, in a state that a program has written.
    pub fn sanitise(&mut self) {
        self.0[MXCSR + 2..MXCSR + 4].fill(0);
        self.0[HEADER + 1..HEADER + 64].fill(0);
    }

    fn drop_missing_features(&mut self) {
        self.0[HEADER] &= switch::saved_features() as u8;
    }
}

/// Returns an address that a register of a program's may hold. Loading any other would fault in the runtime.
pub fn canonical(address: u64) -> Option<u64> {
    (address < 1 << 47).then_some(address)
}
