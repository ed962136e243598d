//! Runs a Wasm app on the library OS: Wasmtime without a compiler, WASI 0.1, and the `pico` imports.
//!
//! A module uses only those in the rows below its own.
//!
//! | Modules | Job |
//! |---|---|
//! | `personality` | What the library OS calls: it loads the module, and runs it as an app or as a child |
//! | `imports`, `wasi` | Tables of imports, which turn the app's calls into the library OS's |
//! | `children`, `threads` | Calls in child containers, from both ends; WASI's threads |
//! | `app` | What an import works on |
//! | `memory` | Checked access to linear memory |
#![no_std]

extern crate alloc;

mod app;
mod children;
mod imports;
mod memory;
mod personality;
mod threads;
mod wasi;

pub use personality::Wasm;
