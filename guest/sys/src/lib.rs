//! What every guest needs: start-up, the kernel's calls, and requests to services.
//!
//! A guest has one CPU. Its only concurrency is the interrupt handler. That uses these when memory of the image is
//! first touched, which nothing here does while its own state is half changed, or when it finds the app's code running.
#![no_std]

pub mod calls;
mod fetch;
mod line;
// A guest never unwinds, and a test on the host always does. The test has a C library, which these would clash with.
#[cfg(panic = "abort")]
mod entry;
#[cfg(panic = "abort")]
mod memory_functions;
mod placement;
mod start;

pub use fetch::{Extent, Fetcher};
pub use line::{
    Answer, Hooks, LINES, Line, Lost, address, open_lines, packet_count, post_size, pump, send_patiently,
    set_hooks, shell_has_gone,
};
pub use line::{ask_again, move_lines, tidy_lines};
pub use placement::{LARGE_PAGE, random_below, random_runtime_base};
pub use start::Start;

pub fn is_zero(bytes: &[u8]) -> bool {
    let (words, rest) = bytes.as_chunks::<16>();
    words.iter().all(|word| u128::from_ne_bytes(*word) == 0) && rest.iter().all(|&byte| byte == 0)
}

/// Writes only where it must, so that a page which was never used still takes no memory.
pub fn clear(bytes: &mut [u8]) {
    bytes.chunks_mut(256).filter(|piece| !is_zero(piece)).for_each(|piece| piece.fill(0));
}
