//! The pages that the kernel may have cleared ahead, at [`CLEARED_AHEAD`].
//!
//! An app's first large allocation is often its frame, and it writes all of that at once. So its heap is placed to grow
//! into these pages, and takes no faults there. Those that it hasn't reached by its first frame are given back.

use crate::local::Local;
use core::ops::Range;
use pico_abi::{Access, CLEARED_AHEAD};
use pico_sys::calls;

/// The pages that hold nothing, and have not been given back.
static UNUSED: Local<Unused> = Local::new(Unused(CLEARED_AHEAD));

struct Unused(Range<u64>);

impl Unused {
    fn overlaps(&self, range: &Range<u64>) -> bool {
        self.0.start.max(range.start) < self.0.end.min(range.end)
    }

    /// A heap has no holes, so all before the range is taken too.
    fn take_up_to_end_of(&mut self, range: &Range<u64>) {
        if self.overlaps(range) {
            self.0.start = range.end.min(self.0.end);
        }
    }
}

pub(super) fn are_all_unused() -> bool {
    UNUSED.with(|unused| unused.0 == CLEARED_AHEAD)
}

/// Keeps a range of a heap from being given back.
pub fn keep(range: &Range<u64>) {
    UNUSED.with(|unused| unused.take_up_to_end_of(range));
}

/// Call it before a range is handed out for anything but the heap.
pub(super) fn give_back_if_within(range: &Range<u64>) {
    if UNUSED.with(|unused| unused.overlaps(range)) {
        give_back();
    }
}

/// Frees the pages that no heap has grown into.
pub fn give_back() {
    let pages = UNUSED.with(|unused| core::mem::take(&mut unused.0));
    if pages.is_empty() {
        return;
    }
    // SAFETY: these pages are either free, or lie past the end of a heap. So nothing can reach them.
    if let Err(error) = unsafe { calls::map_zeroes(pages.start, pages.end - pages.start, Access::None) } {
        log::warn!("the pages that were cleared ahead can't be given back: {error}");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_lies_past_a_heap_stays_unused() {
        let mut unused = Unused(100..200);
        for (grown, left) in
            [(50..100, 100), (200..300, 100), (90..120, 120), (100..110, 120), (120..150, 150)]
        {
            unused.take_up_to_end_of(&grown);
            assert_eq!(unused.0, left..200, "{grown:?}");
        }
        unused.take_up_to_end_of(&(150..900));
        assert!(unused.0.is_empty());
    }
}
