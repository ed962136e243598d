//! The guest's page tables, which only the monitor can write.
//!
//! Each table has a fixed place, so none is allocated, and only those that are used take memory. They are indexed by
//! an *offset*: the arena's come first, then a GiB for the system's pages, and then the low range's.

use super::slots::{ARENA_PHYSICAL, LOW_OFFSET, OFFSETS, Slots};
use super::system::{self, System};
use kvm_ioctls::VmFd;
use pico_abi::{ARENA_SIZE, ARENA_START, Access, Error, PAGE};
use std::io;

pub const LARGE_PAGE: u64 = 2 << 20;
const GIB: u64 = 1 << 30;
/// A heap counts as large once it fills this many large pages.
const LARGE_HEAP: u64 = 4;

/// Guest-physical addresses.
pub const ROOT: u64 = 3 * PAGE;
const POINTERS: u64 = ROOT + PAGE;
const LOW_POINTERS: u64 = POINTERS + PAGE;
const DIRECTORIES: u64 = LOW_POINTERS + PAGE;
const TABLES: u64 = DIRECTORIES + OFFSETS / GIB * PAGE;
pub const END: u64 = TABLES + OFFSETS / LARGE_PAGE * PAGE;

const PRESENT: u64 = 1;
const WRITABLE: u64 = 1 << 1;
const USER: u64 = 1 << 2;
/// Set from the start, so that the CPU has nothing to write back.
const ACCESSED: u64 = 1 << 5;
const DIRTY: u64 = 1 << 6;
const LARGE: u64 = 1 << 7;
const NO_EXECUTE: u64 = 1 << 63;
/// An entry that leads to a lower table, and leaves access to the last one.
const LINK: u64 = PRESENT | WRITABLE | USER | ACCESSED;

const _: () = assert!(ARENA_START.is_multiple_of(512 * GIB));

pub struct PageTables {
    system: System,
    slots: Slots,
    /// An entry that the CPU may have cached has changed since the last flush.
    is_stale: bool,
}

impl PageTables {
    pub fn new(vm: VmFd, system: System) -> io::Result<Self> {
        let tables = Self { system, slots: Slots::new(vm, system)?, is_stale: false };
        system.write(ROOT + ARENA_START / (512 * GIB) * 8, &(POINTERS | LINK));
        for gib in 0..=ARENA_SIZE / GIB {
            system.write(POINTERS + gib * 8, &((DIRECTORIES + gib * PAGE) | LINK));
        }
        system.write(ROOT, &(LOW_POINTERS | LINK));
        system.write(LOW_POINTERS, &(directory_entry(LOW_OFFSET) | LINK));
        system.write(directory_entry(ARENA_SIZE), &(table_entry(ARENA_SIZE) | LINK));
        for (page, flags) in
            [(system::CODE, USER), (system::KERNEL_CODE, 0), (system::DATA, WRITABLE | NO_EXECUTE)]
        {
            system.write(table_entry(ARENA_SIZE + page), &(page | flags | PRESENT | ACCESSED | DIRTY));
        }
        Ok(tables)
    }

    /// Sets the access to whole pages, which the caller has checked to be the guest's.
    pub fn set(&mut self, address: u64, length: u64, access: Access) -> Result<(), Error> {
        let mut offset = address.checked_sub(ARENA_START).unwrap_or(LOW_OFFSET + address);
        let end = offset + length;
        let flags = leaf_flags(access);
        if flags != 0 {
            self.slots.cover(offset..end).map_err(|_| Error::Limit)?;
        }
        while offset < end {
            let stop = end.min((offset + 1).next_multiple_of(LARGE_PAGE));
            let current: u64 = self.system.read(directory_entry(offset));
            if flags == 0 && current == 0 {
                // Nothing is there, and a write would only make the table take memory.
            } else if stop - offset == LARGE_PAGE {
                self.replace(directory_entry(offset), leaf(offset, flags, LARGE));
            } else {
                self.split(offset - offset % LARGE_PAGE, current);
                self.fill(offset, stop, flags);
            }
            offset = stop;
        }
        Ok(())
    }

    /// Whether the guest must flush its TLB before it goes on. The CPU caches no entry that is not present, so memory
    /// that is only added needs no flush.
    pub fn take_flush(&mut self) -> bool {
        std::mem::take(&mut self.is_stale)
    }

    /// Whether making the page at this address writable would extend a heap: it is out of reach now, and the page
    /// before it is writable. The caller has checked it to be in the arena.
    pub fn extends_heap(&self, address: u64) -> bool {
        let start = address - ARENA_START;
        start > 0 && self.entry(start) == 0 && self.entry(start - PAGE) & WRITABLE != 0
    }

    /// Whether making these pages writable would extend a large heap, with nothing in the rest of its last large page.
    /// The caller has checked them to be in the arena.
    pub fn extends_large_heap(&self, address: u64, length: u64) -> bool {
        let start = address - ARENA_START;
        let end = start + length;
        let is_writable = |offset: u64| self.entry(offset) & WRITABLE != 0;
        let mut rest = (end..end.next_multiple_of(LARGE_PAGE)).step_by(PAGE as usize);
        start > LARGE_HEAP * LARGE_PAGE
            && (0..=LARGE_HEAP).all(|back| is_writable(start - PAGE - back * LARGE_PAGE))
            && rest.all(|offset| self.entry(offset) == 0)
    }

    /// The entry that decides the access to a page.
    fn entry(&self, offset: u64) -> u64 {
        let upper: u64 = self.system.read(directory_entry(offset));
        if upper == 0 || upper & LARGE != 0 { upper } else { self.system.read(table_entry(offset)) }
    }

    /// Gives a large page, or an empty one, a table that means the same.
    fn split(&mut self, start: u64, current: u64) {
        if current == 0 || current & LARGE != 0 {
            self.fill(start, start + LARGE_PAGE, current & (NO_EXECUTE | (LARGE - 1)));
            self.replace(directory_entry(start), table_entry(start) | LINK);
        }
    }

    fn fill(&mut self, start: u64, end: u64, flags: u64) {
        for offset in (start..end).step_by(PAGE as usize) {
            self.replace(table_entry(offset), leaf(offset, flags, 0));
        }
    }

    fn replace(&mut self, place: u64, entry: u64) {
        let old: u64 = self.system.read(place);
        self.is_stale |= old != 0 && old != entry;
        self.system.write(place, &entry);
    }
}

/// The directories lie end to end, as do the tables, so an offset in the arena indexes them directly.
fn directory_entry(offset: u64) -> u64 {
    DIRECTORIES + offset / LARGE_PAGE * 8
}

fn table_entry(offset: u64) -> u64 {
    TABLES + offset / PAGE * 8
}

fn leaf(offset: u64, flags: u64, size: u64) -> u64 {
    if flags == 0 { 0 } else { (ARENA_PHYSICAL + offset) | flags | size }
}

fn leaf_flags(access: Access) -> u64 {
    if access == Access::None {
        return 0;
    }
    let write = if access.writes() { WRITABLE } else { 0 };
    let execute = if access.executes() { 0 } else { NO_EXECUTE };
    PRESENT | USER | ACCESSED | DIRTY | write | execute
}
