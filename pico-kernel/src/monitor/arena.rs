//! The guest's address range. Every guest address is checked here, and nowhere else is one followed.

use super::kvm::{LARGE_PAGE, PageTables};
use super::{filter, signals};
use pico_abi::{ARENA_SIZE, ARENA_START, Access, CLEARED_AHEAD, Error, LOW_RANGE, PAGE, Source};
use rustix::mm::{MprotectFlags, mprotect};
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::fd::AsRawFd;
use zerocopy::{Immutable, IntoBytes, TryFromBytes};

/// Under a limit on addresses, the arena is reserved a piece at a time, as the guest uses it.
const PIECE: u64 = ARENA_SIZE / u128::BITS as u64;

/// The most of a canvas that is brought in at once: a screen of 3840 by 2160. The watchdog can't interrupt that.
const MAX_POPULATED: u64 = 32 << 20;
const SMALL_MAPPING: u64 = 64 << 10;

/// A file to map. A sealed buffer is private and copy-on-write, and the others are shared.
pub struct View<'a> {
    pub file: &'a File,
    pub offset: u64,
    pub source: Source,
}

/// A guest address is the same host address. The host's protection mirrors the guest's, so Linux knows
/// which pointers are good, and the monitor keeps no map of its own.
pub struct Arena {
    tables: Option<PageTables>,
    /// One bit for each piece that is reserved.
    reserved: u128,
}

impl Arena {
    pub fn reserve(tables: Option<PageTables>) -> io::Result<Self> {
        let flags = filter::ZEROES & !libc::MAP_FIXED | libc::MAP_FIXED_NOREPLACE;
        // SAFETY: NOREPLACE fails rather than disturb an existing mapping.
        let start =
            unsafe { libc::mmap(ARENA_START as *mut _, ARENA_SIZE as usize, libc::PROT_NONE, flags, -1, 0) };
        if start as u64 != ARENA_START {
            let error = io::Error::last_os_error();
            // Linux looks for a mapping in the way before it looks at `ulimit -v`, so the range is free.
            let is_limited = error.raw_os_error() == Some(libc::ENOMEM);
            return if is_limited { Ok(Self { tables, reserved: 0 }) } else { Err(error) };
        }
        // A large heap is better off with huge pages, above all where each page fault is an exit. `protect` keeps this
        // advice, and `map` drops it.
        advise(ARENA_START..ARENA_START + ARENA_SIZE, libc::MADV_HUGEPAGE);
        Ok(Self { tables, reserved: u128::MAX })
    }

    /// Brings in the pages of [`CLEARED_AHEAD`], and leaves them out of reach. If Linux refuses, that costs only speed.
    pub fn clear_ahead(&self) -> io::Result<()> {
        let start = CLEARED_AHEAD.start as *mut _;
        let length = (CLEARED_AHEAD.end - CLEARED_AHEAD.start) as usize;
        // SAFETY: the range is inside the arena, and no guest runs yet.
        let protect = |flags: MprotectFlags| unsafe { mprotect(start, length, flags) };
        if protect(MprotectFlags::READ | MprotectFlags::WRITE).is_ok() {
            advise(CLEARED_AHEAD, libc::MADV_POPULATE_WRITE);
            // Linux may take back any page that the guest has yet to write.
            advise(CLEARED_AHEAD, libc::MADV_FREE);
            protect(MprotectFlags::empty())?;
        }
        Ok(())
    }

    /// Whether the guest runs in a virtual CPU.
    pub fn is_virtual(&self) -> bool {
        self.tables.is_some()
    }

    pub fn map(
        &mut self,
        address: u64,
        length: u64,
        access: Access,
        view: Option<View<'_>>,
    ) -> Result<(), Error> {
        check_pages(address, length)?;
        self.reserve_pieces(address, length)?;
        // A canvas is there to be drawn on, and a small writable mapping holds a program's variables or its first heap.
        let is_canvas = view.as_ref().is_some_and(|view| view.source == Source::Canvas);
        let will_be_written = access.writes() && (is_canvas || length <= SMALL_MAPPING);
        let (flags, file, offset) = match view {
            None => (filter::ZEROES, -1, 0),
            Some(View { file, offset, source }) => {
                let flags = if source == Source::Buffer { filter::PRIVATE_VIEW } else { filter::SHARED_VIEW };
                (flags, file.as_raw_fd(), offset.cast_signed())
            }
        };
        // SAFETY: the range is inside the arena, where the monitor keeps nothing of its own.
        let mapped = unsafe {
            libc::mmap(address as *mut _, length as usize, self.protection(access), flags, file, offset)
        };
        self.mirror(mapped != libc::MAP_FAILED, address, length, access)?;
        if self.tables.is_some() && file >= 0 && !access.writes() && length >= LARGE_PAGE {
            // Linux then reads a file from the disk in huge pages.
            advise(address..address + length, libc::MADV_HUGEPAGE);
        }
        if will_be_written {
            self.populate(address..address + length.min(MAX_POPULATED));
        }
        Ok(())
    }

    pub fn map_dense(&mut self, address: u64, length: u64, access: Access) -> Result<(), Error> {
        self.map(address, length, access, None)?;
        if (SMALL_MAPPING + 1..LARGE_PAGE).contains(&length) {
            self.populate(address..address + length);
        } else if length >= LARGE_PAGE && self.is_virtual() {
            advise(address..address + length, libc::MADV_HUGEPAGE);
        }
        Ok(())
    }

    pub fn protect(&mut self, address: u64, length: u64, access: Access) -> Result<(), Error> {
        check_pages(address, length)?;
        self.reserve_pieces(address, length)?;
        let end = address + length;
        let tables = self.tables.as_ref().filter(|_| access == Access::ReadWrite && address >= ARENA_START);
        let extends_heap = tables.is_some_and(|tables| tables.extends_heap(address));
        let extends_large_heap = tables.is_some_and(|tables| tables.extends_large_heap(address, length));
        // Linux gives a huge page only where all of it is writable. The guest's own tables still stop at `end`.
        let host_end = if extends_large_heap { end.next_multiple_of(LARGE_PAGE) } else { end };
        // SAFETY: as in `map`.
        let result = unsafe {
            libc::mprotect(address as *mut _, (host_end - address) as usize, self.protection(access))
        };
        self.mirror(result == 0, address, length, access)?;
        if extends_heap {
            // The whole large pages between these two ends take one fault each.
            let first_boundary = address.next_multiple_of(LARGE_PAGE).min(end);
            let last_boundary = (end - end % LARGE_PAGE).max(first_boundary);
            self.populate(address..first_boundary);
            self.populate(last_boundary..end);
        }
        Ok(())
    }

    /// Whether a virtual CPU must flush its TLB, for the changes since this was last asked.
    pub fn take_flush(&mut self) -> bool {
        self.tables.as_mut().is_some_and(PageTables::take_flush)
    }

    pub fn read(&self, address: u64, into: &mut [u8]) -> Result<(), Error> {
        check(address, into.len() as u64)?;
        // SAFETY: `into` is ours to write, and the source is in the arena, where a fault is only an error.
        unsafe { signals::copy(into.as_mut_ptr(), address as *const u8, into.len()) }
    }

    pub fn read_value<T: TryFromBytes>(&self, address: u64) -> Result<T, Error> {
        let mut bytes = [0; 64];
        let bytes = bytes.get_mut(..size_of::<T>()).ok_or(Error::Invalid)?;
        self.read(address, bytes)?;
        T::try_read_from_bytes(bytes).map_err(|_| Error::Invalid)
    }

    pub fn write<T: IntoBytes + Immutable + ?Sized>(&self, address: u64, value: &T) -> Result<(), Error> {
        let bytes = value.as_bytes();
        check(address, bytes.len() as u64)?;
        // SAFETY: the target is in the arena, where no Rust value lives and a fault is only an error.
        unsafe { signals::copy(address as *mut u8, bytes.as_ptr(), bytes.len()) }
    }

    /// Appends guest memory to a file.
    pub fn write_to(&self, file: &File, mut address: u64, length: u64) -> Result<(), Error> {
        let end = check(address, length)?;
        while address < end {
            let piece = libc::iovec { iov_base: address as *mut _, iov_len: (end - address) as usize };
            // SAFETY: Linux only reads the range, and fails if it isn't readable.
            let written = unsafe { libc::writev(file.as_raw_fd(), &raw const piece, 1) };
            address += u64::try_from(written).ok().filter(|&written| written > 0).ok_or(Error::BadAddress)?;
        }
        Ok(())
    }

    /// Under KVM, brings in pages that the guest is about to write. Each would otherwise cost an exit, where KVM can
    /// map several at a time that the host has already.
    pub fn populate(&self, pages: Range<u64>) {
        if self.is_virtual() && !pages.is_empty() {
            advise(pages, libc::MADV_POPULATE_WRITE);
        }
    }

    fn reserve_pieces(&mut self, address: u64, length: u64) -> Result<(), Error> {
        // The low range needs no reserving: Linux puts nothing of a position-independent program's there.
        let Some(offset) = address.checked_sub(ARENA_START) else { return Ok(()) };
        for piece in offset / PIECE..(offset + length).div_ceil(PIECE) {
            if self.reserved & 1 << piece == 0 {
                let start = (ARENA_START + piece * PIECE) as *mut _;
                // SAFETY: the piece is inside the arena, and nothing has been mapped in it.
                let mapped =
                    unsafe { libc::mmap(start, PIECE as usize, libc::PROT_NONE, filter::ZEROES, -1, 0) };
                if mapped == libc::MAP_FAILED {
                    return Err(Error::Limit);
                }
                self.reserved |= 1 << piece;
            }
        }
        Ok(())
    }

    fn protection(&self, access: Access) -> i32 {
        // The bits of `Access` are Linux's. Under KVM the host itself must never run guest code.
        access as i32 & if self.tables.is_some() { !libc::PROT_EXEC } else { !0 }
    }

    fn mirror(&mut self, succeeded: bool, address: u64, length: u64, access: Access) -> Result<(), Error> {
        if !succeeded {
            return Err(Error::Limit);
        }
        self.tables.as_mut().map_or(Ok(()), |tables| tables.set(address, length, access))
    }
}

/// If Linux refuses the advice, that costs only speed.
fn advise(pages: Range<u64>, advice: i32) {
    // SAFETY: the callers' advice changes no contents: only zeroes are ever freed.
    unsafe { libc::madvise(pages.start as *mut _, (pages.end - pages.start) as usize, advice) };
}

/// Returns the end of a range that lies wholly in the arena, or wholly in the low range.
pub fn check(address: u64, length: u64) -> Result<u64, Error> {
    let end = address.checked_add(length).ok_or(Error::BadAddress)?;
    let owned = if address < ARENA_START { LOW_RANGE } else { ARENA_START..ARENA_START + ARENA_SIZE };
    if address >= owned.start && end <= owned.end { Ok(end) } else { Err(Error::BadAddress) }
}

fn check_pages(address: u64, length: u64) -> Result<(), Error> {
    check(address, length)?;
    if length > 0 && (address | length).is_multiple_of(PAGE) { Ok(()) } else { Err(Error::Invalid) }
}
