//! The one linear memory, which each thread's store takes for its own; and each store's heap of exceptions.

use alloc::boxed::Box;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use pico_abi::Access;
use pico_os::{Local, app_memory};
use wasmtime::{Error, LinearMemory, MemoryCreator, MemoryType, Result};

static MAPPING: Local<Option<Mapping>> = Local::new(None);

#[derive(Clone, Copy)]
struct Mapping {
    base: u64,
    /// How much of it can be accessed.
    size: usize,
    capacity: usize,
}

pub struct Creator;

/// One store's view of the memory. Its size lags while other threads run.
struct View(Mapping);

/// A heap for exceptions and other collected objects. Compiled code checks its bounds, and lets it move. The words give
/// it the alignment that Wasmtime expects.
struct ObjectHeap(Vec<u128>);

/// The memory's present size, in bytes.
pub fn size() -> usize {
    MAPPING.get().map_or(0, |mapping| mapping.size)
}

// SAFETY: a linear memory has the reservation and the guard that were asked for. A heap is asked for with neither.
unsafe impl MemoryCreator for Creator {
    fn new_memory(
        &self,
        _: MemoryType,
        minimum: usize,
        _: Option<usize>,
        reservation: Option<usize>,
        guard: usize,
    ) -> Result<Box<dyn LinearMemory>, String> {
        let mut memory: Box<dyn LinearMemory> = match reservation.unwrap_or(0) {
            0 => Box::new(ObjectHeap(Vec::new())),
            capacity => Box::new(View(reserve_once(capacity, guard)?)),
        };
        if memory.byte_size() < minimum {
            memory.grow_to(minimum).map_err(|error| format!("{error}"))?;
        }
        Ok(memory)
    }
}

fn reserve_once(capacity: usize, guard: usize) -> Result<Mapping, String> {
    if let Some(mapping) = MAPPING.get() {
        return Ok(mapping);
    }
    let base =
        app_memory::map((capacity + guard) as u64, Access::None).map_err(|error| format!("{error}"))?;
    let mapping = Mapping { base, size: 0, capacity };
    MAPPING.set(mapping);
    Ok(mapping)
}

// SAFETY: the mapping never moves or shrinks, and its first `size` bytes can be accessed. Only one thread runs at a time.
unsafe impl LinearMemory for View {
    fn byte_size(&self) -> usize {
        self.0.size
    }

    fn byte_capacity(&self) -> usize {
        self.0.capacity
    }

    fn grow_to(&mut self, new_size: usize) -> Result<()> {
        wasmtime::ensure!(new_size <= self.0.capacity, "the memory can't grow so far");
        let old_size = size();
        if new_size > old_size {
            let start = self.0.base + old_size as u64;
            // SAFETY: the range is in the reservation, and only gains access.
            unsafe { app_memory::protect(start, (new_size - old_size) as u64, Access::ReadWrite) }?;
            MAPPING.set(Mapping { size: new_size, ..self.0 });
        }
        self.0.size = new_size;
        Ok(())
    }

    fn as_ptr(&self) -> *mut u8 {
        self.0.base as *mut u8
    }
}

// SAFETY: the vector holds `byte_size` bytes, and moves only when it grows past that.
unsafe impl LinearMemory for ObjectHeap {
    fn byte_size(&self) -> usize {
        size_of_val(self.0.as_slice())
    }

    fn byte_capacity(&self) -> usize {
        self.byte_size()
    }

    fn grow_to(&mut self, new_size: usize) -> Result<()> {
        let words = new_size.div_ceil(size_of::<u128>());
        self.0.try_reserve_exact(words - self.0.len()).map_err(|_| Error::msg("out of memory"))?;
        self.0.resize(words, 0);
        Ok(())
    }

    fn as_ptr(&self) -> *mut u8 {
        self.0.as_ptr().cast_mut().cast()
    }
}
