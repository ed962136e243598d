//! Reads and changes the programs' written memory from outside, whatever access they have given it.

use super::frames::{self, Kind};
use super::{Backing, MEMORY, Memory};
use crate::errno::*;
use alloc::vec::Vec;
use core::ops::Range;
use pico_abi::{Access, PAGE};

/// The private frames of every space, as they are loaded now.
pub struct Private<'a>(&'a mut Memory);

/// `work` must not wait.
pub fn with_private<R>(work: impl FnOnce(&mut Private<'_>) -> R) -> R {
    MEMORY.with(|memory| work(&mut Private(memory)))
}

impl Private<'_> {
    /// Returns each aligned word of eight bytes that is wanted and is not zero, with its address.
    pub fn find_words(&mut self, is_wanted: impl Fn(u64) -> bool) -> Vec<(u64, u64)> {
        let mut found = Vec::new();
        for (range, frame) in self.0.frames.private() {
            if frame.access == Access::None {
                continue;
            }
            // SAFETY: the frame is loaded and readable.
            let (words, _) = unsafe { frames::bytes(&range) }.as_chunks();
            let words = range.step_by(8).zip(words.iter().map(|&word| u64::from_le_bytes(word)));
            found.extend(words.filter(|&(_, word)| word != 0 && is_wanted(word)));
        }
        found
    }

    /// `None` unless all of the range is private.
    pub fn read(&mut self, range: Range<u64>) -> Option<Vec<u8>> {
        let mut bytes = Vec::new();
        for (part, frame) in self.0.frames.map.parts(range) {
            frame.filter(|frame| frame.kind == Kind::Private && frame.access != Access::None)?;
            // SAFETY: the frame is loaded and readable.
            bytes.extend_from_slice(unsafe { frames::bytes(&part) });
        }
        Some(bytes)
    }

    /// Has `fill` write each part of a range that [`read`](Self::read) has given.
    pub fn overwrite(&mut self, range: Range<u64>, fill: impl Fn(&mut [u8])) -> Result {
        for (part, frame) in self.0.frames.map.parts(range) {
            let access = frame.filter(|frame| frame.kind == Kind::Private).ok_or(EFAULT)?.access;
            let pages = part.start - part.start % PAGE..part.end.next_multiple_of(PAGE);
            self.0.frames.set_access(pages.clone(), Access::ReadWrite)?;
            // SAFETY: the range has just been made writable, and no program is running.
            fill(unsafe { frames::bytes_mut(&part) });
            self.0.frames.set_access(pages, access)?;
        }
        Ok(())
    }

    /// Whether some space has a file mapped at this address.
    pub fn is_from_file(&self, address: u64) -> bool {
        let mut areas = self.0.spaces.values().filter_map(|layout| layout.areas.get(address));
        areas.any(|(_, area)| matches!(area.backing, Backing::File { .. }))
    }
}
