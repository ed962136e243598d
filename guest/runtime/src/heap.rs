//! The runtime's own heap: dlmalloc over the arena.

use crate::local::Local;
use crate::space;
use alloc::vec::Vec;
use core::alloc::{GlobalAlloc, Layout};
use core::ptr::null_mut;
use core::sync::atomic::{AtomicBool, Ordering};
use dlmalloc::Dlmalloc;
use pico_abi::PAGE;

/// The least that the heap grows by, since each growth is a call.
const STEP: usize = 1 << 20;

#[global_allocator]
static HEAP: Heap = Heap(Local::new(Dlmalloc::new_with_allocator(Arena)));

static IS_CAPPED: AtomicBool = AtomicBool::new(false);

/// Zeroes what is free, by taking all of it while the heap may not grow.
pub fn clear_free_memory() {
    let mut taken = Vec::<Vec<u8>>::with_capacity(4096);
    IS_CAPPED.store(true, Ordering::Relaxed);
    for size in (5..30).rev().map(|power| 1 << power) {
        let mut block = Vec::new();
        while taken.len() < taken.capacity() && block.try_reserve_exact(size).is_ok() {
            block.resize(size, 0);
            taken.push(core::hint::black_box(core::mem::take(&mut block)));
        }
    }
    IS_CAPPED.store(false, Ordering::Relaxed);
}

struct Heap(Local<Dlmalloc<Arena>>);
struct Arena;

// SAFETY: each method passes its caller's promises on to dlmalloc, which keeps those of `GlobalAlloc`.
unsafe impl GlobalAlloc for Heap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: see above.
        self.0.with(|heap| unsafe { heap.malloc(layout.size(), layout.align()) })
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: see above.
        self.0.with(|heap| unsafe { heap.free(block, layout.size(), layout.align()) });
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: see above.
        self.0.with(|heap| unsafe { heap.realloc(block, layout.size(), layout.align(), size) })
    }
}

// SAFETY: `alloc` gives fresh, zeroed pages, and only ranges that dlmalloc hands back are unmapped.
unsafe impl dlmalloc::Allocator for Arena {
    fn alloc(&self, size: usize) -> (*mut u8, usize, u32) {
        let size = size.max(STEP);
        let address = if IS_CAPPED.load(Ordering::Relaxed) { None } else { space::map(size as u64).ok() };
        address.map_or((null_mut(), 0, 0), |address| (address as *mut u8, size, 0))
    }

    fn remap(&self, _: *mut u8, _: usize, _: usize, _: bool) -> *mut u8 {
        null_mut()
    }

    fn free_part(&self, block: *mut u8, old_size: usize, size: usize) -> bool {
        self.free(block.wrapping_add(size), old_size - size)
    }

    fn free(&self, block: *mut u8, size: usize) -> bool {
        // SAFETY: dlmalloc has done with the range, which came from `alloc`.
        unsafe { space::unmap(block as u64, size as u64) }.is_ok()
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
