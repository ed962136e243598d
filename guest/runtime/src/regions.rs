//! Which parts of the arena hold the container's state. All else can be fetched or made again.

use crate::local::Local;
use pico_abi::PAGE;

pub const MAX_REGIONS: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// The runtime's own. A resume maps it at once.
    Eager,
    /// Wasmtime's memories, whose pages come back as they are touched.
    Lazy,
    Stack,
    /// It holds nothing unless the interrupt handler is running.
    HandlerStack,
}

/// An empty one is a spare slot.
#[derive(Clone, Copy)]
pub struct Region {
    pub start: u64,
    pub end: u64,
    pub kind: Kind,
}

/// `None` once there have been too many.
static REGIONS: Local<Option<[Region; MAX_REGIONS]>> =
    Local::new(Some([Region { start: 0, end: 0, kind: Kind::Eager }; MAX_REGIONS]));

impl Region {
    pub fn is_empty(&self) -> bool {
        self.start >= self.end
    }
}

/// Says what a range is from now on. It allocates nothing, since the allocator calls it.
pub fn note(start: u64, length: u64, kind: Option<Kind>) {
    let end = start + length.next_multiple_of(PAGE);
    REGIONS.with(|regions| {
        if start < end && regions.as_mut().and_then(|regions| replace(regions, (start, end), kind)).is_none()
        {
            *regions = None;
        }
    });
}

pub fn all() -> Option<[Region; MAX_REGIONS]> {
    REGIONS.with(|regions| *regions)
}

fn replace(regions: &mut [Region], (mut start, mut end): (u64, u64), kind: Option<Kind>) -> Option<()> {
    let mut rest = None;
    for region in regions.iter_mut().filter(|it| !it.is_empty()) {
        if region.start > end || region.end < start {
        } else if Some(region.kind) == kind {
            (start, end) = (start.min(region.start), end.max(region.end));
            region.end = 0;
        } else if region.start < start {
            rest = (region.end > end).then_some(Region { start: end, ..*region }).or(rest);
            region.end = start;
        } else {
            region.start = end;
        }
    }
    for new in [rest, kind.map(|kind| Region { start, end, kind })].into_iter().flatten() {
        *regions.iter_mut().find(|region| region.is_empty())? = new;
    }
    Some(())
}
