//! What every guest needs: start-up, the kernel's calls, and requests to services.
//!
//! A guest has one CPU. Its only concurrency is the interrupt handler. That uses these when memory of the image is
//! first touched, which nothing here does while its own state is half changed, or when it finds Wasm code running.
#![no_std]

pub mod calls;
mod fetch;
mod line;
mod memory_functions;
mod start;

pub use fetch::{Extent, Fetcher};
pub use line::{Answer, Hooks, Line, Lost, open_lines, post_size, pump, set_hooks, shell_has_gone};
pub use start::Start;
