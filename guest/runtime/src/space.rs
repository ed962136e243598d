//! Hands out ranges of the arena.

use crate::local::Local;
use crate::regions::{self, Kind};
use pico_abi::{ARENA_SIZE, ARENA_START, Access, Error, PAGE};
use pico_sys::calls;

/// Linux maps this many bytes for one fault, if that is a read and their pages are in memory already.
pub const FAULT_AROUND: usize = 64 << 10;

/// The free ranges, as start and end; an empty one is a spare slot.
static FREE: Local<[(u64, u64); 32]> = Local::new([(0, 0); 32]);

pub fn start_at(address: u64) {
    FREE.with(|free| free[0] = (address.next_multiple_of(PAGE) + PAGE, ARENA_START + ARENA_SIZE));
}

/// A range in which nothing is mapped. Large ones come from the top, so that the small ones stay together:
/// under KVM, each part of the arena that is used has a cost.
pub fn reserve(length: u64) -> Result<u64, Error> {
    let length = length.checked_next_multiple_of(PAGE).ok_or(Error::Limit)?;
    FREE.with(|free| {
        let range =
            free.iter_mut().filter(|range| range.1 - range.0 >= length).min_by_key(|range| range.1 - range.0);
        let range = range.ok_or(Error::Limit)?;
        if length >= 1 << 30 && range.1 - range.0 >= length + (64 << 20) {
            // A gap of its own, so that one address doesn't give away the others.
            let gap =
                calls::random().map_or(0, |bytes| u64::from(u16::from_le_bytes([bytes[0], bytes[1]]) >> 2));
            range.1 -= length + gap * PAGE;
            return Ok(range.1);
        }
        range.0 += length;
        Ok(range.0 - length)
    })
}

/// Memory of the runtime's own, which is part of every snapshot.
pub fn map(length: u64) -> Result<u64, Error> {
    map_scratch(length, Access::ReadWrite)
        .inspect(|&address| regions::note(address, length, Some(Kind::Eager)))
}

/// Memory that no snapshot holds, unless it is noted as a region.
pub fn map_scratch(length: u64, access: Access) -> Result<u64, Error> {
    let address = reserve(length)?;
    if access != Access::None && length > 0 {
        // SAFETY: the range was free.
        unsafe { calls::map_zeroes(address, length, access) }?;
    }
    Ok(address)
}

/// Memory with a guard below it.
pub fn map_stack(length: u64, kind: Kind) -> Result<u64, Error> {
    const GUARD: u64 = 16 * PAGE;
    let bottom = reserve(GUARD + length)? + GUARD;
    regions::note(bottom, length, Some(kind));
    // SAFETY: the range was free.
    unsafe { calls::map_zeroes(bottom, length, Access::ReadWrite) }.map(|()| bottom)
}

/// # Safety
/// The range must have come from here, and nothing may use it again.
pub unsafe fn unmap(address: u64, length: u64) -> Result<(), Error> {
    // SAFETY: the caller's promise.
    unsafe { calls::map_zeroes(address, length, Access::None) }?;
    regions::note(address, length, None);
    let mut freed = (address, address + length.next_multiple_of(PAGE));
    FREE.with(|free| {
        for range in free.iter_mut().filter(|range| range.0 < range.1) {
            if range.1 == freed.0 || range.0 == freed.1 {
                freed = (freed.0.min(range.0), freed.1.max(range.1));
                *range = (0, 0);
            }
        }
        // With no slot left, only addresses are lost.
        if let Some(slot) = free.iter_mut().find(|range| range.0 == range.1) {
            *slot = freed;
        }
    });
    Ok(())
}
