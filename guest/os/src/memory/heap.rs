//! The runtime's own heap: dlmalloc over the arena.

use crate::local::Local;
use alloc::vec::Vec;
use core::alloc::{GlobalAlloc, Layout};
use core::ptr::null_mut;
use core::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use dlmalloc::Dlmalloc;
use pico_abi::PAGE;

/// The least that the heap grows by, since each growth is a call.
const STEP: usize = 1 << 20;
/// The first steps are small, since under KVM a small mapping comes with its pages, and each would else be an exit.
const FIRST_STEPS: [usize; 2] = [64 << 10; 2];

static HEAP: State = State {
    allocator: Local::new(Dlmalloc::new_with_allocator(Arena)),
    is_capped: AtomicBool::new(false),
    steps_taken: AtomicUsize::new(0),
};

struct State {
    allocator: Local<Dlmalloc<Arena>>,
    /// While this is set, the heap may not grow.
    is_capped: AtomicBool,
    steps_taken: AtomicUsize,
}

/// A runtime's global allocator.
pub struct Heap;

/// Where dlmalloc gets its pages.
struct Arena;

/// Zeroes what is free, so that a snapshot doesn't hold it. It is found by taking all of it while the heap may not grow.
pub fn clear_free_memory() {
    let mut taken = Vec::<Vec<u8>>::with_capacity(4096);
    HEAP.is_capped.store(true, Relaxed);
    for size in (5..30).rev().map(|power| 1 << power) {
        let mut block = Vec::new();
        while taken.len() < taken.capacity() && block.try_reserve_exact(size).is_ok() {
            block.resize(size, 0);
            taken.push(core::hint::black_box(core::mem::take(&mut block)));
        }
    }
    HEAP.is_capped.store(false, Relaxed);
}

// SAFETY: each method passes its caller's promises on to dlmalloc, which keeps those of `GlobalAlloc`.
unsafe impl GlobalAlloc for Heap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the size and the alignment are a valid layout's.
        HEAP.allocator.with(|heap| unsafe { heap.malloc(layout.size(), layout.align()) })
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller got the block here, with this layout.
        HEAP.allocator.with(|heap| unsafe { heap.free(block, layout.size(), layout.align()) });
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller got the block here, with this layout.
        HEAP.allocator.with(|heap| unsafe { heap.realloc(block, layout.size(), layout.align(), size) })
    }
}

// SAFETY: `alloc` gives fresh, zeroed pages, and only ranges that dlmalloc hands back are unmapped.
unsafe impl dlmalloc::Allocator for Arena {
    fn alloc(&self, size: usize) -> (*mut u8, usize, u32) {
        let step = FIRST_STEPS.get(HEAP.steps_taken.fetch_add(1, Relaxed)).unwrap_or(&STEP);
        let size = size.max(*step);
        if !HEAP.is_capped.load(Relaxed)
            && let Ok(address) = super::map(size as u64)
        {
            return (address as *mut u8, size, 0);
        }
        (null_mut(), 0, 0)
    }

    fn remap(&self, _: *mut u8, _: usize, _: usize, _: bool) -> *mut u8 {
        null_mut()
    }

    fn free_part(&self, block: *mut u8, old_size: usize, size: usize) -> bool {
        self.free(block.wrapping_add(size), old_size - size)
    }

    fn free(&self, block: *mut u8, size: usize) -> bool {
        // SAFETY: dlmalloc has done with the range, which came from `alloc`.
        unsafe { super::unmap(block as u64, size as u64) }.is_ok()
    }

    fn can_release_part(&self, _: u32) -> bool {
        true
    }

    fn allocates_zeros(&self) -> bool {
        true
    }

    fn page_size(&self) -> usize {
        PAGE as usize
    }
}
