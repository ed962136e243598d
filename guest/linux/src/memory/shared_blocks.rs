//! Pages that can be mapped at several addresses. A container holds few buffers, so small blocks share one.

use super::frames::{bytes_mut, length};
use crate::errno::*;
use crate::range_map::RangeMap;
use alloc::rc::{Rc, Weak};
use alloc::vec::Vec;
use core::cell::{Cell, RefCell};
use core::ops::Range;
use pico_abi::{Access, BufferId, Source};
use pico_os::{Local, display};
use pico_sys::{LARGE_PAGE, calls};

const SMALLEST_BUFFER: u64 = 1 << 20;

static BUFFERS: Local<Vec<Weak<Buffer>>> = Local::new(Vec::new());
/// A buffer that is kept even while it is empty, since many programs map and unmap a page again and again.
static KEPT: Local<Option<Rc<Buffer>>> = Local::new(None);

struct Buffer {
    id: Cell<BufferId>,
    /// Whether it is the container's own, or a canvas from the shell.
    source: Cell<Source>,
    /// Where the runtime itself has it mapped.
    addresses: Range<u64>,
    /// The offsets that blocks have.
    taken: RefCell<RangeMap<()>>,
}

pub struct Block {
    buffer: Rc<Buffer>,
    offsets: Range<u64>,
}

impl Block {
    /// Makes zeroes. The size is whole pages.
    pub fn new(size: u64) -> Result<Self> {
        for buffer in buffers() {
            let gap =
                buffer.taken.borrow().gaps(0..length(&buffer.addresses)).find(|gap| length(gap) >= size);
            if let Some(gap) = gap {
                let block = Self::take(buffer, gap.start..gap.start + size);
                block.with_bytes(pico_sys::clear);
                return Ok(block);
            }
        }
        let buffer_size =
            if size < LARGE_PAGE { size.max(SMALLEST_BUFFER) } else { size.next_multiple_of(LARGE_PAGE) };
        Ok(Self::take(Buffer::new(buffer_size)?, 0..size))
    }

    fn take(buffer: Rc<Buffer>, offsets: Range<u64>) -> Self {
        buffer.taken.borrow_mut().insert(offsets.clone(), ());
        Self { buffer, offsets }
    }

    pub fn buffer(&self) -> BufferId {
        self.buffer.id.get()
    }

    pub fn source(&self) -> Source {
        self.buffer.source.get()
    }

    pub fn buffer_offset(&self) -> u64 {
        self.offsets.start
    }

    /// `work` must not wait.
    pub fn with_bytes<R>(&self, work: impl FnOnce(&mut [u8]) -> R) -> R {
        let start = self.buffer.addresses.start;
        // SAFETY: the buffer is mapped there while it lives, and no program runs until `work` returns.
        work(unsafe { bytes_mut(&(start + self.offsets.start..start + self.offsets.end)) })
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        self.buffer.taken.borrow_mut().remove(self.offsets.clone());
    }
}

impl Buffer {
    fn new(size: u64) -> Result<Rc<Self>> {
        let start = pico_os::memory::reserve_aligned(size)?;
        let buffer = Rc::new(Self {
            id: Cell::new(BufferId::NONE),
            source: Cell::new(Source::Shared),
            addresses: start..start + size,
            taken: RefCell::default(),
        });
        buffer.create(true)?;
        BUFFERS.with(|buffers| {
            buffers.retain(|buffer| buffer.strong_count() > 0);
            buffers.push(Rc::downgrade(&buffer));
        });
        if size == SMALLEST_BUFFER {
            KEPT.set(buffer.clone());
        }
        Ok(buffer)
    }

    /// Large shared memory is nearly always pixels, and is filled. Huge pages then save a fault for each small one.
    fn create(&self, will_be_written: bool) -> Result {
        let size = length(&self.addresses);
        let wants_huge_pages = will_be_written && size >= LARGE_PAGE;
        let (source, id) = match wants_huge_pages.then(|| display::off_screen_canvas(size)).flatten() {
            Some(canvas) => (Source::Canvas, canvas),
            None => (Source::Shared, calls::share(size)?),
        };
        self.id.set(id);
        self.source.set(source);
        // SAFETY: the addresses were reserved for this buffer.
        Ok(unsafe { calls::map(self.addresses.start, size, Access::ReadWrite, (source, id, 0)) }?)
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // SAFETY: the addresses were reserved for this buffer, and its blocks have gone.
        unsafe { pico_os::memory::discard(self.addresses.start, length(&self.addresses)) };
        calls::release(self.id.get());
    }
}

fn buffers() -> Vec<Rc<Buffer>> {
    BUFFERS.with(|buffers| buffers.iter().filter_map(Weak::upgrade).collect())
}

/// Returns where the runtime has each buffer mapped.
pub fn views() -> Vec<Range<u64>> {
    buffers().iter().map(|buffer| buffer.addresses.clone()).collect()
}

/// Makes each buffer again, as zeroes, in a new container. `to_fill` has the addresses that are about to be written.
pub fn create_again(to_fill: &RangeMap<()>) -> Result {
    buffers().iter().try_for_each(|buffer| buffer.create(to_fill.touches(buffer.addresses.clone())))
}
