//! Runs a Wasm component on the library OS: Wasmtime without a compiler, WASI 0.2, and the interfaces of `sdk/wit`.
//!
//! WASI answers as Wasmtime's does. A module uses only those in the rows below its own.
//!
//! | Modules | Job |
//! |---|---|
//! | `personality` | What the library OS calls: it loads the component, and runs it |
//! | `cli`, `filesystem`, `sockets`, `canvas`, `desktop` | Tables of functions, which turn the app's calls into the library OS's |
//! | `streams`, `clocks`, `random` | The same, for the interfaces that those build on |
//! | `poll` | Waiting |
//! | `app`, `pico_types` | What a function works on, and how each is defined; the types that Picodesk's interfaces share |
#![no_std]

extern crate alloc;

mod app;
mod canvas;
mod cli;
mod clocks;
mod desktop;
mod filesystem;
mod personality;
mod pico_types;
mod poll;
mod random;
mod sockets;
mod streams;

pub use personality::Components;
