//! Values over ranges of addresses or offsets.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::ops::Range;

/// No two ranges overlap, and neighbours with equal values are merged. A value must mean the same for any part of its
/// range.
#[derive(Clone)]
pub struct RangeMap<T> {
    by_start: BTreeMap<u64, Entry<T>>,
}

#[derive(Clone)]
struct Entry<T> {
    end: u64,
    value: T,
}

pub fn overlap(one: &Range<u64>, other: &Range<u64>) -> Range<u64> {
    one.start.max(other.start)..one.end.min(other.end)
}

impl<T> Default for RangeMap<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> RangeMap<T> {
    pub const fn new() -> Self {
        Self { by_start: BTreeMap::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.by_start.is_empty()
    }

    /// Returns the value at a point, with all of its range.
    pub fn get(&self, point: u64) -> Option<(Range<u64>, &T)> {
        let (&start, entry) = self.by_start.range(..=point).next_back()?;
        (point < entry.end).then_some((start..entry.end, &entry.value))
    }

    pub fn iter(&self) -> impl Iterator<Item = (Range<u64>, &T)> {
        self.by_start.iter().map(|(&start, entry)| (start..entry.end, &entry.value))
    }

    /// Returns the values within a range, each with its part of that range.
    pub fn within(&self, range: Range<u64>) -> impl Iterator<Item = (Range<u64>, &T)> {
        let first = self.get(range.start).map_or(range.start, |(found, _)| found.start);
        let entries = self.by_start.range(first..range.end.max(first));
        let parts = entries.map(move |(&start, entry)| (overlap(&(start..entry.end), &range), &entry.value));
        parts.filter(|(part, _)| !part.is_empty())
    }

    /// Returns the parts of a range that have no value.
    pub fn gaps(&self, range: Range<u64>) -> impl Iterator<Item = Range<u64>> {
        let mut next = range.start;
        let last = range.end..range.end;
        let taken = self.within(range).map(|(part, _)| part).chain([last]);
        taken
            .map(move |part| core::mem::replace(&mut next, part.end)..part.start)
            .filter(|gap| !gap.is_empty())
    }

    pub fn covers(&self, range: Range<u64>) -> bool {
        self.gaps(range).next().is_none()
    }

    pub fn touches(&self, range: Range<u64>) -> bool {
        self.within(range).next().is_some()
    }
}

impl<T: Clone + PartialEq> RangeMap<T> {
    /// Like [`within`](Self::within), for a caller that changes the map meanwhile.
    pub fn copies(&self, range: Range<u64>) -> Vec<(Range<u64>, T)> {
        self.within(range).map(|(part, value)| (part, value.clone())).collect()
    }

    /// Returns the gaps of a range, and then its values.
    pub fn parts(&self, range: Range<u64>) -> Vec<(Range<u64>, Option<T>)> {
        let gaps = self.gaps(range.clone()).map(|gap| (gap, None));
        gaps.chain(self.within(range).map(|(part, value)| (part, Some(value.clone())))).collect()
    }

    pub fn insert(&mut self, range: Range<u64>, value: T) {
        if range.is_empty() {
            return;
        }
        self.remove(range.clone());
        let mut end = range.end;
        if self.by_start.get(&end).is_some_and(|next| next.value == value)
            && let Some(next) = self.by_start.remove(&end)
        {
            end = next.end;
        }
        match self.by_start.range_mut(..range.start).next_back() {
            Some((_, previous)) if previous.end == range.start && previous.value == value => {
                previous.end = end
            }
            _ => _ = self.by_start.insert(range.start, Entry { end, value }),
        }
    }

    pub fn remove(&mut self, range: Range<u64>) {
        if range.is_empty() {
            return;
        }
        self.split_at(range.start);
        self.split_at(range.end);
        while let Some((&start, _)) = self.by_start.range(range.clone()).next() {
            self.by_start.remove(&start);
        }
    }

    /// Changes each value within a range.
    pub fn update(&mut self, range: Range<u64>, mut change: impl FnMut(&mut T)) {
        for (part, mut value) in self.copies(range) {
            change(&mut value);
            self.insert(part, value);
        }
    }

    fn split_at(&mut self, point: u64) {
        if let Some((_, entry)) = self.by_start.range_mut(..point).next_back()
            && entry.end > point
        {
            let upper = entry.clone();
            entry.end = point;
            self.by_start.insert(point, upper);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_an_array() {
        let mut map = RangeMap::new();
        let mut model = [None; 32];
        let mut seed = 1u64;
        for _ in 0..2000 {
            seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            let start = (seed >> 59) as usize;
            let end = (start + (seed >> 40) as usize % 9).min(model.len());
            let value = (seed >> 30 & 3).checked_sub(1);
            model[start..end].fill(value);
            match value {
                Some(value) => map.insert(start as u64..end as u64, value),
                None => map.remove(start as u64..end as u64),
            }
            let mut seen = [Some(9); 32];
            for (part, value) in map.parts(0..32) {
                seen[part.start as usize..part.end as usize].fill(value);
            }
            assert_eq!(seen, model);
            let runs = model.chunk_by(|one, next| one == next).filter(|run| run[0].is_some());
            assert_eq!(map.iter().count(), runs.count());
        }
    }
}
