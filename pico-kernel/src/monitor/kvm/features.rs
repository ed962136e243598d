//! Which CPU features a guest is offered.
//!
//! A paravirtual KVM runs ring 3 on the real CPU, yet lists few of its features. So those that apps use are taken from
//! the host's own CPUID. Whether they then work is for the probe to find out.

use kvm_bindings::{CpuId, KVM_MAX_CPUID_ENTRIES, kvm_cpuid_entry2};
use kvm_ioctls::Kvm;
use std::arch::x86_64::{__cpuid, __cpuid_count};
use std::io;

/// Leaf 1, ECX: SSE3, PCLMULQDQ, SSSE3, CMPXCHG16B, SSE4.1, SSE4.2, MOVBE, POPCNT and AES.
const BASIC: u32 = 1 | 1 << 1 | 1 << 9 | 1 << 13 | 1 << 19 | 1 << 20 | 1 << 22 | 1 << 23 | 1 << 25;
pub const XSAVE: u32 = 1 << 26;
/// Leaf 1, ECX: FMA, XSAVE, AVX and F16C.
const BASIC_AVX: u32 = 1 << 12 | XSAVE | 1 << 28 | 1 << 29;
/// Leaf 7, EBX: the instructions that read and write FS.
pub const FSGSBASE: u32 = 1;
/// Leaf 7, EBX: BMI1 and BMI2; and AVX2.
const BMI: u32 = 1 << 3 | 1 << 8;
const AVX2: u32 = 1 << 5;
/// Leaf 0x8000_0001, ECX.
const LZCNT: u32 = 1 << 5;

pub fn offered(kvm: &Kvm, with_avx: bool) -> io::Result<CpuId> {
    let mut cpuid = kvm.get_supported_cpuid(KVM_MAX_CPUID_ENTRIES)?;
    if leaf(&cpuid, 7).is_none() {
        cpuid.push(kvm_cpuid_entry2 { function: 7, ..Default::default() }).map_err(io::Error::other)?;
    }
    for leaf in cpuid.as_mut_slice().iter_mut().filter(|leaf| leaf.index == 0) {
        match leaf.function {
            1 if with_avx => leaf.ecx |= __cpuid(1).ecx & (BASIC | BASIC_AVX),
            1 => leaf.ecx = (leaf.ecx | __cpuid(1).ecx & BASIC) & !BASIC_AVX,
            7 if with_avx => leaf.ebx |= __cpuid_count(7, 0).ebx & (FSGSBASE | BMI | AVX2),
            7 => leaf.ebx = (leaf.ebx | __cpuid_count(7, 0).ebx & FSGSBASE) & !AVX2,
            0x8000_0001 => leaf.ecx |= __cpuid(0x8000_0001).ecx & LZCNT,
            _ => {}
        }
    }
    Ok(cpuid)
}

pub fn leaf(cpuid: &CpuId, function: u32) -> Option<&kvm_cpuid_entry2> {
    cpuid.as_slice().iter().find(|leaf| leaf.function == function && leaf.index == 0)
}
