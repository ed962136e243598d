//! The library OS: memory, files, sockets, a terminal, a display and snapshots, built on the kernel's few calls.
//!
//! It knows no ABI. A [`Personality`] loads the program, and turns the program's calls into calls on this crate.
//!
//! # Layers
//!
//! A module uses only those in the rows below its own.
//!
//! | Modules | Job |
//! |---|---|
//! | `boot` | Starts everything, and runs the personality |
//! | `dispatch` | Hands each interrupt, stray packet and turn of the event loop to its owner; exits |
//! | `app_memory`, `process` | What a personality keeps for its program |
//! | `snapshot` | Captures all that is below, and restores it in another container |
//! | `stdio`, `terminal`, `files`, `display`, `services`, `net` | The subsystems |
//! | `event_loop`, `pager`, `setup`, `interrupts`, `keys`, `logger`, `report` | What subsystems share |
//! | `personality`, `memory`, `time`, `local` | The base |
//!
//! Control goes upwards in three places only: through [`Personality`], through the event loop's `Sources`, and through
//! the interrupt handler.
//!
//! # State
//!
//! What belongs to one program is in its [`Process`], which the personality owns. What belongs to the container is in
//! one static for each subsystem, private to it, because the interrupt handler and the event loop must reach it from
//! any point.
#![cfg_attr(not(test), no_std)]

extern crate alloc;

pub mod app_memory;
mod boot;
mod dispatch;
pub mod display;
pub mod event_loop;
pub mod files;
mod interrupts;
pub mod keys;
mod local;
mod logger;
pub mod memory;
pub mod net;
pub mod pager;
mod personality;
mod process;
pub mod report;
pub mod services;
pub mod setup;
pub mod snapshot;
pub mod stdio;
mod terminal;
pub mod time;

pub use boot::start;
pub use dispatch::exit;
pub use event_loop::tasks;
pub use interrupts::entry as interrupt_entry;
pub use local::Local;
pub use personality::{Delivery, Fault, Lines, Personality, SegmentSink, SegmentSource};
pub use process::{Process, SharedProcess};

/// Errors are those of the files protocol, which every volume speaks. A personality turns them into its ABI's.
pub use pico_services::files::Errno;

pub type Result<T = ()> = core::result::Result<T, Errno>;
