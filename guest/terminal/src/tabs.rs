//! The columns at which a tab character stops.

use crate::grid::TAB;
use alloc::collections::BTreeSet;
use core::ops::Range;

#[derive(Default)]
pub struct TabStops {
    /// Whether the stops at every eighth column have been removed.
    is_cleared: bool,
    /// The columns that differ from that rule.
    exceptions: BTreeSet<usize>,
}

impl TabStops {
    pub fn among(&self, columns: Range<usize>) -> impl DoubleEndedIterator<Item = usize> {
        columns.filter(|column| self.is_regular(*column) != self.exceptions.contains(column))
    }

    pub fn set(&mut self, column: usize, is_stop: bool) {
        if is_stop == self.is_regular(column) {
            self.exceptions.remove(&column);
        } else {
            self.exceptions.insert(column);
        }
    }

    pub fn clear(&mut self) {
        *self = Self { is_cleared: true, exceptions: BTreeSet::new() };
    }

    fn is_regular(&self, column: usize) -> bool {
        !self.is_cleared && column.is_multiple_of(TAB)
    }
}
