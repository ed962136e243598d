//! The bytes of files, as blocks. A few are kept decrypted for small reads and writes, and runs are read ahead.

use super::cipher::Pointer;
use super::link::{Fault, Result};
use super::tree::{Key, Part, Tree, Value};
use crate::medium::pieces;
use alloc::vec::Vec;
use pico_services::files::Handle;
use pico_services::storage::{BULK_BLOCK, OVERHEAD};

/// A block may be shorter than this, or absent: the rest reads as zeroes.
pub const BLOCK: usize = BULK_BLOCK;
const MAX_CACHED: usize = 48;
/// The most blocks that are asked for at once.
const MAX_RUN: u64 = 128;

/// A file, and the index of one of its blocks.
type Place = (Handle, u64);

struct Cached {
    place: Place,
    bytes: Vec<u8>,
    dirty: bool,
}

#[derive(Default)]
pub struct Contents {
    /// The most recently used is last.
    cache: Vec<Cached>,
    /// The block after the last that was read, and how many in a row led up to it.
    streak: (Place, u64),
    /// The index after the last run that was ordered.
    ordered: u64,
}

impl Contents {
    pub fn read(&mut self, tree: &mut Tree, file: Handle, offset: u64, out: &mut [u8]) -> Result {
        let end = (offset + out.len() as u64).div_ceil(BLOCK as u64);
        for (index, in_block, in_buffer) in pieces(BLOCK, offset, out.len()) {
            let (place, out) = ((file, index), &mut out[in_buffer]);
            let filled = if in_block.len() == BLOCK && self.position(place).is_none() {
                self.fetch(tree, place, end, out)?
            } else {
                let bytes = &self.cached(tree, place, end)?.bytes;
                let bytes = &bytes[in_block.start.min(bytes.len())..in_block.end.min(bytes.len())];
                out[..bytes.len()].copy_from_slice(bytes);
                bytes.len()
            };
            out[filled..].fill(0);
        }
        Ok(())
    }

    pub fn growth(&self, tree: &mut Tree, file: Handle, offset: u64, length: usize) -> Result<u64> {
        pieces(BLOCK, offset, length).try_fold(0, |sum, (index, in_block, _)| {
            let old = match self.position((file, index)) {
                Some(position) => self.cache[position].bytes.len(),
                None => pointer(tree, (file, index))?.map_or(0, |pointer| pointer.length.into()),
            };
            // A new block takes a row in the store, and as much again in the tree.
            Ok(sum + in_block.end.saturating_sub(old) as u64 + if old == 0 { 2 * OVERHEAD } else { 0 })
        })
    }

    pub fn write(&mut self, tree: &mut Tree, file: Handle, offset: u64, bytes: &[u8]) -> Result {
        for (index, in_block, in_buffer) in pieces(BLOCK, offset, bytes.len()) {
            if in_block.len() == BLOCK {
                self.cache.retain(|cached| cached.place != (file, index));
                store(tree, (file, index), &bytes[in_buffer])?;
            } else {
                let cached = self.cached(tree, (file, index), index + 1)?;
                cached.bytes.resize(cached.bytes.len().max(in_block.end), 0);
                cached.bytes[in_block].copy_from_slice(&bytes[in_buffer]);
                cached.dirty = true;
            }
        }
        Ok(())
    }

    pub fn cut(&mut self, tree: &mut Tree, file: Handle, size: u64) -> Result {
        let (first_to_go, rest) = (size.div_ceil(BLOCK as u64), size as usize % BLOCK);
        self.cache.retain(|cached| cached.place.0 != file || cached.place.1 < first_to_go);
        while let Some((index, _)) = next_block(tree, (file, first_to_go))? {
            store(tree, (file, index), &[])?;
        }
        if rest > 0 {
            let last = self.cached(tree, (file, first_to_go - 1), first_to_go)?;
            last.dirty |= last.bytes.len() > rest;
            last.bytes.truncate(rest);
        }
        Ok(())
    }

    /// Puts every changed block in the tree.
    pub fn flush(&mut self, tree: &mut Tree) -> Result {
        for cached in self.cache.iter_mut().filter(|cached| cached.dirty) {
            store(tree, cached.place, &cached.bytes)?;
            cached.dirty = false;
        }
        Ok(())
    }

    pub fn dirty_bytes(&self) -> u64 {
        let dirty = self.cache.iter().filter(|cached| cached.dirty);
        dirty.map(|cached| cached.bytes.len() as u64 + 2 * OVERHEAD).sum()
    }

    fn position(&self, place: Place) -> Option<usize> {
        self.cache.iter().rposition(|cached| cached.place == place)
    }

    /// `end` is the index after the last block that the caller wants.
    fn cached(&mut self, tree: &mut Tree, place: Place, end: u64) -> Result<&mut Cached> {
        let cached = match self.position(place) {
            Some(position) => self.cache.remove(position),
            None => {
                let length = pointer(tree, place)?.map_or(0, |pointer| pointer.length.into());
                let mut bytes = alloc::vec![0; length];
                self.fetch(tree, place, end, &mut bytes)?;
                Cached { place, bytes, dirty: false }
            }
        };
        if self.cache.len() == MAX_CACHED
            && let Cached { place, bytes, dirty: true } = self.cache.remove(0)
        {
            store(tree, place, &bytes)?;
        }
        Ok(self.cache.push_mut(cached))
    }

    /// Decrypts a block into the start of `out`, and returns its length.
    fn fetch(&mut self, tree: &mut Tree, place: Place, end: u64, out: &mut [u8]) -> Result<usize> {
        let ((file, index), in_a_row) = (place, if self.streak.0 == place { self.streak.1 + 1 } else { 0 });
        self.streak = ((file, index + 1), in_a_row);
        let Some(pointer) = pointer(tree, place)? else { return Ok(0) };
        if !tree.pages.vault.has(&pointer) && (in_a_row > 0 || end > index + 1) {
            if !tree.pages.vault.expects(&pointer) {
                self.order(tree, place, (end - index).max(in_a_row))?;
            }
            tree.pages.vault.receive()?;
            // The store reads the next run while this one is decrypted.
            if in_a_row > 0 || end > self.ordered {
                self.order(tree, (file, self.ordered), end.saturating_sub(self.ordered).max(2 * in_a_row))?;
            }
        }
        let out = out.get_mut(..pointer.length.into()).ok_or(Fault::DAMAGED)?;
        tree.pages.vault.get(&pointer, out).map(|()| out.len())
    }

    fn order(&mut self, tree: &mut Tree, (file, first): Place, count: u64) -> Result {
        self.ordered = first + count.min(MAX_RUN);
        // A damaged page further on is no reason to fail here.
        let pointers = (first..self.ordered).map_while(|index| pointer(tree, (file, index)).ok()).flatten();
        let pointers: Vec<_> = pointers.collect();
        tree.pages.vault.order(&pointers)
    }
}

/// The file's first stored block from this index on.
pub fn next_block(tree: &mut Tree, (file, index): Place) -> Result<Option<(u64, Pointer)>> {
    match tree.after(&Key(file, index.checked_sub(1).map_or(Part::Node, Part::Block)))? {
        Some((Part::Block(index), Value::Block(pointer))) => Ok(Some((index, pointer))),
        _ => Ok(None),
    }
}

fn pointer(tree: &mut Tree, (file, index): Place) -> Result<Option<Pointer>> {
    match tree.get(&Key(file, Part::Block(index)))? {
        Some(Value::Block(pointer)) if usize::from(pointer.length) <= BLOCK => Ok(Some(pointer)),
        Some(_) => Err(Fault::DAMAGED),
        None => Ok(None),
    }
}

/// No bytes make a hole.
fn store(tree: &mut Tree, (file, index): Place, bytes: &[u8]) -> Result {
    let new = (!bytes.is_empty()).then(|| tree.pages.vault.put(bytes)).transpose()?;
    match tree.set(Key(file, Part::Block(index)), new.map(Value::Block))? {
        Some(Value::Block(old)) => tree.pages.vault.discard(&old),
        Some(_) => Err(Fault::DAMAGED),
        None if new.is_none() => Err(Fault::DAMAGED),
        None => Ok(()),
    }
}
