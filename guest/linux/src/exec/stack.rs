//! A new program's stack, with its arguments, its environment and the auxiliary vector.

use super::Command;
use super::elf::{Loaded, SEGMENT_HEADER_SIZE};
use crate::errno::*;
use crate::fs::USER;
use crate::memory::{self, Area, Backing, Placement, Usage, user};
use crate::random;
use alloc::vec::Vec;
use linux_raw_sys::auxvec::*;
use pico_abi::{Access, PAGE};

const GUARD: u64 = 256 << 10;
const MIN_SIZE: u64 = 4 << 20;
const MAX_SIZE: u64 = 256 << 20;
/// The stack's top is at a multiple of this, so that a short program touches one piece of it.
const ALIGNMENT: u64 = 64 << 10;
pub const CLOCK_TICKS_PER_SECOND: u64 = 100;
const MIN_SIGNAL_STACK: u64 = 3632;
const HWCAP2_FSGSBASE: u64 = 2;
/// Leaf 1's EDX of any x86-64 CPU: FPU, TSC, CX8, CMOV, MMX, FXSR, SSE and SSE2.
const HWCAP: u64 = 0x0780_8111;

/// Maps the stack and fills it. Returns the stack pointer.
pub fn build(command: &Command, program: &Loaded, linker_bias: u64, size_limit: u64) -> Result<u64> {
    let size = size_limit.clamp(MIN_SIZE, MAX_SIZE).next_multiple_of(ALIGNMENT);
    let top = memory::with(|memory| -> Result<u64> {
        let bottom = memory.map_zeroes(GUARD + size, Access::None, Placement::Aligned(ALIGNMENT))? + GUARD;
        memory.map(bottom..bottom + size, Area::new(Access::ReadWrite, Backing::Zeroes(Usage::Stack)))?;
        Ok(bottom + size)
    })?;

    // The strings lie in order, with no gaps, since programs reuse that room for their titles.
    let mut strings = Vec::from(random::bytes::<16>());
    let mut add = |string: &[u8]| {
        let offset = strings.len() as u64;
        strings.extend_from_slice(string);
        strings.push(0);
        offset
    };
    let platform = add(b"x86_64");
    let arguments: Vec<u64> = command.arguments.iter().map(|argument| add(argument)).collect();
    let environment: Vec<u64> = command.environment.iter().map(|variable| add(variable)).collect();
    let path = add(&command.path);
    let base = (top - 8 - strings.len() as u64) & !15;

    let mut words = Vec::from([arguments.len() as u64]);
    for list in [arguments, environment] {
        words.extend(list.iter().map(|offset| base + offset).chain([0]));
    }
    let auxiliary = [
        (AT_MINSIGSTKSZ, MIN_SIGNAL_STACK),
        (AT_HWCAP, HWCAP),
        (AT_HWCAP2, HWCAP2_FSGSBASE),
        (AT_PAGESZ, PAGE),
        (AT_CLKTCK, CLOCK_TICKS_PER_SECOND),
        (AT_PHDR, program.segment_headers),
        (AT_PHENT, SEGMENT_HEADER_SIZE),
        (AT_PHNUM, program.segment_count),
        (AT_BASE, linker_bias),
        (AT_FLAGS, 0),
        (AT_ENTRY, program.entry),
        (AT_UID, USER.into()),
        (AT_EUID, USER.into()),
        (AT_GID, USER.into()),
        (AT_EGID, USER.into()),
        (AT_SECURE, 0),
        (AT_RANDOM, base),
        (AT_EXECFN, base + path),
        (AT_PLATFORM, base + platform),
        (AT_NULL, 0),
    ];
    words.extend(auxiliary.into_iter().flat_map(|(kind, value)| [kind.into(), value]));
    let pointer = (base - size_of_val(&words[..]) as u64) & !15;
    user::write(base, &strings[..])?;
    user::write(pointer, &words[..])?;
    Ok(pointer)
}
