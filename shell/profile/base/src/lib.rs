//! The files of a profile that the core uses, the log, and the table of programs.
//!
//! The core links all of this crate, so what only its clients need belongs in `pico-profile`, which builds on it.

pub mod files;
pub mod helpers;
pub mod host_key;
pub mod imported;
pub mod known;
pub mod layout;
pub mod logging;
pub mod markers;
pub mod permissions;
pub mod programs;
pub mod releases;
pub mod snapshots;
pub mod text;
pub mod versioned;
