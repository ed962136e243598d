//! Which compiled code suits this CPU. The cache and the guest must come to the same answer.

use core::arch::x86_64::{__cpuid, __cpuid_count, _xgetbv};
use serde::{Deserialize, Serialize};

/// The levels of x86-64 that code is compiled for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Cpu {
    V2,
    V3,
}

impl Cpu {
    /// `None` on a CPU from before about 2009.
    pub fn detect() -> Option<Self> {
        let has = |register: u32, bits: &[u32]| bits.iter().all(|bit| register >> bit & 1 == 1);
        let basic = __cpuid(1).ecx;
        // SSE3, SSSE3, CMPXCHG16B, SSE4.1, SSE4.2 and POPCNT.
        if !has(basic, &[0, 9, 13, 19, 20, 23]) {
            return None;
        }
        // FMA, OSXSAVE and AVX, with their registers enabled; BMI1, AVX2 and BMI2; LZCNT.
        let newer = has(basic, &[12, 27, 28])
            // SAFETY: OSXSAVE says that the instruction is available.
            && unsafe { _xgetbv(0) } & 0b110 == 0b110
            && has(__cpuid_count(7, 0).ebx, &[3, 5, 8])
            && has(__cpuid(0x8000_0001).ecx, &[5]);
        Some(if newer { Self::V3 } else { Self::V2 })
    }
}
