//! Rewrites the places that make system calls often, so that they jump to the runtime instead of trapping.
//!
//! A `syscall` is two bytes long and a jump is five, so a patch also takes the instruction before or after it. That
//! instruction moves to a *trampoline* nearby. A site with neither of the two usual neighbours goes on trapping.

use super::Memory;
use super::area::{Area, Backing, Usage};
use super::frames::{bytes, bytes_mut};
use crate::cpu::{self, SYSCALL};
use crate::errno::*;
use crate::range_map::overlap;
use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::ops::Range;
use pico_abi::{Access, LOW_RANGE, PAGE};

/// A patch costs about as much as this many traps.
const TRAPS_BEFORE_PATCHING: u8 = 16;
/// How far a trampoline may lie from its site: well within a 32-bit jump.
const REACH: u64 = 1 << 30;
const TRAMPOLINE_SIZE: u64 = 48;

const MOVE_TO_EAX: u8 = 0xb8;
/// With this prefix, the move is to r8d.
const REX_B: u8 = 0x41;
const COMPARE_RAX: [u8; 2] = [0x48, 0x3d];
const JUMP: u8 = 0xe9;
const SKIP_ONE_BYTE: [u8; 2] = [0xeb, 0x01];
const HALT: u8 = 0xf4;
const LOAD_ADDRESS_TO_RCX: [u8; 3] = [0x48, 0x8d, 0x0d];
/// Jumps to the address in the eight bytes that follow.
const JUMP_ABSOLUTE: [u8; 6] = [0xff, 0x25, 0, 0, 0, 0];

#[derive(Clone, Default)]
pub struct Patches {
    /// By the address of a `syscall`.
    trap_counts: BTreeMap<u64, u8>,
    /// The unused parts of the trampolines' pages.
    room: Vec<Range<u64>>,
    /// For each comparison that has moved: its new address, by its old one.
    moved: BTreeMap<u64, u64>,
}

/// Machine code, for a known address.
struct Code {
    address: u64,
    bytes: Vec<u8>,
}

impl Memory {
    /// Counts a trap of the `syscall` that ends at `end`, and patches it in time. Returns where the thread goes on.
    pub fn note_trap(&mut self, end: u64, number: u64) -> u64 {
        let site = end - SYSCALL.len() as u64;
        let count = self.layout().patches.trap_counts.entry(site).or_default();
        *count = count.saturating_add(1);
        if *count == TRAPS_BEFORE_PATCHING
            && let Err(errno) = self.patch(site, number)
        {
            log::debug!("a system call at {site:#x} goes on trapping: {errno:?}");
        }
        self.redirect(end).unwrap_or(end)
    }

    /// Returns where an instruction has moved to. Whatever still jumps to its old place meets a `hlt`.
    pub fn redirect(&mut self, address: u64) -> Option<u64> {
        let moved = *self.layout().patches.moved.get(&address)?;
        (self.peek(address) == Ok([HALT])).then_some(moved)
    }

    /// Undoes [`redirect`](Self::redirect), for a signal's handler that may unwind the stack from that address.
    pub fn original_address(&mut self, address: u64) -> u64 {
        let mut moved = self.layout().patches.moved.iter();
        moved.find(|(_, new)| **new == address).map_or(address, |(&old, _)| old)
    }

    fn patch(&mut self, site: u64, number: u64) -> Result {
        let end = site + SYSCALL.len() as u64;
        let [prefix, opcode, operand @ ..] = self.peek::<6>(site - 6)?;
        if prefix != REX_B && opcode == MOVE_TO_EAX && u64::from(u32::from_le_bytes(operand)) == number {
            // The `syscall` stays, for what jumps to it, and for a call that is restarted.
            let mut trampoline = Code::at(self.allocate_trampoline(site)?);
            trampoline.add(&[MOVE_TO_EAX]).add(&operand).call_runtime(end);
            self.poke(&trampoline)?;
            return self.poke(Code::at(site - 5).jump(trampoline.address));
        }
        let comparison = self.peek::<6>(end)?;
        require(comparison.starts_with(&COMPARE_RAX), ENOEXEC)?;
        let mut trampoline = Code::at(self.allocate_trampoline(site)?);
        // A call that is restarted goes back two bytes, so the trampoline has a `syscall` of its own.
        let moved = trampoline.address + Code::CALL_SIZE + SYSCALL.len() as u64;
        trampoline.call_runtime(moved).add(&SYSCALL).add(&comparison).jump(end + comparison.len() as u64);
        self.poke(&trampoline)?;
        self.poke(Code::at(site).add(&SKIP_ONE_BYTE).add(&[HALT]).jump(trampoline.address))?;
        self.layout().patches.moved.insert(end, moved);
        Ok(())
    }

    fn allocate_trampoline(&mut self, site: u64) -> Result<u64> {
        let is_usable = |room: &Range<u64>| {
            room.start.abs_diff(site) <= REACH && room.end - room.start >= TRAMPOLINE_SIZE
        };
        if let Some(room) = self.layout().patches.room.iter_mut().find(|room| is_usable(room)) {
            room.start += TRAMPOLINE_SIZE;
            return Ok(room.start - TRAMPOLINE_SIZE);
        }
        // In the low range, the bottom is for programs.
        let zone = if LOW_RANGE.contains(&site) {
            LOW_RANGE.end - (64 << 20)..LOW_RANGE.end
        } else {
            self.zone.clone()
        };
        let page =
            self.find_room_in(overlap(&zone, &(site.saturating_sub(REACH)..site + REACH)), PAGE, PAGE)?;
        self.map(page..page + PAGE, Area::new(Access::All, Backing::Zeroes(Usage::Dense)))?;
        self.layout().patches.room.push(page + TRAMPOLINE_SIZE..page + PAGE);
        Ok(page)
    }

    fn peek<const N: usize>(&mut self, address: u64) -> Result<[u8; N]> {
        let range = address..address + N as u64;
        self.prepare(&range, false)?;
        // SAFETY: the range has just been made readable.
        unsafe { bytes(&range) }.try_into().map_err(|_| EFAULT)
    }

    /// Writes over private code, whatever its access.
    fn poke(&mut self, code: &Code) -> Result {
        let range = code.address..code.address + code.bytes.len() as u64;
        let pages = range.start - range.start % PAGE..range.end.next_multiple_of(PAGE);
        let [(_, area)] = &self.areas(pages.clone())?[..] else { return Err(EFAULT) };
        require(!area.is_shared() && area.access.executes(), EACCES)?;
        self.prepare(&pages, false)?;
        self.detach(pages.clone(), 1)?;
        self.frames.set_access(pages.clone(), Access::All)?;
        // SAFETY: the range has just been made writable.
        unsafe { bytes_mut(&range) }.copy_from_slice(&code.bytes);
        self.frames.set_access(pages, area.access)
    }
}

impl Code {
    /// The length of what `call_runtime` adds.
    const CALL_SIZE: u64 = 21;

    fn at(address: u64) -> Self {
        Self { address, bytes: Vec::new() }
    }

    fn add(&mut self, bytes: &[u8]) -> &mut Self {
        self.bytes.extend_from_slice(bytes);
        self
    }

    /// Adds the four bytes that end an instruction, with the distance from there to `target`.
    fn add_distance(&mut self, target: u64) -> &mut Self {
        let end = self.address + self.bytes.len() as u64 + 4;
        self.add(&(target.wrapping_sub(end) as u32).to_le_bytes())
    }

    fn jump(&mut self, target: u64) -> &mut Self {
        self.add(&[JUMP]).add_distance(target)
    }

    fn call_runtime(&mut self, return_address: u64) -> &mut Self {
        let entry = cpu::system_call_entry as *const () as u64;
        self.add(&LOAD_ADDRESS_TO_RCX)
            .add_distance(return_address)
            .add(&JUMP_ABSOLUTE)
            .add(&entry.to_le_bytes())
    }
}
