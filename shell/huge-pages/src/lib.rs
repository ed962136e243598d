//! Backs a buffer of code, a segment of a snapshot, or a canvas, with huge pages.
//!
//! Under KVM, a container's first touch of each page is an exit, and these are touched all over. With huge pages that is
//! one exit for each 2 MiB. Linux also makes one huge page five times as quickly as 512 small ones.

use rustix::mm::{self, MapFlags, ProtFlags};
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

pub const HUGE_PAGE: usize = 2 << 20;
/// From Linux 6.1. It works on a memfd even where shared memory gets no huge pages by default.
const MADV_COLLAPSE: i32 = 25;

/// Gives each whole 2 MiB of an empty memfd a huge page of zeroes, to be written over.
pub fn allocate(file: &File, length: u64) -> io::Result<()> {
    let length = length as usize / HUGE_PAGE * HUGE_PAGE;
    if length == 0 {
        return Ok(());
    }
    // Linux collapses only a range that has a page in it, and that ends within the file.
    for offset in (0..length).step_by(HUGE_PAGE) {
        file.write_all_at(&[0], (offset + HUGE_PAGE - 1) as u64)?;
    }
    let room = length + HUGE_PAGE;
    // SAFETY: a fresh mapping, at an address of Linux's choice.
    let start =
        unsafe { mm::mmap_anonymous(std::ptr::null_mut(), room, ProtFlags::empty(), MapFlags::PRIVATE) }?;
    let aligned = start.map_addr(|address| address.next_multiple_of(HUGE_PAGE));
    // SAFETY: the range lies within the mapping above, which nothing else uses.
    let mapped =
        unsafe { mm::mmap(aligned, length, ProtFlags::READ, MapFlags::PRIVATE | MapFlags::FIXED, file, 0) };
    let collapsed = mapped.map_err(io::Error::from).and_then(|view| {
        // SAFETY: the advice changes no contents.
        let status = unsafe { libc::madvise(view, length, MADV_COLLAPSE) };
        if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
    });
    // SAFETY: no reference into the mapping exists.
    unsafe { mm::munmap(start, room) }?;
    collapsed
}
