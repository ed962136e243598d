//! What the runtimes of Wasm modules and of Wasm components share: Wasmtime's footing on the library OS, and what a
//! WASI program finds at its start.
#![no_std]

extern crate alloc;

mod backtrace;
pub mod files;
mod platform;
mod preopens;

pub use backtrace::describe;
pub use platform::{engine, expect_instance, raise_trap};
pub use preopens::{environment, preopen};
