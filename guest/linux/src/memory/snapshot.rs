//! Programs' memory in a snapshot. The OS holds only the runtime's heap, so what can't be made again is copied there.

use super::frames::{self, Frame, Frames};
use super::turns::Saved;
use super::{MEMORY, shared_blocks};
use crate::errno::*;
use crate::range_map::RangeMap;
use alloc::vec::Vec;
use core::ops::Range;
use pico_abi::Access;
use pico_os::Local;

/// An error means that the snapshot lacks something, and must not be resumed.
static COPIES: Local<Result<Vec<Copy>>> = Local::new(Ok(Vec::new()));

struct Copy {
    range: Range<u64>,
    frame: Frame,
    contents: RangeMap<Saved>,
}

pub fn copy_to_heap() {
    shared_blocks::copy_for_snapshot();
    let copies = MEMORY.with(|memory| {
        let private = memory.frames.private().into_iter();
        private
            .map(|(range, frame)| {
                Ok(Copy { contents: memory.save(range.clone(), Some(frame))?, range, frame })
            })
            .collect()
    });
    COPIES.with(|slot| *slot = copies);
}

/// Maps the private frames in a new container. The others come back as they are touched.
pub fn restore() -> Result {
    shared_blocks::restore()?;
    let copies = COPIES.with(|slot| core::mem::replace(slot, Ok(Vec::new())))?;
    MEMORY.with(|memory| {
        memory.frames = Frames::new();
        copies.into_iter().try_for_each(|copy| copy.restore(&mut memory.frames))
    })
}

pub fn drop_copies() {
    shared_blocks::drop_copies();
    COPIES.with(|slot| *slot = Ok(Vec::new()));
}

impl Copy {
    fn restore(self, frames: &mut Frames) -> Result {
        frames.replace_with_zeroes(self.range.clone(), Frame { access: Access::ReadWrite, ..self.frame })?;
        for (part, contents) in self.contents.iter() {
            if let Saved::Bytes { bytes, .. } = contents {
                // SAFETY: the range has just been mapped for writing.
                unsafe { frames::bytes_mut(&part) }.copy_from_slice(bytes);
            }
        }
        frames.set_access(self.range, self.frame.access)
    }
}
