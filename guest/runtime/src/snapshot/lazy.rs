//! Wasmtime's memories in a snapshot: windows that are each a segment, and are fetched when first touched.

use super::segment::{self, Heading};
use crate::local::Local;
use crate::pager::{self, Code};
use crate::regions::{self, Kind, Region};
use crate::{finish, space};
use alloc::vec::Vec;
use core::ops::Range;
use pico_abi::{Access, BufferId, Call};
use pico_services::session::Report;
use pico_services::snapshots::Request;
use pico_sys::{Line, calls};

const SMALLEST: u64 = 1 << 20;
/// Windows grow so that there are about this many at most: each is a buffer, of which a container holds few.
const MOST: u64 = 128;

/// With its segment's number.
pub type Window = (Range<u64>, u64);

/// Those that this container has yet to fetch.
static ABSENT: Local<Vec<Window>> = Local::new(Vec::new());
static LINE: Local<Option<Line>> = Local::new(None);

pub fn set_line(line: Line) {
    LINE.with(|place| *place = Some(line));
}

/// Gives each window that is not all zeroes to `put`. Its number is the same from one snapshot to the next.
pub fn pack(
    code: &Code,
    put: &mut dyn FnMut(u64, BufferId) -> Result<(), &'static str>,
) -> Result<Vec<Window>, &'static str> {
    let mut regions = lazy_regions().ok_or("its memory is in too many pieces")?;
    regions.sort_unstable_by_key(|region| u64::MAX - region.start);
    let size =
        (regions.iter().map(|it| it.end - it.start).sum::<u64>() / MOST).next_power_of_two().max(SMALLEST);
    let room = segment::room_for(size);
    let scratch =
        space::map_scratch(room, Access::ReadWrite).map_err(|_| "it has no room left to make one")?;
    let mut windows = Vec::new();
    let packed = (1..).zip(regions).try_for_each(|(index, region): (u64, Region)| {
        for start in (region.start..region.end).step_by(size as usize) {
            let (range, key) =
                (start..region.end.min(start + size), index << 32 | ((start - region.start) / SMALLEST));
            // SAFETY: a region is readable, if only by way of `page_in`; `code` is the pager's; the scratch is ours.
            let sealed = unsafe {
                let scratch = core::slice::from_raw_parts_mut(scratch as *mut u8, room as usize);
                segment::pack(
                    core::iter::once((range.clone(), start)),
                    (code, &[]),
                    Heading::default(),
                    scratch,
                )
            };
            if let Some(buffer) = sealed? {
                put(key, buffer)?;
                windows.push((range, key));
            }
        }
        Ok(())
    });
    // SAFETY: nothing borrows from it any more.
    let _ = unsafe { space::unmap(scratch, room) };
    packed.map(|()| windows)
}

/// For a new container, in which none of this memory is mapped.
pub fn rejoin(windows: Vec<Window>) -> Option<()> {
    let whole = lazy_regions()?.into_iter().map(|region| (region.start..region.end, Access::ReadWrite));
    for (range, access) in whole.chain(windows.iter().map(|(range, _)| (range.clone(), Access::None))) {
        // SAFETY: the range holds nothing yet.
        unsafe { calls::map_zeroes(range.start, range.end - range.start, access) }.ok()?;
    }
    ABSENT.with(|absent| *absent = windows);
    Some(())
}

/// Wasmtime has replaced this range.
pub fn forget(address: u64, length: u64) {
    ABSENT.with(|absent| absent.retain(|(range, _)| !(address..address + length).contains(&range.start)));
}

/// Makes the window around `address` present. Returns false if there is none to fetch.
pub fn page_in(address: u64) -> bool {
    let take = |absent: &mut Vec<Window>| {
        Some(absent.swap_remove(absent.iter().position(|(range, _)| range.contains(&address))?).1)
    };
    let Some(key) = ABSENT.with(take) else { return false };
    if fetch(key).is_none() {
        finish(Report::Trapped, format_args!("a part of its snapshot can't be read"));
    }
    true
}

fn fetch(key: u64) -> Option<()> {
    let ((), envelope) = LINE.if_free(|line| super::ask(line, Request::Get(key), &[], BufferId::NONE))??;
    let buffers = [envelope.sealed()?, pager::code()?.buffer, BufferId::NONE];
    let mapped = segment::parse(envelope.buffer, envelope.buffer_length, |piece| {
        let mapping = piece.mapping(buffers);
        // SAFETY: this runtime made the segment, of a window that holds nothing yet.
        unsafe { calls::raw(Call::Map as u64, [&raw const mapping as u64, 0, 0]) }.ok().map(drop)
    });
    calls::release(envelope.buffer);
    mapped.map(drop)
}

fn lazy_regions() -> Option<Vec<Region>> {
    Some(
        regions::all()?
            .iter()
            .filter(|region| !region.is_empty() && region.kind == Kind::Lazy)
            .copied()
            .collect(),
    )
}
