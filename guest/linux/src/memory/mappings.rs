//! Changes to the active space's mappings. Ranges are whole pages.

use super::area::{Area, Backing, MappedFile, OnFork, Usage};
use super::frames::{Kind, length};
use super::turns::Saved;
use super::{CHUNK, Heap, Memory, SharedMemory, SpaceId};
use crate::errno::*;
use alloc::rc::Rc;
use alloc::vec::Vec;
use core::ops::Range;
use pico_abi::{Access, LOW_RANGE, PAGE};
use pico_sys::LARGE_PAGE;

/// How far `brk` can move. Past that, allocators turn to `mmap`.
const HEAP_SIZE: u64 = 16 << 20;
/// A mapping that grows to this size is likely to grow again, so it moves to where it has room.
const GROWING: u64 = 1 << 20;
/// Below this, the low range is left for programs that are linked to lie there.
const LOW_MAPPINGS: u64 = 512 << 20;

pub enum Placement {
    /// Anywhere, and at this address if it is free.
    Near(u64),
    Aligned(u64),
    /// Where a 32-bit pointer reaches.
    Low,
}

impl Memory {
    /// Finds addresses that no space is using.
    pub fn find_room(&self, size: u64, placement: Placement) -> Result<u64> {
        let (zone, alignment) = match placement {
            Placement::Near(hint) if self.is_free(hint..hint.saturating_add(size)) => return Ok(hint),
            Placement::Near(_) if size >= 2 * LARGE_PAGE => (self.zone.clone(), LARGE_PAGE),
            Placement::Near(_) => (self.zone.clone(), PAGE),
            Placement::Aligned(alignment) => (self.zone.clone(), alignment),
            Placement::Low => (LOW_MAPPINGS..LOW_RANGE.end, PAGE),
        };
        self.find_room_in(zone, size, alignment)
    }

    pub(super) fn find_room_in(&self, zone: Range<u64>, size: u64, alignment: u64) -> Result<u64> {
        let fit = |gap: Range<u64>| {
            let start = gap.start.next_multiple_of(alignment);
            (gap.end.saturating_sub(start) >= size).then_some(start)
        };
        self.claims.gaps(zone).find_map(fit).ok_or(ENOMEM)
    }

    fn is_free(&self, range: Range<u64>) -> bool {
        self.is_for_programs(&range) && !self.claims.touches(range)
    }

    pub fn has_any(&mut self, range: Range<u64>) -> bool {
        self.layout().areas.touches(range)
    }

    /// Returns the areas of a range, which must all be mapped.
    pub fn areas(&mut self, range: Range<u64>) -> Result<Vec<(Range<u64>, Area)>> {
        require(self.layout().areas.covers(range.clone()), ENOMEM)?;
        Ok(self.layout().areas.copies(range))
    }

    /// Replaces whatever the space has in a range. If this fails, the range is left unmapped.
    pub fn map(&mut self, range: Range<u64>, area: Area) -> Result {
        require(self.is_for_programs(&range), ENOMEM)?;
        self.remove_areas(range.clone());
        let loaded = self.detach(range.clone(), 0).and_then(|()| self.reload(range.clone(), &area));
        if loaded.is_ok() {
            self.claim(range.clone());
            self.layout().areas.insert(range, area);
        } else {
            self.unload_unclaimed(range);
        }
        loaded
    }

    /// Maps zeroes wherever there is room, and returns their address.
    pub fn map_zeroes(&mut self, size: u64, access: Access, placement: Placement) -> Result<u64> {
        let start = self.find_room(size, placement)?;
        self.map(start..start + size, Area::new(access, Backing::Zeroes(Usage::Sparse)))?;
        Ok(start)
    }

    /// Keeps other mappings out of the parts of a range that have none.
    pub fn reserve_gaps(&mut self, range: Range<u64>) -> Result {
        let gaps: Vec<Range<u64>> = self.layout().areas.gaps(range).collect();
        gaps.into_iter()
            .try_for_each(|gap| self.map(gap, Area::new(Access::None, Backing::Zeroes(Usage::Sparse))))
    }

    /// What another space relies on stays loaded, and so can still be read.
    pub fn unmap(&mut self, range: Range<u64>) {
        for part in self.remove_areas(range) {
            self.unload_unclaimed(part);
        }
    }

    /// Returns the ranges that had any.
    fn remove_areas(&mut self, range: Range<u64>) -> Vec<Range<u64>> {
        let mut removed: Vec<Range<u64>> = Vec::new();
        for (part, _) in self.layout().areas.within(range.clone()) {
            match removed.last_mut() {
                Some(last) if last.end == part.start => last.end = part.end,
                _ => removed.push(part),
            }
        }
        self.layout().saved.remove(range.clone());
        self.layout().areas.remove(range);
        for part in &removed {
            self.unclaim(part.clone());
        }
        removed
    }

    pub fn protect(&mut self, range: Range<u64>, access: Access) -> Result {
        for (part, mut area) in self.areas(range)? {
            if area.access == access {
                continue;
            }
            if let Backing::Shared { may_write, .. } = area.backing {
                require(may_write || !access.writes(), EACCES)?;
            }
            area.access = access;
            self.bring_back(part.clone())?;
            self.detach(part.clone(), 1)?;
            self.frames.set_access(part.clone(), access)?;
            let absent: Vec<Range<u64>> = self.frames.map.gaps(part.clone()).collect();
            self.layout().areas.insert(part, area.clone());
            for gap in absent {
                self.reload(gap, &area)?;
            }
        }
        Ok(())
    }

    /// Forgets what was written to a range's private areas.
    pub fn discard(&mut self, range: Range<u64>) -> Result {
        for (part, mut area) in self.areas(range)? {
            if area.backing == Backing::Zeroes(Usage::Dense) {
                area.backing = Backing::Zeroes(Usage::Sparse);
            }
            if !area.is_shared() {
                self.layout().saved.remove(part.clone());
                self.detach(part.clone(), 1)?;
                self.reload(part, &area)?;
            }
        }
        Ok(())
    }

    /// Makes every space forget its copy of the pages that a file has lost, now that it has this size.
    pub fn discard_past(&mut self, truncated: &Rc<MappedFile>, size: u64) -> Result {
        for layout in self.spaces.values_mut() {
            for (range, area) in layout.areas.iter() {
                if let Backing::File { file, shift } = &area.backing
                    && Rc::ptr_eq(file, truncated)
                {
                    let kept = size.next_multiple_of(PAGE).saturating_sub(range.start.wrapping_add(*shift));
                    layout.saved.insert(range.start + kept.min(length(&range))..range.end, Saved::Backing);
                }
            }
        }
        self.activate(self.active)
    }

    pub fn set_on_fork(&mut self, range: Range<u64>, on_fork: OnFork) -> Result {
        for (_, area) in self.areas(range.clone())? {
            require(on_fork != OnFork::Wipe || matches!(area.backing, Backing::Zeroes(_)), EINVAL)?;
        }
        self.layout().areas.update(range, |area| area.on_fork = on_fork);
        Ok(())
    }

    /// Makes a mapping longer where it lies. Returns false if there is no room.
    pub fn grow(&mut self, old: Range<u64>, size: u64) -> Result<bool> {
        let added = old.end..old.start.saturating_add(size);
        if old.is_empty() || !self.is_free(added.clone()) {
            return Ok(false);
        }
        let area = self.layout().areas.get(old.end - 1).ok_or(EFAULT)?.1.clone();
        self.map(added, area)?;
        Ok(true)
    }

    /// Finds room for a mapping that has outgrown its place.
    pub fn find_room_to_grow(&self, size: u64) -> Result<u64> {
        let upper_half = self.zone.start.midpoint(self.zone.end)..self.zone.end;
        match self.claims.gaps(upper_half).max_by_key(length) {
            Some(gap) if size >= GROWING && length(&gap) / 4 >= size => {
                Ok(gap.start.midpoint(gap.end).next_multiple_of(LARGE_PAGE))
            }
            _ => self.find_room(size, Placement::Near(0)),
        }
    }

    /// Maps at `new` what is at `old`, which lies in one area. The old range stays mapped.
    pub fn duplicate(&mut self, old: Range<u64>, new: Range<u64>) -> Result {
        let area = self.layout().areas.get(old.start).ok_or(EFAULT)?.1.clone();
        let distance = new.start.wrapping_sub(old.start);
        let access = area.access;
        let is_anonymous = matches!(area.backing, Backing::Zeroes(_));
        self.bring_back(old.clone())?;
        self.map(new.clone(), area.moved(distance))?;
        for (loaded, frame) in self.frames.map.copies(old.start..old.start + length(&old).min(length(&new))) {
            if frame.kind != Kind::Private {
                continue;
            }
            for start in loaded.clone().step_by(CHUNK as usize) {
                let chunk = start..loaded.end.min(start + CHUNK);
                let target = start.wrapping_add(distance)..chunk.end.wrapping_add(distance);
                let bytes: Rc<[u8]> = self.frames.read(chunk, frame.access, |bytes| bytes.into())?;
                if !is_anonymous || !pico_sys::is_zero(&bytes) {
                    self.restore(target.clone(), &Saved::Bytes { address: target.start, bytes })?;
                }
            }
        }
        self.frames.set_access(new, access)
    }

    /// Sets aside addresses for `brk`: after the program's own, at `hint`, if those are free.
    pub fn start_heap(&mut self, hint: u64) -> Result {
        let start = self.map_zeroes(HEAP_SIZE, Access::None, Placement::Near(hint))?;
        self.layout().heap = Heap { reserved: start..start + HEAP_SIZE, end: start };
        Ok(())
    }

    /// Moves the end of the heap if it can, and returns where that then is.
    pub fn move_heap_end(&mut self, end: u64) -> u64 {
        let heap = self.layout().heap.clone();
        if !(heap.reserved.start..=heap.reserved.end).contains(&end) {
            return heap.end;
        }
        let old = heap.end.next_multiple_of(PAGE);
        let new = end.next_multiple_of(PAGE);
        let moved = match new.cmp(&old) {
            core::cmp::Ordering::Greater => {
                self.map(old..new, Area::new(Access::ReadWrite, Backing::Zeroes(Usage::Dense)))
            }
            core::cmp::Ordering::Less => {
                self.map(new..old, Area::new(Access::None, Backing::Zeroes(Usage::Sparse)))
            }
            core::cmp::Ordering::Equal => Ok(()),
        };
        if moved.is_ok() {
            self.layout().heap.end = end;
        }
        self.layout().heap.end
    }

    /// Returns the shared object at an address, and the offset in it.
    pub fn shared_at(&mut self, address: u64) -> Option<(Rc<SharedMemory>, u64)> {
        let Backing::Shared { object, shift, .. } = &self.layout().areas.get(address)?.1.backing else {
            return None;
        };
        Some((object.clone(), address.wrapping_add(*shift)))
    }

    pub fn active_space(&self) -> SpaceId {
        self.active
    }
}
