//! The container's address space: which ranges of the arena are free, and which hold state that a snapshot needs.
//!
//! The heap grows through this module, so nothing here allocates.

pub(crate) mod cleared;
mod free_list;
mod heap;
pub mod layout;
mod regions;

pub use heap::{Heap, clear_free_memory};
pub(crate) use regions::{Kind, MAX_REGIONS, Region};

use crate::local::Local;
use free_list::{FreeList, MAX_GAP};
use pico_abi::{ARENA_SIZE, ARENA_START, Access, BOOT_AREA, BufferId, CLEARED_AHEAD, Error, PAGE, Source};
use pico_sys::{LARGE_PAGE, calls};
use regions::Regions;

/// Linux maps this many bytes for one fault, if that is a read and their pages are in memory already.
pub const FAULT_AROUND: usize = 64 << 10;
const STACK_GUARD: u64 = 16 * PAGE;

static ADDRESS_SPACE: Local<AddressSpace> =
    Local::new(AddressSpace { free: FreeList::new(), regions: Regions::new() });

/// In this order, since the last slots of `regions` are seldom used, and so their page need not be touched.
#[repr(C)]
struct AddressSpace {
    free: FreeList,
    regions: Regions,
}

/// Takes charge of the arena above the runtime itself.
pub(crate) fn init() {
    let data = layout::data();
    // The runtime's own address is aligned, so it says less than it might of where the stack and the heap are.
    let gap = PAGE + random_gap(LARGE_PAGE);
    ADDRESS_SPACE.with(|space| space.free.give(data.end + gap..ARENA_START + ARENA_SIZE));
    set_kind(data.start, data.end - data.start, Some(Kind::Eager));
}

/// Returns a range in which nothing is mapped.
pub fn reserve(length: u64) -> Result<u64, Error> {
    let length = length.checked_next_multiple_of(PAGE).ok_or(Error::Limit)?;
    let gap = || random_gap(MAX_GAP);
    let address = ADDRESS_SPACE.with(|space| space.free.take(length, gap)).ok_or(Error::Limit)?;
    cleared::give_back_if_within(&(address..address + length));
    Ok(address)
}

/// Like [`reserve`], for a heap that is to have the pages that were [cleared ahead](cleared) at `offset`.
pub(crate) fn reserve_around_cleared(length: u64, offset: u64) -> Option<u64> {
    let start = CLEARED_AHEAD.start.checked_sub(offset)?;
    let range = start..start.checked_add(length)?.next_multiple_of(PAGE);
    let is_taken = cleared::are_all_unused() && ADDRESS_SPACE.with(|space| space.free.take_exactly(range));
    is_taken.then_some(start)
}

/// Like [`reserve`], for a buffer: one that can fill a large page starts at one.
pub fn reserve_aligned(length: u64) -> Result<u64, Error> {
    if length < LARGE_PAGE {
        return reserve(length);
    }
    reserve_around_boundary(length, 0)
}

/// Like [`reserve`], for a range in which a large page is to start at `offset`.
pub(crate) fn reserve_around_boundary(length: u64, offset: u64) -> Result<u64, Error> {
    let start = reserve(length.saturating_add(LARGE_PAGE))?;
    let offset = offset % LARGE_PAGE;
    let aligned = (start + offset).next_multiple_of(LARGE_PAGE) - offset;
    let length = length.next_multiple_of(PAGE);
    for unused in [start..aligned, aligned + length..start + length + LARGE_PAGE] {
        ADDRESS_SPACE.with(|space| space.free.give(unused));
    }
    Ok(aligned)
}

/// Returns a random distance of whole pages, below `limit`. A child that may not have random bytes gets none.
fn random_gap(limit: u64) -> u64 {
    pico_sys::random_below(limit / PAGE).unwrap_or(0) * PAGE
}

/// Maps memory for the runtime itself, which is part of every snapshot.
pub(crate) fn map(length: u64) -> Result<u64, Error> {
    let address = map_scratch(length, Access::ReadWrite)?;
    set_kind(address, length, Some(Kind::Eager));
    Ok(address)
}

/// Maps memory that no snapshot holds, unless it is then given a kind.
pub(crate) fn map_scratch(length: u64, access: Access) -> Result<u64, Error> {
    let address = reserve(length)?;
    if access != Access::None && length > 0 {
        // SAFETY: the range was free.
        unsafe { calls::map_zeroes(address, length, access) }?;
    }
    Ok(address)
}

/// Maps a stack with a guard below it, and returns its lowest address.
pub(crate) fn map_stack(length: u64, kind: Kind) -> Result<u64, Error> {
    let bottom = reserve(STACK_GUARD + length)? + STACK_GUARD;
    set_kind(bottom, length, Some(kind));
    // SAFETY: the range was free.
    unsafe { calls::map_zeroes(bottom, length, Access::ReadWrite) }?;
    Ok(bottom)
}

/// Maps the start of a sealed buffer for reading, and returns its address.
pub fn map_buffer(buffer: BufferId, length: u64) -> Result<u64, Error> {
    let address = reserve_aligned(length)?;
    // SAFETY: the range was free.
    if let Err(error) = unsafe { calls::map(address, length, Access::Read, (Source::Buffer, buffer, 0)) } {
        // SAFETY: the range was reserved above, and nobody has been told of it.
        unsafe { discard(address, length) };
        return Err(error);
    }
    Ok(address)
}

/// Lends the start of a sealed buffer to `read`.
pub fn read_buffer<T>(buffer: BufferId, length: u64, read: impl FnOnce(&[u8]) -> T) -> Result<T, Error> {
    let address = map_buffer(buffer, length)?;
    // SAFETY: that much has just been mapped, and a sealed buffer doesn't change.
    let result = read(unsafe { core::slice::from_raw_parts(address as *const u8, length as usize) });
    // SAFETY: the result can't borrow from the bytes.
    unsafe { discard(address, length) };
    Ok(result)
}

/// # Safety
/// The range must have come from this module, and nothing may use it again.
pub(crate) unsafe fn unmap(address: u64, length: u64) -> Result<(), Error> {
    // SAFETY: the caller has done with the range.
    unsafe { calls::map_zeroes(address, length, Access::None) }?;
    set_kind(address, length, None);
    ADDRESS_SPACE.with(|space| space.free.give(address..address + length.next_multiple_of(PAGE)));
    Ok(())
}

/// Unmaps a range for a caller that can go on if it stays mapped.
///
/// # Safety
/// As for [`unmap`].
pub unsafe fn discard(address: u64, length: u64) {
    // SAFETY: the caller has done with the range.
    if let Err(error) = unsafe { unmap(address, length) } {
        log::warn!("memory that is no longer needed stays mapped: {error}");
    }
}

/// # Safety
/// Nothing may use the boot area again: neither its stack nor the boot block.
pub(crate) unsafe fn unmap_boot_area() {
    // SAFETY: the caller has done with the range.
    if let Err(error) = unsafe { calls::map_zeroes(ARENA_START, BOOT_AREA, Access::None) } {
        log::warn!("the boot area stays mapped: {error}");
    }
}

/// Says how snapshots treat a range from now on. They leave out a range that has no kind.
pub(crate) fn set_kind(address: u64, length: u64, kind: Option<Kind>) {
    let end = address + length.next_multiple_of(PAGE);
    ADDRESS_SPACE.with(|space| space.regions.set(address..end, kind));
}

/// Returns a copy of the table of regions, spare slots included, or `None` if it has ever overflowed.
pub(crate) fn regions() -> Option<[Region; MAX_REGIONS]> {
    ADDRESS_SPACE.with(|space| space.regions.slots().copied())
}

/// Makes these bytes present, before they go to the kernel or to code that must not fault.
pub fn touch(bytes: &[u8]) {
    for byte in bytes.iter().step_by(PAGE as usize).chain(bytes.last()) {
        // SAFETY: a reference is valid for reading.
        unsafe { core::ptr::read_volatile(byte) };
    }
}
