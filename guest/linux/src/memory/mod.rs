//! The processes' address spaces, which all lie in the container's one.
//!
//! A new mapping gets addresses that no process is using, so programs that are position-independent lie side by side,
//! and switching between them costs nothing. `turns` deals with the rest.

mod area;
mod frames;
pub mod inspection;
mod mappings;
pub mod patches;
mod shared;
mod shared_blocks;
pub mod snapshot;
mod turns;
pub mod user;

pub use area::{Area, Backing, MappedFile, OnFork, Usage, access_of};
pub use mappings::Placement;
pub use shared::SharedMemory;

use crate::errno::*;
use crate::range_map::{RangeMap, overlap};
use alloc::collections::BTreeMap;
use alloc::rc::Rc;
use alloc::vec::Vec;
use core::ops::Range;
use frames::Frames;
use patches::Patches;
use pico_abi::{Access, LOW_RANGE, PAGE};
use pico_os::{Local, report, tasks};
use pico_services::session::Report;
use turns::Saved;

/// How many of the container's addresses are set aside for programs.
const ZONE_SIZE: u64 = 20 << 30;
/// The unit in which memory is copied on write, and read from a file that can't be mapped.
const CHUNK: u64 = 64 << 10;
/// The unit in which shared memory is made.
const SHARED_WINDOW: u64 = 8 << 20;

static MEMORY: Local<Memory> = Local::new(Memory {
    zone: 0..0,
    spaces: BTreeMap::new(),
    last_space: 0,
    space_of_task: Vec::new(),
    active: SpaceId(0),
    claims: RangeMap::new(),
    frames: Frames::new(),
    large_switches: 0,
});

/// Its public methods work on the active space.
pub struct Memory {
    zone: Range<u64>,
    spaces: BTreeMap<SpaceId, Layout>,
    last_space: u64,
    space_of_task: Vec<SpaceId>,
    active: SpaceId,
    /// How many spaces have an area at each address.
    claims: RangeMap<u32>,
    frames: Frames,
    /// Counts the switches to a space that has much saved.
    large_switches: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct SpaceId(u64);

#[derive(Default)]
struct Layout {
    areas: RangeMap<Area>,
    saved: RangeMap<Saved>,
    heap: Heap,
    patches: Patches,
}

/// What `brk` moves within.
#[derive(Clone, Default)]
struct Heap {
    reserved: Range<u64>,
    end: u64,
}

/// An address space, which is freed with its last user.
pub struct Space(SpaceId);

/// Why an access can't be made.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    Unmapped,
    Forbidden,
    /// The page lies past the end of its file, or could not be read or made.
    NoContents,
}

pub fn init() -> Result {
    let start = pico_os::memory::reserve(ZONE_SIZE)?;
    MEMORY.with(|memory| memory.zone = start..start + ZONE_SIZE);
    Ok(())
}

/// Works on the current task's space, after making it the active one. `work` must not wait.
#[inline]
pub fn with<R>(work: impl FnOnce(&mut Memory) -> R) -> R {
    let task = tasks::current();
    MEMORY.with(|memory| {
        let space = memory.space_of_task[task.index()];
        if space != memory.active && memory.activate(space).is_err() {
            report::fatal(Report::Trapped, format_args!("it has no memory left to switch processes"));
        }
        work(memory)
    })
}

impl Space {
    pub fn empty() -> Rc<Self> {
        Rc::new(Self(MEMORY.with(|memory| memory.add_space(Layout::default()))))
    }

    /// Copies the current task's.
    pub fn fork() -> Result<Rc<Self>> {
        Ok(Rc::new(Self(with(Memory::fork)?)))
    }

    /// Makes this the current task's.
    pub fn enter(&self) {
        let task = tasks::current();
        MEMORY.with(|memory| {
            if memory.space_of_task.len() <= task.index() {
                memory.space_of_task.resize(task.index() + 1, SpaceId(0));
            }
            memory.space_of_task[task.index()] = self.0;
        });
    }

    pub fn areas(&self) -> Vec<(Range<u64>, Area)> {
        MEMORY.with(|memory| memory.spaces[&self.0].areas.copies(0..u64::MAX))
    }
}

impl Drop for Space {
    fn drop(&mut self) {
        MEMORY.with(|memory| memory.remove_space(self.0));
    }
}

impl Memory {
    fn layout(&mut self) -> &mut Layout {
        self.spaces.entry(self.active).or_default()
    }

    fn add_space(&mut self, layout: Layout) -> SpaceId {
        for (range, ()) in extent_of(&layout.areas).iter() {
            self.claim(range);
        }
        self.last_space += 1;
        self.spaces.insert(SpaceId(self.last_space), layout);
        SpaceId(self.last_space)
    }

    fn remove_space(&mut self, space: SpaceId) {
        let Some(layout) = self.spaces.remove(&space) else { return };
        for (range, ()) in extent_of(&layout.areas).iter() {
            self.unclaim(range.clone());
            // The next program is likely to map the same libraries at the same addresses, and then has no fault.
            for gap in self.claims.gaps(range) {
                self.frames.unload_all_but_pristine(gap);
            }
        }
    }

    fn claim(&mut self, range: Range<u64>) {
        for (part, count) in self.claims.parts(range) {
            self.claims.insert(part, count.unwrap_or(0) + 1);
        }
    }

    fn unclaim(&mut self, range: Range<u64>) {
        for (part, count) in self.claims.copies(range) {
            if count == 1 { self.claims.remove(part) } else { self.claims.insert(part, count - 1) }
        }
    }

    fn unload_unclaimed(&mut self, range: Range<u64>) {
        for gap in self.claims.gaps(range) {
            self.frames.unload(gap);
        }
    }

    /// Whether programs may map all of a range.
    fn is_for_programs(&self, range: &Range<u64>) -> bool {
        [&self.zone, &LOW_RANGE].into_iter().any(|zone| zone.start <= range.start && range.end <= zone.end)
    }

    /// Gives the page at `address` the contents and the access that its area has.
    pub fn repair(&mut self, address: u64) -> core::result::Result<(), Fault> {
        let (mapped, area) = self.layout().areas.get(address).ok_or(Fault::Unmapped)?;
        let area = area.clone();
        if area.access == Access::None {
            return Err(Fault::Forbidden);
        }
        let unsaved = self.layout().saved.gaps(mapped).find(|gap| gap.contains(&address));
        let frame = self.frames.map.get(address).map(|(range, frame)| (range, *frame));
        let repaired = match (unsaved, frame) {
            (None, _) => self.bring_back(aligned_around(address, CHUNK)),
            (_, Some((_, frame))) if frame.access == area.access => return Err(Fault::Forbidden),
            (Some(unsaved), Some((loaded, frame))) if frame.owner == Some(self.active) => {
                self.frames.set_access(overlap(&loaded, &unsaved), area.access)
            }
            (Some(unsaved), Some((loaded, _))) => {
                self.copy_on_write(address, overlap(&loaded, &unsaved), area.access)
            }
            (Some(unsaved), None) => self.page_in(address, unsaved, &area),
        };
        if repaired.is_ok() && self.frames.map.get(address).is_some() {
            Ok(())
        } else {
            Err(Fault::NoContents)
        }
    }

    fn copy_on_write(&mut self, address: u64, protected: Range<u64>, access: Access) -> Result {
        let range = match self.claims.get(address) {
            // The other spaces have gone, so nothing needs copying.
            Some((alone, 1)) => overlap(&protected, &alone),
            _ => overlap(&protected, &aligned_around(address, CHUNK)),
        };
        self.detach(range.clone(), 1)?;
        self.frames.set_access(range, access)
    }

    fn page_in(&mut self, address: u64, mapped: Range<u64>, area: &Area) -> Result {
        let page = address - address % PAGE;
        let wanted = match &area.backing {
            Backing::Zeroes(Usage::Stack) => aligned_around(address, CHUNK),
            Backing::Zeroes(_) => mapped.clone(),
            Backing::Shared { .. } => aligned_around(address, SHARED_WINDOW),
            Backing::File { file, shift } => {
                require(page.wrapping_add(*shift) < file.size, EFAULT)?;
                // This may fetch all of the image's files, after which they can be mapped.
                let ahead = file.contents.read_ahead(page.wrapping_add(*shift)).clamp(PAGE, CHUNK);
                if file.contents.in_buffer().is_some() {
                    mapped.clone()
                } else {
                    page..page + ahead / PAGE * PAGE
                }
            }
        };
        let gap = self.frames.map.gaps(overlap(&wanted, &mapped)).find(|gap| gap.contains(&address));
        let range = gap.ok_or(EFAULT)?;
        self.detach(range.clone(), 1)?;
        self.frames.load(range, area, self.active)
    }
}

/// Returns the ranges that have any area, with neighbours joined.
fn extent_of(areas: &RangeMap<Area>) -> RangeMap<()> {
    let mut extent = RangeMap::new();
    for (range, _) in areas.iter() {
        extent.insert(range, ());
    }
    extent
}

fn aligned_around(address: u64, size: u64) -> Range<u64> {
    let start = address - address % size;
    start..start + size
}
