//! What the compiler and the runtime agree on for a module with threads. `docs/threads.md` has the design.

use wasmtime::Config;

/// The module and the name of the import that starts a thread.
pub const SPAWN: (&str, &str) = ("wasi", "thread-spawn");
/// The program's own export, at which each thread but the first begins.
pub const THREAD_START: &str = "wasi_thread_start";

/// The module's start function, which the compiler exports, since it can't run until [`TABLE`] is filled.
pub const START: &str = "pico.start";
/// A table that the compiler adds, and in which the runtime puts the two functions below.
pub const TABLE: &str = "pico.futex";
/// `(address: i32, timeout: i64) -> i32`: `memory.atomic.wait`, once the value has been compared.
pub const WAIT_SLOT: u32 = 0;
/// `(address: i32, count: i32) -> i32`: `memory.atomic.notify`.
pub const NOTIFY_SLOT: u32 = 1;

pub fn config() -> wasmtime::Result<Config> {
    let mut config = crate::config()?;
    config
        // Threads take turns at these checks.
        .epoch_interruption(true)
        // The runtime supplies the memory, and Wasmtime can't map an image into such a one.
        .memory_init_cow(false)
        // Each thread has a heap for its exceptions, and there are too few addresses to give them all guard pages.
        .gc_heap_reservation(0)
        .gc_heap_guard_size(0)
        .gc_heap_may_move(true);
    Ok(config)
}
