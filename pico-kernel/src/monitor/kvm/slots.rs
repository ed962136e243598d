//! The virtual machine's physical memory.
//!
//! With shadow page tables, KVM spends kernel memory on every page of a memory slot, used or not. So the arena joins
//! the machine in small pieces, as the guest maps them.

use super::system::{self, System};
use kvm_bindings::kvm_userspace_memory_region;
use kvm_ioctls::VmFd;
use pico_abi::{ARENA_SIZE, ARENA_START, LOW_RANGE};
use std::io;
use std::ops::Range;

/// The guest-physical address of the arena. The system's memory is at 0.
pub const ARENA_PHYSICAL: u64 = 4 << 30;
/// The offset from there of the low range, and that of the end of all that the guest can map.
pub const LOW_OFFSET: u64 = ARENA_SIZE + (1 << 30);
pub const OFFSETS: u64 = LOW_OFFSET + LOW_RANGE.end;
const PIECE: u64 = 16 << 20;

pub struct Slots {
    vm: VmFd,
    /// How many slots the machine has.
    count: u32,
    has_joined: [bool; (OFFSETS / PIECE) as usize],
}

impl Slots {
    pub fn new(vm: VmFd, system: System) -> io::Result<Self> {
        let mut slots = Self { vm, count: 0, has_joined: [false; _] };
        slots.add(0, system.host_address(), system::SIZE)?;
        Ok(slots)
    }

    /// Makes these offsets part of the machine. Neighbouring pieces that are new share a slot.
    pub fn cover(&mut self, offsets: Range<u64>) -> io::Result<()> {
        let mut next = (offsets.start / PIECE) as usize;
        let end = offsets.end.div_ceil(PIECE) as usize;
        while let Some(first) = (next..end).find(|&piece| !self.has_joined[piece]) {
            next = (first..end).find(|&piece| self.has_joined[piece]).unwrap_or(end);
            let offset = first as u64 * PIECE;
            let address = offset.checked_sub(LOW_OFFSET).unwrap_or(ARENA_START + offset);
            self.add(ARENA_PHYSICAL + offset, address, (next - first) as u64 * PIECE)?;
            self.has_joined[first..next].fill(true);
        }
        Ok(())
    }

    fn add(&mut self, guest_phys_addr: u64, userspace_addr: u64, memory_size: u64) -> io::Result<()> {
        let region = kvm_userspace_memory_region {
            slot: self.count,
            flags: 0,
            guest_phys_addr,
            memory_size,
            userspace_addr,
        };
        // SAFETY: the range is the arena's or the system's, which hold nothing else for the life of the process.
        unsafe { self.vm.set_user_memory_region(region) }?;
        self.count += 1;
        Ok(())
    }
}
