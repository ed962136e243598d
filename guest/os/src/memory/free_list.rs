//! The ranges of the arena that have not been handed out.

use core::ops::Range;

const SLOTS: usize = 32;
/// A range of this size or more comes from the top, so that the small ones stay together. Under KVM, each part of the
/// arena that is used has a cost.
const LARGE: u64 = 1 << 30;
pub const MAX_GAP: u64 = 64 << 20;

pub struct FreeList {
    /// An empty range is a spare slot.
    ranges: [Range<u64>; SLOTS],
}

impl FreeList {
    pub const fn new() -> Self {
        Self { ranges: [const { 0..0 }; SLOTS] }
    }

    /// Takes `length` bytes from the smallest range that has them, or else from the lowest of the large ones, which begins
    /// at a random address. A large request also takes a `gap` of up to 64 MiB above it, so that one address doesn't give away
    /// the others.
    pub fn take(&mut self, length: u64, gap: impl FnOnce() -> u64) -> Option<u64> {
        let fitting = self.ranges.iter_mut().filter(|range| size(range) >= length.max(1));
        let range = fitting.min_by_key(|range| (size(range).min(LARGE), range.start))?;
        if length >= LARGE && size(range) >= length + MAX_GAP {
            range.end -= length + gap();
            return Some(range.end);
        }
        let address = range.start;
        range.start += length;
        Some(address)
    }

    /// Takes these very addresses. Returns false, and takes none, unless all are free.
    pub fn take_exactly(&mut self, wanted: Range<u64>) -> bool {
        let holds_it = |range: &&mut Range<u64>| range.start <= wanted.start && wanted.end <= range.end;
        let Some(range) = self.ranges.iter_mut().find(holds_it) else { return false };
        let above = wanted.end..range.end;
        range.end = wanted.start;
        self.give(above);
        true
    }

    /// Adds a range, and merges it with its neighbours. With no slot left, its addresses are lost, but no memory is.
    pub fn give(&mut self, mut freed: Range<u64>) {
        for range in self.ranges.iter_mut().filter(|range| !range.is_empty()) {
            if range.end == freed.start || range.start == freed.end {
                freed = freed.start.min(range.start)..freed.end.max(range.end);
                *range = 0..0;
            }
        }
        if let Some(slot) = self.ranges.iter_mut().find(|range| range.is_empty()) {
            *slot = freed;
        }
    }
}

fn size(range: &Range<u64>) -> u64 {
    range.end - range.start
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_smallest_range_that_fits_is_used() {
        let mut list = FreeList::new();
        for range in [100..200, 300..320, 400..405] {
            list.give(range);
        }
        assert_eq!(list.take(10, || 0), Some(300));
    }

    #[test]
    fn small_ranges_stay_together_when_a_large_one_is_taken_from_the_middle() {
        let mut list = FreeList::new();
        list.give(100..32 * LARGE);
        assert!(list.take_exactly(23 * LARGE..27 * LARGE));
        assert_eq!(list.take(10, || 0), Some(100));
    }

    #[test]
    fn even_no_bytes_get_a_real_address() {
        let mut list = FreeList::new();
        list.give(100..200);
        assert_eq!(list.take(0, || 0), Some(100));
    }

    #[test]
    fn a_freed_range_merges_with_both_neighbours() {
        let mut list = FreeList::new();
        list.give(10..20);
        list.give(30..40);
        assert_eq!(list.take(30, || 0), None);
        list.give(20..30);
        assert_eq!(list.take(30, || 0), Some(10));
    }

    #[test]
    fn exact_addresses_are_taken_once_and_leave_both_sides_free() {
        let mut list = FreeList::new();
        list.give(100..200);
        assert!(!list.take_exactly(190..210));
        assert!(list.take_exactly(120..150));
        assert!(!list.take_exactly(140..160));
        assert_eq!(list.take(50, || 0), Some(150));
        assert_eq!(list.take(20, || 0), Some(100));
        assert_eq!(list.take(1, || 0), None);
    }

    #[test]
    fn a_large_range_comes_from_the_top_below_its_gap() {
        let mut list = FreeList::new();
        list.give(0..4 * LARGE);
        assert_eq!(list.take(LARGE, || 4096), Some(3 * LARGE - 4096));
        assert_eq!(list.take(4096, || 0), Some(0));
    }
}
