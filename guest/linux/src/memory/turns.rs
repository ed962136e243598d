//! How processes that need the same addresses take turns in them.
//!
//! A space's contents at an address are those that it has *saved*, if any. Otherwise they are the frame's that is
//! loaded there; and with none, its area's backing's. Where the active space has something saved, the frame has no
//! access, so that a touch faults and *brings back* those contents. Before the active space changes a frame, it
//! *detaches* that: every other space that still relies on the frame saves a copy.

use super::area::{Backing, OnFork, Usage};
use super::frames::{self, Frame, Kind, length};
use super::{CHUNK, Layout, Memory, SpaceId};
use crate::errno::*;
use crate::range_map::RangeMap;
use alloc::rc::Rc;
use alloc::vec::Vec;
use core::ops::Range;
use pico_abi::Access;

/// `fork` copies up to this much at once, which is cheaper than a fault for each chunk. The rest is write-protected.
const EAGER_COPY: u64 = 2 << 20;
/// A switch brings back all saved bytes at once if there are no more than these.
const EAGER_SWITCH: u64 = 4 << 20;
/// Otherwise it brings back those at addresses that any space has lately used, if there are no more than these. Forks of
/// one program use much the same, and copying a chunk is cheaper than a fault for it. The rest wait for one.
const WORKING_SET: u64 = 12 << 20;
/// After this many such switches all wait for a fault, so that addresses which have fallen out of use are dropped.
const SWITCHES_PER_WORKING_SET: u32 = 64;

#[derive(Clone)]
pub enum Saved {
    /// The contents can be had again from the area's backing.
    Backing,
    Zeroes,
    Bytes {
        address: u64,
        bytes: Rc<[u8]>,
    },
}

impl PartialEq for Saved {
    fn eq(&self, other: &Self) -> bool {
        matches!((self, other), (Self::Backing, Self::Backing) | (Self::Zeroes, Self::Zeroes))
    }
}

impl Memory {
    /// Makes a space the active one, and keeps it from seeing any other's contents.
    pub(super) fn activate(&mut self, space: SpaceId) -> Result {
        self.active = space;
        let mut copied = RangeMap::new();
        let mut reloaded = Vec::new();
        for (range, contents) in self.layout().saved.iter() {
            match contents {
                Saved::Backing => reloaded.push(range),
                Saved::Zeroes | Saved::Bytes { .. } => copied.insert(range, ()),
            }
        }
        if total_length(&copied) <= EAGER_SWITCH {
            return self.bring_back(0..u64::MAX);
        }
        let in_use = self.frames.accessible_within(&copied);
        self.large_switches = self.large_switches.wrapping_add(1);
        let starts_afresh = self.large_switches.is_multiple_of(SWITCHES_PER_WORKING_SET);
        let is_eager = !starts_afresh && total_length(&in_use) <= WORKING_SET;
        for (range, ()) in in_use.iter() {
            if is_eager { self.bring_back(range) } else { self.frames.set_access(range, Access::None) }?;
        }
        reloaded.into_iter().try_for_each(|range| self.bring_back(range))
    }

    /// Puts in place what the active space has saved within a range.
    pub(super) fn bring_back(&mut self, range: Range<u64>) -> Result {
        for (saved, contents) in self.layout().saved.copies(range) {
            let is_copied = !matches!(contents, Saved::Backing);
            for (part, frame) in self.frames.map.copies(saved.clone()) {
                // One change of access then serves for saving the frame and for overwriting it.
                if is_copied && frame.kind == Kind::Private && frame.access == Access::None {
                    self.frames.set_access(part, Access::ReadWrite)?;
                }
            }
            self.detach(saved.clone(), 1)?;
            for (part, area) in self.layout().areas.copies(saved.clone()) {
                if is_copied {
                    self.restore(part.clone(), &contents)?;
                    self.frames.set_access(part, area.access)?;
                } else {
                    self.reload(part, &area)?;
                }
            }
            self.layout().saved.remove(saved);
        }
        Ok(())
    }

    /// Writes saved bytes to a range that the active space owns, and leaves it writable.
    pub(super) fn restore(&mut self, range: Range<u64>, contents: &Saved) -> Result {
        self.frames.make_scratch(range.clone(), self.active)?;
        // SAFETY: the range has just been made writable.
        let target = unsafe { frames::bytes_mut(&range) };
        match contents {
            Saved::Bytes { address, bytes } => {
                target.copy_from_slice(&bytes[(range.start - address) as usize..][..target.len()]);
            }
            Saved::Zeroes | Saved::Backing => pico_sys::clear(target),
        }
        Ok(())
    }

    /// Makes the active space the only one that relies on what is in a range. `own_claims` is 1 if it has areas there.
    pub(super) fn detach(&mut self, range: Range<u64>, own_claims: u32) -> Result {
        let active = self.active;
        for (part, frame) in self.frames.map.parts(range) {
            let owner = frame.and_then(|frame| frame.owner);
            if owner == Some(active) {
                continue;
            }
            let is_contested = self.claims.within(part.clone()).any(|(_, &count)| count > own_claims);
            let viewers = if is_contested { self.viewers(&part, owner) } else { Vec::new() };
            if !viewers.is_empty() {
                let saved = self.save(part.clone(), frame)?;
                for (space, viewed) in viewers {
                    self.give(space, &saved, viewed);
                }
            }
            self.frames.map.update(part, |frame| frame.owner = Some(active));
        }
        Ok(())
    }

    /// Returns the other spaces that rely on a frame, each with a part that it relies on.
    fn viewers(&self, range: &Range<u64>, owner: Option<SpaceId>) -> Vec<(SpaceId, Range<u64>)> {
        let candidates = owner.map_or(SpaceId(0)..=SpaceId(u64::MAX), |owner| owner..=owner);
        let mut viewers = Vec::new();
        for (&space, layout) in self.spaces.range(candidates).filter(|(space, _)| **space != self.active) {
            for (mapped, _) in layout.areas.within(range.clone()) {
                viewers.extend(layout.saved.gaps(mapped).map(|part| (space, part)));
            }
        }
        viewers
    }

    fn give(&mut self, space: SpaceId, saved: &RangeMap<Saved>, range: Range<u64>) {
        if let Some(layout) = self.spaces.get_mut(&space) {
            for (part, contents) in saved.within(range) {
                layout.saved.insert(part, contents.clone());
            }
        }
    }

    /// Copies a range that has one frame, or none.
    pub(super) fn save(&mut self, range: Range<u64>, frame: Option<Frame>) -> Result<RangeMap<Saved>> {
        let mut saved = RangeMap::new();
        let Some(Frame { kind: Kind::Private, access, .. }) = frame else {
            saved.insert(range, Saved::Backing);
            return Ok(saved);
        };
        self.frames.read(range.clone(), access, |all| {
            for (address, bytes) in (range.start..).step_by(CHUNK as usize).zip(all.chunks(CHUNK as usize)) {
                let contents = if pico_sys::is_zero(bytes) {
                    Saved::Zeroes
                } else {
                    Saved::Bytes { address, bytes: bytes.into() }
                };
                saved.insert(address..address + bytes.len() as u64, contents);
            }
        })?;
        Ok(saved)
    }

    /// Makes a copy of the active space. The copy becomes the active one, since it is likely to `exec` at once.
    pub(super) fn fork(&mut self) -> Result<SpaceId> {
        self.bring_back(0..u64::MAX)?;
        let parent = self.active;
        let layout = self.layout();
        let mut copy = Layout {
            areas: layout.areas.clone(),
            saved: RangeMap::new(),
            heap: layout.heap.clone(),
            patches: layout.patches.clone(),
        };
        let mut inherited = RangeMap::new();
        for (range, area) in layout.areas.iter() {
            match area.on_fork {
                OnFork::Copy => inherited.insert(range, ()),
                OnFork::Wipe => copy.saved.insert(range, Saved::Backing),
                OnFork::LeaveOut => copy.areas.remove(range),
            }
        }
        let mut frames = Vec::new();
        for (range, ()) in inherited.iter() {
            frames.extend(self.frames.map.copies(range));
        }
        // The small ones are copied first.
        frames.sort_unstable_by_key(|(range, _)| length(range));
        let child = self.add_space(copy);
        if let Err(errno) = self.divide(frames, child) {
            self.remove_space(child);
            self.activate(parent)?;
            return Err(errno);
        }
        self.activate(child)?;
        Ok(child)
    }

    /// Has the active space and its new copy share these frames, or gives the former a copy.
    fn divide(&mut self, frames: Vec<(Range<u64>, Frame)>, child: SpaceId) -> Result {
        let mut copied = 0;
        for (range, frame) in frames {
            let mut owner = None;
            if frame.kind == Kind::Private && frame.access.writes() {
                copied += length(&range);
                if copied <= EAGER_COPY {
                    let saved = self.save(range.clone(), Some(frame))?;
                    self.give(self.active, &saved, range.clone());
                    owner = Some(child);
                } else {
                    let access = if frame.access.executes() { Access::ReadExecute } else { Access::Read };
                    self.frames.set_access(range.clone(), access)?;
                }
            }
            self.frames.map.update(range, |frame| frame.owner = owner);
        }
        Ok(())
    }

    /// Puts back an area's first contents, in a range that has been detached. What is dear to load waits for a fault.
    pub(super) fn reload(&mut self, range: Range<u64>, area: &super::Area) -> Result {
        let eager = match &area.backing {
            _ if area.access == Access::None => range.start..range.start,
            Backing::Zeroes(Usage::Stack) => range.start..range.start,
            Backing::Zeroes(_) => range.clone(),
            Backing::File { file, shift } if file.contents.in_buffer().is_some() => {
                frames::within_file(range.clone(), file, *shift)
            }
            Backing::File { .. } => range.start..range.start,
            Backing::Shared { .. } => {
                // The object may end within the range.
                self.frames.unload(range.clone());
                range.start..range.end.min(range.start + super::SHARED_WINDOW)
            }
        };
        self.frames.unload(eager.end..range.end);
        if eager.is_empty() { Ok(()) } else { self.frames.load(eager, area, self.active) }
    }
}

fn total_length(ranges: &RangeMap<()>) -> u64 {
    ranges.iter().map(|(range, ())| length(&range)).sum()
}
