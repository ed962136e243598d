//! The program's own memory, as `mmap` and its kin would manage it.
//!
//! Three things may leave a page of it absent until it is touched: the image's pager, a snapshot that is being resumed,
//! and the packing of a hidden tab's frame. Changing mappings through this module keeps all three informed.

use crate::display::frame_copy;
use crate::memory::{self, Kind, cleared};
use crate::{pager, snapshot};
use pico_abi::{Access, Error};
use pico_sys::calls;

/// Maps zeroes at a free address, and returns that.
pub fn map(length: u64, access: Access) -> Result<u64, Error> {
    let address = memory::map_scratch(length, access)?;
    track(address, length, access);
    Ok(address)
}

/// Like [`map`] with no access, for a heap that will grow from `offset`. The pages that were [cleared ahead](cleared) start
/// there, unless they have been given back. Then a large page does, since Linux gives one only where all of it is writable.
pub fn reserve_heap(length: u64, offset: u64) -> Result<u64, Error> {
    match memory::reserve_around_cleared(length, offset) {
        Some(address) => Ok(address),
        None => memory::reserve_around_boundary(length, offset),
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

/// Snapshots hold the ranges that can be accessed, and none of those may be given back.
fn track(address: u64, length: u64, access: Access) {
    let kind = (access != Access::None).then_some(Kind::Lazy);
    memory::set_kind(address, length, kind);
    if access != Access::None {
        cleared::keep(&(address..address + length));
    }
}

/// Keeps a fault in this range from bringing back what used to be there.
fn forget(address: u64, length: u64) {
    let range = address..address + length;
    pager::forget(&range);
    snapshot::forget(&range);
    frame_copy::forget(&range);
}
