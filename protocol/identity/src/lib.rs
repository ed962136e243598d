//! An app's name, publisher and release, in the plain form that the core reads.
//!
//! Nothing here parses a URL. `pico-names` turns what people type, and what DNS says, into these types.
#![no_std]

extern crate alloc;

mod app;
pub mod audience;
mod link;

pub use app::{App, Provenance};
pub use link::{AppLink, Key, Publisher};
