//! The program's own memory, as `mmap` and its kin would manage it.
//!
//! Three things may leave a page of it absent until it is touched: the image's pager, a snapshot that is being resumed,
//! and the packing of a hidden tab's frame. Changing mappings through this module keeps all three informed.

use crate::display::{self, frame_copy};
use crate::memory::{self, Kind};
use crate::{pager, snapshot};
use core::ops::Range;
use pico_abi::{Access, Error};
use pico_sys::{LARGE_PAGE, calls};

/// Clearing a large page takes about as long as the faults for this many bytes of small ones.
const WORTH_A_LARGE_PAGE: u64 = LARGE_PAGE / 8;

/// Maps zeroes at a free address, and returns that.
pub fn map(length: u64, access: Access) -> Result<u64, Error> {
    let address = memory::map_scratch(length, access)?;
    track(address, length, access);
    Ok(address)
}

/// Like [`map`] with no access, for a heap that will grow from `offset`. Linux gives a large page only where all of it is
/// writable, so one starts there: an app's first large allocation, often its frame, then takes few page faults.
pub fn reserve_heap(length: u64, offset: u64) -> Result<u64, Error> {
    memory::reserve_around_boundary(length, offset)
}

/// Makes a range at the end of a heap writable.
///
/// An app that has just opened a canvas is likely to put its frame there, and to write all of that at once. So the last
/// part, which is too short for Linux to give it a large page, is given one here.
///
/// # Safety
/// `unused` must be the rest of a range from [`reserve_heap`], with nothing mapped in it. The first `length` bytes of it
/// become the heap's.
pub unsafe fn grow_heap(unused: Range<u64>, length: u64) -> Result<(), Error> {
    if display::awaits_first_frame()
        && let Some(part) = part_for_large_page(&unused, length)
    {
        // SAFETY: all of that large page is unused.
        unsafe { bring_in_part_of_large_page(part) }?;
    }
    // SAFETY: the range only gains access.
    unsafe { protect(unused.start, length, Access::ReadWrite) }
}

/// Returns what a heap's growth takes of its last large page, if that is enough, and all of the page is unused.
fn part_for_large_page(unused: &Range<u64>, length: u64) -> Option<Range<u64>> {
    let end = unused.start + length;
    let page = end - end % LARGE_PAGE;
    let is_unused = unused.start <= page && page + LARGE_PAGE <= unused.end;
    (is_unused && end - page >= WORTH_A_LARGE_PAGE).then_some(page..end)
}

/// Maps zeroes at the start of a large page, with one fault.
///
/// # Safety
/// The large page must be reserved, with nothing mapped in it.
unsafe fn bring_in_part_of_large_page(part: Range<u64>) -> Result<(), Error> {
    let page_end = part.start + LARGE_PAGE;
    // SAFETY: nothing else uses the page. It is writable when it is written, and what lies past the part is unmapped again.
    unsafe {
        calls::protect(part.start, LARGE_PAGE, Access::ReadWrite)?;
        (part.start as *mut u8).write_volatile(0);
        calls::map_zeroes(part.end, page_end - part.end, Access::None)
    }
}

/// Replaces a range with zeroes.
///
/// # Safety
/// The range must have come from [`map`]. Whatever was in it is lost.
pub unsafe fn replace(address: u64, length: u64, access: Access) -> Result<(), Error> {
    forget(address, length);
    track(address, length, access);
    if length == 0 {
        return Ok(());
    }
    // SAFETY: the caller gives up what was in the range.
    unsafe { calls::map_zeroes(address, length, access) }
}

/// Makes a range a private, writable copy of the image's code at `source`.
///
/// # Safety
/// The range must have come from [`map`]. Whatever was in it is lost.
pub unsafe fn map_from_code(source: u64, address: u64, length: u64) -> Result<(), Error> {
    track(address, length, Access::ReadWrite);
    // SAFETY: the caller gives up what was in the range.
    unsafe { pager::alias(source, address, length) }
}

/// # Safety
/// The range must have come from [`map`], and nothing may go on using it in a way that `access` forbids.
pub unsafe fn protect(address: u64, length: u64, access: Access) -> Result<(), Error> {
    track(address, length, access);
    if length == 0 {
        return Ok(());
    }
    // SAFETY: the caller keeps to the new access.
    unsafe { calls::protect(address, length, access) }
}

/// # Safety
/// The range must have come from [`map`], and nothing may use it again.
pub unsafe fn unmap(address: u64, length: u64) -> Result<(), Error> {
    forget(address, length);
    // SAFETY: `map` took the range from `memory`, and the caller has done with it.
    unsafe { memory::unmap(address, length) }
}

/// Makes the page at `address` present. Returns false if nothing was holding it back.
pub(crate) fn page_in(address: u64) -> bool {
    frame_copy::page_in(address) || snapshot::page_in(address) || pager::page_in(address)
}

/// Snapshots hold the ranges that can be accessed.
fn track(address: u64, length: u64, access: Access) {
    let kind = (access != Access::None).then_some(Kind::Lazy);
    memory::set_kind(address, length, kind);
}

/// Keeps a fault in this range from bringing back what used to be there.
fn forget(address: u64, length: u64) {
    let range = address..address + length;
    pager::forget(&range);
    snapshot::forget(&range);
    frame_copy::forget(&range);
}

#[cfg(test)]
mod tests {
    use super::*;

    const MIB: u64 = 1 << 20;

    #[test]
    fn a_frames_end_gets_a_large_page_wherever_the_frame_starts() {
        assert_eq!(part_for_large_page(&(2 * MIB..64 * MIB), 3 * MIB), Some(4 * MIB..5 * MIB));
        assert_eq!(part_for_large_page(&(MIB..64 * MIB), 2 * MIB), Some(2 * MIB..3 * MIB));
    }

    #[test]
    fn a_short_end_gets_none() {
        assert_eq!(part_for_large_page(&(2 * MIB..64 * MIB), 2 * MIB), None);
        assert_eq!(part_for_large_page(&(2 * MIB..64 * MIB), 2 * MIB + 65536), None);
    }

    #[test]
    fn a_large_page_that_is_partly_in_use_is_left_alone() {
        assert_eq!(part_for_large_page(&(2 * MIB + 65536..64 * MIB), MIB), None);
        assert_eq!(part_for_large_page(&(2 * MIB..5 * MIB), 3 * MIB), None);
    }
}
