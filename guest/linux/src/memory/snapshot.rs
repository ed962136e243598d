//! Programs' memory in a snapshot. The pages that can't be made again, and aren't zeroes, go in segments of their own.
//!
//! A new container maps private pages straight from those segments, and copies shared ones.

use super::frames::{self, Frames, length};
use super::{MEMORY, shared_blocks};
use crate::errno::*;
use crate::range_map::RangeMap;
use alloc::vec::Vec;
use core::ops::Range;
use pico_abi::{Access, Envelope, PAGE, Source};
use pico_os::{Local, SegmentSink, SegmentSource};
use pico_sys::{LARGE_PAGE, calls};

/// The size of the first segments. Each is a buffer, of which a container holds few, so later ones are larger.
const SMALLEST_SEGMENT: usize = 2 << 20;
const SEGMENTS_OF_EACH_SIZE: u32 = 16;
/// Each run of private pages costs a call to map, so fewer zero pages than these between two runs are kept.
const SHORTEST_GAP: usize = 4;

static RUNS: Local<Vec<Run>> = Local::new(Vec::new());

type Failure = &'static str;

/// Pages that lie end to end, both in memory and in a segment.
struct Run {
    addresses: Range<u64>,
    segment: u32,
    offset: u64,
    /// That of a private frame. With none, the pages are the runtime's view of shared memory.
    access: Option<Access>,
}

struct Packer<'a> {
    segments: &'a mut dyn SegmentSink,
    /// The segment that is being filled.
    number: u32,
    bytes: Vec<u8>,
    runs: Vec<Run>,
}

pub fn store(segments: &mut dyn SegmentSink) -> core::result::Result<(), Failure> {
    let mut packer = Packer { segments, number: 0, bytes: Vec::new(), runs: Vec::new() };
    MEMORY.with(|memory| {
        memory.frames.private().into_iter().try_for_each(|(range, frame)| {
            let add = |bytes: &[u8]| packer.add(range.start, bytes, Some(frame.access));
            memory.frames.read(range.clone(), frame.access, add).map_err(|_| "its memory can't be read")?
        })
    })?;
    for view in shared_blocks::views() {
        // SAFETY: the buffer is mapped there, and no program is running.
        packer.add(view.start, unsafe { frames::bytes(&view) }, None)?;
    }
    packer.finish_segment()?;
    RUNS.with(|runs| *runs = packer.runs);
    Ok(())
}

/// Maps the private frames and the shared memory in a new container. Other frames come back as they are touched.
pub fn restore(segments: &mut dyn SegmentSource) -> Result {
    let runs = RUNS.with(core::mem::take);
    map_zeroes_beneath(&runs)?;
    for runs in runs.chunk_by(|one, other| one.segment == other.segment) {
        let segment = segments.take().ok_or(EIO)?;
        let restored = restore_runs(&segment, runs);
        calls::release(segment.buffer);
        restored?;
    }
    Ok(())
}

/// Makes the shared memory, and the private frames that the runs won't wholly cover.
fn map_zeroes_beneath(runs: &[Run]) -> Result {
    let mut stored = RangeMap::new();
    for run in runs {
        stored.insert(run.addresses.clone(), ());
    }
    shared_blocks::create_again(&stored)?;
    MEMORY.with(|memory| {
        let old = core::mem::replace(&mut memory.frames, Frames::new());
        for (range, frame) in old.private() {
            if stored.covers(range.clone()) {
                memory.frames.note(range, frame);
            } else {
                memory.frames.replace_with_zeroes(range, frame)?;
            }
        }
        Ok(())
    })
}

pub fn forget() {
    RUNS.with(|runs| *runs = Vec::new());
}

fn restore_runs(segment: &Envelope, runs: &[Run]) -> Result {
    for run in runs {
        let Some(access) = run.access else { continue };
        let source = (Source::Buffer, segment.buffer, run.offset);
        // SAFETY: the range is within a private frame, which holds nothing but zeroes so far.
        unsafe { calls::map(run.addresses.start, length(&run.addresses), access, source) }?;
    }
    if runs.iter().all(|run| run.access.is_some()) {
        return Ok(());
    }
    Ok(pico_os::memory::read_buffer(segment.buffer, segment.buffer_length, |bytes| {
        for run in runs.iter().filter(|run| run.access.is_none()) {
            // SAFETY: the shared buffer has been mapped there again, and no program is running.
            let target = unsafe { frames::bytes_mut(&run.addresses) };
            target.copy_from_slice(&bytes[run.offset as usize..][..target.len()]);
        }
    })?)
}

impl Packer<'_> {
    fn add(
        &mut self,
        address: u64,
        bytes: &[u8],
        access: Option<Access>,
    ) -> core::result::Result<(), Failure> {
        let shortest_gap = if access.is_some() { SHORTEST_GAP } else { 1 };
        for mut run in runs_of_data(bytes, shortest_gap) {
            while !run.is_empty() {
                let capacity = SMALLEST_SEGMENT << (self.number / SEGMENTS_OF_EACH_SIZE);
                let end = run.end.min(run.start + capacity - self.bytes.len());
                let addresses = address + run.start as u64..address + end as u64;
                self.runs.push(Run {
                    addresses,
                    segment: self.number,
                    offset: self.bytes.len() as u64,
                    access,
                });
                self.bytes.reserve_exact(capacity - self.bytes.len());
                self.bytes.extend_from_slice(&bytes[run.start..end]);
                run.start = end;
                if self.bytes.len() == capacity {
                    self.finish_segment()?;
                }
            }
        }
        Ok(())
    }

    fn finish_segment(&mut self) -> core::result::Result<(), Failure> {
        if !self.bytes.is_empty() {
            // Only whole huge pages are given to a segment, and zeroes cost next to nothing to store.
            self.bytes.resize(self.bytes.len().next_multiple_of(LARGE_PAGE as usize), 0);
            self.segments.put(&self.bytes)?;
            self.bytes.clear();
            self.number += 1;
        }
        Ok(())
    }
}

/// Returns the offsets of the pages that aren't zeroes. Runs that are less than `shortest_gap` pages apart are joined.
fn runs_of_data(bytes: &[u8], shortest_gap: usize) -> Vec<Range<usize>> {
    const PAGE_SIZE: usize = PAGE as usize;
    let mut runs: Vec<Range<usize>> = Vec::new();
    for (index, _) in bytes.chunks(PAGE_SIZE).enumerate().filter(|(_, page)| !pico_sys::is_zero(page)) {
        let page = index * PAGE_SIZE..(index + 1) * PAGE_SIZE;
        match runs.last_mut() {
            Some(last) if page.start - last.end < shortest_gap * PAGE_SIZE => last.end = page.end,
            _ => runs.push(page),
        }
    }
    runs
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_short_gaps_between_pages_of_data_are_kept() {
        let pages: Vec<u8> = [0, 1, 0, 1, 0, 0, 1, 0].iter().flat_map(|&byte| [byte; 4096]).collect();
        assert_eq!(runs_of_data(&pages, 2), [4096..4 * 4096, 6 * 4096..7 * 4096]);
        assert_eq!(runs_of_data(&pages, 1).len(), 3);
    }
}
