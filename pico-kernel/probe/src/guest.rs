//! The guest that tests a KVM. It uses each feature that its CPU claims, as an app's runtime would, and checks that
//! its vector registers last through every kind of exit.

use pico_abi::{ARENA_START, Access, BOOT_AREA, Call, Cause, Clock, PAGE};
use zerocopy::TryFromBytes;

/// The guest's exit status.
#[derive(Clone, Copy, Debug, PartialEq, Eq, TryFromBytes, thiserror::Error)]
#[repr(u8)]
pub enum Report {
    #[error("the guest sees only x86-64-v2")]
    SoundAtV2 = 1,
    #[error("the guest sees x86-64-v3, though it was offered less")]
    SoundAtV3 = 2,
    #[error("the guest's CPU lacks x86-64-v2, which apps need")]
    TooOld = 3,
    #[error("an instruction that the guest's CPU claims to have doesn't run")]
    Faulted = 4,
    #[error("an instruction gave a wrong result")]
    WrongResult = 5,
    #[error("the guest's vector registers were lost at an exit")]
    LostRegisters = 6,
}

/// Bits of CPUID. From leaf 1, in ECX: SSE3, SSSE3, CMPXCHG16B, SSE4.1, SSE4.2 and POPCNT.
const V2: u32 = 1 | 1 << 9 | 1 << 13 | 1 << 19 | 1 << 20 | 1 << 23;
/// From the same: OSXSAVE and AVX.
const AVX: u32 = 1 << 27 | 1 << 28;
/// From leaf 7, in EBX: BMI1, AVX2 and BMI2.
const V3: u32 = 1 << 3 | 1 << 5 | 1 << 8;

/// Places in the boot area: pages that nothing has touched, a page that is made to fault, and the handler's stack.
const FRESH: u64 = ARENA_START + BOOT_AREA / 4;
const GUARDED: u64 = ARENA_START + BOOT_AREA / 2;
const HANDLER_STACK: u64 = GUARDED + PAGE;

const CODE_SIZE: usize = 2048;

// Throughout, r15 is the gate, r14 is ECX of CPUID leaf 1, r13 is 1 if AVX is on, and r12 is the report so far.
std::arch::global_asm!(
    ".pushsection .rodata",
    ".globl pico_probe_code",
    ".hidden pico_probe_code",
    ".macro pico_gate number",
    "mov edi, \\number",
    "call r15",
    ".endm",
    ".macro pico_expect value",
    "cmp eax, \\value",
    "mov esi, {wrong_result}",
    "jne .Lprobe_exit",
    ".endm",
    "pico_probe_code:",
    ".Lprobe_start:",
    "mov r15, rdi",
    "and rsp, -16",
    "lea rsi, [rip + .Lprobe_handler]",
    "movabs rdx, {handler_stack}",
    "mov ecx, 16 * {page}",
    "pico_gate {on_interrupt}",
    "mov eax, 1",
    "cpuid",
    "mov r14d, ecx",
    "xor r13d, r13d",
    "mov r12d, {sound_at_v2}",
    "not ecx",
    "test ecx, {v2}",
    "mov esi, {too_old}",
    "jnz .Lprobe_exit",
    // x86-64-v2: the bits of 0x7f are counted, and that 7 is squared. Then CRC-32C of the byte 1.
    "mov eax, 0x7f",
    "popcnt eax, eax",
    "movd xmm0, eax",
    "pabsd xmm0, xmm0",
    "pmulld xmm0, xmm0",
    "movsldup xmm0, xmm0",
    "pextrd eax, xmm0, 1",
    "pico_expect 49",
    "xor eax, eax",
    "mov cl, 1",
    "crc32 eax, cl",
    "pico_expect 0xf26b8303",
    // AES, which encrypts `/data`. A round turns each zero byte into 0x63.
    "bt r14d, 25",
    "jnc 2f",
    "pxor xmm0, xmm0",
    "aesenc xmm0, xmm0",
    "movd eax, xmm0",
    "pico_expect 0x63636363",
    // AVX counts only if its registers are turned on.
    "2: mov eax, r14d",
    "not eax",
    "test eax, {avx}",
    "jnz .Lprobe_exits",
    "xor ecx, ecx",
    "xgetbv",
    "not eax",
    "test eax, 0b110",
    "jnz .Lprobe_exits",
    "mov r13d, 1",
    // x86-64-v3 also has FMA, the bits of leaf 7, and LZCNT.
    "bt r14d, 12",
    "jnc .Lprobe_exits",
    "mov eax, 7",
    "xor ecx, ecx",
    "cpuid",
    "not ebx",
    "test ebx, {v3}",
    "jnz .Lprobe_exits",
    "mov eax, 0x80000001",
    "cpuid",
    "bt ecx, 5",
    "jnc .Lprobe_exits",
    "mov r12d, {sound_at_v3}",
    // 1 has 31 leading zeroes. Less its lowest bit and doubled, that is 60, and 60 * 60 + 60 is 3660.
    "mov ecx, 1",
    "lzcnt eax, ecx",
    "andn eax, ecx, eax",
    "shlx eax, eax, ecx",
    "vmovd xmm0, eax",
    "vpbroadcastd ymm0, xmm0",
    "vcvtdq2ps ymm0, ymm0",
    "vfmadd231ps ymm0, ymm0, ymm0",
    "vextracti128 xmm0, ymm0, 1",
    "vcvttss2si eax, xmm0",
    "pico_expect 3660",
    // The vector registers are filled with this code's own bytes.
    ".Lprobe_exits:",
    "lea rbx, [rip + .Lprobe_start]",
    "test r13d, r13d",
    "jz 2f",
    ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15",
    "vmovdqu ymm\\n, [rbx + 32 * \\n]",
    ".endr",
    "jmp 3f",
    "2:",
    ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15",
    "movdqu xmm\\n, [rbx + 16 * \\n]",
    ".endr",
    // Exits that KVM handles itself: first touches of pages.
    "3: movabs rax, {fresh}",
    "mov ecx, 16",
    "4: mov [rax], cl",
    "add rax, {page}",
    "loop 4b",
    // An exit that flushes the TLB, and then a fault, which the handler mends.
    "movabs rsi, {guarded}",
    "mov edx, {page}",
    "mov ecx, {no_access}",
    "pico_gate {protect}",
    "movabs rax, {guarded}",
    "mov byte ptr [rax], 1",
    // An exit during which other processes have the CPU.
    "mov esi, {monotonic}",
    "pico_gate {clock}",
    "xor esi, esi",
    "lea rdx, [rax + 100000]",
    "pico_gate {wait}",
    // The registers are stored, and compared with what they were filled with.
    "movabs rdi, {fresh}",
    "test r13d, r13d",
    "jz 2f",
    ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15",
    "vmovdqu [rdi + 32 * \\n], ymm\\n",
    ".endr",
    "mov ecx, 16 * 32",
    "jmp 3f",
    "2:",
    ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15",
    "movdqu [rdi + 16 * \\n], xmm\\n",
    ".endr",
    "mov ecx, 16 * 16",
    "3: mov rsi, rbx",
    "repe cmpsb",
    "mov esi, {lost_registers}",
    "cmove esi, r12d",
    ".Lprobe_exit:",
    "and rsp, -16",
    "pico_gate {exit}",
    "ud2",
    // The stack holds a `Frame`. Only the fault on the guarded page is expected.
    ".Lprobe_handler:",
    "mov esi, {faulted}",
    "cmp qword ptr [rsp], {memory_fault}",
    "jne .Lprobe_exit",
    "movabs rax, {guarded}",
    "cmp [rsp + 8], rax",
    "jne .Lprobe_exit",
    "push rax",
    "mov rsi, rax",
    "mov edx, {page}",
    "mov ecx, {read_write}",
    "pico_gate {protect}",
    "pop rax",
    "add rsp, 16",
    "iretq",
    ".org pico_probe_code + {size}",
    ".purgem pico_gate",
    ".purgem pico_expect",
    ".popsection",
    size = const CODE_SIZE,
    page = const PAGE,
    fresh = const FRESH,
    guarded = const GUARDED,
    handler_stack = const HANDLER_STACK,
    v2 = const V2,
    avx = const AVX,
    v3 = const V3,
    clock = const Call::Clock as u64,
    exit = const Call::Exit as u64,
    on_interrupt = const Call::OnInterrupt as u64,
    protect = const Call::Protect as u64,
    wait = const Call::Wait as u64,
    monotonic = const Clock::Monotonic as u64,
    no_access = const Access::None as u64,
    read_write = const Access::ReadWrite as u64,
    memory_fault = const Cause::Memory as u64,
    sound_at_v2 = const Report::SoundAtV2 as u8,
    sound_at_v3 = const Report::SoundAtV3 as u8,
    too_old = const Report::TooOld as u8,
    faulted = const Report::Faulted as u8,
    wrong_result = const Report::WrongResult as u8,
    lost_registers = const Report::LostRegisters as u8,
);

unsafe extern "C" {
    safe static pico_probe_code: [u8; CODE_SIZE];
}

/// The guest's machine code, which starts at its first byte.
pub fn code() -> &'static [u8] {
    &pico_probe_code
}
