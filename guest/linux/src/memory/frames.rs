//! What is really mapped in the container. Every call that maps a program's memory is made here.

use super::SpaceId;
use super::area::{Area, Backing, MappedFile, Usage};
use crate::errno::*;
use crate::range_map::RangeMap;
use alloc::vec::Vec;
use core::ops::Range;
use pico_abi::{ARENA_START, Access, BufferId, PAGE, Source};
use pico_sys::{LARGE_PAGE, calls};

#[derive(Clone, Copy, PartialEq)]
pub struct Frame {
    pub access: Access,
    pub kind: Kind,
    /// The one space whose contents these are. With none, they are those of every space that has not saved its own.
    pub owner: Option<SpaceId>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// It may have been written, so it can't be made again from its area's backing.
    Private,
    /// A view of a sealed buffer that has never been writable.
    Pristine {
        buffer: BufferId,
        shift: u64,
    },
    Shared,
}

/// The ranges that are passed to its methods must be whole pages that are set aside for programs.
pub struct Frames {
    pub map: RangeMap<Frame>,
    /// The addresses at which anything has ever been mapped, in this container.
    used: RangeMap<()>,
}

pub fn length(range: &Range<u64>) -> u64 {
    range.end - range.start
}

/// # Safety
/// The range must be readable while the result is in use.
pub unsafe fn bytes<'a>(range: &Range<u64>) -> &'a [u8] {
    // SAFETY: the caller's promise.
    unsafe { core::slice::from_raw_parts(range.start as *const u8, length(range) as usize) }
}

/// # Safety
/// The range must be writable while the result is in use, and nothing else may use it meanwhile.
pub unsafe fn bytes_mut<'a>(range: &Range<u64>) -> &'a mut [u8] {
    // SAFETY: the caller's promise.
    unsafe { core::slice::from_raw_parts_mut(range.start as *mut u8, length(range) as usize) }
}

impl Frames {
    pub const fn new() -> Self {
        Self { map: RangeMap::new(), used: RangeMap::new() }
    }

    /// Replaces a range with its area's first contents. What lies past the end of a file stays as it is.
    pub fn load(&mut self, range: Range<u64>, area: &Area, owner: SpaceId) -> Result {
        let private = Frame { access: area.access, kind: Kind::Private, owner: Some(owner) };
        match &area.backing {
            Backing::Zeroes(usage) => {
                let is_dense = *usage != Usage::Sparse && area.access.writes();
                let is_fresh = range.start >= ARENA_START && !self.used.touches(range.clone());
                if is_dense && is_fresh && length(&range) >= 2 * LARGE_PAGE {
                    return self.open_fresh(range, private);
                }
                let source = if is_dense { Source::DenseZeroes } else { Source::Zeroes };
                self.replace(range, private, (source, BufferId::NONE, 0))
            }
            Backing::File { file, shift } => self.load_file(range, file, *shift, private),
            Backing::Shared { object, shift, .. } => {
                let offsets = range.start.wrapping_add(*shift)..range.end.wrapping_add(*shift);
                for extent in object.extents(offsets)? {
                    let start = extent.offsets.start.wrapping_sub(*shift);
                    let source = (extent.source, extent.buffer, extent.buffer_offset);
                    let frame = Frame { kind: Kind::Shared, ..private };
                    self.replace(start..start + length(&extent.offsets), frame, source)?;
                }
                Ok(())
            }
        }
    }

    fn load_file(&mut self, range: Range<u64>, file: &MappedFile, shift: u64, private: Frame) -> Result {
        let offset = range.start.wrapping_add(shift);
        let range = within_file(range, file, shift);
        if range.is_empty() {
            return Ok(());
        }
        let Some(place) = file.contents.in_buffer() else {
            self.replace_with_zeroes(range.clone(), Frame { access: Access::ReadWrite, ..private })?;
            // SAFETY: the range has just been mapped for writing.
            if let Err(errno) = file.contents.read_at(offset, unsafe { bytes_mut(&range) }) {
                self.unload(range);
                return Err(errno);
            }
            return self.set_access(range, private.access);
        };
        let pristine = Kind::Pristine { buffer: place.buffer, shift: shift.wrapping_add(place.offset) };
        let frame = if private.access.writes() { private } else { Frame { kind: pristine, ..private } };
        // A dynamic linker first maps all of a library for reading, and then its code again.
        let will_do = |there: &Frame| {
            let is_code_to_be = frame.access == Access::Read && there.access == Access::ReadExecute;
            there.kind == pristine && (there.access == frame.access || is_code_to_be)
        };
        let mut missing = RangeMap::new();
        for (part, there) in self.map.parts(range) {
            match there.filter(will_do) {
                // Mapping it again would only make each page fault again.
                Some(there) => self.map.insert(part, Frame { owner: frame.owner, ..there }),
                None => missing.insert(part, ()),
            }
        }
        for (part, ()) in missing.iter() {
            let offset = place.offset + part.start.wrapping_add(shift);
            self.replace(part, frame, (Source::Buffer, place.buffer, offset))?;
        }
        Ok(())
    }

    pub fn replace_with_zeroes(&mut self, range: Range<u64>, frame: Frame) -> Result {
        self.replace(range, frame, (Source::Zeroes, BufferId::NONE, 0))
    }

    /// Records a frame, all of which the caller is about to map.
    pub fn note(&mut self, range: Range<u64>, frame: Frame) {
        self.used.insert(range.clone(), ());
        self.map.insert(range, frame);
    }

    /// Gives access to zeroes that have never been mapped. Under process isolation, only those get huge pages.
    fn open_fresh(&mut self, range: Range<u64>, frame: Frame) -> Result {
        // SAFETY: the range is set aside for programs, and has never been used.
        unsafe { calls::protect(range.start, length(&range), frame.access) }?;
        self.note(range, frame);
        Ok(())
    }

    fn replace(&mut self, range: Range<u64>, frame: Frame, source: (Source, BufferId, u64)) -> Result {
        // SAFETY: the range is set aside for programs, and the runtime keeps no reference into it.
        unsafe { calls::map(range.start, length(&range), frame.access, source) }?;
        self.note(range, frame);
        Ok(())
    }

    pub fn unload(&mut self, range: Range<u64>) {
        if !self.map.touches(range.clone()) {
            return;
        }
        // SAFETY: the range is set aside for programs, and the runtime keeps no reference into it.
        if let Err(error) = unsafe { calls::map_zeroes(range.start, length(&range), Access::None) } {
            log::warn!("memory that a program has given up stays mapped: {error}");
        }
        self.map.remove(range);
    }

    pub fn unload_all_but_pristine(&mut self, range: Range<u64>) {
        let mut unwanted = RangeMap::new();
        for (part, frame) in self.map.parts(range) {
            if !matches!(frame, Some(Frame { kind: Kind::Pristine { .. }, .. })) {
                unwanted.insert(part, ());
            }
        }
        for (part, ()) in unwanted.iter() {
            self.unload(part);
        }
    }

    /// Sets the access to those parts of a range that are loaded.
    pub fn set_access(&mut self, range: Range<u64>, access: Access) -> Result {
        let mut changing = RangeMap::new();
        for (part, _) in self.map.within(range).filter(|(_, frame)| frame.access != access) {
            changing.insert(part, ());
        }
        for (part, ()) in changing.iter() {
            // SAFETY: the range is set aside for programs, and the runtime keeps no reference into it.
            unsafe { calls::protect(part.start, length(&part), access) }?;
            self.map.update(part, |frame| {
                frame.access = access;
                if access.writes() && frame.kind != Kind::Shared {
                    frame.kind = Kind::Private;
                }
            });
        }
        Ok(())
    }

    /// Makes a range private and writable, for a caller that will overwrite all of it.
    pub fn make_scratch(&mut self, range: Range<u64>, owner: SpaceId) -> Result {
        let scratch = Frame { access: Access::ReadWrite, kind: Kind::Private, owner: Some(owner) };
        for (part, frame) in self.map.parts(range) {
            match frame {
                Some(Frame { kind: Kind::Private, access, .. }) if access.writes() => {}
                Some(Frame { kind: Kind::Private, .. }) => self.set_access(part, Access::ReadWrite)?,
                _ => self.replace_with_zeroes(part, scratch)?,
            }
        }
        Ok(())
    }

    /// Lends the bytes of a range that has one frame, whatever its access.
    pub fn read<R>(&mut self, range: Range<u64>, access: Access, read: impl FnOnce(&[u8]) -> R) -> Result<R> {
        if access != Access::None {
            // SAFETY: the frame is loaded and readable.
            return Ok(read(unsafe { bytes(&range) }));
        }
        self.set_access(range.clone(), Access::Read)?;
        // SAFETY: the frame has just been made readable.
        let result = read(unsafe { bytes(&range) });
        self.set_access(range, Access::None)?;
        Ok(result)
    }

    /// Returns the parts of these ranges that can be touched with no fault.
    pub fn accessible_within(&self, ranges: &RangeMap<()>) -> RangeMap<()> {
        let mut accessible = RangeMap::new();
        for (part, frame) in ranges.iter().flat_map(|(range, ())| self.map.within(range)) {
            if frame.access != Access::None {
                accessible.insert(part, ());
            }
        }
        accessible
    }

    pub fn private(&self) -> Vec<(Range<u64>, Frame)> {
        let private = self.map.iter().filter(|(_, frame)| frame.kind == Kind::Private);
        private.map(|(range, frame)| (range, *frame)).collect()
    }
}

/// Returns the pages of a range that have any of the file's bytes.
pub fn within_file(range: Range<u64>, file: &MappedFile, shift: u64) -> Range<u64> {
    let left = file.size.next_multiple_of(PAGE).saturating_sub(range.start.wrapping_add(shift));
    range.start..range.start + left.min(length(&range))
}
