//! The bytes of one file in memory. Holes take none.

use alloc::boxed::Box;
use alloc::collections::BTreeMap;
use core::ops::Range;

pub const PAGE: u64 = 4096;

/// Bytes past `size` in the last page are always zero.
#[derive(Default)]
pub struct Contents {
    size: u64,
    pages: BTreeMap<u64, Box<[u8; PAGE as usize]>>,
}

impl Contents {
    pub fn size(&self) -> u64 {
        self.size
    }

    /// The memory that the file takes.
    pub fn footprint(&self) -> u64 {
        self.pages.len() as u64 * PAGE
    }

    /// How much a write would add to that.
    pub fn growth(&self, offset: u64, length: usize) -> u64 {
        pieces(offset, length).filter(|(page, ..)| !self.pages.contains_key(page)).count() as u64 * PAGE
    }

    pub fn read(&self, offset: u64, out: &mut [u8]) -> usize {
        let count = out.len().min(self.size.saturating_sub(offset) as usize);
        for (page, in_page, in_buffer) in pieces(offset, count) {
            match self.pages.get(&page) {
                Some(page) => out[in_buffer].copy_from_slice(&page[in_page]),
                None => out[in_buffer].fill(0),
            }
        }
        count
    }

    pub fn write(&mut self, offset: u64, bytes: &[u8]) {
        for (page, in_page, in_buffer) in pieces(offset, bytes.len()) {
            self.size = self.size.max(offset + in_buffer.end as u64);
            let page = self.pages.entry(page).or_insert_with(|| Box::new([0; PAGE as usize]));
            page[in_page].copy_from_slice(&bytes[in_buffer]);
        }
    }

    pub fn resize(&mut self, size: u64) {
        self.pages.split_off(&size.div_ceil(PAGE));
        if let Some(last) = self.pages.get_mut(&(size / PAGE)) {
            last[(size % PAGE) as usize..].fill(0);
        }
        self.size = size;
    }
}

/// Cuts a range of a file at page boundaries: each piece's page, its place in that, and its place in the range.
fn pieces(offset: u64, length: usize) -> impl Iterator<Item = (u64, Range<usize>, Range<usize>)> {
    let mut done = 0;
    core::iter::from_fn(move || {
        let at = offset + done as u64;
        let (start, first) = ((at % PAGE) as usize, done);
        let count = (PAGE as usize - start).min(length - done);
        done += count;
        (count > 0).then_some((at / PAGE, start..start + count, first..done))
    })
}
