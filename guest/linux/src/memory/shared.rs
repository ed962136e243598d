//! Memory that is the same in every mapping of it: anonymous, or a cache of part of a file.

use super::frames::length;
use super::shared_blocks::Block;
use crate::contents::Contents;
use crate::errno::*;
use crate::range_map::RangeMap;
use alloc::collections::BTreeMap;
use alloc::rc::{Rc, Weak};
use alloc::vec::Vec;
use core::cell::{Cell, RefCell};
use core::ops::Range;
use pico_abi::{BufferId, PAGE, Source};
use pico_os::Local;

/// Those that cache a file.
static OF_FILES: Local<Vec<Weak<SharedMemory>>> = Local::new(Vec::new());

pub struct SharedMemory {
    /// That of anonymous memory.
    size: u64,
    file: RefCell<Option<Rc<dyn Contents>>>,
    /// Whether any mapping may have written to it.
    may_be_dirty: Cell<bool>,
    /// By offset.
    loaded: RefCell<RangeMap<Loaded>>,
    /// By offset, the hash that each page of a file had when it was last read or written. Only a page that has changed
    /// since is written, so that what another program has done to the rest of the file stays.
    clean: RefCell<BTreeMap<u64, blake3::Hash>>,
}

#[derive(Clone)]
struct Loaded {
    block: Rc<Block>,
    /// The offset of the block's first byte.
    start: u64,
}

impl PartialEq for Loaded {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.block, &other.block)
    }
}

/// A part of the memory, and where to map it from.
pub struct Extent {
    pub offsets: Range<u64>,
    pub source: Source,
    pub buffer: BufferId,
    pub buffer_offset: u64,
}

impl SharedMemory {
    pub fn anonymous(size: u64) -> Rc<Self> {
        Rc::new(Self {
            size,
            file: RefCell::new(None),
            may_be_dirty: Cell::new(false),
            loaded: RefCell::default(),
            clean: RefCell::default(),
        })
    }

    pub fn of_file(contents: Rc<dyn Contents>) -> Rc<Self> {
        let memory = Self::anonymous(0);
        memory.file.replace(Some(contents));
        OF_FILES.with(|all| {
            all.retain(|memory| memory.strong_count() > 0);
            all.push(Rc::downgrade(&memory));
        });
        memory
    }

    /// Gives it a handle to its file through which it can write.
    pub fn allow_writing(&self, contents: Rc<dyn Contents>) {
        self.file.replace(Some(contents));
        self.may_be_dirty.set(true);
    }

    /// Loads those of these offsets that lie before its end, and says where they are.
    pub fn extents(&self, offsets: Range<u64>) -> Result<Vec<Extent>> {
        let file = self.file.borrow().clone();
        let size = file.as_ref().map_or(Ok(self.size), |file| file.size())?;
        let offsets = offsets.start..offsets.end.min(size.next_multiple_of(PAGE));
        let missing: Vec<Range<u64>> = self.loaded.borrow().gaps(offsets.clone()).collect();
        for gap in missing {
            let block = Block::new(length(&gap))?;
            if let Some(file) = &file {
                block.with_bytes(|bytes| self.read_in(&**file, gap.start, bytes))?;
            }
            self.loaded.borrow_mut().insert(gap.clone(), Loaded { block: Rc::new(block), start: gap.start });
        }
        let extent = |(part, loaded): (Range<u64>, &Loaded)| Extent {
            source: loaded.block.source(),
            buffer: loaded.block.buffer(),
            buffer_offset: loaded.block.buffer_offset() + part.start - loaded.start,
            offsets: part,
        };
        Ok(self.loaded.borrow().within(offsets).map(extent).collect())
    }

    fn read_in(&self, file: &dyn Contents, offset: u64, bytes: &mut [u8]) -> Result {
        file.read_at(offset, bytes)?;
        let hashes = bytes.chunks(PAGE as usize).map(blake3::hash);
        self.clean.borrow_mut().extend((offset..).step_by(PAGE as usize).zip(hashes));
        Ok(())
    }

    /// Calls `work` on each loaded part of these offsets, with that part's distance from their start.
    pub fn for_each_loaded(&self, offsets: Range<u64>, mut work: impl FnMut(usize, &mut [u8])) {
        for (part, loaded) in self.loaded.borrow().within(offsets.clone()) {
            let in_block = (part.start - loaded.start) as usize..(part.end - loaded.start) as usize;
            loaded
                .block
                .with_bytes(|bytes| work((part.start - offsets.start) as usize, &mut bytes[in_block]));
        }
    }

    /// Like [`for_each_loaded`](Self::for_each_loaded), to repeat a change that has been made to the file.
    pub fn follow_file(&self, offsets: Range<u64>, work: impl FnMut(usize, &mut [u8])) {
        // What the file has in those pages is no longer known.
        let pages = offsets.start - offsets.start % PAGE..offsets.end;
        self.clean.borrow_mut().extract_if(pages, |_, _| true).for_each(drop);
        self.for_each_loaded(offsets, work);
    }

    /// Writes the pages that mappings have changed to the file.
    pub fn write_back(&self) -> Result {
        let Some(file) = self.file.borrow().clone().filter(|_| self.may_be_dirty.get()) else {
            return Ok(());
        };
        let size = file.size()?;
        let mut outcome = Ok(());
        self.for_each_loaded(0..size.next_multiple_of(PAGE), |start, bytes| {
            for (offset, page) in (start as u64..).step_by(PAGE as usize).zip(bytes.chunks(PAGE as usize)) {
                let hash = blake3::hash(page);
                if self.clean.borrow().get(&offset) == Some(&hash) {
                    continue;
                }
                match file.write_at(Some(offset), &page[..PAGE.min(size - offset) as usize]) {
                    Ok(_) => _ = self.clean.borrow_mut().insert(offset, hash),
                    Err(errno) => outcome = Err(errno),
                }
            }
        });
        outcome
    }

    /// Writes back, and waits for the disk.
    pub fn sync(&self) -> Result {
        self.write_back()?;
        self.file.borrow().as_ref().map_or(Ok(()), |file| file.sync())
    }

    pub fn write_all_back() {
        let all: Vec<Rc<Self>> = OF_FILES.with(|all| all.iter().filter_map(Weak::upgrade).collect());
        for memory in all {
            memory.write_back_or_warn();
        }
    }

    fn write_back_or_warn(&self) {
        if let Err(errno) = self.write_back() {
            log::warn!("changes to a mapped file could not be written: error {}", errno.0);
        }
    }
}

impl Drop for SharedMemory {
    fn drop(&mut self) {
        self.write_back_or_warn();
    }
}
