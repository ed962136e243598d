//! A segment of a snapshot: pages, a table that says where they and others go, and a heading.

use crate::pager::Code;
use crate::regions::MAX_REGIONS;
use core::ops::Range;
use pico_abi::{Access, Anchor, BufferId, Mapping, PAGE, Source};
use pico_sys::calls;
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout, TryFromBytes};

/// Each run of pages costs a call to map, so past this many the short gaps between them are kept as they are.
const MAX_RUNS: usize = 64;
const MAX_TABLE: u64 = ((MAX_RUNS + 2 * MAX_REGIONS + 2) * size_of::<Piece>() + size_of::<Heading>()) as u64;

/// What a page is. One that equals the code that it started as has the number of its alias, plus `ALIAS`.
const ZERO: u8 = 0;
const OWN: u8 = 1;
const ALIAS: u8 = 2;

#[derive(Clone, Copy, PartialEq, Eq, TryFromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(u64)]
pub enum From {
    Zeroes = 0,
    Segment = 1,
    Code = 2,
    Runtime = 3,
}

/// The segment's buffer, the code's and the runtime's.
pub type Buffers = [BufferId; 3];

/// Pieces are mapped in order, each over those before it.
#[derive(Clone, Copy, TryFromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct Piece {
    pub address: u64,
    pub length: u64,
    pub access: Access,
    pub from: From,
    pub offset: u64,
}

/// Only the first segment's says more than how many pieces there are.
#[derive(Clone, Copy, Default, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct Heading {
    pub pieces: u64,
    pub entry: u64,
    pub stack: u64,
    /// The features of the CPU that are in use.
    pub needs: u32,
    pub has_anchor: u8,
    /// It is only a short cut through the app's start-up, so nothing is lost without it.
    pub is_start: u8,
    pub has_read_strings: u16,
    pub anchor: Anchor,
    pub setup: [u8; 32],
}

/// A range that is mapped, and where in it the part that matters begins.
pub type Span = (Range<u64>, u64);

impl Piece {
    pub fn new(range: Range<u64>, access: Access, from: From, offset: u64) -> Self {
        Self {
            address: range.start,
            length: (range.end - range.start).next_multiple_of(PAGE),
            access,
            from,
            offset,
        }
    }

    pub fn mapping(&self, buffers: Buffers) -> Mapping {
        let Self { address, length, access, from, offset } = *self;
        let buffer = (from as usize).checked_sub(1).map(|index| buffers[index]);
        let source = if buffer.is_some() { Source::Buffer } else { Source::Zeroes };
        Mapping { address, length, access, source, offset, buffer: buffer.unwrap_or(BufferId::NONE) }
    }
}

/// How much scratch memory `pack` needs for spans of this length.
pub fn room_for(length: u64) -> u64 {
    length + length / PAGE + MAX_TABLE + PAGE
}

/// Seals a segment that has `fixed` pieces first. `None` if it would say only that the spans are zeroes. It touches
/// no static and doesn't allocate, so what it reads doesn't change meanwhile.
///
/// # Safety
/// The spans must be readable, and the code be at its view.
pub unsafe fn pack(
    spans: impl Iterator<Item = Span> + Clone,
    (code, fixed): (&Code, &[Piece]),
    mut heading: Heading,
    scratch: &mut [u8],
) -> Result<Option<BufferId>, &'static str> {
    let pages_in = |range: &Range<u64>| ((range.end - range.start) / PAGE) as usize;
    let total = spans.clone().map(|(range, _)| pages_in(&range)).sum::<usize>();
    let (classes, out) = scratch.split_at_mut(total.next_multiple_of(PAGE as usize));
    let pages =
        spans.clone().flat_map(|(range, live)| range.step_by(PAGE as usize).map(move |page| (page, live)));
    for (class, (page, live)) in classes.iter_mut().zip(pages) {
        // SAFETY: the caller's promise.
        *class = if page + PAGE <= live { ZERO } else { unsafe { classify(page, code) } };
    }
    let classes = &mut classes[..total];
    if fixed.is_empty() && classes.iter().all(|&class| class == ZERO) {
        return Ok(None);
    }
    close_gaps(classes);

    let own = classes.iter().filter(|&&class| class == OWN).count() * PAGE as usize;
    let (mut copied, mut end, mut classes) = (0, own, &*classes);
    let mut add = |out: &mut [u8], piece: Piece| {
        out[end..][..size_of::<Piece>()].copy_from_slice(piece.as_bytes());
        (end, heading.pieces) = (end + size_of::<Piece>(), heading.pieces + 1);
    };
    fixed.iter().for_each(|&piece| add(out, piece));
    for (range, _) in spans {
        let (mut address, here) = (range.start, classes.split_off(..pages_in(&range)).unwrap_or_default());
        add(out, Piece::new(range, Access::ReadWrite, From::Zeroes, 0));
        for run in here.chunk_by(u8::eq) {
            let length = run.len() * PAGE as usize;
            let at = |from: From, offset: u64| {
                Piece::new(address..address + length as u64, Access::ReadWrite, from, offset)
            };
            if run[0] == OWN {
                // SAFETY: the caller's promise. The stack that this runs on may be among the pages, so it takes no
                // reference to them.
                unsafe {
                    out[copied..][..length]
                        .as_mut_ptr()
                        .copy_from_nonoverlapping(address as *const u8, length)
                };
                add(out, at(From::Segment, copied as u64));
                copied += length;
            } else if let Some((alias, offset)) =
                run[0].checked_sub(ALIAS).map(|index| &code.aliases[index as usize])
            {
                add(out, at(From::Code, offset + address - alias.start));
            }
            address += length as u64;
        }
    }
    out[end..][..size_of::<Heading>()].copy_from_slice(heading.as_bytes());
    calls::seal(&out[..end + size_of::<Heading>()]).map(Some).map_err(|_| "it has no memory left to make one")
}

/// Reads the heading and the table of a segment.
pub fn parse(buffer: BufferId, length: u64, mut each: impl FnMut(Piece) -> Option<()>) -> Option<Heading> {
    let address = crate::space::reserve(length).ok()?;
    let mut read = || {
        // SAFETY: the range was just reserved, and a sealed buffer doesn't change.
        let bytes = unsafe {
            calls::map(address, length, Access::Read, (Source::Buffer, buffer, 0)).ok()?;
            core::slice::from_raw_parts(address as *const u8, length as usize)
        };
        let (rest, heading) = Heading::read_from_suffix(bytes).ok()?;
        let table =
            &rest[rest.len().checked_sub((heading.pieces as usize).checked_mul(size_of::<Piece>())?)?..];
        table
            .chunks(size_of::<Piece>())
            .try_for_each(|piece| each(Piece::try_read_from_bytes(piece).ok()?))?;
        Some(heading)
    };
    let heading = read();
    // SAFETY: nothing borrows from it any more.
    let _ = unsafe { crate::space::unmap(address, length) };
    heading
}

/// # Safety
/// As for `pack`.
unsafe fn classify(page: u64, code: &Code) -> u8 {
    // SAFETY: the caller's promise.
    let bytes = |address: u64| unsafe { &*(address as *const [u8; PAGE as usize]) };
    let is_source = |(range, offset): &(Range<u64>, u64)| {
        range.contains(&page) && bytes(page) == bytes(code.view + offset + page - range.start)
    };
    match code.aliases.iter().position(is_source) {
        Some(index) => ALIAS + index as u8,
        None if pico_sys::is_zero(bytes(page)) => ZERO,
        None => OWN,
    }
}

fn close_gaps(classes: &mut [u8]) {
    let mut gap = 1;
    while classes.chunk_by(u8::eq).filter(|run| run[0] != ZERO).count() > MAX_RUNS {
        classes.chunk_by_mut(|a, b| a == b).filter(|run| run.len() <= gap).for_each(|run| run.fill(OWN));
        gap *= 2;
    }
}
