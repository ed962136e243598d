//! What every guest needs: start-up, the kernel's calls, and requests to services.
//!
//! A guest has one CPU. Its only concurrency is the fault handler, which runs when memory of the image is
//! first touched; nothing here touches such memory while its own state is half changed.
#![no_std]

pub mod calls;
mod fetch;
mod line;
mod memory_functions;
mod start;

pub use fetch::{Extent, Fetcher};
pub use line::{Answer, Line, Lost, POST_SIZE, open_lines, pump};
pub use start::Start;
